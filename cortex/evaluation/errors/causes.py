"""Why is a caption wrong? The first stage that failed: the sentences, the change map, or the wording.

The evidence is the system's own sentences and maps, set against the known scene. No model runs again.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cortex.data.dataset import Dataset, KnownScene, Pair, Point
from cortex.data.inputs import SIDES
from cortex.evaluation.marks import without_counterpart
from cortex.evaluation.probes.pointing import RADIUS, distances, is_flat
from cortex.explanation import Explanation, System
from cortex.systems.runner import Runner
from cortex.systems.split_run import SplitRun

CAUSES = {
    "sentences": "The sentences were false or incomplete",
    "looked": "It looked elsewhere",
    "said": "It looked right and said it wrong",
    "unknown": "Unknown",
}
OTHER_SIDE = {"before": "after", "after": "before"}


class Diagnosis(NamedTuple):
    cause: str  # a key of CAUSES
    evidence: str


def diagnose(explanation: Explanation, scene: KnownScene | None) -> Diagnosis:
    """For a caption that is known to be wrong."""
    if scene is None:
        return Diagnosis("unknown", "The pair has no scene graph to check the sentences and the map against.")
    if not explanation.sentences:
        return Diagnosis("unknown", "The system gave no sentences for this pair.")
    places = _places_of_change(scene)
    fault = _fault_in_sentences(explanation.sentences, scene, places)
    if fault:
        return fault
    if not places:
        evidence = "No false sentence suggests a change. Nothing changed, so there is no right place to look."
        return Diagnosis("unknown", evidence)
    miss = _peak_distance(explanation, places)
    passed = "The sentences about the changed object are true."
    if miss is None:
        return Diagnosis("unknown", f"{passed} Its change map is missing or flat.")
    if miss > RADIUS:
        return Diagnosis("looked", f"{passed} Its change map peaks {miss:.0f} px away from that object.")
    return Diagnosis("said", f"{passed} Its change map peaks on that object.")


@dataclass
class Causes:
    """One system's errors, diagnosed. Its right captions are the control: do its maps point when it is right?"""

    by_pair: dict[str, Diagnosis] = field(default_factory=dict)
    controls: list[bool] = field(default_factory=list)

    def pairs_with(self, cause: str) -> list[str]:
        return [pair_id for pair_id, diagnosis in self.by_pair.items() if diagnosis.cause == cause]

    def control_note(self, title: str) -> str:
        if not self.controls:
            return ""
        hits, count = sum(self.controls), len(self.controls)
        note = f"Where {title} is right, its map peaks on the changed object in {hits:,} of {count:,} pairs."
        return note if 2 * hits >= count else f"{note} So a map that peaks elsewhere says little about its errors."


def find_causes(
    runner: Runner, system: System, dataset: Dataset, wrong: Sequence[Pair], right: Sequence[Pair]
) -> Generator[int, None, Causes]:
    """Yields after each pair. The pairs in `right` are the control."""
    causes = Causes()
    for pair, explanation in SplitRun(system, wrong, runner, runner.explain).results():
        if explanation is None:
            causes.by_pair[pair.id] = Diagnosis("unknown", "The system failed when it was asked for its maps.")
        else:
            causes.by_pair[pair.id] = diagnose(explanation, dataset.scene(pair))
        yield 1
    for pair, explanation in SplitRun(system, right, runner, runner.explain).results():
        scene = dataset.scene(pair)
        miss = _peak_distance(explanation, _places_of_change(scene)) if explanation and scene else None
        if miss is not None:
            causes.controls.append(miss <= RADIUS)
        yield 1
    return causes


def _places_of_change(scene: KnownScene) -> dict[str, Point]:
    """The changed object's centre in each image that holds it."""
    places = {}
    forwards, backwards = scene.place_of_change(), scene.swapped().place_of_change()
    if forwards:
        places[forwards[0]] = forwards[1]
    if backwards:
        places[OTHER_SIDE[backwards[0]]] = backwards[1]
    return places


def _fault_in_sentences(
    sentences: dict[str, list[str]], scene: KnownScene, places: dict[str, Point]
) -> Diagnosis | None:
    """Only faults that hide the change or suggest another count: a slip that both images share misleads nobody."""
    alone = dict(zip(SIDES, without_counterpart(sentences["before"], sentences["after"]), strict=True))
    for side in SIDES:
        for sentence, is_alone in zip(sentences[side], alone[side], strict=True):
            if scene.holds(sentence, side) is not False:
                continue
            if is_alone or places.get(side) in (scene.places_meant(sentence, side) or ()):
                return Diagnosis("sentences", f"This is false of the {side} image: “{sentence}”")

    unreadable = [text for side in SIDES for text in sentences[side] if scene.holds(text, side) is None]
    omission = _omission(sentences, scene, places)
    if unreadable and (omission or not places):
        return Diagnosis("unknown", f"This sentence cannot be checked: “{unreadable[0]}”")
    return Diagnosis("sentences", omission) if omission else None


def _omission(sentences: dict[str, list[str]], scene: KnownScene, places: dict[str, Point]) -> str:
    """The changed object is not described; or, where nothing changed, one image's description lacks an object."""
    described = {
        side: {place for text in sentences[side] for place in scene.places_meant(text, side) or ()} for side in SIDES
    }
    for side, place in places.items():
        if place not in described[side]:
            return f"No sentence about the {side} image describes the changed object."
    if places:
        return ""
    for side in SIDES:
        for true_sentence in scene.sentences(side):
            meant = scene.places_meant(true_sentence, side) or ()
            if described[side].isdisjoint(meant) and len(sentences[side]) < len(sentences[OTHER_SIDE[side]]):
                return f"The sentences about the {side} image leave this out: “{true_sentence}”"
    return ""


def _peak_distance(explanation: Explanation, places: dict[str, Point]) -> float | None:
    """From the change map's peak to the changed object, in the image where they are closer."""
    grids = explanation.maps.get("change", {})
    found = [
        float(distances(grids[side].shape, place).flat[grids[side].argmax()])
        for side, place in places.items()
        if side in grids and not is_flat(grids[side])
    ]
    return min(found, default=None)
