"""ITDA with landmarks. Words alone fit two lookalikes equally, so a sentence also looks near the object it mentions.

In "the cube is left of the ball", the cube is the subject and the ball is the landmark.
Axes: B batch, R sentences of both images, N cells, W width.
"""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.extras.matcher.matching import EPSILON, MASKED
from cortex.models.attention import attention_map
from cortex.models.config import ModelConfig
from cortex.models.detectors.base import Both, Detection, rows_and_columns
from cortex.models.itda import PaperItda, Text

OFFSET_UNIT = 0.25  # half heights: a usual distance between neighbours
PRECISION_UNIT = 4  # so that an untrained prior covers about a third of the image


def cell_centres(positions: Tensor, config: ModelConfig) -> Tensor:
    """(..., 2): x and y from the image's centre, in half heights."""
    rows, cols = rows_and_columns(positions, config)
    return torch.stack([2 * cols + 1 - config.grid_cols, 2 * rows + 1 - config.grid_rows], -1) / config.grid_rows


class LandmarkItda(PaperItda):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.config = config
        width = config.width
        self.looks = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.landmark = nn.Linear(width, width // 2)
        self.subject = nn.Linear(width, width // 2)
        self.relation = nn.Linear(width, 4)  # an offset from the landmark, and a precision on each axis

    def match_scores(self, sentences: Tensor, images: Tensor) -> Tensor:
        return super().match_scores(sentences, self.looks(images))

    def attend_to_image(self, detection: Detection, side: int, before: Text, after: Text) -> Both:
        attention = self.attention
        grid = detection.grids[side]
        centres = cell_centres(detection.positions[side], self.config)
        sentences = torch.cat([before.vectors, after.vectors], 1)
        keys = attention.split_heads(attention.key(self.looks(grid)))
        scores = attention.queries(sentences) @ keys.mT * attention.scale

        mentions = self._mentions(sentences, before.mask, after.mask)
        has_landmark = mentions.sum(-1, keepdim=True)
        places = attention_map(scores).detach() @ centres
        landmarks = mentions @ places / (has_landmark + EPSILON)
        offset, precision = self.relation(sentences).chunk(2, -1)
        expected = landmarks + OFFSET_UNIT * offset
        precision = PRECISION_UNIT * F.softplus(precision) * has_landmark
        # A Gaussian prior: -precision * (centre - expected)², without the term that all cells share.
        prior = (2 * precision * expected) @ centres.mT - precision @ centres.square().mT

        scores = scores + prior[:, None]
        values = attention.split_heads(attention.value(grid))
        return attention.join_heads(scores.softmax(-1) @ values), scores

    def _mentions(self, sentences: Tensor, before_mask: Tensor, after_mask: Tensor) -> Tensor:
        """(B, R, R): the probability that a sentence's landmark is the subject of another one about the same image."""
        image = torch.cat([torch.where(before_mask, 1, 0), torch.where(after_mask, 2, 0)], 1)  # 0 is padding
        same_image = image[:, :, None] == image[:, None]
        itself = torch.eye(image.shape[1], dtype=torch.bool, device=image.device)
        scores = self.landmark(sentences) @ self.subject(sentences).mT
        scores = scores.masked_fill(~same_image | itself, MASKED)
        return F.pad(scores, (0, 1)).softmax(-1)[..., :-1]  # the extra column is "mentions nothing"
