"""A compared pair, arranged for the viewer that the app, the report and notebooks share."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from cortex.analysis.compared import Answer, ComparedPair
from cortex.analysis.marks import Token
from cortex.data.inputs import SIDES, InputImage
from cortex.errors import CortexError
from cortex.explanation import Explanation
from cortex.export.html import image_uri, system_title

FLAT_BELOW = 1.25  # a map's peak over its mean
FINEST = 96  # cells a side that a page gets; a finer map is averaged down
ITDA_MEANINGS = {
    "paper": "ITDA attention: where the sentence looks in its own image (static) and in the other (dynamic).",
    "release": "ITDA attention, as in the authors' release: where the sentence meets a difference between the "
    "images, which need not be the object that it names.",
    None: "The system's own maps for this sentence, on its own image (static) and on the other (dynamic).",
}


class Picture(NamedTuple):
    uri: str = ""
    ratio: float = 1.5
    problem: str = ""


def picture_of(source: InputImage) -> Picture:
    try:
        return Picture(image_uri(source.image), source.image.width / source.image.height)
    except CortexError as error:
        return Picture(problem=str(error))


class Viewer(NamedTuple):
    """All that templates/pair.html and viewer.js need, so that neither asks for more."""

    compared: ComparedPair
    pictures: dict[str, Picture]
    reader: str | None  # the system whose sentences are on show
    words: dict[str, list[tuple[Token, int | None]]]  # by system; each with its decoder step, or its change
    data: dict[str, Any]
    folded: list[str]  # systems that do not know such images

    @classmethod
    def of(
        cls,
        compared: ComparedPair,
        focus: str = "",
        picture: Callable[[InputImage], Picture] = picture_of,
    ) -> Viewer:
        answers = compared.answers
        folded = list(compared.folded)
        readers = [name for name in compared.with_sentences if name not in folded]
        reader = focus if focus in readers else next(iter(readers), None)
        systems = {
            name: _map_data(name, answers[name], name == reader) for name in compared.with_maps if name not in folded
        }
        data = {
            "systems": systems,
            "reader": reader,
            "first": next((name for name in (mapped_system(compared, focus), *systems) if name in systems), None),
        }
        words = {name: _with_steps(answer.tokens, answer.explanation) for name, answer in answers.items()}
        pictures = dict(zip(SIDES, map(picture, compared.inputs.images), strict=True))
        return cls(compared, pictures, reader, words, data, folded)


def mapped_system(compared: ComparedPair, *wanted: str) -> str | None:
    """Whose change map is shown: the first of `wanted` that has one, or else the first that does."""
    having = [name for name, answer in compared.shown.items() if "change" in answer.explanation.maps]
    return next((name for name in (*wanted, *having) if name in having), None)


def is_flat(grids: np.ndarray) -> np.ndarray:
    """(..., rows, columns) -> (...)."""
    above = grids - np.minimum(grids.min((-2, -1), keepdims=True), 0)
    return np.asarray(above.max((-2, -1)) <= FLAT_BELOW * above.mean((-2, -1)))


def _with_steps(tokens: Sequence[Token], said: Explanation) -> list[tuple[Token, int | None]]:
    words = [word.text for word in said.words] or [f"{change.phrase}, and" for change in said.changes or ()]
    starts = np.cumsum([0, *(len(text) + 1 for text in words)])
    ends = np.cumsum([len(token.gap + token.text) for token in tokens])
    return [
        (token, int(np.searchsorted(starts, end)) - 1 if words and token.text else None)
        for token, end in zip(tokens, ends, strict=True)
    ]


def _packed(grids: Sequence[np.ndarray] | np.ndarray) -> list[dict[str, Any]]:
    """One byte a cell, from `low` to `peak`. A page has some fifty maps, so those of one size are done together."""
    if len({grid.shape for grid in grids}) != 1:
        return [_packed([grid])[0] for grid in grids]
    stack = np.asarray(grids)
    flats = is_flat(stack).tolist()
    if max(stack.shape[1:]) > FINEST:
        size = [min(side, FINEST) for side in stack.shape[:0:-1]]
        stack = np.array([Image.fromarray(grid).resize(size, Image.Resampling.BOX) for grid in stack.astype("f4")])
    values = stack.reshape(len(stack), -1).astype(float)
    lows, peaks = np.minimum(values.min(1), 0), values.max(1)
    levels = ((values - lows[:, None]) * (255 / np.where(peaks > lows, peaks - lows, 1))[:, None] + 0.5).astype("u1")
    return [
        {
            "cols": stack.shape[2],
            "low": float(f"{low:.4g}"),
            "peak": float(f"{peak:.4g}"),
            "flat": flat,
            "cells": base64.b64encode(cells.tobytes()).decode(),
        }
        for low, peak, flat, cells in zip(lows.tolist(), peaks.tolist(), flats, levels, strict=True)
    ]


def _map_data(name: str, answer: Answer, is_reader: bool) -> dict[str, Any]:
    result = answer.explanation
    maps = {
        kind: {side: _packed([grid])[0] if kind == "change" else _packed(grid) for side, grid in sides.items()}
        for kind, sides in result.maps.items()
        if is_reader or kind == "change"
    }
    by_word = {side: iter(_packed([word.maps[side] for word in result.words if word.maps])) for side in SIDES}
    words = [
        {
            "text": word.text,
            "p": word.probability,
            "others": word.runners_up,
            "maps": word.maps and {side: next(by_word[side]) for side in SIDES},
            "sentences": word.sentences and {s: w.astype(float).round(3).tolist() for s, w in word.sentences.items()},
        }
        for word in result.words
    ]
    return {
        "title": system_title(name),
        "sparse": result.kept is not None,
        **maps,
        "words": words,
        "changeMeaning": f"{result.change_means}.",
        "itdaMeaning": ITDA_MEANINGS[answer.info.itda],
    }
