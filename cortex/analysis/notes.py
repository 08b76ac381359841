"""Tags and notes on pairs, in SQLite. Each change is one durable transaction."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from cortex.data.cleaning import repaired
from cortex.data.dataset import Dataset, Pair
from cortex.data.fields import plain_name
from cortex.data.identity import PairKey
from cortex.data.spreadsheets import format_csv, parse_table
from cortex.data.text import read_text
from cortex.errors import CortexError
from cortex.files import check_version, data_dir

FORMAT_VERSION = 2
LOCAL_OWNER = "local"
MAX_NOTE, MAX_TAGS, MAX_NOTES = 10_000, 500, 100_000  # characters, characters, notes of one owner
COLUMNS = {"dataset": "dataset", "pair": "pair", "pairid": "pair", "id": "pair"}
COLUMNS |= {"tags": "tags", "tag": "tags", "note": "note", "notes": "note"}
TABLE = "CREATE TABLE notes (owner TEXT, dataset TEXT, pair TEXT, images TEXT, captions TEXT, tags TEXT, note TEXT)"
INDEX = "CREATE INDEX by_pair ON notes (owner, pair)"
UPGRADES = {
    0: (TABLE, INDEX),
    # Version 1 knew a dataset by its name alone. Its notes get their digests when that dataset is next opened.
    1: (
        "ALTER TABLE notes RENAME TO old",
        TABLE,
        "INSERT INTO notes SELECT owner, dataset, pair, '', '', tags, note FROM old",
        "DROP TABLE old",
        INDEX,
    ),
}


class Note(NamedTuple):
    tags: tuple[str, ...] = ()
    text: str = ""

    def has_tag(self, tag: str) -> bool:
        return tag.casefold() in map(str.casefold, self.tags)

    def edited(self, base: Note, new: Note) -> Note:
        """With the edit from `base` to `new`. Where another edit came in between, both are kept."""
        kept = [tag for tag in self.tags if not base.has_tag(tag)]
        own = [tag for tag in new.tags if self.has_tag(tag) or not base.has_tag(tag)]
        text = self.text if new.text == base.text else new.text
        if base.text not in (self.text, new.text) and self.text not in new.text:
            text = f"{self.text}\n{new.text}".strip()
        return Note(split_tags(",".join([*own, *kept])), text)


class FiledNote(NamedTuple):
    dataset: str  # its name when the note was written
    key: PairKey
    note: Note


def split_tags(text: str) -> tuple[str, ...]:
    """Without repeats; the case of a letter makes no new tag."""
    tags: dict[str, str] = {}
    for tag in filter(None, (" ".join(tag.split()) for tag in text.split(","))):
        tags.setdefault(tag.casefold(), tag)
    return tuple(tags.values())


def notes_csv(rows: Iterable[tuple[str, str, Note]]) -> str:
    body = [[dataset, pair, ", ".join(note.tags), note.text] for dataset, pair, note in rows]
    return format_csv([["dataset", "pair", "tags", "note"], *body])


class Notes:
    """What one owner has in a file that many may share."""

    def __init__(self, owner: str = LOCAL_OWNER, path: Path | None = None) -> None:
        self.owner, self.path = owner, path or data_dir() / "notes.sqlite"

    def all(self) -> list[FiledNote]:
        if not self.path.exists():
            return []
        with self._transaction() as database:
            return [filed for _, filed in self._rows(database)]

    def on(self, dataset: Dataset, only: Pair | None = None) -> dict[str, Note]:
        """By pair id."""
        return _merged(f for f in self.all() if (only is None or f.key.pair == only.id) and f.key.is_in(dataset))

    def elsewhere(self, datasets: Iterable[Dataset]) -> list[FiledNote]:
        datasets = list(datasets)
        return [filed for filed in self.all() if not any(filed.key.is_in(dataset) for dataset in datasets)]

    def adopt(self, dataset: Dataset) -> None:
        """Ties every owner's version 1 notes under this dataset's name to its pairs."""
        if self.path.exists():
            with self._transaction(write=True) as database:
                loose = "SELECT rowid, pair FROM notes WHERE dataset = ? AND captions = ''"
                for row, pair_id in database.execute(loose, (dataset.name,)).fetchall():
                    if found := dataset.index.find(pair_id):
                        key = PairKey.of(dataset, dataset.by_id[found])
                        database.execute(
                            "UPDATE notes SET pair = ?, images = ?, captions = ? WHERE rowid = ?", (*key, row)
                        )

    def save(self, dataset: Dataset, pair: Pair, new: Note, base: Note | None = None) -> Note:
        """`base` is the note that the writer started from. One without tags and text is removed."""
        with self._transaction(write=True) as database:
            return self._put(database, dataset, pair, new.tags, new.text, base)

    def import_csv(self, path: Path, datasets: Sequence[Dataset]) -> tuple[int, list[str]]:
        """Applies every row or none, and returns how many, and the rows that name no pair of `datasets`.

        A row's columns replace what is stored. A row that names no dataset belongs to the first.
        """

        def is_header(cells: list[str], _: bool) -> bool:
            named = {COLUMNS.get(plain_name(cell)) for cell in cells}
            return "pair" in named and bool(named & {"tags", "note"})

        if (rows := parse_table(path, read_text(path), is_header)) is None:
            raise CortexError(f"{path}: has no header that names the column pair, and tags or note.")
        named = {dataset.name.casefold(): dataset for dataset in reversed(datasets)} | {"": datasets[0]}
        applied, strays = set(), []
        with self._transaction(write=True) as database:
            for cells in rows:
                row = {COLUMNS.get(plain_name(column)): repaired(value) for column, value in cells.items()}
                dataset = named.get(row.get("dataset", "").casefold())
                if dataset and (found := dataset.index.find(row["pair"])):
                    tags = split_tags(row["tags"]) if "tags" in row else None
                    again = Note() if (dataset.name, found) in applied else None  # a second row adds to the first
                    self._put(database, dataset, dataset.by_id[found], tags, row.get("note"), again)
                    applied.add((dataset.name, found))
                else:
                    strays.append(f"{row.get('dataset', '')} {row['pair'] or '(no pair)'}".strip())
        return len(applied), strays

    def _put(
        self,
        database: sqlite3.Connection,
        dataset: Dataset,
        pair: Pair,
        tags: tuple[str, ...] | None,
        text: str | None,
        base: Note | None,
    ) -> Note:
        rows = [(row, filed) for row, filed in self._rows(database, pair.id) if filed.key.is_in(dataset)]
        stored = _merged(filed for _, filed in rows).get(pair.id, Note())
        note = Note(stored.tags if tags is None else tags, stored.text if text is None else text)
        if len(note.text) > MAX_NOTE or len(", ".join(note.tags)) > MAX_TAGS:
            raise CortexError(f"Pair {pair.id[:60]}: a note may have {MAX_NOTE:,} characters, and tags {MAX_TAGS}.")
        note = note if base is None else stored.edited(base, note)
        database.executemany("DELETE FROM notes WHERE rowid = ?", [(row,) for row, _ in rows])
        if note != Note():
            values = (self.owner, dataset.name, *PairKey.of(dataset, pair), ", ".join(note.tags), note.text)
            database.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?)", values)
        return note

    def _rows(self, database: sqlite3.Connection, pair_id: str | None = None) -> list[tuple[int, FiledNote]]:
        query = "SELECT rowid, dataset, pair, images, captions, tags, note FROM notes WHERE owner = ?"
        values = (self.owner,) if pair_id is None else (self.owner, pair_id)
        rows = database.execute(query + " AND pair = ?" * (len(values) - 1) + " ORDER BY 2, 3", values)
        return [(row[0], FiledNote(row[1], PairKey(*row[2:5]), Note(split_tags(row[5]), row[6]))) for row in rows]

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database, database:
                current = database.execute("PRAGMA user_version").fetchone()[0] == FORMAT_VERSION
                database.execute("BEGIN" if current and not write else "BEGIN IMMEDIATE")
                if (version := database.execute("PRAGMA user_version").fetchone()[0]) in UPGRADES:
                    for statement in (*UPGRADES[version], f"PRAGMA user_version = {FORMAT_VERSION}"):
                        database.execute(statement)
                else:
                    check_version(self.path, version, FORMAT_VERSION)
                yield database
                count = "SELECT count(*) FROM notes WHERE owner = ?"
                if write and database.execute(count, (self.owner,)).fetchone()[0] > MAX_NOTES:
                    raise CortexError(f"That would pass the limit of {MAX_NOTES:,} notes.")
        except (OSError, sqlite3.Error, UnicodeEncodeError) as error:
            raise CortexError(f"{self.path}: the notes cannot be read or written ({error}).") from error


def _merged(notes: Iterable[FiledNote]) -> dict[str, Note]:
    merged: dict[str, Note] = {}
    for _, key, note in notes:
        merged[key.pair] = merged[key.pair].edited(Note(), note) if key.pair in merged else note
    return merged
