"""The bundled RTE source: one sentence for each object that the bundled networks find in an image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cortex.clevr.describer.reader import ObjectReader
from cortex.clevr.graph import ATTRIBUTES, FRAME
from cortex.clevr.sentences import write_sentences
from cortex.data.inputs import InputImage
from cortex.rte.source import Description, SentenceSource
from cortex.storage.digests import code_digest, fingerprint

THRESHOLD = 0.5  # of one cell's objectness
POOLED_THRESHOLD = 0.2  # of that of all the cells on one object
SAME_OBJECT = 16  # pixels of FRAME between two cells' guesses of its centre; twice that for a large one


class Describer(SentenceSource):
    reads_pixels = cheap = True

    def __init__(self, reader: ObjectReader, relations: bool = True) -> None:
        self.reader, self.relations = reader, relations
        self.id = f"describer-{fingerprint(reader.id, relations, code_digest(__name__))}"
        self.label = "the bundled describer" + ("" if relations else ", without relations")

    def describe(self, images: Sequence[InputImage]) -> list[Description]:
        return [self._describe(reading) for reading in self.reader.read(images)]

    def warnings(self, image: InputImage) -> list[str]:
        reason = self.reader.unfamiliar(image)
        return [f"This image {reason}."] if reason else []

    def _describe(self, reading: dict[str, np.ndarray]) -> Description:
        slots = self.slots(reading)
        looks = [
            {name: values[k] for (name, values), k in zip(ATTRIBUTES.items(), row, strict=True)}
            for row in reading["attributes"][slots].tolist()
        ]
        centres = reading["centres"][slots].clip(0, 1).tolist()
        objects: list[dict[str, Any]] = [{**look, "x": x, "y": y} for look, (x, y) in zip(looks, centres, strict=True)]
        return Description(write_sentences(looks, reading["ground"][slots].tolist(), self.relations), objects)

    def slots(self, reading: dict[str, np.ndarray]) -> np.ndarray:
        """The kept cell behind each sentence, from left to right."""
        # Systems that were trained on the first describer's sentences keep getting exactly those.
        found = _pooled(reading) > POOLED_THRESHOLD if self.reader.balanced else reading["objectness"] > THRESHOLD
        slots = np.flatnonzero(found)
        return slots[np.argsort(reading["centres"][slots, 0], kind="stable")]


def _pooled(reading: dict[str, np.ndarray]) -> np.ndarray:
    """Objectness, with that of cells which split one object between them given to the strongest."""
    objectness = reading["objectness"].copy()
    attributes = reading["attributes"]
    is_large, color = attributes[:, 0] == 1, attributes[:, 1]
    centres = reading["centres"] * FRAME
    for k in np.argsort(-objectness):
        reach = np.where(is_large & is_large[k], 2 * SAME_OBJECT, SAME_OBJECT)
        near = np.linalg.norm(centres - centres[k], axis=1) < reach
        equal = (attributes == attributes[k]).all(1)
        alike = (color == color[k]) & (equal | (objectness < THRESHOLD))
        same_object = near & alike & (objectness <= objectness[k])
        total = objectness[same_object].sum()
        objectness[same_object] = 0
        objectness[k] = total
    return objectness
