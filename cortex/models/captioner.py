"""A detector and its decoder (a baseline), or the same with RTE and ITDA between them (CORTEX).

The paper does not say how f_icd, f_rte and f_itda are fused, so this follows the authors' release: the text and the
alignment become one vector each, which joins every row of the detector's output.
Axes: B batch, R rows of the memory, N cells of one image, L tokens, S sentences of one image, W width.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.models.config import ModelConfig
from cortex.models.detectors import detector_class
from cortex.models.detectors.base import Both, Cells, Detection, Detector
from cortex.models.itda import ITDA_CLASSES, Alignment, Itda, Text


class Inputs(NamedTuple):
    before: Cells
    after: Cells
    text: tuple[Text, Text] | None = None
    detector_input: tuple[Cells, Cells] | None = None  # for a probe: f_icd comes from this other pair


class Encoded(NamedTuple):
    memory: Tensor  # (B, R, W)
    detection: Detection
    alignment: Alignment | None = None
    bias: Tensor | None = None  # for the decoder, where the memory has rows of padding
    for_losses: tuple[Tensor, ...] = ()


class Captioner(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.detector = self.build_detector()
        self.decoder = self.detector.build_decoder()
        if config.rte:
            self.sentence = nn.Linear(config.text_channels, config.width)
        self.build_fusion()
        self.memory_norm = nn.LayerNorm(config.width) if config.normed_memory else nn.Identity()
        self.dropout = nn.Dropout(config.dropout)
        for module in self.modules():
            if isinstance(module, nn.Linear | nn.Embedding):
                nn.init.xavier_uniform_(module.weight)

    def build_detector(self) -> Detector:
        return detector_class(self.config.detector)(self.config)

    def build_itda(self) -> Itda | None:
        return ITDA_CLASSES[self.config.itda](self.config) if self.config.itda else None

    def build_fusion(self) -> None:
        width = self.config.width
        parts = self.detector.row_widths  # f_icd
        if self.config.rte:
            self.join = nn.Linear(2 * width, width)
            parts += 1  # f_rte
        self.itda = self.build_itda()
        if self.itda:
            parts += 1  # f_itda
        self.fuse = nn.Linear(parts * width, width)

    @property
    def device(self) -> torch.device:
        return self.decoder.logit.weight.device

    def encode(self, inputs: Inputs) -> Encoded:
        detection = self.detect(inputs)
        channels = detection.rows.shape[-1]
        memory = F.linear(detection.rows, self.fuse.weight[:, :channels], self.fuse.bias)
        if not self.config.rte:
            return Encoded(self.activate(memory), detection)

        before, after = self.project_text(inputs)
        pooled = [self._join(before.mean(before.vectors), after.mean(after.vectors))]  # f_rte
        alignment = self.itda(detection, before, after) if self.itda else None
        if alignment:
            pooled.append(self._join(self._join(*alignment.dynamic), self._join(*alignment.static)))  # f_itda
        # These are the same for every row, so they pass through their part of the layer once.
        from_text = F.linear(torch.cat(pooled, -1), self.fuse.weight[:, channels:])
        return Encoded(self.activate(memory + from_text[:, None]), detection, alignment)

    def detect(self, inputs: Inputs) -> Detection:
        detection: Detection = self.detector(inputs.before, inputs.after)
        if inputs.detector_input:
            other: Detection = self.detector(*inputs.detector_input)
            return detection._replace(rows=other.rows, maps=other.maps)
        return detection

    def project_text(self, inputs: Inputs) -> tuple[Text, Text]:
        assert inputs.text is not None
        before, after = (Text(self.sentence(text.vectors.float()), text.mask) for text in inputs.text)
        return before, after

    def activate(self, memory: Tensor) -> Tensor:
        return self.dropout(self.memory_norm(memory)).relu()

    def attention_to_sentences(self, encoded: Encoded, attention: Tensor) -> Both | None:
        """Decoder attention (B, L, R) -> (B, L, S) on each image's sentences. Pooled sentences have none."""
        return None

    def word_maps(self, encoded: Encoded, attention: Tensor) -> Both | None:
        """Decoder attention (B, L, R) -> (B, L, N) on each image; None where no row of the memory has a place."""
        detection = encoded.detection
        if detection.maps is not None:
            return None
        on_rows = attention[..., : detection.rows.shape[1]]
        cells = detection.grids[0].shape[1]
        return on_rows[..., :cells], on_rows[..., -cells:]

    def change_maps(self, encoded: Encoded, attention: Tensor) -> Both:
        """(B, N) on each image: the detector's own map, or else where the caption's `attention` (B, 1, R) went."""
        if encoded.detection.maps is not None:
            return encoded.detection.maps
        maps = self.word_maps(encoded, attention)
        assert maps is not None
        return maps[0][:, 0], maps[1][:, 0]

    def _join(self, first: Tensor, second: Tensor) -> Tensor:
        return self.dropout(self.join(torch.cat([first, second], -1))).relu()


def mean_over_words(attention: Tensor, counted: Tensor) -> Tensor:
    """(B, L, R) -> (B, 1, R), over the positions that `counted` (B, L) marks."""
    weights = counted / counted.sum(1, keepdim=True).clamp(min=1)
    return weights[:, None] @ attention
