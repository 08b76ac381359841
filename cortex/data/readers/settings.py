"""YAML files of settings."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import yaml

from cortex.data.text import MAX_DEPTH, read_text
from cortex.errors import CortexError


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
