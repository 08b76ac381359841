"""Which pairs a probe takes, and the key under which its result is stored."""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from cortex.data.dataset import Pair
from cortex.data.ids import TWIN
from cortex.explanation import System
from cortex.storage.digests import code_digest, file_state, fingerprint


def sampled(pairs: Sequence[Pair], count: int | None) -> list[Pair]:
    """A seeded sample, in the pairs' own order. Datasets are often sorted, so their first pairs are not typical."""
    if count is None or count >= len(pairs):
        return list(pairs)
    return [pairs[place] for place in sorted(Random(0).sample(range(len(pairs)), count))]


def scene_of(pair: Pair) -> str:
    return pair.id.removesuffix(TWIN)


def pairs_digest(pairs: Sequence[Pair]) -> str:
    """Of their labels and the state of their files. It reads no file."""
    return fingerprint([(pair, *map(file_state, (pair.before, pair.after, pair.mask))) for pair in pairs])


def result_key(system: System, probe: str, digest: str) -> str:
    return f"{system.id}/probe/{probe}/{code_digest('cortex')}/{digest}"
