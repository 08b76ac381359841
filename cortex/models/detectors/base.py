"""The detector protocol, and the parts that detectors share.

Axes: B batch, N cells of one image, R rows of the decoder's memory, L tokens, W width.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cortex.models.config import ModelConfig
from cortex.models.decoder import Decoder, LayerOutput

Both = tuple[Tensor, Tensor]  # before, after


class Cells(NamedTuple):
    features: Tensor  # (B, N, channels)
    positions: Tensor  # (B, N): row * grid_cols + col


class Detection(NamedTuple):
    positions: Both  # (B, N), as in `Cells`
    grids: Both  # X, (B, N, W): each image before any comparison
    compared: Both  # (B, N, W): each image after it
    rows: Tensor  # (B, R, row_widths * W): f_icd, from which the decoder's memory is made
    maps: Both | None = None  # (B, N), from a detector that locates the change itself
    for_losses: tuple[Tensor, ...] = ()


class Targets(NamedTuple):
    tokens: Tensor  # (B, L)
    word_classes: Tensor  # (B, L), the part of speech of each token
    changed: Tensor  # (B,) bool


class Detector(nn.Module, ABC):
    row_widths: ClassVar[int] = 2  # each row of the output is this many widths long
    loss_weights: ClassVar[dict[str, float]]  # its paper's, on CLEVR-Change; for a config that gives none
    project: CellProjection

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config

    @abstractmethod
    def forward(self, before: Cells, after: Cells) -> Detection: ...

    @abstractmethod
    def build_decoder(self) -> Decoder: ...

    @abstractmethod
    def losses(self, detection: Detection, decoded: LayerOutput, targets: Targets) -> dict[str, Tensor]:
        """The detector's own losses, unweighted, under the names of `loss_weights`."""

    def constrain(self) -> None:
        """Called after each training step."""

    def on_one_grid(self, before: Tensor, after: Tensor) -> Both:
        """Line two images up cell by cell. Kept cells become 2N rows, and are zero in the image that lacks them."""
        if not self.config.sparse:
            return before, after
        return F.pad(before, (0, 0, 0, after.shape[1])), F.pad(after, (0, 0, before.shape[1], 0))


def rows_and_columns(positions: Tensor, config: ModelConfig) -> Both:
    return positions // config.grid_cols, positions % config.grid_cols


class CellProjection(nn.Module):
    """Backbone features to X, with learned row and column embeddings if `positions` is set."""

    def __init__(self, config: ModelConfig, positions: bool = True) -> None:
        super().__init__()
        self.config = config
        self.positions = positions
        channels = config.feature_channels + 2 if config.coordinates else config.feature_channels
        self.linear = nn.Linear(channels, config.width)
        if positions:
            self.cols = nn.Embedding(config.grid_cols, config.width // 2)
            self.rows = nn.Embedding(config.grid_rows, config.width // 2)

    def forward(self, cells: Cells) -> Tensor:
        features = cells.features.float()  # they are stored in half precision
        rows, cols = rows_and_columns(cells.positions, self.config)
        if self.config.coordinates:  # of each cell's corner, from -1 to 1
            x = 2 * cols / self.config.grid_cols - 1
            y = 2 * rows / self.config.grid_rows - 1
            features = torch.cat([features, x[..., None], y[..., None]], -1)
        grid = self.linear(features)
        if self.positions:
            grid = grid + torch.cat([self.cols(cols), self.rows(rows)], -1)
        return grid


def info_nce(similarities: Tensor) -> Tensor:
    """The mean cross-entropy of the rows of a (B, B) matrix against its diagonal."""
    return F.cross_entropy(similarities.float(), torch.arange(len(similarities), device=similarities.device))


def symmetric_info_nce(similarities: Tensor) -> Tensor:
    return (info_nce(similarities) + info_nce(similarities.T)) / 2
