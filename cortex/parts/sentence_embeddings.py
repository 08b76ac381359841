"""Sentence embeddings, for the Similarity metric."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch

from cortex.errors import require
from cortex.parts.hub import hub_errors

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MAX_TOKENS = 256  # the model's own limit in sentence-transformers
BATCH_SIZE = 64


def embed(sentences: Sequence[str]) -> np.ndarray:
    """(sentences, channels), of unit length: the mean of the last hidden states, as the model was trained."""
    tokenizer, model = _load(MODEL)
    batches = []
    for start in range(0, len(sentences), BATCH_SIZE):
        batch = list(sentences[start : start + BATCH_SIZE])
        inputs = tokenizer(batch, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
        with torch.inference_mode():
            states = model(**inputs).last_hidden_state
        sums = (states * inputs["attention_mask"][..., None]).sum(1)
        batches.append(torch.nn.functional.normalize(sums).numpy())
    return np.concatenate(batches)


@cache
def _load(name: str) -> tuple[Any, Any]:
    transformers = require("transformers", "paper", "The Similarity metric")
    with hub_errors(name):
        return transformers.AutoTokenizer.from_pretrained(name), transformers.AutoModel.from_pretrained(name).eval()
