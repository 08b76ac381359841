"""Runs a system over many pairs. The runner keeps captions, so a stopped run carries on where it was."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Generic, TypeVar

from cortex.data.dataset import Pair
from cortex.data.inputs import InputPair
from cortex.data.predictions import LEAK, Matched
from cortex.errors import CortexError
from cortex.explanation import System
from cortex.systems.runner import Runner
from cortex.wording import counted, some

BATCH = 8
GIVE_UP_AFTER = 5  # failures in a row that are not an image's fault
Result = TypeVar("Result")


class SplitRun(Generic[Result]):
    """`ask` is the runner's `caption` or `explain`, perhaps on altered input."""

    def __init__(
        self,
        system: System,
        pairs: Sequence[Pair],
        runner: Runner,
        ask: Callable[[System, Sequence[InputPair]], Sequence[Result]],
    ) -> None:
        self.system, self.runner, self.ask = system, runner, ask
        self.pairs = [pair for pair in pairs if pair.has_images or not system.info.needs_images]
        self.failures: dict[str, str] = {}

    def results(self) -> Iterator[tuple[Pair, Result | None]]:
        """One bad pair costs only itself, and gives None. A system that keeps failing ends the run."""
        in_a_row, size = 0, 1 if self.system.info.foreign else BATCH
        for start in range(0, len(self.pairs), size):
            batch = self.pairs[start : start + size]
            cases = InputPair.sharing(batch, self.runner.store)
            together = self._attempt(cases) if len(cases) > 1 else ""
            for k, (pair, case) in enumerate(zip(batch, cases, strict=True)):
                found = self._attempt([case]) if isinstance(together, str) else together[k : k + 1]
                if isinstance(found, str):
                    self.failures[pair.id] = found
                    in_a_row += _readable(case)
                    if in_a_row >= GIVE_UP_AFTER or len(self.failures) == len(self.pairs):
                        done = start + k + 1 - len(self.failures)
                        raise CortexError(f"{found} The run stopped with {done:,} of {len(self.pairs):,} pairs done.")
                else:
                    in_a_row = 0
                yield pair, None if isinstance(found, str) else found[0]

    def report(self, name: str) -> list[str]:
        lines = [f"run under the {LEAK}."] * self.system.info.leak
        if self.failures:
            first = next(iter(self.failures.values()))
            left_out = counted(len(self.failures), "pair was", "pairs were")
            lines.append(f"{left_out} left out ({some(list(self.failures))}). {first}")
        return [f"{name}: {line}" for line in lines]

    def _attempt(self, cases: Sequence[InputPair]) -> list[Result] | str:
        try:
            return list(self.ask(self.system, cases))
        except CortexError as error:
            return str(error)


class CaptionRun(SplitRun[str]):
    def __init__(self, name: str, system: System, pairs: Sequence[Pair], runner: Runner) -> None:
        super().__init__(system, pairs, runner, runner.caption)
        self.captions = Matched(name, leak=system.info.leak, digest=uuid.uuid4().hex)

    def steps(self) -> Generator[int, None, None]:
        """Does the work, and yields after each pair."""
        for pair, caption in self.results():
            if caption is not None:
                self.captions.captions[pair.id] = caption
            yield 1


def _readable(case: InputPair) -> bool:
    try:
        return all(image.source is None or image.checked() for image in case.images)
    except CortexError:
        return False
