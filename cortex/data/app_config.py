"""What the app opens with: from the command line, or from the owner's cortex.yaml."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cortex.data.readers.fields import FieldRule
from cortex.data.readers.records import PREDICTIONS
from cortex.data.readers.settings import read_yaml
from cortex.errors import CortexError
from cortex.files import check_version

FORMAT_VERSION = 1
LISTS = ("datasets", "systems", "predictions", "gpu_systems")
BUNDLED_NAMES = ("cortex", "examples")  # a system and a dataset, though the project has folders of those names


@dataclass(frozen=True)
class AppConfig:
    datasets: Sequence[str] = ()
    systems: Sequence[str] = ()
    predictions: Sequence[str] = ()
    gpu_systems: Sequence[str] = ()  # offered too, on a Space with a GPU
    device: str | None = None
    opening_pair: str = ""  # of the examples; any other dataset opens at its start
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of `predictions`, by method
    fields: FieldRule = PREDICTIONS

    @classmethod
    def read(cls, path: Path, resolve: bool = True) -> AppConfig:
        """With `resolve`, names of files beside the config become their paths."""
        values = read_yaml(path)
        check_version(path, values.pop("version", FORMAT_VERSION), FORMAT_VERSION)
        device = values.pop("device", None)
        if not isinstance(device, str | None):
            raise CortexError(f"{path}: the device is one name, such as cpu or cuda.")
        opening_pair = values.pop("opening_pair", None)
        if not isinstance(opening_pair, str | int | None):
            raise CortexError(f'{path}: the opening pair is one id of the examples, such as "000000.png".')
        lists: dict[str, Any] = {}
        for key, value in values.items():
            names = [value] if isinstance(value, str) else value or []
            if key not in LISTS or not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                expected = f"Expected lists of names under {', '.join(LISTS)}."
                raise CortexError(f'{path}: "{key}" is not understood. {expected}')
            lists[key] = [_resolved(name, path.parent) for name in names] if resolve else names
        return cls(**lists, device=device, opening_pair="" if opening_pair is None else str(opening_pair))


def _resolved(name: str, folder: Path) -> str:
    """The path of a file in that folder, also of the file in FILE.py:NAME. Any other name stays as it is."""
    is_file = name not in BUNDLED_NAMES and (folder / name).exists()
    return str(folder / name) if is_file or ".py:" in name else name
