"""Text files as people save them: any usual encoding, and JSON or JSON Lines."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import chardet

from cortex.errors import CortexError

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 32
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_files_read: ContextVar[set[Path] | None] = ContextVar("files read", default=None)


class RepeatedKeys(dict[str, Any]):
    """A JSON object that remembers the pairs that a repeated key would hide."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


@contextmanager
def files_read() -> Iterator[set[Path]]:
    """Collects the data files that are read inside the block, so that only those are published."""
    files: set[Path] = set()
    token = _files_read.set(files)
    try:
        yield files
    finally:
        _files_read.reset(token)


def note_read(path: Path) -> None:
    if (files := _files_read.get()) is not None:
        files.add(path)


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    note_read(path)
    try:
        check_size(path, path.stat().st_size, limit)
        return path.read_bytes()
    except CortexError:
        raise
    except (OSError, ValueError) as error:
        raise CortexError(f"{path}: cannot be read ({getattr(error, 'strerror', error)}).") from error


def check_size(path: Path, size: int, limit: int = MAX_BYTES, verb: str = "is") -> None:
    if size > limit:
        megabytes = math.ceil(10 * size / 2**20) / 10
        raise CortexError(f"{path}: {verb} {megabytes:,} MB; the limit is {limit // 2**20:,} MB.")


def read_text(path: str | Path) -> str:
    return decode(Path(path), read_bytes(Path(path)), [])


def decode(path: Path, data: bytes, notes: list[str]) -> str:
    """A file's text, with \\n for every line ending. Adds to `notes` where the encoding is a guess."""
    encoding = chardet.detect(data, max_bytes=len(data) + 1)["encoding"] or "utf-8"  # None for many terminal colors
    try:
        text = data.decode(encoding).lstrip("\ufeff").rstrip("\x00\x1a")
    except (LookupError, UnicodeDecodeError) as error:
        raise CortexError(f"{path}: is not text in an encoding that we can tell. Save it as UTF-8.") from error
    if not text.strip():
        raise CortexError(f"{path}: is empty.")
    if re.match(r"\s*<(!doctype|html|head|body|\?xml|!--)", text[:2000], re.IGNORECASE):
        raise CortexError(f"{path}: is a web page, not data. Download the raw file instead of the page that shows it.")
    if not data.isascii() and not encoding.lower().startswith("utf"):
        notes.append(f"it is not UTF-8, and was read as {encoding}. If some letters are wrong, save it as UTF-8")
    return re.sub(r"\r+\n?", "\n", text) if "\r" in text else text


def read_json(path: str | Path) -> Any:
    return parse_json(path, read_text(path))


def parse_json(path: str | Path, text: str) -> Any:
    """One JSON value, or the list of them in JSON Lines."""
    decoder, position = json.JSONDecoder(object_pairs_hook=_object), 0
    values: list[Any] = []
    gap = re.compile(r"[\s\ufeff]*")
    try:
        while (position := gap.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            if values and text[position] != "{":
                raise json.JSONDecodeError("Extra data", text, position)
            value, position = decoder.raw_decode(text, position)
            values.append(value)
    except json.JSONDecodeError as error:
        found = repr(text[error.pos]) if error.pos < len(text.rstrip()) else "the end of the file"
        raise CortexError(
            f"{path}: is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg}; found {found})."
        ) from error
    except RecursionError as error:
        raise CortexError(f"{path}: is nested more than {MAX_DEPTH} levels deep.") from error
    except ValueError as error:
        raise CortexError(f"{path}: is not valid JSON ({error}).") from error
    if _too_deep(values):
        raise CortexError(f"{path}: is nested more than {MAX_DEPTH} levels deep.")
    return values[0] if len(values) == 1 else values


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    return result if len(result) == len(pairs) else RepeatedKeys(pairs)


def _too_deep(level: list[Any]) -> bool:
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict) or (isinstance(parent, list) and set(map(type, parent)) != {str})
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if type(child) is not str
        ]
        if not level:
            return False
    return True
