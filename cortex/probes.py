"""Why did a system say that? Experiments that change its input and run it again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import ImageDraw

from cortex.analysis.faithfulness import Trial, change_pointing, static_pointing
from cortex.analysis.verdicts import judge
from cortex.clevr.graph import NO_CHANGE, PairGraph
from cortex.clevr.sentences import true_sentences
from cortex.data.dataset import Dataset, Pair
from cortex.data.store import Store
from cortex.data.views import SIDES, Case, View
from cortex.explanation import Explanation

if TYPE_CHECKING:
    from cortex.systems.trained import Percept, TrainedSystem

DELETED_SHARE = 0.05  # of an image's cells, and at least one
RANDOM_DELETIONS = 4
MAP_TESTS = {
    "change": "Change map peaks on the changed object",
    "static": "Static ITDA map peaks on its sentence's object",
    "deletion": "Fall in the caption's log-probability without the map's top cells",
}


class Influence(NamedTuple):
    side: str
    sentence: str
    change: float  # of the caption's log-probability when the sentence is left out


def sentence_influence(system: TrainedSystem, case: Case, caption: str) -> list[Influence]:
    """Largest change first."""
    pair = system.parts.perceive([case])[0]
    places = [(k, n) for k in range(2) for n in range(len(pair[k].sentences))]
    variants = [(_without(pair[0], n), pair[1]) if k == 0 else (pair[0], _without(pair[1], n)) for k, n in places]
    whole, *rest = system.log_probabilities([pair, *variants], caption)
    found = (
        Influence(SIDES[k], pair[k].sentences[n], value - whole) for (k, n), value in zip(places, rest, strict=True)
    )
    return sorted(found, key=lambda influence: -abs(influence.change))


def covered(view: View, box: Sequence[float]) -> View:
    """The image with a box (left, top, right, bottom, as fractions) painted in the image's median color."""
    image = view.image.copy()
    color = tuple(np.median(np.asarray(image.resize((64, 64))).reshape(-1, 3), 0).astype(int).tolist())
    (left, right), (top, bottom) = sorted(box[0::2]), sorted(box[1::2])
    ImageDraw.Draw(image).rectangle(
        (left * image.width, top * image.height, right * image.width, bottom * image.height), color
    )
    return View(image)


def with_true_sentences(case: Case, graph: PairGraph) -> Case:
    """Labels reach the model here. This is a diagnosis, and never a score."""
    return replace(case, sentences=(true_sentences(graph.before), true_sentences(graph.after)))


def deletion(system: TrainedSystem, case: Case, explanation: Explanation, rng: np.random.Generator) -> Trial:
    """Zero the features of the change map's top cells in both images; for chance, as many cells drawn at random."""
    pair = system.parts.perceive([case])[0]
    cells = len(pair[0].features.cells)
    count = max(1, round(DELETED_SHARE * cells))
    weights = [explanation.maps["change"][side].ravel()[p.features.cells] for side, p in zip(SIDES, pair, strict=True)]
    choices = [[np.argsort(-w)[:count] for w in weights]]
    choices += [[rng.choice(cells, count, replace=False) for _ in SIDES] for _ in range(RANDOM_DELETIONS)]
    variants = [(_zeroed(pair[0], before), _zeroed(pair[1], after)) for before, after in choices]
    whole, top, *random = system.log_probabilities([pair, *variants], explanation.caption)
    return Trial(whole - top, whole - float(np.mean(random)))


@dataclass
class Diagnosis:
    """One system's map tests, and which of its errors true sentences would have cured."""

    trials: dict[str, list[Trial]] = field(default_factory=lambda: defaultdict(list))
    cured: list[str] = field(default_factory=list)
    uncured: list[str] = field(default_factory=list)

    def run(self, system: TrainedSystem, dataset: Dataset, pairs: Sequence[Pair], store: Store | None) -> Iterator[int]:
        """Does the work, and yields after each pair."""
        rng = np.random.default_rng(0)
        for pair in pairs:
            case, graph = Case.of(pair, store), dataset.graph(pair)
            explanation = system.explain([case])[0]
            if pair.change_type != NO_CHANGE:
                self.trials["deletion"].append(deletion(system, case, explanation, rng))
            if graph:
                self.trials["change"] += change_pointing(explanation, graph)
                self.trials["static"] += [
                    t for side in SIDES for t in static_pointing(explanation, side, graph.view(side))
                ]
                if system.info.rte and judge(explanation.caption, graph=graph).verdict != "correct":
                    again = system.caption([with_true_sentences(case, graph)])[0]
                    (self.cured if judge(again, graph=graph).verdict == "correct" else self.uncured).append(pair.id)
            yield 1

    def means(self) -> dict[str, tuple[Trial, int]]:
        return {
            test: (Trial(*np.mean(self.trials[test], 0).tolist()), len(self.trials[test]))
            for test in MAP_TESTS
            if self.trials[test]
        }


def _without(percept: Percept, n: int) -> Percept:
    assert percept.vectors is not None
    sentences = [sentence for k, sentence in enumerate(percept.sentences) if k != n]
    return replace(percept, sentences=sentences, vectors=np.delete(percept.vectors, n, 0))


def _zeroed(percept: Percept, cells: np.ndarray) -> Percept:
    values = np.array(percept.features.values)
    values[cells] = 0
    return replace(percept, features=percept.features._replace(values=values))
