"""What a system is given: two images, each with what the models have worked out about it so far."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from PIL import Image

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Pair, TableText
from cortex.data.ids import TWIN
from cortex.data.images.loading import ImageSource, Loaded, decoded_bytes, load_image, read_image_file
from cortex.data.images.rasters import may_be_deep
from cortex.errors import CortexError
from cortex.storage.digests import code_digest, file_state, fingerprint
from cortex.storage.disk_cache import DiskCache

SIDES = ("before", "after")
MAX_SENTENCES = 60  # for one image
MAX_SENTENCE = 1000  # characters
SMALL_VALUE_BYTES = 500  # what a value that is no array is taken to need
Result = TypeVar("Result")
Sentences = tuple[tuple[str, ...], tuple[str, ...]]


def other_side(side: str) -> str:
    return "after" if side == "before" else "before"


@dataclass(eq=False)
class InputImage:
    source: ImageSource | None
    place: tuple[str, str] | None = None  # pair id and side; only for finding the user's precomputed files
    store: DiskCache | None = None
    partner: ImageSource | None = None  # the pair's other image; two images of over 8 bits get the same stretch
    table_text: TableText | None = None  # what the dataset's table says about this image
    results: dict[str, Any] = field(default_factory=dict)  # filled by `memo` and `per_image`
    _digest: str = ""
    _contents: tuple[bytes, ...] = ()  # read once, so that the digest is of the very bytes that are decoded
    _loaded: Loaded | None = None
    _make: Callable[[], Loaded] | None = None
    _expected_bytes: int = 0
    _lock: threading.RLock = field(default_factory=threading.RLock)

    @property
    def image(self) -> Image.Image:
        return self._load().image

    @property
    def size(self) -> tuple[int, int]:
        """In the image's own pixels, which `image` may have been shrunk from."""
        return self._load().size

    @property
    def remarks(self) -> tuple[str, ...]:
        """How its values became a picture, where that was a choice."""
        return self._load().remarks

    @property
    def nbytes(self) -> int:
        """Its decoded pixels, whether or not they are loaded yet, and the results so far."""
        self._expected_bytes = self._expected_bytes or decoded_bytes(self.source)
        return self._expected_bytes + _bytes_in([self._contents, self.results])

    @property
    def state(self) -> Hashable:
        """Equal for two objects that stand for the same image, while its files stay the same. Reads no file."""
        files = [(str(file), file_state(str(file))) for file in (self.source, self.partner) if file]
        return self.place, self.table_text, self.source is None, *files

    @property
    def digest(self) -> str:
        """Identifies the content, whatever the file is called."""
        with self._lock:
            if not self._digest and isinstance(self.source, str | Path):
                self._contents = self._read_files(self.source)
                self._digest = fingerprint(*self._contents, None)
            elif not self._digest:
                self._digest = fingerprint(self.image.tobytes(), self.size)
            return self._digest

    def memo(self, name: str, compute: Callable[[], Result]) -> Result:
        """`compute`, once for all who ask under `name`. For cheap results; `per_image` also batches and stores."""
        if name not in self.results:
            self.results[name] = compute()
        result: Result = self.results[name]
        return result

    def checked(self) -> InputImage:
        """Load now, so that a bad file is refused before any model is."""
        self._load()
        return self

    def altered(self, how: object, alter: Callable[[Image.Image], Image.Image]) -> InputImage:
        """Another image, made when something looks at it. `how` must tell this alteration from every other."""
        digest = fingerprint(self.digest, how)
        return InputImage(self.source, _digest=digest, _make=lambda: self._load()._replace(image=alter(self.image)))

    def _read_files(self, path: str | Path) -> tuple[bytes, ...]:
        content = read_image_file(path)
        if isinstance(self.partner, str | Path) and may_be_deep(content):
            with suppress(CortexError):  # the partner reports its own fault
                return content, read_image_file(self.partner)
        return (content,)

    def _load(self) -> Loaded:
        if self.source is None:
            where = f"Pair {self.place[0]}: its {self.place[1]}" if self.place else "An"
            raise CortexError(f"{where} image is missing.")
        with self._lock:
            if self._loaded is None:
                if isinstance(self.source, str | Path):
                    _ = self.digest  # reads the file
                self._loaded = self._make() if self._make else load_image(self.source, *self._contents)
                self._contents = ()
            return self._loaded


def per_image(
    name: str, images: Sequence[InputImage], compute: Callable[[list[InputImage]], Sequence[Result]]
) -> list[Result]:
    """`compute`, in one batch, for the images whose result is neither in memory nor in their store.

    `name` must cover all that decides the result, apart from the image: weights, settings and code.
    """

    def stored_as(image: InputImage) -> str:
        return f"{name}/{code_digest('cortex.data.images.loading')}/{image.digest}"

    for image in images:
        if name not in image.results and image.store:
            stored = image.store.get(stored_as(image))
            if stored is not None:
                image.results[name] = stored
    missing = [image for image in dict.fromkeys(images) if name not in image.results]
    if missing:
        results = dict(zip(missing, compute(missing), strict=True))
        for store in {image.store for image in missing if image.store}:  # first, so that a retry writes again
            store.put({stored_as(image): results[image] for image in missing if image.store is store})
        for image, result in results.items():
            image.results[name] = result
    return [image.results[name] for image in images]


class Ablation(NamedTuple):
    """Input to withhold, from systems that give probabilities."""

    sentence: tuple[int, int] | None = None  # which image's, and which
    cells: tuple[tuple[int, ...], tuple[int, ...]] | None = None  # of each image's grid; their features become zero


@dataclass(frozen=True)
class InputPair:
    before: InputImage
    after: InputImage
    sentences: Sentences | None = None  # to read instead of RTE's
    known_unchanged: bool = False  # a scene's no-change pair; a label, which only the authors' protocol reads
    pair_id: str | None = None  # while these are a dataset's own images; only prediction files read it
    described_on: InputPair | None = None  # RTE describes that pair instead
    detected_on: InputPair | None = None  # the change detector reads that pair instead
    ablation: Ablation | None = None

    @classmethod
    def of(cls, pair: Pair, store: DiskCache | None = None) -> InputPair:
        before = InputImage(pair.before, (pair.id, "before"), store, pair.after, pair.sentences_before)
        after = InputImage(pair.after, (pair.id, "after"), store, pair.before, pair.sentences_after)
        unchanged = pair.change_type == NO_CHANGE and pair.id.endswith(TWIN)
        return cls(before, after, known_unchanged=unchanged, pair_id=pair.id)

    @classmethod
    def checked(cls, before: ImageSource, after: ImageSource, sentences: Sentences | None = None) -> InputPair:
        return cls(InputImage(before, partner=after).checked(), InputImage(after, partner=before).checked(), sentences)

    @classmethod
    def sharing(cls, rows: Sequence[Pair], store: DiskCache | None = None) -> list[InputPair]:
        """As `of`, but a scene's changed and unchanged pair share one before image, which is then read once."""
        shared: dict[Hashable, InputImage] = {}
        pairs = []
        for row in rows:
            pair = cls.of(row, store)
            scene = row.id.removesuffix(TWIN), row.before, row.sentences_before
            first = shared.setdefault(scene, pair.before)
            if first is not pair.before and not _depends_on_partner(row.before):
                pair = replace(pair, before=first)
            pairs.append(pair)
        return pairs

    @property
    def images(self) -> tuple[InputImage, InputImage]:
        return self.before, self.after

    @property
    def key(self) -> str:
        """Equal for equal input."""
        images = [(image.source and image.digest, image.place, image.table_text) for image in self.images]
        stand_ins = [other and other.key for other in (self.described_on, self.detected_on)]
        return fingerprint(images, self.sentences, self.known_unchanged, self.pair_id, stand_ins, self.ablation)

    @property
    def remarks(self) -> list[str]:
        """On images that have been looked at."""
        loaded = {side: image._loaded for side, image in zip(SIDES, self.images, strict=True)}
        return [f"The {side} image {remark}." for side, image in loaded.items() if image for remark in image.remarks]

    def with_images(self, before: InputImage, after: InputImage) -> InputPair:
        return replace(self, before=before, after=after, pair_id=None)


def checked_sentences(given: object) -> Sentences:
    """From {"before": [...], "after": [...]}."""
    if not isinstance(given, dict) or set(given) != set(SIDES):
        found = f"the keys {list(given)}" if isinstance(given, dict) else type(given).__name__
        raise CortexError(f'sentences: expected {{"before": [...], "after": [...]}}, not {found}.')
    for side, texts in given.items():
        if not isinstance(texts, list | tuple):
            raise CortexError(f'sentences: "{side}" must be a list of sentences, not {type(texts).__name__}.')
        if len(texts) > MAX_SENTENCES:
            raise CortexError(f"sentences: the {side} image has {len(texts)}; the limit is {MAX_SENTENCES}.")
        for number, text in enumerate(texts, 1):
            if not isinstance(text, str) or not text.strip():
                fault = "blank" if isinstance(text, str) else f"{type(text).__name__}, not text"
                raise CortexError(f"sentences: {side} sentence {number} is {fault}.")
            if len(text) > MAX_SENTENCE:
                raise CortexError(f"sentences: {side} sentence {number} has over {MAX_SENTENCE:,} characters.")
    return tuple(given["before"]), tuple(given["after"])


def _depends_on_partner(path: str | None) -> bool:
    try:
        with open(path or "", "rb") as file:
            return may_be_deep(file.read(32))
    except OSError:
        return False


def _bytes_in(value: object) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(_bytes_in, value))
    return SMALL_VALUE_BYTES
