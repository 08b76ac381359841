"""Names a thing with SigLIP, which chooses from our list of things.

SigLIP puts images and phrases in one space. The vectors of the list ship with the code, because working them out takes
minutes, so only its image half is ever loaded.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import safetensors.numpy
from PIL import Image

from cortex.encoders.hub import hub_errors, import_transformers
from cortex.extras.spotter.download import NAMER, fetch
from cortex.extras.spotter.regions import grown

THINGS = Path(__file__).with_name("things.txt")
THING_VECTORS = Path(__file__).with_name("things.safetensors")

SIDE = 224  # pixels of SigLIP's input
LOGIT_SCALE = 117  # SigLIP's own: it turns a cosine into a logit
MIN_COSINE, MIN_PROBABILITY = 0.072, 0.35  # a name needs both: it fits the views, and no other name fits as well

SMALLEST_VIEW = 0.07  # as a share of the photo's mean side
BOX_MARGIN, CUTOUT_MARGIN = 1.15, 1.25
RIM, FEATHER = 8, 5  # pixels of a cutout: what is kept around the thing, and the sigma of its soft edge


class ListedThing(NamedTuple):
    phrase: str  # what is looked for
    name: str  # what is then said
    heading: str


class Look(NamedTuple):
    """What SigLIP makes of a thing."""

    vector: np.ndarray  # of unit length
    name: str = ""  # empty if the evidence is weak
    heading: str = ""

    @property
    def background(self) -> bool:
        """A wall or a floor can change color, but it does not come, go or move."""
        return self.heading == "Backgrounds"

    @property
    def scenery(self) -> bool:
        """Other things usually stand in front of it."""
        return self.heading in ("Furniture", "Fittings", "Buildings")


def known_things() -> list[ListedThing]:
    entries, heading = [], ""
    for line in THINGS.read_text(encoding="utf-8").splitlines():
        if line.startswith("# "):
            heading = line.removeprefix("# ")
            continue
        for thing in line.split(", "):
            phrases = thing.split("/")
            entries += [ListedThing(phrase, phrases[0], heading) for phrase in phrases]
    return entries


class Namer:
    def __init__(self, device: str) -> None:
        import_transformers("Naming things")
        folder = fetch(NAMER)
        from transformers import SiglipVisionConfig, SiglipVisionModel

        class ImageHalf(SiglipVisionModel):
            _keys_to_ignore_on_load_unexpected = ("text_model", "logit_")

        with hub_errors(NAMER):
            config = SiglipVisionConfig.from_pretrained(folder)
            self.model = ImageHalf.from_pretrained(folder, config=config).to(device).eval()
        self.entries = known_things()
        self.vectors = _of_unit_length(safetensors.numpy.load_file(THING_VECTORS)["vectors"].astype(np.float32))

    def look(self, views: Sequence[Image.Image]) -> Look:
        """At several views of one thing."""
        vector = self.embed(views).mean(0)
        cosines = self.vectors @ vector
        best = self.entries[cosines.argmax()]
        odds = np.exp(LOGIT_SCALE * (cosines - cosines.max()))
        probability = odds[[entry.name == best.name for entry in self.entries]].sum() / odds.sum()
        if cosines.max() < MIN_COSINE or probability < MIN_PROBABILITY:
            return Look(_of_unit_length(vector))
        return Look(_of_unit_length(vector), best.name, best.heading)

    def embed(self, views: Sequence[Image.Image]) -> np.ndarray:
        """(views, 768), of unit length."""
        import torch

        pixels = np.stack([np.asarray(view.resize((SIDE, SIDE), Image.Resampling.BICUBIC)) for view in views])
        inputs = torch.from_numpy(pixels).to(self.model.device).permute(0, 3, 1, 2) / 127.5 - 1
        with torch.inference_mode():
            return _of_unit_length(self.model(inputs).pooler_output.cpu().numpy())


def views_of(photo: Image.Image, outline: np.ndarray) -> list[Image.Image]:
    """Two views of what lies in a convex outline (N, 2), given in fractions. Neither shows much of its neighbours.

    The first is its box, which SigLIP sees stretched to a square. The second keeps its shape, on a plain ground.
    """
    points = outline.clip(0, 1) * photo.size
    low, high = points.min(0), points.max(0)
    centre = (low + high) / 2
    size = np.maximum(high - low, SMALLEST_VIEW * (photo.width * photo.height) ** 0.5)

    box_size = np.minimum(np.ceil(size * BOX_MARGIN), photo.size)
    left, top = np.clip(centre - box_size / 2, 0, photo.size - box_size).round()
    box = photo.crop((left, top, left + box_size[0], top + box_size[1]))

    side = int(np.ceil(size.max() * CUTOUT_MARGIN))
    square = cv2.getRectSubPix(np.asarray(photo), (side, side), centre.tolist())
    pixels = np.asarray(Image.fromarray(square).resize((SIDE, SIDE), Image.Resampling.BICUBIC))
    corners = ((points - centre) / side + 0.5) * SIDE
    inside = cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), corners.round().astype(np.int32), (1,)) > 0
    kept = grown(inside, RIM)
    ground = np.median(pixels[kept & ~inside], axis=0)
    opacity = cv2.GaussianBlur(kept.astype(np.float32), (0, 0), FEATHER)[..., None]
    cutout = opacity * pixels + (1 - opacity) * ground
    return [box, Image.fromarray(cutout.astype(np.uint8))]


def _of_unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
