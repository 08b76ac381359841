"""The Compare page: one pair, with every chosen system's caption, sentences and maps."""

from __future__ import annotations

from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NamedTuple

from cortex.data.dataset import Pair
from cortex.data.inputs import SIDES
from cortex.errors import CortexError, install_command
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.opening import opening_pair
from cortex.export.html.viewer import Viewer
from cortex.extras.spotter.namer import GIGABYTES
from webapp.framework.request import PageRequest, command
from webapp.framework.state import FRESH_PAIR, MAX_SYSTEMS, OwnPair
from webapp.hosting.uploads import uploaded
from webapp.jobs.prefetch import prefetch
from webapp.on_screen import compare_on_screen
from webapp.own_images import own_files, own_pair, photo_examples
from webapp.pages import panels
from webapp.split_results import filter_in_words, selected_pairs
from webapp.what_ifs import recall_cover, with_edits

THUMBNAILS = 14
MAP_CONTROL = "cortex-plain"  # its maps were not supervised, so it is always on offer beside another's


class Thumbnail(NamedTuple):
    place: dict[str, Any]
    uri: str
    label: str
    title: str
    current: bool


def prepare(request: PageRequest) -> dict[str, dict[str, Any]]:
    pairs = selected_pairs(request)
    if not request.state.pair:
        if pairs is None:
            return {"waiting": {}}
        candidates = pairs or request.pairs
        request.change(pair=next((pair for pair in candidates if pair.has_images), candidates[0]).id)
    compared = compare_on_screen(request, unread=True)
    panel = panels.open_panel(request, compared)
    return {
        "picker": _picker(request, pairs or []),
        "panels": _tools(request, compared, panel),
        "viewer": _viewer(request, panel.shown or compared, panel.given),
    }


def go_to_opening_pair(request: PageRequest) -> None:
    """With the sentence about the change selected. Slow systems have no say in the choice."""
    ready, _ = request.systems()
    systems = {name: system for name, system in ready.items() if system.info.cheap}
    pairs = [pair for pair in request.pairs if request.state.type in ("", pair.change_type)]

    def compare(row: Pair) -> ComparedPair:
        pair = request.workspace.inputs(row)
        return ComparedPair.of(pair, request.answers.outcomes(systems, pair), Truth.of(request.dataset, row))

    if len(systems) > 1 and (chosen := opening_pair(request.dataset, pairs, compare)):
        sentence = request.state.sentence or compare(chosen).weightiest_sentence
        request.change(pair=chosen.id, opening=True, sentence=sentence)


def _picker(request: PageRequest, pairs: list[Pair]) -> dict[str, Any]:
    position = next((index for index, pair in enumerate(pairs) if pair.id == request.state.pair), None)
    if position is not None and not request.state.own:
        ready, _ = request.systems()
        prefetch(request.workspace, list(ready.values()), pairs[position + 1 : position + 1 + THUMBNAILS])
    return {
        "total": len(pairs),
        "position": position,
        "thumbnails": _thumbnails(request, pairs, position or 0),
        "own": own_pair(request),
        "photos": photo_examples(),
        "gigabytes": GIGABYTES,
        "filter": filter_in_words(request),
    }


def _tools(request: PageRequest, compared: ComparedPair, panel: panels.Panel) -> dict[str, Any]:
    has_edits = False
    with suppress(CortexError):  # the viewer tells of an image that cannot be read
        has_edits = with_edits(request, compared.inputs) is not None
    return {
        "titles": {key: title for key, (title, _) in panels.PANELS.items()},
        "in_sight": panels.IN_SIGHT,
        "compared": compared,
        "has_edits": has_edits,
        "problem": panel.problem,
        **panel.values,
    }


def _viewer(request: PageRequest, compared: ComparedPair, given: str) -> dict[str, Any]:
    state, files = request.state, own_files(request) or {}
    viewer = Viewer.of(compared, state.focus, request.workspace.picture, state.beside, state.outline)
    numbers = [f"{side}:{n}" for side, rows in viewer.sentences.items() for n, _ in rows.in_sight + rows.folded]
    if viewer.reader and state.sentence not in numbers:  # it was one of the edited sentences, say
        request.change(sentence="")
    lacking = [side for side in SIDES if files and side not in files]
    for side in lacking:
        hint = f"Now add the {side} image: drop it here, or paste it."
        viewer.pictures[side] = viewer.pictures[side]._replace(problem=hint)
    rivals = [name for name in compared.with_maps if name != viewer.data["first"]]
    if viewer.reader and not given and MAP_CONTROL in request.catalog.systems and MAP_CONTROL not in state.systems:
        rivals.append(MAP_CONTROL)
    has_vlm = any(answer.info.size == "vlm" for answer in compared.answers.values())
    return {
        "viewer": viewer,
        "given": given,
        "uses_labels": given == panels.TRUE,
        "rivals": rivals,
        "can_overrule": not given and panels.can_overrule(request, compared),
        "file_names": {side: file.name for side, file in files.items()} if own_pair(request) else {},
        "lacking": lacking,
        "can_ask": compared.unfamiliar and not has_vlm and not given,
    }


def _thumbnails(request: PageRequest, pairs: list[Pair], position: int) -> list[Thumbnail]:
    state = request.state
    thumbnails = [_own_thumbnail(request, pair) for pair in state.own_pairs]
    start = position - position % THUMBNAILS
    for pair in pairs[start : start + THUMBNAILS]:
        uri = request.workspace.thumbnail(pair.after or pair.before)
        current = pair.id == state.pair and not state.own
        thumbnails.append(Thumbnail({"pair": pair.id}, uri, pair.change_type or pair.id, f"Pair {pair.id}", current))
    return thumbnails


def _own_thumbnail(request: PageRequest, pair: OwnPair) -> Thumbnail:
    path, *others = (uploaded(pair.images[side]) for side in ("after", "before") if side in pair.images)
    image = request.workspace.uploaded_image(path, others[0] if others else None)
    uri = request.workspace.thumbnail(path, image)
    return Thumbnail({"own": pair.id}, uri, "yours", f"Your pair {path.name}", pair.id == request.state.own)


@command
def open_pair(request: PageRequest, pair: str = "", own: str = "") -> None:
    pair_id = request.state.pair if own else request.dataset.find(pair).id
    request.change(FRESH_PAIR, page="compare", own=own, pair=pair_id)
    recall_cover(request)


@command
def step(request: PageRequest, back: bool = False) -> None:
    """The visitor's own pairs come before the dataset's, as among the thumbnails."""
    state, pairs = request.state, selected_pairs(request) or []
    places = [{"own": own.id} for own in state.own_pairs] + [{"pair": pair.id} for pair in pairs]
    if not places:
        return
    here = {"own": state.own} if state.own else {"pair": state.pair}
    target = len(state.own_pairs)
    if here in places:
        target = places.index(here) + (-1 if back else 1)
    request.change(FRESH_PAIR, places[target % len(places)])
    recall_cover(request)


@command
def swap(request: PageRequest) -> None:
    request.change(FRESH_PAIR, own=request.state.own, swapped=not request.state.swapped)
    recall_cover(request)


@command
def show_beside(request: PageRequest, beside: str) -> None:
    """That system joins the chosen ones, if it is not among them."""
    systems = request.state.systems
    request.change(beside=beside, systems=systems if beside in ("", *systems) else [*systems, beside])


@command
def ask_vlm(request: PageRequest) -> None:
    catalog = request.catalog
    name = next((name for name, offered in catalog.systems.items() if offered.kind == "vlm"), None)
    if name is None and request.workspace.policy.hosted:
        raise CortexError("This server has no VLM. Run CORTEX on your own machine to ask one.")
    if name is None and not find_spec("transformers"):
        raise CortexError(f"A VLM needs transformers. Run {install_command('paper')} and restart.")
    name = name or catalog.offer("vlm", catalog.options)
    request.change(systems=list(dict.fromkeys([name, *request.state.systems]))[:MAX_SYSTEMS])


@command
def cancel_answer(request: PageRequest, name: str) -> None:
    if name in request.catalog.systems:
        request.workspace.tasks.cancel(lambda key, task: task.label == name and task.owner == request.tab)


@command
def retry(request: PageRequest, name: str) -> None:
    """Anyone may: only the owner chose what it loads."""
    request.workspace.tasks.cancel(lambda key, task: task.label == name and not task.running, forget=True)
    offered = request.catalog.systems.get(name)
    if offered and offered.can_retry:
        offered.load(again=True)
