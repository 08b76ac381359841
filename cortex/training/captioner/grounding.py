"""Grounding from sentences. It is our addition, needs no label, and adds no weight to the network.

    L_subject   A sentence's subject must fit some cell of its own image better than any cell of the images whose
                sentences do not name it. This is multiple-instance contrastive learning (Gupta et al., ECCV 2020).
    L_sentence  ITDA's static map of the whole sentence must follow its subject's. Without this, the map of "the mug is
                left of the knife" may lie on either.

Axes: I images (the before images of a batch, then its after images), S sentences of one image, U different subjects,
N cells, W width.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cortex.models.attention import attention_map
from cortex.models.captioner import Captioner, Encoded
from cortex.models.detectors.base import rows_and_columns
from cortex.systems.frozen import FrozenParts
from cortex.training.captioner.arrays import ImageList, TextArrays, encode_sentences, padded
from cortex.training.captioner.subjects import things_in

NO_SUBJECT = -1
MAX_PAIRS = 32  # of a batch; the cost grows with the square of this
PROBABILITY_FLOOR = 1e-4  # bounds the loss of a map that misses its target
NEVER = -1e4  # as a logit
SHARPNESS = 4.0  # the sentence follows its subject's best cells, and not its whole map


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


def grounding_losses(model: Captioner, encoded: Encoded, batch: SubjectBatch, offset: float = 0.0) -> dict[str, Tensor]:
    """`offset` is how many cells down and to the right a thing lies from the cell that knows most about it."""
    itda = model.itda
    assert itda
    if not len(batch.subjects):
        return {}
    images = torch.cat([grid[:MAX_PAIRS] for grid in itda.images(encoded.detection)])  # (I, N, W)
    on_cells = itda.cell_scores(model.sentence(batch.subjects.float()), images)  # (I, U, N)
    has_subject = batch.subject_of != NO_SUBJECT
    subject_of = batch.subject_of.clamp(min=0)

    on_images = on_cells.logsumexp(-1)  # (I, U)
    on_other_images = on_images.masked_fill(batch.named_in, NEVER).logsumexp(0)  # (U,)
    contrast = F.softplus(on_other_images - on_images).gather(1, subject_of)  # (I, S)

    target = (SHARPNESS * on_cells.detach()).take_along_dim(subject_of[..., None], 1).softmax(-1)  # (I, S, N)
    if offset:
        positions = torch.cat([cells[:MAX_PAIRS] for cells in encoded.detection.positions])
        target = target @ _shift(torch.stack(rows_and_columns(positions, model.config), -1), offset)
    queries = model.sentence(batch.sentences.float())
    _, scores = itda.attention.attend_with_scores(queries, itda.attention.keys_and_values(images), itda.score_limit)
    mismatch = -(target * (attention_map(scores) + PROBABILITY_FLOOR).log()).sum(-1)  # (I, S)

    count = has_subject.sum()
    return {"subject": (contrast * has_subject).sum() / count, "sentence": (mismatch * has_subject).sum() / count}


def _shift(places: Tensor, offset: float) -> Tensor:
    """Rows and columns (I, N, 2) -> (I, N, N), which moves each cell's weight to the cells around its new place."""
    weights = (1 - (places[:, None] - places[:, :, None] - offset).abs()).clamp(min=0).prod(-1)
    return F.normalize(weights, p=1, dim=-1)
