"""Work that outlasts a request: it runs in a thread, reports its progress, and can be cancelled."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass, field
from typing import Any

from cortex.errors import CortexError

MAX_RUNNING, MAX_KEPT = 6, 48
Work = Callable[[], Generator[int, None, Any]]  # yields units done, and returns the result


@dataclass(eq=False)
class Job:
    label: str
    total: int
    owner: str
    done: int = 0
    result: Any = None
    error: str = ""
    cancelled: bool = False
    ended: threading.Event = field(default_factory=threading.Event)

    @property
    def running(self) -> bool:
        return not self.ended.is_set()

    def run(self, work: Work) -> None:
        try:
            steps = work()
            while not self.cancelled:
                self.done += next(steps)
        except StopIteration as finished:
            self.result = finished.value
        except CortexError as error:
            self.error = str(error)
        except Exception as error:
            logging.getLogger(__name__).exception("%s failed", self.label)
            self.error = f"{self.label} failed with {type(error).__name__}. The server's log has the details."
        finally:
            self.ended.set()


def at_once(function: Callable[[], Any]) -> Work:
    """Work that has no steps to count."""

    def work() -> Generator[int, None, Any]:
        yield 0
        return function()

    return work


class Jobs:
    """By key, so that two visitors who want the same thing share one job."""

    def __init__(self) -> None:
        self._jobs: dict[Hashable, Job] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Job | None:
        with self._lock:
            if job := self._jobs.pop(key, None):
                self._jobs[key] = job  # the most recently wanted are kept longest
            return job

    def start(self, key: Hashable, label: str, work: Work, total: int = 0, owner: str = "") -> Job:
        """The job under `key`, started anew if there is none, or it failed or was cancelled."""
        with self._lock:
            if (job := self._jobs.get(key)) and not (job.cancelled or job.error):
                return job
            if sum(job.running for job in self._jobs.values()) >= MAX_RUNNING:
                raise CortexError("The server is busy with other runs. Try again in a minute.")
            for old in [old for old, job in self._jobs.items() if not job.running][:-MAX_KEPT]:
                del self._jobs[old]
            job = self._jobs[key] = Job(label, total, owner)
        threading.Thread(target=job.run, args=(work,), daemon=True).start()
        return job

    def cancel(self, owner: str) -> None:
        with self._lock:
            for job in self._jobs.values():
                job.cancelled |= job.running and job.owner == owner
