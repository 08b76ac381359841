"""Checks what another's model gave for a pair, from a function or from a file, and makes it an Explanation."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from cortex.data.inputs import SIDES, other_side
from cortex.errors import CortexError
from cortex.explanation import Explanation

KINDS = ("change", "static", "dynamic")
MAX_CAPTION, MAX_CELLS = 10_000, 2**24  # characters; values of one kind of map on one image


def explanation_of(given: Any, lenient: bool = False) -> Explanation:
    """A caption, or a dict with one. When `lenient`, a damaged map is left out with a warning, and the rest stands."""
    given = {"caption": given} if isinstance(given, str) else given
    if not isinstance(given, Mapping) or not isinstance(given.get("caption"), str):
        raise CortexError(f'Expected a caption, or a dict with a "caption"; got {_described(given)}.')
    result = Explanation(_printable(given["caption"][:MAX_CAPTION]))
    if len(given["caption"]) > MAX_CAPTION:
        result.warnings.append(f"The caption has {len(given['caption']):,} characters; {MAX_CAPTION:,} are kept.")

    def refuse(fault: str) -> None:
        if not lenient:
            raise CortexError(f"{fault}.")
        result.warnings.append(f"{fault}, so it is left out.")

    sentences = given.get("sentences")
    if _are_sentences(sentences):
        result.sentences = {side: list(map(_printable, given["sentences"].get(side, []))) for side in SIDES}
    elif sentences is not None:
        refuse('"sentences" is not of the form {"before": ["..."], "after": ["..."]}')
    maps = {} if given.get("maps") is None else given["maps"]
    if not isinstance(maps, Mapping):
        refuse('"maps" is not of the form {"change": {"before": GRID, "after": GRID}}')
        return result
    for kind, sides in maps.items():
        if kind not in KINDS or not _has_keys(sides, SIDES):
            refuse(f'maps.{kind} is not one of {", ".join(KINDS)} with the keys "before" and "after"')
            continue
        for side, values in sides.items():
            described = side if kind == "static" else other_side(side)
            count = None if kind == "change" else len((result.sentences or {}).get(described, ()))
            grid = _grid(values, count)
            if isinstance(grid, str):
                refuse(f"maps.{kind}.{side} {grid}")
            else:
                result.maps.setdefault(kind, {})[side] = grid
    return result


def _described(given: Any) -> str:
    if not isinstance(given, Mapping):
        return type(given).__name__
    if "caption" in given:
        return f'a "caption" that is {type(given["caption"]).__name__}'
    return f"the keys {list(given)[:8]}"


def _are_sentences(value: Any) -> bool:
    if not _has_keys(value, SIDES) or not all(isinstance(texts, list | tuple) for texts in value.values()):
        return False
    return all(isinstance(text, str) for texts in value.values() for text in texts)


def _has_keys(value: object, keys: tuple[str, ...]) -> bool:
    return isinstance(value, Mapping) and set(value) <= set(keys)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _plain(values: Any) -> Any:
    if hasattr(values, "detach"):  # a tensor: on any device, of any type, perhaps with a gradient
        return values.detach().cpu().double().numpy()
    nested = isinstance(values, list | tuple) and values and not isinstance(values[0], int | float | str)
    return [_plain(value) for value in values] if nested else values


def _grid(values: Any, count: int | None) -> np.ndarray | str:
    """(rows, columns), or one such for each of `count` sentences; or else what is wrong."""
    try:
        grid = np.array(_plain(values), order="C")
    except (ValueError, TypeError, RecursionError):
        return "has rows of unequal length"
    if grid.dtype.kind not in "biuf":
        return "holds something other than numbers"
    if count == 0 and not grid.size:
        return np.zeros((0, 1, 1))
    if grid.ndim != (2 if count is None else 3) or not grid.size or count not in (None, len(grid)):
        wanted = "rows and columns" if count is None else f"one grid for each of its {count} sentences"
        return f"has the shape {grid.shape}, not {wanted}"
    if grid.size > MAX_CELLS:
        return f"has {grid.size:,} values; the limit is {MAX_CELLS:,}"
    return grid.astype(np.float64) if np.isfinite(grid).all() else "holds NaN or infinity"
