"""The pair that a visitor's state points at, and what the systems make of it. Every view of a pair starts here."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from cortex.annotations.overrides import OverrideStore
from cortex.data.dataset import Pair
from cortex.data.inputs import SIDES, InputImage, InputPair, checked_sentences
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.probes.sentence_match import SentenceCheck, SentenceMatch
from cortex.evaluation.same_scene import scene_warnings
from cortex.explanation import Outcome, System
from cortex.extensions import extension
from cortex.storage.digests import fingerprint
from webapp.frame.request import PageRequest
from webapp.jobs.tasks import BackgroundTask
from webapp.pages.compare.own_images import own_files
from webapp.pages.compare.state import Kept, OpenPair, Texts

SPOTTER: str = extension("photos", "system")
EDITED = "your edited sentences"
LACKS_SENTENCES = "It reads sentences about each image, and has none for these."
Item = TypeVar("Item")
Keys = tuple[str, str]  # under which the browser keeps a pair's edits and cover: as it is shown, and turned round


def on_screen(request: PageRequest) -> tuple[InputPair, Truth | None]:
    if files := own_files(request):
        return request.workspace.uploaded_inputs(*map(files.get, SIDES)), None
    shown = request.state[OpenPair]
    return of_dataset(request, request.dataset.find(shown.pair), shown.swapped)


def of_dataset(request: PageRequest, row: Pair, swapped: bool) -> tuple[InputPair, Truth]:
    overrides = None
    with suppress(CortexError):  # the panel of verdicts tells of a damaged file
        overrides = OverrideStore(request.owner).on(request.dataset, row)
    pair, truth = request.workspace.inputs(row), Truth.of(request.dataset, row, overrides)
    return (pair.with_images(pair.after, pair.before), truth.swapped()) if swapped else (pair, truth)


def compare_on_screen(request: PageRequest) -> ComparedPair:
    return with_edits(request, compare(request, *on_screen(request)))


def compare(request: PageRequest, pair: InputPair, truth: Truth | None) -> ComparedPair:
    """The pair as it is. An upload that no chosen system knows goes to the spotter too."""
    if truth is None and not all(image.source for image in pair.images):
        return ComparedPair.of(pair, {})  # one upload waits for the other
    outcomes = _outcomes(request, pair, request.chosen.systems)
    if truth is None and SPOTTER not in outcomes and _needs_spotter(request, outcomes):
        outcomes = _outcomes(request, pair, [SPOTTER]) | outcomes
    compared = ComparedPair.of(pair, outcomes, truth, fold=SPOTTER in outcomes)
    compared = replace(compared, matches=_sentence_matches(request, compared))
    if truth is None and _describer_would_know(compared):
        described = request.workspace.runner.explain(request.catalog.systems["cortex"].awaited(), [pair])[0].sentences
        return replace(compared, remarks=scene_warnings(pair, described))
    return compared


def with_edits(request: PageRequest, plain: ComparedPair) -> ComparedPair:
    """Where the visitor has edited the pair's sentences, the systems read those."""
    texts = edits_of(request, plain.inputs)
    if texts is None:
        return plain
    pair = replace(plain.inputs, sentences=checked_sentences(texts))
    outcomes = _outcomes(request, pair, [*plain.answers, *plain.failures])
    return run_again(plain, pair, outcomes, plain.truth, EDITED)


def run_again(
    first: ComparedPair, pair: InputPair, outcomes: Mapping[str, Outcome | str], truth: Truth | None, altered: str
) -> ComparedPair:
    """A run on an altered input. What was said of the first run's images and systems still holds."""
    again = ComparedPair.of(pair, outcomes, truth, earlier=first)
    folded = tuple(name for name in first.folded if name in again.answers)
    altered = f"{first.altered} and {altered}" if first.altered else altered
    return replace(again, altered=altered, folded=folded, remarks=first.remarks, matches=first.matches)


def systems_in(request: PageRequest, compared: ComparedPair) -> dict[str, System]:
    """Those on show that are ready to be asked again."""
    return request.systems([*compared.shown, *compared.failures])[0]


def edits_of(request: PageRequest, pair: InputPair) -> Texts | None:
    with suppress(CortexError):  # the viewer tells of an image that cannot be read
        return kept_for(request.state[Kept].edits, keys_of(pair), turned_texts)
    return None


def turned_texts(texts: Texts) -> Texts:
    return {"before": texts.get("after", []), "after": texts.get("before", [])}


def keys_of(pair: InputPair) -> Keys:
    def key(first: InputImage, second: InputImage) -> str:
        digests = [image.source and image.digest for image in (first, second)]
        return fingerprint(digests, second.place and second.place[1])

    return key(pair.before, pair.after), key(pair.after, pair.before)


def kept_for(kept: Mapping[str, Item], keys: Keys, turn: Callable[[Item], Item]) -> Item | None:
    """`turn` is for an item that was made with the images the other way round."""
    key, turned_key = keys
    return turn(kept[turned_key]) if key not in kept and turned_key in kept else kept.get(key)


def keeping(kept: Mapping[str, Item], keys: Keys, item: Item | None) -> dict[str, Item]:
    """`kept`, with `item` in place of whatever it has for the pair."""
    others = {key: other for key, other in kept.items() if key not in keys}
    return others if item is None else others | {keys[0]: item}


def _outcomes(request: PageRequest, pair: InputPair, names: list[str]) -> dict[str, Outcome | str]:
    systems, reasons = request.systems(names, stand_ins=True)
    for name, system in list(systems.items()):
        if pair.sentences is None and system.parts and any(map(system.parts.lacks_sentences, pair.images)):
            reasons[name] = LACKS_SENTENCES
            del systems[name]
    return request.answers.outcomes(systems, pair, also_without_sentences=True) | reasons


def _sentence_matches(request: PageRequest, compared: ComparedPair) -> dict[str, SentenceMatch]:
    """As far as they are known. A cheap check runs once, in the background, and no page waits for it."""
    workspace, matches = request.workspace, {}

    def measure(check: SentenceCheck) -> Generator[int, None, SentenceMatch]:
        return check.kept() or (yield from check.steps())

    for name, system in systems_in(request, compared).items():
        if not system.info.itda:
            continue
        check = SentenceCheck(workspace.runner, system, request.dataset)
        if check.is_cheap and workspace.prefetching:
            key, new = ("sentences", system.id, request.dataset), BackgroundTask("Checking the maps", awaited_at=0)
            task = workspace.tasks.get(key, awaited=False) or workspace.tasks.start(key, new, partial(measure, check))
            match = task.result
        else:
            match = check.kept()
        if match:
            matches[name] = match
    return matches


def _describer_would_know(compared: ComparedPair) -> bool:
    """No chosen system read the describer's sentences, which tell two scenes apart, but it knows such images."""
    has_bundled = any(answer.info.bundled for answer in compared.answers.values())
    return has_bundled and not compared.unfamiliar and not compared.with_sentences


def _needs_spotter(request: PageRequest, outcomes: Mapping[str, Outcome | str]) -> bool:
    """It comes by itself unless a model of the user's own images is chosen, or may be once it has loaded."""
    doubting = {name for name, found in outcomes.items() if not isinstance(found, str) and found.explanation.unfamiliar}
    if request.state[OpenPair].spotter or not doubting:
        return request.state[OpenPair].spotter
    systems, unready = request.systems()
    if any(request.catalog.systems[name].loading for name in unready if name in request.catalog.systems):
        return False
    return not any(system.info.fitted for name, system in systems.items() if name not in doubting)
