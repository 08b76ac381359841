"""The panels under the Compare page, each one click away: what-ifs, influence, notes and sharing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from cortex.analysis.compared import ComparedPair
from cortex.analysis.distractors import DISTRACTORS, can_render, distracted, view_method
from cortex.analysis.judging import Truth
from cortex.analysis.notes import Note
from cortex.analysis.probes import covered, sentence_influence, with_true_sentences
from cortex.data.identity import PairKey
from cortex.data.inputs import SIDES, InputPair, checked_sentences
from cortex.data.store import fingerprint
from cortex.errors import CortexError
from cortex.explanation import System
from cortex.export.viewer import Viewer
from webapp.on_screen import on_screen
from webapp.request import PageRequest, command
from webapp.state import Side

Percent = Annotated[float, Field(ge=0, le=100)]


def prepare(request: PageRequest, viewer: Viewer) -> dict[str, Any]:
    panel = request.state.panel
    titles = {key: title for key, (title, _) in PANELS.items()}
    values: dict[str, Any] = {"panels": titles, "viewer": viewer, "again": None, "chosen": {}, "problem": ""}
    try:
        return values | (PANELS[panel][1](request, viewer) if panel in PANELS else {})
    except CortexError as error:
        return values | {"problem": str(error)}


def _edits_key(case: InputPair) -> str:
    return fingerprint(
        [image.source and image.digest for image in case.images], case.after.place and case.after.place[1]
    )


def _edited(request: PageRequest, case: InputPair) -> InputPair:
    edits = request.state.edits.get(_edits_key(case))
    return case if edits is None else replace(case, sentences=checked_sentences(edits))


def _reader(request: PageRequest, viewer: Viewer) -> tuple[str, System]:
    systems = request.systems()[0]
    readers = [name for name in (viewer.reader, *viewer.compared.with_sentences) if name in systems]
    if (name := next((name for name in readers if name and systems[name].info.reads_sentences), None)) is None:
        raise CortexError("This needs both images, and a system that reads sentences. Choose CORTEX under Systems.")
    return name, systems[name]


def _lookers(request: PageRequest, viewer: Viewer) -> dict[str, System]:
    systems = {n: s for n, s in request.systems()[0].items() if s.info.live and s.info.needs_images}
    if not systems or not all(picture.uri for picture in viewer.pictures.values()):
        raise CortexError("This needs both images, and a system that looks at them. Choose one under Systems.")
    return systems


def _again(
    request: PageRequest, viewer: Viewer, systems: dict[str, System], case: InputPair, truth: Truth | None
) -> Viewer:
    compared = ComparedPair.of(case, request.outcomes(systems, case), truth, earlier=viewer.compared)
    return Viewer.of(compared, request.state.focus, request.workspace.picture)


def _edit(request: PageRequest, viewer: Viewer) -> dict[str, Any]:
    (name, system), (case, truth) = _reader(request, viewer), (viewer.compared.inputs, viewer.compared.truth)
    old, edited = viewer.compared.answers[name].explanation.sentences or {}, _edited(request, case)
    values = {"texts": old, "from_labels": False, "key": _edits_key(case)}
    if edited.sentences is None:
        return values
    texts = dict(zip(SIDES, edited.sentences, strict=True))
    new = (f"{side}:{n}" for side in SIDES for n, text in enumerate(texts[side]) if text not in old[side])
    return values | {
        "texts": texts,
        "again": _again(request, viewer, {name: system}, edited, truth),
        "from_labels": bool(truth and truth.scene and edited == with_true_sentences(case, truth.scene)),
        "chosen": {"sentence": next(new, "")},
    }


def _influence(request: PageRequest, viewer: Viewer) -> dict[str, Any]:
    (name, system), runner = _reader(request, viewer), request.workspace.runner
    case = _edited(request, viewer.compared.inputs)
    found = request.answer(name, system, ("influence", case.key), lambda s: sentence_influence(runner, s, case))
    return {"influences": found, "name": name, "edited": case.sentences is not None}


def _cover(request: PageRequest, viewer: Viewer) -> dict[str, Any]:
    systems, case = _lookers(request, viewer), viewer.compared.inputs
    if request.state.cover is None:
        return {}
    side, *box = request.state.cover
    images = (covered(one, box) if name == side else one for name, one in zip(SIDES, case.images, strict=True))  # type: ignore[arg-type]
    return {"again": _again(request, viewer, systems, case.with_images(*images), None)}


def _distract(request: PageRequest, viewer: Viewer) -> dict[str, Any]:
    systems, state, truth = _lookers(request, viewer), request.state, viewer.compared.truth
    case, moved = distracted(
        viewer.compared.inputs, truth, state.distractor, DISTRACTORS[state.distractor].strengths[state.strength]
    )
    return {
        "distractors": DISTRACTORS,
        "method": view_method(can_render(truth)) if state.distractor == "view" else "",
        "again": _again(request, viewer, systems, case, moved) if state.strength else None,
    }


def _note(request: PageRequest, viewer: Viewer) -> dict[str, Any]:
    if (truth := viewer.compared.truth) is None:
        raise CortexError("Notes belong to a dataset's pairs. Pick one from the thumbnails.")
    pair = request.dataset.by_id[truth.pair.id]
    note = request.notes.on(request.dataset, pair).get(pair.id, Note())
    return {"note": note, "key": fingerprint(PairKey.of(request.dataset, pair))}


def _overlay(request: PageRequest, viewer: Viewer) -> dict[str, Any]:
    if not all(picture.uri for picture in viewer.pictures.values()):
        raise CortexError("This needs both images.")
    picture, matched = request.workspace.overlay(viewer.compared.inputs)
    return {"overlay": picture, "matched": matched}


PANELS: dict[str, tuple[str, Callable[[PageRequest, Viewer], dict[str, Any]]]] = {
    "edit": ("Edit sentences", _edit),
    "influence": ("Sentence influence", _influence),
    "cover": ("Cover a region", _cover),
    "distract": ("Light, blur and view", _distract),
    "overlay": ("Wipe and blink", _overlay),
    "note": ("Tags and note", _note),
    "share": ("Link and figure", lambda request, viewer: {}),
}


def _keep_edits(request: PageRequest, texts: dict[str, list[str]] | None) -> None:
    key = _edits_key(on_screen(request)[0])
    others = {other: edits for other, edits in request.state.edits.items() if other != key}
    request.change(edits=others if texts is None or not checked_sentences(texts) else {**others, key: texts})


@command
def edit_sentences(request: PageRequest, before: str, after: str) -> None:
    lines = ([line.strip() for line in text.splitlines() if line.strip()] for text in (before, after))
    _keep_edits(request, dict(zip(SIDES, lines, strict=True)))


@command
def reset_sentences(request: PageRequest) -> None:
    _keep_edits(request, None)


@command
def use_true_sentences(request: PageRequest) -> None:
    if not ((truth := on_screen(request)[1]) and truth.scene):
        raise CortexError("True sentences come from a scene graph, and this pair has none.")
    _keep_edits(request, {side: list(truth.scene.sentences(side)) for side in SIDES})


@command
def cover_region(
    request: PageRequest, side: Side, left: Percent, top: Percent, right: Percent, bottom: Percent
) -> None:
    (left, right), (top, bottom) = sorted((left, right)), sorted((top, bottom))
    request.change(cover=(side, left / 100, top / 100, right / 100, bottom / 100))
