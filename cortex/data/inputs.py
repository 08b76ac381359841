"""What a system is given: two images, each with what the models have worked out about it so far."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from PIL import Image

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Pair
from cortex.data.identity import file_state
from cortex.data.ids import TWIN
from cortex.data.images import WORKING_SIDE, ImageSource, Loaded, load_image, read_image_file
from cortex.data.store import Store, fingerprint
from cortex.errors import CortexError

SIDES = ("before", "after")
MAX_SENTENCES, MAX_SENTENCE = 60, 1000  # for one image; characters
Result = TypeVar("Result")
Sentences = tuple[tuple[str, ...], tuple[str, ...]]


@dataclass(eq=False)
class InputImage:
    source: ImageSource | None
    place: tuple[str, str] | None = None  # pair id and side; only for finding the user's precomputed files
    store: Store | None = None
    partner: ImageSource | None = None  # the pair's other image; two deep TIFFs get the same stretch
    results: dict[str, Any] = field(default_factory=dict)
    _digest: str = ""
    _contents: tuple[bytes, ...] = ()  # read once, so that the digest is of the very bytes that are decoded
    _loaded: Loaded | None = None
    _make: Callable[[], Loaded] | None = None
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
        """What it may take at most, once loaded and read; judged by its file's size, so as not to load it."""
        size = next(iter(file_state(str(self.source))), 0)
        return 2**18 + min(WORKING_SIDE**2 * 4, 12 * size)

    @property
    def digest(self) -> str:
        """Identifies the content, whatever the file is called."""
        with self._lock:
            if not self._digest and isinstance(self.source, str | Path):
                files = [self.source, self.partner] if _are_tiffs(self.source, self.partner) else [self.source]
                self._contents = tuple(read_image_file(Path(str(file))) for file in files)
                self._digest = fingerprint(*self._contents, None)
            elif not self._digest:
                self._digest = fingerprint(self.image.tobytes(), self.size)
            return self._digest

    def checked(self) -> InputImage:
        """Load now, so that a bad file is refused before any model is."""
        self._load()
        return self

    def altered(self, how: object, alter: Callable[[Image.Image], Image.Image]) -> InputImage:
        """Another image, made when something looks at it. `how` must tell this alteration from every other."""
        digest = fingerprint(self.digest, how)
        return InputImage(self.source, _digest=digest, _make=lambda: self._load()._replace(image=alter(self.image)))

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
    """`compute`, in one batch, for the images whose result under `name` is neither in memory nor in their store."""
    for one in images:
        if name not in one.results and one.store and (kept := one.store.get(f"{name}/{one.digest}")) is not None:
            one.results[name] = kept
    if missing := [one for one in dict.fromkeys(images) if name not in one.results]:
        for one, result in zip(missing, compute(missing), strict=True):
            one.results[name] = result
        for store in {one.store for one in missing if one.store}:
            store.put({f"{name}/{one.digest}": one.results[name] for one in missing if one.store is store})
    return [one.results[name] for one in images]


class Ablation(NamedTuple):
    """Input to withhold, from systems that give probabilities."""

    sentence: tuple[int, int] | None = None  # which image's, and which
    cells: tuple[tuple[int, ...], tuple[int, ...]] | None = None  # of each image's grid; their features become zero


@dataclass(frozen=True)
class InputPair:
    before: InputImage
    after: InputImage
    sentences: Sentences | None = None  # to read instead of RTE's
    known_unchanged: bool = False  # a scene's no-change twin; a label, which only the authors' protocol reads
    pair_id: str | None = None  # while these are a dataset's own images; only prediction files read it
    told_of: InputPair | None = None  # RTE describes that pair instead
    ablation: Ablation | None = None

    @classmethod
    def of(cls, pair: Pair, store: Store | None = None) -> InputPair:
        before = InputImage(pair.before, (pair.id, "before"), store, pair.after)
        after = InputImage(pair.after, (pair.id, "after"), store, pair.before)
        return cls(before, after, None, pair.change_type == NO_CHANGE and pair.id.endswith(TWIN), pair.id)

    @classmethod
    def checked(cls, before: ImageSource, after: ImageSource, sentences: Sentences | None = None) -> InputPair:
        return cls(InputImage(before, partner=after).checked(), InputImage(after, partner=before).checked(), sentences)

    @classmethod
    def sharing(cls, pairs: Sequence[Pair], store: Store | None = None) -> list[InputPair]:
        """Pairs with the same before image, like a pair and its twin, look at it once."""
        shared: dict[object, InputImage] = {}
        cases = [cls.of(pair, store) for pair in pairs]
        return [
            replace(
                case,
                before=case.before
                if _are_tiffs(pair.before, pair.after)
                else shared.setdefault((pair.before, pair.id.removesuffix(TWIN)), case.before),
            )
            for pair, case in zip(pairs, cases, strict=True)
        ]

    @property
    def images(self) -> tuple[InputImage, InputImage]:
        return self.before, self.after

    @property
    def key(self) -> str:
        """Equal for equal input."""
        digests = [image.source and image.digest for image in self.images]
        told_of = self.told_of and self.told_of.key
        return fingerprint(digests, self.sentences, self.known_unchanged, self.pair_id, told_of, self.ablation)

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


def _are_tiffs(*sources: ImageSource | None) -> bool:
    return all(isinstance(one, str | Path) and str(one).lower().endswith((".tif", ".tiff")) for one in sources)
