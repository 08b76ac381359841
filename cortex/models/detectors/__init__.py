"""Change detectors. Each is one module of this package that sets DETECTOR to its `base.Detector` class."""

from __future__ import annotations

import importlib
import pkgutil

from cortex.errors import CortexError
from cortex.models.detectors.base import Detector


def detector_class(name: str) -> type[Detector]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__) if module.name != "base")
    if name not in names:
        raise CortexError(f'The detector "{name}" is unknown. Use one of: {", ".join(names)}.')
    found: type[Detector] = importlib.import_module(f"{__name__}.{name}").DETECTOR
    return found
