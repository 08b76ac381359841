"""The pair that a visitor's state points at, and what the chosen systems make of it."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from cortex.annotations.overrides import OverrideStore
from cortex.data.dataset import Pair
from cortex.data.inputs import SIDES, InputPair
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.same_scene import scene_warnings
from cortex.systems.loading import SPOTTER
from webapp.framework.request import PageRequest
from webapp.own_images import own_files


def on_screen(request: PageRequest) -> tuple[InputPair, Truth | None]:
    if files := own_files(request):
        return request.workspace.uploaded_inputs(*map(files.get, SIDES)), None
    return of_dataset(request, request.dataset.find(request.state.pair), request.state.swapped)


def of_dataset(request: PageRequest, row: Pair, swapped: bool) -> tuple[InputPair, Truth]:
    overrides = None
    with suppress(CortexError):  # the panel of verdicts tells of a damaged file
        overrides = OverrideStore(request.owner).on(request.dataset, row)
    pair, truth = request.workspace.inputs(row), Truth.of(request.dataset, row, overrides)
    if swapped:
        return replace(pair, before=pair.after, after=pair.before, pair_id=None), truth.swapped()
    return pair, truth


def compare_on_screen(request: PageRequest, unread: bool = False) -> ComparedPair:
    """With `unread`, systems that read sentences also say what they make of the pair without them."""
    pair, truth = on_screen(request)
    if truth is None and not all(image.source for image in pair.images):
        return ComparedPair.of(pair, {})  # one upload waits for the other
    compared = compare(request, pair, truth, unread)
    if truth is None and _needs_spotter(request, compared):
        request.also.append(SPOTTER)
        return compare(request, pair, truth, unread)
    if truth is None and _describer_would_know(compared):
        described = request.workspace.runner.explain(request.catalog.systems["cortex"].awaited(), [pair])[0].sentences
        return replace(compared, remarks=scene_warnings(pair, described))
    return compared


def compare(request: PageRequest, pair: InputPair, truth: Truth | None, unread: bool = False) -> ComparedPair:
    systems, reasons = request.systems(stand_ins=True)
    outcomes = request.answers.outcomes(systems, pair, unread) | reasons
    return ComparedPair.of(pair, outcomes, truth, fold=SPOTTER in systems)


def _describer_would_know(compared: ComparedPair) -> bool:
    """No chosen system read the describer's sentences, which tell two scenes apart, but it knows such images."""
    has_bundled = any(answer.info.size == "bundled" for answer in compared.answers.values())
    return has_bundled and not compared.unfamiliar and not compared.with_sentences


def _needs_spotter(request: PageRequest, compared: ComparedPair) -> bool:
    """Not where a model that was trained on the user's own images is chosen, or may be once it has loaded."""
    if not compared.unfamiliar or SPOTTER in (*request.also, *request.state.systems):
        return False
    systems, unready = request.systems()
    if any(request.catalog.systems[name].loading for name in unready if name in request.catalog.systems):
        return False
    doubting = {name for name, answer in compared.answers.items() if answer.explanation.unfamiliar}
    return not any(system.info.size == "custom" for name, system in systems.items() if name not in doubting)
