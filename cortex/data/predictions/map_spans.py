"""Sets the maps of a prediction file aside unread. They are nearly all of its bytes, and a page needs one pair's."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec

from cortex.data.text import JSON_SUFFIXES, MAX_BYTES, check_size, read_bytes
from cortex.errors import CortexError
from cortex.storage.digests import file_state, fingerprint

MAX_FILE = 2**32
MAX_LINE = 2**26
FIRST_MAPS_WITHIN = 2**24  # bytes, for a file that would be too large without them
KEY = b'"maps"'
BEFORE_MAPS = re.compile(KEY + rb"\s*:\s*")
# Gives each child of an object or a list as a view of its bytes, without parsing it.
_children = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw]).decode
_UNREADABLE = (msgspec.MsgspecError, UnicodeDecodeError, RecursionError)

Span = tuple[int, int]  # where some bytes start and end


class MapSpan(NamedTuple):
    path: Path
    start: int
    end: int
    state: tuple[int, ...]  # of the file, when it was opened

    def read(self) -> Any:
        if file_state(self.path) != self.state:
            raise CortexError("the file has changed since it was opened, so its maps are left out.")
        try:
            with self.path.open("rb") as file:
                file.seek(self.start)
                return json.loads(file.read(self.end - self.start))
        except (OSError, ValueError, RecursionError) as error:
            raise CortexError(f"this pair's maps cannot be read, and are left out ({error}).") from error


def without_maps(path: Path) -> tuple[bytes, list[MapSpan], str]:
    """The file with a number in place of each "maps" object, where those objects lie, and a digest of it all."""
    if path.suffix.lower() not in JSON_SUFFIXES or not path.is_file():
        data = read_bytes(path)
        return data, [], fingerprint(data)
    state, size = file_state(path), path.stat().st_size
    kept = []
    with path.open("rb") as file:
        check_size(path, size, MAX_FILE if size > MAX_BYTES and KEY in file.read(FIRST_MAPS_WITHIN) else MAX_BYTES)
        spans = _spans_in_file(file)
        check_size(path, size - sum(end - start for start, end in spans), verb="is, without its maps,")
        file.seek(0)
        for number, (start, end) in enumerate(spans):
            kept += [file.read(start - file.tell()), b"%d" % number]
            file.seek(end)
        data = b"".join([*kept, file.read()])
    digest = fingerprint(data, path, state) if spans else fingerprint(data)
    return data, [MapSpan(path, start, end, state) for start, end in spans], digest


def _spans_in_file(file: BinaryIO) -> list[Span]:
    """Line by line where each line holds whole records, as `cortex predict` writes them. That needs little memory."""
    with suppress(*_UNREADABLE):
        file.seek(0)
        return list(_spans_by_line(file))
    with suppress(*_UNREADABLE):
        file.seek(0)
        return list(_spans_in(file.read().replace(codecs.BOM_UTF8, b"   ", 1), 0))
    return []  # the ordinary reader takes it whole, or names its fault


def _spans_by_line(file: BinaryIO) -> Iterator[Span]:
    while line := file.readline(MAX_LINE):
        if KEY in line:
            first, last = line.find(b"{"), line.rfind(b"}")
            if not 0 <= first < line.find(KEY):
                raise msgspec.DecodeError("a record of several lines")
            yield from _spans_in(b"[" + line[first : last + 1] + b"]", file.tell() - len(line) + first - 1)


def _spans_in(text: bytes, offset: int) -> Iterator[Span]:
    try:
        found = list(_maps_in(text))
    except msgspec.DecodeError:  # Python writes these two, and msgspec refuses them. Numbers as long stand in.
        text = text.replace(b"NaN", b"0.0").replace(b"Infinity", b"0.000000")
        found = list(_maps_in(text))
    places = (key.end() for key in BEFORE_MAPS.finditer(text))
    for maps in found:  # in the order of the text
        start = next((place for place in places if text.startswith(maps, place)), None)
        if start is not None:
            yield offset + start, offset + start + len(maps)


def _maps_in(text: bytes | msgspec.Raw) -> Iterator[msgspec.Raw]:
    children = _children(text)
    if isinstance(children, dict) and "maps" in children:
        if _opening(children["maps"]) == "{":
            yield children["maps"]
        return
    for child in children.values() if isinstance(children, dict) else children:
        if _opening(child) in "{[":
            yield from _maps_in(child)


def _opening(value: msgspec.Raw) -> str:
    return chr(memoryview(value)[0])
