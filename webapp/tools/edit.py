"""Runs the pair on screen again with another input: edited sentences, true ones, a cover or a distractor."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Annotated, NamedTuple

from pydantic import Field

from cortex.data.inputs import SIDES, InputPair, checked_sentences
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.probes.one_pair import caption_probabilities
from cortex.explanation import System
from cortex.export.html.viewer import table_sentences
from cortex.storage.digests import fingerprint
from webapp.framework.request import PageRequest, command
from webapp.framework.state import Side
from webapp.on_screen import compare_on_screen, on_screen

Percent = Annotated[float, Field(ge=0, le=100)]


class Rerun(NamedTuple):
    compared: ComparedPair
    probabilities: dict[str, list[float]]  # by system: of its first caption, on the first input and on this one


def rerun(
    request: PageRequest, first: ComparedPair, systems: Mapping[str, System], pair: InputPair, truth: Truth | None
) -> Rerun:
    outcomes = request.answers.outcomes(systems, pair)
    compared = ComparedPair.of(pair, outcomes, truth, earlier=first)
    probabilities = {}
    for name, system in systems.items():
        if system.info.probabilities and name in first.answers and name in compared.answers:
            pairs = [first.inputs, pair]
            work = partial(caption_probabilities, request.workspace.runner, system, pairs, first.captions[name])
            with suppress(CortexError):  # a slow system's figures come with a later page
                probabilities[name] = request.answers.ask(name, system, ("chance", first.inputs.key, pair.key), work)
    return Rerun(compared, probabilities)


def key_of(pair: InputPair) -> str:
    """Under which the browser keeps a pair's edits and its cover."""
    after_side = pair.after.place and pair.after.place[1]
    return fingerprint([image.source and image.digest for image in pair.images], after_side)


def with_edits(request: PageRequest, pair: InputPair) -> InputPair | None:
    edits = request.state.edits and request.state.edits.get(key_of(pair))
    return replace(pair, sentences=checked_sentences(edits)) if edits else None


def recall_cover(request: PageRequest) -> None:
    """For a visitor who comes back to a pair."""
    if request.state.covers:
        with suppress(CortexError):  # the page tells of an image that cannot be read
            request.change(cover=request.state.covers.get(key_of(on_screen(request)[0])))


@command
def edit_sentences(request: PageRequest, before: str, after: str) -> None:
    _keep_edits(request, {"before": _lines(before), "after": _lines(after)})


@command
def use_table_sentences(request: PageRequest) -> None:
    texts = table_sentences(on_screen(request)[0])
    if texts is None:
        raise CortexError("The dataset has no sentences for this pair.")
    _keep_edits(request, texts)


def _keep_edits(request: PageRequest, texts: dict[str, list[str]]) -> None:
    """Also selects the first new sentence, so that its maps show."""
    checked_sentences(texts)
    compared = compare_on_screen(request, unread=True)
    old = [answer.explanation.sentences for answer in compared.shown.values() if answer.explanation.sentences]
    new = [
        f"{side}:{number}"
        for side in SIDES
        for number, text in enumerate(texts[side])
        if not any(text in sentences[side] for sentences in old)
    ]
    edits = {**request.state.edits, key_of(compared.inputs): texts}
    request.change(edits=edits, diagnosis=False, word="", sentence=new[0] if new else "")


@command
def reset_sentences(request: PageRequest) -> None:
    key = key_of(on_screen(request)[0])
    edits = {other: texts for other, texts in request.state.edits.items() if other != key}
    request.change(edits=edits, diagnosis=False, word="", sentence="")


@command
def cover_region(
    request: PageRequest, side: Side, left: Percent, top: Percent, right: Percent, bottom: Percent
) -> None:
    left, right = sorted((left, right))
    top, bottom = sorted((top, bottom))
    cover = (side, left / 100, top / 100, right / 100, bottom / 100)
    request.change(cover=cover, covers={**request.state.covers, key_of(on_screen(request)[0]): cover})


@command
def remove_cover(request: PageRequest) -> None:
    key = key_of(on_screen(request)[0])
    request.change(cover=None, covers={other: box for other, box in request.state.covers.items() if other != key})


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]
