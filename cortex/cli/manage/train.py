"""Train one part or system from a config. Run it again to resume."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from cortex.cli.model_options import add_model_options, run_options
from cortex.cli.options import DATASET_HELP

EXAMPLE = "cortex train paper/cortex-dirl-clevr-change --dataset data/clevr-change --out runs/mine"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a YAML file, or a shipped config such as bundled/cortex")
    parser.add_argument("--dataset", metavar="PATH", help=DATASET_HELP)
    parser.add_argument("--out", metavar="DIR")
    text = "change a setting, as in schedule.steps=500; repeat for more"
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=text)
    add_model_options(parser)


def run(arguments: Namespace) -> str:
    from cortex.training.config import parse_overrides, read_request
    from cortex.training.run import train

    paths = {name: value for name in ("dataset", "out") if (value := getattr(arguments, name))}
    request = read_request(arguments.config, parse_overrides(arguments.set) | paths)
    config = train(request, run_options(arguments))
    return f"The best checkpoint is in {config.out}."
