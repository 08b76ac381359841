"""The commands about generated scenes and the bundled systems."""

from argparse import ArgumentParser
from pathlib import Path

from cortex.cli.options import positive


def add_work_options(parser: ArgumentParser) -> None:
    parser.add_argument("--work", type=Path, default=Path("runs"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--workers", type=positive, default=2, help="processes that render")
    parser.add_argument("--device", help="default: the best there is")
    parser.add_argument("--trial", action="store_true", help="a few scenes and steps, to check the set-up")
