"""The disk cache of features, sentences and captions. Every write is one transaction, so a kill loses no more."""

from __future__ import annotations

import json
import os
import sqlite3
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from cortex.data.digests import fingerprint
from cortex.files import atomic, cache_dir

FORMAT_VERSION = 1
LARGE = 64 * 1024  # bytes; a larger array gets a file of its own, and is memory-mapped
_warned: set[Path] = set()


class Store:
    """Values are JSON, an array, or a dict of small arrays."""

    def __init__(self, folder: Path | None = None, keep_large: bool = False, reuse: bool = True) -> None:
        self.reuse, self._written = reuse, set[str]()
        self.folder = (folder or cache_dir()) / f"v{FORMAT_VERSION}"
        self.keep_large, self.fault = keep_large, ""
        self._lock = threading.Lock()
        self._process = -1
        self._connection: sqlite3.Connection

    def get(self, key: str) -> Any:
        """The value, or None."""
        if not self.reuse and key not in self._written:
            return None
        with self._forgiving(), self._lock:
            row = self._database().execute("SELECT kind, value FROM entries WHERE key = ?", (key,)).fetchone()
            if row is None:
                return None
            kind, value = row
            if kind == "json":
                return json.loads(value)
            if kind == "file":
                return np.load(self.folder / value, mmap_mode="r") if (self.folder / value).is_file() else None
            arrays = safetensors.numpy.load(value)
            return arrays[""] if kind == "array" else arrays
        return None

    def put(self, entries: Mapping[str, Any]) -> None:
        with self._forgiving():
            rows = [(key, *packed) for key, value in entries.items() if (packed := self._pack(key, value))]
            with self._lock, self._database() as database:
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
            if not self.reuse:
                self._written.update(row[0] for row in rows)

    def check(self) -> str:
        """What is wrong with the cache, if anything."""
        self.put({"check": True})
        with self._forgiving(), self._lock:
            if (answer := self._database().execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(answer)
        return self.fault

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        """A cache that is damaged, full or read-only costs time, and one warning."""
        try:
            yield
        except (OSError, ValueError, EOFError, sqlite3.Error, SafetensorError) as error:
            self.fault = f"{self.folder}: the cache cannot be used ({error}). Delete it, or move it with CORTEX_HOME."
            if self.folder not in _warned:
                _warned.add(self.folder)
                print(f"Warning: {self.fault}", file=sys.stderr)

    def _pack(self, key: str, value: Any) -> tuple[str, str | bytes] | None:
        if isinstance(value, np.ndarray) and value.nbytes > LARGE:
            if not self.keep_large:
                return None
            name = fingerprint(key)
            relative = f"arrays/{name[:2]}/{name}.npy"
            with atomic(self.folder / relative) as scratch, scratch.open("wb") as file:
                np.save(file, value)
            return "file", relative
        if isinstance(value, np.ndarray):
            return "array", safetensors.numpy.save({"": np.ascontiguousarray(value)})
        if isinstance(value, dict) and any(isinstance(item, np.ndarray) for item in value.values()):
            return "arrays", safetensors.numpy.save({k: np.ascontiguousarray(item) for k, item in value.items()})
        return "json", json.dumps(value)

    def _database(self) -> sqlite3.Connection:
        if self._process != os.getpid():  # a connection must not cross a fork
            self.folder.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self.folder / "cache.sqlite", timeout=60, check_same_thread=False)
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, kind TEXT, value BLOB)"
            )
            self._process = os.getpid()
        return self._connection
