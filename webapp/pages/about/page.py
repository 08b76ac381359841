"""The How it works page: the paper's pipeline, with one pair's real data at each stage."""

from __future__ import annotations

from typing import Any

from cortex.data.dataset import Pair
from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.opening import opening_pair
from cortex.export.html.viewer import Viewer
from webapp.catalog.catalog import OPENING_SYSTEMS
from webapp.framework.request import PageRequest
from webapp.on_screen import on_screen


def prepare(request: PageRequest) -> dict[str, dict[str, Any]]:
    """Of the pair that Compare shows, if the bundled systems know such images; else of an example."""
    compared = _compare(request, *on_screen(request)) if request.state.pair or request.state.own else None
    is_example = compared is None or bool(compared.failures) or compared.unfamiliar
    if compared is None or is_example:
        examples = request.catalog.examples

        def compare(row: Pair) -> ComparedPair:
            return _compare(request, request.workspace.inputs(row), Truth.of(examples, row))

        compared = compare(opening_pair(examples, examples.pairs, compare) or examples.pairs[0])
    if compared.failures:
        raise CortexError(" ".join(compared.failures.values()))
    viewer = Viewer.of(compared, picture=request.workspace.picture)
    return {"about": {"viewer": viewer, "sentence": compared.weightiest_sentence, "is_example": is_example}}


def _compare(request: PageRequest, pair: InputPair, truth: Truth | None) -> ComparedPair:
    systems = {name: request.catalog.systems[name].awaited() for name in OPENING_SYSTEMS}
    return ComparedPair.of(pair, request.answers.outcomes(systems, pair, also_without_sentences=True), truth)
