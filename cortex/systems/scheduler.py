"""Decides which model may run when. Every call of a system passes through here."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.explanation import System, SystemInfo
from cortex.systems.failures import failures_in_words

CALLS_TO_ONE_SERVER = 2  # at once; each may send several requests
Answer = TypeVar("Answer")

# Background work sets this, so that a call which was cancelled while it waited never runs.
is_cancelled: ContextVar[Callable[[], bool]] = ContextVar("is_cancelled", default=lambda: False)
in_background = ContextVar("in_background", default=False)


class Scheduler:
    def __init__(self, serving: bool = False) -> None:
        """`serving` means that many callers ask at once."""
        self.serving = serving
        self._device_lock = threading.Lock()
        self._background_lock = threading.Lock()
        self._locks: dict[str, threading.Semaphore] = {}
        self._all_threads = 0

    def run(
        self, system: System, method: Callable[[Sequence[InputPair]], list[Answer]], pairs: Sequence[InputPair]
    ) -> list[Answer]:
        with self.running(system.id, system.info):
            answers = method(pairs)
        if len(answers) != len(pairs):
            raise CortexError(f"The system gave {len(answers)} answers for {len(pairs)} pairs.")
        return answers

    @contextmanager
    def running(self, model_id: str, info: SystemInfo) -> Iterator[None]:
        """Waits until this model may run. Its failures leave the block as CortexErrors."""
        with self._lock_for(model_id, info):
            if not info.cheap and is_cancelled.get()():
                raise CortexError("Cancelled.")
            if self.serving:
                self._set_torch_threads(info.cheap)
            with failures_in_words(info.user_code):
                yield

    def _lock_for(self, model_id: str, info: SystemInfo) -> AbstractContextManager[object]:
        if info.exclusive:
            return self._device_lock
        if info.cheap:  # background work takes turns, which leaves a core to the pages and shares each image's features
            return self._background_lock if in_background.get() else nullcontext()
        return self._locks.setdefault(model_id, threading.Semaphore(CALLS_TO_ONE_SERVER if info.remote else 1))

    def _set_torch_threads(self, cheap: bool) -> None:
        """A cheap model gains nothing from more threads, and the pools of several requests fight over the cores."""
        torch = sys.modules.get("torch")
        if torch and hasattr(torch, "get_num_threads"):  # another thread may still be importing it
            self._all_threads = self._all_threads or torch.get_num_threads()
            if (wanted := 1 if cheap else self._all_threads) != torch.get_num_threads():  # setting it empties caches
                torch.set_num_threads(wanted)
