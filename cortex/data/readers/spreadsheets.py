"""CSV and its kin, as spreadsheets write and read them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Collection
from itertools import islice, product
from pathlib import Path
from typing import Any

from cortex.data.readers.fields import Record
from cortex.data.text import MAX_BYTES
from cortex.errors import CortexError

HEADER_WITHIN = 30  # rows
END_OF_FILE = "\uffff"  # appended as a last row; an unclosed quote swallows it
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

csv.field_size_limit(MAX_BYTES)  # one answer that loops must not stop a file


def parse_table(path: str | Path, text: str, is_header: Callable[[list[str], bool], bool]) -> list[Record] | None:
    """The rows below the first header, whatever the delimiter; None without one.

    `is_header` is given a row, and whether it may be lenient: that is tried last, and on the first row only.
    """
    first_line = text.partition("\n")[0]
    delimiters = sorted(",\t;|", key=lambda delimiter: delimiter not in first_line)
    for lenient, delimiter in product((False, True), delimiters):
        reader = csv.reader(io.StringIO(f"{text}\n{END_OF_FILE}"), delimiter=delimiter, skipinitialspace=True)
        try:
            for row in islice(reader, 1 if lenient else HEADER_WITHIN):
                header = [cell.strip() for cell in row]
                if is_header(header, lenient):
                    return _rows(path, reader, header, delimiter, text.split("\n"))
        except csv.Error as error:
            raise CortexError(f"{path}: line {reader.line_num} cannot be read ({error}).") from error
    return None


def _rows(path: str | Path, reader: Any, header: list[str], delimiter: str, lines: list[str]) -> list[Record]:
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
        if reader.line_num > line and _swallows_rows(lines[line - 1 : reader.line_num], delimiter):
            raise CortexError(f"{path}: the quote that opens on line {line} swallows the rows below it. Double it.")
        line = reader.line_num + 1
        is_remark = any(cells) and cells[0].startswith(("#", "```")) and not any(cells[1:])
        if any(cells) and cells != header and not is_remark:
            cells += [""] * (len(header) - len(cells))
            records.append(dict(zip(names, cells, strict=False)))
    return records


def _swallows_rows(lines: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines is rather a stray quote: each line starts with an id, or it ends mid-cell."""
    after_id = r",\S" if delimiter == "," else f"[{delimiter}]"  # prose has a space after its commas
    ids = [re.match(rf"[^\s{delimiter}]+(?={after_id})", line) for line in lines]
    shapes = {found and re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", found[0])) for found in ids}
    if len(shapes) == 1 and None not in shapes:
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
