"""The whole training objective of a captioner.

    L = L_cap                        the caption's cross-entropy
      + Σ losses[k] · L_k            the detector's own, such as L_dirl and L_ccr
      + align_weight · L_align       ITDA's (eq. 10 of the paper, where the weight is λ)
      + sentence_grounding · (L_subject + L_sentence + L_contrast)
                                     ours: ITDA's maps learn from the sentences alone (grounding.py)
      + grounding · Σ share · L_map  ours: each map is supervised to point at the object in question

The first three lines are the paper's objective. Axes: B batch, S and T sentences of the two images, N cells.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from cortex.errors import CortexError
from cortex.models.attention import attention_map
from cortex.models.captioner import Captioner, Encoded, Inputs, mean_over_words
from cortex.models.decoder import LayerOutput, next_token_loss
from cortex.models.detectors.base import Both, Targets
from cortex.models.vocabulary import END, PAD
from cortex.training.captioner.grounding import PROBABILITY_FLOOR, SubjectBatch, SubjectFinder
from cortex.training.config import TrainConfig

MAP_SHARES = {
    "change map": 1.0,
    "static map": 1.0,
    "dynamic map": 0.5,  # for a sentence about the changed object, its target does not fit the words
    "sentence attention": 1.0,  # the last two are the matcher's
    "matches": 1.0,
}
ITDA_MAPS = ("static map", "dynamic map")


class MapTruth(NamedTuple):
    """What each map should be, or zero where the object is not seen. A pair is (on the before, on the after image)."""

    change: Both  # (B, N)
    static: Both  # (B, S, N) and (B, T, N)
    dynamic: Both  # (B, T, N) and (B, S, N)
    changed_sentences: Tensor  # (B, S + T): true for those about the changed object
    matches: Tensor  # (B, S + 1, T + 1): true for partners; the last row and column are "has no partner"


class Batch(NamedTuple):
    inputs: Inputs
    targets: Targets
    truth: MapTruth | None
    subjects: SubjectBatch | None = None


def loss_weights(config: TrainConfig, model: Captioner) -> dict[str, float]:
    own = model.detector.loss_weights
    unknown = [name for name, weight in config.losses.items() if weight and name not in own]
    if unknown:
        known = ", ".join(own) or "none"
        raise CortexError(f"losses: {', '.join(unknown)} is not a loss of this detector, which has {known}.")
    weights = {"caption": 1.0, **own, **config.losses}
    weights |= dict.fromkeys(config.align_terms, config.align_weight)
    weights |= {name: config.grounding * share for name, share in MAP_SHARES.items()}
    weights |= dict.fromkeys(("subject", "sentence", "contrast"), config.sentence_grounding)
    if not config.supervise_itda:
        weights |= dict.fromkeys(ITDA_MAPS, 0.0)
    return {name: weight for name, weight in weights.items() if weight}


def losses(
    model: Captioner, batch: Batch, loss_pairs: int | None = None, finder: SubjectFinder | None = None
) -> dict[str, Tensor]:
    """Unweighted. The detector's losses and L_align are costly, and may use only the first `loss_pairs` pairs."""
    from accelerate.utils import slice_tensors

    encoded = model.encode(batch.inputs)
    logits, decoded = model.decoder(batch.targets.tokens, encoded.memory, encoded.bias)
    found = {"caption": next_token_loss(logits, batch.targets.tokens)}
    found |= papers_losses(model, *slice_tensors((encoded, decoded, batch.targets), slice(loss_pairs)))
    if finder and batch.subjects:
        found |= finder(model, batch.inputs, encoded, batch.subjects)
    if batch.truth:
        found |= map_losses(model, encoded, decoded, batch.targets.tokens, batch.truth)
    return found


def papers_losses(model: Captioner, encoded: Encoded, decoded: LayerOutput, targets: Targets) -> dict[str, Tensor]:
    """The detector's own, and the "static" and "dynamic" terms of L_align."""
    found = model.detector.losses(encoded.detection, decoded, targets)
    if model.itda and encoded.alignment:
        found |= model.itda.losses(encoded.detection, encoded.alignment)
    return found


def map_losses(
    model: Captioner, encoded: Encoded, decoded: LayerOutput, tokens: Tensor, truth: MapTruth
) -> dict[str, Tensor]:
    """Each is the cross-entropy of a map against where the object is."""
    following = tokens.roll(-1, 1)
    writes_a_word = (tokens != PAD) & (following != PAD) & (following != END)
    attention = mean_over_words(attention_map(decoded.scores), writes_a_word)

    before, after = model.change_maps(encoded, attention)
    total = (before.sum(-1) + after.sum(-1))[:, None] + PROBABILITY_FLOOR  # SMART's maps do not sum to 1
    found = {"change map": _cross_entropy([before / total, after / total], truth.change)}
    if encoded.alignment:
        found["static map"] = _cross_entropy(encoded.alignment.static_maps, truth.static)
        found["dynamic map"] = _cross_entropy(encoded.alignment.dynamic_maps, truth.dynamic)
    on_sentences = model.attention_to_sentences(encoded, attention)
    if on_sentences:
        found["sentence attention"] = _cross_entropy([torch.cat(on_sentences, -1)[:, 0]], [truth.changed_sentences])
        [by_pass] = encoded.for_losses
        found["matches"] = -(by_pass.mean(1) * truth.matches).sum() / truth.matches.sum().clamp(min=1)
    return found


def _cross_entropy(maps: Sequence[Tensor], targets: Sequence[Tensor]) -> Tensor:
    """The mean over the maps that have a target."""
    totals = [-((grid + PROBABILITY_FLOOR).log() * target).sum() for grid, target in zip(maps, targets, strict=True)]
    count = torch.stack([target.sum() for target in targets]).sum()
    return torch.stack(totals).sum() / count.clamp(min=1)
