"""The one exception that means "the input is at fault"."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path
from types import ModuleType

EXTRAS = {"paper": ("h5py",), "train": ("accelerate", "numba", "tensorboard")}


class CortexError(ValueError):
    """A mistake that the user can fix. Its message names the file and the cause."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise CortexError(f"{purpose} needs the package {module}. Run: {install_command(extra)}") from error


def install_command(extra: str) -> str:
    """For the Python that is running, which after `make run` is not the one on the PATH."""
    root = Path(__file__).resolve().parent.parent
    if (root / "pyproject.toml").is_file():
        return f'"{sys.executable}" -m pip install -e "{root}[{extra}]"'
    return f'"{sys.executable}" -m pip install {" ".join(EXTRAS[extra])}'
