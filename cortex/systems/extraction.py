"""Fills the cache with a dataset's sentences and features, ahead of training or captioning."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from tqdm import tqdm

from cortex.data.dataset import Pair
from cortex.data.inputs import InputImage, InputPair
from cortex.errors import CortexError
from cortex.storage.disk_cache import DiskCache
from cortex.systems.failures import failures_in_words
from cortex.systems.processes import processes
from cortex.systems.split_run import BATCH, BatchedRun, left_out

if TYPE_CHECKING:
    from cortex.systems.frozen import FrozenParts

Work = Callable[[Sequence[InputPair]], Sequence[object]]


def extract(parts: FrozenParts, pairs: Sequence[Pair], store: DiskCache) -> None:
    """Every process must call it, and it returns when all have done their share.

    A pair that fails is named in an error at the end, when the other pairs are in the cache.
    """
    failed_writes = store.failed_writes
    store.put({"check": True})  # before a VLM spends any time
    _stop_if_writes_failed(store, failed_writes)
    share = processes().share(pairs)
    failures: dict[str, str] = {}
    source = parts.rte
    if source and source.reads_pixels and not source.cheap:  # a VLM, which takes most of the time

        def describe(batch: Sequence[InputPair]) -> Sequence[InputPair]:
            source.describe([image for pair in batch for image in _described_images(parts, pair)])
            return batch

        failures |= _fill("Describing", describe, share, store, max(1, source.batch // 2))
    failures |= _fill("Extracting", parts.encode, [pair for pair in share if pair.id not in failures], store, BATCH)
    failures = {pair_id: cause for theirs in processes().gather(failures) for pair_id, cause in theirs.items()}
    if failures:
        raise CortexError(f"{left_out(failures)} The other {len(pairs) - len(failures):,} are in the cache.")


def _described_images(parts: FrozenParts, pair: InputPair) -> Sequence[InputImage]:
    return [pair.before] if parts.authors_protocol and pair.known_unchanged else pair.images


def _fill(label: str, work: Work, pairs: Sequence[Pair], store: DiskCache, batch: int) -> dict[str, str]:
    """Gives the cause for each pair that failed."""
    run = BatchedRun(pairs, failures_in_words()(work), store, batch)
    failed_writes = store.failed_writes
    for _ in tqdm(run.results(), processes().label(label), len(pairs), unit="pair", disable=not processes().is_main):
        _stop_if_writes_failed(store, failed_writes)
    return run.failures


def _stop_if_writes_failed(store: DiskCache, failed_before: int) -> None:
    if store.failed_writes > failed_before:
        raise CortexError(store.fault)
