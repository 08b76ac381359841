"""The Compare page's tools. One is open at a time, above the images, and may put its own run into the viewer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from cortex.annotations.notes import Note
from cortex.annotations.overrides import OverrideStore
from cortex.data.identity import PairKey
from cortex.data.inputs import SIDES
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import caption_key, scope_of
from cortex.evaluation.probes.distractors import DISTRACTORS, can_render, distracted, view_method
from cortex.evaluation.probes.one_pair import Influence, covered, sentence_influence, with_true_sentences
from cortex.explanation import System
from cortex.export.html.viewer import table_sentences
from cortex.storage.digests import fingerprint
from webapp.framework.request import PageRequest
from webapp.what_ifs import key_of, rerun, with_edits

EDITED, TRUE = "your edited sentences", "the true sentences"


@dataclass
class Panel:
    values: dict[str, Any] = field(default_factory=dict)  # for its template
    shown: ComparedPair | None = None  # for the viewer, in place of the pair as it is
    given: str = ""  # what the systems were given for that
    problem: str = ""


def open_panel(request: PageRequest, compared: ComparedPair) -> Panel:
    if request.state.panel not in PANELS:
        return Panel()
    _, prepare = PANELS[request.state.panel]
    try:
        return prepare(request, compared)
    except CortexError as error:
        return Panel(problem=str(error))


def _edit(request: PageRequest, compared: ComparedPair) -> Panel:
    systems, pair, truth = _text_readers(request, compared), compared.inputs, compared.truth
    writer = request.state.focus if request.state.focus in systems else next(iter(systems))
    texts = compared.answers[writer].explanation.sentences
    panel = Panel({"texts": texts, "key": key_of(pair), "readers": systems, "edited": None, "diagnosis": None})
    panel.values["table_differs"] = table_sentences(pair) not in (None, texts)
    if edited := with_edits(request, pair):
        run = rerun(request, compared, systems, edited, truth)
        panel.values |= {"texts": request.state.edits[key_of(pair)], "edited": run}
        panel.shown, panel.given = run.compared, EDITED
    if request.state.diagnosis and truth and truth.scene:
        run = rerun(request, compared, systems, with_true_sentences(pair, truth.scene), truth)
        panel.values["diagnosis"] = run
        panel.shown, panel.given = run.compared, TRUE
    return panel


def _influence(request: PageRequest, compared: ComparedPair) -> Panel:
    systems, edited = _text_readers(request, compared), with_edits(request, compared.inputs)
    pair = edited or compared.inputs
    influences: dict[str, list[Influence] | str] = {}
    for name, system in systems.items():
        work = partial(sentence_influence, request.workspace.runner, system, pair)
        try:
            influences[name] = request.answers.ask(name, system, ("influence", pair.key), work)
        except CortexError as error:
            influences[name] = str(error)
    if edited is None:
        return Panel({"influences": influences, "captions": compared.captions})
    shown = rerun(request, compared, systems, edited, compared.truth).compared
    return Panel({"influences": influences, "captions": shown.captions}, shown, EDITED)


def _cover(request: PageRequest, compared: ComparedPair) -> Panel:
    systems, pair = _image_readers(request, compared), compared.inputs
    values: dict[str, Any] = {"key": key_of(pair), "again": None}
    if request.state.cover is None:
        return Panel(values)
    side, *box = request.state.cover
    images = dict(zip(SIDES, pair.images, strict=True))
    images[side] = covered(images[side], box)
    run = rerun(request, compared, systems, pair.with_images(*images.values()), None)
    return Panel(values | {"again": run}, run.compared, "the covered image")


def _distract(request: PageRequest, compared: ComparedPair) -> Panel:
    systems, state = _image_readers(request, compared), request.state
    method = view_method(can_render(compared.truth)) if state.distractor == "view" else ""
    values: dict[str, Any] = {"distractors": DISTRACTORS, "method": method, "again": None}
    if not state.strength:
        return Panel(values)
    strength = DISTRACTORS[state.distractor].strengths[state.strength]
    run = rerun(request, compared, systems, *distracted(compared.inputs, compared.truth, state.distractor, strength))
    return Panel(values | {"again": run}, run.compared, "the altered image")


def _overlay(request: PageRequest, compared: ComparedPair) -> Panel:
    _require_images(request, compared)
    after, lined_up = request.workspace.overlay(compared.inputs)
    return Panel({"before": request.workspace.picture(compared.inputs.before), "after": after, "lined_up": lined_up})


def _note(request: PageRequest, compared: ComparedPair) -> Panel:
    if compared.truth is None:
        raise CortexError("Notes belong to a dataset's pairs. Pick one from the thumbnails.")
    dataset = request.dataset
    pair = dataset.by_id[compared.truth.pair.id]
    note = request.notes.on(dataset, pair).get(pair.id, Note())
    return Panel({"note": note, "key": fingerprint(PairKey.of(dataset, pair))})


def _verdict(request: PageRequest, compared: ComparedPair) -> Panel:
    if not can_overrule(request, compared):
        raise CortexError("Only a dataset's pair with references has verdicts to overrule, and only when not swapped.")
    dataset, pair_id = request.dataset, request.state.pair
    overrides = OverrideStore(request.owner).on(dataset)
    given = overrides.by_pair.get(pair_id, {})
    keys, reasons = {}, {}
    for name, caption in compared.captions.items():
        keys[name] = fingerprint(dataset.name, pair_id, name, caption)
        reasons[name] = given[caption_key(caption)].reason if caption_key(caption) in given else ""
    agreement = overrides.agreement(dataset)
    return Panel({"keys": keys, "reasons": reasons, "scope": scope_of(dataset), "agreement": agreement})


def can_overrule(request: PageRequest, compared: ComparedPair) -> bool:
    return not request.state.swapped and any(answer.judgement for answer in compared.shown.values())


def _export(request: PageRequest, compared: ComparedPair) -> Panel:
    return Panel()


def _text_readers(request: PageRequest, compared: ComparedPair) -> dict[str, System]:
    ready, _ = request.systems()
    systems = {name: ready[name] for name in compared.with_sentences if name in ready}
    systems = {name: system for name, system in systems.items() if system.info.reads_sentences}
    if systems:
        return systems
    if compared.folded:
        raise CortexError("The chosen systems that read sentences were not made for such images.")
    raise CortexError("This needs both images, and a system that reads sentences. Choose CORTEX under Systems.")


def _image_readers(request: PageRequest, compared: ComparedPair) -> dict[str, System]:
    _require_images(request, compared)
    ready, _ = request.systems()
    systems = {name: system for name, system in ready.items() if system.info.live and system.info.needs_images}
    systems = {name: system for name, system in systems.items() if name not in compared.folded}
    if not systems:
        raise CortexError("This needs a system that looks at the images. Choose one under Systems.")
    return systems


def _require_images(request: PageRequest, compared: ComparedPair) -> None:
    if not all(request.workspace.picture(image).uri for image in compared.inputs.images):
        raise CortexError("This needs both images.")


PANELS: dict[str, tuple[str, Callable[[PageRequest, ComparedPair], Panel]]] = {
    "edit": ("Edit sentences", _edit),
    "note": ("Note", _note),
    "share": ("Export", _export),
    "verdict": ("Overrule a verdict", _verdict),
    "influence": ("Sentence influence", _influence),
    "cover": ("Cover a region", _cover),
    "distract": ("Light, blur and view", _distract),
    "overlay": ("Wipe and blink", _overlay),
}
IN_SIGHT = ("edit", "note", "share")  # the others are in a menu
