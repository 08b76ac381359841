"""What the small CNNs share: their input, and the block that they are built from."""

from __future__ import annotations

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from cortex.data.inputs import InputImage
from cortex.encoders.weights import Module

INPUT = (240, 160)
NEUTRAL = 118  # what `light_gains` makes of an image's median, in each channel
PIXEL_MEAN, PIXEL_SCALE = 0.45, 5  # they bring a CLEVR image to about zero mean and unit variance
GAINS = (0.5, 2.5)  # beyond these an image is not badly lit but of another kind


def resized(image: Image.Image) -> np.ndarray:
    """(160, 240, 3) uint8. Any aspect ratio is squashed, so a grid always covers the whole image."""
    return np.asarray(image.resize(INPUT, Image.Resampling.BICUBIC))


def small_pixels(image: InputImage) -> np.ndarray:
    """`resized`, once for all the networks that look at an image."""
    return image.memo("small pixels", lambda: resized(image.image))


def small_gains(image: InputImage) -> np.ndarray:
    """Its `light_gains`, likewise."""
    return image.memo("gains", lambda: light_gains(small_pixels(image)))


def light_gains(pixels: np.ndarray) -> np.ndarray:
    """(..., H, W, 3) -> (..., 3): the exposure and white balance that make an image's median a neutral grey."""
    sample = pixels[..., ::4, ::4, :]
    return (NEUTRAL / np.maximum(np.median(sample, (-3, -2)), 1)).clip(*GAINS).astype(np.float32)


def as_input(pixels: np.ndarray, gains: np.ndarray | None = None) -> Tensor:
    """(B, H, W, 3) uint8 -> (B, 3, H, W) in 0..1, multiplied by `gains` (B, 3)."""
    values = torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255
    return values if gains is None else (values * torch.from_numpy(gains)[..., None, None]).clamp(max=1)


def standardised(pixels: Tensor) -> Tensor:
    return (pixels - PIXEL_MEAN) * PIXEL_SCALE


def conv_block(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def folded(net: Module) -> Module:
    """For inference: each `conv_block` with its normalisation inside its convolution."""
    for block in net.modules():
        if isinstance(block, nn.Sequential) and [type(layer) for layer in block][:2] == [nn.Conv2d, nn.BatchNorm2d]:
            block[0], block[1] = nn.utils.fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var, arg-type]
    return net.to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]
