"""What the frozen parts make of every image of a training set. It is computed once, and kept in the cache."""

from __future__ import annotations

import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor
from tqdm import tqdm

from cortex.data.dataset import Pair
from cortex.data.ids import TWIN
from cortex.data.inputs import InputImage, InputPair
from cortex.data.text import read_json
from cortex.encoders.batches import HalvingBatch
from cortex.errors import CortexError
from cortex.files import atomic, write_json
from cortex.models.detectors.base import Cells
from cortex.models.itda import Text
from cortex.storage.digests import code_digest, file_state, fingerprint
from cortex.storage.disk_cache import DiskCache
from cortex.systems.describing import describe_ahead, needs_asking
from cortex.systems.frozen import FrozenParts
from cortex.systems.processes import Processes
from cortex.systems.split_run import left_out

CHUNK = 8  # images that a part reads at once
SENTENCE_CHUNK = 256
DEVICE_SHARE = 0.5  # of a GPU's free memory that the features may take


class ImageOfPair(NamedTuple):
    pair: Pair
    side: int  # 0 before, 1 after


class ImageList:
    """Numbers the images of some pairs. A changed pair and its no-change pair share their before image."""

    def __init__(self, pairs: Sequence[Pair], store: DiskCache) -> None:
        self.pairs, self.store = pairs, store
        self.images: list[ImageOfPair] = []
        self.rows: dict[str, tuple[int, int]] = {}  # by pair id
        before_rows: dict[object, int] = {}
        for pair in pairs:
            before = pair.id.removesuffix(TWIN), pair.before, pair.sentences_before
            if before not in before_rows:
                before_rows[before] = len(self.images)
                self.images.append(ImageOfPair(pair, 0))
            self.rows[pair.id] = before_rows[before], len(self.images)
            self.images.append(ImageOfPair(pair, 1))
        files = [(p.id, p.before, p.after, file_state(p.before), file_state(p.after)) for p in pairs]
        self.digest = fingerprint(files, list(self.rows.values()), code_digest(__name__))

    def chunks(self, label: str, parts: FrozenParts | None = None) -> Iterator[tuple[slice, list[InputImage]]]:
        """With a progress bar. With `parts`, the images are those that its RTE source describes."""
        size = parts.rte.batch if parts and parts.rte else CHUNK
        with tqdm(total=len(self.images), desc=label, unit="image") as bar:
            for start in range(0, len(self.images), size):
                rows = slice(start, start + size)
                images = []
                for pair, side in self.images[rows]:
                    opened = InputPair.of(pair, self.store)
                    images.append((parts.described_images(opened) if parts else opened.images)[side])
                yield rows, images
                bar.update(len(images))

    def path(self, name: str, *depends_on: object) -> Path:
        return self.store.folder / "arrays" / "training" / f"{fingerprint(self.digest, depends_on)}-{name}"

    def write_once(self, write: Callable[[], None], *paths: Path) -> None:
        """Unless the cache has all of `paths`. Of several processes one writes, and the others wait for it."""
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{paths[0]}.lock"):
            if not (self.store.reuse and all(path.is_file() for path in paths)):
                write()

    def array(self, name: str, depends_on: object, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """`compute()`, or what it gave before for these images and this `depends_on`."""
        path = self.path(f"{name}.npy", depends_on)
        self.write_once(lambda: _save(path, compute()), path)
        return np.asarray(np.load(path, mmap_mode="c"))


@dataclass
class FeatureArrays:
    values: Tensor  # (images, cells, channels) in half precision: on the GPU if they fit, else mapped from the disk
    positions: Tensor  # (images, cells)

    @classmethod
    def of(cls, images: ImageList, parts: FrozenParts, device: str) -> FeatureArrays:
        values_path = images.path("features.npy", parts.backbone.id)
        positions_path = images.path("positions.npy", parts.backbone.id)
        write = partial(_write_features, images, parts, values_path, positions_path)
        images.write_once(write, values_path, positions_path)
        values = torch.from_numpy(np.load(values_path, mmap_mode="c"))
        return cls(_on_device_if_it_fits(values, device), torch.from_numpy(np.load(positions_path)))

    def batch(self, rows: Sequence[int]) -> Cells:
        index = list(rows)
        positions = self.positions[index].long()
        if self.values.is_cpu:  # NumPy asks for huge memory pages, which fill ten times as fast
            return Cells(torch.from_numpy(self.values.numpy()[index]), positions)
        return Cells(self.values[index], positions)


@dataclass
class TextArrays:
    sentences: list[str]
    by_image: list[list[int]]  # each image's sentences, by number
    vectors: Tensor  # (sentences, channels) in half precision

    @classmethod
    def of(cls, images: ImageList, parts: FrozenParts, device: str) -> TextArrays:
        assert parts.rte and parts.text
        in_table = [(image.pair.sentences_before, image.pair.sentences_after) for image in images.images]
        depends_on = parts.rte.id, parts.rte.revision(images.store), parts.text.id, parts.authors_protocol, in_table
        text_path, vectors_path = images.path("sentences.json", depends_on), images.path("vectors.npy", depends_on)
        images.write_once(partial(_write_text, images, parts, text_path, vectors_path), text_path, vectors_path)
        text = read_json(text_path)
        vectors = torch.from_numpy(np.load(vectors_path, mmap_mode="c"))
        return cls(text["sentences"], text["by_image"], _on_device_if_it_fits(vectors, device))

    def batch(self, sentences: Sequence[Sequence[int]]) -> Text:
        """`sentences` has the numbers of those of each image."""
        numbers = torch.from_numpy(padded(sentences)).to(self.vectors.device)
        mask = numbers >= 0
        return Text(self.vectors[numbers] * mask[..., None], mask)


def padded(rows: Sequence[Sequence[int]]) -> np.ndarray:
    """Filled up with -1, and at least one column wide."""
    width = max(1, *map(len, rows))
    return np.array([[*row, *[-1] * (width - len(row))] for row in rows])


def encode_sentences(parts: FrozenParts, sentences: Sequence[str]) -> np.ndarray:
    assert parts.text
    vectors = np.zeros((len(sentences), parts.text.channels), np.float16)
    for start in tqdm(range(0, len(sentences), SENTENCE_CHUNK), "Encoding sentences", unit="batch"):
        vectors[start : start + SENTENCE_CHUNK] = parts.text.encode(sentences[start : start + SENTENCE_CHUNK])
    return vectors


def _write_features(images: ImageList, parts: FrozenParts, values_path: Path, positions_path: Path) -> None:
    """Straight into the file, since the features of a large dataset do not fit into memory."""
    positions, batch = [], HalvingBatch(CHUNK)
    with atomic(values_path) as scratch:
        values = None
        for rows, chunk in images.chunks("Extracting features"):
            features = list(batch.map(parts.backbone.encode, chunk))
            if values is None:
                shape = len(images.images), *features[0].values.shape
                _check_room(values_path.parent, math.prod(shape) * np.dtype(np.float16).itemsize)
                values = np.lib.format.open_memmap(scratch, "w+", np.float16, shape)
            values[rows] = np.stack([one.values for one in features])
            positions += [one.cells.astype(np.int16) for one in features]
        del values  # closes the file
    _save(positions_path, np.stack(positions))


def _write_text(images: ImageList, parts: FrozenParts, text_path: Path, vectors_path: Path) -> None:
    assert parts.rte
    if needs_asking(parts, images.pairs, images.store):
        failures = describe_ahead(parts, images.pairs, images.store, team=Processes())  # the other processes wait
        if failures:
            raise CortexError(left_out(failures))
    descriptions = [one for _, chunk in images.chunks("Reading sentences", parts) for one in parts.rte.describe(chunk)]
    numbers: dict[tuple[str, bytes], int] = {}  # equal sentences are encoded once
    given_vectors = []
    by_image = []
    for description in descriptions:
        own_numbers = []
        for n, sentence in enumerate(description.sentences):
            vector = None if description.vectors is None else description.vectors[n].astype(np.float16)
            key = sentence, b"" if vector is None else fingerprint(vector.tobytes()).encode()
            if key not in numbers:
                numbers[key] = len(numbers)
                given_vectors += [] if vector is None else [vector]
            own_numbers.append(numbers[key])
        by_image.append(own_numbers)
    sentences = [sentence for sentence, _ in numbers]
    vectors = np.stack(given_vectors) if given_vectors else encode_sentences(parts, sentences or [""])
    _save(vectors_path, vectors)
    write_json(text_path, {"sentences": sentences, "by_image": by_image})


def _save(path: Path, array: np.ndarray) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.save(file, array)


def _check_room(folder: Path, needed: int) -> None:
    """A mapped file on a full disk kills the process without a message."""
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise CortexError(
            f"{folder}: the training features need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free. "
            "Make room, or move the cache with CORTEX_HOME."
        )


def _on_device_if_it_fits(values: Tensor, device: str) -> Tensor:
    if device.startswith("cuda") and values.nbytes < DEVICE_SHARE * torch.cuda.mem_get_info()[0]:
        return values.cuda()
    return values
