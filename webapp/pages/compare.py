"""The Compare page: one pair, with every chosen system's caption, sentences and maps."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any, NamedTuple

from cortex.analysis.compared import ComparedPair
from cortex.analysis.judging import Truth
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Pair
from cortex.data.inputs import SIDES
from cortex.errors import CortexError, install_command
from cortex.export.viewer import Viewer
from cortex.systems.spotter.namer import GIGABYTES
from webapp.on_screen import compare_on_screen
from webapp.own_images import own_pair, photo_examples, put_own_pair
from webapp.pages import panels
from webapp.prefetch import prefetch
from webapp.request import PageRequest, command
from webapp.split_results import filter_in_words, selected_pairs
from webapp.state import FRESH_PAIR, MAX_SYSTEMS, OwnPair
from webapp.uploads import uploaded

THUMBNAILS = 14
OPENING_TRIES = 8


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
        pairs_to_try = pairs or request.pairs
        request.change(pair=next((pair for pair in pairs_to_try if pair.has_images), pairs_to_try[0]).id)
    state, pairs, own = request.state, pairs or [], own_pair(request)
    position = _position(request, pairs)
    compared = compare_on_screen(request, unread=True)
    if position is not None and not own:
        prefetch(request.workspace, list(request.systems()[0].values()), pairs[position + 1 :][:THUMBNAILS])
    viewer = Viewer.of(compared, state.focus, request.workspace.picture)
    lacking = [side for side in SIDES if own and side not in own.images]
    for side in lacking:
        viewer.pictures[side] = viewer.pictures[side]._replace(
            problem=f"Now add the {side} image: drop it here, or paste it."
        )
    picker: dict[str, Any] = {"total": len(pairs), "position": position, "shown": _strip(request, pairs, position or 0)}
    picker |= {"own": own, "photos": photo_examples(), "gigabytes": GIGABYTES, "filter": filter_in_words(request)}
    return {
        "picker": picker,
        "viewer": {
            "viewer": viewer,
            "file_names": {side: uploaded(path).name for side, path in own.images.items()} if own else {},
            "lacking": lacking,
            "can_ask": compared.unfamiliar and not any(a.info.size == "vlm" for a in compared.answers.values()),
        },
        "panels": panels.prepare(request, viewer),
    }


def go_to_opening_pair(request: PageRequest) -> None:
    """The first changed pair on which the first two systems differ, with the sentence that mattered most selected."""
    systems = {name: system for name, system in list(request.systems()[0].items())[:2] if system.info.cheap}
    wanted = request.state.type
    changed = (
        p for p in request.pairs if p.has_images and (p.change_type == wanted if wanted else p.change_type != NO_CHANGE)
    )
    for pair, _ in zip(changed, range(OPENING_TRIES if len(systems) == 2 else 0), strict=False):
        case = request.workspace.inputs(pair)
        compared = ComparedPair.of(case, request.outcomes(systems, case, unread=True), Truth.of(request.dataset, pair))
        if len({a.judgement.verdict if a.judgement else a.explanation.caption for a in compared.answers.values()}) > 1:
            request.change(pair=pair.id, sentence=request.state.sentence or compared.weightiest_sentence)
            return


def _strip(request: PageRequest, pairs: list[Pair], position: int) -> list[Thumbnail]:
    state, picture = request.state, request.workspace.thumbnail
    own = [_own_thumbnail(request, pair) for pair in state.own_pairs]
    start = position // THUMBNAILS * THUMBNAILS
    return own + [
        Thumbnail(
            {"pair": p.id},
            picture(p.after or p.before),
            p.change_type or p.id,
            f"Pair {p.id}",
            p.id == state.pair and not state.own,
        )
        for p in pairs[start : start + THUMBNAILS]
    ]


def _own_thumbnail(request: PageRequest, pair: OwnPair) -> Thumbnail:
    path, *other = (uploaded(pair.images[side]) for side in ("after", "before") if side in pair.images)
    uri = request.workspace.thumbnail(path, request.workspace.uploaded_image(path, other[0] if other else None))
    return Thumbnail({"own": pair.id}, uri, "yours", f"Your pair {path.name}", pair.id == request.state.own)


def _position(request: PageRequest, pairs: list[Pair]) -> int | None:
    return next((k for k, pair in enumerate(pairs) if pair.id == request.state.pair), None)


@command
def open_pair(request: PageRequest, pair: str = "", own: str = "") -> None:
    request.change(
        FRESH_PAIR, page="compare", own=own, pair=request.state.pair if own else request.dataset.find(pair).id
    )


@command
def step(request: PageRequest, back: bool = False) -> None:
    """The visitor's own pairs come before the dataset's, as in the strip."""
    state, pairs = request.state, selected_pairs(request) or []
    places = [{"own": own.id} for own in state.own_pairs] + [{"pair": pair.id} for pair in pairs]
    here = {"own": state.own} if state.own else {"pair": state.pair}
    if places:
        target = places.index(here) + (-1 if back else 1) if here in places else len(state.own_pairs)
        request.change(FRESH_PAIR, places[target % len(places)])


@command
def swap(request: PageRequest) -> None:
    if own := own_pair(request):
        put_own_pair(request, {SIDES[side == "before"]: path for side, path in own.images.items()}, own)
    else:
        request.change(FRESH_PAIR, swapped=not request.state.swapped)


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
    request.workspace.tasks.cancel(lambda key, task: task.label == name and not task.running, forget=True)
    if (offered := request.catalog.systems.get(name)) and offered.failed:
        request.require_trust()
        offered.load()
