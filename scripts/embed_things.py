"""Writes SigLIP's vector for each thing that the spotter can name: python -m scripts.embed_things"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import safetensors.numpy
import torch
from tokenizers import Tokenizer
from transformers import SiglipTextModel

from cortex.extras.spotter.captions import with_article
from cortex.extras.spotter.download import NAMER
from cortex.extras.spotter.namer import THING_VECTORS, known_things
from cortex.files import atomic

LENGTH, PAD = 64, 1  # SigLIP reads its last position, so every phrase is padded as in its training


@torch.inference_mode()
def vectors_of(things: Sequence[str]) -> np.ndarray:
    """(things, 768) int8. Only a row's direction counts."""
    model = SiglipTextModel.from_pretrained(NAMER).eval()
    tokenizer = Tokenizer.from_pretrained(NAMER)
    tokenizer.enable_padding(length=LENGTH, pad_id=PAD)
    phrases = [f"a photo of {with_article(thing)}".lower() for thing in things]
    tokens = torch.tensor([tokenizer.encode(phrase).ids for phrase in phrases])
    vectors = torch.cat([model(batch).pooler_output for batch in tokens.split(32)])
    return (127 * vectors / vectors.abs().amax(1, keepdim=True)).round().to(torch.int8).numpy()


if __name__ == "__main__":
    with atomic(THING_VECTORS) as scratch:
        vectors = vectors_of([entry.phrase for entry in known_things()])
        safetensors.numpy.save_file({"vectors": vectors}, scratch)
