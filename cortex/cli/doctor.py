"""Report the device, Java, extras and caches."""

from __future__ import annotations

import platform
import shutil
import subprocess
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex import __version__
from cortex.files import bundled_systems, cache_dir, data_dir

EXAMPLE = "cortex doctor"
EXTRAS = {"paper": ("transformers", "h5py"), "train": ("accelerate", "numba", "tensorboard"), "gpu": ("torchvision",)}


def configure(parser: ArgumentParser) -> None:
    pass


def run(arguments: Namespace) -> str:
    from importlib.metadata import version
    from importlib.util import find_spec

    from cortex.export.tables import align
    from cortex.parts.devices import pick_device

    rows = [["CORTEX", f"{__version__} on Python {platform.python_version()}, torch {version('torch')}"]]
    rows += [["Device", pick_device()], ["Systems", ", ".join(bundled_systems()) or "none found"], ["Java", _java()]]
    for extra, packages in EXTRAS.items():
        lacking = ", ".join(package for package in packages if not find_spec(package))
        rows.append([f"Extra {extra}", f'lacks {lacking}: pip install ".[{extra}]"' if lacking else "installed"])
    rows += [["Cache", _folder(cache_dir())], ["Notes", _folder(data_dir())]]
    return "\n".join(align(rows, 2))


def _java() -> str:
    from cortex.analysis.java import INSTALL

    if shutil.which("java"):
        answer = subprocess.run(["java", "-version"], capture_output=True, text=True, check=False)
        if answer.returncode == 0:
            return next((line for line in answer.stderr.splitlines() if "version" in line), "found")
    return f"not found. METEOR {INSTALL}."


def _folder(path: Path) -> str:
    size = sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
    return f"{path} ({size / 1e6:,.1f} MB)"
