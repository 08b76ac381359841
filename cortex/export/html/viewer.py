"""A compared pair, arranged for the viewer that the app, the report and notebooks share."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from cortex.data.inputs import SIDES, InputImage, InputPair
from cortex.errors import CortexError
from cortex.evaluation.compared import Answer, ComparedPair, MarkedSentence, marked_sentences
from cortex.evaluation.errors.causes import Diagnosis, diagnose
from cortex.evaluation.marks import Token
from cortex.evaluation.probes.pointing import is_flat
from cortex.explanation import Explanation, SystemInfo
from cortex.export.html.templating import image_uri, system_title
from cortex.rte.table import TableSentences

FINEST = 96  # cells a side that a page gets; a finer map is averaged down
IN_SIGHT = 3  # sentences of each image, at least; the others can be folded
ITDA_MEANINGS = {
    "paper": "The rings show where the selected sentence looks.",
    "release": "The rings show where the sentence meets a difference between the images, as in the authors' "
    "release. That need not be the object that it names.",
    None: "These are the system's own maps for this sentence.",
}
BUNDLED_ROLES = {
    "cortex": "the paper's model",
    "dirl": "the same, without text",
    "matcher": "our own model",
    "cortex-plain": "maps not supervised",
    "dirl-objects": "no text, object features",
    "cortex-scorer": "SCORER with text",
    "cortex-smart": "SMART with text",
    "scorer": "no text",
    "smart": "no text",
}
KINDS = {"file": "from a file", "function": "your function", "spotter": "ours, for photos"}


class Picture(NamedTuple):
    uri: str = ""
    ratio: float = 1.5
    problem: str = ""


def picture_of(source: InputImage) -> Picture:
    try:
        return Picture(image_uri(source.image), source.image.width / source.image.height)
    except CortexError as error:
        return Picture(problem=str(error))


class SentenceList(NamedTuple):
    """One image's sentences, each with its number. Those without a counterpart in the other image come first."""

    in_sight: list[tuple[int, MarkedSentence]]
    folded: list[tuple[int, MarkedSentence]]

    @classmethod
    def of(cls, sentences: Sequence[MarkedSentence]) -> SentenceList:
        numbered = sorted(enumerate(sentences), key=lambda item: not item[1].alone)
        count = max(IN_SIGHT, sum(sentence.alone for sentence in sentences))
        return cls(numbered[:count], numbered[count:])


class Viewer(NamedTuple):
    """All that templates/pair.html and viewer.js need, so that neither asks for more."""

    compared: ComparedPair
    pictures: dict[str, Picture]
    reader: str | None  # the system whose sentences are on show
    sentences: dict[str, SentenceList]  # by side
    words: dict[str, list[tuple[Token, int | None]]]  # by system; each with its decoder step, or its change
    labels: dict[str, str]  # by system, what it is
    causes: dict[str, Diagnosis]  # by system that is wrong, where its sentences and maps can tell why
    true_boxes: Mapping[str, Sequence[float]]  # by side, around the changed object
    data: dict[str, Any]

    @classmethod
    def of(
        cls,
        compared: ComparedPair,
        focus: str = "",
        picture: Callable[[InputImage], Picture] = picture_of,
        beside: str = "",
        outline: bool = False,
    ) -> Viewer:
        """The maps are those of `focus`, with those of `beside` next to them. `outline` boxes the true change."""
        answers, readers, mapped = compared.answers, compared.with_sentences, compared.with_maps
        reader = focus if focus in readers else next(iter(readers), None)
        first = mapped_system(compared, focus) or next(iter(mapped), None)
        rival = beside if beside in mapped and beside != first else None
        rows = (
            answers[reader].sentences if reader else marked_sentences(table_sentences(compared.inputs), compared.truth)
        )
        systems = {}
        for name in mapped:
            reads_these = answers[name].sentences == rows
            systems[name] = _map_data(name, answers[name], with_sentence_maps=reads_these and name in (reader, rival))
            systems[name]["readsShownSentences"] = reads_these
        scene = compared.truth.scene if compared.truth else None
        return cls(
            compared,
            pictures=dict(zip(SIDES, map(picture, compared.inputs.images), strict=True)),
            reader=reader,
            sentences={side: SentenceList.of(sentences) for side, sentences in rows.items()},
            words={name: _with_steps(answer.tokens, answer.explanation) for name, answer in answers.items()},
            labels={name: label_of(name, answer.info) for name, answer in answers.items()},
            causes={
                name: diagnose(answers[name].explanation, scene)
                for name in readers
                if scene and _is_wrong(answers[name])
            },
            true_boxes=scene.boxes_of_change() if scene and outline else {},
            data={"systems": systems, "reader": reader, "first": first, "beside": rival},
        )


def table_sentences(pair: InputPair) -> dict[str, list[str]] | None:
    """What the dataset's own table says about each image, where it does."""
    try:
        descriptions = TableSentences().describe(pair.images)
    except CortexError:
        return None
    return {side: description.sentences for side, description in zip(SIDES, descriptions, strict=True)}


def label_of(name: str, info: SystemInfo) -> str:
    """What a system is, in a few words, from what it says of itself."""
    if info.size in KINDS:
        return KINDS[info.size]
    if info.size == "vlm":
        return info.trained_on
    if info.size == "bundled" and name in BUNDLED_ROLES:
        return BUNDLED_ROLES[name]
    trained = f"trained on {info.trained_on}" if info.trained_on else ""
    return " · ".join(filter(None, ["paper size" if info.size == "paper" else "", trained]))


def mapped_system(compared: ComparedPair, *wanted: str) -> str | None:
    """Whose change map is shown: the first of `wanted` that has one, or else the first that does."""
    having = [name for name, answer in compared.shown.items() if "change" in answer.explanation.maps]
    return next((name for name in (*wanted, *having) if name in having), None)


def _is_wrong(answer: Answer) -> bool:
    return answer.judgement is not None and answer.judgement.verdict not in ("correct", "unparsed")


def _with_steps(tokens: Sequence[Token], explanation: Explanation) -> list[tuple[Token, int | None]]:
    """Each token with the decoder's word, or the spotter's change, in which it ends."""
    parts = [word.text for word in explanation.words]
    parts = parts or [f"{change.phrase}, and" for change in explanation.changes or ()]
    starts = np.cumsum([0, *(len(part) + 1 for part in parts)])
    ends = np.cumsum([len(token.gap + token.text) for token in tokens])
    steps = (np.searchsorted(starts, ends) - 1).tolist()
    return [(token, step if parts and token.text else None) for token, step in zip(tokens, steps, strict=True)]


def _packed(grids: Sequence[np.ndarray] | np.ndarray) -> list[dict[str, Any]]:
    """One byte a cell, from `low` to `peak`. A page has some fifty maps, so those of one size are done together."""
    if len({grid.shape for grid in grids}) != 1:
        return [_packed([grid])[0] for grid in grids]
    stack = np.asarray(grids)
    flats = is_flat(stack).tolist()
    _, rows, columns = stack.shape
    if max(rows, columns) > FINEST:
        size = min(columns, FINEST), min(rows, FINEST)
        stack = np.array([Image.fromarray(grid).resize(size, Image.Resampling.BOX) for grid in stack.astype("f4")])
    values = stack.reshape(len(stack), -1).astype(float)
    lows, peaks = np.minimum(values.min(1), 0), values.max(1)
    spans = np.where(peaks > lows, peaks - lows, 1)
    levels = np.rint(255 * (values - lows[:, None]) / spans[:, None]).astype(np.uint8)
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


def _map_data(name: str, answer: Answer, with_sentence_maps: bool) -> dict[str, Any]:
    explanation = answer.explanation
    data: dict[str, Any] = {
        "title": system_title(name),
        "words": _word_data(explanation),
        "changeMeaning": f"{explanation.change_means}.",
        "itdaMeaning": ITDA_MEANINGS[answer.info.itda],
    }
    for kind, sides in explanation.maps.items():
        if kind == "change":
            data[kind] = {side: _packed([grid])[0] for side, grid in sides.items()}
        elif with_sentence_maps:
            data[kind] = {side: _packed(grids) for side, grids in sides.items()}
    if explanation.kept:
        data["kept"] = {side: _packed([cells.astype(float)])[0] for side, cells in explanation.kept.items()}
    return data


def _word_data(explanation: Explanation) -> list[dict[str, Any]]:
    packed = {side: iter(_packed([word.maps[side] for word in explanation.words if word.maps])) for side in SIDES}
    words = []
    for word in explanation.words:
        data: dict[str, Any] = {"text": word.text, "p": word.probability, "others": word.runners_up}
        if word.maps:
            data["maps"] = {side: next(packed[side]) for side in SIDES}
        if word.sentences:
            data["sentences"] = {side: row.astype(float).round(3).tolist() for side, row in word.sentences.items()}
        words.append(data)
    return words
