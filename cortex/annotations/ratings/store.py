"""Blind comparisons and each rater's choices, in SQLite."""

from __future__ import annotations

import sqlite3
import time
from pathlib import Path

from cortex.annotations.ratings.files import Rating
from cortex.annotations.ratings.studies import Study, Turn
from cortex.errors import CortexError
from cortex.files import data_dir
from cortex.storage.database import Schema

MAX_RATERS = 100  # of one study
MAX_STUDIES = 20  # of one owner
MAX_STORED = 200 * 2**20  # characters of all owners' samples
UNDO_DAYS = 30  # for which a deleted study can be restored
ADD_DELETED = "ALTER TABLE studies ADD COLUMN deleted REAL"  # when, in seconds
SCHEMA = Schema(
    "the ratings",
    version=2,
    upgrades={
        0: (
            "CREATE TABLE studies (key TEXT PRIMARY KEY, owner TEXT, size INTEGER, study TEXT)",
            "CREATE TABLE choices (study TEXT, rater TEXT, item INTEGER, swapped INTEGER, choice TEXT, "
            "PRIMARY KEY (study, rater, item))",
            ADD_DELETED,
        ),
        1: (ADD_DELETED,),
    },
)


class StudyStore:
    """Whoever has a study's key may rate. Only its owner may list it, read its ratings or delete it."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or data_dir() / "ratings.sqlite"

    def add(self, owner: str, study: Study) -> Study:
        """Where the owner has the same sample, and nobody has rated it yet, that one is returned instead."""
        text = study.to_json()
        with SCHEMA.transaction(self.path, write=True) as database:
            unrated = "owner = ? AND deleted IS NULL AND key NOT IN (SELECT study FROM choices)"
            for other in self._read(database, unrated, owner):
                if other.items == study.items:
                    return other
            _purge(database)
            database.execute("INSERT INTO studies VALUES (?, ?, ?, ?, NULL)", (study.key, owner, len(text), text))
            if _one(database, "SELECT count(*) FROM studies WHERE owner = ? AND deleted IS NULL", owner) > MAX_STUDIES:
                raise CortexError(f"At most {MAX_STUDIES} comparisons can be kept. Export one, and delete it.")
            if _one(database, "SELECT sum(size) FROM studies") > MAX_STORED:
                raise CortexError("This server has no room for another comparison.")
        return study

    def find(self, key: str) -> Study | None:
        return next(iter(self._studies("key = ? AND deleted IS NULL", key)), None)

    def of_everyone(self) -> list[Study]:
        return self._studies("deleted IS NULL")

    def of_owner(self, owner: str) -> list[Study]:
        return self._studies("owner = ? AND deleted IS NULL", owner)

    def deleted_by(self, owner: str) -> list[Study]:
        return self._studies("owner = ? AND deleted > ?", owner, _undo_limit())

    def set_deleted(self, owner: str, key: str, deleted: bool) -> None:
        with SCHEMA.transaction(self.path, write=True) as database:
            _purge(database)
            values = (time.time() if deleted else None, owner, key)
            if not database.execute("UPDATE studies SET deleted = ? WHERE owner = ? AND key = ?", values).rowcount:
                raise CortexError("You have no such comparison.")

    def give(self, owner: str, to: str) -> None:
        if self.path.exists():
            with SCHEMA.transaction(self.path, write=True) as database:
                database.execute("UPDATE studies SET owner = ? WHERE owner = ?", (to, owner))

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

    def _studies(self, condition: str, *values: object) -> list[Study]:
        if not self.path.exists():
            return []
        with SCHEMA.transaction(self.path) as database:
            return self._read(database, condition, *values)

    def _read(self, database: sqlite3.Connection, condition: str, *values: object) -> list[Study]:
        """The newest first."""
        texts = database.execute(f"SELECT study FROM studies WHERE {condition} ORDER BY rowid DESC", values).fetchall()
        try:
            return [Study.from_json(text) for (text,) in texts]
        except (ValueError, TypeError, LookupError) as error:
            raise CortexError(f"{self.path}: a comparison in it is damaged ({error}).") from error


def _undo_limit() -> float:
    return time.time() - UNDO_DAYS * 24 * 3600


def _purge(database: sqlite3.Connection) -> None:
    database.execute("DELETE FROM studies WHERE deleted <= ?", (_undo_limit(),))
    database.execute("DELETE FROM choices WHERE study NOT IN (SELECT key FROM studies)")


def _one(database: sqlite3.Connection, query: str, *values: str) -> int:
    return int(database.execute(query, values).fetchone()[0])
