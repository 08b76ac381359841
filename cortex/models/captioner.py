"""A detector and a decoder, with or without CORTEX's text path between them.

The paper does not say how f_icd, f_rte and f_itda are fused, so this follows the release: text and
alignment become one vector each, joined to every row of the detector's output.
Axes: B batch, R rows of the memory, N cells of one image, L tokens, W width.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.models.config import ModelConfig
from cortex.models.decoder import LayerOutput, next_token_loss
from cortex.models.detectors import detector_class
from cortex.models.detectors.base import Both, Cells, Detection, Targets
from cortex.models.itda import Alignment, PaperItda, ReleaseItda, Text


class Inputs(NamedTuple):
    before: Cells
    after: Cells
    text: tuple[Text, Text] | None = None


class Encoded(NamedTuple):
    memory: Tensor  # (B, R, W)
    detection: Detection
    alignment: Alignment | None


class Captioner(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.detector = detector_class(config.detector)(config)
        self.decoder = self.detector.build_decoder()
        if config.rte:
            self.sentence = nn.Linear(config.text_channels, width)
            self.join = nn.Linear(2 * width, width)
        self.itda = {"paper": PaperItda, "release": ReleaseItda}[config.itda](config) if config.itda else None
        self.fuse = nn.Linear((self.detector.row_widths + config.rte + bool(config.itda)) * width, width)
        self.memory_norm = nn.LayerNorm(width) if config.normed_memory else nn.Identity()
        self.dropout = nn.Dropout(config.dropout)
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                nn.init.xavier_uniform_(module.weight)

    def encode(self, inputs: Inputs) -> Encoded:
        detection = self.detector(inputs.before, inputs.after)
        channels = detection.rows.shape[-1]
        memory = F.linear(detection.rows, self.fuse.weight[:, :channels], self.fuse.bias)
        alignment = None
        if self.config.rte:
            assert inputs.text is not None
            before, after = (Text(self.sentence(text.vectors), text.mask) for text in inputs.text)
            shared = [self._join(before.mean(before.vectors), after.mean(after.vectors))]  # f_rte
            if self.itda:
                alignment = self.itda(detection, before, after)
                shared.append(self._join(self._join(*alignment.dynamic), self._join(*alignment.static)))  # f_itda
            # These are the same for every row, so they pass through their part of the layer once.
            memory = memory + F.linear(torch.cat(shared, -1), self.fuse.weight[:, channels:])[:, None]
        return Encoded(self.dropout(self.memory_norm(memory)).relu(), detection, alignment)

    def losses(self, encoded: Encoded, logits: Tensor, decoded: LayerOutput, targets: Targets) -> dict[str, Tensor]:
        """Unweighted: L_cap, the detector's losses, and the two terms of L_align (eq. 10)."""
        losses = {"caption": next_token_loss(logits, targets.tokens)}
        losses |= self.detector.losses(encoded.detection, decoded, targets)
        if self.itda and encoded.alignment:
            losses |= self.itda.losses(encoded.detection, encoded.alignment)
        return losses

    def word_maps(self, encoded: Encoded, attention: Tensor) -> Both | None:
        """Decoder attention (B, L, R) -> (B, L, N) on each image; None where the memory's rows are not cells."""
        if encoded.detection.maps is not None:
            return None
        cells = encoded.detection.grids[0].shape[1]
        return attention[..., :cells], attention[..., -cells:]

    def change_maps(self, encoded: Encoded, attention: Tensor, counted: Tensor) -> Both:
        """(B, N) on each image: the detector's own map, or else decoder attention averaged over `counted` (B, L)."""
        weights = (counted / counted.sum(1, keepdim=True).clamp(min=1))[:, None]
        if by_word := self.word_maps(encoded, attention):
            return (weights @ by_word[0])[:, 0], (weights @ by_word[1])[:, 0]
        assert encoded.detection.maps is not None
        return encoded.detection.maps

    def _join(self, first: Tensor, second: Tensor) -> Tensor:
        return self.dropout(self.join(torch.cat([first, second], -1))).relu()
