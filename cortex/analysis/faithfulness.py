"""Can the maps be believed? Whether they peak on the right object, each time beside the chance of doing so."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cortex.data.dataset import KnownScene, Point
from cortex.explanation import Explanation

RADIUS, FRAME = 40, (480, 320)  # pixels, in an image of that size


class Trial(NamedTuple):
    value: float
    chance: float


def pointing(grid: np.ndarray, kept: np.ndarray | None, centres: Sequence[Point]) -> Trial:
    """1 if the map peaks within RADIUS of one of `centres`; chance is the share of the read cells that would."""
    rows, cols = (np.indices(grid.shape) + 0.5) * np.divide(FRAME[::-1], grid.shape)[:, None, None]
    near = np.zeros(grid.shape, bool)
    for x, y in centres:
        near |= np.hypot(cols - x * FRAME[0], rows - y * FRAME[1]) <= RADIUS
    return Trial(float(near.flat[grid.argmax()]), float(near[... if kept is None else kept].mean()))


def change_pointing(explanation: Explanation, scene: KnownScene) -> Iterator[Trial]:
    if (place := scene.place_of_change()) and place[0] in explanation.maps.get("change", {}):
        side, centre = place
        yield pointing(explanation.maps["change"][side], explanation.kept[side] if explanation.kept else None, [centre])


def static_pointing(explanation: Explanation, side: str, scene: KnownScene) -> Iterator[Trial]:
    """For each sentence that can be read. One that describes no object of the scene counts as a miss."""
    if side not in explanation.maps.get("static", {}) or not explanation.sentences:
        return
    for sentence, grid in zip(explanation.sentences[side], explanation.maps["static"][side], strict=True):
        if (places := scene.places_meant(sentence, side)) is not None:
            yield pointing(grid, explanation.kept[side] if explanation.kept else None, places)
