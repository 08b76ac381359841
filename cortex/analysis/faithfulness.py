"""Can the maps be believed? Whether they peak on the right object, each time beside the chance of doing so."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cortex.analysis.verdicts import objects_meant
from cortex.clevr.claims import describing, parse_sentence
from cortex.clevr.graph import FRAME, PairGraph, Scene
from cortex.explanation import Explanation

RADIUS = 40  # pixels, at 480x320
Point = tuple[float, float]


class Trial(NamedTuple):
    value: float
    chance: float


def pointing(grid: np.ndarray, kept: np.ndarray | None, centres: Sequence[Point]) -> Trial:
    """1 if the map peaks within RADIUS of one of `centres`; chance is the share of the read cells that would."""
    rows, cols = (np.indices(grid.shape) + 0.5) * np.divide(FRAME[::-1], grid.shape)[:, None, None]
    near = np.zeros(grid.shape, bool)
    for x, y in centres:
        near |= np.hypot(cols - x, rows - y) <= RADIUS
    return Trial(float(near.flat[grid.argmax()]), float(near[... if kept is None else kept].mean()))


def change_pointing(explanation: Explanation, graph: PairGraph) -> Iterator[Trial]:
    """On the before image, or for an added object the after image."""
    side = graph.subject_side
    if graph.subject and "change" in explanation.maps:
        kept = explanation.kept[side] if explanation.kept else None
        yield pointing(explanation.maps["change"][side], kept, [graph.view(side).pixel(graph.subject)])


def static_pointing(explanation: Explanation, side: str, scene: Scene) -> Iterator[Trial]:
    """For each sentence that can be read. One that describes no object of the scene counts as a miss."""
    if "static" not in explanation.maps or not explanation.sentences:
        return
    for sentence, grid in zip(explanation.sentences[side], explanation.maps["static"][side], strict=True):
        if claims := parse_sentence(sentence):
            meant = objects_meant(claims, scene) or scene.matching(describing(claims.subject))
            yield pointing(grid, explanation.kept[side] if explanation.kept else None, [scene.pixel(m) for m in meant])
