"""Shares a dataset's pairs among the processes that `accelerate launch` or `torchrun` started."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial
from itertools import chain
from typing import Any, TypeVar

from tqdm import tqdm

from cortex.data.dataset import Pair

PATIENCE = timedelta(days=30)  # one process may end its share days before another
END = ""  # of a process's lines
Item = TypeVar("Item")


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    count: int = 1
    group: Any = None

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def share(self, pairs: Sequence[Pair]) -> Sequence[Pair]:
        """This process's run of the pairs. Neighbours with the same before image stay together."""
        start, end = (_scene_start(pairs, len(pairs) * k // self.count) for k in (self.rank, self.rank + 1))
        return pairs[start:end]

    def progress(self, items: Iterable[Item], name: str, total: int) -> Iterable[Item]:
        """Only the main process shows a bar, which counts its own share."""
        label = name if self.count == 1 else f"{name} (process 1 of {self.count})"
        return tqdm(items, label, total, unit="pair", disable=not self.is_main)

    def say(self, *lines: str) -> None:
        if self.is_main:
            tqdm.write("\n".join(lines), sys.stderr)

    def merged(self, mine: dict[str, Item]) -> dict[str, Item]:
        """Every process's entries, in every process. It waits for them all."""
        everyones = [mine] * self.count
        if self.count > 1:
            import torch.distributed

            torch.distributed.all_gather_object(everyones, mine, self.group)
        return {key: value for entries in everyones for key, value in entries.items()}

    def send_to_main(self, lines: Iterable[str]) -> None:
        """One at a time, so that they need not fit into memory."""
        import torch.distributed

        for line in chain(lines, [END]):
            torch.distributed.send_object_list([line], 0, self.group)

    def from_others(self) -> Iterator[str]:
        """In the main process, what the others send, in their order."""
        for rank in range(1, self.count):
            yield from iter(partial(self._receive, rank), END)

    def _receive(self, rank: int) -> str:
        import torch.distributed

        message = [END]
        torch.distributed.recv_object_list(message, rank, self.group)
        return message[0]


@cache
def processes() -> Processes:
    """Call it before loading a model: it also gives each process its own GPU."""
    if int(os.environ.get("WORLD_SIZE") or 1) < 2 or "RANK" not in os.environ:
        return Processes()
    import torch
    import torch.distributed

    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    # Only text travels, so the CPU's backend serves on any device. Training may have made a group of its own.
    if not torch.distributed.is_initialized():
        torch.distributed.init_process_group("gloo")
    group = torch.distributed.new_group(backend="gloo", timeout=PATIENCE)
    return Processes(torch.distributed.get_rank(), torch.distributed.get_world_size(), group)


def _scene_start(pairs: Sequence[Pair], position: int) -> int:
    """`position`, or the next one if that would part a scene's two pairs."""
    if 0 < position < len(pairs) and pairs[position].before and pairs[position].before == pairs[position - 1].before:
        return position + 1
    return position
