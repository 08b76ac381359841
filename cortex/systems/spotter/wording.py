"""From a region to a crop that a VLM can name, and from its answer to a phrase."""

from __future__ import annotations

import re

import cv2
import numpy as np
from PIL import Image

from cortex.data.alignment import blur
from cortex.systems.spotter.regions import Region

MARGIN = 1.3
COLORS = "black|white|gr[ae]y|red|orange|yellow|green|blue|purple|pink|brown|beige|silver|golden|gold"
SIZES = "small|large|tall|dark|bright|single|ornate|close-up of an?"
FILLER = rf"\b(?:{COLORS})(?:-colored|,| and)? (?=\w)|\b(?:{SIZES})\b(?!-),? ?"
PHRASE_END = r"[.,;:!?(\n]|\b(?:with|that|which|in|on|at|and|is|has|made|against|\w+ing (?:in|on|an?|at|next))\b"


def crop_of(image: np.ndarray, region: Region) -> Image.Image:
    """A square round the region, with all else a little faded: a VLM would rather name a larger neighbour."""
    left, top, right, bottom = region.box
    hull = cv2.convexHull(cv2.findNonZero(region.mask.astype(np.uint8)))
    inside = blur(cv2.fillConvexPoly(np.zeros(region.mask.shape, np.float32), hull, 1.0), 3)[..., None]
    focus = 0.85 + 0.15 * (2 * inside).clip(0, 1)
    faded = Image.fromarray((image * focus + 200 * (1 - focus)).clip(0, 255).astype(np.uint8))
    side = int(max(right - left, bottom - top, 64) * MARGIN)
    square = Image.new("RGB", (side, side), (200, 200, 200))
    square.paste(faded, ((side - left - right) // 2, (side - top - bottom) // 2))
    return square.resize((512, 512), Image.Resampling.BICUBIC)


def thing_in(answer: str) -> str:
    """ "potted plant" from "small green potted plant on a". Colors go, since one may be what changed."""
    text = re.sub(FILLER, "", re.sub(r"^n\b", "", answer.lower()).strip())
    text = re.sub(r", (?!an? |the |\w+(?:ly|ing) )", " ", text)  # a comma between adjectives ends nothing
    return re.sub(r"( of)?( an?)?$", "", " ".join(re.split(PHRASE_END, text)[0].split()[:6]))


def phrase_for(change: str, thing: str, color: str) -> str:
    the = f"the {thing}" if thing else "something"
    return {
        "add": f"{'an' if thing[0] in 'aeiou' else 'a'} {thing} has appeared" if thing else "something has appeared",
        "drop": f"{the} is gone",
        "move": f"{the} moved",
        "color": f"{the} changed to {color}" if color else f"{the} changed color",
        "other": f"{the} looks different",
    }[change]
