"""Blind comparisons: a sample of pairs with two systems' captions, and the order in which each rater sees it."""

from __future__ import annotations

import json
import os
import re
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from random import Random
from typing import NamedTuple

from cortex.annotations.ratings.files import TIE, RatedCaption, Rating, rater_key
from cortex.data.dataset import Dataset, Pair
from cortex.data.identity import PairKey
from cortex.data.predictions.files import Predictions
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import Overrides, Truth, scope_of
from cortex.evaluation.metrics.bootstrap import ScoredRun
from cortex.evaluation.metrics.corpus import Corpus
from cortex.evaluation.metrics.registry import QUICK

MAX_PAIRS = 1000  # of one study
MAX_NAME, MAX_CAPTION = 40, 10_000  # characters


class Item(NamedTuple):
    pair: PairKey
    entries: tuple[RatedCaption, RatedCaption]  # in the order of the study's systems
    images: Sequence[str] = ()  # where they lay when the study was made; release 0.3 stored no paths

    @property
    def stored_pair(self) -> Pair:
        before, after = self.images[:2] or (None, None)
        return Pair(self.pair.pair, before, after)

    def find(self, datasets: Iterable[Dataset]) -> Pair | None:
        """The pair with the images that were captioned, in an open dataset or else where they lay."""
        for dataset in (*datasets, Dataset("", "", Path(), [self.stored_pair])):
            pair = dataset.by_id.get(self.pair.pair)
            if pair and PairKey.of(dataset, pair).images and self.pair.is_in(dataset):
                return pair
        return None


class Turn(NamedTuple):
    """What a rater sees at one position."""

    item: int
    swapped: bool  # the second system's caption is shown first


@dataclass(frozen=True)
class Study:
    """The captions are stored, so that a study stays as it is when a system changes."""

    key: str  # the secret in its link
    shuffle: str  # seeds each rater's order; it never leaves the server
    dataset: str
    split: str
    seed: int
    only_differing: bool
    judge: str
    created: str
    items: Sequence[Item]

    @classmethod
    def sampled(
        cls, dataset: Dataset, split: str, systems: Sequence[Predictions], size: int, seed: int, only_differing: bool
    ) -> Study:
        """The same pairs, captions and seed give the same sample."""
        if systems[0].name == systems[1].name:
            raise CortexError("Choose two different systems.")
        if TIE in (system.name for system in systems):
            raise CortexError(f'A system is named "{TIE}", which also names a choice. Rename its file.')
        if not 1 <= size <= MAX_PAIRS:
            raise CortexError(f"A comparison may have 1 to {MAX_PAIRS:,} pairs.")
        candidates = _candidates(dataset.in_split(split), systems, only_differing)
        pairs = Random(seed).sample(candidates, min(size, len(candidates)))
        entries = zip(*(_entries(dataset, pairs, system) for system in systems), strict=True)
        items = [
            Item(PairKey.of(dataset, pair), both, [os.path.abspath(str(path)) for path in (pair.before, pair.after)])
            for pair, both in zip(pairs, entries, strict=True)
        ]
        key, shuffle = secrets.token_hex(16), secrets.token_hex(16)
        judge, today = scope_of(dataset).note, date.today().isoformat()
        return cls(key, shuffle, dataset.name, split, seed, only_differing, judge, today, items)

    @property
    def systems(self) -> list[str]:
        return [entry.system for entry in self.items[0].entries]

    @property
    def stored_dataset(self) -> Dataset:
        """Its pairs, with their images where they lay."""
        return Dataset(self.dataset, "", Path(), [item.stored_pair for item in self.items])

    def turns(self, rater: str) -> list[Turn]:
        """In an order of this rater's own. Each system is shown first on half of the pairs."""
        random = Random(f"{self.shuffle}/{rater}")
        count, start = len(self.items), random.randrange(2)
        sides = [(start + k) % 2 == 1 for k in range(count)]
        random.shuffle(sides)
        return list(map(Turn, random.sample(range(count), count), sides))

    def shown(self, turn: Turn) -> tuple[RatedCaption, RatedCaption]:
        one, other = self.items[turn.item].entries
        return (other, one) if turn.swapped else (one, other)

    def to_json(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def from_json(cls, text: str) -> Study:
        fields = json.loads(text)
        items = [
            Item(PairKey(*key), (RatedCaption(*one), RatedCaption(*other)), *images)
            for key, (one, other), *images in fields.pop("items")
        ]
        return cls(**fields, items=items)


def blinded(caption: str) -> str:
    """As raters see it: without the capitals, the spacing and the last full stop that would give a system away."""
    text = " ".join(caption.encode(errors="replace").decode().lower().split())
    return re.sub(r" (?=[.,;:!?](?: |$))", "", text).rstrip(".!。 ")


def _candidates(pairs: Sequence[Pair], systems: Sequence[Predictions], only_differing: bool) -> list[Pair]:
    one, other = (system.captions for system in systems)
    candidates = [pair for pair in pairs if pair.has_images and pair.id in one and pair.id in other]
    if not candidates:
        raise CortexError("No pair of this split has both images, and a caption from both systems.")
    if only_differing:
        candidates = [pair for pair in candidates if blinded(one[pair.id]) != blinded(other[pair.id])]
    if not candidates:
        raise CortexError("The two systems have the same caption for every pair.")
    return sorted(candidates, key=lambda pair: pair.id)


def _entries(dataset: Dataset, pairs: Sequence[Pair], system: Predictions) -> list[RatedCaption]:
    """CIDEr takes its IDF from the sample."""
    captions = {pair.id: system.captions[pair.id][:MAX_CAPTION] for pair in pairs}
    by_pair: dict[str, dict[str, float]] = {pair.id: {} for pair in pairs}
    if any(pair.references for pair in pairs):
        run = ScoredRun.of(Corpus(captions, {pair.id: pair.references for pair in pairs}), QUICK)
        for metric in run.statistics:
            for pair_id, score in run.per_pair(metric).items():
                by_pair[pair_id][metric] = round(score, 6)
    verdicts = {pair.id: Truth.of(dataset, pair).judge(captions[pair.id]).verdict for pair in pairs}
    return [RatedCaption(system.name, captions[pair.id], verdicts[pair.id], by_pair[pair.id]) for pair in pairs]


def with_overrides(ratings: Sequence[Rating], overrides: Overrides) -> list[Rating]:
    """With a person's verdicts in place of the judge's."""

    def overruled(pair_id: str, entry: RatedCaption) -> RatedCaption:
        override = overrides.on(pair_id, entry.caption)
        return entry._replace(verdict=override.verdict) if override else entry

    return [r._replace(first=overruled(r.pair, r.first), second=overruled(r.pair, r.second)) for r in ratings]


def rater_name(typed: str) -> str:
    name = rater_key(typed)
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise CortexError(f"Type a name of 1 to {MAX_NAME} characters.")
    return name
