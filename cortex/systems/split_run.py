"""Runs a system over many pairs. The runner keeps captions, so a stopped run carries on where it was."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Generic, TypeVar

from cortex.data.dataset import Pair
from cortex.data.inputs import InputPair
from cortex.data.predictions.files import LEAK, Predictions
from cortex.encoders.batches import HalvingBatch
from cortex.errors import CortexError
from cortex.explanation import System
from cortex.plurals import counted, some
from cortex.storage.disk_cache import DiskCache
from cortex.systems.runner import Runner

BATCH = 8
GIVE_UP_AFTER = 5  # failures in a row that are not an image's fault
Result = TypeVar("Result")


class BatchedRun(Generic[Result]):
    """`work` on pairs, a batch at a time. One bad pair costs only itself; work that keeps failing ends the run."""

    def __init__(
        self,
        pairs: Sequence[Pair],
        work: Callable[[Sequence[InputPair]], Sequence[Result]],
        store: DiskCache | None,
        batch: int = BATCH,
    ) -> None:
        self.pairs, self.work, self.store, self.batch = pairs, work, store, HalvingBatch(batch)
        self.failures: dict[str, str] = {}  # the cause, by pair id

    def results(self) -> Iterator[tuple[Pair, Result | None]]:
        """A pair that failed gives None."""
        failed_in_a_row = 0
        for tried, (row, pair, result) in enumerate(self._attempts(), 1):
            if not isinstance(result, CortexError):
                failed_in_a_row = 0
                yield row, result
                continue
            self.failures[row.id] = str(result)
            if _images_are_readable(pair):
                failed_in_a_row += 1
            if failed_in_a_row >= GIVE_UP_AFTER or len(self.failures) == len(self.pairs):
                done = tried - len(self.failures)
                raise CortexError(f"{result} The run stopped with {done:,} of {len(self.pairs):,} pairs done.")
            yield row, None

    def _attempts(self) -> Iterator[tuple[Pair, InputPair, Result | CortexError]]:
        start = 0
        while start < len(self.pairs):
            pairs = InputPair.sharing(self.pairs[start : start + self.batch.size], self.store)
            for pair, result in zip(pairs, self._together_or_alone(pairs), strict=False):
                yield self.pairs[start], pair, result
                start += 1

    def _together_or_alone(self, pairs: Sequence[InputPair]) -> Iterable[Result | CortexError]:
        """Of the first pairs only, if memory does not hold them all."""
        try:
            return self.batch.fitting(lambda size: self.work(pairs[:size]))
        except CortexError as error:
            if len(pairs) == 1:
                return [CortexError(str(error))]  # without the traceback, which holds the work's memory
        return (result for pair in pairs for result in self._together_or_alone([pair]))


class SplitRun(BatchedRun[Result]):
    """`ask` is the runner's `caption` or `explain`, perhaps on altered input."""

    def __init__(
        self,
        system: System,
        pairs: Sequence[Pair],
        runner: Runner,
        ask: Callable[[System, Sequence[InputPair]], Sequence[Result]],
    ) -> None:
        batch = 1 if system.info.user_code else BATCH  # a user's function is never called twice for a pair
        super().__init__(usable_pairs(system, pairs), partial(ask, system), runner.store, batch)
        self.system, self.runner = system, runner

    def report(self, name: str) -> list[str]:
        lines = []
        if self.system.info.leak:
            lines.append(f"run under the {LEAK}.")
        if self.failures:
            lines.append(left_out(self.failures))
        return [f"{name}: {line}" for line in lines]


class CaptionRun(SplitRun[str]):
    def __init__(self, name: str, system: System, pairs: Sequence[Pair], runner: Runner) -> None:
        super().__init__(system, pairs, runner, runner.caption)
        self.captions = Predictions(name, leak=system.info.leak, digest=uuid.uuid4().hex)

    def steps(self) -> Generator[int, None, None]:
        """Does the work, and yields after each pair."""
        for pair, caption in self.results():
            if caption is not None:
                self.captions.captions[pair.id] = caption
            yield 1


def usable_pairs(system: System, pairs: Sequence[Pair]) -> list[Pair]:
    return [pair for pair in pairs if pair.has_images or not system.info.needs_images]


def left_out(failures: Mapping[str, str]) -> str:
    first_cause = next(iter(failures.values()))
    return f"{counted(len(failures), 'pair was', 'pairs were')} left out ({some(list(failures))}). {first_cause}"


def _images_are_readable(pair: InputPair) -> bool:
    try:
        return all(image.source is None or image.checked() for image in pair.images)
    except CortexError:
        return False
