"""Matches each sentence with its partner in the other image, and estimates how the camera moved their places.

A move leaves the words as they were, so only places can show it, and the camera moves every place too.
Places are in half heights of the image. Axes: B batch, S sentences of one image, T sentences of the other, W width.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.models.itda import Text

MASKED = -1e4  # a score that softmax turns into zero, and that half precision can hold
MEANING_CHANNELS = 24  # in which sentences are compared
EQUAL_MEANING_SCORE = 4  # enough to beat "no partner" from the first step
MEANING_WEIGHT = 2  # what the score loses for each unit of squared distance between meanings
SINKHORN_ROUNDS = 3
ROBUST_FITS = 2  # the second fit gives little weight to an object that moved by itself
MAX_OUTLIER_NOISE = 30  # times the usual noise; it keeps the kernel matrix easy to invert
EPSILON = 1e-3  # keeps a sentence with no partner from dividing by zero


class Places(NamedTuple):
    """Where the static maps of one image's sentences point."""

    mean: Tensor  # (B, S, 2)
    variance: Tensor  # (B, S)


class CameraShift(NamedTuple):
    expected: Tensor  # (B, S, 2): each sentence's place in the other image, if only the camera moved
    variance: Tensor  # (B, S), of that estimate


class Matches(NamedTuple):
    log_probabilities: Tensor  # (B, passes, S + 1, T + 1); the last row and column stand for "has no partner"
    probabilities: tuple[Tensor, Tensor]  # of the last pass: (B, S, T) and (B, T, S)
    shifts: tuple[CameraShift, CameraShift]


class SentenceMatching(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.meaning = nn.Linear(width, MEANING_CHANNELS, bias=False)
        # Logarithms of values that must stay positive. They start where partners are found from the first step.
        self.nearness = nn.Parameter(torch.tensor([0.0, 0.3]))  # the weight of distance, in each pass
        self.reach = nn.Parameter(torch.tensor([-2.0, -4.0]))  # a squared distance that counts as near, in each pass
        self.stiffness = nn.Parameter(torch.tensor([-2.5, -2.5, -1.0, 0.0, 0.0]))  # the ridge on x, y, 1, xy and y²
        self.trust = nn.Parameter(torch.tensor([-3.5, -4.0]))  # a map's usual variance, and a usual squared residual
        self.alone = nn.Parameter(torch.tensor(-1.0))  # the score of one sentence without a partner

    def forward(self, before: Text, after: Text, places: tuple[Places, Places]) -> Matches:
        meaning_distances = squared_distances(self.meaning(before.vectors), self.meaning(after.vectors))
        similarity = EQUAL_MEANING_SCORE - MEANING_WEIGHT * meaning_distances
        distances = squared_distances(places[0].mean, places[1].mean)
        passes = []  # the second knows how the camera moved
        for nearness, reach in zip(self.nearness.exp(), self.reach.exp(), strict=True):
            scores = similarity - nearness * (distances / reach).log1p()
            passes.append(self._sinkhorn(scores, before.mask, after.mask))
            probabilities = passes[-1][:, :-1, :-1].exp()
            forwards = self._camera_shift(probabilities, places[0], places[1])
            backwards = self._camera_shift(probabilities.mT, places[1], places[0])
            in_after = squared_distances(forwards.expected, places[1].mean)
            in_before = squared_distances(places[0].mean, backwards.expected)
            distances = (in_after + in_before) / 2
        return Matches(torch.stack(passes, 1), (probabilities, probabilities.mT), (forwards, backwards))

    def _sinkhorn(self, scores: Tensor, row_mask: Tensor, column_mask: Tensor) -> Tensor:
        """One-to-one log-probabilities, with a row and a column for no partner (SuperGlue, Sarlin et al. 2020)."""
        real = row_mask[:, :, None] & column_mask[:, None]
        scores = scores.float().masked_fill(~real, MASKED)
        scores = F.pad(scores - 2 * self.alone, (0, 1, 0, 1))  # a match saves two sentences from being alone
        for _ in range(SINKHORN_ROUNDS):
            scores = scores - F.pad(scores[:, :-1].logsumexp(2, keepdim=True), (0, 0, 0, 1))
            scores = scores - F.pad(scores[:, :, :-1].logsumexp(1, keepdim=True), (0, 1))
        return scores

    def _camera_shift(self, probabilities: Tensor, here: Places, there: Places) -> CameraShift:
        """A kernel ridge regression of the partners' shifts on their places, each left out of its own estimate.

        The leave-one-out formulas are Rasmussen and Williams (2006), eq. 5.12.
        """
        with torch.autocast(probabilities.device.type, enabled=False):
            probabilities = probabilities.detach().float()
            places = here.mean.detach().float()
            matched = probabilities.sum(-1) + EPSILON
            shifts = probabilities @ there.mean.detach().float() / matched[..., None] - places
            map_variance = (here.variance + (probabilities * there.variance[:, None]).sum(-1)).detach()

            x, y = places.unbind(-1)
            terms = torch.stack([x, y, torch.ones_like(x), x * y, y * y], -1)
            kernel = terms / self.stiffness.exp() @ terms.mT  # (B, S, S)
            usual_variance, usual_residual = self.trust.exp()
            noise = (1 + map_variance / usual_variance) / matched
            for _ in range(ROBUST_FITS):
                inverse = torch.linalg.inv(kernel + noise.diag_embed())
                precision = inverse.diagonal(dim1=1, dim2=2)
                residuals = inverse @ shifts / precision[..., None]
                variance = (1 / precision - noise).clamp(min=0)
                surprise = residuals.square().sum(-1) / (1 + variance) / usual_residual
                noise = noise * (1 + surprise).clamp(max=MAX_OUTLIER_NOISE)
            return CameraShift(places + shifts - residuals, variance)


def squared_distances(first: Tensor, second: Tensor) -> Tensor:
    """(B, S, C) and (B, T, C) -> (B, S, T)."""
    return (first[:, :, None] - second[:, None]).square().sum(-1)
