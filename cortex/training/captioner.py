"""Trains a detector and its decoder, with or without CORTEX, on frozen features and sentences."""

from __future__ import annotations

from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cortex.analysis.cider import Cider
from cortex.analysis.verdicts import judge
from cortex.errors import CortexError
from cortex.models.attention import attention_map
from cortex.models.captioner import Captioner, Inputs
from cortex.models.checkpoint import save_system
from cortex.models.config import ModelConfig
from cortex.models.detectors.base import Targets
from cortex.models.system import collate
from cortex.models.vocabulary import END, PAD, Vocabulary, split_words
from cortex.scenes import grammar
from cortex.training.config import TrainConfig
from cortex.training.corpus import Corpus
from cortex.training.grounding import Grounds, find_grounds, grounding_losses
from cortex.training.loop import Task
from cortex.training.word_classes import word_class

Batch = tuple[Inputs, Targets, Grounds | None]


class CaptionerTask(Task):
    def __init__(self, corpus: Corpus, config: TrainConfig, rte_spec: dict[str, object]) -> None:
        super().__init__()
        if (config.grounding or config.reverse) and not corpus.seen:
            raise CortexError("grounding and reverse need the scene backbone and scenes from `cortex generate`.")
        self.corpus, self.config, self.rte_spec = corpus, config, rte_spec
        references = (reference for pair in corpus.train for reference in pair.references)
        self.vocabulary = Vocabulary.of(grammar.WORDS if corpus.seen else references)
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
        grounds = find_grounds(samples) if self.config.grounding else None
        return collate([sample.percepts for sample in samples]), targets, grounds

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        inputs, targets, grounds = batch
        encoded = self.model.encode(inputs)
        logits, decoded = self.model.decoder(targets.tokens, encoded.memory)
        losses = self.model.losses(encoded, logits, decoded, targets)
        weighted = {name: self.weights[name] * loss for name, loss in losses.items() if self.weights.get(name)}
        if grounds:
            following = targets.tokens.roll(-1, 1)
            words = (following != PAD) & (following != END) & (targets.tokens != PAD)
            maps = self.model.change_maps(encoded, attention_map(decoded.scores), words)
            for name, loss in grounding_losses(maps, encoded.alignment, grounds).items():
                weighted[name] = self.config.grounding * loss
        return weighted

    def after_step(self) -> None:
        self.model.detector.constrain()

    def validate(self) -> dict[str, float]:
        pairs, captions = self.corpus.validation, []
        for start in range(0, len(pairs), 64):
            memory = self.model.encode(collate(self.corpus.percepts(pairs[start : start + 64]), self.device)).memory
            captions += [
                " ".join(self.vocabulary.decode(row)) for row in self.model.decoder.greedy(memory).tokens.tolist()
            ]
        references = [[" ".join(split_words(reference)) for reference in pair.references] for pair in pairs]
        scores = {"CIDEr": 100 * float(Cider(captions, references).scores().mean())}
        right: dict[str, list[bool]] = {}
        for pair, caption in zip(pairs, captions, strict=True):
            judgement = judge(caption, pair.references, self.corpus.graphs.get(pair.id))
            if judgement.true_type:
                right.setdefault(judgement.true_type, []).append(judgement.is_right)
        by_type = {kind: 100 * float(np.mean(hits)) for kind, hits in right.items()}
        if by_type:
            scores |= {"right": float(np.mean(list(by_type.values()))), **by_type}
        elif self.config.select_by == "right":
            raise CortexError("select_by: right needs references in CLEVR's grammar. Use CIDEr.")
        return {self.config.select_by: scores[self.config.select_by], **scores}

    def save(self, out: Path, scores: dict[str, float]) -> None:
        model, parts = self.model.config, self.corpus.parts
        about = {
            "size": "bundled" if model.sparse else "paper" if model.width == ModelConfig.width else "custom",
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
        try:
            return ModelConfig(**self.config.model, **derived)
        except TypeError as error:
            raise CortexError(f"model: has an unknown or derived setting ({error}).") from error
