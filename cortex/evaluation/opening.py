"""The rule that chooses the pair on which the app opens. That pair is telling, and so not typical."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, KnownScene, Pair
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.probes.pointing import change_pointing, pointing

PLAIN_CHANGES = ("color", "add", "drop")  # a new material or place takes a second look
LARGE = 0.025  # of the image, for the changed object's box
LOOKED_AT, RUN = 200, 16  # pairs at most, so that the first page does not wait


class Merits(NamedTuple):
    """In order of weight."""

    plain_change: bool  # a large object, in full view, is recolored, added or dropped
    systems_differ: bool  # in their verdicts, or else in their captions
    first_is_right: bool
    maps_point: bool  # the first system's change map, and the maps of the selected sentence, peak on that object


def opening_pair(dataset: Dataset, pairs: Iterable[Pair], compare: Callable[[Pair], ComparedPair]) -> Pair | None:
    """The first changed pair with every merit; failing that, the best of those that were run.

    New colors are tried first: their object is in both images, so both maps of its sentence can be right.
    """
    changed = (pair for pair in pairs if pair.has_images and pair.change_type != NO_CHANGE)
    recolored_first = sorted(islice(changed, LOOKED_AT), key=lambda pair: pair.change_type != "color")
    plain_first = sorted(recolored_first, key=lambda pair: not is_plain(Truth.of(dataset, pair)))
    tried: dict[Pair, Merits] = {}
    for pair in plain_first[:RUN]:
        tried[pair] = merits_of(compare(pair))
        if all(tried[pair]):
            break
    return max(tried, key=tried.__getitem__, default=None)


def merits_of(compared: ComparedPair) -> Merits:
    """A merit that only a scene graph can show is taken for granted without one."""
    answers, truth = list(compared.answers.values()), compared.truth
    results = {answer.judgement.verdict if answer.judgement else answer.explanation.caption for answer in answers}
    judgement = answers[0].judgement if answers else None
    return Merits(
        plain_change=truth is None or is_plain(truth),
        systems_differ=len(results) > 1,
        first_is_right=judgement is None or judgement.is_right,
        maps_point=truth is None or truth.scene is None or _maps_point(compared, truth.scene),
    )


def is_plain(truth: Truth) -> bool:
    if truth.scene is None or truth.dataset.annotations is None:
        return True
    hidden = truth.dataset.annotations.facets(truth.pair, truth.scene).get("hidden")
    areas = [(right - left) * (bottom - top) for left, top, right, bottom in truth.scene.boxes_of_change().values()]
    return truth.scene.change in PLAIN_CHANGES and hidden == "clear" and min(areas, default=0) >= LARGE


def _maps_point(compared: ComparedPair, scene: KnownScene) -> bool:
    if not compared.weightiest_sentence:
        return False
    explanation = compared.answers[compared.with_sentences[0]].explanation
    own_side, number = compared.weightiest_sentence.split(":")
    boxes = scene.boxes_of_change()
    if own_side not in boxes or not {"static", "dynamic"} <= explanation.maps.keys():
        return False
    trials = list(change_pointing(explanation, scene))
    for side, (left, top, right, bottom) in boxes.items():
        grids = explanation.maps["static" if side == own_side else "dynamic"].get(side)
        if grids is not None:
            trials.append(pointing(grids[int(number)], None, [((left + right) / 2, (top + bottom) / 2)]))
    return all(trial.value for trial in trials)
