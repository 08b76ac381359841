"""Teaches the describer's second look, on close-ups that it renders for itself."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from cortex.clevr.describer.closeups import FOLDER, READ, SIDE, CloseupNet
from cortex.clevr.describer.scene_net import CellNet, choices
from cortex.clevr.scenes.closeups import WINDOW, closeups
from cortex.clevr.training.cells import attribute_loss
from cortex.encoders.pixels import as_input
from cortex.encoders.weights import load_weights, read_config, save_part
from cortex.training.imitator.augment import compressed, degrade, roughened, shrunk
from cortex.training.loop import Task

MARGIN = (WINDOW - SIDE) // 2
HELD_OUT_SHARE = 1 / 30
Batch = tuple[Tensor, Tensor, Tensor]  # pixels (B, 3, SIDE, SIDE), marks (B, 2), color, material and shape (B, 3)


class CloseupTask(Task):
    def __init__(self, cells: Path, folder: Path, count: int, start: Path | None) -> None:
        super().__init__()
        read_config(cells, "cells")
        self.net = CloseupNet(load_weights(cells, CellNet()).train())
        if start:
            load_weights(start / FOLDER, self.net).train()
        self.net.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.examples = closeups(folder, count, seed=0)
        self.held_out = closeups(folder, max(2, round(count * HELD_OUT_SHARE)), seed=1)

    def draw(self, rng: np.random.Generator, size: int) -> Batch:
        chosen = rng.integers(len(self.examples.pixels), size=size)
        crops = [_crop(self.examples.pixels[k], self.examples.marks[k], rng) for k in chosen]
        pixels, marks = (np.stack(part) for part in zip(*crops, strict=True))
        truth = self.examples.attributes[chosen, 1:]
        # A close-up does not show the whole floor, so its balance is a guess.
        balances = list(rng.uniform(0.88, 1.15, (size, 1)).repeat(3, 1).astype(np.float32))
        inputs = roughened(pixels, balances, rng)
        return degrade(inputs), torch.from_numpy(marks).float(), torch.from_numpy(truth)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        pixels, marks, truth = batch
        return {"attributes": attribute_loss(self.net(pixels, marks).float(), truth, READ).mean()}

    def validate(self) -> dict[str, float]:
        pixels, marks, truth = self.held_out
        crops = as_input(pixels[:, MARGIN:-MARGIN, MARGIN:-MARGIN].copy()).to(self.device)
        batches = zip(crops.split(64), torch.from_numpy(marks - MARGIN).to(self.device).split(64), strict=True)
        right = choices(torch.cat([self.net(*batch) for batch in batches]), READ).cpu().numpy() == truth[:, 1:]
        by_name = dict(zip(("color", "material", "shape"), right.mean(0).tolist(), strict=True))
        return {"all right": float(right.all(1).mean()), **by_name}

    def save(self, out: Path, scores: dict[str, float]) -> None:
        save_part(out, "closeups", self.net, {"validation": scores}, half=True)


def _crop(pixels: np.ndarray, mark: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """As the first look would frame it: a little off centre, more so if the object is hidden, and marked by a cell."""
    spread = 1.2 + np.linalg.norm(mark - WINDOW / 2) / 4
    left, top = MARGIN + np.clip(rng.normal(0, spread, 2).round(), -MARGIN, MARGIN).astype(int)
    if rng.random() < 0.12:
        pixels = shrunk(pixels, rng)
    if rng.random() < 0.12:
        pixels = compressed(pixels, rng)
    pixels, mark = pixels[top : top + SIDE, left : left + SIDE], mark - (left, top) + rng.uniform(-9, 9, 2)
    return (pixels[:, ::-1], np.array([SIDE - mark[0], mark[1]])) if rng.random() < 0.3 else (pixels, mark)
