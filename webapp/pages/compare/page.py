"""The Compare page: one pair, with every chosen system's caption, sentences and maps."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from cortex.data.inputs import SIDES
from cortex.errors import CortexError, install_command
from cortex.evaluation.compared import ComparedPair
from cortex.export.html.viewer import Viewer
from cortex.systems.names import MAP_CONTROL
from webapp.catalog.catalog import MAX_SYSTEMS
from webapp.frame.chosen import say_lacking
from webapp.frame.request import PageRequest
from webapp.frame.state import Chosen
from webapp.framework.page import Page, Regions, Values
from webapp.pages.compare import own_images, picker, stars
from webapp.pages.compare.on_screen import EDITED, LACKS_SENTENCES, SPOTTER, compare_on_screen
from webapp.pages.compare.state import FRESH_PAIR, NO_CHOICE, Kept, Maps, OpenPair
from webapp.tools import toolbar
from webapp.tools.edit import TRUE
from webapp.tools.verdict import can_overrule


def validate(request: PageRequest) -> None:
    if request.changed("dataset", "split"):
        request.change(FRESH_PAIR, pair="")
    if not set(request.previous[Chosen].systems) <= set(request.chosen.systems):
        request.change(NO_CHOICE)
    own_images.validate(request)
    if wanted := request.state[OpenPair].pair:
        found = request.dataset.index.find(wanted)
        if found is None:
            say_lacking(request, "pair", wanted)
        request.change(pair=found or "")


def open_page(request: PageRequest) -> None:
    if not request.state[OpenPair].pair:
        picker.open_first_pair(request)
    before, now = request.previous[OpenPair], request.state[OpenPair]
    if now.pair and (before.pair, before.own, before.swapped) != (now.pair, now.own, now.swapped):
        for tool in toolbar.TOOLS:
            tool.on_another_pair(request)


def answers(request: PageRequest) -> Regions:
    if not request.state[OpenPair].pair:
        request.reply.waiting = True
        return {"waiting": {}}
    compared = compare_on_screen(request)
    panel = toolbar.answers(request, compared)
    return {
        "picker": picker.answers(request, compared.inputs),
        "panels": panel.values,
        "viewer": _viewer(request, panel.shown or compared),
    }


def _viewer(request: PageRequest, compared: ComparedPair) -> Values:
    maps, files = request.state[Maps], own_images.own_files(request) or {}
    viewer = Viewer.of(compared, maps.focus, request.workspace.picture, maps.beside, maps.outline)
    lacking = [side for side in SIDES if files and side not in files]
    for side in lacking:
        hint = f"Now add the {side} image: drop it here, or paste it."
        viewer.pictures[side] = viewer.pictures[side]._replace(problem=hint)
    rivals = compared.with_maps
    if viewer.reader and MAP_CONTROL in request.catalog.systems and MAP_CONTROL not in request.chosen.systems:
        rivals = [*rivals, MAP_CONTROL]
    is_upload = bool(files) and not lacking
    return {
        "viewer": viewer,
        "uses_labels": compared.altered == TRUE,
        "can_reset": compared.altered == EDITED and not request.state[OpenPair].panel,
        "need_sentences": [name for name, cause in compared.failures.items() if cause == LACKS_SENTENCES],
        "rivals": rivals,
        "can_overrule": not compared.altered and can_overrule(request, compared),
        "file_names": {side: file.name for side, file in files.items()} if own_images.own_pair(request) else {},
        "lacking": lacking,
        "can_ask_spotter": is_upload and SPOTTER not in (*compared.answers, *compared.failures),
        "can_ask_vlm": compared.unfamiliar and _vlm(request) not in request.chosen.systems,
    }


def show_maps(request: PageRequest, focus: str) -> None:
    """The chosen sentence stays chosen if that system reads sentences too."""
    ready, _ = request.systems()
    keeps_sentence = focus in ready and ready[focus].info.reads_sentences
    request.change({} if keeps_sentence else NO_CHOICE, focus=focus, map=focus, word="")


def show_beside(request: PageRequest, beside: str) -> None:
    """Beside the maps that are on show. That system joins the chosen ones, if it is not among them."""
    systems, maps = request.chosen.systems, request.state[Maps]
    if maps.map and not maps.sentence:
        request.change(focus=maps.map)
    request.change(beside=beside, systems=systems if beside in ("", *systems) else [*systems, beside])


def ask_vlm(request: PageRequest) -> None:
    catalog = request.catalog
    name = _vlm(request)
    if name is None and request.policy.hosted:
        raise CortexError("This server has no VLM. Run CORTEX on your own machine to ask one.")
    if name is None and not find_spec("transformers"):
        raise CortexError(f"A VLM needs transformers. Run {install_command('paper')} and restart.")
    name = name or catalog.offer("vlm", catalog.options)
    request.change(systems=list(dict.fromkeys([name, *request.chosen.systems]))[:MAX_SYSTEMS])


def _vlm(request: PageRequest) -> str | None:
    return next((name for name, offered in request.catalog.systems.items() if offered.kind == "vlm"), None)


COMPARE = Page(
    name="compare",
    title="Compare",
    folder=Path(__file__).parent,
    state=[OpenPair, Maps, Kept],
    commands=[
        show_maps,
        show_beside,
        ask_vlm,
        picker.open_pair,
        picker.step,
        picker.swap,
        own_images.open_photo,
        own_images.add_images,
        own_images.remove_own_pair,
        own_images.restore_own_pair,
        stars.toggle_star,
        stars.add_stars,
        stars.clear_stars,
    ],
    validate=validate,
    open=open_page,
    answers=answers,
)
