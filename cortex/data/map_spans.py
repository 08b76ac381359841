"""Sets the maps of a prediction file aside unread. They are nearly all of its bytes, and a page needs one pair's."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from cortex.data.digests import fingerprint
from cortex.data.text import MAX_BYTES, read_bytes, too_large
from cortex.errors import CortexError

CHUNK, MAX_FILE = 2**22, 2**32
KEY = b'"maps"'
OPENING = re.compile(rb'"maps"\s{0,20}:\s{0,20}\{')
LONGEST_OPENING = len(KEY) + 42


class MapSpan(NamedTuple):
    path: Path
    start: int
    end: int
    stamp: tuple[int, int]  # the file's size and date when it was opened

    def read(self) -> Any:
        try:
            if _stamp(self.path) != self.stamp:
                raise CortexError("the file has changed since it was opened, so its maps are left out.")
            with self.path.open("rb") as file:
                file.seek(self.start)
                return json.loads(file.read(self.end - self.start))
        except (OSError, json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise CortexError(f"this pair's maps cannot be read, and are left out ({error}).") from error


def without_maps(path: Path) -> tuple[bytes, list[MapSpan], str]:
    """The file with a number in place of each "maps" object, where those objects lie, and a digest of it all."""
    if path.suffix.lower() not in (".json", ".jsonl", ".ndjson") or not path.is_file():
        return (data := read_bytes(path)), [], fingerprint(data)
    kept, stamp = bytearray(), _stamp(path)
    spans: list[MapSpan] = []
    if stamp[0] > MAX_FILE:
        raise too_large(path, stamp[0], MAX_FILE)
    buffer, offset, depth, start = b"", 0, 0, 0  # `offset` is where `buffer` starts in the file
    with path.open("rb") as file:
        while True:
            more, at = file.read(CHUNK), 0
            buffer += more
            while True:
                if depth:
                    closing = buffer.find(b"}", at)
                    depth += buffer.count(b"{", at, len(buffer) if closing < 0 else closing) - (closing >= 0)
                    at = len(buffer) if closing < 0 else closing + 1
                    if depth and closing < 0:
                        break
                    if not depth:
                        kept += b"%d" % len(spans)
                        spans.append(MapSpan(path, start, offset + at, stamp))
                elif found := OPENING.search(buffer, at):
                    kept += buffer[at : found.end() - 1]
                    at, depth, start = found.end(), 1, offset + found.end() - 1
                else:
                    end = max(at, len(buffer) - LONGEST_OPENING * bool(more))  # a key may straddle two chunks
                    kept += buffer[at:end]
                    at = end
                    break
            buffer, offset = buffer[at:], offset + at
            if len(kept) > MAX_BYTES:
                raise too_large(path, stamp[0], MAX_BYTES)
            if not more:
                return (data := bytes(kept)), spans, fingerprint(data, spans and (path, stamp))


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
