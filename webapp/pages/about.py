"""The How it works page: RTE and ITDA, explained on a pair that CORTEX has just run on."""

from __future__ import annotations

from typing import Any

from cortex.analysis.compared import ComparedPair
from cortex.analysis.judging import Truth
from cortex.export.viewer import Viewer
from webapp.request import PageRequest


def prepare(request: PageRequest) -> dict[str, dict[str, Any]]:
    dataset = request.catalog.examples
    pair = dataset.by_id.get(request.state.pair, dataset.pairs[0])
    case = request.workspace.inputs(pair)
    outcomes = request.outcomes({"cortex": request.catalog.systems["cortex"].system}, case, unread=True)
    compared = ComparedPair.of(case, outcomes, Truth.of(dataset, pair))
    viewer = Viewer.of(compared, picture=request.workspace.picture)
    return {"about": {"viewer": viewer, "sentence": compared.weightiest_sentence}}
