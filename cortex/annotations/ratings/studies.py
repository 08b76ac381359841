"""Blind comparisons: a sample of pairs with two systems' captions, and each rater's choices, in SQLite."""

from __future__ import annotations

import json
import secrets
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from random import Random
from typing import NamedTuple

from cortex.annotations.overrides import Overrides
from cortex.annotations.ratings.files import TIE, Entry, Rating
from cortex.data.dataset import Dataset, Pair
from cortex.data.identity import PairKey
from cortex.data.predictions.files import Predictions
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import Truth, caption_key, scope_of
from cortex.evaluation.metrics.per_pair import WITHOUT_JAVA, Scores
from cortex.files import data_dir
from cortex.storage.database import Schema

MAX_PAIRS, MAX_RATERS = 1000, 100  # of one study
MAX_STUDIES = 20  # of one owner
MAX_NAME, MAX_CAPTION = 40, 10_000  # characters
MAX_STORED = 200 * 2**20  # characters of all owners' samples
SCHEMA = Schema(
    "the ratings",
    version=1,
    upgrades={
        0: (
            "CREATE TABLE studies (key TEXT PRIMARY KEY, owner TEXT, size INTEGER, study TEXT)",
            "CREATE TABLE choices (study TEXT, rater TEXT, item INTEGER, swapped INTEGER, choice TEXT, "
            "PRIMARY KEY (study, rater, item))",
        )
    },
)


class Item(NamedTuple):
    pair: PairKey
    entries: tuple[Entry, Entry]  # in the order of the study's systems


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
        items = [Item(PairKey.of(dataset, pair), both) for pair, both in zip(pairs, entries, strict=True)]
        key, shuffle = secrets.token_hex(16), secrets.token_hex(16)
        judge, today = scope_of(dataset).note, date.today().isoformat()
        return cls(key, shuffle, dataset.name, split, seed, only_differing, judge, today, items)

    @property
    def systems(self) -> list[str]:
        return [entry.system for entry in self.items[0].entries]

    def turns(self, rater: str) -> list[Turn]:
        """In an order of this rater's own. Each system is shown first on half of the pairs."""
        random = Random(f"{self.shuffle}/{rater}")
        count, start = len(self.items), random.randrange(2)
        sides = [(start + k) % 2 == 1 for k in range(count)]
        random.shuffle(sides)
        return list(map(Turn, random.sample(range(count), count), sides))

    def shown(self, turn: Turn) -> tuple[Entry, Entry]:
        one, other = self.items[turn.item].entries
        return (other, one) if turn.swapped else (one, other)

    def to_json(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def from_json(cls, text: str) -> Study:
        fields = json.loads(text)
        items = [Item(PairKey(*key), (Entry(*one), Entry(*other))) for key, (one, other) in fields.pop("items")]
        return cls(**fields, items=items)


def _candidates(pairs: Sequence[Pair], systems: Sequence[Predictions], only_differing: bool) -> list[Pair]:
    one, other = (system.captions for system in systems)
    candidates = [pair for pair in pairs if pair.has_images and pair.id in one and pair.id in other]
    if not candidates:
        raise CortexError("No pair of this split has both images, and a caption from both systems.")
    if only_differing:
        candidates = [pair for pair in candidates if caption_key(one[pair.id]) != caption_key(other[pair.id])]
    if not candidates:
        raise CortexError("The two systems have the same caption for every pair.")
    return sorted(candidates, key=lambda pair: pair.id)


def _entries(dataset: Dataset, pairs: Sequence[Pair], system: Predictions) -> list[Entry]:
    """CIDEr takes its IDF from the sample."""
    captions = {pair.id: system.captions[pair.id][:MAX_CAPTION] for pair in pairs}
    by_pair: dict[str, dict[str, float]] = {pair.id: {} for pair in pairs}
    if any(pair.references for pair in pairs):
        scores = Scores(captions, {pair.id: pair.references for pair in pairs}, use_java=False).compute(WITHOUT_JAVA)
        for metric in scores.statistics:
            for pair_id, score in zip(scores.ids, scores.per_pair(metric).tolist(), strict=True):
                by_pair[pair_id][metric] = round(score, 6)
    verdicts = {pair.id: Truth.of(dataset, pair).judge(captions[pair.id]).verdict for pair in pairs}
    return [Entry(system.name, captions[pair.id], verdicts[pair.id], by_pair[pair.id]) for pair in pairs]


def with_overrides(ratings: Sequence[Rating], overrides: Overrides) -> list[Rating]:
    """With a person's verdicts in place of the judge's."""

    def overruled(pair_id: str, entry: Entry) -> Entry:
        override = overrides.by_pair.get(pair_id, {}).get(caption_key(entry.caption))
        return entry._replace(verdict=override.verdict) if override else entry

    return [r._replace(first=overruled(r.pair, r.first), second=overruled(r.pair, r.second)) for r in ratings]


def rater_name(typed: str) -> str:
    """Neither spaces nor capitals make a new rater."""
    name = " ".join(typed.lower().split())
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise CortexError(f"Type a name of 1 to {MAX_NAME} characters.")
    return name


class StudyStore:
    """Whoever has a study's key may rate. Only its owner may list it, read its ratings or delete it."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or data_dir() / "ratings.sqlite"

    def add(self, owner: str, study: Study) -> None:
        text = study.to_json()
        with SCHEMA.transaction(self.path, write=True) as database:
            database.execute("INSERT INTO studies VALUES (?, ?, ?, ?)", (study.key, owner, len(text), text))
            if _one(database, "SELECT count(*) FROM studies WHERE owner = ?", owner) > MAX_STUDIES:
                raise CortexError(f"At most {MAX_STUDIES} comparisons can be kept. Export one, and delete it.")
            if _one(database, "SELECT sum(size) FROM studies") > MAX_STORED:
                raise CortexError("This server has no room for another comparison.")

    def find(self, key: str) -> Study | None:
        return next(iter(self._studies("key", key)), None)

    def of_owner(self, owner: str) -> list[Study]:
        """The newest first."""
        return self._studies("owner", owner)

    def delete(self, study: Study) -> None:
        with SCHEMA.transaction(self.path, write=True) as database:
            database.execute("DELETE FROM studies WHERE key = ?", (study.key,))
            database.execute("DELETE FROM choices WHERE study = ?", (study.key,))

    def choose(self, study: Study, rater: str, turn: Turn, choice: str) -> bool:
        """A second choice for one pair replaces the first. False if the study has no room for a new rater."""
        with SCHEMA.transaction(self.path, write=True) as database:
            others = "SELECT count(DISTINCT rater) FROM choices WHERE study = ? AND rater != ?"
            if _one(database, others, study.key, rater) >= MAX_RATERS:
                return False
            database.execute("REPLACE INTO choices VALUES (?, ?, ?, ?, ?)", (study.key, rater, *turn, choice))
        return True

    def choices(self, study: Study, rater: str) -> dict[int, str]:
        """By item."""
        with SCHEMA.transaction(self.path) as database:
            query = "SELECT item, choice FROM choices WHERE study = ? AND rater = ?"
            return dict(database.execute(query, (study.key, rater)))

    def ratings(self, study: Study) -> list[Rating]:
        with SCHEMA.transaction(self.path) as database:
            query = "SELECT rater, item, swapped, choice FROM choices WHERE study = ? ORDER BY item, rater"
            rows = database.execute(query, (study.key,)).fetchall()
        return [
            Rating(study.items[item].pair.pair, rater, *study.shown(Turn(item, bool(swapped))), choice)
            for rater, item, swapped, choice in rows
        ]

    def _studies(self, column: str, value: str) -> list[Study]:
        if not self.path.exists():
            return []
        with SCHEMA.transaction(self.path) as database:
            query = f"SELECT study FROM studies WHERE {column} = ? ORDER BY rowid DESC"
            texts = database.execute(query, (value,)).fetchall()
        try:
            return [Study.from_json(text) for (text,) in texts]
        except (ValueError, TypeError, LookupError) as error:
            raise CortexError(f"{self.path}: a comparison in it is damaged ({error}).") from error


def _one(database: sqlite3.Connection, query: str, *values: str) -> int:
    return int(database.execute(query, values).fetchone()[0])
