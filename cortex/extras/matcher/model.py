"""The matcher. The decoder reads one row for each sentence, and needs no change detector.

Release 0.2 trained it beside a detector, whose rows come first in the memory. Those checkpoints load here too.
Axes: B batch, R rows of the memory, N cells of one image, L tokens, S sentences of one image.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.data.readers.settings import checked
from cortex.errors import CortexError
from cortex.extras.matcher.landmarks import LandmarkItda, cell_centres
from cortex.extras.matcher.matching import MASKED
from cortex.extras.matcher.rows import SentenceRows
from cortex.models.captioner import Captioner, Encoded, Inputs
from cortex.models.config import ModelConfig
from cortex.models.decoder import Decoder, LayerOutput
from cortex.models.detectors.base import Both, CellProjection, Cells, Detection, Detector, Targets
from cortex.models.detectors.dirl import dirl_decoder
from cortex.models.itda import Itda

NO_DETECTOR = "none"


@dataclass(frozen=True)
class MatcherConfig(ModelConfig):
    fusion: str = "pooled"  # sentences reach the decoder "pooled", as in CORTEX, or as "rows", one each
    landmarks: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fusion not in ("pooled", "rows"):
            raise CortexError(f'fusion is "{self.fusion}". Use pooled or rows.')
        if self.detector == NO_DETECTOR and not (self.itda and self.fusion == "rows"):
            raise CortexError("Only the matcher works without a detector. It needs fusion: rows and itda: paper.")


class NoDetector(Detector):
    """Gives ITDA each image's features, and compares nothing."""

    row_widths = 0
    loss_weights: ClassVar[dict[str, float]] = {}

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.project = CellProjection(config)

    def forward(self, before: Cells, after: Cells) -> Detection:
        grids = self.project(before), self.project(after)
        no_rows = grids[0][:, :0]
        return Detection((before.positions, after.positions), grids, grids, no_rows)

    def build_decoder(self) -> Decoder:
        return dirl_decoder(self.config)

    def losses(self, detection: Detection, decoded: LayerOutput, targets: Targets) -> dict[str, Tensor]:
        return {}


class LandmarkCaptioner(Captioner):
    """CORTEX's pooled fusion, with landmarks in ITDA."""

    config: MatcherConfig

    def build_itda(self) -> Itda | None:
        if self.config.landmarks and self.config.itda == "paper":
            return LandmarkItda(self.config)
        return super().build_itda()


class Matcher(LandmarkCaptioner):
    def build_detector(self) -> Detector:
        return NoDetector(self.config) if self.config.detector == NO_DETECTOR else super().build_detector()

    def build_fusion(self) -> None:
        self.itda = self.build_itda()
        self.rows = SentenceRows(self.config)
        if self.detector.row_widths:
            self.fuse = nn.Linear(self.detector.row_widths * self.config.width, self.config.width)

    def encode(self, inputs: Inputs) -> Encoded:
        detection = self.detect(inputs)
        texts = self.project_text(inputs)
        alignment = self.itda(detection, *texts) if self.itda else None
        centres = tuple(cell_centres(positions, self.config) for positions in detection.positions)
        memory, matches = self.rows(texts, alignment, detection.grids, centres)
        is_sentence = torch.cat([text.mask for text in texts], 1)
        bias = torch.where(is_sentence, 0.0, MASKED)
        if self.detector.row_widths:
            memory = torch.cat([self.activate(self.fuse(detection.rows)), memory], 1)
            bias = F.pad(bias, (detection.rows.shape[1], 0))
        return Encoded(memory, detection, alignment, bias[:, None, None], for_losses=(matches,))

    def attention_to_sentences(self, encoded: Encoded, attention: Tensor) -> Both:
        [matches] = encoded.for_losses
        before_count = matches.shape[2] - 1
        on_sentences = attention[..., encoded.detection.rows.shape[1] :]
        return on_sentences[..., :before_count], on_sentences[..., before_count:]

    def word_maps(self, encoded: Encoded, attention: Tensor) -> Both | None:
        """Attention to a sentence is spread over that sentence's static map."""
        on_cells = super().word_maps(encoded, attention) if self.detector.row_widths else None
        if not encoded.alignment:
            return on_cells
        on_before, on_after = self.attention_to_sentences(encoded, attention)
        before = on_before @ encoded.alignment.static_maps[0]
        after = on_after @ encoded.alignment.static_maps[1]
        if on_cells:
            return before + on_cells[0], after + on_cells[1]
        return before, after


def build_matcher(settings: Mapping[str, Any]) -> Captioner:
    config = checked(MatcherConfig, settings, "model")
    if not config.rte:
        return Captioner(config)
    return Matcher(config) if config.fusion == "rows" else LandmarkCaptioner(config)
