"""The pair that a visitor's state points at, and what the chosen systems make of it."""

from __future__ import annotations

from dataclasses import replace

from cortex.analysis.compared import ComparedPair
from cortex.analysis.judging import Truth
from cortex.data.dataset import Pair
from cortex.data.inputs import SIDES, InputPair
from cortex.systems.loading import SPOTTER
from webapp.own_images import own_pair
from webapp.request import PageRequest
from webapp.uploads import uploaded


def on_screen(request: PageRequest) -> tuple[InputPair, Truth | None]:
    if own := own_pair(request):
        paths = {str(side): uploaded(path) for side, path in own.images.items()}
        return request.workspace.uploaded_inputs(*map(paths.get, SIDES)), None
    return of_dataset(request, request.dataset.find(request.state.pair), request.state.swapped)


def of_dataset(request: PageRequest, pair: Pair, swapped: bool) -> tuple[InputPair, Truth]:
    case, truth = request.workspace.inputs(pair), Truth.of(request.dataset, pair)
    return (
        (replace(case, before=case.after, after=case.before, pair_id=None), truth.swapped())
        if swapped
        else (case, truth)
    )


def compare_on_screen(request: PageRequest, unread: bool = False) -> ComparedPair:
    case, truth = on_screen(request)
    if truth is None and not all(image.source for image in case.images):
        return ComparedPair.of(case, {})  # one upload waits for the other
    compared = compare(request, case, truth, unread)
    if truth is None and compared.unfamiliar and SPOTTER not in request.also:
        request.also.append(SPOTTER)
        return compare(request, case, truth, unread)
    return compared


def compare(request: PageRequest, case: InputPair, truth: Truth | None, unread: bool = False) -> ComparedPair:
    systems, reasons = request.systems(stand_ins=True)
    return ComparedPair.of(case, request.outcomes(systems, case, unread) | reasons, truth, fold=SPOTTER in systems)
