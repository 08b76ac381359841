"""The shape of a captioner. The defaults are the paper's size."""

from __future__ import annotations

from dataclasses import dataclass

from cortex.errors import CortexError


@dataclass(frozen=True)
class ModelConfig:
    detector: str = "dirl"
    rte: bool = False  # read sentences about each image
    itda: str | None = None  # align them with the images, by the "paper" or as in the authors' "release"

    feature_channels: int = 1024
    text_channels: int = 768
    grid_rows: int = 14
    grid_cols: int = 14
    sparse: bool = False  # each image keeps only some cells of the grid, and not the same ones
    coordinates: bool = True  # append each cell's column and row to its features

    width: int = 512
    heads: int = 8
    word_width: int = 300
    feed_forward: int = 2048
    dropout: float = 0.1
    vocabulary_size: int = 76
    max_length: int = 24  # tokens, with START and END
    # Two LayerNorms that only some of DIRL's released variants have.
    normed_words: bool = False
    normed_memory: bool = False

    def __post_init__(self) -> None:
        if self.itda not in (None, "paper", "release"):
            raise CortexError(f'itda is "{self.itda}". Use paper, release or null.')
        if self.itda and not self.rte:
            raise CortexError("itda aligns RTE's sentences, so it needs rte: true.")
        if self.width % self.heads or self.width % 16:
            raise CortexError(f"The width {self.width} must be a multiple of 16 and of the {self.heads} heads.")
