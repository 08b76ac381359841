"""Excel workbooks, as rows of text."""

from __future__ import annotations

import io
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cortex.data.text import check_size
from cortex.errors import CortexError

ARCHIVE_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # of a zip file, and of Excel's old and its encrypted files
MAX_UNPACKED = 64 * 2**20
MAX_CELLS = 10_000_000  # of a sheet's rectangle
ERROR_CELL = "e"  # openpyxl's type of #N/A and its kin


def is_workbook(data: bytes) -> bool:
    return data.startswith(ARCHIVE_MARKS)


def read_sheets(path: Path, data: bytes) -> dict[str, list[list[str]]]:
    """The visible sheets, by name."""
    import openpyxl

    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        size = sum(part.file_size for part in parts if not part.filename.startswith("xl/media/"))
        check_size(path, size, MAX_UNPACKED, "unpacks to")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and other parts that openpyxl does not keep
            sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
            return {sheet.title: list(_rows(path, sheet)) for sheet in sheets if sheet.sheet_state == "visible"}
    except CortexError:
        raise
    except Exception as error:  # a damaged workbook fails anywhere in zipfile, the XML parser or openpyxl
        raise CortexError(
            f"{path}: is an archive, or a workbook that is damaged, locked or not .xlsx. "
            "Unpack it, or save it as .xlsx or CSV."
        ) from error


def _rows(path: Path, sheet: Any) -> Iterator[list[str]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # what a file says of its size is often wrong
    width = 1
    for height, row in enumerate(sheet.iter_rows(), 1):
        width = max(width, len(row))
        if width * height > MAX_CELLS:
            raise CortexError(f"{path}: the sheet {sheet.title!r} spans more than {MAX_CELLS:,} cells.")
        yield [unescape(_as_shown(cell)).replace("\r\n", "\n") for cell in row]


def _as_shown(cell: Any) -> str:
    if cell.value is None or cell.data_type == ERROR_CELL:
        return ""
    return str(cell.value).removesuffix(".0" if isinstance(cell.value, float) else "")
