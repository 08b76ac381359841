"""The prediction files in the app, and the dataset that each belongs to.

A file is named at the start, or uploaded. The catalog lists the owner's uploads, and a visitor's browser theirs.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from cortex.data.dataset import Dataset
from cortex.data.identity import PairKey
from cortex.data.predictions.files import PredictionFile, Predictions, read_systems
from cortex.data.readers.fields import FieldRule
from cortex.errors import CortexError
from cortex.storage.digests import fingerprint
from webapp.hosting.uploads import uploaded

Text = Annotated[str, Field(max_length=1000)]
FIELDS = {  # the page's names for the readers' flags
    "--id-field": "“Column of ids”",
    "--caption-field": "“Column of captions”",
    "--reference-field": "“Column of captions”",
}


class NamedFile(NamedTuple):
    dataset: str
    matched: Predictions
    path: Path
    system: str

    def belongs_to(self, dataset: Dataset) -> bool:
        return dataset.name == self.dataset


class OwnFile(BaseModel, frozen=True):
    """An upload. It stays with its dataset when that moves, and also when its images change."""

    paths: Annotated[list[Text], Field(min_length=1, max_length=2)]  # two for sc_results.json and nsc_results.json
    name: Text
    key: PairKey  # one pair of its dataset
    location: Text = ""  # of its dataset; release 0.2 stored none
    id_field: Text = ""
    caption_field: Text = ""
    system: Text = ""  # whose rows, where the file holds several systems; by default the first

    @property
    def path(self) -> Path:
        return Path(self.paths[0])

    @property
    def reading(self) -> tuple[str, ...]:
        """All that its captions depend on, besides its bytes."""
        return self.name, self.id_field, self.caption_field, self.system

    def belongs_to(self, dataset: Dataset) -> bool:
        return self.location == location_of(dataset) or self.key.is_in(dataset)

    def on_disk(self) -> list[Path]:
        return list(map(uploaded, self.paths))

    def read(self) -> list[PredictionFile]:
        """Its one system, or all of the file's where none is chosen."""
        paths = self.on_disk()
        rule = FieldRule("predictions", self.id_field or None, self.caption_field or None)
        with _in_the_pages_words():
            return read_systems(paths, rule, paths[0], self.system or None)

    def match(self, dataset: Dataset) -> Predictions:
        with _in_the_pages_words():
            matched = replace(self.read()[0], name=self.name).match_some(dataset)
        return replace(matched, notes=list(map(_without_flags, matched.notes)))


@contextmanager
def _in_the_pages_words() -> Iterator[None]:
    try:
        yield
    except CortexError as error:
        raise CortexError(_without_flags(str(error))) from error


def _without_flags(message: str) -> str:
    for flag, label in FIELDS.items():
        message = message.replace(flag, label)
    return message


def best_fit(file: PredictionFile, datasets: Sequence[Dataset]) -> tuple[Dataset, Predictions]:
    """The dataset that most of the file's ids belong to; the first of several equal ones."""
    matches, errors = [], []
    for dataset in datasets:
        try:
            matches.append((dataset, file.match_some(dataset)))
        except CortexError as error:
            errors.append(error)
    if not matches:
        raise errors[0]
    return max(matches, key=lambda match: len(match[1].captions))


@lru_cache(32)
def location_of(dataset: Dataset) -> str:
    """A digest of where a dataset lies. One folder may hold several: tables, or pairs of folders."""
    folders = []
    if dataset.layout == "two folders":
        first = next((pair for pair in dataset.pairs if pair.has_images), None)
        folders = [str(Path(str(path)).resolve().parent) for path in (first.before, first.after)] if first else []
    table = dataset.file and str(dataset.file.resolve())
    return fingerprint(str(dataset.root.resolve()), dataset.layout, table, folders)
