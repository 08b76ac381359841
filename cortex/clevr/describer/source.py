"""The bundled RTE source: one sentence for each object that the bundled networks find in an image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cortex.clevr.describer.reader import ObjectReader
from cortex.clevr.graph import ATTRIBUTES
from cortex.clevr.sentences import write_sentences
from cortex.data.views import View
from cortex.rte.source import Description, SentenceSource

THRESHOLD = 0.5


class Describer(SentenceSource):
    reads_pixels = True

    def __init__(self, reader: ObjectReader, relations: bool = True) -> None:
        self.reader, self.relations = reader, relations
        self.id = f"describer-{reader.id}-{relations}"
        self.label = "the bundled describer" + ("" if relations else ", without relations")

    def describe(self, views: Sequence[View]) -> list[Description]:
        return [self._describe(reading) for reading in self.reader.read(views)]

    def doubts(self, view: View) -> list[str]:
        return [f"This image {reason}."] if (reason := self.reader.unfamiliar(view)) else []

    def _describe(self, reading: dict[str, np.ndarray]) -> Description:
        slots = described_slots(reading)
        looks = [
            {name: values[k] for (name, values), k in zip(ATTRIBUTES.items(), row, strict=True)}
            for row in reading["attributes"][slots].tolist()
        ]
        centres = reading["centres"][slots].clip(0, 1).tolist()
        objects: list[dict[str, Any]] = [{**look, "x": x, "y": y} for look, (x, y) in zip(looks, centres, strict=True)]
        return Description(write_sentences(looks, reading["ground"][slots].tolist(), self.relations), objects)


def described_slots(reading: dict[str, np.ndarray]) -> np.ndarray:
    """The kept cell behind each sentence, from left to right."""
    slots = np.flatnonzero(reading["objectness"] > THRESHOLD)
    return slots[np.argsort(reading["centres"][slots, 0], kind="stable")]
