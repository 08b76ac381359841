"""Work that outlasts a request: it runs in a thread, reports its progress, and can be cancelled.

While pages are being served, only the tasks that a page waits for go on. `Scheduler` decides when each model may run.
"""

from __future__ import annotations

import contextvars
import logging
import threading
import time
import uuid
from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from cortex.errors import CortexError
from cortex.storage.memory import MB, BoundedCache
from cortex.systems.scheduler import in_background, is_cancelled

MAX_IN_LANE = 24
AWAITED_SECONDS = 3  # after a page asked for a task; one that waits for it asks again sooner
PAUSE_SECONDS = 0.05
QUIET_SECONDS = 0.25  # after a request, in which its page is painted and the next pair is worked out
KEPT_BYTES = 256 * MB  # of finished tasks
# Each counts as at least the first, which bounds their number. One page needs several results at once, so none
# counts as more than the second.
LEAST_BYTES, MOST_BYTES = MB // 2, 96 * MB
Work = Callable[[], Generator[int, None, Any]]  # yields units done, and returns the result


@dataclass
class Traffic:
    """The requests of visitors."""

    open_requests: int = 0
    last_answer: float = 0

    @property
    def is_quiet(self) -> bool:
        return not self.open_requests and time.monotonic() - self.last_answer > QUIET_SECONDS


traffic = Traffic()


def _now_if_awaited() -> float:
    """What other background work asks for, no page waits for."""
    return 0 if in_background.get() else time.monotonic()


@dataclass(eq=False)
class BackgroundTask:
    label: str
    total: int = 0
    owner: str = ""
    lane: str = ""  # at most MAX_IN_LANE tasks of one lane are unfinished at a time
    nbytes: int = 0  # that its result will take, roughly
    awaited_at: float = field(default_factory=_now_if_awaited)
    done: int = 0
    result: Any = None
    partial_result: Any = None  # what another task can carry on from, if this one stops early
    error: str = ""
    cancelled: bool = False
    wanted_by: dict[str, bool] = field(default_factory=dict)  # by visitor; False after that visitor's Cancel
    ended: threading.Event = field(default_factory=threading.Event)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def running(self) -> bool:
        return not (self.ended.is_set() or self.cancelled)

    def run(self, work: Work) -> None:
        try:
            steps = work()
            while not self.cancelled:
                if not traffic.is_quiet and time.monotonic() - self.awaited_at > AWAITED_SECONDS:
                    time.sleep(PAUSE_SECONDS)
                else:
                    self.done += next(steps)
        except StopIteration as finished:
            self.result = finished.value
        except CortexError as error:
            self.error = "" if self.cancelled else str(error)
        except Exception:
            logging.getLogger(__name__).exception("%s failed", self.label)
            self.error = f"{self.label} failed, through a fault of ours. The server's log has the details."
        finally:
            self.ended.set()

    def start(self, work: Work, then: Callable[[], None] = lambda: None) -> BackgroundTask:
        def run() -> None:
            in_background.set(True)
            is_cancelled.set(lambda: self.cancelled)
            self.run(work)
            then()

        # ZeroGPU finds the visitor, whose quota it charges, in the request's context.
        threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
        return self

    def leave(self, visitor: str) -> None:
        """The visitor no longer waits for it. It stops when nobody does."""
        if self.running and visitor in self.wanted_by:
            self.wanted_by[visitor] = False
            self.cancelled = not any(self.wanted_by.values())


def at_once(function: Callable[[], Any]) -> Work:
    """Work that has no steps to count."""

    def work() -> Generator[int, None, Any]:
        yield 0
        return function()

    return work


class Tasks:
    """By key, so that two visitors who want the same thing share one task."""

    def __init__(self) -> None:
        # A task lives while its thread runs, and then while `_finished` keeps it.
        self._tasks: WeakValueDictionary[Hashable, BackgroundTask] = WeakValueDictionary()
        self._finished: BoundedCache[BackgroundTask] = BoundedCache(KEPT_BYTES, _counted_bytes)
        self._lock = threading.Lock()

    def get(self, key: Hashable, awaited: bool = True) -> BackgroundTask | None:
        with self._lock:
            self._finished.get(key)  # the most recently wanted are kept longest
            if (task := self._tasks.get(key)) and awaited:
                task.awaited_at = max(task.awaited_at, _now_if_awaited())
            return task

    def matching(self, which: Callable[[Any, BackgroundTask], bool]) -> list[BackgroundTask]:
        with self._lock:
            return [task for key, task in self._tasks.items() if which(key, task)]

    def start(self, key: Hashable, task: BackgroundTask, work: Work) -> BackgroundTask:
        """The task under `key`: this one, unless another is there that has neither failed nor been cancelled."""
        with self._lock:
            old = self._tasks.get(key)
            if old and not (old.cancelled or old.error):
                return old
            if sum(other.running and other.lane == task.lane for other in self._tasks.values()) >= MAX_IN_LANE:
                task.error = "Too many others are waiting for this. Try again in a minute."
                task.ended.set()
                return task
            self._finished.pop(key)
            self._tasks[key] = task
            return task.start(work, then=lambda: self._keep(key, task))

    def cancel(self, which: Callable[[Hashable, BackgroundTask], bool], forget: bool = False) -> None:
        with self._lock:
            for key, task in list(self._tasks.items()):
                if task.result is None and which(key, task):
                    task.cancelled |= task.running
                    if forget:
                        del self._tasks[key]
                        self._finished.pop(key)

    def _keep(self, key: Hashable, task: BackgroundTask) -> None:
        with self._lock:
            if self._tasks.get(key) is task:
                self._finished.put(key, task)


def _counted_bytes(task: BackgroundTask) -> int:
    return min(max(task.nbytes, LEAST_BYTES), MOST_BYTES)
