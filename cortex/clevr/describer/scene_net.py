"""The describer: a small CNN that finds objects, and a transformer that looks at them together.

The CNN scores every cell of a 20x30 grid. The transformer takes the best KEPT cells, drops duplicates, corrects sizes
for the camera's distance, and places each cell on the ground.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.clevr.graph import ATTRIBUTES
from cortex.encoders.pixels import INPUT, conv_block, standardised

STRIDE = 8
GRID = (INPUT[1] // STRIDE, INPUT[0] // STRIDE)
KEPT = 12
HIDDEN = 80
ATTRIBUTE_SIZES = [len(values) for values in ATTRIBUTES.values()]
CELL_OUTPUTS = 3 + sum(ATTRIBUTE_SIZES)  # objectness, offset to the centre in cells, attributes
SHORTLIST = 128  # cells, among which repeats are sought
SAME_CENTRE, NEXT_CELL = 0.7, 1.1  # distances in cells, within which two cells of one color are one object
REPEAT_PENALTY = 100  # of objectness: a repeat is kept only if nothing else is left
FIRST_OBJECTNESS = -4.0  # as a logit, since few cells hold a centre
IMAGE_TO_GROUND = (10.0, -14.0)  # scene units across the image and down it, under CLEVR's usual camera
LOGIT_SIZE = 5  # a typical output of the CNN
OBJECTNESS_SHARPENING = 2  # the CNN's focal loss leaves its logits too close to zero
GROUND_RADIUS = 3  # scene units; objects stand within it
GROUND_FREQUENCIES = (0.4, 0.9)
FEATURE_GAIN = 4.0  # brings features near unit variance; at 1, a captioner learns half as fast
FEATURE_CHANNELS = 1 + sum(ATTRIBUTE_SIZES) + 2 + 4 * len(GROUND_FREQUENCIES)


def choices(logits: Tensor, sizes: list[int] = ATTRIBUTE_SIZES) -> Tensor:
    """Attribute logits (..., sum(sizes)) -> indices (..., len(sizes))."""
    return torch.stack([part.argmax(-1) for part in logits.split(sizes, -1)], -1)


class Candidates(NamedTuple):
    cells: Tensor  # (B, KEPT) row * 30 + col
    centres: Tensor  # (B, KEPT, 2) x and y as fractions of the image
    outputs: Tensor  # (B, KEPT, CELL_OUTPUTS)
    hidden: Tensor  # (B, KEPT, HIDDEN)


class Readings(NamedTuple):
    objectness: Tensor  # (B, KEPT) logits
    attributes: Tensor  # (B, KEPT, 15) logits
    ground: Tensor  # (B, KEPT, 2) to the right and away, in scene units

    def features(self) -> Tensor:
        """(B, KEPT, FEATURE_CHANNELS). Waves of the position let a dot product measure distance."""
        attributes = [part.softmax(-1) for part in self.attributes.split(ATTRIBUTE_SIZES, -1)]
        angles = torch.cat([self.ground * frequency for frequency in GROUND_FREQUENCIES], -1)
        channels = [
            torch.ones_like(angles[..., :1]),
            *attributes,
            self.ground / GROUND_RADIUS,
            angles.sin(),
            angles.cos(),
        ]
        return FEATURE_GAIN * torch.cat(channels, -1) * self.objectness.sigmoid()[..., None]


class CellNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            conv_block(3, 16, 2, kernel=4),
            conv_block(16, 40, 2),
            conv_block(40, 40),
            conv_block(40, HIDDEN, 2),
            conv_block(HIDDEN, HIDDEN),
        )
        self.coarse = nn.Sequential(conv_block(HIDDEN, 112, 2), conv_block(112, 112), conv_block(112, HIDDEN))
        self.merge = nn.Sequential(conv_block(HIDDEN, HIDDEN), conv_block(HIDDEN, HIDDEN, kernel=1))
        self.head = nn.Conv2d(HIDDEN, CELL_OUTPUTS, 1)
        self.head.state_dict()["bias"][0] = FIRST_OBJECTNESS

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 3, H, W) in 0..1 -> outputs (B, CELL_OUTPUTS, H/8, W/8) and hidden (B, HIDDEN, H/8, W/8)."""
        fine = self.fine(standardised(pixels))
        hidden = self.merge(fine + F.interpolate(self.coarse(fine), scale_factor=2))
        return self.head(hidden), hidden

    def candidates(self, pixels: Tensor) -> Candidates:
        """The KEPT best cells, less those that repeat a better one of the same color."""
        outputs, hidden = (grid.flatten(2).transpose(1, 2) for grid in self(pixels))
        cells = outputs[..., 0].topk(SHORTLIST).indices
        best = outputs.take_along_dim(cells[..., None], 1)
        places = torch.stack([cells % GRID[1], cells // GRID[1]], -1) + 0.5
        centres = places + best[..., 1:3]
        colors = best[..., 3:].split(ATTRIBUTE_SIZES, -1)[1].argmax(-1)
        close = (torch.cdist(centres, centres) < SAME_CENTRE) | (torch.cdist(places, places) < NEXT_CELL)
        repeats = (close & (colors[:, :, None] == colors[:, None, :])).tril(-1).any(-1)
        kept = torch.where(repeats, best[..., 0] - REPEAT_PENALTY, best[..., 0]).topk(KEPT).indices
        cells = cells.gather(1, kept)
        centres = centres.take_along_dim(kept[..., None], 1) / centres.new_tensor(GRID[::-1])
        return Candidates(cells, centres, *(grid.take_along_dim(cells[..., None], 1) for grid in (outputs, hidden)))


class ContextNet(nn.Module):
    def __init__(self, width: int = 96) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(HIDDEN + CELL_OUTPUTS + 2, width), nn.ReLU(), nn.Linear(width, width))
        self.layers = nn.Sequential(
            *(nn.TransformerEncoderLayer(width, 4, 2 * width, 0.0, batch_first=True, norm_first=True) for _ in range(2))
        )
        self.head = nn.Linear(width, CELL_OUTPUTS)

    def forward(self, found: Candidates) -> Readings:
        centres = (found.centres - 0.5) * found.centres.new_tensor(IMAGE_TO_GROUND)  # roughly the ground position
        inputs = torch.cat([found.hidden, found.outputs / LOGIT_SIZE, centres], -1)
        change = self.head(self.layers(self.embed(inputs)))
        return Readings(
            OBJECTNESS_SHARPENING * found.outputs[..., 0] + change[..., 0],
            found.outputs[..., 3:] + change[..., 3:],
            centres + change[..., 1:3],
        )


class SceneNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cells = CellNet()
        self.context = ContextNet()

    def forward(self, pixels: Tensor) -> tuple[Candidates, Readings]:
        found = self.cells.candidates(pixels)
        return found, self.context(found)
