"""The disk cache of features, sentences and captions. Every write is one transaction, so a kill loses no more."""

from __future__ import annotations

import json
import os
import sqlite3
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from cortex.errors import CortexError
from cortex.files import atomic, cache_dir
from cortex.storage.digests import fingerprint

# Version 1's keys covered neither code nor config, so its entries cannot be vouched for. They stay, unread, in v1/.
FORMAT_VERSION = 2
DATABASE, ARRAYS, IMAGES = "cache.sqlite", "arrays", "images"
LARGE = 64 * 1024  # bytes; a larger array gets a file of its own, and is memory-mapped
LOCK_SECONDS = 60
# SQLite's write-ahead log does not work on a network file system (sqlite.org/wal.html), so its default journal stays.
# Nothing is synced to the disk: a killed process still loses nothing, and after a power cut a cache can be emptied.
SCHEMA = "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, kind TEXT, value BLOB)"
_warned: set[Path] = set()


class DiskCache:
    """Values are JSON, an array, or a dict of small arrays. A cache that does not work costs time, and one warning."""

    def __init__(self, folder: Path | None = None, keep_large: bool = False, reuse: bool = True) -> None:
        """Without `reuse`, it gives back only what has been `written`."""
        self.folder = (folder or cache_dir()) / f"v{FORMAT_VERSION}"
        self.keep_large, self.reuse = keep_large, reuse
        self.must_keep = False  # a write that fails is then an error
        self.fault = ""  # the last, in words
        self.written: set[int] = set()  # hashes of keys, which take less room
        self._lock = threading.Lock()
        self._process: int | None = None  # that opened the connection
        self._connection: sqlite3.Connection

    def get(self, key: str) -> Any:
        """The value, or None."""
        if not self.reuse and hash(key) not in self.written:
            return None
        with self._forgiving(), self._lock:
            row = self._database().execute("SELECT kind, value FROM entries WHERE key = ?", (key,)).fetchone()
            if row is not None:
                return self._unpack(*row)
        return None

    def put(self, entries: Mapping[str, Any]) -> None:
        if not self.keep_large:
            entries = {key: value for key, value in entries.items() if not _is_large(value)}
        if not entries:
            return
        with self._forgiving():
            rows = [(key, *self._pack(key, value)) for key, value in entries.items()]
            with self._lock, self._database() as database:
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            self.written.update(map(hash, entries))
            return
        if self.must_keep:
            raise CortexError(self.fault)

    def check(self) -> str:
        """What is wrong with the cache, if anything."""
        self.put({"check": True})
        with self._forgiving(), self._lock:
            (answer,) = self._database().execute("PRAGMA quick_check(1)").fetchone()
            if answer != "ok":
                raise sqlite3.DatabaseError(answer)
        return self.fault

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, EOFError, sqlite3.Error, SafetensorError) as error:
            self._process = None  # connect again next time, since the cache may have been emptied meanwhile
            self.fault = (
                f"{self.folder}: the cache cannot be used ({error}). If it is damaged or full, run cortex doctor "
                "--clear-cache. If it is read-only or on a shared file system, set CORTEX_CACHE to a local folder."
            )
            if self.folder not in _warned:
                _warned.add(self.folder)
                print(f"Warning: {self.fault}", file=sys.stderr)

    def _pack(self, key: str, value: Any) -> tuple[str, str | bytes]:
        if _is_large(value):
            name = fingerprint(key)
            relative = f"{ARRAYS}/{name[:2]}/{name}.npy"
            with atomic(self.folder / relative) as scratch, scratch.open("wb") as file:
                np.save(file, value)
            return "file", relative
        if isinstance(value, np.ndarray):
            return "array", safetensors.numpy.save({"": np.ascontiguousarray(value)})
        if isinstance(value, dict) and any(isinstance(item, np.ndarray) for item in value.values()):
            return "arrays", safetensors.numpy.save({name: np.ascontiguousarray(item) for name, item in value.items()})
        return "json", json.dumps(value)

    def _unpack(self, kind: str, value: Any) -> Any:
        if kind == "json":
            return json.loads(value)
        if kind == "file":
            file = self.folder / value
            return np.load(file, mmap_mode="r") if file.is_file() else None
        arrays = safetensors.numpy.load(value)
        return arrays[""] if kind == "array" else arrays

    def _database(self) -> sqlite3.Connection:
        if self._process != os.getpid():  # a connection must not cross a fork
            self.folder.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self.folder / DATABASE, timeout=LOCK_SECONDS, check_same_thread=False)
            self._connection.executescript(SCHEMA)
            self._process = os.getpid()
        return self._connection


def images_folder() -> Path:
    """For images that came inside a table. They are written again whenever their table is opened."""
    return DiskCache().folder / IMAGES


def cached_files() -> list[Path]:
    """What any release cached, and nothing else: the user may have named a folder with other files."""
    patterns = (f"{DATABASE}*", f"{ARRAYS}/**/*", f"{IMAGES}/**/*")
    return [file for pattern in patterns for file in cache_dir().glob(f"v[0-9]*/{pattern}") if file.is_file()]


def clear_cache() -> None:
    for file in cached_files():
        file.unlink()
        with suppress(OSError):
            file.parent.rmdir()  # once it is empty


def _is_large(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.nbytes > LARGE
