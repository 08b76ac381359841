"""Decides which model may run when. Every call of a system passes through here."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Generic, TypeVar

from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.explanation import Explanation, System, SystemInfo
from cortex.systems.failures import failures_in_words

CALLS_TO_ONE_SERVER = 2  # at once; each may send several requests
PAIRS_OF_A_PAGE = 2  # a pair with its sentences and without. A split's larger batches should not hold up a page.
Question = TypeVar("Question")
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
        self._batchers: dict[str, Batcher[InputPair, Explanation]] = {}
        self._all_threads = 0

    def explain(self, system: System, pairs: Sequence[InputPair]) -> list[Explanation]:
        """Pages that wait for the same cheap model share one call of it, since most of its cost is per call."""
        explain = partial(self.run, system, system.explain)
        if self.serving and system.info.cheap and system.info.live and len(pairs) <= PAIRS_OF_A_PAGE:
            return self._batchers.setdefault(system.id, Batcher()).ask(pairs, explain)
        return explain(pairs)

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
            torch.set_num_threads(1 if cheap else self._all_threads)


class Batcher(Generic[Question, Answer]):
    """Whichever caller finds the model free does the work for all who wait."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Sequence[Question], Future[list[Answer] | None]]] = []
        self._changed = threading.Condition()
        self._busy = False

    def ask(self, questions: Sequence[Question], work: Callable[[Sequence[Question]], list[Answer]]) -> list[Answer]:
        mine: Future[list[Answer] | None] = Future()
        with self._changed:
            self._waiting.append((questions, mine))
            self._changed.wait_for(lambda: mine.done() or not self._busy)
            batch = []
            if not mine.done():
                batch, self._waiting = self._waiting, []
                self._busy = True
        if batch:
            self._answer(batch, work)
        answers = mine.result()
        return work(questions) if answers is None else answers

    def _answer(
        self,
        batch: list[tuple[Sequence[Question], Future[list[Answer] | None]]],
        work: Callable[[Sequence[Question]], list[Answer]],
    ) -> None:
        """If the shared call fails, each caller gets None and tries alone: one bad image must not fail the others."""
        try:
            answers = work([question for questions, _ in batch for question in questions])
            for questions, future in batch:
                future.set_result(answers[: len(questions)])
                answers = answers[len(questions) :]
        except Exception:
            if len(batch) == 1:
                raise
        finally:
            with self._changed:
                for _, future in batch:
                    if not future.done():
                        future.set_result(None)
                self._busy = False
                self._changed.notify_all()
