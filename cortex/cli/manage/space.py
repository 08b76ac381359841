"""Deploy the app as a Hugging Face Space."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

EXAMPLE = "cortex space USER/cortex --hardware zero-a10g --dry-run"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("repository", metavar="USER/NAME")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="the Space's systems and datasets (default: cortex.yaml)"
    )
    parser.add_argument(
        "--hardware", help="for a new Space; zero-a10g is ZeroGPU (default: a CPU, which needs a paid plan)"
    )
    parser.add_argument("--private", action="store_true")
    parser.add_argument(
        "--dry-run", action="store_true", help="list what would be uploaded and deleted, and change nothing"
    )


def run(arguments: Namespace) -> str:
    from cortex.publishing import Upload, assemble_space

    upload = Upload(arguments.repository, "space", arguments.private, arguments.dry_run, arguments.hardware)
    return upload.send(lambda folder: assemble_space(folder, arguments.config))
