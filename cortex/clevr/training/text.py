"""Teaches the bundled text encoder to read sentences, and the shorter phrases that people type."""

from __future__ import annotations

from pathlib import Path
from random import Random

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cortex.clevr import grammar
from cortex.clevr.claims import VALUES
from cortex.clevr.graph import ATTRIBUTES, RELATIONS
from cortex.clevr.text_encoder import SLOTS, SentenceNet
from cortex.models.vocabulary import Vocabulary
from cortex.parts.weights import save_part
from cortex.training.loop import Task

OPENINGS = ("the", "the", "a", "there is a", "")
LINKS = ("is", "is", "that is", "")
UNKNOWN = "unknownword"
SPELLINGS = {value: [word for word in VALUES if VALUES[word][1] == value] for _, value in VALUES.values()}


def draw_sentence(random: Random) -> tuple[str, list[int]]:
    """A sentence, and its class in each of SLOTS."""

    def phrase() -> tuple[list[str], list[str | None]]:
        keep = random.choice((1.0, 0.6, 0.3))
        said = [random.choice(values) if random.random() < keep else None for values in ATTRIBUTES.values()]
        words = [random.choice(SPELLINGS[value]) for value in said[:-1] if value]
        if random.random() < 0.2:
            random.shuffle(words)
        return [*words, random.choice(SPELLINGS[said[-1]] if said[-1] else [*grammar.ANY_SHAPE, ""])], said

    words, said = phrase()
    words.insert(0, random.choice(OPENINGS))
    if random.random() < 0.75:
        relation, (other_words, other) = random.choice(RELATIONS), phrase()
        words += [random.choice(LINKS), random.choice(grammar.RELATION_PHRASES[relation]), random.choice(("the", "a"))]
        words, said = words + other_words, [*said, relation, *other]
    while random.random() < 0.2:
        words.insert(random.randrange(len(words) + 1), UNKNOWN)
    said += [None] * (len(SLOTS) - len(said))
    return " ".join(words), [
        values.index(value) if value else len(values) for values, value in zip(SLOTS, said, strict=True)
    ]


class TextTask(Task):
    def __init__(self) -> None:
        super().__init__()
        phrases = [phrase for group in grammar.RELATION_PHRASES.values() for phrase in group]
        self.net = SentenceNet(Vocabulary.of([*VALUES, *grammar.ANY_SHAPE, *OPENINGS, *LINKS, *phrases]))

    def draw(self, rng: np.random.Generator, size: int) -> tuple[Tensor, Tensor]:
        random = Random(int(rng.integers(2**62)))
        sentences, classes = zip(*(draw_sentence(random) for _ in range(size)), strict=True)
        return self.net.tokens(sentences), torch.tensor(classes)

    def forward(self, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
        losses = [F.cross_entropy(logits, batch[1][:, k]) for k, logits in enumerate(self.net(batch[0]))]
        return {"slots": torch.stack(losses).mean()}

    def validate(self) -> dict[str, float]:
        tokens, classes = self.draw(np.random.default_rng(2**40), 2000)
        read = torch.stack([logits.argmax(-1) for logits in self.net(tokens.to(self.device))], -1).cpu()
        return {"sentences right": float((read == classes).all(1).float().mean())}

    def save(self, out: Path, scores: dict[str, float]) -> None:
        save_part(out, "text", self.net, {"validation": scores, "vocabulary": self.net.vocabulary.words})
