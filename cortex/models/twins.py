"""Finds each sentence's twin among the other image's sentences, and how far it lies from where it should.

This is our addition to the paper. A move leaves the words as they were, so only places can show it, and the camera
moves every place. Axes: B batch, S sentences of one image, T sentences of the other, W width.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.models.detectors.base import Both
from cortex.models.itda import Text

NEVER = -1e4
MEANING = 24  # channels in which sentences are compared
BALANCING_ROUNDS = 3


class Drift(NamedTuple):
    expected: Tensor  # (B, S, 2): where the other sentences' shifts put this one's place in the other image
    doubt: Tensor  # (B, S): how little they say about that


class Twins(NamedTuple):
    log_chances: Tensor  # (B, S + 1, T + 1); the last row and column stand for "has no twin"
    chances: Both  # (B, S, T) and (B, T, S)
    drifts: tuple[Drift, Drift]


class TwinFinder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.meaning = nn.Linear(width, MEANING, bias=False)
        # Logarithms of sizes that must stay positive, set so that twins are found from the first step.
        self.nearness = nn.Parameter(torch.tensor([0.0, 0.3]))  # of its weight, in each pass
        self.reach = nn.Parameter(torch.tensor([-2.0, -4.0]))  # of a squared distance that counts as near
        self.stiffness = nn.Parameter(torch.tensor([-2.5, -2.5, -1.0, 0.0, 0.0]))  # of each term of the drift
        self.trust = nn.Parameter(torch.tensor([-3.5, -4.0]))  # of a tolerable spread, and of a tolerable residual
        self.alone = nn.Parameter(torch.tensor(-1.0))

    def forward(self, before: Text, after: Text, places: Both, spreads: Both) -> Twins:
        """`places` (B, S, 2) are the means of the static maps, and `spreads` (B, S) their variances."""
        likeness = 4 - 2 * _squared_gaps(self.meaning(before.vectors), self.meaning(after.vectors))
        gaps = _squared_gaps(*places)
        for k in range(2):  # the second pass knows how the camera moved
            scores = likeness - self.nearness[k].exp() * (gaps / self.reach[k].exp()).log1p()
            log_chances = self._one_to_one(scores, before.mask, after.mask)
            chances = log_chances[:, :-1, :-1].exp()
            drifts = (
                self._drift(chances, *places, *spreads),
                self._drift(chances.mT, *places[::-1], *spreads[::-1]),
            )
            gaps = (_squared_gaps(drifts[0].expected, places[1]) + _squared_gaps(places[0], drifts[1].expected)) / 2
        return Twins(log_chances, (chances, chances.mT), drifts)

    def _one_to_one(self, scores: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        """Sinkhorn's balancing, with a row and a column that take any number of sentences."""
        scores = scores.float().masked_fill(~(rows[:, :, None] & columns[:, None]), NEVER)
        scores = F.pad(scores - 2 * self.alone, (0, 1, 0, 1))
        for _ in range(BALANCING_ROUNDS):
            scores = scores - F.pad(scores[:, :-1].logsumexp(2, keepdim=True), (0, 0, 0, 1))
            scores = scores - F.pad(scores[:, :, :-1].logsumexp(1, keepdim=True), (0, 1))
        return scores

    def _drift(self, chances: Tensor, here: Tensor, there: Tensor, spread: Tensor, other_spread: Tensor) -> Drift:
        """A ridge regression of the twins' shifts on their places, leaving each sentence out of its own estimate."""
        with torch.autocast(here.device.type, enabled=False):
            chances, here, there = chances.detach().float(), here.detach().float(), there.detach().float()
            found = chances.sum(-1)
            shifts = chances @ there / (found[..., None] + 1e-3) - here
            spread = (spread + (chances * other_spread[:, None]).sum(-1)).detach()
            x, y = here.unbind(-1)
            terms = torch.stack([x, y, torch.ones_like(x), x * y, y * y], -1)
            kernel = terms / self.stiffness.exp() @ terms.mT  # (B, S, S)
            noise = (1 + spread / self.trust[0].exp()) / (found + 1e-3)
            for _ in range(2):  # the second fit gives little say to a sentence that moved by itself
                inverse = torch.linalg.inv(kernel + noise.diag_embed())
                precision = inverse.diagonal(dim1=1, dim2=2)
                residuals = inverse @ shifts / precision[..., None]
                doubt = (1 / precision - noise).clamp(min=0)
                noise = noise * (1 + residuals.square().sum(-1) / (1 + doubt) / self.trust[1].exp()).clamp(max=30)
            return Drift(here + shifts - residuals, doubt)


def _squared_gaps(first: Tensor, second: Tensor) -> Tensor:
    """(B, S, C) and (B, T, C) -> (B, S, T)."""
    return (first[:, :, None] - second[:, None]).square().sum(-1)
