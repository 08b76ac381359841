"""Multi-head attention, shared by every detector, ITDA and the decoder.

Axes: B batch, H heads, Q queries, N keys, W width.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class KeysAndValues(NamedTuple):
    keys: Tensor  # (B, H, N, W / H)
    values: Tensor


class Attention(nn.Module):
    """softmax(QKᵀ/√c)V with learned projections, and an output projection if `output` is set."""

    def __init__(self, width: int, heads: int, dropout: float = 0.0, output: bool = False, bias: bool = True) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = dropout
        self.scale = (width // heads) ** -0.5
        self.query = nn.Linear(width, width, bias)
        self.key = nn.Linear(width, width, bias)
        self.value = nn.Linear(width, width, bias)
        self.output = nn.Linear(width, width, bias) if output else nn.Identity()

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        """Queries from x (B, Q, W); keys and values from y (B, N, W)."""
        return self.attend(x, self.keys_and_values(y))

    def queries(self, x: Tensor) -> Tensor:
        return self.split_heads(self.query(x))

    def keys_and_values(self, y: Tensor) -> KeysAndValues:
        return KeysAndValues(self.split_heads(self.key(y)), self.split_heads(self.value(y)))

    def attend(self, x: Tensor, source: KeysAndValues, mask: Tensor | None = None) -> Tensor:
        """By torch's fused kernel, for callers that need no map."""
        dropout = self.dropout if self.training else 0.0
        return self.join_heads(F.scaled_dot_product_attention(self.queries(x), *source, mask, dropout))

    def attend_with_scores(
        self, x: Tensor, source: KeysAndValues, limit: float | None = None, bias: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The output, and the scores (B, H, Q, N) that went into the softmax: clamped to ±`limit`, plus `bias`."""
        scores = (self.queries(x) * self.scale) @ source.keys.mT
        if limit is not None:
            scores = scores.clamp(-limit, limit)
        if bias is not None:
            scores = scores + bias
        weights = F.dropout(scores.softmax(-1), self.dropout, self.training)
        return self.join_heads(weights @ source.values), scores

    def split_heads(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def join_heads(self, x: Tensor) -> Tensor:
        return self.output(x.transpose(1, 2).flatten(2))


def attention_map(scores: Tensor) -> Tensor:
    """(B, H, Q, N) scores -> (B, Q, N): the weights that were used, averaged over heads."""
    return scores.float().softmax(-1).mean(1)


def appended(earlier: KeysAndValues, new: KeysAndValues) -> KeysAndValues:
    return KeysAndValues(torch.cat([earlier.keys, new.keys], 2), torch.cat([earlier.values, new.values], 2))
