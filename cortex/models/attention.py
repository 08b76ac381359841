"""Multi-head attention, shared by every detector, ITDA and the decoder.

Axes: B batch, H heads, Q queries, N keys, W width.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SHORT = 32  # up to this many keys, plain products train twice as fast as the fused kernel on a CPU


class Attention(nn.Module):
    """softmax(QKᵀ/√c)V with learned projections, and an output projection if `output` is set."""

    def __init__(self, width: int, heads: int, dropout: float = 0.0, output: bool = False, bias: bool = True) -> None:
        super().__init__()
        self.heads, self.dropout, self.scale = heads, dropout, (width // heads) ** -0.5
        self.query = nn.Linear(width, width, bias)
        self.key = nn.Linear(width, width, bias)
        self.value = nn.Linear(width, width, bias)
        self.output = nn.Linear(width, width, bias) if output else nn.Identity()

    def forward(self, x: Tensor, y: Tensor, mask: Tensor | None = None, cache: list[Tensor] | None = None) -> Tensor:
        """Queries from x (B, Q, W), keys and values from y (B, N, W). `cache` keeps those of earlier calls."""
        keys, values = self.split(self.key(y)), self.split(self.value(y))
        if cache:
            keys, values = torch.cat([cache[0], keys], 2), torch.cat([cache[1], values], 2)
        if cache is not None:
            cache[:] = keys, values
        return self.attend(self.split(self.query(x)), keys, values, mask)

    def project(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Queries, keys and values, each (B, H, N, W / H)."""
        return self.split(self.query(x)), self.split(self.key(x)), self.split(self.value(x))

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> Tensor:
        dropout = self.dropout if self.training else 0.0
        if not self.training or keys.shape[2] > SHORT:
            return self.join(F.scaled_dot_product_attention(queries, keys, values, mask, dropout))
        scores = keys @ (queries * self.scale).mT  # (B, H, N, Q)
        scores = scores if mask is None else scores.masked_fill(~mask.mT, -torch.inf)
        return self.join(F.dropout(scores.softmax(-2), dropout).mT @ values)

    def with_scores(
        self, x: Tensor, y: Tensor, limit: float | None = None, bias: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The output, and the scores (B, H, Q, N) that went into the softmax, clamped to ±`limit`, plus `bias`.

        With few queries and many keys, it is cheaper to carry the queries back through the key projection,
        and to project the weighted sum, than to project every key and value. The result is the same.
        """
        queries = self.split(self.query(x)) * self.scale
        batch, heads, count, size = queries.shape
        few = 2 * count < y.shape[1] and not self.training
        if few:
            probes = torch.einsum("bhqc,hcw->bhqw", queries, self.key.weight.view(heads, size, -1))
            scores = (probes.reshape(batch, heads * count, -1) @ y.mT).view(batch, heads, count, -1)
            scores = scores + queries @ self.key.bias.view(heads, size, 1)
        else:
            scores = queries @ self.split(self.key(y)).mT
        if limit is not None:
            scores = scores.clamp(-limit, limit)
        if bias is not None:
            scores = scores + bias
        weights = F.dropout(scores.softmax(-1), self.dropout, self.training)
        if not few:
            return self.join(weights @ self.split(self.value(y))), scores
        pooled = (weights.flatten(1, 2) @ y).view(batch, heads, count, -1)
        values = torch.einsum("bhqw,hcw->bhqc", pooled, self.value.weight.view(heads, size, -1))
        return self.join(values + self.value.bias.view(heads, 1, size)), scores

    def split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def join(self, x: Tensor) -> Tensor:
        return self.output(x.transpose(1, 2).flatten(2))


def attention_map(scores: Tensor) -> Tensor:
    """(B, H, Q, N) scores -> (B, Q, N): the weights that were used, averaged over heads."""
    return scores.float().softmax(-1).mean(1)
