"""Notes as CSV files. Whatever is exported can be imported, and an import never erases anything."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from cortex.annotations.notes import Note, Notes
from cortex.data.dataset import Dataset
from cortex.data.predictions.cleaning import repaired
from cortex.data.readers.fields import plain_name
from cortex.data.readers.spreadsheets import format_csv, from_cell, read_spreadsheet
from cortex.data.text import read_bytes
from cortex.errors import CortexError
from cortex.plurals import counted, some

HEADER = ["dataset", "pair", "tags", "note"]
COLUMNS = {name: name for name in HEADER} | {"pairid": "pair", "id": "pair", "tag": "tags", "notes": "note"}


class NoteRow(NamedTuple):
    dataset: str
    pair: str
    note: Note


class Imported(NamedTuple):
    notes: int
    merges: int  # pairs that had a different note already
    orphan_notes: list[str]  # rows that name no pair of an open dataset
    remarks: tuple[str, ...] = ()  # on how the file was read

    @property
    def report(self) -> str:
        sentences = [f"Imported {counted(self.notes, 'note')}."]
        if self.merges:
            sentences.append(f"{counted(self.merges, 'was', 'were')} merged with an earlier note; both are kept.")
        if self.orphan_notes:
            rows = counted(len(self.orphan_notes), "row names", "rows name")
            sentences.append(f"{rows} no pair of an open dataset: {some(self.orphan_notes)}.")
        return " ".join([*sentences, *self.remarks])


def rows_on(notes: Notes, datasets: Sequence[Dataset]) -> list[NoteRow]:
    return [NoteRow(dataset.name, pair, note) for dataset in datasets for pair, note in notes.on(dataset).items()]


def rows_elsewhere(notes: Notes, datasets: Sequence[Dataset]) -> list[NoteRow]:
    """Another dataset of the same name is marked, so that an import does not put its notes on the open one."""
    taken = _by_name(datasets)
    rows = []
    for filed in notes.elsewhere(datasets):
        name = f"{filed.dataset} (another)" if filed.dataset.casefold() in taken else filed.dataset
        rows.append(NoteRow(name, filed.key.pair, filed.note))
    return rows


def notes_csv(rows: Iterable[tuple[str, str, Note]]) -> str:
    return format_csv([HEADER, *([dataset, pair, ", ".join(note.tags), note.text] for dataset, pair, note in rows)])


def import_notes(notes: Notes, path: Path, datasets: Sequence[Dataset]) -> Imported:
    """Merges every row or none. A row that names no dataset belongs to the first."""
    by_name = _by_name(datasets) | {"": datasets[0]}
    found: dict[tuple[Dataset, str], Note] = {}
    orphan_notes = []
    rows, remarks = _read_rows(path)
    for row in rows:
        dataset = by_name.get(row.dataset.casefold())
        pair_id = dataset.index.find(row.pair) if dataset else None
        if dataset is None or pair_id is None:
            orphan_notes.append(f"{row.dataset} {row.pair or '(no pair)'}".strip())
        elif row.note != Note():
            found[dataset, pair_id] = found.get((dataset, pair_id), Note()).merged(row.note)
    merges = notes.merge([(dataset, dataset.by_id[pair_id], note) for (dataset, pair_id), note in found.items()])
    return Imported(len(found), merges, orphan_notes, tuple(f"{path.name}: {remark}." for remark in remarks))


def _by_name(datasets: Sequence[Dataset]) -> dict[str, Dataset]:
    """The first that has a name, or else the first that had it in an earlier release."""
    former = {dataset.former_name.casefold(): dataset for dataset in reversed(datasets) if dataset.former_name}
    return former | {dataset.name.casefold(): dataset for dataset in reversed(datasets)}


def _read_rows(path: Path) -> tuple[list[NoteRow], Sequence[str]]:
    data = read_bytes(path)
    if (exported := _as_exported(data)) is not None:
        return exported, ()
    table = read_spreadsheet(path, _is_header, data)
    if table is None:
        raise CortexError(f"{path}: has no header that names the column pair, and tags or note.")
    rows = []
    for record in table.rows:
        cells = {COLUMNS.get(plain_name(column)): repaired(value) for column, value in record.items()}
        note = Note.typed(cells.get("tags", ""), cells.get("note", ""))
        rows.append(NoteRow(cells.get("dataset", ""), cells["pair"], note))
    return rows, table.notes


def _as_exported(data: bytes) -> list[NoteRow] | None:
    """The rows of a file that we could have written. These need no guesses about stray quotes or damaged letters."""
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n")
        table = [list(map(from_cell, row)) for row in csv.reader(io.StringIO(text), strict=True)]
    except (UnicodeDecodeError, csv.Error):
        return None
    if table[:1] != [HEADER] or any(len(row) != len(HEADER) for row in table) or format_csv(table) != text:
        return None
    filled = filter(any, table[1:])
    return [NoteRow(dataset.strip(), pair.strip(), Note.typed(tags, note)) for dataset, pair, tags, note in filled]


def _is_header(cells: list[str], _lenient: bool) -> bool:
    named = {COLUMNS.get(plain_name(cell)) for cell in cells}
    return "pair" in named and bool(named & {"tags", "note"})
