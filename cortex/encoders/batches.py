"""Work in batches that become smaller when memory runs out."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from cortex.errors import CortexError

Item = TypeVar("Item")
Result = TypeVar("Result")
OUT_OF_MEMORY = "The device ran out of memory. Choose a smaller model, a lower --detail, or another --device."


class HalvingBatch:
    """A batch size that is halved whenever memory runs out, and then stays so."""

    def __init__(self, size: int) -> None:
        self.size = size

    def fitting(self, work: Callable[[int], Result]) -> Result:
        """`work(size)`, at the first size that fits. `work` must be safe to repeat."""
        while True:
            try:
                return work(self.size)
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
            # Not within `except`: there the traceback still holds the failed batch's tensors.
            gc.collect()
            if self.size == 1:
                raise CortexError(OUT_OF_MEMORY) from MemoryError()
            self.size //= 2
            print(f"Memory ran out, so the batch is now {self.size}.", file=sys.stderr)

    def map(self, work: Callable[[Sequence[Item]], Sequence[Result]], items: Sequence[Item]) -> Iterator[Result]:
        """`work` gives one result for each item of a batch."""
        while items:
            results = self.fitting(lambda size, rest=items: work(rest[:size]))  # type: ignore[misc]
            items = items[len(results) :]
            yield from results


def is_out_of_memory(error: BaseException | None) -> bool:
    """Also where it is the cause of `error`. On the CPU and on MPS, torch raises a plain RuntimeError."""
    if error is None:
        return False
    said = isinstance(error, RuntimeError) and ("out of memory" in str(error) or "can't allocate memory" in str(error))
    named = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
    return said or named or is_out_of_memory(error.__cause__)
