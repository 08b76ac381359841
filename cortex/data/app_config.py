"""What the app opens with: from the command line, or from the owner's cortex.yaml."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from cortex.data.readers.fields import FieldRule
from cortex.data.readers.records import PREDICTIONS
from cortex.data.readers.settings import checked, read_yaml
from cortex.files import EXAMPLES, check_version

FORMAT_VERSION = 1
Names = Annotated[Sequence[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]
_AFTER_THE_PATH = re.compile(r"#|(?<=\.py):|\+authors-protocol$")


@dataclass(frozen=True)
class ConfigFile:
    datasets: Names = ()
    systems: Names = ()
    predictions: Names = ()
    gpu_systems: Names = ()  # offered too, on a Space with a GPU
    device: str | None = None
    opening_pair: Annotated[str, Field(coerce_numbers_to_str=True)] = ""  # of the examples


@dataclass(frozen=True)
class AppConfig(ConfigFile):
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of `predictions`, by method
    fields: FieldRule = PREDICTIONS

    @classmethod
    def read(cls, path: Path, resolve: bool = True) -> AppConfig:
        """With `resolve`, names of files beside the config become their paths."""
        given = {key: value for key, value in read_yaml(path).items() if value is not None}
        check_version(path, given.pop("version", FORMAT_VERSION), FORMAT_VERSION)
        values = dict(vars(checked(ConfigFile, given, str(path))))
        for key in ("datasets", "systems", "predictions", "gpu_systems") if resolve else ():
            values[key] = [_resolved(name, path.parent, key.endswith("systems")) for name in values[key]]
        return cls(**values)


def _resolved(name: str, folder: Path, is_system: bool) -> str:
    """Also in FILE#SYSTEM, FILE.py:NAME and BEFORE,AFTER. A folder without a config is no system, whatever its name."""
    path, sides = folder / _AFTER_THE_PATH.split(name)[0], [str(folder / side.strip()) for side in name.split(",", 1)]
    if name == EXAMPLES or (is_system and path.is_dir() and not (path / "config.json").is_file()):
        return name
    if path.exists() or (folder / name).exists():
        return str(folder / name)
    return ",".join(sides) if all(map(os.path.isdir, sides)) else name
