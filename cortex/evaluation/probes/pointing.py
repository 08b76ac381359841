"""Can the maps be believed? Whether they peak on the right object, each time beside the chance of doing so."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cortex.data.dataset import KnownScene, Point
from cortex.explanation import Explanation

FRAME = (480, 320)  # CLEVR's image size
RADIUS = 40  # pixels in FRAME: about the radius of a large CLEVR object
FLAT_BELOW = 1.25  # a map's peak over its mean


class Trial(NamedTuple):
    value: float
    chance: float


def is_flat(grids: np.ndarray) -> np.ndarray:
    """Whether each map has no peak to speak of. (..., rows, columns) -> (...)."""
    cells = (-2, -1)
    above = grids - np.minimum(grids.min(cells, keepdims=True), 0)
    return np.asarray(above.max(cells) <= FLAT_BELOW * above.mean(cells))


def distances(shape: Sequence[int], centre: Point) -> np.ndarray:
    """From the middle of each cell of a grid to `centre`, in pixels of FRAME."""
    rows, columns = np.indices(shape) + 0.5
    across = (columns / shape[1] - centre[0]) * FRAME[0]
    down = (rows / shape[0] - centre[1]) * FRAME[1]
    return np.asarray(np.hypot(across, down))


def pointing(grid: np.ndarray, kept: np.ndarray | None, centres: Sequence[Point]) -> Trial:
    """1 if the map peaks within RADIUS of one of `centres`. Chance is the share of the read cells that would."""
    near = np.zeros(grid.shape, bool)
    for centre in centres:
        near |= distances(grid.shape, centre) <= RADIUS
    read = near if kept is None else near[kept]
    return Trial(float(near.flat[grid.argmax()]), float(read.mean()))


def change_pointing(explanation: Explanation, scene: KnownScene) -> Iterator[Trial]:
    place = scene.place_of_change()
    if place is None:
        return
    side, centre = place
    if side in explanation.maps.get("change", {}):
        yield pointing(explanation.maps["change"][side], _kept(explanation, side), [centre])


def static_pointing(explanation: Explanation, side: str, scene: KnownScene) -> Iterator[Trial]:
    """For each sentence that can be read. One that describes no object of the scene counts as a miss."""
    if side not in explanation.maps.get("static", {}) or not explanation.sentences:
        return
    for sentence, grid in zip(explanation.sentences[side], explanation.maps["static"][side], strict=True):
        places = scene.places_meant(sentence, side)
        if places is not None:
            yield pointing(grid, _kept(explanation, side), places)


def _kept(explanation: Explanation, side: str) -> np.ndarray | None:
    return explanation.kept[side] if explanation.kept else None
