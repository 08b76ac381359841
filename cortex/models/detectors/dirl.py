"""DIRL (Tu et al., ECCV 2024): what cross-attention cannot find in the other image is the change."""

from __future__ import annotations

from typing import ClassVar

import torch
from torch import Tensor, nn

from cortex.models.attention import Attention
from cortex.models.config import ModelConfig
from cortex.models.decoder import LAYERS, Decoder, LayerContext, LayerOutput
from cortex.models.detectors.base import CellProjection, Cells, Detection, Detector, Targets, info_nce, rows_and_columns

CROSS_LAYERS = 2
OFF_DIAGONAL_WEIGHT = 0.003  # in L_dirl, as in the release


class CrossLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.attention = Attention(config.width, config.heads, config.dropout, output=True)
        self.dropout = nn.Dropout(config.dropout)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, x: Tensor, other: Tensor) -> Tensor:
        return self.norm(x + self.dropout(self.attention(x, other)))


class DirlDecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention = Attention(config.width, config.heads, config.dropout, output=True)
        self.cross_attention = Attention(config.width, config.heads, config.dropout, output=True)
        self.linear1 = nn.Linear(config.width, config.feed_forward)
        self.linear2 = nn.Linear(config.feed_forward, config.width)
        self.norm1, self.norm2, self.norm3 = (nn.LayerNorm(config.width) for _ in range(3))
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, h: Tensor, context: LayerContext) -> LayerOutput:
        u = self.norm1(h + self.dropout(context.attend_to_words(self.self_attention, h)))
        seen, scores = context.attend_to_memory(self.cross_attention, u)
        v = self.norm2(u + self.dropout(seen))
        hidden = self.dropout(self.linear1(v).relu())
        h = self.norm3(v + self.dropout(self.linear2(hidden)))
        return LayerOutput(h, scores, (u, v))


def dirl_decoder(config: ModelConfig) -> Decoder:
    word_norm = nn.LayerNorm(config.width) if config.normed_words else nn.Identity()
    return Decoder(config, [DirlDecoderLayer(config) for _ in range(LAYERS)], word_norm)


class Dirl(Detector):
    loss_weights: ClassVar[dict[str, float]] = {"dirl": 0.5, "ccr": 0.3}

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.project = CellProjection(config)
        self.layers = nn.ModuleList(CrossLayer(config) for _ in range(CROSS_LAYERS))
        self.mlp = nn.Sequential(
            nn.Linear(config.width, config.feed_forward),
            nn.ReLU(),
            nn.Dropout(config.dropout),
            nn.Linear(config.feed_forward, config.width),
        )

    def forward(self, before: Cells, after: Cells) -> Detection:
        a, b = grids = self.project(before), self.project(after)
        for layer in self.layers:
            a, b = layer(a, b), layer(b, a)
        differences = grids[0] - a, grids[1] - b
        rows = torch.cat(self.on_one_grid(*differences), -1)
        return Detection((before.positions, after.positions), grids, differences, rows)

    def build_decoder(self) -> Decoder:
        return dirl_decoder(self.config)

    def losses(self, detection: Detection, decoded: LayerOutput, targets: Targets) -> dict[str, Tensor]:
        words, seen = (states.mean(1) for states in decoded.for_losses)
        return {"dirl": self._channel_correlation(detection), "ccr": info_nce(words @ seen.T + seen @ words.T)}

    def _channel_correlation(self, detection: Detection) -> Tensor:
        """L_dirl: a channel should agree with itself across the two images, and with no other channel."""
        before, after = detection.grids
        if self.config.sparse:  # the two images keep different cells, so pair each with the nearest
            here, there = (torch.stack(rows_and_columns(cells, self.config), -1) for cells in detection.positions)
            nearest = torch.cdist(here.float(), there.float()).argmin(-1, keepdim=True)
            after = after.take_along_dim(nearest, 1)
        ys = [self.mlp(grid).flatten(0, 1).float() for grid in (before, after)]
        z_before, z_after = ((y - y.mean(0)) / y.std(0) for y in ys)
        with torch.autocast(before.device.type, enabled=False):  # the sum over rows overflows half precision
            correlation = z_before.T @ z_after / len(z_before)
        diagonal = correlation.diagonal()
        off_diagonal = correlation.square().sum() - diagonal.square().sum()
        return (diagonal - 1).square().sum() + OFF_DIAGONAL_WEIGHT * off_diagonal


DETECTOR = Dirl
