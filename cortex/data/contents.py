"""What the app opens with: from the command line, or from the owner's cortex.yaml."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cortex.data.fields import FieldRule
from cortex.data.records import PREDICTIONS
from cortex.data.settings import read_yaml
from cortex.errors import CortexError
from cortex.files import check_version

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Contents:
    datasets: Sequence[str] = ()
    systems: Sequence[str] = ()
    predictions: Sequence[str] = ()
    gpu_systems: Sequence[str] = ()  # offered too, on a Space with a GPU
    device: str | None = None
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of `predictions`, by method
    fields: FieldRule = PREDICTIONS

    @classmethod
    def read(cls, path: Path, resolve: bool = True) -> Contents:
        """With `resolve`, names of files beside the config become their paths."""
        values = read_yaml(path)
        check_version(path, values.pop("version", FORMAT_VERSION), FORMAT_VERSION)
        if not isinstance(device := values.pop("device", None), str | None):
            raise CortexError(f"{path}: the device is one name, such as cpu or cuda.")
        known, lists = ["datasets", "systems", "predictions", "gpu_systems"], {}
        for key, value in values.items():
            names = [value] if isinstance(value, str) else value or []
            if key not in known or not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                raise CortexError(
                    f'{path}: "{key}" is not understood. Expected lists of names under {", ".join(known)}.'
                )
            # "cortex" is a bundled system and "examples" the bundled set, though folders have those names too.
            local = [resolve and name not in ("cortex", "examples") and (path.parent / name).exists() for name in names]
            # The same goes for the file in FILE.py:NAME.
            local = [here or (resolve and ".py:" in name) for name, here in zip(names, local, strict=True)]
            lists[key] = [str(path.parent / name) if here else name for name, here in zip(names, local, strict=True)]
        return cls(**lists, device=device)  # type: ignore[arg-type]
