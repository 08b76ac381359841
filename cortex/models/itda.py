"""Image-Text Dual Alignment: each sentence attends to its own image (static) and to the other (dynamic).

The paper and the authors' release differ, and weights only make sense under the arithmetic that trained
them, so each has a class. Axes: B batch, S sentences, N cells, W width.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from cortex.models.attention import Attention, attention_map
from cortex.models.config import ModelConfig
from cortex.models.detectors.base import Both, Detection


class Text(NamedTuple):
    vectors: Tensor  # (B, S, channels)
    mask: Tensor  # (B, S): true for a sentence, false for padding

    def mean(self, values: Tensor) -> Tensor:
        """(B, S, W) -> (B, W), over the real sentences. An image without any gives zero."""
        total = (values * self.mask[..., None]).sum(1)
        return total / self.mask.sum(1, keepdim=True).clamp(min=1)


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

    def forward(self, detection: Detection, before: Text, after: Text) -> Alignment:
        on_before, before_scores = self.attend_to_image(detection, 0, before, after)
        on_after, after_scores = self.attend_to_image(detection, 1, before, after)

        counts = [before.mask.shape[1], after.mask.shape[1]]
        s_before, d_before = on_before.split(counts, 1)
        d_after, s_after = on_after.split(counts, 1)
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

    def attend_to_image(self, detection: Detection, side: int, before: Text, after: Text) -> Both:
        """What the sentences of both images find in one image (0 before, 1 after), and their scores."""
        sentences = torch.cat([before.vectors, after.vectors], 1)
        image = self.attention.keys_and_values(self.images(detection)[side])
        return self.attention.attend_with_scores(sentences, image, self.score_limit)

    def match_scores(self, sentences: Tensor, images: Tensor) -> Tensor:
        """Ours: how well each sentence (S, W) fits its best cells of each of `images` (B, N, W), as (B, S)."""
        attention = self.attention
        # The mean of the heads' logits is one product over the whole width.
        queries = attention.query(sentences) * (attention.scale / attention.heads)
        scores = (queries @ attention.key(images).mT).float()  # (B, S, N)
        if self.score_limit:
            scores = scores.clamp(-self.score_limit, self.score_limit)
        return scores.logsumexp(-1)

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
        before, after = detection.grids
        in_before = self.attention.keys_and_values(before)
        in_after = self.attention.keys_and_values(after)
        static = self.attention.attend(before, in_before), self.attention.attend(after, in_after)  # eq. 2, 3
        dynamic = self.attention.attend(after, in_before), self.attention.attend(before, in_after)  # eq. 6, 7
        return {
            "static": _squared_distances(alignment.static, static) / 2,  # eq. 4
            "dynamic": _squared_distances(alignment.dynamic, dynamic) / 2,  # eq. 8
        }


class ReleaseItda(Itda):
    """The authors' code: one head, on difference features, with crossed dynamic targets of their own."""

    score_limit = 100.0

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.attention = Attention(config.width, 1)
        self.static_target = Attention(config.width, 1)
        self.dynamic_target = Attention(config.width, 1)

    def images(self, detection: Detection) -> Both:
        return detection.compared

    def losses(self, detection: Detection, alignment: Alignment) -> dict[str, Tensor]:
        def target(attention: Attention, x: Tensor, y: Tensor) -> Tensor:
            return attention.attend_with_scores(x, attention.keys_and_values(y), self.score_limit)[0]

        before, after = detection.compared
        static = target(self.static_target, before, before), target(self.static_target, after, after)
        dynamic = target(self.dynamic_target, before, after), target(self.dynamic_target, after, before)
        width = before.shape[-1]  # the release takes a mean over channels, not a sum
        return {
            "static": _squared_distances(alignment.static, static) / width,
            "dynamic": _squared_distances(alignment.dynamic, dynamic) / width,
        }


def _squared_distances(vectors: Both, grids: Both) -> Tensor:
    """‖vector - cell‖², averaged over cells and pairs, summed over the two images."""
    before = (vectors[0][:, None] - grids[0]).square().sum(-1).mean()
    after = (vectors[1][:, None] - grids[1]).square().sum(-1).mean()
    return before + after


ITDA_CLASSES = {"paper": PaperItda, "release": ReleaseItda}
