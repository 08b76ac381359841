"""The one exception that means "the input is at fault"."""

from __future__ import annotations

import importlib
from types import ModuleType


class CortexError(ValueError):
    """A mistake that the user can fix. Its message names the file and the cause."""


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise CortexError(
            f'{purpose} needs the package {module}. In the project\'s folder, run: pip install ".[{extra}]"'
        ) from error
