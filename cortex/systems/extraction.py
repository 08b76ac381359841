"""Fills the cache with a dataset's sentences and features, ahead of training or captioning."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tqdm import tqdm

from cortex.data.dataset import Pair
from cortex.errors import CortexError
from cortex.storage.disk_cache import DiskCache
from cortex.systems.describing import describe_ahead
from cortex.systems.failures import failures_in_words
from cortex.systems.processes import processes
from cortex.systems.split_run import BatchedRun, left_out

if TYPE_CHECKING:
    from cortex.systems.frozen import FrozenParts


def extract(parts: FrozenParts, pairs: Sequence[Pair], store: DiskCache) -> None:
    """Every process must call it, and it returns when all have done their share.

    A pair that fails is named in an error at the end, when the other pairs are in the cache.
    """
    team, failed_writes = processes(), store.failed_writes

    def stop_if_writes_failed() -> None:
        if store.failed_writes > failed_writes:
            raise CortexError(store.fault)

    store.put({"check": True})  # before a VLM spends any time
    stop_if_writes_failed()
    failures = describe_ahead(parts, pairs, store, stop_if_writes_failed)
    share = team.share([pair for pair in pairs if pair.id not in failures])
    run = BatchedRun(share, failures_in_words()(parts.encode), store)
    for _ in tqdm(run.results(), team.label("Extracting"), len(share), unit="pair", disable=not team.is_main):
        stop_if_writes_failed()
    for theirs in team.gather(run.failures):
        failures |= theirs
    if failures:
        raise CortexError(f"{left_out(failures)} The other {len(pairs) - len(failures):,} are in the cache.")
