"""Teaches the describer's CNN to find objects and read their attributes, on crops of generated scenes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from cortex.clevr.describer.scene_net import ATTRIBUTE_SIZES, GRID, STRIDE, CellNet, SceneNet, choices
from cortex.clevr.graph import FRAME, Scene
from cortex.clevr.scenes.render import object_mask
from cortex.data.images.loading import load_image
from cortex.encoders.pixels import as_input, light_gains, resized
from cortex.encoders.weights import load_weights, save_part
from cortex.training.imitator.augment import compressed, degrade, roughened
from cortex.training.loop import Task

CROP = (12, 16)  # in cells
MIRROR = np.array([-1, 1, 1, 1, 1, 1], np.float32)  # flips a target's x offset
LabelledImage = tuple[str, Scene]  # an image's path and its truth


class Example(NamedTuple):
    pixels: np.ndarray  # (160, 240, 3) uint8
    heat: np.ndarray  # (20, 30), 1 at the middle of each object's visible part
    owner: np.ndarray  # (20, 30), the object that a cell should describe, or -1
    objects: np.ndarray  # (objects, 6): the true centre in cells, and four attribute indices
    gains: np.ndarray  # (3,) from `light_gains`


def attribute_loss(logits: Tensor, truth: Tensor, sizes: list[int] = ATTRIBUTE_SIZES) -> Tensor:
    """(N, sum(sizes)) and (N, len(sizes)) -> (N,)."""
    losses = [
        F.cross_entropy(part, truth[:, k], reduction="none", label_smoothing=0.01)
        for k, part in enumerate(logits.split(sizes, -1))
    ]
    return torch.stack(losses).sum(0)


class CellTask(Task):
    def __init__(self, train: Sequence[LabelledImage], validation: Sequence[LabelledImage], start: Path | None) -> None:
        super().__init__()
        self.net = load_weights(start, SceneNet()).cells.train() if start else CellNet()
        self.net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.examples = [_example(*image) for image in tqdm(train, "Reading images")]
        self.held_out = [_example(*image) for image in validation]

    def draw(self, rng: np.random.Generator, size: int) -> tuple[Tensor, Tensor, Tensor]:
        chosen = [self.examples[k] for k in rng.integers(len(self.examples), size=size)]
        pixels, heat, targets = (np.stack(part) for part in zip(*(_crop(one, rng) for one in chosen), strict=True))
        inputs = roughened(pixels, [one.gains for one in chosen], rng, zoom=2)
        return degrade(inputs), torch.from_numpy(heat), torch.from_numpy(targets)

    def forward(self, batch: tuple[Tensor, Tensor, Tensor]) -> dict[str, Tensor]:
        pixels, heat, targets = batch
        outputs = self.net(pixels)[0].permute(0, 2, 3, 1).float()
        logits, peaks = outputs[..., 0], heat == 1
        p = logits.sigmoid()
        # CenterNet's focal loss.
        focal = torch.where(peaks, (1 - p) ** 2 * F.logsigmoid(logits), (1 - heat) ** 4 * p**2 * F.logsigmoid(-logits))
        owned = targets[..., 2] >= 0
        outputs, targets, weight = outputs[owned], targets[owned], heat[owned] + 0.03
        weight = weight / weight.sum().clamp(min=1)
        return {
            "centres": -focal.sum() / peaks.sum().clamp(min=1),
            "offsets": weight @ (outputs[:, 1:3] - targets[:, :2]).abs().sum(-1),
            "attributes": 1.5 * weight @ attribute_loss(outputs[:, 3:], targets[:, 2:].long()),
        }

    def validate(self) -> dict[str, float]:
        right = found = wanted = 0
        for example in self.held_out:
            cells = self.net.candidates(as_input(example.pixels[None].copy(), example.gains[None]).to(self.device))
            sure = cells.outputs[0, :, 0] > -0.4
            centres = cells.centres[0, sure].cpu().numpy() * GRID[::-1]
            attributes = choices(cells.outputs[0, sure, 3:]).cpu().numpy()
            truth = example.objects[np.unique(example.owner[example.heat == 1])]
            near = np.linalg.norm(centres[:, None] - truth[:, :2], axis=-1) < 1.25
            right += int((near & (attributes[:, None] == truth[:, 2:]).all(-1)).any(0).sum())
            found, wanted = found + len(centres), wanted + len(truth)
        return {"F1": 2 * right / (found + wanted)}

    def save(self, out: Path, scores: dict[str, float]) -> None:
        save_part(out, "cells", self.net, {"validation": scores})


def _example(path: str, scene: Scene) -> Example:
    mask = object_mask(scene)  # (80, 120): four samples to a cell's side
    owner = mask[2::4, 2::4].copy()
    heat = np.zeros(GRID, np.float32)
    rows, cols = np.indices(GRID) + 0.5
    for index, item in enumerate(scene.objects):
        if item.visible:
            y, x = (np.argwhere(mask == index).mean(0) + 0.5) / 4
            bump = np.exp(-((rows - y) ** 2 + (cols - x) ** 2) / (0.7 + item.pixels / 4000)).astype(np.float32)
            bump[int(y), int(x)] = 1
            owner[(bump > heat) & ((bump == 1) | ((bump > 0.25) & (owner < 0)))] = index
            heat = np.maximum(heat, bump)
    to_cells = GRID[1] / FRAME[0]
    objects = [[*(to_cells * np.array(scene.pixel(item))), *item.attribute_indices] for item in scene.objects]
    pixels = resized(load_image(path)[0])
    return Example(pixels, heat, owner, np.array(objects, np.float32), light_gains(pixels))


def _crop(example: Example, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pixels, heat, and per cell the offset and attributes of its owner (-1 without one)."""
    around = example.objects[rng.integers(len(example.objects)), 1::-1] + rng.uniform(-4, 4, 2)
    top, left = np.clip(around - np.array(CROP) / 2, 0, np.subtract(GRID, CROP)).astype(int)
    window = np.s_[top : top + CROP[0], left : left + CROP[1]]
    pixels = example.pixels[top * STRIDE : (top + CROP[0]) * STRIDE, left * STRIDE : (left + CROP[1]) * STRIDE]
    heat, owner = example.heat[window], example.owner[window]
    targets = example.objects[owner]
    targets[..., :2] -= np.indices(CROP)[::-1].transpose(1, 2, 0) + np.array([left, top]) + 0.5
    targets[owner < 0] = -1
    if rng.random() < 0.35:
        pixels, heat, targets = pixels[:, ::-1], heat[:, ::-1], targets[:, ::-1] * MIRROR
    if rng.random() < 0.15:
        pixels = compressed(pixels, rng)
    return pixels, heat, targets
