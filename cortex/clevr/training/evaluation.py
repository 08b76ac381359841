"""A system's captions and map tests on generated pairs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cortex.data.dataset import Dataset
from cortex.evaluation.probes.pointing import change_pointing, static_pointing
from cortex.evaluation.true_change import TrueChange
from cortex.explanation import System
from cortex.storage.disk_cache import DiskCache
from cortex.systems.runner import Runner
from cortex.systems.split_run import SplitRun


class Evaluation(NamedTuple):
    captions: dict[str, str]  # by pair id
    pointing: dict[str, list[float]]  # for "change" and, with ITDA, "static": the share right, and chance


def evaluate(system: System, dataset: Dataset) -> Evaluation:
    runner = Runner(DiskCache())
    captions, change, static = {}, [], []
    for pair, explanation in SplitRun(system, dataset.pairs, runner, runner.explain).results():
        scene = dataset.scene(pair)
        assert explanation and scene
        captions[pair.id] = explanation.caption
        change += list(change_pointing(explanation, TrueChange.in_scene(scene)))
        static += list(static_pointing(explanation, "after", scene))
    trials = {"change": change, "static": static}
    return Evaluation(captions, {kind: np.mean(found, 0).tolist() for kind, found in trials.items() if found})
