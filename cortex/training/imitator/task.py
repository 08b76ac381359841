"""Teaches the bundled backbone to give a ResNet's features. It sees pixels and the ResNet, and nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tqdm import trange

from cortex.data.images.loading import load_image
from cortex.encoders.backbones import ResNetBackbone, load_resnet
from cortex.encoders.pixels import as_input, light_gains, resized
from cortex.encoders.small_backbone import CHANNELS, GRID, STRIDE, SmallCnn
from cortex.encoders.weights import save_part
from cortex.training.imitator.augment import compressed_coarsely, degrade
from cortex.training.loop import Task

CROP = (6, 6)  # in cells
SHIFT = STRIDE // 2 - 1  # a ResNet's cell is centred on its first pixel, and ours on its middle
CHUNK = 8
Batch = tuple[Tensor, Tensor]  # pixels (B, 3, H, W), and the teacher's features (B, rows, columns, channels)


class ImitationTask(Task):
    def __init__(self, teacher: str, train: Sequence[str], validation: Sequence[str]) -> None:
        super().__init__()
        self.teacher = teacher
        self.pixels = np.stack([resized(load_image(path)[0]) for path in [*validation, *train]])
        self.gains, self.held_out = light_gains(self.pixels), len(validation)
        self.targets = _taught(teacher, self.pixels, self.gains)
        sample = self.targets[:500].float()
        self.mean, self.scale = sample.mean((0, 1, 2)), sample.std((0, 1, 2)) + 0.1 * sample.std()
        self.usual = sample.median(0).values
        self.net = SmallCnn().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.head = nn.Linear(CHANNELS, self.targets.shape[-1])

    def draw(self, rng: np.random.Generator, size: int) -> Batch:
        chosen = rng.integers(self.held_out, len(self.pixels), size=size)
        pixels, targets = zip(*(self._crop(k, rng) for k in chosen), strict=True)
        # The teacher saw the clean image, so the student learns to see through the damage.
        return degrade(as_input(np.stack(pixels), self.gains[chosen])), self._standardised(torch.stack(targets))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        return {"imitation": F.smooth_l1_loss(self.head(self.net(batch[0])), batch[1], beta=2.0)}

    def validate(self) -> dict[str, float]:
        held_out = slice(self.held_out)
        pixels = as_input(self.pixels[held_out], self.gains[held_out]).to(self.device)
        guessed = torch.cat([self.head(self.net(chunk)) for chunk in pixels.split(CHUNK)]).cpu()
        wanted = self._standardised(self.targets[held_out])
        return {"variance explained": float(1 - (guessed - wanted).square().mean() / wanted.square().mean())}

    def save(self, out: Path, scores: dict[str, float]) -> None:
        save_part(out, "imitator", self.net, {"teacher": self.teacher, "validation": scores}, half=True)

    def _standardised(self, targets: Tensor) -> Tensor:
        return (targets - self.mean) / self.scale

    def _crop(self, k: int, rng: np.random.Generator) -> tuple[np.ndarray, Tensor]:
        """Around a cell where the teacher finds something unusual: most of an image is bare ground."""
        interest = (self.targets[k] - self.usual).square().sum(-1).flatten().double().numpy()
        centre = np.array(divmod(rng.choice(len(interest), p=interest / interest.sum()), GRID[1]))
        top, left = np.clip(centre - rng.integers(2, 4, 2), 0, np.subtract(GRID, CROP))
        pixels = self.pixels[k, top * STRIDE :, left * STRIDE :][: CROP[0] * STRIDE, : CROP[1] * STRIDE]
        if rng.random() < 0.15:
            pixels = compressed_coarsely(pixels, rng, zoom=2)
        return pixels, self.targets[k, top : top + CROP[0], left : left + CROP[1]]


@torch.no_grad()
def _taught(teacher: str, pixels: np.ndarray, gains: np.ndarray) -> Tensor:
    """(images, rows, columns, channels), in half precision."""
    net = load_resnet(teacher).to(memory_format=torch.channels_last)
    mean, std = (torch.tensor(values)[:, None, None] for values in (ResNetBackbone.MEAN, ResNetBackbone.STD))
    grids = []
    for start in trange(0, len(pixels), CHUNK, desc="Asking the teacher", unit_scale=CHUNK):
        images = as_input(pixels[start : start + CHUNK], gains[start : start + CHUNK])
        shifted = F.pad(images[..., SHIFT:, SHIFT:], (0, SHIFT, 0, SHIFT), "replicate")
        grids.append(net((shifted - mean) / std).last_hidden_state.permute(0, 2, 3, 1).half())
    return torch.cat(grids)
