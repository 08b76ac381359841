"""A dataset as a captioner learns from it. Large features stay on disk and are mapped one batch at a time."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from tqdm import tqdm

from cortex.data.dataset import Dataset, Pair
from cortex.data.ids import TWIN
from cortex.data.store import Store
from cortex.data.views import Case, View
from cortex.errors import CortexError
from cortex.models.backbones import SceneBackbone
from cortex.models.system import FrozenParts, Percept
from cortex.rte.describer import Describer, described_slots
from cortex.scenes.captions import can_describe, has_lookalike, plain_caption
from cortex.scenes.graph import NO_CHANGE, PairGraph, Scene
from cortex.scenes.layout import MIN_PIXELS
from cortex.training.config import TrainConfig
from cortex.training.context import match_objects

CHUNK = 8


@dataclass(frozen=True)
class Seen:
    """One image under the bundled backbone, whose results are small enough to keep in memory."""

    percept: Percept
    owners: list[int]  # by kept cell, its object in the scene graph, or -1
    slots: list[int]  # by sentence, the kept cell that it was written from


@dataclass(frozen=True)
class Sample:
    percepts: tuple[Percept, Percept]
    caption: str
    changed: bool
    graph: PairGraph | None = None
    seen: tuple[Seen, Seen] | None = None


def extract(parts: FrozenParts, pairs: Sequence[Pair], store: Store) -> None:
    """Fill the cache with each view's features and sentences."""
    with tqdm(total=len(pairs), desc="Extracting", unit="pair") as progress:
        for start in range(0, len(pairs), CHUNK):
            progress.update(len(parts.perceive(Case.sharing(pairs[start : start + CHUNK], store))))


class Corpus:
    def __init__(self, dataset: Dataset, parts: FrozenParts, config: TrainConfig, store: Store) -> None:
        self.dataset, self.parts, self.store = dataset, parts, store
        self.train = self._usable("train")[: config.train_pairs]
        self.validation = self._usable("val")[: config.validation_pairs]
        if not self.train or not self.validation:
            raise CortexError(f"{dataset.root}: training needs pairs with images and captions in train and val splits.")
        self.unchanged = [pair for pair in self.train if pair.change_type == NO_CHANGE]
        self.changed = [pair for pair in self.train if pair.change_type != NO_CHANGE]
        self.graphs: dict[str, PairGraph] = {}
        self.seen: dict[str | None, Seen] = {}
        if isinstance(parts.backbone, SceneBackbone) and not parts.authors_protocol and dataset.graph(self.train[0]):
            self._keep_in_memory(parts.backbone)
        else:
            extract(parts, self.train + self.validation, store)
        self.lookalikes = [pair for pair in self.changed if self.graphs and has_lookalike(self.graphs[pair.id])]

    def without_text(self) -> Corpus:
        """The same images and features, for a baseline."""
        other = copy(self)
        other.parts = FrozenParts(self.parts.backbone)
        other.seen = {path: replace(seen, percept=Percept(seen.percept.features)) for path, seen in self.seen.items()}
        return other

    def percepts(self, pairs: Sequence[Pair]) -> list[tuple[Percept, Percept]]:
        if self.seen:
            return [(self.seen[pair.before].percept, self.seen[pair.after].percept) for pair in pairs]
        return self.parts.perceive(Case.sharing(pairs, self.store))

    def draw(self, random: Random, config: TrainConfig) -> Sample:
        group = self.train
        if config.no_change_share is not None and self.changed and self.unchanged:
            group = self.unchanged if random.random() < config.no_change_share else self.changed
        if group is self.changed and self.lookalikes and random.random() < config.lookalike_share:
            group = self.lookalikes
        pair = random.choice(group)
        twin = self.dataset.by_id.get(pair.id.removesuffix(TWIN) + TWIN)
        swap = random.random() < config.swap_twin and twin is not None and twin.references != ()
        if self.seen:
            return self._from_graph(pair, twin if swap else None, random.random() < config.reverse, random)
        before, after = self.percepts([pair])[0]
        if swap and twin:
            default, other = self.percepts([twin])[0]
            before, after = other, default if pair is twin else after
        caption = random.choice([reference for reference in pair.references if reference])
        return Sample((before, after), caption, pair.change_type != NO_CHANGE)

    def _from_graph(self, pair: Pair, twin: Pair | None, reverse: bool, random: Random) -> Sample:
        """Scene graphs give a fresh caption each time, and captions for pairs that the dataset does not list."""
        graph, paths = self.graphs[pair.id], (pair.before, pair.after)
        if twin and twin is not pair and twin.id in self.graphs:
            graph, paths = replace(graph, before=self.graphs[twin.id].after), (twin.after, pair.after)
        if reverse:
            graph, paths = graph.swapped(), (paths[1], paths[0])
        hidden = any(item and item.pixels < MIN_PIXELS for item in map(graph.changed, ("before", "after")))
        if hidden or not can_describe(graph):
            graph, paths = self.graphs[pair.id], (pair.before, pair.after)
        seen = self.seen[paths[0]], self.seen[paths[1]]
        percepts = seen[0].percept, seen[1].percept
        return Sample(percepts, plain_caption(graph, random), graph.change != NO_CHANGE, graph, seen)

    def _usable(self, split: str) -> list[Pair]:
        on_pixels = self.parts.backbone.reads_pixels
        pairs = self.dataset.in_split(split) if split in self.dataset.splits else []
        return [pair for pair in pairs if any(pair.references) and (pair.has_images or not on_pixels)]

    def _keep_in_memory(self, backbone: SceneBackbone) -> None:
        scenes: dict[str | None, Scene] = {}
        for pair in self.train + self.validation:
            graph = self.dataset.graph(pair)
            assert graph is not None
            self.graphs[pair.id] = graph = replace(graph, before=scenes.setdefault(pair.before, graph.before))
            scenes[pair.after] = graph.after
        paths = list(scenes)
        for start in tqdm(range(0, len(paths), CHUNK), "Extracting", unit="image", unit_scale=CHUNK):
            views = [View(path, store=self.store) for path in paths[start : start + CHUNK]]
            texts = self.parts.read(views) if self.parts.rte else [((), None)] * len(views)
            for view, reading, features, text in zip(
                views, backbone.read(views), backbone.encode(views), texts, strict=True
            ):
                path = str(view.source)
                owners = match_objects(scenes[path], reading["centres"], reading["objectness"], reading["attributes"])
                slots = described_slots(reading) if isinstance(self.parts.rte, Describer) else np.zeros(0, int)
                self.seen[path] = Seen(Percept(features, *text), owners.tolist(), slots.tolist())
