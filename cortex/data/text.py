"""Text files as people save them: any usual encoding, and JSON or JSON Lines."""

from __future__ import annotations

import codecs
import json
import re
from pathlib import Path
from typing import Any

from cortex.errors import CortexError

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 32
MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class JsonObject(dict[str, Any]):
    """Remembers the pairs that a repeated key would hide."""

    repeated: list[tuple[str, Any]]


def read_text(path: str | Path) -> str:
    """The file's text, with \\n for every line ending."""
    path = Path(path)
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise CortexError(f"{path}: is {size / 2**20:,.0f} MB; the limit is {MAX_BYTES // 2**20} MB.")
        data = path.read_bytes()
    except OSError as error:
        raise CortexError(f"{path}: cannot be read ({error.strerror}).") from error
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise CortexError(f"{path}: is a workbook or an archive. Save it as CSV, or unpack it.")
    text = _decode(path, data).lstrip("\ufeff").rstrip("\x00\x1a")
    if "\x00" in text:
        raise CortexError(f"{path}: is not a text file.")
    if not text.strip():
        raise CortexError(f"{path}: is empty.")
    if re.match(r"\s*<(!doctype|html|head|body|\?xml|!--)", text[:2000], re.IGNORECASE):
        raise CortexError(f"{path}: is a web page, not data. Download the raw file instead of the page that shows it.")
    return re.sub(r"\r+\n?", "\n", text) if "\r" in text else text


def _decode(path: Path, data: bytes) -> str:
    encoding = next((name for mark, name in MARKS if data.startswith(mark)), None)
    head = data[:400]
    if encoding is None and head.count(0) > len(head) / 3:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    for attempt in [encoding] if encoding else ["utf-8", "cp1252"]:
        try:
            return data.decode(attempt)
        except UnicodeDecodeError:
            continue
    raise CortexError(f"{path}: is not text in UTF-8, UTF-16 or Windows-1252.")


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
    if len(result) == len(pairs):
        return result
    marked = JsonObject(result)
    marked.repeated = pairs
    return marked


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


def looks_like_json(path: str | Path, text: str) -> bool:
    suffix = Path(path).suffix.lower()
    return suffix in (".json", ".jsonl", ".ndjson") or (suffix not in (".csv", ".tsv") and text.lstrip()[0] in "[{")
