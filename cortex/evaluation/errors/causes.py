"""Why is a caption wrong? The first stage that failed: the sentences, the change map, or the wording.

The evidence is the system's own sentences and maps, set against what the dataset knows.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cortex.data.dataset import Dataset, KnownScene, Pair, Point
from cortex.data.inputs import SIDES, other_side
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.map_scale import is_flat
from cortex.evaluation.marks import without_counterpart
from cortex.evaluation.probes.pointing import pointing
from cortex.evaluation.true_change import TrueChange, places_of_change
from cortex.explanation import Explanation, System
from cortex.systems.runner import Runner
from cortex.systems.split_run import SplitRun

CAUSES = {
    "sentences": "The sentences were false or incomplete",
    "looked": "It looked elsewhere",
    "said": "It looked right and said it wrong",
    "unknown": "Unknown",
}


class Diagnosis(NamedTuple):
    cause: str  # a key of CAUSES
    evidence: str


def diagnose(explanation: Explanation, scene: KnownScene | None, change: TrueChange | None = None) -> Diagnosis:
    """For a caption that is known to be wrong. Only a scene can check sentences; `change` is a box's or a mask's."""
    passed = ""
    if scene and explanation.sentences:
        if fault := _fault_in_sentences(explanation.sentences, scene, places_of_change(scene)):
            return fault
        passed = "No false sentence explains it. "
    elif explanation.sentences:
        passed = "Its sentences cannot be checked without a scene graph. "
    change = change or (TrueChange.in_scene(scene) if scene else None)
    if change is None:
        return Diagnosis("unknown", f"{passed}The dataset marks no change here, so there is no right place to look.")
    looked_right = _peaks_on(explanation, change)
    if looked_right is None:
        return Diagnosis("unknown", f"{passed}Its change map is missing or flat.")
    if looked_right:
        return Diagnosis("said", f"{passed}Its change map peaks on the true change.")
    return Diagnosis("looked", f"{passed}Its change map peaks away from the true change.")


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
        note = f"Where {title} is right, its map peaks on the true change in {hits:,} of {count:,} pairs."
        return note if 2 * hits >= count else f"{note} So a map that peaks elsewhere says little about its errors."


def find_causes(
    runner: Runner, system: System, dataset: Dataset, wrong: Sequence[Pair], right: Sequence[Pair]
) -> Generator[int, None, Causes]:
    """Yields after each pair. The pairs in `right` are the control."""
    causes, controls = Causes(), {pair.id for pair in right}
    for pair, explanation in SplitRun(system, [*wrong, *right], runner, runner.explain).results():
        diagnosis = _diagnose_pair(explanation, Truth.of(dataset, pair), with_sentences=pair.id not in controls)
        if pair.id not in controls:
            causes.by_pair[pair.id] = diagnosis
        elif diagnosis.cause != "unknown":
            causes.controls.append(diagnosis.cause == "said")
        yield 1
    return causes


def _diagnose_pair(explanation: Explanation | None, truth: Truth, with_sentences: bool) -> Diagnosis:
    if explanation is None:
        return Diagnosis("unknown", "The system failed when it was asked for its maps.")
    try:
        return diagnose(explanation, truth.scene if with_sentences else None, TrueChange.of(truth))
    except CortexError as error:
        return Diagnosis("unknown", str(error))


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
            if described[side].isdisjoint(meant) and len(sentences[side]) < len(sentences[other_side(side)]):
                return f"The sentences about the {side} image leave this out: “{true_sentence}”"
    return ""


def _peaks_on(explanation: Explanation, change: TrueChange) -> bool | None:
    """In either image. None without a map that has a peak."""
    grids = {side: grid for side, grid in explanation.maps.get("change", {}).items() if not is_flat(grid)}
    trials = [
        pointing(grids[side], None, on(grids[side].shape)) for side, on in change.targets.items() if side in grids
    ]
    return any(trial.value >= 0.5 for trial in trials) if trials else None
