"""Our addition to the paper's objective: losses that put attention on the object in question.

Each is the negative log of the weight that a map gives to the right cell. Baselines get the change loss too.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cortex.data.views import SIDES
from cortex.models.detectors.base import Both
from cortex.models.itda import Alignment
from cortex.training.corpus import Sample

NOWHERE = -1


class Grounds(NamedTuple):
    """The right cell for each map, or NOWHERE; each field is (on the before image, on the after image)."""

    change: Both  # (B,)
    static: Both  # (B, S)
    dynamic: Both  # (B, S)


def find_grounds(samples: Sequence[Sample]) -> Grounds:
    longest = max(1, *(len(percept.sentences) for sample in samples for percept in sample.percepts))
    change = np.full((2, len(samples)), NOWHERE)
    static, dynamic = np.full((2, 2, len(samples), longest), NOWHERE)
    for b, sample in enumerate(samples):
        assert sample.graph and sample.seen
        for k, side in enumerate(SIDES):
            here, there = sample.seen[k], sample.seen[1 - k]
            if sample.graph.changed(side):
                change[k, b] = _cell_of(sample.graph.index, here.owners)
            for n, slot in enumerate(here.slots[: len(here.percept.sentences)]):
                static[k, b, n] = slot
                if here.owners[slot] != NOWHERE:
                    dynamic[1 - k, b, n] = _cell_of(sample.graph.counterpart(side, here.owners[slot]), there.owners)
    return Grounds(*((torch.from_numpy(cells[0]), torch.from_numpy(cells[1])) for cells in (change, static, dynamic)))


def grounding_losses(change_maps: Both, alignment: Alignment | None, grounds: Grounds) -> dict[str, Tensor]:
    # SMART's maps do not sum to 1, and the decoder's sum to 1 over both images.
    total = (change_maps[0].sum(-1) + change_maps[1].sum(-1))[:, None] + 1e-6
    losses = {"ground change": _miss((change_maps[0] / total, change_maps[1] / total), grounds.change)}
    if alignment:
        losses["ground static"] = _miss(alignment.static_maps, grounds.static)
        losses["ground dynamic"] = _miss(alignment.dynamic_maps, grounds.dynamic) / 2
    return losses


def _cell_of(item: int | None, owners: list[int]) -> int:
    return owners.index(item) if item in owners else NOWHERE


def _miss(maps: Both, cells: Both) -> Tensor:
    weights = []
    for grid, wanted in zip(maps, cells, strict=True):
        wanted = wanted[:, : grid.shape[1]] if wanted.dim() == 2 else wanted
        weights.append(grid.gather(-1, wanted.clamp(min=0)[..., None])[..., 0][wanted != NOWHERE])
    return -(torch.cat(weights) + 1e-4).log().sum() / max(1, sum(map(len, weights)))
