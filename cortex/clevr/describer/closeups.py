"""The describer's second look: each small object again, at twice the resolution that found it.

At the CNN's 240x160, a small cube and a small cylinder differ by a few pixels, and fewer when half hidden.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from cortex.clevr.describer.scene_net import ATTRIBUTE_SIZES, GRID, Candidates, CellNet, Readings
from cortex.clevr.graph import FRAME
from cortex.encoders.pixels import INPUT, as_input, standardised

FOLDER = "closeups"  # inside a describer's folder; one without it takes no second look
SIDE = 64  # of a close-up, in pixels of FRAME
READ = ATTRIBUTE_SIZES[1:]  # color, material and shape; size takes the whole scene to judge
FIRST_LOOK_WEIGHT = 0.5  # of its logits; anything from 0 to 1 reads about as well
EDGE_STRIDE = 4  # of the first two layers
MARK_RADIUS = 12  # pixels: about that of a small object
WORTH_A_LOOK = -2.0  # objectness, as a logit


class CloseupNet(nn.Module):
    """Starts as the CNN's own layers, to which a small object at this scale looks like a large one."""

    def __init__(self, cells: CellNet | None = None) -> None:
        super().__init__()
        cells = cells or CellNet()
        fine, coarse = list(cells.fine), list(cells.coarse)
        self.edges, self.parts = nn.Sequential(*fine[:2]), nn.Sequential(*fine[2:], *coarse[:2])
        self.mark = nn.Parameter(torch.randn(40, 1, 1) / 2)
        self.head = nn.Sequential(
            nn.Flatten(), nn.Linear(112 * (SIDE // 16) ** 2, 128, bias=False), nn.BatchNorm1d(128), nn.ReLU()
        )
        self.logits = nn.Linear(128, sum(READ))

    def forward(self, pixels: Tensor, marks: Tensor) -> Tensor:
        """(B, 3, SIDE, SIDE) in 0..1, centred on the object -> (B, 13) logits.

        `marks` (B, 2) are x and y of a point on its visible part, since another object may hide its centre.
        """
        edges = self.edges(standardised(pixels))  # (B, 40, SIDE/4, SIDE/4)
        centres = torch.arange(EDGE_STRIDE // 2, SIDE, EDGE_STRIDE, device=marks.device)
        along = (-((centres - marks[..., None]) / MARK_RADIUS).square()).exp()  # a Gaussian on each axis
        spot = along[:, 1, None, :, None] * along[:, 0, None, None, :]
        return self.logits(self.head(self.parts(edges + self.mark * spot)))

    def revise(
        self, images: Sequence[Image.Image], gains: np.ndarray, found: Candidates, readings: Readings
    ) -> Readings:
        """The readings, with both looks' evidence on small objects. A small image has nothing more to show."""
        small = readings.attributes[..., 0] > readings.attributes[..., 1]
        detailed = small.new_tensor([image.width > INPUT[0] for image in images])
        chosen = small & (readings.objectness > WORTH_A_LOOK) & detailed[:, None]
        if not chosen.any():
            return readings
        frame = found.centres.new_tensor(FRAME)
        centres = (found.centres.clamp(0, 1) * frame).round()
        cells = (torch.stack([found.cells % GRID[1], found.cells // GRID[1]], -1) + 0.5) * FRAME[0] / GRID[1]
        crops = [crop(image, x, y) for k, image in enumerate(images) for x, y in centres[k, chosen[k]].int().tolist()]
        pixels = as_input(np.stack(crops), gains.repeat(chosen.sum(1).tolist(), 0))
        second = self(pixels.to(frame.device), (cells - centres + SIDE / 2)[chosen])
        attributes = readings.attributes.clone()
        first = attributes[chosen]
        attributes[chosen] = torch.cat([first[:, :2], second + FIRST_LOOK_WEIGHT * first[:, 2:]], -1)
        return readings._replace(attributes=attributes)


def crop(image: Image.Image, x: int, y: int) -> np.ndarray:
    """(SIDE, SIDE, 3) around a point of FRAME, as if the whole image had that size; black beyond its edge."""
    corner = np.array([x, y]) - SIDE // 2
    start, end = np.maximum(corner, 0), np.minimum(corner + SIDE, FRAME)
    box = np.concatenate([start, end]) * np.tile(image.size, 2) / np.tile(FRAME, 2)
    inside = image.resize((end - start).tolist(), Image.Resampling.BICUBIC, tuple(box))
    closeup = Image.new("RGB", (SIDE, SIDE))
    closeup.paste(inside, tuple((start - corner).tolist()))
    return np.asarray(closeup)
