"""Trains a detector and its decoder, with or without CORTEX, on frozen features and sentences."""

from __future__ import annotations

from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cortex.analysis.cider import Cider
from cortex.analysis.judging import Truth
from cortex.errors import CortexError
from cortex.models.attention import attention_map
from cortex.models.captioner import Captioner, Inputs, mean_over_words
from cortex.models.config import ModelConfig
from cortex.models.decoder import next_token_loss
from cortex.models.detectors.base import Cells, Targets
from cortex.models.vocabulary import END, PAD, Vocabulary, split_words
from cortex.systems.checkpoint import save_system
from cortex.systems.trained import collate
from cortex.training.config import TrainConfig, checked
from cortex.training.corpus import Corpus
from cortex.training.grounding import Grounds, collate_grounds, grounding_losses
from cortex.training.loop import Task
from cortex.training.word_classes import word_class

Batch = tuple[Inputs, Targets, Grounds | None]
ALL_CELLS_FROM = 0.93  # of the steps


class CaptionerTask(Task):
    def __init__(self, corpus: Corpus, config: TrainConfig, rte_spec: dict[str, object]) -> None:
        super().__init__()
        if (config.grounding or config.reverse) and not corpus.grounded:
            raise CortexError("grounding and reverse need a small backbone and scenes from `cortex generate`.")
        self.corpus, self.config, self.rte_spec = corpus, config, rte_spec
        self.vocabulary = Vocabulary.of(corpus.words())
        self.word_classes = torch.tensor([word_class(word) for word in self.vocabulary.words])
        self.model = Captioner(self._model_config())
        if unknown := config.losses.keys() - self.model.detector.loss_weights.keys():
            known = ", ".join(self.model.detector.loss_weights)
            raise CortexError(f"losses: {', '.join(unknown)} is not a loss of this detector, which has {known}.")
        self.weights = {"caption": 1.0, **self.model.detector.loss_weights, **config.losses}
        self.weights |= dict.fromkeys(config.align_terms, config.align_weight)

    def draw(self, rng: np.random.Generator, size: int) -> Batch:
        random = Random(int(rng.integers(2**62)))
        samples = [self.corpus.draw(random, self.config) for _ in range(size)]
        tokens = torch.tensor([self.vocabulary.encode(s.caption, self.model.config.max_length) for s in samples])
        targets = Targets(tokens, self.word_classes[tokens], torch.tensor([sample.changed for sample in samples]))
        inputs = collate([sample.percepts for sample in samples])
        grounds = collate_grounds([s.located for s in samples if s.located]) if self.config.grounding else None
        if 0 < self.config.cells_per_step < inputs.before.features.shape[1] and self.progress < ALL_CELLS_FROM:
            cells = _busiest_cells(inputs, self.config.cells_per_step)
            before, after = (Cells(side.features[torch.arange(size)[:, None], cells], cells) for side in inputs[:2])
            inputs, grounds = Inputs(before, after, inputs.text), grounds and grounds.on(cells)
        return inputs, targets, grounds

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        from accelerate.utils import slice_tensors

        inputs, targets, grounds = batch
        encoded = self.model.encode(inputs)
        logits, decoded = self.model.decoder(targets.tokens, encoded.memory, encoded.bias)
        losses = self.model.losses(*slice_tensors((encoded, logits, decoded, targets), slice(self.config.loss_pairs)))
        losses["caption"] = next_token_loss(logits, targets.tokens)
        weighted = {name: self.weights[name] * loss for name, loss in losses.items() if self.weights.get(name)}
        if grounds:
            following = targets.tokens.roll(-1, 1)
            words = (following != PAD) & (following != END) & (targets.tokens != PAD)
            attention = mean_over_words(attention_map(decoded.scores), words)
            read = self.model.on_sentences(encoded, attention)
            on_sentences = torch.cat(read, -1)[:, 0] if read else None
            found = grounding_losses(encoded, self.model.change_maps(encoded, attention), on_sentences, grounds)
            weighted |= {name: self.config.grounding * loss for name, loss in found.items()}
        return weighted

    def after_step(self) -> None:
        self.model.detector.constrain()

    def validate(self) -> dict[str, float]:
        pairs, captions = self.corpus.validation, []
        for start in range(0, len(pairs), 64):
            encoded = self.model.encode(collate(self.corpus.percepts(pairs[start : start + 64]), self.device))
            tokens = self.model.decoder.greedy(encoded.memory, encoded.bias).tokens
            captions += [" ".join(self.vocabulary.decode(row)) for row in tokens.tolist()]
        references = [[" ".join(split_words(reference)) for reference in pair.references] for pair in pairs]
        scores = {"CIDEr": 100 * float(Cider(captions, references).scores().mean())}
        right: dict[str, list[bool]] = {}
        for pair, caption in zip(pairs, captions, strict=True):
            judgement = Truth.of(self.corpus.dataset, pair).judge(caption)
            if judgement.true_type:
                right.setdefault(judgement.true_type, []).append(judgement.is_right)
        by_type = {kind: 100 * float(np.mean(hits)) for kind, hits in right.items()}
        if by_type:
            scores |= {"right": float(np.mean(list(by_type.values()))), **by_type}
        elif self.config.select_by == "right":
            raise CortexError("select_by: right needs references that a judge can read. Use CIDEr.")
        return {self.config.select_by: scores[self.config.select_by], **scores}

    def save(self, out: Path, scores: dict[str, float]) -> None:
        model, parts = self.model.config, self.corpus.parts
        about = {
            "size": "bundled"
            if self.config.backbone["kind"] != "resnet"
            else "paper"
            if model.width == ModelConfig.width
            else "custom",
            "trained_on": self.config.trained_on or self.corpus.dataset.name,
            "grounded": self.config.grounding > 0,
            "trained_with_leak": parts.authors_protocol,
        }
        config = {"about": about, "backbone": self.config.backbone, "validation": scores}
        if model.rte:
            config |= {"rte": self.rte_spec, "text": self.config.text}
        save_system(out, self.model, self.vocabulary, config, Path())

    def _model_config(self) -> ModelConfig:
        backbone, text = self.corpus.parts.backbone, self.corpus.parts.text
        derived: dict[str, Any] = {
            "feature_channels": backbone.channels,
            "sparse": backbone.sparse,
            "grid_rows": backbone.grid[0],
            "grid_cols": backbone.grid[1],
            "vocabulary_size": len(self.vocabulary),
            **({"text_channels": text.channels} if text else {}),
        }
        if given := derived.keys() & self.config.model.keys():
            raise CortexError(f"model: {', '.join(given)} follows from the data and the parts, and cannot be set.")
        return checked(ModelConfig, self.config.model | derived, "model")


def _busiest_cells(inputs: Inputs, count: int) -> Tensor:
    """(B, count): mostly the cells least like the batch's mean there, in either image. No label is read."""
    features = torch.stack([inputs.before.features, inputs.after.features])
    oddness = torch.linalg.vector_norm(features - features.mean((0, 1)), dim=-1).amax(0)
    return (oddness * (1 + 0.3 * torch.rand_like(oddness))).topk(count).indices
