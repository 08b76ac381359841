"""Trains a captioner (a baseline, CORTEX or the matcher) on frozen features and sentences."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cortex.data.dataset import Pair
from cortex.encoders.batches import HalvingBatch
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.metrics.cider import Cider
from cortex.models.captioner import Inputs
from cortex.models.detectors.base import Targets
from cortex.models.vocabulary import PAD, Vocabulary
from cortex.systems.checkpoints.folder import save_system
from cortex.systems.checkpoints.networks import build_network
from cortex.training.captioner import objective
from cortex.training.captioner.busiest_cells import on_busiest_cells
from cortex.training.captioner.corpus import TrainingCorpus
from cortex.training.captioner.grounding import SubjectFinder
from cortex.training.captioner.objective import Batch
from cortex.training.captioner.standardising import Standardiser, with_noise
from cortex.training.captioner.word_classes import word_class
from cortex.training.config import TrainConfig
from cortex.training.loop import Task

VALIDATION_BATCH = 64
PREFETCH_BYTES = 2**24  # a batch of this size takes long enough to be worth a thread


class CaptionerTask(Task):
    def __init__(self, corpus: TrainingCorpus, config: TrainConfig, record: Mapping[str, Any]) -> None:
        """`record` is what the checkpoint says about its data, parts and recipe."""
        super().__init__()
        self.corpus = corpus
        self.config = config
        self.record = record
        self.vocabulary = Vocabulary.of(corpus.captions(), config.tokens)
        self.word_classes = torch.tensor([word_class(word) for word in self.vocabulary.words])
        self.model = build_network(self._model_settings())
        if config.difference_gain and self.model.config.rte:
            start_as_difference(self.model.join, config.difference_gain)
        self.finder = SubjectFinder(self.model.config, config) if corpus.subjects else None
        self.weights = objective.loss_weights(config, self.model)
        self.standardiser = Standardiser(corpus) if config.standardise else None
        features = corpus.features.values
        self.prefetch = features.is_cpu and 2 * config.schedule.batch * features[0].nbytes > PREFETCH_BYTES

    def draw(self, rng: np.random.Generator, size: int) -> Batch:
        random = Random(int(rng.integers(2**62)))
        samples = [self.corpus.draw(random) for _ in range(size)]
        tokens = torch.tensor([self.vocabulary.encode(s.caption, self.model.config.max_length) for s in samples])
        if self.config.loss_pairs:  # the releases' L_ccr and L_cbr count the padding, so their recipes keep it
            tokens = tokens[:, : int((tokens != PAD).sum(1).max())]
        targets = Targets(tokens, self.word_classes[tokens], torch.tensor([sample.changed for sample in samples]))
        truth = self.corpus.map_truth(samples) if self.config.grounding else None
        batch = Batch(self.corpus.inputs(samples), targets, truth, self.corpus.subject_batch(samples))
        if self.config.cells_per_step and self.progress < self.config.all_cells_from:
            return on_busiest_cells(batch, self.config.cells_per_step, rng)
        return batch

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        inputs = self._prepared(batch.inputs)
        if self.config.input_noise:
            inputs = with_noise(inputs, self.config.input_noise)
        batch = batch._replace(inputs=inputs)
        if self.standardiser and batch.subjects:
            batch = batch._replace(subjects=self.standardiser.of_subjects(batch.subjects))
        losses = objective.losses(self.model, batch, self.config.loss_pairs, self.finder)
        return {name: self.weights[name] * loss for name, loss in losses.items() if name in self.weights}

    def after_step(self) -> None:
        self.model.detector.constrain()

    def validate(self) -> dict[str, float]:
        pairs = self.corpus.validation
        captions = list(HalvingBatch(VALIDATION_BATCH).map(self._captions, pairs))
        references = [[" ".join(self.vocabulary.split(text)) for text in pair.references] for pair in pairs]
        scores = {"CIDEr": 100 * float(Cider(captions, references).scores().mean())}
        if self.config.select_by == "CIDEr":
            return scores

        right = defaultdict(list)
        for pair, caption in zip(pairs, captions, strict=True):
            judgement = Truth.of(self.corpus.dataset, pair).judge(caption)
            if judgement.true_type:
                right[judgement.true_type].append(judgement.is_right)
        if not right:
            raise CortexError("select_by: right needs references that a judge can read. Use CIDEr.")
        by_type = {kind: 100 * float(np.mean(hits)) for kind, hits in right.items()}
        return {"right": float(np.mean(list(by_type.values()))), **by_type, **scores}

    def save(self, out: Path, scores: dict[str, float]) -> None:
        model = self.standardiser.folded_into(self.model) if self.standardiser else self.model
        save_system(out, model, self.vocabulary, {**self.record, "validation": scores}, Path())

    def _prepared(self, inputs: Inputs) -> Inputs:
        return self.standardiser(inputs) if self.standardiser else inputs

    def _captions(self, pairs: Sequence[Pair]) -> list[str]:
        from accelerate.utils import send_to_device

        inputs = self.corpus.inputs([self.corpus.sample_of(pair) for pair in pairs])
        encoded = self.model.encode(self._prepared(send_to_device(inputs, self.device)))
        tokens = self.model.decoder.greedy(encoded.memory, encoded.bias).tokens
        return [" ".join(self.vocabulary.decode(row)) for row in tokens.tolist()]

    def _model_settings(self) -> dict[str, Any]:
        backbone, text = self.corpus.parts.backbone, self.corpus.parts.text
        derived: dict[str, Any] = {
            "feature_channels": backbone.channels,
            "sparse": backbone.sparse,
            "grid_rows": backbone.grid[0],
            "grid_cols": backbone.grid[1],
            "vocabulary_size": len(self.vocabulary),
        }
        if text:
            derived["text_channels"] = text.channels
        return self.config.model | derived


@torch.no_grad()
def start_as_difference(join: nn.Linear, gain: float) -> None:
    """`join` reads [before, after]. Two means of sentences differ very little, and random weights miss that."""
    on_before, on_after = join.weight.chunk(2, dim=1)
    on_before *= gain
    on_after.copy_(-on_before)
