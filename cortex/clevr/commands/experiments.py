"""Rerun the paper's experiments at small size, under equal budgets. Run it again to resume."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from cortex.clevr.commands import add_work_options

EXAMPLE = "cortex experiments > experiments.md"


def configure(parser: ArgumentParser) -> None:
    add_work_options(parser)


def run(arguments: Namespace) -> str:
    from cortex.clevr.training.experiments import run_experiments
    from cortex.clevr.training.rebuild import WorkFolder

    return run_experiments(WorkFolder(arguments.work, arguments.device, arguments.trial), arguments.workers)
