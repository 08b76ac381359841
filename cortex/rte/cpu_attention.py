"""Attention as two plain matrix products. In bfloat16 on a CPU, that is faster than torch's fused kernel."""

from __future__ import annotations

import torch
import transformers
from torch import Tensor
from transformers.masking_utils import eager_mask

NAME = "cortex_cpu"
MODEL_TYPES = ("idefics3", "smolvlm")  # whose attention has no further terms


def attention(
    _module: object,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float,
    **_: object,
) -> tuple[Tensor, None]:
    """Queries (B, H, L, D), keys and values (B, G, S, D) and a mask to add (B, 1, L, S) -> (B, L, H, D)."""
    batch, heads, length, width = query.shape
    # The heads that share a key become one longer query, so that no key is copied.
    grouped = (query * scaling).reshape(batch, key.shape[1], -1, width)
    step = batch if length == 1 else 1  # the scores of one image fill the CPU's cache
    mixed = []
    for rows in (slice(start, start + step) for start in range(0, batch, step)):
        scores = grouped[rows] @ key[rows].mT
        if attention_mask is not None:
            scores.view(step, heads, length, -1).add_(attention_mask[rows])
        mixed.append(scores.softmax(-1) @ value[rows])
    return torch.cat(mixed).view(batch, heads, length, width).transpose(1, 2).contiguous(), None


transformers.AttentionInterface.register(NAME, attention)
transformers.AttentionMaskInterface.register(NAME, eager_mask)
