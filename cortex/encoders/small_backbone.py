"""The bundled backbone: a small CNN that imitates stage 3 of an ImageNet ResNet. It is never shown a label."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from cortex.data.inputs import InputImage, per_image
from cortex.encoders.backbones import Backbone, Features
from cortex.encoders.pixels import INPUT, as_input, conv_block, folded, small_gains, small_pixels, standardised
from cortex.encoders.weights import load_weights, part_id, read_config

STRIDE = 16
GRID = (INPUT[1] // STRIDE, INPUT[0] // STRIDE)
CHANNELS = 96


class SmallCnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # Even kernels keep each output centred on its cell.
        self.layers = nn.Sequential(
            conv_block(3, 16, 2, kernel=4),
            conv_block(16, 24, 2, kernel=4),
            conv_block(24, 64, 2, kernel=4),
            conv_block(64, 96, 2, kernel=4),
            conv_block(96, 128),
            conv_block(128, 192, kernel=1),
            nn.Conv2d(192, CHANNELS, 1, bias=False),
            nn.BatchNorm2d(CHANNELS, affine=False),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 3, H, W) in 0..1 -> (B, H / 16, W / 16, CHANNELS), of unit variance."""
        return self.layers(standardised(pixels)).permute(0, 2, 3, 1)


class SmallBackbone(Backbone):
    grid = GRID
    channels = CHANNELS

    def __init__(self, folder: Path, device: str) -> None:
        read_config(folder, "imitator")
        self.id = part_id("small", folder, __name__)
        self.device = device
        self.net = folded(load_weights(folder, SmallCnn())).to(device)

    def encode(self, images: Sequence[InputImage]) -> list[Features]:
        cells = np.arange(GRID[0] * GRID[1])
        return [Features(values, cells) for values in per_image(self.id, images, self._run)]

    @torch.inference_mode()
    def _run(self, images: list[InputImage]) -> list[np.ndarray]:
        pixels = np.stack([small_pixels(image) for image in images])
        grids = self.net(as_input(pixels, np.stack([small_gains(image) for image in images])).to(self.device))
        return list(grids.flatten(1, 2).half().cpu().numpy())  # half the room in the cache, and in training
