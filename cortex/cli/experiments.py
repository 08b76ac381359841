"""Rerun the paper's experiments at small size, under equal budgets. Run it again to resume."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex.cli.options import positive

EXAMPLE = "cortex experiments > experiments.md"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--work", type=Path, default=Path("runs"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--workers", type=positive, default=2, help="processes that render")
    parser.add_argument("--device", help="default: the best there is")
    parser.add_argument("--trial", action="store_true", help="a few scenes and steps, to check the set-up")


def run(arguments: Namespace) -> str:
    from cortex.training.bundled import Workshop
    from cortex.training.experiments import run_experiments

    return run_experiments(Workshop(arguments.work, arguments.device, arguments.trial), arguments.workers)
