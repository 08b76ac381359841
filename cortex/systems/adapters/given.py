"""Checks what another's model gave for a pair, from a function or from a file, and makes it an Explanation."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from cortex.data.inputs import SIDES, InputImage, InputPair, other_side
from cortex.errors import CortexError
from cortex.explanation import Explanation, Word
from cortex.plurals import counted

KINDS = ("change", "static", "dynamic", "words")
MAX_CAPTION, MAX_CELLS = 10_000, 2**24  # characters; values of one kind of map on one image
MAX_STRETCH = 4  # of a grid that is neither square nor of its image's shape; a longer one holds rows of tokens


class BadMap(Exception):
    """Its text follows the map's name."""


def explanation_of(given: Any, pair: InputPair) -> Explanation:
    """From a caption, or a dict with one. Whatever else is damaged is left out with a warning."""
    given = {"caption": given} if isinstance(given, str) else given
    if not isinstance(given, Mapping) or not isinstance(given.get("caption"), str):
        raise CortexError(f'Expected a caption, or a dict with a "caption"; got {_described(given)}.')
    result = Explanation(_printable(given["caption"][:MAX_CAPTION]))
    if len(given["caption"]) > MAX_CAPTION:
        result.warnings.append(f"The caption has {len(given['caption']):,} characters; {MAX_CAPTION:,} are kept.")
    if _are_sentences(given.get("sentences")):
        result.sentences = {side: list(map(_printable, given["sentences"].get(side, []))) for side in SIDES}
    elif given.get("sentences") is not None:
        _leave_out(result, '"sentences" is not of the form {"before": ["..."], "after": ["..."]}')
    if isinstance(given.get("maps"), Mapping):
        _add_maps(result, given["maps"], pair)
    elif given.get("maps") is not None:
        _leave_out(result, '"maps" is not of the form {"change": {"before": GRID, "after": GRID}}')
    if by_side := result.maps.get("words"):
        for n, text in enumerate(result.caption.split()):
            result.words.append(Word(text, None, [], {side: grids[n] for side, grids in by_side.items()}))
    return result


def _leave_out(result: Explanation, fault: str) -> None:
    result.warnings.append(f"{fault}, so it is left out.")


def _add_maps(result: Explanation, maps: Mapping[str, Any], pair: InputPair) -> None:
    for kind, sides in maps.items():
        if kind not in KINDS or not _is_by_side(sides):
            _leave_out(result, f'maps.{kind} is not one of {", ".join(KINDS)} with the keys "before" and "after"')
            continue
        for side, image in zip(SIDES, pair.images, strict=True):
            if sides.get(side) is None:
                continue
            try:
                grids = _grids(_numbers(sides[side]), _count(result, kind, side), image)
                result.maps.setdefault(kind, {})[side] = _finite(grids, result, f"maps.{kind}.{side}")
            except BadMap as fault:
                _leave_out(result, f"maps.{kind}.{side} {fault}")
    result.maps = {kind: sides for kind, sides in result.maps.items() if sides}


def _count(result: Explanation, kind: str, side: str) -> tuple[int, str] | None:
    """How many grids a kind has, and what each is for. None for a single grid."""
    if kind == "change":
        return None
    if kind == "words":
        return len(result.caption.split()), "word"
    described = side if kind == "static" else other_side(side)
    return len((result.sentences or {}).get(described, ())), "sentence"


def _numbers(values: Any) -> np.ndarray:
    try:
        array = np.array(_plain(values), order="C")
    except (ValueError, TypeError, RuntimeError) as error:
        raise BadMap("has rows of unequal length, or is no array") from error
    if array.dtype.kind not in "biuf":
        raise BadMap("holds something other than numbers")
    if array.size > MAX_CELLS:
        raise BadMap(f"has the shape {array.shape}; the limit is {MAX_CELLS:,} values")
    return array.astype(np.float64)


def _plain(values: Any) -> Any:
    if hasattr(values, "detach"):  # a tensor: on any device, of any type, perhaps with a gradient
        return values.detach().cpu().double().numpy()
    nested = isinstance(values, list | tuple) and values and not isinstance(values[0], int | float | str)
    return [_plain(value) for value in values] if nested else values


def _grids(array: np.ndarray, count: tuple[int, str] | None, image: InputImage) -> np.ndarray:
    """(rows, columns), or (count, rows, columns). Further axes of size 1, as for a batch or a channel, are dropped."""
    stacked = count[:1] if count else ()
    if stacked == (0,) and not array.size:
        return np.zeros((0, 1, 1))
    grids = array if array.ndim == len(stacked) + 2 else array.squeeze()
    if stacked == (1,) and grids.ndim == 2:
        grids = grids[None]
    if grids.ndim < 2 or grids.shape[:-2] != stacked or not grids.size or _is_stretched(grids.shape, image):
        wanted = "rows and columns of the image"
        if count:
            wanted = f"a grid of {wanted} for each of its {counted(*count)}"
        raise BadMap(f"has the shape {array.shape}, not {wanted}")
    return grids


def _is_stretched(shape: tuple[int, ...], image: InputImage) -> bool:
    """A row of tokens is not folded into a square, since a model may have cut the image into any grid."""
    ratio = shape[-1] / shape[-2]
    if 1 / MAX_STRETCH <= ratio <= MAX_STRETCH:
        return False
    try:
        width, height = image.size
    except CortexError:
        return True
    return not 1 / MAX_STRETCH <= ratio / (width / height) <= MAX_STRETCH


def _finite(grids: np.ndarray, result: Explanation, name: str) -> np.ndarray:
    """Among several maps, a damaged one is left blank, so that the others keep their places."""
    damaged = ~np.isfinite(grids).all((-2, -1))
    if damaged.any() and damaged.all():
        raise BadMap("holds NaN or infinity")
    if damaged.any():
        result.warnings.append(f"{name}{np.flatnonzero(damaged).tolist()} holds NaN or infinity, so it is left blank.")
        grids[damaged] = 0
    return grids


def _described(given: Any) -> str:
    if not isinstance(given, Mapping):
        return type(given).__name__
    if "caption" in given:
        return f'a "caption" that is {type(given["caption"]).__name__}'
    return f"the keys {list(given)[:8]}"


def _are_sentences(value: Any) -> bool:
    if not _is_by_side(value) or not all(isinstance(texts, list | tuple) for texts in value.values()):
        return False
    return all(isinstance(text, str) for texts in value.values() for text in texts)


def _is_by_side(value: object) -> bool:
    return isinstance(value, Mapping) and set(value) <= set(SIDES)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()
