"""The two ways to keep things in memory: values up to a number of bytes, and models until their files change."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

MB = 2**20
Value = TypeVar("Value")


class BoundedCache(Generic[Value]):
    """The most recently used values, up to `limit` bytes. Several threads may use it."""

    def __init__(self, limit: int, size: Callable[[Value], int]) -> None:
        # A value larger than the limit is kept alone, since it would otherwise be made again for every request.
        self._values: LRUCache[Hashable, Value] = LRUCache(limit, lambda value: min(size(value), limit))
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            value = self._values.get(key)
            if value is not None:
                self._values[key] = value  # measured again, because an image grows as models work on it
            return value

    def put(self, key: Hashable, value: Value) -> None:
        with self._lock:
            self._values[key] = value

    def pop(self, key: Hashable) -> Value | None:
        with self._lock:
            return self._values.pop(key, None)

    def get_or_make(self, key: Hashable, make: Callable[[], Value]) -> Value:
        value = self.get(key)
        if value is None:
            value = make()
            self.put(key, value)
        return value


_loaded: dict[Hashable, tuple[object, Any]] = {}
_loading: dict[Hashable, threading.Lock] = {}


def keep_loaded(key: Hashable, state: object, load: Callable[[], Value]) -> Value:
    """The one place that reloads a model: `load` runs when `key` is new, or when its files' `state` has changed."""
    with _loading.setdefault(key, threading.Lock()):
        if not is_loaded(key, state):
            _loaded.pop(key, None)  # the old model's memory may be needed for the new one
            _loaded[key] = state, load()
        value: Value = _loaded[key][1]
        return value


def is_loaded(key: Hashable, state: object) -> bool:
    """Whether `keep_loaded` would answer without loading."""
    entry = _loaded.get(key)
    return entry is not None and entry[0] == state
