"""Upload a system, with its parts and its card, to the Hugging Face Hub."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from cortex.cli.options import add_upload

EXAMPLE = "cortex push runs/mine USER/my-cortex --dry-run"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("system", metavar="NAME|DIR", help="a bundled name, or a system's folder")
    add_upload(parser)


def run(arguments: Namespace) -> str:
    from cortex.publishing import Upload, assemble_system

    upload = Upload(arguments.repository, "model", arguments.private, arguments.dry_run)
    return upload.send(lambda folder: assemble_system(arguments.system, folder))
