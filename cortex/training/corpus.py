"""A dataset as a captioner learns from it. Large features stay on disk and are mapped one batch at a time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from random import Random

from tqdm import tqdm

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.ids import TWIN
from cortex.data.inputs import InputPair
from cortex.data.store import Store
from cortex.errors import CortexError
from cortex.systems.trained import FrozenParts, Percept
from cortex.training.config import TrainConfig
from cortex.training.grounding import Located

CHUNK = 8


@dataclass(frozen=True)
class Sample:
    percepts: tuple[Percept, Percept]
    caption: str
    changed: bool
    located: tuple[Located, Located] | None = None


def extract(parts: FrozenParts, pairs: Sequence[Pair], store: Store) -> None:
    """Fill the cache with each view's features and sentences."""
    with tqdm(total=len(pairs), desc="Extracting", unit="pair") as progress:
        for start in range(0, len(pairs), CHUNK):
            progress.update(len(parts.perceive(InputPair.sharing(pairs[start : start + CHUNK], store))))


class Corpus:
    grounded = False  # its samples say where things are, and it can caption a pair that runs backwards

    def __init__(self, dataset: Dataset, parts: FrozenParts, config: TrainConfig, store: Store) -> None:
        self.dataset, self.parts, self.store = dataset, parts, store
        self.train = self._usable("train")[: config.train_pairs]
        self.validation = self._usable("val")[: config.validation_pairs]
        if not self.train or not self.validation:
            raise CortexError(f"{dataset.root}: training needs pairs with images and captions in train and val splits.")
        self.unchanged = [pair for pair in self.train if pair.change_type == NO_CHANGE]
        self.changed = [pair for pair in self.train if pair.change_type != NO_CHANGE]
        self.prepare()

    def prepare(self) -> None:
        extract(self.parts, self.train + self.validation, self.store)

    def words(self) -> Iterable[str]:
        """Text that holds every word of the captions."""
        return (reference for pair in self.train for reference in pair.references)

    def without_text(self) -> Corpus:
        """The same images and features, for a baseline."""
        other = copy(self)
        other.parts = FrozenParts(self.parts.backbone)
        return other

    def percepts(self, pairs: Sequence[Pair]) -> list[tuple[Percept, Percept]]:
        return self.parts.perceive(InputPair.sharing(pairs, self.store))

    def choose(self, random: Random, config: TrainConfig) -> tuple[Pair, Pair | None]:
        """A pair, and its unchanged twin if that is to stand in for its before image."""
        group = self.train
        if config.no_change_share is not None and self.changed and self.unchanged:
            group = self.unchanged if random.random() < config.no_change_share else self.changed
        pair = random.choice(group)
        twin = self.dataset.by_id.get(pair.id.removesuffix(TWIN) + TWIN)
        return pair, twin if random.random() < config.swap_twin and twin and twin.references else None

    def draw(self, random: Random, config: TrainConfig) -> Sample:
        pair, twin = self.choose(random, config)
        before, after = self.percepts([pair])[0]
        if twin:
            default, other = self.percepts([twin])[0]
            before, after = other, default if pair is twin else after
        caption = random.choice([reference for reference in pair.references if reference])
        return Sample((before, after), caption, pair.change_type != NO_CHANGE)

    def _usable(self, split: str) -> list[Pair]:
        on_pixels = self.parts.backbone.reads_pixels
        pairs = self.dataset.in_split(split) if split in self.dataset.splits else []
        return [pair for pair in pairs if any(pair.references) and (pair.has_images or not on_pixels)]
