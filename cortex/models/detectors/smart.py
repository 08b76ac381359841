"""SMART (Tu et al., TPAMI 2024): relation-aware grids, a change map per image, and a part-of-speech switch."""

from __future__ import annotations

from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.models.attention import Attention
from cortex.models.config import ModelConfig
from cortex.models.decoder import LAYERS, Decoder, LayerOutput, next_token_loss
from cortex.models.detectors.base import (
    CellProjection,
    Cells,
    Detection,
    Detector,
    Targets,
    rows_and_columns,
    symmetric_info_nce,
)
from cortex.models.detectors.scorer import EPSILON, ScorerDecoderLayer

STEPS = 7  # an offset along one axis falls into one of these, from far back to far ahead
BUCKETS = STEPS * STEPS
TEMPERATURE = 0.5  # of L_con, as in the release
WORD_CLASSES = 16
STRONG = 5  # SMART's gates drop 0.5 where the rest of the model drops 0.1


class RelativeAttention(nn.Module):
    """Self-attention that knows how far apart two cells are, in 7x7 buckets."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.attention = Attention(config.width, config.heads)
        size = config.width // config.heads
        self.query_table, self.key_table = (nn.Parameter(torch.zeros(size, BUCKETS)) for _ in range(2))
        self.value_table = nn.Parameter(torch.zeros(BUCKETS, size))
        self.norm = nn.LayerNorm(config.width, EPSILON)

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        attention = self.attention
        q = attention.queries(x)
        k, v = attention.keys_and_values(x)
        rows, cols = rows_and_columns(positions, self.config)
        buckets = STEPS * self._step(rows) + self._step(cols)
        buckets = buckets[:, None].expand(-1, attention.heads, -1, -1)  # (B, H, N, N)
        scores = q @ k.mT * attention.scale
        scores = scores + (q @ self.query_table).gather(3, buckets) + (k @ self.key_table).gather(3, buckets).mT
        weights = F.dropout(scores.softmax(-1), self.config.dropout, self.training)
        by_bucket = weights.new_zeros(*weights.shape[:3], BUCKETS).scatter_add(3, buckets, weights)
        return self.norm(x + attention.join_heads(weights @ v + by_bucket @ self.value_table))

    @staticmethod
    def _step(places: Tensor) -> Tensor:
        """(B, N) -> (B, N, N). As in the release, distances of 0, 1, 2 to 3, and 4 or more are told apart."""
        offset = places[:, :, None] - places[:, None]
        distance = torch.where(offset.abs() >= 4, 3, offset.abs().clamp(max=2))
        return offset.sign() * distance + STEPS // 2


class SmartDecoderLayer(ScorerDecoderLayer):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        width = config.width
        self.class_hidden = nn.Linear(width, width)
        self.class_logits = nn.Linear(width, WORD_CLASSES)
        self.class_embed = nn.Linear(WORD_CLASSES, width)
        self.class_norm, self.norm3 = nn.LayerNorm(width, EPSILON), nn.LayerNorm(width, EPSILON)
        self.gate_hidden = nn.Linear(3 * width, 3 * width)
        self.gate = nn.Linear(3 * width, width)
        self.strong_dropout = nn.Dropout(STRONG * config.dropout)

    def weigh(self, words: Tensor, seen: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        drop = self.strong_dropout
        classes = drop(self.class_logits(drop(F.gelu(self.class_hidden(words)))))
        syntax = self.class_norm(drop(self.class_embed(classes.softmax(-1))))
        hidden = self.gate_hidden(torch.cat([words, syntax, seen], -1))
        gate = self.gate(drop(F.gelu(hidden))).sigmoid()
        return self.norm3(gate * seen + seen), (classes,)


class Smart(Detector):
    row_widths = 1
    loss_weights: ClassVar[dict[str, float]] = {"pos": 0.4, "con": 0.1, "map": 0.0025}

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        width = config.width
        self.project = CellProjection(config, positions=False)
        self.project_norm, self.cross_norm = nn.LayerNorm(width, EPSILON), nn.LayerNorm(width, EPSILON)
        self.relations = RelativeAttention(config)
        self.before_token, self.after_token = (nn.Parameter(torch.randn(1, 1, width)) for _ in range(2))
        self.cross = Attention(width, config.heads, config.dropout)
        self.common = nn.Linear(width, width // 2)
        self.gate1, self.context1 = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.gate2, self.context2 = (nn.Linear(width, width) for _ in range(2))
        self.map_hidden = nn.Linear(3 * width, width // 4)
        self.map_norm = nn.GroupNorm(width // 16, width // 4)
        self.map_logit = nn.Linear(width // 4, 1)
        self.dropout, self.strong_dropout = nn.Dropout(config.dropout), nn.Dropout(STRONG * config.dropout)

    def forward(self, before: Cells, after: Cells) -> Detection:
        grids = self.embed(before), self.embed(after)
        a = torch.cat([self.before_token.expand(len(grids[0]), -1, -1), grids[0]], 1)
        b = torch.cat([self.after_token.expand(len(grids[1]), -1, -1), grids[1]], 1)
        a = self.cross_norm(a + self.cross(a, b))
        b = self.cross_norm(b + self.cross(b, a))  # in turn: this reads the new a
        compared = a[:, 1:], b[:, 1:]
        x_before, x_after = self.on_one_grid(*compared)
        map_before, map_after = (self._locate(x, x_after - x_before) for x in (x_before, x_after))
        p_before, p_after = (map_before * x_before).sum(1), (map_after * x_after).sum(1)
        rows = torch.stack([p_before, p_after, p_after - p_before], 1)
        cells = grids[0].shape[1]
        maps = map_before[:, :cells, 0], map_after[:, -cells:, 0]
        tokens = a[:, 0], b[:, 0]
        return Detection((before.positions, after.positions), grids, compared, rows, maps, for_losses=tokens)

    def embed(self, cells: Cells) -> Tensor:
        return self.relations(self.dropout(self.project_norm(self.project(cells))), cells.positions)

    def _locate(self, x: Tensor, delta: Tensor) -> Tensor:
        """(B, N, 1): how much each cell of x belongs to the change."""
        gate = (self.gate1(delta) + self.gate2(x)).sigmoid()
        context = (self.context1(delta) + self.context2(x)).tanh()
        relation = self.strong_dropout(gate) * self.strong_dropout(context)
        hidden = self.map_hidden(torch.cat([x, delta, relation], -1))
        hidden = self.dropout(self.map_norm(hidden.mT).mT).relu()
        return self.map_logit(hidden).sigmoid()

    def build_decoder(self) -> Decoder:
        layers = [SmartDecoderLayer(self.config) for _ in range(LAYERS)]
        return Decoder(self.config, layers, nn.LayerNorm(self.config.width, EPSILON))

    def losses(self, detection: Detection, decoded: LayerOutput, targets: Targets) -> dict[str, Tensor]:
        assert detection.maps is not None
        before, after = (self.common(token) for token in detection.for_losses)
        area = (detection.maps[0].sum(1) + detection.maps[1].sum(1)) / 2
        return {
            "pos": next_token_loss(decoded.for_losses[0], targets.word_classes),
            "con": symmetric_info_nce(before @ after.T / TEMPERATURE),
            "map": (area * targets.changed).sum() / targets.changed.sum().clamp(min=1),
        }


DETECTOR = Smart
