"""Our addition to the paper's objective: losses that put each map that a system has on the thing in question.

Each is the cross-entropy of a map against where the thing is. Axes: B batch, S and T sentences, N cells.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cortex.models.captioner import Encoded
from cortex.models.detectors.base import Both

NOTHING = -1


class Located(NamedTuple):
    """The truth about one image of a pair. Things have the same numbers in both images."""

    places: np.ndarray  # (things, N): each row sums to 1, or to 0 where the image does not show the thing
    subjects: np.ndarray  # (S,): the thing that each sentence is about, or NOTHING
    changed: int  # or NOTHING


class Grounds(NamedTuple):
    """What each map should be, or zero. Each field is (on the before image, on the after image)."""

    change: Both  # (B, N)
    static: Both  # (B, S, N)
    dynamic: Both  # (B, T, N)
    sentences: Tensor  # (B, S + T): true for those about the changed thing
    twins: Tensor  # (B, S + 1, T + 1), as `Twins.log_chances`

    def on(self, cells: Tensor) -> Grounds:
        """For the cells (B, K) alone."""

        def kept(both: Both) -> Both:
            before, after = (x.take_along_dim(cells if x.dim() == 2 else cells[:, None], -1) for x in both)
            return before, after

        return self._replace(change=kept(self.change), static=kept(self.static), dynamic=kept(self.dynamic))


def collate_grounds(pairs: Sequence[tuple[Located, Located]]) -> Grounds:
    things = 1 + max(len(image.places) for pair in pairs for image in pair)  # the last, NOTHING, is nowhere
    places = np.zeros((2, len(pairs), things, pairs[0][0].places.shape[1]), np.float32)
    subjects = [np.full((len(pairs), max(1, *(len(pair[k].subjects) for pair in pairs))), NOTHING) for k in range(2)]
    for b, pair in enumerate(pairs):
        for k, image in enumerate(pair):
            places[k, b, : len(image.places)] = image.places
            subjects[k][b, : len(image.subjects)] = image.subjects
    batch, changed = np.arange(len(pairs)), np.array([[pair[k].changed for pair in pairs] for k in range(2)])
    known = [numbers != NOTHING for numbers in subjects]
    same = (subjects[0][:, :, None] == subjects[1][:, None]) & known[0][:, :, None]
    twins = np.pad(same, ((0, 0), (0, 1), (0, 1)))
    twins[:, :-1, -1], twins[:, -1, :-1] = known[0] & ~same.any(2), known[1] & ~same.any(1)

    def both(arrays: Sequence[np.ndarray]) -> Both:
        return torch.from_numpy(arrays[0]), torch.from_numpy(arrays[1])

    return Grounds(
        both([places[k, batch, changed[k]] for k in range(2)]),
        both([places[k, batch[:, None], subjects[k]] for k in range(2)]),
        both([places[k, batch[:, None], subjects[1 - k]] for k in range(2)]),
        torch.from_numpy(np.concatenate([(subjects[k] == changed[k][:, None]) & known[k] for k in range(2)], 1)),
        torch.from_numpy(twins),
    )


def grounding_losses(encoded: Encoded, change: Both, on_sentences: Tensor | None, truth: Grounds) -> dict[str, Tensor]:
    """`change` are the change maps, and `on_sentences` (B, S + T) the decoder's attention to the sentence rows."""
    # SMART's maps do not sum to 1, and the decoder's sum to 1 over both images.
    total = (change[0].sum(-1) + change[1].sum(-1))[:, None] + 1e-6
    losses = {"ground change": _cross_entropy([grid / total for grid in change], truth.change)}
    if alignment := encoded.alignment:
        losses["ground static"] = _cross_entropy(alignment.static_maps, truth.static)
        losses["ground dynamic"] = _cross_entropy(alignment.dynamic_maps, truth.dynamic) / 2
    if encoded.twins is not None and on_sentences is not None:
        losses["ground sentence"] = _cross_entropy([on_sentences], [truth.sentences])
        losses["ground twins"] = -(encoded.twins * truth.twins).sum() / truth.twins.sum().clamp(min=1)
    return losses


def _cross_entropy(maps: Sequence[Tensor], wanted: Sequence[Tensor]) -> Tensor:
    total = torch.stack([-((grid + 1e-4).log() * target).sum() for grid, target in zip(maps, wanted, strict=True)])
    return total.sum() / torch.stack([target.sum() for target in wanted]).sum().clamp(min=1)
