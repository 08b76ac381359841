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
        value: Value | None = if_loaded(key, state)
        if value is None:
            forget(key)  # the old model's memory may be needed for the new one
            value = load()
            _loaded[key] = state, value
        return value


def if_loaded(key: Hashable, state: object) -> Any:
    """What `keep_loaded` would give without loading, or None."""
    loaded_state, value = _loaded.get(key, (None, None))
    return value if loaded_state == state else None


def forget(key: Hashable) -> None:
    _loaded.pop(key, None)
