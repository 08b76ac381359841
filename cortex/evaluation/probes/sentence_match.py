"""Do a system's ITDA maps follow its sentences? A check that needs no label.

Attention that has found what a sentence names scores the sentence higher on its own image than on another.
"""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from functools import cached_property
from itertools import chain
from random import Random
from typing import NamedTuple

import numpy as np

from cortex.data.dataset import Dataset, Pair
from cortex.data.inputs import SIDES, InputPair
from cortex.evaluation.metrics.splits import scored_split
from cortex.evaluation.probes.sampling import pairs_digest, result_key, scene_of
from cortex.explanation import SentenceScores, System
from cortex.systems.runner import Runner
from cortex.systems.split_run import BatchedRun, usable_pairs

CHANCE = 0.5
RECORD_VERSION = 1  # of the sentence_match.json beside a fitted system's weights
CHECKED_PAIRS = 64  # each is set against the others of its batch


class SentenceMatch(NamedTuple):
    share: float  # of comparisons that a sentence's own image wins
    sentences: int  # none where no two held-out images have different sentences
    pairs: int

    @classmethod
    def of(cls, wins: Iterable[list[float] | None]) -> SentenceMatch:
        by_pair = list(filter(None, wins))
        shares = list(chain(*by_pair))
        return cls(float(np.mean(shares)) if shares else CHANCE, len(shares), len(by_pair))


class SentenceCheck:
    """For a system that declares `itda`. Without `pairs`, it takes the split that is scored by default."""

    def __init__(self, runner: Runner, system: System, dataset: Dataset, pairs: Sequence[Pair] | None = None) -> None:
        self.runner, self.system = runner, system
        self._split = dataset.in_split(scored_split(dataset)) if pairs is None else pairs

    @cached_property
    def pairs(self) -> list[Pair]:
        """A seeded sample of those that the system was not trained on, one of each scene."""
        by_scene: dict[str, Pair] = {}
        for pair in usable_pairs(self.system, self._split):
            if pair.split not in ("train", "training") and pair.id not in self.system.training_ids:
                by_scene.setdefault(scene_of(pair), pair)
        return Random(0).sample(list(by_scene.values()), min(len(by_scene), CHECKED_PAIRS))

    @cached_property
    def key(self) -> str:
        return result_key(self.system, "sentences", pairs_digest(self.pairs))

    @property
    def is_cheap(self) -> bool:
        """Whether it may start by itself: no VLM has to write the sentences."""
        return bool(self.system.parts.rte.cheap)

    def kept(self) -> SentenceMatch | None:
        """As it was measured on these pairs, or else on the system's own test pairs when it was fitted."""
        fitted = self.system.sentence_match or {}
        if fitted.get("version") == RECORD_VERSION and fitted.keys() >= set(SentenceMatch._fields):
            return self._cached() or SentenceMatch(*(fitted[name] for name in SentenceMatch._fields))
        return self._cached()

    def steps(self) -> Generator[int, None, SentenceMatch]:
        """Yields after each pair, unless these pairs were measured before."""
        if cached := self._cached():
            return cached
        by_pair = []
        for _, wins in BatchedRun(self.pairs, self._wins, self.runner.store).results():
            by_pair.append(wins)
            yield 1
        match = SentenceMatch.of(by_pair)
        if self.runner.store:
            self.runner.store.put({self.key: list(match)})
        return match

    def record(self) -> dict[str, float]:
        """Measures now, for sentence_match.json."""
        results = BatchedRun(self.pairs, self._wins, self.runner.store).results()
        return {"version": RECORD_VERSION, **SentenceMatch.of(wins for _, wins in results)._asdict()}

    def _cached(self) -> SentenceMatch | None:
        stored = self.runner.store and self.runner.store.get(self.key)
        return SentenceMatch(*stored) if stored else None

    def _wins(self, pairs: Sequence[InputPair]) -> list[list[float]]:
        """For each pair, a share for each of its sentences."""
        scored = self.runner.scheduler.run(self.system, self.system.sentence_scores, pairs)
        by_side = [[pair[side] for pair in scored] for side in SIDES]
        return [[share for images in by_side for share in own_image_wins(images, own)] for own in range(len(pairs))]


def own_image_wins(images: Sequence[SentenceScores], own: int) -> list[float]:
    """For each sentence of one image, the share of the images without it that score it lower. A tie counts half."""
    shares = []
    for sentence, scores in zip(images[own].sentences, images[own].scores.T, strict=True):
        others = [k for k, image in enumerate(images) if sentence not in image.sentences]
        if others:
            shares.append(float(np.mean(np.sign(scores[own] - scores[others]) + 1) / 2))
    return shares
