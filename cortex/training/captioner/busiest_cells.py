"""Most cells show bare ground, so a training step may leave them out. No label is read."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from cortex.models.detectors.base import Both, Cells
from cortex.training.captioner.objective import Batch

JITTER = 0.3  # so that some bare cells are chosen too


def on_busiest_cells(batch: Batch, count: int, rng: np.random.Generator) -> Batch:
    """The batch on the `count` cells of each pair that are least like the batch's mean there, in either image."""
    inputs, truth = batch.inputs, batch.truth
    if count >= inputs.before.features.shape[1]:
        return batch
    features = inputs.before.features, inputs.after.features  # each (B, N, channels)
    mean = features[0].float().mean(0)
    distance = torch.maximum(*(torch.linalg.vector_norm(image - mean, dim=-1) for image in features)).cpu()
    jitter = torch.from_numpy(rng.uniform(1, 1 + JITTER, distance.shape))
    cells = (distance * jitter).topk(count).indices  # (B, count)

    pairs = torch.arange(len(cells))[:, None]
    before, after = (Cells(image[pairs, cells], cells) for image in features)
    if truth:
        change, static, dynamic = (_on_cells(maps, cells) for maps in (truth.change, truth.static, truth.dynamic))
        truth = truth._replace(change=change, static=static, dynamic=dynamic)
    return batch._replace(inputs=inputs._replace(before=before, after=after), truth=truth)


def _on_cells(maps: Both, cells: Tensor) -> Both:
    index = cells if maps[0].dim() == 2 else cells[:, None]
    return maps[0].take_along_dim(index, -1), maps[1].take_along_dim(index, -1)
