"""One row of the decoder's memory for each sentence: our reading of the paper's "all sentence features, concatenated".

A row holds the sentence, its ITDA results, and how it differs from its twin in the other image. The comparison is our
addition. Axes: B batch, S sentences of one image, R = S + T of both, H heads, N cells, W width.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn

from cortex.models.attention import Attention
from cortex.models.config import ModelConfig
from cortex.models.detectors.base import Both
from cortex.models.itda import Alignment, Text
from cortex.models.twins import NEVER, Drift, TwinFinder

MEASURES = 12
LINKS = 6
LINK_WIDTH = 16
GLANCE, GLANCE_REACH = 24, 0.13  # channels; in half heights of the image


class Rows(NamedTuple):
    values: Tensor  # (B, R, W): the before image's sentences, then the after image's
    twins: Tensor  # (B, S + 1, T + 1) log-chances


class RowLayer(nn.Module):
    """Self-attention over the sentences of both images, which also reads how each two are linked."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width, heads = config.width, 2 * config.heads
        self.attention = Attention(width, heads, output=True)
        self.link_scores, self.link_values = nn.Linear(LINK_WIDTH, heads), nn.Linear(heads * LINK_WIDTH, width)
        hidden = config.feed_forward
        self.mlp = nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width))
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, rows: Tensor, links: Tensor, mask: Tensor) -> Tensor:
        """`links` is (B, R, R, LINK_WIDTH)."""
        queries, keys, values = self.attention.project(self.norm1(rows))
        scores = queries @ keys.mT * self.attention.scale + self.link_scores(links).permute(0, 3, 1, 2)
        weights = scores.masked_fill(~mask[:, None, None], NEVER).softmax(-1)  # (B, H, R, R)
        linked = (weights.transpose(1, 2) @ links).flatten(2)
        rows = rows + self.attention.join(weights @ values) + self.link_values(linked)
        return rows + self.mlp(self.norm2(rows))


class SentenceRows(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.width
        self.twins = TwinFinder(width)
        self.aligned = nn.Linear(2 * width, width) if config.itda else None
        self.glance = nn.Sequential(nn.Linear(width, GLANCE), nn.ReLU()) if config.itda else None
        self.compared = nn.Sequential(
            nn.Linear(2 * width + MEASURES + (2 * GLANCE + 1) * bool(config.itda), 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, width),
        )
        self.link = nn.Sequential(nn.Linear(LINKS, LINK_WIDTH), nn.ReLU())
        self.layers = nn.ModuleList(RowLayer(config) for _ in range(2))
        self.norm = nn.LayerNorm(width)

    def forward(self, before: Text, after: Text, alignment: Alignment | None, grids: Both, coordinates: Both) -> Rows:
        """`coordinates` (B, N, 2) are those of the cells of `grids`. Without ITDA, no sentence has a place."""
        texts = before, after
        if alignment:
            first, second = map(_centre_and_spread, alignment.static_maps, coordinates)
        else:
            first, second = ((t.vectors[..., :2] * 0, t.vectors[..., 0] * 0) for t in texts)
        places, spreads = (first[0], second[0]), (first[1], second[1])
        twins = self.twins(before, after, places, spreads)

        sides, sights = [], [self.glance(grid) for grid in grids] if self.glance else []
        for k, text in enumerate(texts):
            chances = twins.chances[k]
            difference = chances @ texts[1 - k].vectors - chances.sum(-1, keepdim=True) * text.vectors
            measures = _measures(k, chances, places, spreads, twins.drifts[k])
            if alignment:
                # What lies where the thing should be tells one that is gone from one that is hidden, or undescribed.
                here, there = _around(places[k], coordinates[k]), _around(twins.drifts[k].expected, coordinates[1 - k])
                found = (there * alignment.dynamic_maps[1 - k]).sum(-1, keepdim=True)
                measures = torch.cat([measures, here @ sights[k], there @ sights[1 - k], 10 * found], -1)
            row = text.vectors + self.compared(torch.cat([text.vectors, difference, measures], -1))
            if alignment and self.aligned:  # eq. 1 and eq. 5, before their means
                row = row + self.aligned(torch.cat([alignment.own[k], alignment.other[k]], -1)) / 8
            sides.append(row)
        rows, mask = torch.cat(sides, 1), torch.cat([before.mask, after.mask], 1)
        links = self.link(self._links(texts, places, twins.drifts, twins.chances))
        for layer in self.layers:
            rows = layer(rows, links, mask)
        return Rows(self.norm(rows), twins.log_chances)

    def _links(self, texts: tuple[Text, Text], places: Both, drifts: tuple[Drift, Drift], chances: Both) -> Tensor:
        """(B, R, R, LINKS): offset, distance, whether of one image, chance of being twins, likeness of the words."""
        meanings = [self.twins.meaning(text.vectors) for text in texts]

        def block(k: int, other: int) -> Tensor:
            offsets = 3 * (places[other][:, None] - (places[k] if k == other else drifts[k].expected)[:, :, None])
            distance = (offsets.square().sum(-1) + 0.05).log() / 2
            alike = (-(meanings[k][:, :, None] - meanings[other][:, None]).square().sum(-1)).exp()
            twin = torch.zeros_like(alike) if k == other else chances[k]
            rest = torch.stack([distance, torch.full_like(alike, k == other), twin, alike], -1)
            return torch.cat([offsets, 2 * rest], -1)

        return torch.cat([torch.cat([block(k, other) for other in range(2)], 2) for k in range(2)], 1)


def _around(places: Tensor, coordinates: Tensor) -> Tensor:
    """(B, S, N): weights on the cells near each place."""
    return (-(torch.cdist(places.detach(), coordinates) / GLANCE_REACH).square() / 2).exp() / 2


def _centre_and_spread(maps: Tensor, coordinates: Tensor) -> Both:
    centres = maps @ coordinates
    return centres, ((maps @ coordinates.square()) - centres.square()).sum(-1).clamp(min=0)


def _measures(k: int, chances: Tensor, places: Both, spreads: Both, drift: Drift) -> Tensor:
    """(B, S, MEASURES) for the sentences of image k."""
    found = chances.sum(-1, keepdim=True)
    residual = chances @ places[1 - k] - found * drift.expected
    sizes = [residual.square().sum(-1), spreads[k], (chances * spreads[1 - k][:, None]).sum(-1), drift.doubt / 30]
    logs = (torch.stack(sizes, -1) * 200).log1p()
    side = torch.full_like(found, 2 * k - 1)
    return torch.cat([side, 4 * (1 - found), 2 * places[k], 2 * drift.expected, 6 * residual, logs], -1)
