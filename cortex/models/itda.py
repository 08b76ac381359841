"""Image-Text Dual Alignment: each sentence attends to its own image (static) and to the other (dynamic).

The paper and the authors' release differ, and weights only make sense under the arithmetic that trained
them, so each has a class. Axes: B batch, S sentences, N cells, W width.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.models.attention import Attention, attention_map
from cortex.models.config import ModelConfig
from cortex.models.detectors.base import Both, Detection


class Text(NamedTuple):
    vectors: Tensor  # (B, S, channels)
    mask: Tensor  # (B, S): true for a sentence, false for padding

    def mean(self, values: Tensor) -> Tensor:
        """(B, S, W) -> (B, W), over the real sentences. An image without any gives zero."""
        return (values * self.mask[..., None]).sum(1) / self.mask.sum(1, keepdim=True).clamp(min=1)


class Alignment(NamedTuple):
    """Each field is (on the before image, on the after image)."""

    static: Both  # s, (B, W)
    dynamic: Both  # d, (B, W)
    static_maps: Both  # (B, S, N), for the image's own sentences
    dynamic_maps: Both  # (B, S, N), for the other image's sentences
    own: Both  # (B, S, W): what each of the image's sentences found in it
    other: Both  # (B, S, W): what they found in the other image


class Itda(nn.Module, ABC):
    score_limit: ClassVar[float | None] = None
    attention: Attention

    def forward(self, detection: Detection, before: Text, after: Text, coordinates: Both) -> Alignment:
        """`coordinates` (B, N, 2) are the cells'."""
        sentences = torch.cat([before.vectors, after.vectors], 1)
        counts = [before.mask.shape[1], after.mask.shape[1]]
        (on_before, before_scores), (on_after, after_scores) = (
            self.look(sentences, grid, where, (before.mask, after.mask))
            for grid, where in zip(self.images(detection), coordinates, strict=True)
        )
        (s_before, d_before), (d_after, s_after) = on_before.split(counts, 1), on_after.split(counts, 1)
        s_before_map, d_before_map = attention_map(before_scores).split(counts, 1)
        d_after_map, s_after_map = attention_map(after_scores).split(counts, 1)
        return Alignment(
            static=(before.mean(s_before), after.mean(s_after)),  # eq. 1
            dynamic=(after.mean(d_before), before.mean(d_after)),  # eq. 5
            static_maps=(s_before_map, s_after_map),
            dynamic_maps=(d_before_map, d_after_map),
            own=(s_before, s_after),
            other=(d_after, d_before),
        )

    def look(self, sentences: Tensor, grid: Tensor, coordinates: Tensor, masks: Both) -> Both:
        """The attention of both images' sentences to one image, and its scores."""
        return self.attention.with_scores(sentences, grid, self.score_limit)

    @abstractmethod
    def images(self, detection: Detection) -> Both:
        """What the sentences attend to."""

    @abstractmethod
    def losses(self, detection: Detection, alignment: Alignment) -> dict[str, Tensor]:
        """The "static" and "dynamic" terms, whose sum is L_align (eq. 9)."""


class PaperItda(Itda):
    """Equations 1 to 9: several heads, on each image's own features."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.attention = Attention(config.width, config.heads)

    def images(self, detection: Detection) -> Both:
        return detection.grids

    def losses(self, detection: Detection, alignment: Alignment) -> dict[str, Tensor]:
        attend = self.attention.attend
        (q_before, *before), (q_after, *after) = (self.attention.project(grid) for grid in detection.grids)
        static = attend(q_before, *before), attend(q_after, *after)  # eq. 2, 3
        dynamic = attend(q_after, *before), attend(q_before, *after)  # eq. 6, 7
        return {
            "static": _squared_distances(alignment.static, static) / 2,  # eq. 4
            "dynamic": _squared_distances(alignment.dynamic, dynamic) / 2,  # eq. 8
        }


class LandmarkItda(PaperItda):
    """Our addition. Words alone fit two lookalikes equally, so each sentence also looks near the thing it mentions."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        width = config.width
        self.looks = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.landmark, self.subject = nn.Linear(width, width // 2), nn.Linear(width, width // 2)
        self.relation = nn.Linear(width, 4)  # an offset from the landmark, and a firmness on each axis

    def look(self, sentences: Tensor, grid: Tensor, coordinates: Tensor, masks: Both) -> Both:
        attention = self.attention
        keys = attention.split(attention.key(self.looks(grid)))
        scores = attention.split(attention.query(sentences)) @ keys.mT * attention.scale
        image = torch.cat([masks[0] * 1, masks[1] * 2], 1)  # 0 for padding
        others = (image[:, :, None] == image[:, None]) & ~torch.eye(
            image.shape[1], dtype=torch.bool, device=image.device
        )
        mentions = (self.landmark(sentences) @ self.subject(sentences).mT).masked_fill(~others, -1e4)
        mentions = F.pad(mentions, (0, 1)).softmax(-1)[..., :-1]  # (B, S, S); a sentence may mention none
        mentioned = mentions.sum(-1, keepdim=True)
        landmarks = mentions @ (attention_map(scores).detach() @ coordinates) / (mentioned + 1e-3)
        offset, firmness = self.relation(sentences).chunk(2, -1)
        centre, firmness = landmarks + offset / 4, 4 * F.softplus(firmness) * mentioned
        # -firmness * (cell - centre)², less what all cells share.
        nearness = torch.cat([2 * firmness * centre, -firmness], -1) @ torch.cat([coordinates, coordinates**2], -1).mT
        scores = scores + nearness[:, None]
        return attention.join(scores.softmax(-1) @ attention.split(attention.value(grid))), scores


class ReleaseItda(Itda):
    """The authors' code: one head, on difference features, with crossed dynamic targets of their own."""

    score_limit = 100.0

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.attention, self.static_target, self.dynamic_target = (Attention(config.width, 1) for _ in range(3))

    def images(self, detection: Detection) -> Both:
        return detection.compared

    def losses(self, detection: Detection, alignment: Alignment) -> dict[str, Tensor]:
        before, after = detection.compared

        def targets(attention: Attention, for_before: Tensor, for_after: Tensor) -> Both:
            on_before, _ = attention.with_scores(before, for_before, self.score_limit)
            on_after, _ = attention.with_scores(after, for_after, self.score_limit)
            return on_before, on_after

        width = before.shape[-1]
        return {
            "static": _squared_distances(alignment.static, targets(self.static_target, before, after)) / width,
            "dynamic": _squared_distances(alignment.dynamic, targets(self.dynamic_target, after, before)) / width,
        }


def _squared_distances(vectors: Both, grids: Both) -> Tensor:
    """‖vector - cell‖², averaged over cells and pairs, summed over the two images."""
    before, after = ((v[:, None] - grid).square().sum(-1).mean() for v, grid in zip(vectors, grids, strict=True))
    return before + after
