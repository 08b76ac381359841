"""A dataset as a captioner learns from it: draws random pairs, and gathers them into batches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.ids import TWIN
from cortex.errors import CortexError
from cortex.models.captioner import Inputs
from cortex.storage.disk_cache import DiskCache
from cortex.systems.frozen import FrozenParts
from cortex.training.captioner.arrays import FeatureArrays, ImageList, TextArrays
from cortex.training.captioner.grounding import SubjectBatch, Subjects
from cortex.training.captioner.objective import MapTruth
from cortex.training.config import TrainConfig

GENERATED = "generated CLEVR-like scenes"  # recipes of release 0.2 say this of any data


@dataclass
class Sample:
    rows: tuple[int, int]  # of the before and the after image, in the arrays
    sentences: tuple[list[int], list[int]]  # by number
    caption: str = ""
    changed: bool = True


def usable_pairs(dataset: Dataset, split: str, needs_images: bool = True) -> list[Pair]:
    pairs = dataset.in_split(split) if split in dataset.splits else []
    return [pair for pair in pairs if any(pair.references) and (pair.has_images or not needs_images)]


class TrainingCorpus:
    has_scene_graphs = False  # then it knows where objects are, and can write captions and sentences of its own

    def __init__(
        self, dataset: Dataset, parts: FrozenParts, config: TrainConfig, store: DiskCache, device: str
    ) -> None:
        self.dataset = dataset
        self.parts = parts
        self.config = config
        self.train = usable_pairs(dataset, "train", parts.backbone.reads_pixels)[: config.train_pairs]
        self.validation = usable_pairs(dataset, "val", parts.backbone.reads_pixels)[: config.validation_pairs]
        if not self.train or not self.validation:
            raise CortexError(
                f"{dataset.root}: training needs pairs with images and captions in a train and a val split. "
                "`cortex fit` makes the splits for you."
            )
        self.unchanged = [pair for pair in self.train if pair.change_type == NO_CHANGE]
        self.changed = [pair for pair in self.train if pair.change_type != NO_CHANGE]
        self.train_by_id = {pair.id: pair for pair in self.train}
        self.images = ImageList(self.train + self.validation, store)
        self.features = FeatureArrays.of(self.images, parts, device)
        self.text = TextArrays.of(self.images, parts, device) if parts.text else None
        self.subjects = None
        if self.text and config.grounds_sentences:
            self.subjects = Subjects.of(self.images, self.text, parts)

    @property
    def name(self) -> str:
        return self.config.trained_on.removeprefix(GENERATED) or self.dataset.name

    def captions(self) -> Iterable[str]:
        """Text that holds every word of the captions."""
        return (reference for pair in self.train for reference in pair.references)

    def sample_of(self, pair: Pair) -> Sample:
        """The pair as it is."""
        rows = self.images.rows[pair.id]
        return Sample(rows, self.sentences_of(rows))

    def sentences_of(self, rows: tuple[int, int]) -> tuple[list[int], list[int]]:
        if not self.text:
            return [], []
        return list(self.text.by_image[rows[0]]), list(self.text.by_image[rows[1]])

    def draw_pair(self, random: Random) -> Pair:
        share = self.config.no_change_share
        if share is None or not self.changed or not self.unchanged:
            return random.choice(self.train)
        return random.choice(self.unchanged if random.random() < share else self.changed)

    def draw_other_view(self, pair: Pair, random: Random) -> Pair | None:
        """Sometimes the scene's no-change pair, whose after image is then to stand in for the before image."""
        if random.random() >= self.config.swap_twin:
            return None
        return self.train_by_id.get(pair.id.removesuffix(TWIN) + TWIN)

    def draw(self, random: Random) -> Sample:
        pair = self.draw_pair(random)
        before, after = self.images.rows[pair.id]
        unchanged = self.draw_other_view(pair, random)
        if unchanged is pair:
            before, after = after, before
        elif unchanged:
            before = self.images.rows[unchanged.id][1]
        sentences = self.sentences_of((before, after))
        if random.random() < self.config.no_sentences_share:
            sentences = [], []
        caption = random.choice([reference for reference in pair.references if reference])
        return Sample((before, after), sentences, caption, pair.change_type != NO_CHANGE)

    def inputs(self, samples: Sequence[Sample]) -> Inputs:
        before, after = (self.features.batch([sample.rows[side] for sample in samples]) for side in range(2))
        if not self.text:
            return Inputs(before, after)
        texts = [self.text.batch([sample.sentences[side] for sample in samples]) for side in range(2)]
        return Inputs(before, after, (texts[0], texts[1]))

    def subject_batch(self, samples: Sequence[Sample]) -> SubjectBatch | None:
        if not (self.text and self.subjects):
            return None
        first = samples[: self.config.grounding_pairs]
        sentences = [sample.sentences[side] for side in range(2) for sample in first]
        return self.subjects.batch(self.text, sentences)

    def map_truth(self, samples: Sequence[Sample]) -> MapTruth:
        raise NotImplementedError("only scene graphs say where a map should point")
