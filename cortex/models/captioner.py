"""A detector and a decoder, with or without CORTEX's text path between them.

The paper does not say how f_icd, f_rte and f_itda are fused. "pooled" follows the release: text and alignment become
one vector each, joined to every row of the detector's output. "rows" is our reading: each sentence adds a row.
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
from cortex.models.detectors.base import Both, Cells, Detection, Targets, coordinates
from cortex.models.itda import Alignment, LandmarkItda, PaperItda, ReleaseItda, Text
from cortex.models.sentence_rows import SentenceRows
from cortex.models.twins import NEVER


class Inputs(NamedTuple):
    before: Cells
    after: Cells
    text: tuple[Text, Text] | None = None


class Encoded(NamedTuple):
    memory: Tensor  # (B, R, W)
    detection: Detection
    alignment: Alignment | None
    bias: Tensor | None = None  # for the decoder, where the memory has rows of padding
    twins: Tensor | None = None  # with sentence rows, as `Twins.log_chances`


class Captioner(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.detector = detector_class(config.detector)(config)
        self.decoder = self.detector.build_decoder()
        pooled = config.rte and config.fusion == "pooled"
        if config.rte:
            self.sentence = nn.Linear(config.text_channels, width)
        if pooled:
            self.join = nn.Linear(2 * width, width)
        kinds = {"paper": LandmarkItda if config.landmarks else PaperItda, "release": ReleaseItda}
        self.itda = kinds[config.itda](config) if config.itda else None
        self.rows = SentenceRows(config) if config.rte and not pooled else None
        self.fuse = nn.Linear((self.detector.row_widths + pooled * (1 + bool(config.itda))) * width, width)
        self.memory_norm = nn.LayerNorm(width) if config.normed_memory else nn.Identity()
        self.dropout = nn.Dropout(config.dropout)
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                nn.init.xavier_uniform_(module.weight)

    def encode(self, inputs: Inputs) -> Encoded:
        detection = self.detector(inputs.before, inputs.after)
        channels = detection.rows.shape[-1]
        memory = F.linear(detection.rows, self.fuse.weight[:, :channels], self.fuse.bias)
        if not self.config.rte:
            return Encoded(self._finish(memory), detection, None)
        assert inputs.text is not None
        before, after = (Text(self.sentence(text.vectors), text.mask) for text in inputs.text)
        cells = coordinates(inputs.before.positions, self.config), coordinates(inputs.after.positions, self.config)
        alignment = self.itda(detection, before, after, cells) if self.itda else None
        if self.rows:
            rows = self.rows(before, after, alignment, detection.grids, cells)
            bias = F.pad(NEVER * ~torch.cat([before.mask, after.mask], 1), (memory.shape[1], 0))[:, None, None]
            return Encoded(torch.cat([self._finish(memory), rows.values], 1), detection, alignment, bias, rows.twins)
        shared = [self._join(before.mean(before.vectors), after.mean(after.vectors))]  # f_rte
        if alignment:
            shared.append(self._join(self._join(*alignment.dynamic), self._join(*alignment.static)))  # f_itda
        # These are the same for every row, so they pass through their part of the layer once.
        memory = memory + F.linear(torch.cat(shared, -1), self.fuse.weight[:, channels:])[:, None]
        return Encoded(self._finish(memory), detection, alignment)

    def losses(self, encoded: Encoded, logits: Tensor, decoded: LayerOutput, targets: Targets) -> dict[str, Tensor]:
        """Unweighted: L_cap, the detector's losses, and the two terms of L_align (eq. 10)."""
        losses = {"caption": next_token_loss(logits, targets.tokens)}
        losses |= self.detector.losses(encoded.detection, decoded, targets)
        if self.itda and encoded.alignment:
            losses |= self.itda.losses(encoded.detection, encoded.alignment)
        return losses

    def on_sentences(self, encoded: Encoded, attention: Tensor) -> Both | None:
        """Decoder attention (B, L, R) -> (B, L, S) on each image's sentences; None where they have no rows."""
        if encoded.twins is None:
            return None
        before, after = attention[..., encoded.detection.rows.shape[1] :].tensor_split([encoded.twins.shape[1] - 1], -1)
        return before, after

    def word_maps(self, encoded: Encoded, attention: Tensor) -> Both | None:
        """Decoder attention (B, L, R) -> (B, L, N) on each image; None where no row of the memory has a place.

        Attention to a sentence is spread over that sentence's static map.
        """
        detection, parts = encoded.detection, []
        if detection.maps is None:
            on_rows, cells = attention[..., : detection.rows.shape[1]], detection.grids[0].shape[1]
            parts.append((on_rows[..., :cells], on_rows[..., -cells:]))
        if (read := self.on_sentences(encoded, attention)) and encoded.alignment:
            static = encoded.alignment.static_maps
            parts.append((read[0] @ static[0], read[1] @ static[1]))
        if not parts:
            return None
        before, after = (torch.stack(side).sum(0) for side in zip(*parts, strict=True))
        return before, after

    def change_maps(self, encoded: Encoded, attention: Tensor) -> Both:
        """(B, N) on each image: the detector's own map, or else where the caption's `attention` (B, 1, R) went."""
        if encoded.detection.maps is not None:
            return encoded.detection.maps
        maps = self.word_maps(encoded, attention)
        assert maps is not None
        return maps[0][:, 0], maps[1][:, 0]

    def _finish(self, memory: Tensor) -> Tensor:
        return self.dropout(self.memory_norm(memory)).relu()

    def _join(self, first: Tensor, second: Tensor) -> Tensor:
        return self.dropout(self.join(torch.cat([first, second], -1))).relu()


def mean_over_words(attention: Tensor, counted: Tensor) -> Tensor:
    """(B, L, R) -> (B, 1, R), over the positions that `counted` (B, L) marks."""
    return (counted / counted.sum(1, keepdim=True).clamp(min=1))[:, None] @ attention
