"""Teaches the bundled text encoder to read facts from sentences in many wordings."""

from __future__ import annotations

from pathlib import Path
from random import Random

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cortex.clevr.graph import ATTRIBUTES
from cortex.clevr.sentences import Fact
from cortex.clevr.text_encoder import SLOTS, build_reader, tokenize, words_of
from cortex.clevr.training import wordings
from cortex.encoders.weights import read_config, save_part
from cortex.models.vocabulary import SPECIAL, UNK
from cortex.training.loop import Task
from cortex.training.state import STATE

SHARE_ABOUT_NO_OBJECT = 0.04
DETAIL = (1.0, 1.0, 0.8, 0.5)  # how likely each attribute is to be named; one is drawn for each sentence
FILLER_DROPOUT = 0.08  # of words that carry no fact: they are read as unknown, as those of other writers will be
VALIDATION_SENTENCES = 2000
VALIDATION_SEED = 2**40


def classes_of(fact: Fact) -> list[int]:
    said = [*map(fact.subject.get, ATTRIBUTES), fact.relation, *map(fact.landmark.get, ATTRIBUTES)]
    return [values.index(value) if value else len(values) for values, value in zip(SLOTS, said, strict=True)]


def draw_sentence(random: Random) -> tuple[str, Fact]:
    if random.random() < SHARE_ABOUT_NO_OBJECT:
        return wordings.empty_sentence(random), Fact({})
    fact = wordings.with_less_detail(wordings.random_fact(random), random, random.choice(DETAIL))
    return wordings.reworded(fact, random), fact


class TextTask(Task):
    def __init__(self, out: Path) -> None:
        """A run that resumes in `out` keeps the network and the vocabulary that it started with."""
        super().__init__()
        words = [*SPECIAL, *sorted(set(words_of(wordings.known_text())))]
        self.stored = read_config(out, "text") if (out / STATE).exists() else {"reader": "slots", "vocabulary": words}
        self.net = build_reader(self.stored)
        tables = (wordings.ADJECTIVES, wordings.NOUNS, wordings.PREPOSITIONS, wordings.BESIDE_IT)
        fact_words = {*SPECIAL, *words_of(" ".join(text for table in tables for text in table.values()))}
        self.is_filler = np.array([word not in fact_words for word in self.net.vocabulary.words])

    def draw(self, rng: np.random.Generator, size: int) -> tuple[Tensor, Tensor]:
        random = Random(int(rng.integers(2**62)))
        sentences, facts = zip(*(draw_sentence(random) for _ in range(size)), strict=True)
        tokens = tokenize(self.net, sentences).numpy()
        tokens[self.is_filler[tokens] & (rng.random(tokens.shape) < FILLER_DROPOUT)] = UNK
        return torch.from_numpy(tokens), torch.tensor([classes_of(fact) for fact in facts])

    def forward(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        tokens, classes = batch
        losses = [F.cross_entropy(logits, classes[:, slot]) for slot, logits in enumerate(self.net(tokens))]
        return {"slots": torch.stack(losses).mean()}

    def validate(self) -> dict[str, float]:
        tokens, classes = self.draw(np.random.default_rng(VALIDATION_SEED), VALIDATION_SENTENCES)
        read = torch.stack([logits.argmax(-1) for logits in self.net(tokens.to(self.device))], -1).cpu()
        return {"sentences right": float((read == classes).all(1).float().mean())}

    def save(self, out: Path, scores: dict[str, float]) -> None:
        save_part(out, "text", self.net, self.stored | {"validation": scores}, half=True)
