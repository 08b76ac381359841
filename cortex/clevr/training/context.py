"""Teaches the describer's transformer, on the frozen CNN's candidates for whole images."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from cortex.clevr.describer.scene_net import Candidates, SceneNet, choices
from cortex.clevr.graph import FRAME, Scene
from cortex.clevr.training.cells import LabelledImage, attribute_loss
from cortex.data.images.loading import load_image
from cortex.encoders.pixels import light_gains, resized
from cortex.encoders.weights import load_weights, read_config, save_part
from cortex.training.imitator.augment import degrade, roughened
from cortex.training.loop import Task

REACH = 26  # pixels of FRAME between a cell's guess of a centre and the true one
Batch = tuple[Candidates, Tensor]  # truth (B, KEPT, 7): present, four attributes, ground position


def match_objects(scene: Scene, centres: np.ndarray, objectness: np.ndarray, attributes: np.ndarray) -> np.ndarray:
    """For each kept cell, the object that it stands for, or -1. Each object takes its best cell."""
    truth = np.array([[*scene.pixel(item), *item.attribute_indices] for item in scene.objects])
    distance = np.linalg.norm((centres * FRAME)[:, None] - truth[:, :2], axis=-1)
    cost = distance / REACH + (attributes[:, None] != truth[:, 2:]) @ (0.2, 0.8, 0.2, 0.2) - objectness[:, None]
    cost[(distance > REACH) | ~np.array([item.visible for item in scene.objects])] = np.inf
    owners = np.full(len(centres), -1, np.int8)
    while cost.min() < 1.2:
        cell, item = divmod(int(cost.argmin()), len(truth))
        owners[cell], cost[cell], cost[:, item] = item, np.inf, np.inf
    return owners


class ContextTask(Task):
    def __init__(
        self, cells: Path, train: Sequence[LabelledImage], validation: Sequence[LabelledImage], start: Path | None
    ) -> None:
        super().__init__()
        self.net = load_weights(start, SceneNet()).train() if start else SceneNet()
        read_config(cells, "cells")
        load_weights(cells, self.net.cells).requires_grad_(False)
        self.examples, self.held_out = self._look(train), self._look(validation)

    @torch.no_grad()
    def _look(self, images: Sequence[LabelledImage]) -> Batch:
        chunks, truth = [], []
        for start in tqdm(range(0, len(images), 8), "Finding objects", unit_scale=8):
            chunk = images[start : start + 8]
            pixels, rng = np.stack([resized(load_image(path)[0]) for path, _ in chunk]), np.random.default_rng(start)
            inputs = roughened(pixels, list(light_gains(pixels)), rng, zoom=2)
            chunks.append(found := self.net.cells.candidates(degrade(inputs)))
            guesses = choices(found.outputs[..., 3:]).numpy()
            for k, (_, scene) in enumerate(chunk):
                rows = [[1, *item.attribute_indices, *scene.ground_position(item)] for item in scene.objects]
                owners = match_objects(
                    scene, found.centres[k].numpy(), found.outputs[k, :, 0].sigmoid().numpy(), guesses[k]
                )
                truth.append(np.array([*rows, [0] * 7], np.float32)[owners])
        return Candidates(*map(torch.cat, zip(*chunks, strict=True))), torch.from_numpy(np.stack(truth))

    def draw(self, rng: np.random.Generator, size: int) -> Batch:
        (found, truth), chosen = self.examples, torch.from_numpy(rng.integers(len(self.examples[1]), size=size))
        found = Candidates(*(part[chosen] for part in found))
        return found._replace(hidden=F.dropout(found.hidden, 0.05)), truth[chosen]

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        found, truth = batch
        readings, present = self.net.context(found), truth[..., 0] == 1
        return {
            "objects": 3 * F.binary_cross_entropy_with_logits(readings.objectness, truth[..., 0]),
            "attributes": attribute_loss(readings.attributes[present], truth[present][:, 1:5].long()).mean(),
            "ground": F.smooth_l1_loss(readings.ground[present], truth[present][:, 5:], beta=0.1),
        }

    def validate(self) -> dict[str, float]:
        found = Candidates(*(part.to(self.device) for part in self.held_out[0]))
        truth = self.held_out[1].to(self.device)
        readings, present = self.net.context(found), truth[..., 0] == 1
        said = readings.objectness > 0
        right = said & present & (choices(readings.attributes) == truth[..., 1:5]).all(-1)
        error = (readings.ground - truth[..., 5:])[present].norm(dim=-1).mean()
        return {"F1 on kept cells": float(2 * right.sum() / (said.sum() + present.sum())), "ground error": float(error)}

    def save(self, out: Path, scores: dict[str, float]) -> None:
        save_part(out, "backbone", self.net, {"balanced": True, "validation": scores}, half=True)
