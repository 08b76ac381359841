"""Tags and notes on pairs, in SQLite. Each change is one durable transaction, and reading changes nothing."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from cortex.data.dataset import Dataset, Pair
from cortex.data.identity import PairKey
from cortex.errors import CortexError
from cortex.files import atomic, check_version, data_dir

FORMAT_VERSION = 2
LOCAL_OWNER = "local"
MAX_NOTE, MAX_TAGS = 100_000, 5_000  # characters; a note must fit into one cell of a CSV file
MAX_NOTES = 100_000  # of one owner
TABLE = "CREATE TABLE notes (owner TEXT, dataset TEXT, pair TEXT, images TEXT, captions TEXT, tags TEXT, note TEXT)"
INDEX = "CREATE INDEX by_pair ON notes (owner, pair)"
UPGRADES = {
    0: (TABLE, INDEX),
    1: (
        "ALTER TABLE notes RENAME TO old",
        TABLE,
        "INSERT INTO notes SELECT owner, dataset, pair, '', '', tags, note FROM old",
        "DROP TABLE old",
        INDEX,
    ),
}
NUMBER = re.compile(r" \d+$")  # that tells datasets of one name apart
UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Note(NamedTuple):
    tags: tuple[str, ...] = ()
    text: str = ""

    @classmethod
    def typed(cls, tags: str, text: str) -> Note:
        """From a form or a table, without what a CSV file cannot carry."""
        lines = UNPRINTABLE.sub("", text).strip().splitlines()
        return cls(split_tags(UNPRINTABLE.sub("", tags)), "\n".join(lines))

    def has_tag(self, tag: str) -> bool:
        return tag.casefold() in map(str.casefold, self.tags)

    def merged(self, other: Note) -> Note:
        """With the tags and the text of both. Lines that one already holds are not repeated."""
        if _holds_lines(self.text, other.text):
            text = self.text
        elif _holds_lines(other.text, self.text):
            text = other.text
        else:
            text = f"{self.text}\n{other.text}"
        return Note(split_tags(",".join([*self.tags, *other.tags])), text)

    def edited(self, base: Note, new: Note) -> Note:
        """With the edit from `base` to `new`. Where another edit came in between, both are kept."""
        added_elsewhere = [tag for tag in self.tags if not base.has_tag(tag)]
        own = [tag for tag in new.tags if self.has_tag(tag) or not base.has_tag(tag)]
        if new.text == base.text:
            text = self.text
        elif self.text == base.text or self.text in new.text:
            text = new.text
        else:
            text = f"{self.text}\n{new.text}".strip()
        return Note(split_tags(",".join([*own, *added_elsewhere])), text)


class FiledNote(NamedTuple):
    dataset: str  # its name when the note was written
    key: PairKey
    note: Note
    row: int

    @property
    def by_name_only(self) -> bool:
        """Version 1 knew a dataset by its name, and nothing of its images."""
        return not self.key.captions


def split_tags(text: str) -> tuple[str, ...]:
    """Without repeats; the case of a letter makes no new tag."""
    tags: dict[str, str] = {}
    for part in text.split(","):
        if tag := " ".join(part.split()):
            tags.setdefault(tag.casefold(), tag)
    return tuple(tags.values())


class Notes:
    """What one owner has in a file that many may share."""

    def __init__(self, owner: str = LOCAL_OWNER, path: Path | None = None) -> None:
        self.owner, self.path = owner, path or data_dir() / "notes.sqlite"

    def all(self) -> list[FiledNote]:
        if not self.path.exists():
            return []
        with self._connection() as database:
            database.execute("BEGIN")
            return self._read(database)

    def on(self, dataset: Dataset, only: Pair | None = None) -> dict[str, Note]:
        """By pair id."""
        return {pair_id: _as_one(notes) for pair_id, notes in _by_pair(self.all(), dataset, only).items()}

    def elsewhere(self, datasets: Iterable[Dataset]) -> list[FiledNote]:
        """Those that show on no pair of these datasets."""
        filed = self.all()
        shown = {one.row for dataset in datasets for notes in _by_pair(filed, dataset).values() for one in notes}
        return [one for one in filed if one.row not in shown]

    def save(self, dataset: Dataset, pair: Pair, new: Note, base: Note | None = None) -> Note:
        """`base` is the note that the writer started from. A note without tags and text is removed."""
        with self._transaction() as database:
            old = _by_pair(self._read(database), dataset, pair).get(pair.id, [])
            note = new if base is None else _as_one(old).edited(base, new)
            self._replace(database, old, dataset, pair, note)
        return note

    def merge(self, notes: Sequence[tuple[Dataset, Pair, Note]]) -> int:
        """Adds all of these or none, at most one for each pair. Returns how many met a different note there."""
        merges = 0
        with self._transaction() as database:
            filed = self._read(database)
            stored = {dataset: _by_pair(filed, dataset) for dataset in {dataset for dataset, _, _ in notes}}
            for dataset, pair, new in notes:
                old = stored[dataset].get(pair.id, [])
                if old and _as_one(old) != new:
                    merges += 1
                self._replace(database, old, dataset, pair, _as_one(old).merged(new))
        return merges

    def tie(self, name: str, dataset: Dataset) -> int:
        """Ties the version 1 notes under `name` to this dataset's images, and returns how many found their pair."""
        with self._transaction() as database:
            loose = [one for one in self._read(database) if one.by_name_only and one.dataset == name]
            pair_ids = {one.row: dataset.index.find(one.key.pair) for one in loose}
            values = [
                (dataset.name, *PairKey.of(dataset, dataset.by_id[pair_id]), row)
                for row, pair_id in pair_ids.items()
                if pair_id
            ]
            update = "UPDATE notes SET dataset = ?, pair = ?, images = ?, captions = ? WHERE rowid = ?"
            database.executemany(update, values)
            if values and NUMBER.search(name):  # without "test 2" beside it, "test" would no longer look ambiguous
                rename = "UPDATE notes SET dataset = dataset || ' 1' WHERE owner = ? AND dataset = ? AND captions = ''"
                database.execute(rename, (self.owner, NUMBER.sub("", name)))
        return len(values)

    def give_to(self, other: str) -> None:
        """All of this owner's become the other's. Two notes on one pair show as one."""
        if self.path.exists():
            with self._transaction() as database:
                database.execute("UPDATE notes SET owner = ? WHERE owner = ?", (other, self.owner))

    def _replace(
        self, database: sqlite3.Connection, old: Sequence[FiledNote], dataset: Dataset, pair: Pair, note: Note
    ) -> None:
        tags = ", ".join(note.tags)
        if len(note.text) > MAX_NOTE or len(tags) > MAX_TAGS:
            raise CortexError(f"Pair {pair.id[:60]}: a note may have {MAX_NOTE:,} characters, and tags {MAX_TAGS:,}.")
        database.executemany("DELETE FROM notes WHERE rowid = ?", [(one.row,) for one in old])
        if note != Note():
            values = (self.owner, dataset.name, *PairKey.of(dataset, pair), tags, note.text)
            database.execute("INSERT INTO notes VALUES (?, ?, ?, ?, ?, ?, ?)", values)

    def _read(self, database: sqlite3.Connection) -> list[FiledNote]:
        version = self._version(database)
        if version == 0:
            return []
        digests = "'', ''" if version == 1 else "images, captions"
        query = f"SELECT rowid, dataset, tags, note, pair, {digests} FROM notes WHERE owner = ? ORDER BY dataset, pair"
        return [
            FiledNote(dataset, PairKey(*key), Note.typed(tags, text), row)
            for row, dataset, tags, text, *key in database.execute(query, (self.owner,))
        ]

    def _version(self, database: sqlite3.Connection) -> int:
        version: int = database.execute("PRAGMA user_version").fetchone()[0]
        if version not in UPGRADES:
            check_version(self.path, version, FORMAT_VERSION)
        return version

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """For writing. It first brings an older file up to date, and keeps a copy of that."""
        with self._connection() as database:
            database.execute("BEGIN IMMEDIATE")
            version = self._version(database)
            if version == 1:
                self._copy_to(self.path.with_suffix(".v1.sqlite"))
            if version in UPGRADES:
                for statement in (*UPGRADES[version], f"PRAGMA user_version = {FORMAT_VERSION}"):
                    database.execute(statement)
            yield database
            count = database.execute("SELECT count(*) FROM notes WHERE owner = ?", (self.owner,)).fetchone()[0]
            if count > MAX_NOTES:
                raise CortexError(f"That would pass the limit of {MAX_NOTES:,} notes.")

    def _copy_to(self, path: Path) -> None:
        with atomic(path) as scratch, self._connection() as database, closing(sqlite3.connect(scratch)) as copy:
            database.backup(copy)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, timeout=30, isolation_level=None)) as database, database:
                yield database
        except (OSError, sqlite3.Error, UnicodeEncodeError) as error:
            raise CortexError(f"{self.path}: the notes cannot be read or written ({error}).") from error


def _by_pair(filed: Sequence[FiledNote], dataset: Dataset, only: Pair | None = None) -> dict[str, list[FiledNote]]:
    """Those that show on this dataset. A version 1 note does if the dataset's name leaves no doubt."""
    name = _clear_name(dataset, {one.dataset for one in filed})
    found: dict[str, list[FiledNote]] = {}
    for one in filed:
        pair_id = dataset.index.find(one.key.pair) if one.by_name_only else one.key.pair
        if pair_id is None or (only and pair_id != only.id):
            continue
        belongs = one.dataset == name if one.by_name_only else one.key.is_in(dataset)
        if belongs:
            found.setdefault(pair_id, []).append(one)
    return found


def _clear_name(dataset: Dataset, names: Collection[str]) -> str | None:
    """In version 1, datasets of one name were "test", "test 2" and so on, in the order in which they were opened."""
    if NUMBER.search(dataset.name) and dataset.name != (dataset.file or dataset.root).stem:
        return None
    own = dataset.former_name or dataset.name
    return None if any(name != own and NUMBER.sub("", name) == own for name in names) else own


def _as_one(notes: Iterable[FiledNote]) -> Note:
    merged = Note()
    for one in notes:
        merged = merged.merged(one.note)
    return merged


def _holds_lines(text: str, lines: str) -> bool:
    return not lines or f"\n{lines}\n" in f"\n{text}\n"
