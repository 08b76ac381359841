"""Fills the cache with a dataset's sentences and features, ahead of training or captioning."""

from __future__ import annotations

from collections.abc import Sequence

from cortex.data.dataset import Pair
from cortex.errors import CortexError
from cortex.storage.disk_cache import DiskCache
from cortex.systems.describing import describe_ahead
from cortex.systems.failures import failures_in_words
from cortex.systems.frozen import FrozenParts
from cortex.systems.processes import processes
from cortex.systems.split_run import BatchedRun, left_out


def extract(parts: FrozenParts, pairs: Sequence[Pair], store: DiskCache) -> None:
    """Every process must call it, and it returns when all have done their share.

    A pair that fails is named in an error at the end, when the other pairs are in the cache.
    """
    team, store.must_keep = processes(), True
    store.put({"check": True})  # before a VLM spends any time
    failures = describe_ahead(parts, pairs, store)
    share = team.share([pair for pair in pairs if pair.id not in failures])
    run = BatchedRun(share, failures_in_words()(parts.encode), store)
    for _ in team.progress(run.results(), "Extracting", len(share)):
        pass  # the results are in the cache
    failures |= team.merged(run.failures)
    if failures:
        raise CortexError(f"{left_out(failures)} The other {len(pairs) - len(failures):,} are in the cache.")
