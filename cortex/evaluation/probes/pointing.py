"""Whether a map peaks on the right place, each time beside the chance of doing so."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cortex.data.dataset import KnownScene
from cortex.evaluation.map_scale import is_flat
from cortex.evaluation.true_change import TrueChange
from cortex.explanation import Explanation


class Trial(NamedTuple):
    value: float
    chance: float


def pointing(grid: np.ndarray, kept: np.ndarray | None, right_cells: np.ndarray) -> Trial:
    """Cells that tie for the peak share the trial. Chance is the share of the read cells that are right."""
    read = right_cells if kept is None else right_cells[kept]
    return Trial(float(right_cells[grid == grid.max()].mean()), float(read.mean()))


def change_pointing(explanation: Explanation, change: TrueChange | None) -> Iterator[Trial]:
    """On the image that shows the change best, or on the other if only that has a map with a peak."""
    grids = explanation.maps.get("change", {})
    if change and (sides := [side for side in change.targets if side in grids]):
        side = min(sides, key=lambda side: bool(is_flat(grids[side])))
        yield pointing(grids[side], _kept(explanation, side), change.targets[side](grids[side].shape))


def static_pointing(explanation: Explanation, side: str, scene: KnownScene) -> Iterator[Trial]:
    """For each sentence that can be read. One that describes no object of the scene counts as a miss."""
    if side not in explanation.maps.get("static", {}) or not explanation.sentences:
        return
    for sentence, grid in zip(explanation.sentences[side], explanation.maps["static"][side], strict=True):
        places = scene.places_meant(sentence, side)
        if places is not None:
            yield pointing(grid, _kept(explanation, side), scene.cells_on(grid.shape, places))


def _kept(explanation: Explanation, side: str) -> np.ndarray | None:
    return explanation.kept[side] if explanation.kept else None
