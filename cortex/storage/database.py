"""SQLite files that hold a person's own work. Each change is one durable transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from cortex.errors import CortexError
from cortex.files import check_version

LOCK_TIMEOUT = 30  # seconds


@dataclass(frozen=True)
class Schema:
    contents: str  # what the file holds, for messages: "the ratings"
    version: int
    upgrades: Mapping[int, Sequence[str]]  # by older version, the statements that make it current; 0 is a new file

    @contextmanager
    def transaction(self, path: Path, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Creates or upgrades the file first. An error inside the block undoes every change."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=LOCK_TIMEOUT, isolation_level=None)) as database, database:
                must_write = write or _version(database) != self.version
                database.execute("BEGIN IMMEDIATE" if must_write else "BEGIN")
                self._upgrade(database, path)
                yield database
        except (OSError, sqlite3.Error, UnicodeEncodeError) as error:
            raise CortexError(f"{path}: {self.contents} cannot be read or written ({error}).") from error

    def _upgrade(self, database: sqlite3.Connection, path: Path) -> None:
        found = _version(database)
        if found not in self.upgrades:
            check_version(path, found, self.version)
            return
        for statement in self.upgrades[found]:
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {self.version}")


def _version(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])
