"""The How it works page: the paper's pipeline, with one pair's real data at each stage."""

from __future__ import annotations

from pathlib import Path

from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import Truth
from cortex.export.html.viewer import Viewer
from cortex.systems.names import OPENING_SYSTEMS
from webapp.frame.request import PageRequest
from webapp.framework.page import Page, Regions
from webapp.pages.compare.on_screen import on_screen, with_edits
from webapp.pages.compare.picker import opening_pair
from webapp.pages.compare.state import OpenPair


def answers(request: PageRequest) -> Regions:
    """Of the pair that Compare shows, if the bundled systems know such images; else of an example."""
    shown = request.state[OpenPair]
    compared = _compare(request, *on_screen(request)) if shown.pair or shown.own else None
    is_example = compared is None or bool(compared.failures) or compared.unfamiliar
    if compared is None or is_example:
        examples = request.catalog.examples
        row = opening_pair(request) or examples.pairs[0]
        compared = _compare(request, request.workspace.inputs(row), Truth.of(examples, row))
    if compared.failures:
        raise CortexError(" ".join(compared.failures.values()))
    compared = with_edits(request, compared)
    viewer = Viewer.of(compared, picture=request.workspace.picture)
    return {"about": {"viewer": viewer, "sentence": compared.weightiest_sentence, "is_example": is_example}}


def _compare(request: PageRequest, pair: InputPair, truth: Truth | None) -> ComparedPair:
    systems = {name: request.catalog.systems[name].awaited() for name in OPENING_SYSTEMS}
    return ComparedPair.of(pair, request.answers.outcomes(systems, pair, also_without_sentences=True), truth)


ABOUT = Page(name="about", title="How it works", folder=Path(__file__).parent, answers=answers)
