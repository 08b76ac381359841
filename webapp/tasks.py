"""Work that outlasts a request: it runs in a thread, reports its progress, and can be cancelled."""

from __future__ import annotations

import contextvars
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass, field
from typing import Any

from cortex.errors import CortexError

MAX_IN_LANE, AT_ONCE_IN_LANE = 24, 2
MAX_KEPT, MAX_KEPT_BYTES = 200, 192 * 2**20  # of finished tasks
Work = Callable[[], Generator[int, None, Any]]  # yields units done, and returns the result


@dataclass(eq=False)
class BackgroundTask:
    label: str
    total: int = 0
    owner: str = ""
    lane: str = ""  # tasks of one lane take turns, and never hold up those of another
    nbytes: int = 0  # that its result will take, roughly
    done: int = 0
    result: Any = None
    error: str = ""
    cancelled: bool = False
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def running(self) -> bool:
        return not (self.ended.is_set() or self.cancelled)

    def run(self, work: Work, turn: threading.Semaphore | None = None) -> None:
        while turn and not turn.acquire(timeout=0.2):
            if self.cancelled:
                return self.ended.set()
        try:
            steps = work()
            while not self.cancelled:
                self.done += next(steps)
        except StopIteration as finished:
            self.result = finished.value
        except CortexError as error:
            self.error = str(error)
        except Exception:
            logging.getLogger(__name__).exception("%s failed", self.label)
            self.error = f"{self.label} failed, through a fault of ours. The server's log has the details."
        finally:
            self.ended.set()
            if turn:
                turn.release()

    def start(self, work: Work, turn: threading.Semaphore | None = None) -> BackgroundTask:
        # ZeroGPU finds the visitor, whose quota it charges, in the request's context.
        threading.Thread(target=contextvars.copy_context().run, args=(self.run, work, turn), daemon=True).start()
        return self


def at_once(function: Callable[[], Any]) -> Work:
    """Work that has no steps to count."""

    def work() -> Generator[int, None, Any]:
        yield 0
        return function()

    return work


class Tasks:
    """By key, so that two visitors who want the same thing share one task."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, BackgroundTask] = {}
        self._turns: dict[str, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(AT_ONCE_IN_LANE))
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> BackgroundTask | None:
        with self._lock:
            if task := self._tasks.pop(key, None):
                self._tasks[key] = task  # the most recently wanted are kept longest
            return task

    def start(self, key: Hashable, task: BackgroundTask, work: Work) -> BackgroundTask:
        """The task under `key`: this one, unless another is there that has neither failed nor been cancelled."""
        with self._lock:
            if (old := self._tasks.get(key)) and not (old.cancelled or old.error):
                return old
            if sum(other.running and other.lane == task.lane for other in self._tasks.values()) >= MAX_IN_LANE:
                task.error = "Too many others are waiting for this. Try again in a minute."
                task.ended.set()
                return task
            self._forget_old()
            self._tasks[key] = task
            return task.start(work, self._turns[task.lane])

    def cancel(self, which: Callable[[Hashable, BackgroundTask], bool], forget: bool = False) -> None:
        with self._lock:
            for key, task in list(self._tasks.items()):
                if task.result is None and which(key, task):
                    task.cancelled |= task.running
                    if forget:
                        del self._tasks[key]

    def _forget_old(self) -> None:
        finished = [key for key, task in self._tasks.items() if not task.running]
        size = sum(self._tasks[key].nbytes for key in finished)
        for k, key in enumerate(finished[:-1]):
            if size > MAX_KEPT_BYTES or len(finished) - k > MAX_KEPT:
                size -= self._tasks.pop(key).nbytes
