"""Pairs are known by their content, so that what belongs to one follows it when its dataset moves or grows."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cortex.data.dataset import Dataset, Pair
from cortex.data.images.loading import read_image_file
from cortex.errors import CortexError
from cortex.storage.digests import file_state, fingerprint


class PairKey(NamedTuple):
    pair: str  # its id
    images: str  # a digest of both files; empty where one is missing
    captions: str  # a digest of the references, which stands in for the images until they are there

    @classmethod
    def of(cls, dataset: Dataset, pair: Pair) -> PairKey:
        digests = [_digest(path, file_state(path)) if path else "" for path in (pair.before, pair.after)]
        return cls(pair.id, fingerprint(digests) if all(digests) else "", fingerprint(pair.references or dataset.name))

    def is_in(self, dataset: Dataset) -> bool:
        pair = dataset.by_id.get(self.pair)
        if pair is None:
            return False
        other = PairKey.of(dataset, pair)
        return self.images == other.images if self.images and other.images else self.captions == other.captions


@lru_cache(maxsize=50_000)
def _digest(path: str, _state: object) -> str:
    try:
        return fingerprint(read_image_file(Path(path)))
    except CortexError:
        return ""
