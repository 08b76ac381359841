"""SCORER (Tu et al., ICCV 2023): each image is rebuilt from the other, and matched with it token by token."""

from __future__ import annotations

import math
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.models.attention import Attention
from cortex.models.config import ModelConfig
from cortex.models.decoder import LAYERS, Decoder, LayerContext, LayerOutput
from cortex.models.detectors.base import (
    CellProjection,
    Cells,
    Detection,
    Detector,
    Targets,
    info_nce,
    symmetric_info_nce,
)
from cortex.models.vocabulary import PAD

EPSILON = 1e-6  # of LayerNorm, as in the release
MAX_LOGIT_SCALE = math.log(100)  # as in the release


def match(queries: Tensor, keys: Tensor, logit_scale: Tensor) -> Tensor:
    """(B, N, W) twice -> (B, B): the mean similarity of each cell to its best match, in both directions."""
    similarity = torch.einsum("riw,sjw->risj", queries, keys)
    forwards = similarity.max(3).values.mean(1)
    backwards = similarity.max(1).values.mean(2)
    return logit_scale.exp() * (forwards + backwards) / 2


class Reconstruction(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.attention = Attention(config.width, config.heads, config.dropout)
        self.norm = nn.LayerNorm(config.width, EPSILON)
        self.logit_scale = nn.Parameter(torch.ones(()))

    def forward(self, x: Tensor, other: Tensor) -> Tensor:
        return self.norm(x + self.attention(x, other))

    def match(self, x: Tensor, other: Tensor) -> Tensor:
        return match(self.attention.query(x), self.attention.key(other), self.logit_scale)


class BackwardReasoning(nn.Module):
    """CBR: the before image and the caption should together match the after image. Only a loss uses it."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.mix = nn.Linear(2 * config.width, config.width)
        self.attention = Attention(config.width, config.heads, output=True, bias=False)
        self.imagine, self.query, self.key = (nn.Linear(config.width, config.width) for _ in range(3))
        self.logit_scale = nn.Parameter(torch.ones(()))

    def forward(self, before: Tensor, after: Tensor, hidden: Tensor, tokens: Tensor) -> Tensor:
        caption = (hidden * (tokens != PAD)[..., None]).mean(1, keepdim=True)
        z = self.mix(torch.cat([before, caption.expand_as(before)], -1))
        imagined_after = self.imagine(self.attention(z, z))
        return match(self.query(imagined_after), self.key(after), self.logit_scale)


class ScorerDecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention = Attention(config.width, config.heads, config.dropout)
        self.cross_attention = Attention(config.width, config.heads, config.dropout)
        self.linear1, self.linear2 = (nn.Linear(config.width, config.width) for _ in range(2))
        self.norm1, self.norm2, self.output_norm = (nn.LayerNorm(config.width, EPSILON) for _ in range(3))
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, h: Tensor, context: LayerContext) -> LayerOutput:
        u = self.norm1(h + context.attend_to_words(self.self_attention, h))
        seen, scores = context.attend_to_memory(self.cross_attention, u)
        update, for_losses = self.weigh(u, seen)
        g = F.gelu(self.linear1(self.norm2(u + update)))
        return LayerOutput(self.output_norm(g + self.dropout(self.linear2(g))), scores, for_losses)

    def weigh(self, words: Tensor, seen: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        """What to take from the memory. SMART puts its part-of-speech switch here."""
        return seen, ()


class Scorer(Detector):
    loss_weights: ClassVar[dict[str, float]] = {"match": 0.1, "cbr": 0.001}

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.project = CellProjection(config)
        self.first = Reconstruction(config)
        self.first.logit_scale.requires_grad_(False)  # the release stores it, and never uses it
        self.last = Reconstruction(config)
        self.cbr = BackwardReasoning(config)

    def forward(self, before: Cells, after: Cells) -> Detection:
        a, b = grids = self.project(before), self.project(after)
        a, b = self.first(a, b), self.first(b, a)
        compared = self.last(a, b), self.last(b, a)
        rows = torch.cat(self.on_one_grid(*compared), -1)
        return Detection((before.positions, after.positions), grids, compared, rows, for_losses=(a, b))

    def build_decoder(self) -> Decoder:
        layers = [ScorerDecoderLayer(self.config) for _ in range(LAYERS)]
        return Decoder(self.config, layers, nn.LayerNorm(self.config.width, EPSILON))

    def losses(self, detection: Detection, decoded: LayerOutput, targets: Targets) -> dict[str, Tensor]:
        a, b = detection.for_losses
        return {
            "match": (info_nce(self.last.match(a, b)) + info_nce(self.last.match(b, a))) / 2,
            "cbr": symmetric_info_nce(self.cbr(*detection.grids, decoded.hidden, targets.tokens)),
        }

    def constrain(self) -> None:
        for module in (self.last, self.cbr):
            module.logit_scale.data.clamp_(max=MAX_LOGIT_SCALE)


DETECTOR = Scorer
