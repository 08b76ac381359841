"""Pairs and datasets. A dataset holds paths and text; images load when something looks at them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from cortex.data.changes import PAIR_TYPES
from cortex.data.ids import IdIndex
from cortex.errors import CortexError
from cortex.plurals import counted, some

if TYPE_CHECKING:
    import numpy as np
    from PIL import Image

Point = tuple[float, float]  # as fractions of the image's width and height
TableText = str | tuple[str, ...]  # what a table says about one image: running text, or a list of sentences
Box = tuple[float, float, float, float]  # left, top, right and bottom, as such fractions


class Pair(NamedTuple):
    id: str
    before: str | None = None  # paths; None where the image is missing
    after: str | None = None
    references: tuple[str, ...] = ()
    change_type: str | None = None  # one of PAIR_TYPES, SOME_CHANGE, or None
    split: str | None = None
    sentences_before: TableText | None = None  # None where the table has no such column, or an empty cell
    sentences_after: TableText | None = None
    box: str | None = None  # where it changed, as the table wrote it; `images.regions` reads this and the mask
    mask: str | None = None  # a path

    @property
    def has_region(self) -> bool:
        return bool(self.after and (self.box or self.mask))

    @property
    def has_images(self) -> bool:
        return bool(self.before and self.after)


class KnownScene(Protocol):
    """What a dataset knows of the things in a pair's images, where it knows them."""

    @property
    def change(self) -> str: ...

    @property
    def can_orbit(self) -> bool: ...

    def cells_on(self, shape: Sequence[int], centres: Sequence[Point]) -> np.ndarray:
        """True for the cells of a grid that lie on a thing at one of these places."""

    def swapped(self) -> KnownScene: ...

    def references(self) -> tuple[str, ...]: ...

    def sentences(self, side: str) -> tuple[str, ...]:
        """What a faultless describer would write."""

    def holds(self, sentence: str, side: str) -> bool | None:
        """None if the sentence cannot be read."""

    def places_meant(self, sentence: str, side: str) -> list[Point] | None: ...

    def place_of_change(self) -> tuple[str, Point] | None:
        """On the image that a caption would describe it in."""

    def boxes_of_change(self) -> dict[str, Box]:
        """Around the changed object, by side, in the images that hold it."""

    def orbited(self, degrees: float) -> tuple[KnownScene, Callable[[Image.Image], Image.Image]]:
        """With the after camera moved round the scene, and what draws that image in place of the old one."""


class Annotations(Protocol):
    def scene(self, pair: Pair) -> KnownScene | None: ...

    def facets(self, pair: Pair, scene: KnownScene | None) -> dict[str, str]:
        """Properties of the pair to slice results by."""


@dataclass(eq=False)
class Dataset:
    name: str
    layout: str
    root: Path
    pairs: list[Pair]
    absent: list[str] = field(default_factory=list)  # ids that a split lists, with neither image nor caption
    notes: list[str] = field(default_factory=list)
    other_names: dict[str, dict[str, str]] = field(default_factory=dict)  # by column: a pair's id -> its name there
    annotations: Annotations | None = None
    file: Path | None = None  # of a dataset that is one table
    former_name: str = ""  # what release 0.3 called it; stored notes and links may say so

    @cached_property
    def by_id(self) -> dict[str, Pair]:
        return {pair.id: pair for pair in self.pairs}

    @cached_property
    def index(self) -> IdIndex:
        return IdIndex(self.by_id)

    @cached_property
    def splits(self) -> list[str]:
        return sorted({pair.split for pair in self.pairs if pair.split})

    @cached_property
    def types(self) -> list[str]:
        present = {pair.change_type for pair in self.pairs if pair.change_type}
        return [*(kind for kind in PAIR_TYPES if kind in present), *sorted(present - set(PAIR_TYPES))]

    @cached_property
    def has_sentences(self) -> bool:
        """Whether its table describes any image."""
        return any(pair.sentences_before or pair.sentences_after for pair in self.pairs)

    def scene(self, pair: Pair) -> KnownScene | None:
        return self.annotations.scene(pair) if self.annotations else None

    def find(self, spelling: object) -> Pair:
        (found,) = self.resolve([str(spelling)])
        if found is None:
            raise CortexError(f'{self.name}: has no pair "{spelling}".')
        return self.by_id[found]

    def resolve(self, spellings: Sequence[str]) -> list[str | None]:
        """The pairs that a file's ids mean, under the one way of naming pairs that fits the most of them."""
        best = [self._by_own_id(spelling) for spelling in spellings]
        for names in self._namings() if None in best else ():
            found = list(map(IdIndex(names, names.values()).find, spellings))
            best = min(best, found, key=lambda ids: ids.count(None))
        return best

    def in_split(self, split: str | None) -> list[Pair]:
        if split in (None, "", "all"):
            return self.pairs
        if split not in self.splits:
            raise CortexError(f'{self.root}: has no split "{split}". It has: {", ".join(self.splits) or "none"}.')
        return [pair for pair in self.pairs if pair.split == split]

    def report(self) -> list[str]:
        """What a partial download lacks, counted and named."""
        lacking = {
            "the before image": [pair.id for pair in self.pairs if not pair.before],
            "the after image": [pair.id for pair in self.pairs if not pair.after],
            "captions": [pair.id for pair in self.pairs if not pair.references],
        }
        lines = [
            f"{counted(len(ids), 'pair lacks', 'pairs lack')} {what}: {some(ids)}."
            for what, ids in lacking.items()
            if ids
        ]
        if self.absent:
            listed = "pair is listed in a split but has", "pairs are listed in a split but have"
            lines.append(f"{counted(len(self.absent), *listed)} no files: {some(self.absent)}.")
        return lines + self.notes

    def _by_own_id(self, spelling: str) -> str | None:
        """Two images' names, with a tab between, mean the one pair without images that has either as its id."""
        if "\t" not in spelling:
            return self.index.find(spelling)
        found = {self.index.find(name) for name in spelling.split("\t")} - {None}
        pair_id = found.pop() if len(found) == 1 else None
        return pair_id if pair_id and "both" not in self.other_names and not self.by_id[pair_id].has_images else None

    def _namings(self) -> Iterator[dict[str, str]]:
        yield from self.other_names.values()
        pictured = [pair for pair in self.pairs if pair.has_images]
        yield {pair.id: str(pair.after) for pair in pictured}
        yield {pair.id: str(pair.before) for pair in pictured}
        yield {pair.id: f"{pair.before}\t{pair.after}" for pair in pictured}
