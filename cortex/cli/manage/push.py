"""Upload a system, with its parts and its card, to the Hugging Face Hub."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

EXAMPLE = "cortex push runs/mine USER/my-cortex --dry-run"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("system", metavar="NAME|DIR", help="a bundled name, or a system's folder")
    parser.add_argument("repository", metavar="USER/NAME")
    parser.add_argument("--private", action="store_true")
    parser.add_argument(
        "--dry-run", action="store_true", help="list what would be uploaded and deleted, and change nothing"
    )


def run(arguments: Namespace) -> str:
    from cortex.publishing import Upload, assemble_system

    upload = Upload(arguments.repository, "model", arguments.private, arguments.dry_run)
    return upload.send(lambda folder: assemble_system(arguments.system, folder))
