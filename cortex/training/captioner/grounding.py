"""Grounding from sentences. It is our addition, needs no label, and adds no weight to the saved network.

    L_subject   A sentence's subject must fit some cell of its own image better than any cell of the images whose
                sentences do not name it. This is multiple-instance contrastive learning (Gupta et al., ECCV 2020).
                A small finder, which only training has, learns from it where each subject is.
    L_sentence  ITDA's static map of the whole sentence must lie where the finder saw its subject. So the map of
                "the mug is left of the knife" lies on the mug.

With few pairs, the finder tells images apart by their backgrounds, and ITDA tells apart only things that it saw
together. `subject_prior` draws the finder to cells that look new, and L_contrast is L_subject on ITDA's own scores.

Axes: I images (the before images of a batch, then its after images), S sentences of one image, U different subjects,
N cells, W width.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.models.attention import attention_map
from cortex.models.captioner import Captioner, Encoded, Inputs
from cortex.models.config import ModelConfig
from cortex.models.detectors.base import rows_and_columns
from cortex.systems.frozen import FrozenParts
from cortex.training.captioner.arrays import ImageList, TextArrays, encode_sentences, padded
from cortex.training.captioner.subjects import things_in
from cortex.training.config import TrainConfig

NO_SUBJECT = -1
MAX_SENTENCES = 96  # of a batch, in L_contrast
PROBABILITY_FLOOR = 1e-4  # bounds the loss of a map that misses its target
NEVER = -1e4  # as a logit
FULLY_NOVEL = 0.3  # of an image's range; the prior is to tell things from the ground, and not from each other
TEMPERATURE = 2.0  # lets the cells beside a peak count


class SubjectBatch(NamedTuple):
    sentences: Tensor  # (I, S, channels)
    subjects: Tensor  # (U, channels)
    subject_of: Tensor  # (I, S): each sentence's row of `subjects`, or NO_SUBJECT
    named_in: Tensor  # (I, U): true where some sentence of the image names such a thing


@dataclass
class Subjects:
    """What each sentence of a training set is about. Things are known by their number."""

    words: list[frozenset[str]]  # of each thing; the subjects come first
    vectors: Tensor  # (subjects, channels)
    subject_of: list[int]  # by sentence
    named_by: list[list[int]]  # by sentence

    @classmethod
    def of(cls, images: ImageList, text: TextArrays, parts: FrozenParts) -> Subjects:
        assert parts.text
        found = [things_in(sentence) for sentence in text.sentences]
        subjects = list(dict.fromkeys(one.subject for one in found if one.subject))
        things = dict.fromkeys([*subjects, *(thing for one in found for thing in one.named)])
        numbers = {thing: number for number, thing in enumerate(things)}
        vectors = images.array("subject-vectors", (subjects, parts.text.id), lambda: encode_sentences(parts, subjects))
        return cls(
            words=[frozenset(thing.split()) for thing in things],
            vectors=torch.from_numpy(vectors),
            subject_of=[numbers.get(one.subject, NO_SUBJECT) for one in found],
            named_by=[[numbers[thing] for thing in one.named] for one in found],
        )

    def add_rewordings(self, originals: Sequence[int | None]) -> None:
        """For more sentences, each of which says what an earlier one says, or names nothing."""
        self.subject_of += [NO_SUBJECT if n is None else self.subject_of[n] for n in originals]
        self.named_by += [[] if n is None else self.named_by[n] for n in originals]

    def batch(self, text: TextArrays, sentences: Sequence[Sequence[int]]) -> SubjectBatch:
        """`sentences` has the numbers of those of each image."""
        subject_of = padded([[self.subject_of[n] for n in numbers] for numbers in sentences])
        subjects = np.unique(subject_of[subject_of != NO_SUBJECT])
        rows = np.where(subject_of == NO_SUBJECT, NO_SUBJECT, subjects.searchsorted(subject_of))

        named = [{thing for n in numbers for thing in self.named_by[n]} for numbers in sentences]
        wanted = [self.words[subject] for subject in subjects]
        # "A white mug" is a mug, so its image is no counterexample for "the mug".
        is_a = {thing: [words <= self.words[thing] for words in wanted] for thing in set().union(*named)}
        named_in = np.zeros((len(sentences), len(subjects)), bool)
        for image, things in enumerate(named):
            named_in[image] = np.any([is_a[thing] for thing in things], 0) if things else True  # no text, no denial
        vectors = text.batch(sentences).vectors
        return SubjectBatch(vectors, self.vectors[subjects], torch.from_numpy(rows), torch.from_numpy(named_in))


class SubjectFinder(nn.Module):
    """It is apart from ITDA because the cell that best tells a thing from others is seldom the thing's middle."""

    def __init__(self, config: ModelConfig, training: TrainConfig) -> None:
        super().__init__()
        self.config = config
        self.offset, self.prior = training.subject_offset, training.subject_prior
        self.contrasts_sentences = training.sentence_contrast
        self.sentence_layer_share = training.sentence_layer_share
        width = config.width
        self.query = nn.Linear(config.text_channels, width // 2)
        self.key = nn.Sequential(nn.Linear(config.feature_channels, width), nn.ReLU(), nn.Linear(width, width // 2))

    def forward(self, model: Captioner, inputs: Inputs, encoded: Encoded, batch: SubjectBatch) -> dict[str, Tensor]:
        """The losses, unweighted."""
        assert model.itda
        if not len(batch.subjects):
            return {}

        def both(before: Tensor, after: Tensor) -> Tensor:
            pairs = len(batch.subject_of) // 2
            return torch.cat([before[:pairs], after[:pairs]])

        has_subject = batch.subject_of != NO_SUBJECT
        subject_of = batch.subject_of.clamp(min=0)
        features = both(inputs.before.features.float(), inputs.after.features.float())
        on_cells = (self.query(batch.subjects.float()) @ self.key(features).mT).float()  # (I, U, N)
        on_other_images = on_cells.logsumexp(-1).masked_fill(batch.named_in, NEVER).logsumexp(0)  # (U,)
        found = on_cells.take_along_dim(subject_of[..., None], 1)  # (I, S, N)
        if self.prior and features.shape[1] == self.config.grid_rows * self.config.grid_cols:
            found = found + self.prior * (novelty(features, batch.named_in, subject_of) - 1)
        losses = {"subject": F.softplus(on_other_images[subject_of] - found.logsumexp(-1))[has_subject].mean()}

        target = self._middle(found.detach(), both(inputs.before.positions, inputs.after.positions))
        itda, queries = model.itda, model.sentence(batch.sentences.float())
        # The same values with less gradient. All of it would drown what only the text tells, which captions need.
        queries = queries.detach().lerp(queries, self.sentence_layer_share)
        images = both(*itda.images(encoded.detection))
        _, scores = itda.attention.attend_with_scores(queries, itda.attention.keys_and_values(images), itda.score_limit)
        mismatch = -(target * (attention_map(scores) + PROBABILITY_FLOOR).log()).sum(-1)  # (I, S)
        losses["sentence"] = mismatch[has_subject].mean()

        if self.contrasts_sentences:
            chosen = has_subject.nonzero()
            image, sentence = chosen[:: math.ceil(len(chosen) / MAX_SENTENCES)].T  # each (K,)
            on_images = itda.match_scores(queries[image, sentence], images)  # (I, K)
            on_others = on_images.masked_fill(batch.named_in[:, subject_of[image, sentence]], NEVER).logsumexp(0)
            losses["contrast"] = F.softplus(on_others - on_images.gather(0, image[None])).mean()
        return losses

    def _middle(self, scores: Tensor, positions: Tensor) -> Tensor:
        """(I, S, N) -> (I, S, N): the middle of the cells around each peak, shared among its four nearest cells."""
        places = torch.stack(rows_and_columns(positions, self.config), -1).float()[:, None]  # (I, 1, N, 2)
        peak = places.take_along_dim(scores.argmax(-1)[..., None, None], 2)  # (I, S, 1, 2)
        is_near = (places - peak).abs().amax(-1) <= 1
        weights = (scores / TEMPERATURE).masked_fill(~is_near, NEVER).softmax(-1)
        middle = (weights[..., None] * places).sum(2, keepdim=True) + self.offset
        return F.normalize((1 - (places - middle).abs()).clamp(min=0).prod(-1), p=1, dim=-1)


@torch.no_grad()
def novelty(features: Tensor, named_in: Tensor, subject_of: Tensor) -> Tensor:
    """(I, S, N), from 0 to 1: how unlike a cell is the same cell of every pair that does not name the subject.

    A pair's two images count as one, because they show the same things, and a writer may name one only once.
    """
    by_cell = features.transpose(0, 1)
    distances = torch.cdist(by_cell, by_cell).square().permute(1, 2, 0)  # (I, I, N)
    named_in_pair = named_in | named_in.roll(len(named_in) // 2, 0)
    is_left_out = named_in_pair.T[subject_of]  # (I, S, I)
    nearest = torch.where(is_left_out[..., None], distances.max(), distances[:, None]).amin(2)
    lowest, highest = nearest.aminmax(dim=-1, keepdim=True)
    return ((nearest - lowest) / (highest - lowest) / FULLY_NOVEL).nan_to_num(1).clamp(max=1)
