"""What other renderers, resizing and compression do to an image."""

from __future__ import annotations

import io
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from cortex.encoders.pixels import as_input


def degrade(pixels: Tensor) -> Tensor:
    """(B, 3, H, W) in 0..1. Blur or sharpen, shift exposure and white balance, and add noise."""

    def uniform(low: float, high: float, channels: int = 1) -> Tensor:
        return torch.empty(len(pixels), channels, 1, 1).uniform_(low, high)

    blurred = F.avg_pool2d(pixels, 3, 1, 1, count_include_pad=False)
    pixels = torch.lerp(pixels, blurred, uniform(-0.3, 0.7))
    pixels = (pixels - 0.45) * uniform(0.88, 1.12) + 0.45 * uniform(0.9, 1.1)
    noise = (torch.rand(1, *pixels.shape[1:]) - 0.5) * uniform(0, 0.04)
    return (pixels * uniform(0.97, 1.03, 3) + noise).clamp(0, 1)


def compressed(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=int(rng.integers(75, 96)), subsampling=int(rng.integers(3)))
    return np.asarray(Image.open(file))


def shrunk(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same size, with the detail of an image down to half as wide."""
    image, factor = Image.fromarray(pixels), rng.uniform(0.5, 1)
    return np.asarray(image.resize((round(factor * image.width), round(factor * image.height))).resize(image.size))


def compressed_coarsely(pixels: np.ndarray, rng: np.random.Generator, zoom: int = 1) -> np.ndarray:
    """JPEG down to quality 10, applied at `zoom` times the size: people's files are larger than a network's input."""
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.resize((zoom * image.width, zoom * image.height)).save(file, "JPEG", quality=int(10 * 5 ** rng.random()))
    return np.asarray(Image.open(file).resize(image.size))


def roughened(pixels: np.ndarray, balances: Sequence[np.ndarray], rng: np.random.Generator, zoom: int = 1) -> Tensor:
    """(B, H, W, 3) -> (B, 3, H, W): some relit and some coarsely compressed, then all balanced as a reader would.

    `balances` are the `light_gains` of the whole images. Balancing undoes the light, but not its clipping and rounding.
    """
    images, gains = list(pixels), np.stack(balances)
    for k in range(len(images)):
        if rng.random() < 0.15:
            light = rng.uniform(0.5, 1.3) * rng.uniform(0.8, 1.2, 3)
            images[k], gains[k] = (images[k] * light).round().clip(0, 255).astype(np.uint8), gains[k] / light
        if rng.random() < 0.2:
            images[k] = compressed_coarsely(images[k], rng, zoom)
    return as_input(np.stack(images), gains)
