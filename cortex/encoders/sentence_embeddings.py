"""Sentence embeddings, for the Similarity metric."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cortex.encoders.hub import shared_model
from cortex.encoders.text_encoders import MINI_LM, PooledEncoder

MODEL = MINI_LM


def embed(sentences: Sequence[str]) -> np.ndarray:
    """(sentences, channels), of unit length."""
    vectors = shared_model(PooledEncoder, MODEL, "cpu").encode(sentences)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
