"""Rerun the paper's experiments at small size, under equal budgets. Run it again to resume."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from cortex.cli.options import add_workshop

EXAMPLE = "cortex experiments > experiments.md"


def configure(parser: ArgumentParser) -> None:
    add_workshop(parser)


def run(arguments: Namespace) -> str:
    from cortex.clevr.training.bundled import Workshop
    from cortex.clevr.training.experiments import run_experiments

    return run_experiments(Workshop(arguments.work, arguments.device, arguments.trial), arguments.workers)
