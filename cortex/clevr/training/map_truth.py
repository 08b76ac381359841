"""Where each map should point, from the scene graphs. Axes: B batch, S and T sentences of the two images, N cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from cortex.clevr.describer.reader import ObjectReader
from cortex.clevr.describer.source import Describer
from cortex.clevr.graph import FRAME, PairGraph, Scene
from cortex.clevr.scenes.layout import MAX_OBJECTS
from cortex.clevr.training.context import match_objects
from cortex.data.inputs import SIDES
from cortex.encoders.backbones import Backbone
from cortex.models.detectors.base import Both
from cortex.storage.digests import code_digest, fingerprint
from cortex.training.captioner.arrays import ImageList, padded
from cortex.training.captioner.objective import MapTruth

NO_OBJECT = -1  # as an index, it picks the last row of an image's places, which is empty


class LabelledPair(NamedTuple):
    graph: PairGraph
    rows: tuple[int, int]  # of its images
    subjects: tuple[list[int], list[int]]  # the object that each sentence is about, or NO_OBJECT
    shows_pixels: bool = True


def object_places(images: ImageList, backbone: Backbone, scenes: Sequence[Scene]) -> np.ndarray:
    """(images, MAX_OBJECTS + 1, N). An object's row sums to 1, or to 0 where the image does not show it."""

    def compute() -> np.ndarray:
        if isinstance(backbone, ObjectReader):  # it keeps only the cells that hold an object
            owners = _object_of_each_cell(images, backbone, scenes)
            return (np.arange(MAX_OBJECTS + 1)[:, None] == owners[:, None]).astype(np.float16)
        return np.stack([_spread_over(backbone.grid, scene) for scene in scenes])

    return images.array("places", (backbone.id, _digest(scenes)), compute)


def sentence_subjects(images: ImageList, describer: Describer, scenes: Sequence[Scene]) -> np.ndarray:
    """(images, sentences): the object that each of the describer's sentences is about, or NO_OBJECT."""

    def compute() -> np.ndarray:
        subjects = []
        for rows, chunk in images.chunks("Finding each sentence's object"):
            for reading, scene in zip(describer.reader.read(chunk), scenes[rows], strict=True):
                subjects.append(_owners(reading, scene)[describer.slots(reading)].tolist())
        return padded(subjects)

    return images.array("subjects", (describer.id, _digest(scenes)), compute)


def map_truth(pairs: Sequence[LabelledPair], places: np.ndarray) -> MapTruth:
    subjects, counterparts, changed = [], [], []  # by side: (B, S), the same objects in the other image, and (B,)
    for side, name in enumerate(SIDES):
        subjects.append(padded([pair.subjects[side] for pair in pairs]))
        counterparts.append(padded([_counterparts(pair.graph, name, pair.subjects[side]) for pair in pairs]))
        changed.append(np.array([pair.graph.index if pair.graph.changed(name) else NO_OBJECT for pair in pairs]))
    shows_pixels = np.array([pair.shows_pixels for pair in pairs])[:, None]

    def maps(on_before: np.ndarray, on_after: np.ndarray) -> Both:
        """Objects (B, K) of each image -> their places (B, K, N)."""
        found = []
        for side, objects in enumerate((on_before, on_after)):
            rows = np.array([pair.rows[side] for pair in pairs])[:, None]
            found.append(torch.from_numpy(places[rows, np.where(shows_pixels, objects, NO_OBJECT)]).float())
        return found[0], found[1]

    known = [objects != NO_OBJECT for objects in subjects]
    partners = (counterparts[0][:, :, None] == subjects[1][:, None]) & known[1][:, None]
    matches = np.pad(partners, ((0, 0), (0, 1), (0, 1)))
    matches[:, :-1, -1] = known[0] & ~partners.any(2)
    matches[:, -1, :-1] = known[1] & ~partners.any(1)
    about_change = [(subjects[side] == changed[side][:, None]) & known[side] for side in range(2)]
    change = maps(changed[0][:, None], changed[1][:, None])
    return MapTruth(
        change=(change[0][:, 0], change[1][:, 0]),
        static=maps(subjects[0], subjects[1]),
        dynamic=maps(counterparts[1], counterparts[0]),
        changed_sentences=torch.from_numpy(np.concatenate(about_change, 1)),
        matches=torch.from_numpy(matches),
    )


def _counterparts(graph: PairGraph, side: str, objects: Sequence[int]) -> list[int]:
    found = (None if index == NO_OBJECT else graph.counterpart(side, index) for index in objects)
    return [NO_OBJECT if index is None else index for index in found]


def _digest(scenes: Sequence[Scene]) -> str:
    return fingerprint([hash(scene.camera) for scene in scenes], code_digest(__name__))


def _owners(reading: dict[str, np.ndarray], scene: Scene) -> np.ndarray:
    return match_objects(scene, reading["centres"], reading["objectness"], reading["attributes"])


def _object_of_each_cell(images: ImageList, reader: ObjectReader, scenes: Sequence[Scene]) -> np.ndarray:
    owners: list[np.ndarray] = []
    for rows, chunk in images.chunks("Finding each cell's object"):
        owners += map(_owners, reader.read(chunk), scenes[rows])
    return np.stack(owners)


def _spread_over(grid: tuple[int, int], scene: Scene) -> np.ndarray:
    """Each centre is shared among its four nearest cells, so that the mean of a right map is the centre itself."""
    places = np.zeros((MAX_OBJECTS + 1, grid[0] * grid[1]), np.float16)
    centres = np.array([scene.pixel(item) for item in scene.objects]) / FRAME  # (objects, 2)
    on_rows = _linear_weights(centres[:, 1], grid[0])
    on_columns = _linear_weights(centres[:, 0], grid[1])
    visible = np.array([item.visible for item in scene.objects])
    places[: len(centres)] = (on_rows[:, :, None] * on_columns[:, None]).reshape(len(centres), -1) * visible[:, None]
    return places


def _linear_weights(fractions: np.ndarray, cells: int) -> np.ndarray:
    at = (fractions * cells - 0.5).clip(0, cells - 1)
    return np.maximum(0, 1 - abs(np.arange(cells) - at[:, None]))
