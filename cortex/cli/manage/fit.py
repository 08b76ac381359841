"""Train and test CORTEX and DIRL on your own dataset. Run it again to resume."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

from cortex.cli import options
from cortex.cli.model_options import add_model_options, run_options

EXAMPLE = "cortex fit harbor/pairs.csv --out runs/harbor"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    text = "gets DIR/cortex and DIR/dirl (default: runs/ and the dataset's name)"
    parser.add_argument("--out", type=Path, metavar="DIR", help=text)
    text = "a ResNet of timm or a vision model of transformers (default: ResNet-18; ResNet-101 on a GPU)"
    parser.add_argument("--backbone", metavar="ID", help=text)
    parser.add_argument("--text-encoder", metavar="ID", help="default: MiniLM; BERT on a GPU")
    parser.add_argument("--steps", type=options.positive, metavar="N", help="default: follows from the data")
    parser.add_argument("--seeds", type=options.positive, metavar="N", help="train each system N times")
    text = "train only DIRL, which needs no sentences"
    parser.add_argument("--dirl-only", action="store_true", default=None, help=text)
    text = "the papers' losses alone, without our grounding from sentences"
    parser.add_argument("--plain", action="store_true", default=None, help=text)

    group = parser.add_argument_group("columns, where they are not found by their names")
    group.add_argument("--id-field", metavar="NAME", help="the column of ids")
    group.add_argument("--caption-field", "--reference-field", metavar="NAME", help="the column of captions")
    group.add_argument("--before-field", metavar="NAME", help="the column of before images")
    group.add_argument("--after-field", metavar="NAME", help="the column of after images")
    add_model_options(parser, "machine", "sentences")


def run(arguments: Namespace) -> str:
    from cortex.errors import require

    require("accelerate", "train", "Training")
    from cortex.training.fit.folder import Choices, default_folder
    from cortex.training.fit.plan import make_plan
    from cortex.training.fit.run import run_plan
    from cortex.training.fit.summary import plan_lines, summary

    choices = Choices(**{choice.name: getattr(arguments, choice.name) for choice in fields(Choices)})
    out = arguments.out or default_folder(arguments.dataset)
    plan = make_plan(arguments.dataset, out, choices, run_options(arguments))
    options.warn(plan_lines(plan))
    return summary(plan, run_plan(plan))
