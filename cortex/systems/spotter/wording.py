"""From a changed area to crops that can be named, and from a name to a phrase."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import Image

MARGIN = 1.15
LEAST = 0.07  # a crop's shortest side, as a share of the image's mean side


def crops_of(image: Image.Image, area: Sequence[float]) -> list[Image.Image]:
    """The area (in fractions of the image) alone, and in a square. The first suits a thin thing, but distorts it."""
    corners = np.reshape(area, (2, 2)) * image.size
    tight = np.maximum(corners[1] - corners[0], LEAST * (image.width * image.height) ** 0.5) * MARGIN
    crops = []
    for wanted in (tight, tight.max()):
        size = np.minimum(np.ceil(wanted), image.size)
        start = np.clip(corners.mean(0) - size / 2, 0, image.size - size).round()
        crops.append(image.crop((*start, *(start + size))))
    return crops


def with_article(thing: str) -> str:
    return f"{'an' if thing[0] in 'aeiou' else 'a'} {thing}"


def phrase_for(change: str, thing: str, color: str) -> str:
    the = f"the {thing}" if thing else "something"
    return {
        "add": f"{with_article(thing) if thing else the} has appeared",
        "drop": f"{the} is gone",
        "move": f"{the} moved",
        "color": f"{the} changed to {color}" if color else f"{the} changed color",
        "other": f"{the} looks different",
    }[change]
