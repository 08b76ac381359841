"""Parquet tables, with the images that the Hugging Face Hub stores inside them."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from cortex.data.readers.fields import Record
from cortex.data.text import check_size, note_read
from cortex.errors import CortexError
from cortex.files import write_bytes
from cortex.storage.digests import fingerprint
from cortex.storage.disk_cache import images_folder

MARK = b"PAR1"
ROWS_AT_ONCE = 64
UNPACKS = "unpacks to at least"
ROW_BYTES, VALUE_BYTES = 100, 8  # the least memory that each takes, however well it packs


def is_parquet(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(MARK)) == MARK
    except (OSError, ValueError):
        return False  # the reader of text names the fault


def parquet_rows(path: Path, data: bytes | None, unpack_images: bool) -> list[Record]:
    """An embedded image becomes its path within `images_folder()`. With `unpack_images`, it is written there."""
    import pyarrow

    note_read(path)
    try:
        with path.open("rb") if data is None else io.BytesIO(data) as opened:
            rows = (row for batch in _batches(path, opened, is_dataset=data is None) for row in batch.to_pylist())
            return [{name: _cell(value, unpack_images) for name, value in row.items()} for row in rows]
    except (pyarrow.ArrowException, OSError) as error:
        raise CortexError(f"{path}: is a damaged Parquet file ({error}).") from error


def _batches(path: Path, opened: BinaryIO, is_dataset: bool) -> Iterator[Any]:
    """Stops before the values would pass the limit. A dataset's images pass a few at a time, so they need none."""
    from pyarrow.parquet import ParquetFile

    metadata = ParquetFile(opened).metadata
    groups = [metadata.row_group(k) for k in range(metadata.num_row_groups)]
    columns = [group.column(k) for group in groups for k in range(group.num_columns)]
    counted = [column for column in columns if not (is_dataset and column.path_in_schema.endswith(".bytes"))]
    size = ROW_BYTES * metadata.num_rows + sum(VALUE_BYTES * column.num_values for column in counted)
    check_size(path, max(size, sum(column.total_uncompressed_size for column in counted)), verb=UNPACKS)

    # The file stores a repeated text once. Read as a dictionary, its copies can be counted before they are made.
    repeating = {column.path_in_schema for column in counted if column.has_dictionary_page}
    file = ParquetFile(opened, read_dictionary=list(repeating))
    for group in range(len(groups)):
        for batch in file.iter_batches(ROWS_AT_ONCE, [group]):
            size += _text_bytes(batch.to_struct_array(), is_dataset)
            check_size(path, size, verb=UNPACKS)
            yield batch


def _text_bytes(array: Any, without_images: bool) -> int:
    import pyarrow
    from pyarrow import compute

    if isinstance(array, pyarrow.StructArray):
        parts = [array.field(field.name) for field in array.type if not (without_images and field.name == "bytes")]
        return sum(_text_bytes(part, without_images) for part in parts)
    if isinstance(array, pyarrow.ListArray | pyarrow.LargeListArray | pyarrow.FixedSizeListArray):
        return _text_bytes(array.values, without_images)
    if isinstance(array, pyarrow.DictionaryArray) and not pyarrow.types.is_primitive(array.type.value_type):
        return int(compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    return 0 if pyarrow.types.is_primitive(array.type) else int(array.nbytes)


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
