"""A compared pair, arranged for the viewer that the app, the report and notebooks share."""

from __future__ import annotations

import base64
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cortex.data.dataset import Point
from cortex.data.inputs import SIDES, InputImage, InputPair
from cortex.errors import CortexError
from cortex.evaluation.compared import Answer, ComparedPair, MarkedSentence, marked_sentences
from cortex.evaluation.errors.causes import Diagnosis, diagnose
from cortex.evaluation.map_scale import floors, highest_in_blocks, is_flat
from cortex.evaluation.marks import Token
from cortex.evaluation.probes.sentence_match import CHANCE
from cortex.explanation import Explanation, SystemInfo
from cortex.export.html.templating import image_uri
from cortex.plurals import counted
from cortex.rte.table import TableSentences
from cortex.systems.names import system_title

FINEST = 96  # cells a side that a page gets; a finer map is made coarser
IN_SIGHT = 3  # sentences of each image, at least; the others can be folded
ITDA_MEANINGS = {
    "paper": "The rings show where the selected sentence looks.",
    "release": "The rings show where the sentence meets a difference between the images, as in the authors' "
    "release. That need not be the object that it names.",
    None: "These are the system's own maps for this sentence.",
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


class SentenceList(NamedTuple):
    """One image's sentences, each with its number. Those without a counterpart in the other image come first."""

    in_sight: list[tuple[int, MarkedSentence]]
    folded: list[tuple[int, MarkedSentence]]

    @classmethod
    def of(cls, sentences: Sequence[MarkedSentence], at_least: int = IN_SIGHT) -> SentenceList:
        numbered = sorted(enumerate(sentences), key=lambda item: not item[1].alone)
        count = max(at_least, sum(sentence.alone for sentence in sentences))
        return cls(numbered[:count], numbered[count:])


class Viewer(NamedTuple):
    """All that templates/pair.html and viewer.js need, so that neither asks for more."""

    compared: ComparedPair
    pictures: dict[str, Picture]
    reader: str | None  # the system whose sentences are on show
    sentences: dict[str, SentenceList]  # by side
    words: dict[str, list[tuple[Token, int | None]]]  # by system; each with its decoder step, or its change
    causes: dict[str, Diagnosis]  # by system that is wrong, where its sentences and maps can tell why
    outlines: dict[str, str]  # by side, an SVG path around the true change
    origins: dict[str, str]  # by trained system, what taught its maps
    matches: dict[str, str]  # by system, whether its ITDA maps follow its sentences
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
        """The maps are those of `focus`, with those of `beside` next to them. `outline` marks the true change."""
        answers, readers, mapped = compared.answers, compared.with_sentences, compared.with_maps
        reader = focus if focus in readers else next(iter(readers), None)
        first = mapped_system(compared, focus) or next(iter(mapped), None)
        rival = beside if beside in mapped and beside != first else None
        truth = compared.truth
        rows = answers[reader].sentences if reader else marked_sentences(table_sentences(compared.inputs), truth)
        systems = {name: _map_data(name, answers[name], rows, in_view=name in (reader, rival)) for name in mapped}
        scene, change = truth.scene if truth else None, compared.true_change
        wrong = [name for name in compared.shown if _is_wrong(answers[name]) and (name in mapped or name in readers)]
        return cls(
            compared,
            pictures=dict(zip(SIDES, map(picture, compared.inputs.images), strict=True)),
            reader=reader,
            sentences={side: SentenceList.of(sentences) for side, sentences in rows.items()},
            words={name: _with_steps(answer.tokens, answer.explanation) for name, answer in answers.items()},
            causes={name: diagnose(answers[name].explanation, scene, change) for name in wrong if scene or change},
            outlines={side: _path(lines) for side, lines in change.outlines.items()} if change and outline else {},
            origins={name: map_origin(answer.info) for name, answer in answers.items() if answer.info.probabilities},
            matches={name: match_note(compared, name) for name in answers},
            data={"systems": systems, "reader": reader, "first": first, "beside": rival},
        )


def table_sentences(pair: InputPair) -> dict[str, list[str]] | None:
    """What the dataset's own table says about each image, where it does."""
    try:
        descriptions = TableSentences().describe(pair.images)
    except CortexError:
        return None
    return {side: description.sentences for side, description in zip(SIDES, descriptions, strict=True)}


def map_origin(info: SystemInfo) -> str:
    """What taught a trained system's maps where to point."""
    taught = []
    if info.grounded:
        maps = "change map and its ITDA maps" if info.itda and info.itda_supervised else "change map"
        taught.append(f"Scene graphs supervised its {maps}, which the paper does not do.")
    if info.itda and info.sentence_grounding:
        source = "also learnt from the sentences" if info.itda_supervised else "learnt from the sentences alone"
        taught.append(f"Its ITDA maps {source}, by a loss that we added.")
    elif info.itda and not info.itda_supervised:
        taught.append("As in the paper, nothing taught its ITDA maps where to point.")
    return " ".join(taught) or "Nothing taught its map where to point."


def match_note(compared: ComparedPair, name: str) -> str:
    """Whether a system's ITDA maps follow its sentences, once that is measured."""
    match = compared.matches.get(name)
    if match is None:
        return ""
    if not match.sentences:
        return "To measure that, the dataset needs pairs that it was not trained on, with different sentences."
    return (
        f"On {counted(match.pairs, 'pair')} that it was not trained on, a sentence scores higher on its own image "
        f"than on another {match.share:.0%} of the time (chance: {CHANCE:.0%})."
    )


def mapped_system(compared: ComparedPair, *wanted: str) -> str | None:
    """Whose change map is shown: the first of `wanted` that has one, or else the first that does."""
    having = [name for name, answer in compared.shown.items() if "change" in answer.explanation.maps]
    return next((name for name in (*wanted, *having) if name in having), None)


def _is_wrong(answer: Answer) -> bool:
    return answer.judgement is not None and answer.judgement.verdict not in ("correct", "unparsed")


def _path(lines: Sequence[Sequence[Point]]) -> str:
    return "".join("M" + " ".join(f"{x:.4f} {y:.4f}" for x, y in line) + "Z" for line in lines)


def _with_steps(tokens: Sequence[Token], explanation: Explanation) -> list[tuple[Token, int | None]]:
    """Each token with the system's word, or the change that it found, in which it ends."""
    parts = [word.text for word in explanation.words] or [change.phrase for change in explanation.changes or ()]
    starts, end = [], 0
    for part in parts:
        starts.append(max(end, explanation.caption.find(part, end)))
        end = starts[-1] + len(part)
    ends = np.cumsum([len(token.gap + token.text) for token in tokens])
    steps = (np.searchsorted(starts, ends) - 1).clip(0).tolist()
    return [(token, step if parts and token.text else None) for token, step in zip(tokens, steps, strict=True)]


def _packed(grids: Sequence[np.ndarray] | np.ndarray) -> list[dict[str, Any]]:
    """Maps of one size, each with one byte a cell from `low` to `peak`. It is drawn from `floor` upwards."""
    if not len(grids):
        return []
    stack = np.asarray(grids, float)
    lows, peaks = stack.min((1, 2)), stack.max((1, 2))
    spans = np.where(peaks > lows, peaks - lows, 1)
    levels = np.rint(255 * (stack - lows[:, None, None]) / spans[:, None, None]).astype(np.uint8)
    levels = highest_in_blocks(levels, FINEST)
    scales = np.transpose([lows, floors(stack), peaks]).tolist()
    return [
        {
            "cols": levels.shape[2],
            **{name: float(f"{value:.6g}") for name, value in zip(("low", "floor", "peak"), scale, strict=True)},
            "flat": flat,
            "cells": base64.b64encode(cells.tobytes()).decode(),
        }
        for scale, flat, cells in zip(scales, is_flat(stack).tolist(), levels, strict=True)
    ]


def _map_data(name: str, answer: Answer, shown_sentences: object, in_view: bool) -> dict[str, Any]:
    """The maps of sentences are many, so only the systems in view send theirs."""
    explanation, reads_these = answer.explanation, answer.sentences == shown_sentences
    data: dict[str, Any] = {
        "title": system_title(name),
        "words": _word_data(explanation),
        "changeMeaning": f"{explanation.change_means}.",
        "itda": answer.info.itda is not None,
        "itdaMeaning": ITDA_MEANINGS[answer.info.itda],
        "readsShownSentences": reads_these,
    }
    for kind, sides in explanation.maps.items():
        if kind == "change":
            data[kind] = {side: _packed([grid])[0] for side, grid in sides.items()}
        elif kind != "words" and reads_these and in_view:
            data[kind] = {side: _packed(grids) for side, grids in sides.items()}
    if explanation.kept:
        data["kept"] = {side: _packed([cells.astype(float)])[0] for side, cells in explanation.kept.items()}
    return data


def _word_data(explanation: Explanation) -> list[dict[str, Any]]:
    maps = [word.maps for word in explanation.words if word.maps]
    by_side = {side: [sides[side] for sides in maps if side in sides] for side in SIDES}
    packed = {side: iter(_packed(grids)) for side, grids in by_side.items()}
    words = []
    for word in explanation.words:
        data: dict[str, Any] = {"text": word.text, "p": word.probability, "others": word.runners_up}
        if word.maps:
            data["maps"] = {side: next(packed[side]) for side in word.maps}
        if word.sentences:
            data["sentences"] = {side: row.astype(float).round(3).tolist() for side, row in word.sentences.items()}
        words.append(data)
    return words
