"""YAML files of settings."""

from __future__ import annotations

from collections.abc import Mapping
from inspect import signature
from pathlib import Path
from typing import Any, TypeVar

import yaml

from cortex.data.text import MAX_DEPTH, read_text
from cortex.errors import CortexError

Settings = TypeVar("Settings")


def read_yaml(path: Path) -> dict[str, Any]:
    values = parse_yaml(str(path), read_text(path))
    if not isinstance(values, dict | None):
        raise CortexError(f"{path}: expected settings as `name: value` lines.")
    return values or {}


def parse_yaml(name: str, text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError) as error:  # the second, for a date that does not exist
        cause = " ".join(str(error).replace('"<unicode string>", ', "").split())
        raise CortexError(f"{name}: is not valid YAML: {cause}") from error
    except RecursionError as error:
        raise CortexError(f"{name}: is nested more than {MAX_DEPTH} levels deep.") from error


def checked(kind: type[Settings], values: Mapping[str, Any], name: str) -> Settings:
    import pydantic

    try:
        return pydantic.TypeAdapter(kind).validate_python(values, extra="forbid")
    except pydantic.ValidationError as error:
        faults = []
        for fault in error.errors():
            place, cause = ".".join(map(str, fault["loc"])), fault["msg"]
            if fault["type"] == "unexpected_keyword_argument" and len(fault["loc"]) == 1:
                cause = f"is none of the settings {', '.join(signature(kind).parameters)}"
            faults.append(f"{place}: {cause}")
        raise CortexError(f"{name}: {'; '.join(faults)}.") from error
