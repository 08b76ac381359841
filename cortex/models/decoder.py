"""The transformer decoder. Its layers come from the detector, because each paper has its own.

Axes: B batch, L tokens, R rows of the memory, H heads, W width, V vocabulary.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.models.attention import attention_map
from cortex.models.config import ModelConfig
from cortex.models.vocabulary import END, PAD, START, UNK


class Memory(NamedTuple):
    rows: Tensor  # (B, R, W)
    bias: Tensor | None  # (B, 1, 1, R), added to the scores; it hides rows of padding


class LayerOutput(NamedTuple):
    hidden: Tensor  # (B, L, W)
    scores: Tensor  # (B, H, L, R), of the attention to the memory
    for_losses: tuple[Tensor, ...] = ()


class Generated(NamedTuple):
    tokens: Tensor  # (B, L): START, words, zeros
    log_probabilities: Tensor  # (B, steps, V); row p is about the token at p + 1
    attention: Tensor  # (B, steps, R), in the last layer


def sinusoids(length: int, width: int) -> Tensor:
    angles = torch.arange(length, dtype=torch.float64)[:, None] * 1e4 ** (-torch.arange(0, width, 2).double() / width)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1).float()


def next_token_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Mean cross-entropy of position p against the target at p + 1, pads left out."""
    return F.cross_entropy(logits[:, :-1].flatten(0, 1).float(), targets[:, 1:].flatten(), ignore_index=PAD)


class Decoder(nn.Module):
    """A layer is called as `layer(hidden, memory, mask, cache)` and returns a LayerOutput."""

    positions: Tensor

    def __init__(self, config: ModelConfig, layers: Sequence[nn.Module], word_norm: nn.Module) -> None:
        super().__init__()
        self.embed = nn.Embedding(config.vocabulary_size, config.word_width)
        self.register_buffer("positions", sinusoids(config.max_length, config.word_width), persistent=False)
        self.project = nn.Linear(config.word_width, config.width)
        self.dropout = nn.Dropout(config.dropout)
        self.word_norm = word_norm
        self.layers = nn.ModuleList(layers)
        self.logit = nn.Linear(config.width, config.vocabulary_size)

    def forward(self, tokens: Tensor, memory: Tensor, bias: Tensor | None = None) -> tuple[Tensor, LayerOutput]:
        """Teacher forcing: logits (B, L, V) and the last layer's output."""
        length = tokens.shape[1]
        causal = torch.ones(length, length, dtype=torch.bool, device=tokens.device).tril()
        return self._run(
            tokens, 0, Memory(memory, bias), causal & (tokens != PAD)[:, None, None], [None] * len(self.layers)
        )

    def greedy(self, memory: Tensor, bias: Tensor | None = None) -> Generated:
        """One new position a step, with the keys and values of the earlier ones cached."""
        tokens = memory.new_zeros((len(memory), len(self.positions)), dtype=torch.long)
        tokens[:, 0] = START
        ended = torch.zeros_like(tokens[:, 0], dtype=torch.bool)
        caches: list[list[Tensor]] = [[] for _ in self.layers]
        all_logits, scores = [], []
        for position in range(tokens.shape[1] - 1):
            logits, last = self._run(tokens[:, position, None], position, Memory(memory, bias), None, caches)
            logits[..., UNK] = -torch.inf
            choice = logits[:, 0].argmax(-1)
            ended |= choice == END
            tokens[:, position + 1] = choice.masked_fill(ended, PAD)
            all_logits.append(logits)
            scores.append(last.scores)
            if ended.all():
                break
        return Generated(tokens, torch.cat(all_logits, 1).float().log_softmax(-1), attention_map(torch.cat(scores, 2)))

    def _run(
        self, tokens: Tensor, start: int, memory: Memory, mask: Tensor | None, caches: Sequence[list[Tensor] | None]
    ) -> tuple[Tensor, LayerOutput]:
        words = self.embed(tokens) + self.positions[start : start + tokens.shape[1]]
        hidden = self.word_norm(self.dropout(self.project(words)))
        for layer, cache in zip(self.layers, caches, strict=True):
            last = layer(hidden, memory, mask, cache)
            hidden = last.hidden
        return self.logit(hidden), last
