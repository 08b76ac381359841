"""Train and test CORTEX and DIRL on your own dataset. Run it again to resume."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex.cli import options

EXAMPLE = "cortex fit harbor/pairs.csv --out runs/harbor"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets DIR/cortex and DIR/dirl")
    text = "who describes each image: a VLM's Hub id or folder, or URL#MODEL (default: the table's sentences)"
    parser.add_argument("--rte", metavar="SOURCE", help=text)
    parser.add_argument("--prompt", help="for a VLM: compositional, generic, or your own text")
    text = "a ResNet of timm or a vision model of transformers (default: ResNet-18; ResNet-101 on a GPU)"
    parser.add_argument("--backbone", metavar="ID", help=text)
    parser.add_argument("--text-encoder", metavar="ID", help="default: MiniLM; BERT on a GPU")
    parser.add_argument("--steps", type=options.positive, metavar="N", help="default: follows from the data")
    parser.add_argument("--seeds", type=options.positive, default=1, metavar="N", help="train each system N times")
    parser.add_argument("--dirl-only", action="store_true", help="train only DIRL, which needs no sentences")
    parser.add_argument("--device", help="cpu, cuda, cuda:N or mps (default: the best there is)")
    options.add_no_cache(parser)


def run(arguments: Namespace) -> str:
    from cortex.data.layouts.folders import open_dataset
    from cortex.encoders.devices import pick_device
    from cortex.errors import require
    from cortex.systems.options import RunOptions
    from cortex.training.fit.plan import Choices, make_plan
    from cortex.training.fit.run import run_plan
    from cortex.training.fit.summary import plan_lines, summary

    require("accelerate", "train", "Training")
    dataset = open_dataset(arguments.dataset)
    options.warn(dataset.report())
    choices = Choices(
        arguments.out, arguments.backbone, arguments.text_encoder, arguments.steps, arguments.seeds, arguments.dirl_only
    )
    run_options = RunOptions(arguments.device, arguments.rte, arguments.prompt, no_cache=arguments.no_cache)
    plan = make_plan(dataset, choices, run_options, pick_device(arguments.device))
    options.warn(plan_lines(plan))
    return summary(plan, run_plan(plan))
