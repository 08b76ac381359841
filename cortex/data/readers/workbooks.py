"""Excel workbooks, as rows of text."""

from __future__ import annotations

import io
import warnings
import zipfile
from pathlib import Path
from typing import Any

from cortex.data.text import too_large
from cortex.errors import CortexError

ARCHIVE_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # of a zip file, and of Excel's old and its encrypted files
MAX_UNPACKED = 64 * 2**20
MAX_CELLS = 10_000_000  # of a sheet's rectangle, which pandas fills


def is_workbook(data: bytes) -> bool:
    return data.startswith(ARCHIVE_MARKS)


def read_sheets(path: Path, data: bytes) -> dict[str, list[list[str]]]:
    """The visible sheets, by name."""
    import pandas

    try:
        _check_unpacked_size(path, data)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and other parts that openpyxl does not keep
            with pandas.ExcelFile(io.BytesIO(data), engine="openpyxl") as file:
                sheets = [sheet for sheet in file.book.worksheets if sheet.sheet_state == "visible"]
                return {sheet.title: _cells(path, file, sheet) for sheet in sheets}
    except CortexError:
        raise
    except Exception as error:  # a damaged workbook fails anywhere in zipfile, the XML parser or openpyxl
        raise CortexError(
            f"{path}: is an archive, or a workbook that is damaged, locked or not .xlsx. "
            "Unpack it, or save it as .xlsx or CSV."
        ) from error


def _check_unpacked_size(path: Path, data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(part.file_size for part in archive.infolist() if not part.filename.startswith("xl/media/"))
    if size > MAX_UNPACKED:
        raise too_large(path, size, MAX_UNPACKED, "unpacks to")


def _cells(path: Path, file: Any, sheet: Any) -> list[list[str]]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # what a file says of its size is often wrong
    width = 1
    for height, row in enumerate(sheet.iter_rows(values_only=True), 1):
        width = max(width, len(row))
        if width * height > MAX_CELLS:
            raise CortexError(f"{path}: the sheet {sheet.title!r} spans more than {MAX_CELLS:,} cells.")
    frame = file.parse(sheet.title, header=None, dtype=object, keep_default_na=False).fillna("")
    return [[unescape(str(cell)).replace("\r\n", "\n") for cell in row] for row in frame.to_numpy()]
