"""Text encoders give one frozen vector for each sentence."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from cortex.errors import require
from cortex.models.devices import on_accelerator
from cortex.models.hub import hub_errors
from cortex.models.vocabulary import PAD, Vocabulary
from cortex.models.weights import load_weights, read_config, weights_digest
from cortex.scenes.graph import ATTRIBUTES, RELATIONS

BERT = "google-bert/bert-base-uncased"
# What a sentence can say: its subject's attributes, a relation, and the other object's attributes.
SLOTS = (*ATTRIBUTES.values(), RELATIONS, *ATTRIBUTES.values())
MAX_TOKENS = 40


class TextEncoder(Protocol):
    id: str
    channels: int

    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        """(sentences, channels)."""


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

    def __init__(self, folder: Path) -> None:
        self.id = f"text-{weights_digest(folder)}"
        self.net = load_weights(folder, SentenceNet(Vocabulary(read_config(folder, "text")["vocabulary"])))

    @torch.inference_mode()
    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        if not sentences:
            return np.zeros((0, self.channels), np.float32)
        return torch.cat([slot.softmax(-1)[:, :-1] for slot in self.net(self.net.tokens(sentences))], -1).numpy()


class BertEncoder:
    """The last hidden state at [CLS], not the pooler's output, as in the release."""

    def __init__(self, model: str, device: str) -> None:
        transformers = require("transformers", "paper", "BERT")
        with hub_errors(model):
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(model)
            self.net = transformers.AutoModel.from_pretrained(model).to(device).eval()
        self.id, self.channels, self.device = f"bert-{model}", int(self.net.config.hidden_size), device
        self._run = on_accelerator(self._forward)

    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        batches = [self._run(list(sentences[start : start + 128])) for start in range(0, len(sentences), 128)]
        return np.concatenate([np.zeros((0, self.channels), np.float32), *batches])

    def _forward(self, sentences: list[str]) -> np.ndarray:
        inputs = self.tokenizer(sentences, padding=True, truncation=True, max_length=512, return_tensors="pt")
        with torch.inference_mode():
            return np.asarray(self.net(**inputs.to(self.device)).last_hidden_state[:, 0].float().cpu().numpy())
