"""Rebuild the bundled systems from nothing: render, train, and copy them out. Run it again to resume."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex.clevr.commands import add_work_options

EXAMPLE = "cortex rebuild --out checkpoints"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    add_work_options(parser)


def run(arguments: Namespace) -> str:
    from cortex.clevr.training.rebuild import WorkFolder

    WorkFolder(arguments.work, arguments.device, arguments.trial).rebuild(arguments.out, arguments.workers)
    return f"The systems are in {arguments.out}."
