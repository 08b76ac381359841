"""Report the device, Java, extras and the cache, or empty the cache."""

from __future__ import annotations

import platform
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from cortex import __version__
from cortex.errors import EXTRAS, CortexError, install_command
from cortex.files import cache_dir, data_dir
from cortex.systems.names import bundled_systems

EXAMPLE = "cortex doctor"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--clear-cache", action="store_true", help="first empty the cache; notes and models stay")


def run(arguments: Namespace) -> str:
    from importlib.metadata import version
    from importlib.util import find_spec

    from tabulate import tabulate

    from cortex.encoders.devices import pick_device
    from cortex.storage.disk_cache import clear_cache

    if arguments.clear_cache:
        clear_cache()
    rows = [["CORTEX", f"{__version__} on Python {platform.python_version()}, torch {version('torch')}"]]
    rows += [["Device", pick_device()], ["Systems", ", ".join(bundled_systems()) or "none found"], ["Java", _java()]]
    for extra, packages in EXTRAS.items():
        lacking = ", ".join(package for package in packages if not find_spec(package))
        rows.append([f"Extra {extra}", f"lacks {lacking}: {install_command(extra)}" if lacking else "installed"])
    rows += [["Cache", _cache()], ["Notes", _notes()]]
    return str(tabulate(rows, tablefmt="plain"))


def _java() -> str:
    from cortex.evaluation.metrics import java

    return java.version() if java.has_java() else f"not found. METEOR {java.INSTALL}."


def _cache() -> str:
    from cortex.storage.disk_cache import DiskCache, cached_files

    store = DiskCache()
    fault, files = store.check(), cached_files()
    size = _size_of(files)
    if outdated := [file for file in files if not file.is_relative_to(store.folder)]:
        size += f", of which {_size_of(outdated)} is from other releases and is not used"
    return f"{cache_dir()} ({size}). {fault or 'To empty it: cortex doctor --clear-cache'}"


def _notes() -> str:
    from cortex.annotations.notes import Notes

    try:
        Notes().all()
    except CortexError as error:
        return str(error)
    return f"{data_dir()} ({_size_of(data_dir().rglob('*'))})"


def _size_of(files: Iterable[Path]) -> str:
    return f"{sum(file.stat().st_size for file in files if file.is_file()) / 1e6:,.1f} MB"
