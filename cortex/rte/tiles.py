"""Brings an image to a size at which a VLM's processor neither enlarges it nor cuts it into many tiles.

Left alone, SmolVLM's enlarges a photo of 640 by 480 pixels to 2,048 by 1,536, and makes 13 tiles of it.
"""

from __future__ import annotations

import math
from typing import Any

from PIL import Image

NOMINAL_TILE = 512  # pixels a side, for a model that takes an image whole, as Qwen-VL does


def fitted(image: Image.Image, tiles: int, image_processor: Any) -> Image.Image:
    """At most `tiles` tiles. Only an image that is smaller than one tile is enlarged."""
    tile = _tile_side(image_processor)
    scale = min(1, (tile or NOMINAL_TILE) * math.sqrt(tiles / (image.width * image.height)))
    if tile:
        width, height = (tile * min(tiles, max(1, int(side * scale / tile + 1e-6))) for side in image.size)
    else:
        width, height = (max(1, int(side * scale)) for side in image.size)
    return image.resize((width, height), Image.Resampling.LANCZOS)


def keeping_size(image_processor: Any) -> dict[str, Any]:
    """The processor's settings for images that are `fitted`."""
    return {"do_resize": False} if hasattr(image_processor, "max_image_size") else {}


def _tile_side(image_processor: Any) -> int | None:
    if hasattr(image_processor, "max_image_size"):  # SmolVLM and Idefics3
        return int(image_processor.max_image_size["longest_edge"])
    if hasattr(image_processor, "crop_to_patches"):  # InternVL
        return int(image_processor.size["height"])
    return None
