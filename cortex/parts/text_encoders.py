"""Text encoders give one frozen vector for each sentence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch

from cortex.errors import require
from cortex.parts.devices import on_accelerator
from cortex.parts.hub import hub_errors

BERT = "google-bert/bert-base-uncased"


class TextEncoder(Protocol):
    id: str
    channels: int

    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        """(sentences, channels)."""

    def unknown_words(self, sentences: Sequence[str]) -> list[str]:
        return []


class BertEncoder(TextEncoder):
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
