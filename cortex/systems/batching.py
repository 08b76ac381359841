"""Questions that arrive while a model is busy are answered together, since a small model's cost is mostly per call."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Question = TypeVar("Question")
Answer = TypeVar("Answer")


class Batcher(Generic[Question, Answer]):
    """Whichever caller finds the model free does the work for all who wait."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Sequence[Question], Future[list[Answer]]]] = []
        self._change, self._busy = threading.Condition(), False

    def ask(self, questions: Sequence[Question], work: Callable[[Sequence[Question]], list[Answer]]) -> list[Answer]:
        mine: Future[list[Answer]] = Future()
        with self._change:
            self._waiting.append((questions, mine))
            self._change.wait_for(lambda: mine.done() or not self._busy)
            batch = [] if mine.done() else self._waiting
            if batch:
                self._waiting, self._busy = [], True
        if batch:
            try:
                answers = iter(work([question for asked, _ in batch for question in asked]))
                for asked, future in batch:
                    future.set_result([next(answers) for _ in asked])
            except BaseException as error:
                for _, future in batch:
                    future.set_exception(error)
            with self._change:
                self._busy = False
                self._change.notify_all()
        # One caller's bad image is no reason for the others to fail.
        return work(questions) if mine.exception() and len(batch) != 1 else mine.result()
