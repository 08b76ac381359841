"""CSV and its kin, as spreadsheets write and read them."""

from __future__ import annotations

import csv
import io
from collections.abc import Collection
from pathlib import Path
from typing import Any

from cortex.data.fields import Columns, Record, pick_fields
from cortex.errors import CortexError

HEADER_WITHIN = 30  # rows
END_OF_FILE = "\uffff"  # appended as a last row; an unclosed quote swallows it
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def parse_table(path: str | Path, text: str, columns: Columns, required: Collection[str]) -> list[Record]:
    """The rows below the first row that names the `required` fields, whatever the delimiter."""
    for delimiter in ",\t;|":
        reader = csv.reader(io.StringIO(f"{text}\n{END_OF_FILE}"), delimiter=delimiter, skipinitialspace=True)
        try:
            for _, header in zip(range(HEADER_WITHIN), reader, strict=False):
                if set(required) <= pick_fields(dict.fromkeys(header, "x"), columns).keys():
                    return _rows(path, reader, header, columns, delimiter)
        except csv.Error as error:
            raise CortexError(f"{path}: line {reader.line_num} cannot be read ({error}).") from error
    wanted = " and ".join(required)
    raise CortexError(f"{path}: has no header that names the columns {wanted}. It starts {text.strip()[:60]!r}.")


def _rows(path: str | Path, reader: Any, header: list[str], columns: Columns, delimiter: str) -> list[Record]:
    names = [name if name not in header[:k] else f"{name}{k}" for k, name in enumerate(header)]
    records = []
    line = reader.line_num + 1
    for row in reader:
        cells = [from_cell(cell.strip()) for cell in row]
        if any(cells[len(header) :]):
            raise CortexError(
                f"{path}: line {reader.line_num} has {len(cells)} cells and the header has {len(header)}. "
                f"Put quotes around text that holds {delimiter!r}."
            )
        if any(END_OF_FILE in cell for cell in cells):
            if len(row) > 1 or row[0] != END_OF_FILE:
                raise CortexError(f"{path}: the quote that opens on line {line} is never closed.")
            break
        line = reader.line_num + 1
        if any(cells) and row != header and not (cells[0].startswith(("#", "```")) and not any(cells[1:])):
            cells += [""] * (len(header) - len(cells))
            records.append(pick_fields(dict(zip(names, cells, strict=False)), columns))
    return records


def to_cell(value: object) -> object:
    """Keep a spreadsheet from running text as a formula. `from_cell` undoes it."""
    return f"'{value}" if isinstance(value, str) and value.lstrip("'").startswith(FORMULA_STARTS) else value


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def format_csv(rows: Collection[Collection[object]]) -> str:
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([to_cell(value) for value in row] for row in rows)
    return file.getvalue()
