"""A system's captions and map tests on generated pairs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cortex.analysis.faithfulness import change_pointing, static_pointing
from cortex.data.dataset import Dataset
from cortex.data.store import Store
from cortex.data.views import Case
from cortex.explanation import System
from cortex.systems.trained import TrainedSystem

BATCH = 16


class Outcome(NamedTuple):
    captions: dict[str, str]  # by pair id
    pointing: dict[str, list[float]]  # for "change" and, with ITDA, "static": the share right, and chance


def evaluate(system: System, dataset: Dataset) -> Outcome:
    assert isinstance(system, TrainedSystem)
    captions, change, static, store = {}, [], [], Store()
    for start in range(0, len(dataset.pairs), BATCH):
        pairs = dataset.pairs[start : start + BATCH]
        explanations = system.explain_percepts(system.parts.perceive(Case.sharing(pairs, store)))
        for pair, explanation in zip(pairs, explanations, strict=True):
            graph = dataset.graph(pair)
            assert graph is not None
            captions[pair.id] = explanation.caption
            change += list(change_pointing(explanation, graph))
            static += list(static_pointing(explanation, "after", graph.after))
    trials = {"change": change, "static": static}
    return Outcome(captions, {kind: np.mean(found, 0).tolist() for kind, found in trials.items() if found})
