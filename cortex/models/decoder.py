"""The transformer decoder. Its layers come from the detector, because each paper has its own.

Axes: B batch, L tokens, R rows of the memory, H heads, W width, V vocabulary.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.models.attention import Attention, KeysAndValues, appended, attention_map
from cortex.models.config import ModelConfig
from cortex.models.vocabulary import END, PAD, START, UNK

LAYERS = 2  # in all three papers
LONGEST_WAVELENGTH = 10_000.0  # Vaswani et al. (2017), section 3.5


@dataclass
class LayerContext:
    """What one layer attends to. Keys and values are computed once, and kept from one word to the next."""

    memory: Tensor  # (B, R, W)
    memory_bias: Tensor | None  # (B, 1, 1, R), added to the scores; it hides rows of padding
    word_mask: Tensor | None  # (B, 1, L, L): true where a word may attend to another
    _words: KeysAndValues | None = None
    _memory: KeysAndValues | None = None

    def attend_to_words(self, attention: Attention, hidden: Tensor) -> Tensor:
        new = attention.keys_and_values(hidden)
        self._words = appended(self._words, new) if self._words else new
        return attention.attend(hidden, self._words, self.word_mask)

    def attend_to_memory(self, attention: Attention, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The result, and its scores."""
        self._memory = self._memory or attention.keys_and_values(self.memory)
        return attention.attend_with_scores(hidden, self._memory, bias=self.memory_bias)


class LayerOutput(NamedTuple):
    hidden: Tensor  # (B, L, W)
    scores: Tensor  # (B, H, L, R), of the attention to the memory
    for_losses: tuple[Tensor, ...] = ()


class Generated(NamedTuple):
    tokens: Tensor  # (B, L): START, words, zeros
    log_probabilities: Tensor  # (B, steps, V); row p is about the token at p + 1
    attention: Tensor  # (B, steps, R), in the last layer


def sinusoids(length: int, width: int) -> Tensor:
    frequencies = LONGEST_WAVELENGTH ** (-torch.arange(0, width, 2).double() / width)
    angles = torch.arange(length, dtype=torch.float64)[:, None] * frequencies
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1).float()


def next_token_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Mean cross-entropy of position p against the target at p + 1, pads left out."""
    return F.cross_entropy(logits[:, :-1].flatten(0, 1).float(), targets[:, 1:].flatten(), ignore_index=PAD)


class Decoder(nn.Module):
    """A layer is called as `layer(hidden, context)` and returns a LayerOutput."""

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
        word_mask = causal & (tokens != PAD)[:, None, None]
        contexts = [LayerContext(memory, bias, word_mask) for _ in self.layers]
        return self._run(tokens, 0, contexts)

    def greedy(self, memory: Tensor, bias: Tensor | None = None) -> Generated:
        """One new word a step, until every caption has ended."""
        tokens = memory.new_zeros((len(memory), len(self.positions)), dtype=torch.long)
        tokens[:, 0] = START
        ended = torch.zeros_like(tokens[:, 0], dtype=torch.bool)
        contexts = [LayerContext(memory, bias, None) for _ in self.layers]
        all_logits, scores = [], []
        for position in range(tokens.shape[1] - 1):
            logits, last = self._run(tokens[:, position, None], position, contexts)
            logits[..., UNK] = -torch.inf
            choice = logits[:, 0].argmax(-1)
            ended |= choice == END
            tokens[:, position + 1] = choice.masked_fill(ended, PAD)
            all_logits.append(logits)
            scores.append(last.scores)
            if ended.all():
                break
        log_probabilities = torch.cat(all_logits, 1).float().log_softmax(-1)
        return Generated(tokens, log_probabilities, attention_map(torch.cat(scores, 2)))

    def _run(self, tokens: Tensor, start: int, contexts: Sequence[LayerContext]) -> tuple[Tensor, LayerOutput]:
        words = self.embed(tokens) + self.positions[start : start + tokens.shape[1]]
        hidden = self.word_norm(self.dropout(self.project(words)))
        for layer, context in zip(self.layers, contexts, strict=True):
            last = layer(hidden, context)
            hidden = last.hidden
        return self.logit(hidden), last
