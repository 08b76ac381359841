"""Finds our fields in a record, however its file spells their names."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

Record = dict[str, Any]
Columns = Mapping[str, tuple[str, ...]]  # our name for a field -> its spellings, as `plain_name` writes them


def plain_name(name: str) -> str:
    """`Image ID` and `image_id` are both `imageid`."""
    return re.sub(r"[\W_]+", "", name.lower())


def pick_fields(record: Mapping[str, Any], columns: Columns) -> Record:
    """The record under our field names. Numbered captions (caption_1, caption_2) become one list."""
    return {
        field: record[keys] if isinstance(keys, str) else [record[key] for key in keys if record[key]]
        for field, keys in _resolve(tuple(record), tuple(columns.items())).items()
    }


@lru_cache(maxsize=256)
def _resolve(keys: tuple[str, ...], columns: tuple[tuple[str, tuple[str, ...]], ...]) -> dict[str, str | list[str]]:
    found: dict[str, str | list[str]] = {}
    for field, spellings in columns:
        digits = "0123456789" if field == "caption" else ""
        for spelling in spellings:
            if fitting := [key for key in keys if plain_name(key).rstrip(digits) == spelling]:
                found[field] = fitting if len(fitting) > 1 and digits else fitting[0]
                break
    return found
