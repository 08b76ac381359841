"""Where a pair really changed, whether a scene graph, a box or a mask says so."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from cortex.data.dataset import KnownScene, Pair, Point
from cortex.data.images.regions import changed_region
from cortex.data.inputs import other_side
from cortex.evaluation.judges.judging import Truth
from cortex.storage.digests import file_state

REGION_SIDE = 384  # pixels; a larger mask is averaged down
Target = Callable[[Sequence[int]], np.ndarray]  # a grid's shape -> true for its cells that lie on the change


class TrueChange(NamedTuple):
    targets: Mapping[str, Target]  # by side; the image that shows the change best comes first
    outlines: Mapping[str, Sequence[Sequence[Point]]]  # by side, closed lines

    @classmethod
    def of(cls, truth: Truth, swapped: bool = False) -> TrueChange | None:
        """None where nothing changed, or nobody said where. A box or a mask that cannot be read raises."""
        pair = truth.pair
        if not pair.has_region:
            return cls.in_scene(truth.scene) if truth.scene else None
        region = _region(pair, file_state(pair.after), file_state(pair.mask))
        if not region.any():
            return None
        side, target = "before" if swapped else "after", partial(_cells_on_region, region)
        return cls({side: target, other_side(side): target}, {side: _outlines(region)})

    @classmethod
    def in_scene(cls, scene: KnownScene) -> TrueChange | None:
        targets = {side: partial(scene.cells_on, centres=[place]) for side, place in places_of_change(scene).items()}
        outlines = {side: [corners_of(box)] for side, box in scene.boxes_of_change().items()}
        return cls(targets, outlines) if targets else None


def corners_of(box: Sequence[float]) -> list[Point]:
    left, top, right, bottom = box
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def places_of_change(scene: KnownScene) -> dict[str, Point]:
    """The changed object's centre in each image that holds it."""
    places = {}
    forwards, backwards = scene.place_of_change(), scene.swapped().place_of_change()
    if forwards:
        places[forwards[0]] = forwards[1]
    if backwards:
        places[other_side(backwards[0])] = backwards[1]
    return places


@lru_cache(maxsize=32)
def _region(pair: Pair, *_file_states: object) -> np.ndarray:
    """The changed share of each pixel."""
    region = np.asarray(changed_region(pair), np.float32)
    return _averaged(region, np.minimum(region.shape, REGION_SIDE).tolist())


def _averaged(values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    import cv2

    return cv2.resize(values, (shape[1], shape[0]), interpolation=cv2.INTER_AREA)


def _cells_on_region(region: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Those at least half as changed as any cell around them, so that a change smaller than a cell has one too."""
    import cv2

    shares = _averaged(region, shape)
    most_nearby = cv2.dilate(shares, np.ones((3, 3), np.uint8))
    return np.asarray((shares > 0) & (2 * shares >= most_nearby))


def _outlines(region: np.ndarray) -> list[list[Point]]:
    import cv2

    lines, _ = cv2.findContours((region > 0).astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [((line[:, 0] + 0.5) / region.shape[::-1]).round(4).tolist() for line in lines]
