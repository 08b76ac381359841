"""What a system said about a pair and where it looked: plain strings and arrays, with no torch."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    from cortex.data.views import Case

Maps = dict[str, np.ndarray]  # by side; the last two axes are rows and columns over the whole image


@dataclass(frozen=True)
class SystemInfo:
    size: str  # "bundled", "paper", "custom", "vlm" or "file"
    trained_on: str = ""
    rte: str | None = None  # who writes the sentences
    itda: str | None = None  # "paper" or "release"
    needs_images: bool = True  # false where features come from files
    kept_cells: bool = False  # it reads only some cells of each image
    grounded: bool = False  # trained with our grounding loss
    trained_with_leak: bool = False
    leak: bool = False  # runs under the authors' protocol


@dataclass(frozen=True)
class Word:
    text: str
    probability: float
    runners_up: list[tuple[str, float]]
    maps: Maps | None  # where the decoder looked for this word
    sentences: dict[str, np.ndarray] | None = None  # by side, its attention to each sentence


@dataclass
class Explanation:
    caption: str
    sentences: dict[str, list[str]] | None = None
    maps: dict[str, Maps] = field(default_factory=dict)  # "change"; with ITDA also "static" and "dynamic"
    kept: Maps | None = None  # true on the cells that the system read, where it does not read all
    words: list[Word] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unfamiliar: bool = False  # an image is unlike those that the system knows

    def to_dict(self) -> dict[str, Any]:
        maps = {kind: {side: _rounded(grid) for side, grid in sides.items()} for kind, sides in self.maps.items()}
        return {"caption": self.caption, "maps": maps} | ({"sentences": self.sentences} if self.sentences else {})


class System(Protocol):
    id: str  # changes whenever its captions would
    info: SystemInfo

    def explain(self, cases: Sequence[Case]) -> list[Explanation]: ...

    def caption(self, cases: Sequence[Case]) -> list[str]:
        """The captions of `explain`, without the cost of the rest."""


def _rounded(grid: np.ndarray) -> Any:
    return np.round(grid.astype(np.float64), 6).tolist()
