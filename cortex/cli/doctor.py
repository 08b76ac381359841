"""Report the device, Java, extras and caches."""

from __future__ import annotations

import platform
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex import __version__
from cortex.errors import EXTRAS, CortexError, install_command
from cortex.files import bundled_systems, cache_dir, data_dir

EXAMPLE = "cortex doctor"


def configure(parser: ArgumentParser) -> None:
    pass


def run(arguments: Namespace) -> str:
    from importlib.metadata import version
    from importlib.util import find_spec

    from tabulate import tabulate

    from cortex.data.store import Store
    from cortex.parts.devices import pick_device

    rows = [["CORTEX", f"{__version__} on Python {platform.python_version()}, torch {version('torch')}"]]
    rows += [["Device", pick_device()], ["Systems", ", ".join(bundled_systems()) or "none found"], ["Java", _java()]]
    for extra, packages in EXTRAS.items():
        lacking = ", ".join(package for package in packages if not find_spec(package))
        rows.append([f"Extra {extra}", f"lacks {lacking}: {install_command(extra)}" if lacking else "installed"])
    rows += [["Cache", Store().check() or _folder(cache_dir())], ["Notes", _notes()]]
    return str(tabulate(rows, tablefmt="plain"))


def _java() -> str:
    from cortex.analysis import java

    return java.version() if java.has_java() else f"not found. METEOR {java.INSTALL}."


def _notes() -> str:
    from cortex.analysis.notes import Notes

    try:
        Notes().all()
    except CortexError as error:
        return str(error)
    return _folder(data_dir())


def _folder(path: Path) -> str:
    size = sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
    return f"{path} ({size / 1e6:,.1f} MB)"
