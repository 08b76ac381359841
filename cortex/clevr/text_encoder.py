"""The bundled text encoder, which reads what a sentence says about CLEVR's attributes and relations."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from cortex.clevr.graph import ATTRIBUTES, RELATIONS
from cortex.models.vocabulary import PAD, Vocabulary, split_words
from cortex.parts.weights import load_weights, read_config, weights_digest

# What a sentence can say: its subject's attributes, a relation, and the other object's attributes.
SLOTS = (*ATTRIBUTES.values(), RELATIONS, *ATTRIBUTES.values())
MAX_TOKENS = 40


class SentenceNet(nn.Module):
    """A GRU that reads a sentence into SLOTS. Each slot has one more class, for "not said"."""

    def __init__(self, vocabulary: Vocabulary, width: int = 64) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.embed = nn.Embedding(len(vocabulary), width // 2)
        self.gru = nn.GRU(width // 2, width, batch_first=True)
        self.head = nn.Linear(width, sum(len(values) + 1 for values in SLOTS))

    def tokens(self, sentences: Sequence[str]) -> Tensor:
        length = min(MAX_TOKENS, 2 * max(len(sentence.split()) for sentence in sentences) + 2)
        tokens = torch.tensor([self.vocabulary.encode(sentence, length) for sentence in sentences])
        return tokens[:, : int((tokens != PAD).sum(1).max())]

    def forward(self, tokens: Tensor) -> tuple[Tensor, ...]:
        """(B, L) -> logits (B, values + 1) for each slot, read off at END."""
        states, _ = self.gru(self.embed(tokens))
        logits = self.head(states)[torch.arange(len(tokens)), (tokens != PAD).sum(1) - 1]
        return tuple(logits.split([len(values) + 1 for values in SLOTS], -1))


class SmallTextEncoder:
    channels = sum(len(values) for values in SLOTS)

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        """It is so small that it stays on the CPU."""
        self.id = f"text-{weights_digest(folder)}"
        self.net = load_weights(folder, SentenceNet(Vocabulary(read_config(folder, "text")["vocabulary"])))

    @torch.inference_mode()
    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        if not sentences:
            return np.zeros((0, self.channels), np.float32)
        return torch.cat([slot.softmax(-1)[:, :-1] for slot in self.net(self.net.tokens(sentences))], -1).numpy()

    def unknown_words(self, sentences: Sequence[str]) -> list[str]:
        words = dict.fromkeys(word for sentence in sentences for word in split_words(sentence))
        return [word for word in words if word.isalnum() and word not in self.net.vocabulary.words]
