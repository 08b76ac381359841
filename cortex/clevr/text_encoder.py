"""The bundled text encoder. It is trained to read CLEVR's attributes and relations from a sentence in any wording.

Axes: B batch, L tokens, W width.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cortex.clevr.graph import ATTRIBUTES, RELATIONS
from cortex.encoders.text_encoders import TextEncoder
from cortex.encoders.weights import load_weights, part_id, read_config
from cortex.models.vocabulary import END, PAD, START, UNK, Vocabulary, split_words

# What a sentence can say: its subject's attributes, a relation, and the landmark's attributes.
SLOTS = (*ATTRIBUTES.values(), RELATIONS, *ATTRIBUTES.values())
CLASSES = [len(values) + 1 for values in SLOTS]  # the last class of a slot is "not said"
MAX_TOKENS = 60
BATCH = 256
RELATION_SCALE = 0.3  # relations change with the camera, so they count less than the subject
KIND_SCALE = 2.0  # a kind is one channel, where the subject's attributes are four


def words_of(sentence: str) -> list[str]:
    """Commas, colons and semicolons are words. Other marks, such as hyphens and Markdown's stars, only separate."""
    return re.findall(r"[^\W_]+|[,:;]", sentence.lower())


class SlotReader(nn.Module):
    """A bidirectional GRU marks each word's role. Each slot then attends to the words, and classifies what it finds."""

    WIDTH = 64

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.embed = nn.Embedding(len(vocabulary), self.WIDTH)
        self.forwards = nn.GRU(self.WIDTH, self.WIDTH, batch_first=True)
        self.backwards = nn.GRU(self.WIDTH, self.WIDTH, batch_first=True)
        self.mix = nn.Sequential(nn.Linear(3 * self.WIDTH, 2 * self.WIDTH), nn.ReLU())
        self.slot_scores = nn.Linear(2 * self.WIDTH, len(SLOTS), bias=False)
        self.heads = nn.ModuleList(nn.Linear(2 * self.WIDTH, classes) for classes in CLASSES)

    def words(self, sentence: str) -> list[str]:
        return words_of(sentence)

    def forward(self, tokens: Tensor) -> Sequence[Tensor]:
        """(B, L) -> logits (B, classes) for each slot."""
        is_word = tokens != PAD
        # Each sentence is reversed within its own length, so that padding never comes first.
        reverse = (is_word.sum(1, keepdim=True) - 1 - torch.arange(tokens.shape[1], device=tokens.device)).clamp(min=0)
        words = self.embed(tokens)
        from_left, _ = self.forwards(words)
        from_right, _ = self.backwards(self.embed(tokens.gather(1, reverse)))
        from_right = from_right.take_along_dim(reverse[..., None], 1)
        states = self.mix(torch.cat([words, from_left, from_right], -1))  # (B, L, 2W)
        weights = self.slot_scores(states).masked_fill(~is_word[..., None], -torch.inf).softmax(1)
        found = weights.mT @ states  # (B, slots, 2W)
        return [head(found[:, slot]) for slot, head in enumerate(self.heads)]


class TemplateReader(nn.Module):
    """The encoder of checkpoints from releases 0.1 and 0.2: one GRU, which knows the describer's wording."""

    WIDTH = 64
    MAX_WORDS = 38

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.embed = nn.Embedding(len(vocabulary), self.WIDTH // 2)
        self.gru = nn.GRU(self.WIDTH // 2, self.WIDTH, batch_first=True)
        self.head = nn.Linear(self.WIDTH, sum(CLASSES))

    def words(self, sentence: str) -> list[str]:
        return split_words(sentence)[: self.MAX_WORDS]

    def forward(self, tokens: Tensor) -> Sequence[Tensor]:
        states, _ = self.gru(self.embed(tokens))
        at_end = states[torch.arange(len(tokens)), (tokens != PAD).sum(1) - 1]
        return self.head(at_end).split(CLASSES, -1)


def build_reader(config: Mapping[str, Any]) -> SlotReader | TemplateReader:
    vocabulary = Vocabulary(config["vocabulary"])
    return SlotReader(vocabulary) if config.get("reader") == "slots" else TemplateReader(vocabulary)


def tokenize(reader: SlotReader | TemplateReader, sentences: Sequence[str]) -> Tensor:
    """(B, L): START, words, END and padding."""
    ids = reader.vocabulary.ids
    rows = [[START, *(ids.get(word, UNK) for word in reader.words(text)[:MAX_TOKENS]), END] for text in sentences]
    length = max(map(len, rows))
    return torch.tensor([row + [PAD] * (length - len(row)) for row in rows])


class SmallTextEncoder(TextEncoder):
    """A sentence's vector holds the probability of each value of each slot, and of each kind of object."""

    def __init__(self, folder: Path, device: str = "cpu") -> None:
        """It is so small that it stays on the CPU."""
        reader = build_reader(read_config(folder, "text"))
        self.id = part_id("text", folder, __name__)
        self.reader = load_weights(folder, reader)
        self.channels = self._vectors([""]).shape[1]

    def encode(self, sentences: Sequence[str]) -> np.ndarray:
        vectors = np.zeros((len(sentences), self.channels), np.float32)
        for start in range(0, len(sentences), BATCH):
            vectors[start : start + BATCH] = self._vectors(sentences[start : start + BATCH]).numpy()
        return vectors

    def unknown_words(self, sentences: Sequence[str]) -> list[str]:
        words = dict.fromkeys(word for sentence in sentences for word in self.reader.words(sentence))
        return [word for word in words if word.isalnum() and word not in self.reader.vocabulary.ids]

    @torch.inference_mode()
    def _vectors(self, sentences: Sequence[str]) -> Tensor:
        logits = self.reader(tokenize(self.reader, sentences))
        slots = [slot.softmax(-1)[:, :-1] for slot in logits]
        if isinstance(self.reader, TemplateReader):
            return torch.cat(slots, -1)
        subject, relation = slots[: len(ATTRIBUTES)], slots[len(ATTRIBUTES) :]
        return torch.cat([*subject, RELATION_SCALE * torch.cat(relation, -1), KIND_SCALE * _kinds(subject)], -1)


def _kinds(attributes: Sequence[Tensor]) -> Tensor:
    """(B, 96): each combination of size, color, material and shape. Unlike the attributes, it survives a mean.

    An attribute that is not said is shared equally among its values.
    """
    filled = [values + (1 - values.sum(-1, keepdim=True)) / values.shape[-1] for values in attributes]
    return torch.einsum("bs,bc,bm,bh->bscmh", *filled).flatten(1)
