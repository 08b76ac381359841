"""Tags and notes on pairs, in SQLite. Each change is one durable transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from cortex.data.ids import IdIndex
from cortex.data.spreadsheets import format_csv, parse_table
from cortex.data.text import read_text
from cortex.errors import CortexError
from cortex.files import check_version

FORMAT_VERSION = 1
MAX_NOTE, MAX_TAGS, MAX_NOTES = 10_000, 500, 100_000  # characters, characters, notes of one owner
COLUMNS = {
    "dataset": ("dataset",),
    "pair": ("pair", "pairid", "id"),
    "tags": ("tags", "tag"),
    "note": ("note", "notes"),
}
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS notes (
    owner TEXT, dataset TEXT, pair TEXT, tags TEXT, note TEXT, PRIMARY KEY (owner, dataset, pair)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Note(NamedTuple):
    dataset: str
    pair: str
    tags: tuple[str, ...] = ()
    text: str = ""


def split_tags(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (" ".join(tag.split()) for tag in text.split(",")))))


class Notes:
    """What one owner has in a file that many may share."""

    def __init__(self, path: Path, owner: str) -> None:
        self.path, self.owner = path, owner

    def all(self) -> list[Note]:
        if not self.path.exists():
            return []
        with self._transaction() as database:
            rows = database.execute(
                "SELECT dataset, pair, tags, note FROM notes WHERE owner = ? ORDER BY 1, 2", (self.owner,)
            )
            return [Note(dataset, pair, split_tags(tags), text) for dataset, pair, tags, text in rows]

    def of(self, dataset: str) -> dict[str, Note]:
        return {note.pair: note for note in self.all() if note.dataset == dataset}

    def save(self, notes: Iterable[Note]) -> None:
        """All of them or none. A note without tags and text is removed."""
        with self._transaction() as database:
            for note in notes:
                tags = ", ".join(note.tags)
                if len(note.text) > MAX_NOTE or max(map(len, (tags, note.pair, note.dataset))) > MAX_TAGS:
                    raise CortexError(
                        f"Pair {note.pair[:60]}: a note may have {MAX_NOTE:,} characters, and tags {MAX_TAGS}."
                    )
                key = (self.owner, note.dataset, note.pair)
                database.execute("DELETE FROM notes WHERE owner = ? AND dataset = ? AND pair = ?", key)
                if tags or note.text:
                    database.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?)", (*key, tags, note.text))
            if database.execute("SELECT count(*) FROM notes WHERE owner = ?", (self.owner,)).fetchone()[0] > MAX_NOTES:
                raise CortexError(f"That would pass the limit of {MAX_NOTES:,} notes.")

    def export_csv(self) -> str:
        return format_csv([list(COLUMNS), *([n.dataset, n.pair, ", ".join(n.tags), n.text] for n in self.all())])

    def import_csv(self, path: Path, dataset: str, ids: IdIndex | None = None) -> int:
        """Merges into what is there, and loses neither side. Rows that name no dataset belong to `dataset`.

        `ids` are that dataset's, so that an id which a spreadsheet has respelled still finds its pair.
        """
        notes, changed = {note[:2]: note for note in self.all()}, {}
        for number, row in enumerate(parse_table(path, read_text(path), COLUMNS, ("pair", "note")), 1):
            if not row["pair"]:
                raise CortexError(f"{path}: row {number} names no pair.")
            key = (row.get("dataset") or dataset, row["pair"])
            if key[0].lower() == dataset.lower():
                key = (dataset, (ids and ids.find(key[1])) or key[1])
            old = notes.get(key, Note(*key))
            new = row["note"]
            text = old.text if new in old.text else new if old.text in new else f"{old.text}\n{new}"
            notes[key] = changed[key] = Note(*key, split_tags(",".join([*old.tags, row.get("tags", "")])), text)
        self.save(changed.values())
        return len(changed)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
                if not (version := database.execute("PRAGMA user_version").fetchone()[0]):
                    database.executescript(SCHEMA)
                check_version(self.path, version or FORMAT_VERSION, FORMAT_VERSION)
                yield database
        except (OSError, sqlite3.Error, UnicodeEncodeError) as error:
            raise CortexError(f"{self.path}: the notes cannot be read or written ({error}).") from error
