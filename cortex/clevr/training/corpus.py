"""Generated scenes as a captioner learns from them. Their graphs give fresh captions, more pairs and true maps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from random import Random

import torch
from PIL import Image

from cortex.clevr import grammar
from cortex.clevr.captions import can_describe, has_lookalike, plain_caption
from cortex.clevr.describer.source import Describer
from cortex.clevr.graph import PairGraph, Scene
from cortex.clevr.scenes.layout import MIN_PIXELS
from cortex.clevr.training.map_truth import NO_OBJECT, LabelledPair, map_truth, object_places, sentence_subjects
from cortex.clevr.training.noisy_text import NoisyText, Statement, edited_statements
from cortex.clevr.truth import graph_of
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.inputs import SIDES, InputImage
from cortex.encoders.pixels import INPUT, NEUTRAL
from cortex.models.captioner import Inputs
from cortex.storage.disk_cache import DiskCache
from cortex.systems.frozen import FrozenParts
from cortex.training.captioner.corpus import GENERATED, Sample, TrainingCorpus
from cortex.training.captioner.objective import MapTruth
from cortex.training.config import TrainConfig


@dataclass
class SceneSample(Sample):
    labels: LabelledPair = field(kw_only=True)
    in_place_of_pixels: torch.Tensor | None = None  # (N, channels), for both images


class SceneCorpus(TrainingCorpus):
    has_scene_graphs = True

    @staticmethod
    def suits(dataset: Dataset, parts: FrozenParts, config: TrainConfig) -> bool:
        generated = any(graph_of(dataset, pair) for pair in dataset.pairs[:1])
        return generated and config.backbone["kind"] in ("small", "scene") and not parts.authors_protocol

    def __init__(
        self, dataset: Dataset, parts: FrozenParts, config: TrainConfig, store: DiskCache, device: str
    ) -> None:
        super().__init__(dataset, parts, config, store, device)
        self.graphs: dict[str, PairGraph] = {}
        for pair in self.train + self.validation:
            graph = graph_of(dataset, pair)
            assert graph is not None
            self.graphs[pair.id] = graph
        self.lookalikes = [pair for pair in self.changed if has_lookalike(self.graphs[pair.id])]
        self.with_hidden_object = [pair for pair in self.unchanged if _hides_an_object(self.graphs[pair.id].after)]

        scenes = [self.graphs[pair.id].view(SIDES[side]) for pair, side in self.images.images]
        self.places = object_places(self.images, parts.backbone, scenes)
        self.objects_meant = self.noisy_text = None  # only the describer says which object each sentence is about
        if self.text and isinstance(parts.rte, Describer):
            self.objects_meant = sentence_subjects(self.images, parts.rte, scenes)
            if self.text.sentences:  # a trial's untrained describer may find nothing
                self.noisy_text = NoisyText(self.images, self.text, parts, config)
                if self.subjects:
                    self.subjects.add_rewordings(self.noisy_text.originals)

        # The two ways in which a person can withhold the pixels: painting over them, and zeroing their features.
        blank = InputImage(Image.new("RGB", INPUT, (NEUTRAL,) * 3))
        painted = torch.tensor(parts.backbone.encode([blank])[0].values).to(self.features.values)
        self.withheld_features = [painted, torch.zeros_like(painted)]

    @property
    def name(self) -> str:
        return self.config.trained_on or GENERATED

    def captions(self) -> Iterable[str]:
        return grammar.WORDS

    def draw(self, random: Random) -> SceneSample:
        graph, rows = self._draw_graph(random)
        statements = self._statements(rows)
        in_place_of_pixels = None
        chance = random.random()
        if chance < self.config.no_sentences_share:
            statements = [], []
        elif chance > 1 - self.config.no_pixels_share and (edited := edited_statements(statements, graph)):
            statements = edited
            in_place_of_pixels = random.choice(self.withheld_features)
        elif self.noisy_text:
            statements = self.noisy_text.with_mistakes(statements, random)
        if self.noisy_text:
            statements = self.noisy_text.reworded(statements, random)

        before, after = statements
        sentences = [one.sentence for one in before], [one.sentence for one in after]
        subjects = [one.subject for one in before], [one.subject for one in after]
        labels = LabelledPair(graph, rows, subjects, shows_pixels=in_place_of_pixels is None)
        caption = plain_caption(graph, random)
        return SceneSample(rows, sentences, caption, graph.change != NO_CHANGE, in_place_of_pixels, labels=labels)

    def inputs(self, samples: Sequence[Sample]) -> Inputs:
        inputs = super().inputs(samples)
        for n, sample in enumerate(samples):
            if isinstance(sample, SceneSample) and sample.in_place_of_pixels is not None:
                inputs.before.features[n] = inputs.after.features[n] = sample.in_place_of_pixels
        return inputs

    def map_truth(self, samples: Sequence[Sample]) -> MapTruth:
        return map_truth([sample.labels for sample in samples if isinstance(sample, SceneSample)], self.places)

    def _draw_hard_pair(self, random: Random) -> Pair:
        """Lookalikes and hidden objects are too rare to learn from, unless they are drawn on purpose."""
        pair = self.draw_pair(random)
        if pair.change_type == NO_CHANGE:
            hard, share = self.with_hidden_object, self.config.hidden_share
        else:
            hard, share = self.lookalikes, self.config.lookalike_share
        return random.choice(hard) if hard and random.random() < share else pair

    def _draw_graph(self, random: Random) -> tuple[PairGraph, tuple[int, int]]:
        """A pair, perhaps from another view or backwards, and the rows of its images."""
        pair = self._draw_hard_pair(random)
        graph, rows = self.graphs[pair.id], self.images.rows[pair.id]
        unchanged = self.draw_other_view(pair, random)
        if unchanged and unchanged is not pair:
            graph = replace(graph, before=self.graphs[unchanged.id].after)
            rows = self.images.rows[unchanged.id][1], rows[1]
        if random.random() < self.config.reverse:
            graph, rows = graph.swapped(), (rows[1], rows[0])
        change_is_hidden = any(item and item.pixels < MIN_PIXELS for item in map(graph.changed, SIDES))
        if change_is_hidden or not can_describe(graph):
            return self.graphs[pair.id], self.images.rows[pair.id]
        return graph, rows

    def _statements(self, rows: tuple[int, int]) -> tuple[list[Statement], list[Statement]]:
        sides = []
        for row, sentences in zip(rows, self.sentences_of(rows), strict=True):
            subjects = [NO_OBJECT] * len(sentences) if self.objects_meant is None else self.objects_meant[row].tolist()
            sides.append([Statement(*both) for both in zip(sentences, subjects, strict=False)])
        return sides[0], sides[1]


def _hides_an_object(scene: Scene) -> bool:
    return any(item.pixels < MIN_PIXELS for item in scene.objects)
