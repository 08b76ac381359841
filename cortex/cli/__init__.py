"""The `cortex` command. Each module of a group has a docstring (its help), EXAMPLE, `configure` and `run`.

Commands import what is heavy inside `run`, so that `--help` answers at once.
"""

from __future__ import annotations

import argparse
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from cortex import __version__
from cortex.errors import CortexError
from cortex.extensions import EXTENSIONS

COMMAND_GROUPS = ("run", "evaluate", "manage")


def command_modules() -> dict[str, str]:
    """Each command's module, by the command's name. `import_.py` is `cortex import`."""
    modules = {
        module.name.removesuffix("_"): f"{__name__}.{group}.{module.name}"
        for group in COMMAND_GROUPS
        for module in pkgutil.iter_modules([os.path.join(__path__[0], group)])
    }
    return dict(sorted((modules | EXTENSIONS["command"]).items()))


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cortex",
        description="A workbench for change captioning: two images in, one sentence on what changed out.",
        epilog="example: cortex compare before.png after.png",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, path in command_modules().items():
        module = importlib.import_module(path)
        command = commands.add_parser(
            name,
            help=module.__doc__,
            description=module.__doc__,
            epilog=f"example:\n  {module.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.configure(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """A command returns its result as text. That alone goes to stdout, whatever a library prints meanwhile."""
    arguments = build_parser().parse_args(argv)
    try:
        with redirect_stdout(sys.stderr):
            result = arguments.run(arguments)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        if result:
            print(result.rstrip("\n"), flush=True)
    except CortexError as error:
        print(f"cortex: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("cortex: stopped.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:  # a folder that may not be listed, a full disk
        print(f"cortex: {error.filename or 'error'}: {error.strerror or error}.", file=sys.stderr)
        return 2
    return 0
