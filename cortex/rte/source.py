"""The protocol of an RTE source, and the prompts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from cortex.data.inputs import InputImage
from cortex.storage.disk_cache import DiskCache

# Quoted from Park et al., "Leveraging Textual Compositional Reasoning for Robust Change Captioning" (AAAI 2026).
PROMPTS = {
    "compositional": (
        "Analyze the image thoroughly. For each distinct object in the scene, generate at least one sentence that "
        "describes that object in detail and includes its relationship to at least one other object. Each sentence "
        "should mention the object\u2019s color, shape, size, and relevant spatial relationships (such as distance, "
        "proximity, or grouping)."
    ),
    "generic": "Analyze the image and list sentences that describe the scene.",
}


@dataclass(frozen=True)
class Description:
    sentences: list[str]
    objects: list[dict[str, Any]] | None = None  # the describer's: sentence n is about object n
    vectors: np.ndarray | None = None  # where the source holds them already
    failure: str = ""  # why a VLM gave no sentences

    def to_dict(self, size: tuple[int, int]) -> dict[str, Any]:
        """With centres, which `objects` has as fractions, in the pixels of an image of `size`."""
        if self.objects is None:
            return {"sentences": self.sentences}
        placed = [{**o, "x": round(o["x"] * (size[0] - 1)), "y": round(o["y"] * (size[1] - 1))} for o in self.objects]
        return {"sentences": self.sentences, "objects": placed}


class SentenceSource(Protocol):
    id: str  # changes whenever the sentences would
    label: str
    reads_pixels: bool  # false for text that is looked up by pair id
    cheap: bool = False
    remote: bool = False
    batch: int = 16  # how many images keep it busy

    def describe(self, images: Sequence[InputImage]) -> list[Description]:
        """Each image on its own."""

    def can_describe(self, image: InputImage) -> bool:
        """If not, a person must give the image's sentences."""
        return self.reads_pixels or image.place is not None

    def revision(self, store: DiskCache | None) -> str:
        """What `id` cannot cover: which model a server runs now."""
        return ""

    def warnings(self, image: InputImage) -> list[str]:
        """Reasons not to trust the sentences about this image."""
        return []

    def record(self, image: InputImage) -> dict[str, Any]:
        """What `cortex describe --json` and /describe say of one image."""
        remarks = [f"This image {remark}." for remark in image.remarks]
        (description,) = self.describe([image])
        if description.failure:
            remarks.append(f"This image has no sentences. {description.failure}")
        return {**description.to_dict(image.size), "warnings": remarks + self.warnings(image)}
