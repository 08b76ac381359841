"""Generated scenes as a captioner learns from them: their graphs give fresh captions, more pairs, and grounding."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np
from tqdm import trange

from cortex.clevr import grammar
from cortex.clevr.captions import can_describe, has_lookalike, plain_caption
from cortex.clevr.describer.reader import ObjectReader
from cortex.clevr.describer.source import Describer
from cortex.clevr.graph import FRAME, PairGraph, Scene
from cortex.clevr.scenes.layout import MIN_PIXELS
from cortex.clevr.training.context import match_objects
from cortex.clevr.truth import graph_of
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.inputs import SIDES, InputImage
from cortex.systems.trained import FrozenParts, Percept
from cortex.training.config import TrainConfig
from cortex.training.corpus import CHUNK, Corpus, Sample
from cortex.training.grounding import NOTHING, Located


@dataclass(frozen=True)
class Seen:
    """One image under the bundled parts, whose results are small enough to keep in memory."""

    percept: Percept
    places: np.ndarray  # (objects, cells)
    subjects: np.ndarray  # by sentence, its object in the scene graph, or NOTHING


class SceneCorpus(Corpus):
    grounded = True

    @staticmethod
    def suits(dataset: Dataset, parts: FrozenParts) -> bool:
        small = parts.backbone.channels < 256
        return small and not parts.authors_protocol and any(graph_of(dataset, pair) for pair in dataset.pairs[:1])

    def prepare(self) -> None:
        self.graphs: dict[str, PairGraph] = {}
        self.seen: dict[str | None, Seen] = {}
        scenes: dict[str | None, Scene] = {}
        for pair in self.train + self.validation:
            graph = graph_of(self.dataset, pair)
            assert graph is not None
            self.graphs[pair.id] = graph = replace(graph, before=scenes.setdefault(pair.before, graph.before))
            scenes[pair.after] = graph.after
        self.lookalikes = [pair for pair in self.changed if has_lookalike(self.graphs[pair.id])]
        self.hiding = [p for p in self.unchanged if any(o.pixels < MIN_PIXELS for o in self.graphs[p.id].after.objects)]
        paths = list(scenes)
        for start in trange(0, len(paths), CHUNK, desc="Extracting", unit="image", unit_scale=CHUNK):
            chunk = paths[start : start + CHUNK]
            seen = self._look([InputImage(path, store=self.store) for path in chunk], [scenes[path] for path in chunk])
            self.seen.update(zip(chunk, seen, strict=True))

    def words(self) -> Iterable[str]:
        return grammar.WORDS

    def percepts(self, pairs: Sequence[Pair]) -> list[tuple[Percept, Percept]]:
        return [(self._percept(pair.before), self._percept(pair.after)) for pair in pairs]

    def draw(self, random: Random, config: TrainConfig) -> Sample:
        pair, twin = self.choose(random, config)
        if pair.change_type != NO_CHANGE and self.lookalikes and random.random() < config.lookalike_share:
            pair, twin = random.choice(self.lookalikes), None
        elif pair.change_type == NO_CHANGE and self.hiding and random.random() < config.hidden_share:
            pair = random.choice(self.hiding)
        graph, paths = self.graphs[pair.id], (pair.before, pair.after)
        if twin and twin is not pair and twin.id in self.graphs:
            graph, paths = replace(graph, before=self.graphs[twin.id].after), (twin.after, pair.after)
        if random.random() < config.reverse:
            graph, paths = graph.swapped(), (paths[1], paths[0])
        hidden = any(item and item.pixels < MIN_PIXELS for item in map(graph.changed, SIDES))
        if hidden or not can_describe(graph):
            graph, paths = self.graphs[pair.id], (pair.before, pair.after)
        before, after = (_located(self.seen[path], graph, side) for path, side in zip(paths, SIDES, strict=True))
        percepts = self._percept(paths[0]), self._percept(paths[1])
        return Sample(percepts, plain_caption(graph, random), graph.change != NO_CHANGE, (before, after))

    def _percept(self, path: str | None) -> Percept:
        percept = self.seen[path].percept
        return percept if self.parts.text else Percept(percept.features)

    def _look(self, views: list[InputImage], scenes: list[Scene]) -> Iterable[Seen]:
        backbone, rte = self.parts.backbone, self.parts.rte
        texts = self.parts.read(views) if rte else [((), None)] * len(views)
        for view, scene, features, text in zip(views, scenes, backbone.encode(views), texts, strict=True):
            if isinstance(backbone, ObjectReader):
                places = np.arange(len(scene.objects))[:, None] == _owners(backbone, view, scene)
            else:
                places = _spread_over(backbone.grid, scene)
            subjects = np.full(len(text[0]), NOTHING)
            if isinstance(rte, Describer):
                subjects = _owners(rte.reader, view, scene)[rte.slots(rte.reader.read([view])[0])]
            yield Seen(Percept(features, *text), places.astype(np.float32), subjects)


def _owners(reader: ObjectReader, view: InputImage, scene: Scene) -> np.ndarray:
    reading = reader.read([view])[0]
    return match_objects(scene, reading["centres"], reading["objectness"], reading["attributes"])


def _spread_over(grid: tuple[int, int], scene: Scene) -> np.ndarray:
    """Each centre is shared among its four nearest cells, so that the mean of a right map is the centre itself."""
    x, y = (np.array([scene.pixel(item) for item in scene.objects]) * grid[::-1] / FRAME - 0.5).T
    rows, cols = (
        np.maximum(0, 1 - abs(np.arange(n) - at.clip(0, n - 1)[:, None])) for n, at in zip(grid, (y, x), strict=True)
    )
    visible = np.array([item.visible for item in scene.objects])
    return (rows[:, :, None] * cols[:, None]).reshape(len(x), -1) * visible[:, None]


def _located(seen: Seen, graph: PairGraph, side: str) -> Located:
    """With objects numbered as in the view that has more of them."""
    places, subjects = seen.places, seen.subjects
    if graph.change != NO_CHANGE and not graph.changed(side):
        places, subjects = np.insert(places, graph.index, 0, 0), subjects + (subjects >= graph.index)
    return Located(places, subjects, NOTHING if graph.change == NO_CHANGE else graph.index)
