"""Backbones and text encoders differ widely in scale. Training reads their outputs centred and of unit size.

The shift and the scale are folded into the first linear layers on saving, so the network stays the paper's.
"""

from __future__ import annotations

import math
from copy import deepcopy

import torch
from torch import Tensor, nn

from cortex.models.captioner import Captioner, Inputs
from cortex.training.captioner.corpus import TrainingCorpus
from cortex.training.captioner.grounding import SubjectBatch

SAMPLE_IMAGES = 256
SAMPLE_SENTENCES = 4096


class Scaling(nn.Module):
    """One mean for each channel, and one scale for all: a nearly constant channel must not grow into noise."""

    mean: Tensor
    scale: Tensor

    def __init__(self, sample: Tensor) -> None:
        super().__init__()
        sample = sample.flatten(0, -2).float().cpu()
        mean = sample.mean(0)
        spread = (sample - mean).square().mean().sqrt()
        self.register_buffer("mean", mean)
        self.register_buffer("scale", 1 / spread if spread > 0 else torch.ones(()))

    def forward(self, values: Tensor) -> Tensor:
        return (values - self.mean) * self.scale

    @torch.no_grad()
    def fold_into(self, linear: nn.Linear) -> None:
        weight = linear.weight[:, : len(self.mean)]  # a cell's coordinates may follow its features
        weight *= self.scale
        linear.bias.sub_(weight @ self.mean)


class Standardiser(nn.Module):
    def __init__(self, corpus: TrainingCorpus) -> None:
        super().__init__()
        self.features = Scaling(corpus.features.values[:SAMPLE_IMAGES])
        self.text = Scaling(corpus.text.vectors[:SAMPLE_SENTENCES]) if corpus.text else None

    def forward(self, inputs: Inputs) -> Inputs:
        before, after = (cells._replace(features=self.features(cells.features)) for cells in inputs[:2])
        if not (self.text and inputs.text):
            return Inputs(before, after)
        texts = [text._replace(vectors=self.text(text.vectors)) for text in inputs.text]
        return Inputs(before, after, (texts[0], texts[1]))

    def of_subjects(self, batch: SubjectBatch) -> SubjectBatch:
        assert self.text
        return batch._replace(sentences=self.text(batch.sentences), subjects=self.text(batch.subjects))

    def folded_into(self, model: Captioner) -> Captioner:
        """A copy of `model` that reads the parts' outputs as they are."""
        model = deepcopy(model)
        self.features.fold_into(model.detector.project.linear)
        if self.text:
            self.text.fold_into(model.sentence)
        return model


def with_noise(inputs: Inputs, deviation: float) -> Inputs:
    """For standardised inputs. Uniform noise is several times faster to draw than Gaussian noise."""
    limit = deviation * math.sqrt(3)

    def noisy(values: Tensor) -> Tensor:
        return values + torch.empty_like(values).uniform_(-limit, limit)

    before, after = (cells._replace(features=noisy(cells.features)) for cells in inputs[:2])
    if not inputs.text:
        return Inputs(before, after)
    texts = [text._replace(vectors=noisy(text.vectors)) for text in inputs.text]
    return Inputs(before, after, (texts[0], texts[1]))
