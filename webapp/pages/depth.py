"""The panels under the Compare page, each one click away: what-ifs, influence, notes and sharing."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from cortex.analysis.notes import Note, split_tags
from cortex.clevr.sentences import true_sentences
from cortex.data.views import SIDES, Case
from cortex.errors import CortexError
from cortex.export.pair_view import PairView
from cortex.probes import covered, sentence_influence, with_true_sentences
from cortex.systems.trained import TrainedSystem
from webapp.visit import Arguments, Command, Visit

PANELS = {
    "edit": "Edit sentences",
    "influence": "Sentence influence",
    "cover": "Cover a region",
    "note": "Tags and note",
    "share": "Link and figure",
}


def render(visit: Visit, view: PairView) -> str:
    panel = visit.state.panel
    values: dict[str, Any] = {"panels": PANELS, "view": view, "again": None, "selected": "", "problem": ""}
    try:
        if panel in PREPARE:
            values |= PREPARE[panel](visit, view)
    except CortexError as error:
        values["problem"] = str(error)
    return visit.render("depth.html", **values)


def _reader(visit: Visit, view: PairView) -> tuple[str, TrainedSystem]:
    system = visit.live()[0].get(view.reader or "")
    if view.reader is None or not isinstance(system, TrainedSystem):
        raise CortexError("This needs a live system that reads sentences. Choose CORTEX under Systems.")
    return view.reader, system


def _again(visit: Visit, view: PairView, case: Case, names: list[str]) -> PairView:
    again = PairView(case, {}, {}, view.pair, view.graph, focus=view.focus)
    again.run({name: system for name, system in visit.live()[0].items() if name in names})
    return again.judged(visit.dataset)


def _edit(visit: Visit, view: PairView) -> dict[str, Any]:
    name, _ = _reader(visit, view)
    edits = visit.state.edits
    if len(edits) < len(SIDES):
        return {"texts": view.explanations[name].sentences, "from_labels": False}
    case = replace(view.case, sentences=(edits["before"], edits["after"]))
    from_labels = view.graph is not None and case == with_true_sentences(view.case, view.graph)
    old = view.explanations[name].sentences or {}
    new = (f"{side}:{n}" for side, texts in edits.items() for n, text in enumerate(texts) if text not in old[side])
    return {
        "texts": edits,
        "again": _again(visit, view, case, [name]),
        "from_labels": from_labels,
        "selected": next(new, ""),
    }


def _influence(visit: Visit, view: PairView) -> dict[str, Any]:
    name, system = _reader(visit, view)
    return {"influences": sentence_influence(system, view.case, view.explanations[name].caption)}


def _cover(visit: Visit, view: PairView) -> dict[str, Any]:
    if not (names := [name for name in visit.live()[0] if name in view.explanations]):
        raise CortexError("This needs a live system and both images. Choose one under Systems.")
    if visit.state.cover is None:
        return {}
    side, *box = visit.state.cover
    case = Case(*(covered(v, box) if s == side else v for s, v in zip(SIDES, view.case.views, strict=True)))  # type: ignore[arg-type]
    return {"again": _again(visit, replace(view, pair=None, graph=None), case, names)}


def _note(visit: Visit, view: PairView) -> dict[str, Any]:
    if view.pair is None:
        raise CortexError("Notes belong to a dataset's pairs. Pick one from the thumbnails.")
    return {"note": visit.notes.of(visit.state.dataset).get(view.pair.id, Note("", ""))}


PREPARE = {"edit": _edit, "influence": _influence, "cover": _cover, "note": _note}


def edit_sentences(visit: Visit, arguments: Arguments) -> None:
    lines = {side: [line.strip() for line in str(arguments.get(side, "")).splitlines()] for side in SIDES}
    visit.change(edits={side: list(filter(None, lines[side])) for side in SIDES})


def use_true_sentences(visit: Visit, _: Arguments) -> None:
    graph = visit.dataset.graph(visit.dataset.find(visit.state.pair))
    if graph is None or visit.state.uploads:
        raise CortexError("True sentences come from a scene graph, and this pair has none.")
    graph = graph.swapped() if visit.state.swapped else graph
    visit.change(edits={side: true_sentences(graph.view(side)) for side in SIDES})


def cover_region(visit: Visit, arguments: Arguments) -> None:
    try:
        box = [float(arguments[edge]) / 100 for edge in ("left", "top", "right", "bottom")]
    except (KeyError, TypeError, ValueError) as error:
        raise CortexError("Give the region's four edges as percentages.") from error
    visit.change(cover=(arguments.get("side"), *box))


def save_note(visit: Visit, arguments: Arguments) -> None:
    pair, tags = visit.dataset.find(arguments.get("pair")), split_tags(str(arguments.get("tags", "")))
    visit.notes.save([Note(visit.state.dataset, pair.id, tags, str(arguments.get("note", "")).strip())])
    visit.message = f"Saved the note on {pair.id}."


COMMANDS: dict[str, Command] = {
    "edit": edit_sentences,
    "true_sentences": use_true_sentences,
    "cover": cover_region,
    "note": save_note,
}
