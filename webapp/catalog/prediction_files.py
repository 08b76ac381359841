"""The prediction files in the app, and the dataset that each belongs to.

A file is named at the start, or uploaded. A local app keeps a copy of an upload; on a shared one it is the visitor's.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from cortex.data.dataset import Dataset
from cortex.data.identity import PairKey
from cortex.data.predictions.files import PredictionFile, Predictions
from cortex.errors import CortexError
from cortex.files import atomic, data_dir
from cortex.plurals import counted, some
from cortex.storage.digests import fingerprint
from webapp.hosting.uploads import uploaded

Text = Annotated[str, Field(max_length=1000)]


class NamedFile(NamedTuple):
    dataset: str
    matched: Predictions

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

    def belongs_to(self, dataset: Dataset) -> bool:
        return self.location == location_of(dataset) or self.key.is_in(dataset)

    def on_disk(self) -> list[Path]:
        return list(map(uploaded, self.paths))


class KeptFile(OwnFile, frozen=True):
    """Its paths are our copies, which outlast the folder of uploads."""

    @classmethod
    def copy_of(cls, file: OwnFile) -> KeptFile:
        copies = []
        for upload in file.on_disk():
            copy = _kept_folder() / upload.parent.name / upload.name
            with atomic(copy) as scratch:
                shutil.copyfile(upload, scratch)
            copies.append(str(copy))
        return cls.model_validate({**dict(file), "paths": copies})

    def on_disk(self) -> list[Path]:
        """By the last two parts of each path, so that the data folder may move."""
        return [_kept_folder().joinpath(*Path(path).parts[-2:]) for path in self.paths]

    def check(self) -> None:
        for path in self.on_disk():
            if not path.is_file():
                raise CortexError(f"Its copy {path} is gone.")

    def delete(self, unless_in: Iterable[object]) -> None:
        used = {path for other in unless_in if isinstance(other, KeptFile) for path in other.on_disk()}
        for path in set(self.on_disk()) - used:
            with suppress(OSError):
                path.unlink()
                path.parent.rmdir()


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
    dataset, matched = max(matches, key=lambda match: (match[1].belongs_to(match[0]), len(match[1].captions)))
    require_fit(matched, dataset, "Name its dataset with --dataset.")
    return dataset, matched


def require_fit(matched: Predictions, dataset: Dataset, advice: str) -> None:
    if not matched.belongs_to(dataset):
        raise CortexError(
            f"{matched.name}: seems to be of another dataset than {dataset.name}: only "
            f"{counted(len(matched.captions), 'id')} of it match, and {some(matched.unmatched)} do not. {advice}"
        )


@lru_cache(32)
def location_of(dataset: Dataset) -> str:
    """A digest of where a dataset lies. One folder may hold several: tables, or pairs of folders."""
    folders = []
    if dataset.layout == "two folders":
        first = next((pair for pair in dataset.pairs if pair.has_images), None)
        folders = [str(Path(str(path)).resolve().parent) for path in (first.before, first.after)] if first else []
    table = dataset.file and str(dataset.file.resolve())
    return fingerprint(str(dataset.root.resolve()), dataset.layout, table, folders)


def _kept_folder() -> Path:
    return data_dir() / "predictions"
