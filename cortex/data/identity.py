"""Pairs are known by their content, so that what belongs to one follows it when its dataset moves or grows.

A key holds a digest of the two files. A table in the data folder says which pixels those files showed, so the key also
fits files that were saved again with the same pixels.
"""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cortex.data.dataset import Dataset, Pair
from cortex.data.images.loading import load_image, read_image_file
from cortex.errors import CortexError
from cortex.files import data_dir
from cortex.storage.database import Schema
from cortex.storage.digests import fingerprint, until_changed

SCHEMA = Schema(
    "the digests of images", version=1, upgrades={0: ("CREATE TABLE pixels (files TEXT PRIMARY KEY, pixels TEXT)",)}
)


class PairKey(NamedTuple):
    pair: str  # its id
    images: str  # a digest of both files; empty where one is missing
    captions: str  # a digest of the references, which stands in for the images until they are there

    @classmethod
    def of(cls, dataset: Dataset, pair: Pair) -> PairKey:
        digests = [_digest(path) if path else "" for path in (pair.before, pair.after)]
        images = fingerprint(digests) if all(digests) else ""
        if images:
            _record_pixels(_table_path(), images, pair.before, pair.after)
        return cls(pair.id, images, fingerprint(pair.references or dataset.former_name or dataset.name))

    def is_in(self, dataset: Dataset) -> bool:
        pair = dataset.by_id.get(self.pair)
        if pair is None:
            return False
        other = PairKey.of(dataset, pair)
        if not (self.images and other.images):
            return self.captions == other.captions
        if self.images == other.images:
            return True
        return _recorded_pixels(_table_path(), self.images) == _recorded_pixels(_table_path(), other.images) != ""


def _table_path() -> Path:
    return data_dir() / "pixels.sqlite"


@until_changed
def _digest(path: Path) -> str:
    try:
        return fingerprint(read_image_file(path))
    except CortexError:
        return ""


@lru_cache(maxsize=50_000)
def _record_pixels(table: Path, files: str, *paths: str) -> None:
    """Files that cannot be decoded, or recorded, are still known by their bytes."""
    with suppress(CortexError):
        if not _recorded_pixels(table, files):
            pixels = fingerprint([fingerprint(each.image.tobytes(), each.size) for each in map(load_image, paths)])
            with SCHEMA.transaction(table, write=True) as database:
                database.execute("INSERT OR IGNORE INTO pixels VALUES (?, ?)", (files, pixels))


def _recorded_pixels(table: Path, files: str) -> str:
    with suppress(CortexError), SCHEMA.transaction(table) as database:
        for (pixels,) in database.execute("SELECT pixels FROM pixels WHERE files = ?", (files,)):
            return str(pixels)
    return ""
