"""CSV, its kin and workbooks, as spreadsheets write and read them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

from cortex.data.readers.fields import Record, Records
from cortex.data.readers.tool_exports import is_rejected
from cortex.data.readers.workbooks import is_workbook, read_sheets
from cortex.data.text import MAX_BYTES, decode, read_bytes
from cortex.errors import CortexError
from cortex.plurals import counted, some

HEADER_WITHIN = 30  # rows
END_OF_FILE = "\uffff"  # appended as a last row; an unclosed quote swallows it
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

csv.field_size_limit(MAX_BYTES)  # one answer that loops must not stop a file

HeaderTest = Callable[[list[str], bool], bool]  # is given a row, and whether it may be lenient: that is tried last


def read_spreadsheet(path: Path, is_header: HeaderTest, data: bytes | None = None) -> Records | None:
    """The rows below the header of a text file or workbook, as text; None without a header."""
    data = read_bytes(path) if data is None else data
    notes: list[str] = []
    if is_workbook(data):
        rows = _parse_sheets(path, read_sheets(path, data), is_header)
    else:
        rows = parse_table(path, decode(path, data, notes), is_header)
    if rows is None:
        return None
    kept = [row for row in rows if not is_rejected(row)]
    if len(kept) < len(rows):
        notes.append(f"{counted(len(rows) - len(kept), 'rejected row is', 'rejected rows are')} left out")
    return Records(kept, notes, in_cells=True)


def _parse_sheets(path: Path, sheets: dict[str, list[list[str]]], is_header: HeaderTest) -> list[Record] | None:
    for lenient in (False, True):
        tables = {}
        for name, cells in sheets.items():
            rows = (row for row in cells if any(row))
            if header := _find_header(rows, is_header, lenient):
                tables[name] = _records(header, rows)
        filled = [name for name, records in tables.items() if records]
        if len(filled) > 1:
            raise CortexError(
                f"{path}: has such a table on several sheets ({some(filled)}). Keep one, or join them into one."
            )
        if tables:
            return max(tables.values(), key=len)
    return None


def parse_table(path: str | Path, text: str, is_header: HeaderTest) -> list[Record] | None:
    """The rows below the first header, whatever the delimiter; None without one."""
    first_line = text.partition("\n")[0]
    delimiters = sorted(",\t;|", key=lambda delimiter: delimiter not in first_line)
    for lenient, delimiter in product((False, True), delimiters):
        reader = csv.reader(io.StringIO(f"{text}\n{END_OF_FILE}"), delimiter=delimiter, skipinitialspace=True)
        try:
            if header := _find_header(reader, is_header, lenient):
                return _records(header, _checked_rows(path, reader, header, delimiter, text.split("\n")))
        except csv.Error as error:
            raise CortexError(f"{path}: line {reader.line_num} cannot be read ({error}).") from error
    return None


def _find_header(rows: Iterator[list[str]], is_header: HeaderTest, lenient: bool) -> list[str] | None:
    """Leaves `rows` at the row below it."""
    candidates = ([cell.strip() for cell in row] for row in islice(rows, 1 if lenient else HEADER_WITHIN))
    return next((row for row in candidates if is_header(row, lenient)), None)


def _records(header: list[str], rows: Iterable[list[str]]) -> list[Record]:
    names = [name if name not in header[:k] else f"{name}{k}" for k, name in enumerate(header)]
    records = []
    for row in rows:
        cells = [from_cell(cell.strip()) for cell in row]
        is_remark = any(cells) and cells[0].startswith(("#", "```")) and not any(cells[1:])
        if any(cells) and cells != header and not is_remark:
            cells += [""] * (len(header) - len(cells))
            records.append(dict(zip(names, cells, strict=False)))
    return records


def _checked_rows(
    path: str | Path, reader: Any, header: list[str], delimiter: str, lines: list[str]
) -> Iterator[list[str]]:
    """Refuses the rows that a missing or stray quote has damaged."""
    line, columns = reader.line_num + 1, sum(map(bool, header))
    for row in reader:
        if any(map(str.strip, row[len(header) :])):
            raise CortexError(
                f"{path}: line {reader.line_num} has {len(row)} cells and the header has {len(header)}. "
                f"Put quotes around text that holds {delimiter!r}."
            )
        if row == [END_OF_FILE]:
            return
        if any(END_OF_FILE in cell for cell in row):
            raise CortexError(f"{path}: the quote that opens on line {line} is never closed.")
        if reader.line_num > line and _swallows_rows(lines[line - 1 : reader.line_num], delimiter, columns):
            raise CortexError(f"{path}: the quote that opens on line {line} swallows the rows below it. Double it.")
        line = reader.line_num + 1
        yield row


def _swallows_rows(lines: list[str], delimiter: str, columns: int) -> bool:
    """Whether a cell of several lines is rather a stray quote: each line looks like a row, or it ends mid-cell."""
    after_id = r",\S" if delimiter == "," else f"[{delimiter}]"  # prose has a space after its commas
    ids = [re.match(rf"[^\s{delimiter}]+(?={after_id})", line) for line in lines]
    shapes = {found and re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", found[0])) for found in ids}
    if len(shapes) == 1 and None not in shapes and all(line.count(delimiter) + 1 >= columns for line in lines):
        return True
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return False


def to_cell(value: object) -> object:
    """Keep a spreadsheet from running text as a formula. `from_cell` undoes it."""
    return f"'{value}" if isinstance(value, str) and value.lstrip("'").startswith(FORMULA_STARTS) else value


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(FORMULA_STARTS) else cell


def format_csv(rows: Collection[Collection[object]]) -> str:
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([to_cell(value) for value in row] for row in rows)
    return file.getvalue()
