"""Deploy the app as a Hugging Face Space."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex.cli.options import add_upload

EXAMPLE = "cortex space USER/cortex --hardware zero-a10g --dry-run"


def configure(parser: ArgumentParser) -> None:
    add_upload(parser)
    text = "the Space's systems and datasets (default: cortex.yaml)"
    parser.add_argument("--config", type=Path, metavar="FILE", help=text)
    text = "for a new Space; zero-a10g is ZeroGPU (default: a CPU, which needs a paid plan)"
    parser.add_argument("--hardware", help=text)


def run(arguments: Namespace) -> str:
    from cortex.publishing import Upload, assemble_space

    upload = Upload(arguments.repository, "space", arguments.private, arguments.dry_run, arguments.hardware)
    return upload.send(lambda folder: assemble_space(folder, arguments.config))
