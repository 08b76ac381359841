"""Parquet tables, with the images that the Hugging Face Hub stores inside them."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Any

from cortex.data.readers.fields import Record
from cortex.data.text import MAX_BYTES, too_large
from cortex.errors import CortexError
from cortex.files import write_bytes
from cortex.storage.digests import fingerprint
from cortex.storage.disk_cache import images_folder

MARK = b"PAR1"
ROWS_AT_ONCE = 64


def is_parquet(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(MARK)) == MARK
    except (OSError, ValueError):
        return False  # the reader of text names the fault


def parquet_rows(path: Path, data: bytes | None, unpack_images: bool) -> list[Record]:
    """An embedded image becomes its path within `images_folder()`. With `unpack_images`, it is written there."""
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") if data is None else io.BytesIO(data) as opened:
            file = pyarrow.parquet.ParquetFile(opened)
            size = _unpacked_size(file, without_images=data is None)
            if size > MAX_BYTES:
                raise too_large(path, size, MAX_BYTES)
            rows = (row for batch in file.iter_batches(ROWS_AT_ONCE) for row in batch.to_pylist())
            return [{name: _cell(value, unpack_images) for name, value in row.items()} for row in rows]
    except (pyarrow.ArrowException, OSError) as error:
        raise CortexError(f"{path}: is a damaged Parquet file ({error}).") from error


def _unpacked_size(file: Any, without_images: bool) -> int:
    """Images pass through memory a few at a time, so those of a dataset need no limit."""
    groups = [file.metadata.row_group(k) for k in range(file.num_row_groups)]
    columns = [group.column(k) for group in groups for k in range(group.num_columns)]
    counted = [column for column in columns if not (without_images and column.path_in_schema.endswith(".bytes"))]
    return sum(column.total_uncompressed_size for column in counted)


def _cell(value: Any, unpack: bool) -> Any:
    if isinstance(value, list):
        return [_cell(item, unpack) for item in value]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return _image_path(value, None, unpack)
    if isinstance(value, dict) and value and value.keys() <= {"bytes", "path"}:
        content, name = value.get("bytes"), value.get("path")
        return _image_path(content, name, unpack) if isinstance(content, bytes) and content else name
    return value


def _image_path(content: bytes, stated_path: object, unpack: bool) -> str:
    digest = fingerprint(content)
    stated_name = re.split(r"[/\\]", str(stated_path or ""))[-1]
    name = re.sub(r'[\0-\x1f<>:"|?*]', "_", stated_name).strip(". ")[-60:] or digest[:12]
    relative = f"{digest}/{name}"
    if unpack and not (images_folder() / relative).is_file():
        write_bytes(images_folder() / relative, content)
    return relative
