"""What a system is, and what it says about a pair: plain strings and arrays, with no torch."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np

if TYPE_CHECKING:
    from cortex.data.inputs import InputPair

Maps = dict[str, np.ndarray]  # by side; the last two axes are rows and columns over the whole image


@dataclass(frozen=True)
class SystemInfo:
    """What a system declares. Callers decide by its abilities, and never by its name or its role."""

    role: str = ""  # a few words for its card
    trained_on: str = ""
    rte: str | None = None  # who writes its sentences
    itda: str | None = None  # "paper" or "release"
    grounded: bool = False  # scene graphs taught its change map where to point
    itda_supervised: bool = False  # and its ITDA maps too
    sentence_grounding: bool = False  # its ITDA maps learnt where to point from the sentences
    trained_with_leak: bool = False
    leak: bool = False  # runs under the authors' protocol
    remark: str = ""  # what a reader of its results should know

    bundled: bool = False  # a small model that knows only generated scenes
    fitted: bool = False  # it was trained on the user's own images
    has_maps: bool = True  # as far as can be known before it answers
    reads_sentences: bool = False  # and others may be given in their place
    has_detector: bool = False  # a change detector, which may be given another pair
    probabilities: bool = False  # of any caption, also under an ablation
    needs_images: bool = True  # false where features or captions come from files
    live: bool = True  # it can look at images that no dataset holds
    any_scene: bool = False  # it is not tied to the scenes that it was trained on
    cheap: bool = False  # answers in a fraction of a second on one core
    exclusive: bool = False  # takes every core or the GPU, so such systems run one at a time
    remote: bool = False  # only waits for a server
    user_code: bool = False  # the user's own code: it may fail, and may change without our knowing


@dataclass(frozen=True)
class Word:
    text: str
    probability: float | None  # None from a user's model
    runners_up: list[tuple[str, float]]
    maps: Maps | None  # where the decoder looked for this word
    sentences: dict[str, np.ndarray] | None = None  # by side, its attention to each sentence


class Change(NamedTuple):
    change: str  # add, drop, color, move or other
    thing: str
    box: list[int]  # left, top, right and bottom, in the before image's own pixels
    phrase: str  # its part of the caption
    areas: dict[str, list[float]]  # by side, the box in fractions of that image
    box_after: list[int] | None = None  # the box in the after image; for a move, where the thing went
    replaced_by: str | None = None  # for the change "other": the thing that took its place

    def to_dict(self) -> dict[str, Any]:
        record = {"change": self.change, "thing": self.thing, "box": self.box, "box_after": self.box_after}
        return record | {"replaced_by": self.replaced_by} if self.replaced_by else record


@dataclass
class Explanation:
    caption: str
    sentences: dict[str, list[str]] | None = None
    maps: dict[str, Maps] = field(default_factory=dict)  # "change", ITDA's "static" and "dynamic", a user's "words"
    change_means: str = "as the system gave it"
    kept: Maps | None = None  # true on the cells that the system read, where it does not read all
    words: list[Word] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unfamiliar: bool = False  # an image is unlike those that the system knows
    changes: list[Change] | None = None  # from a system that finds regions; the strongest first
    compared: dict[str, list[list[float]]] | None = None  # by side, the corners (fractions) of what both images show
    method: str = ""  # the spotter's: "pixels", "features" (less sure), or "none" if it could not compare the images

    def to_dict(self, decimals: int = 6) -> dict[str, Any]:
        maps = {
            kind: {side: _rounded(grids, decimals) for side, grids in sides.items()}
            for kind, sides in self.maps.items()
        }
        record: dict[str, Any] = {"caption": self.caption, "maps": maps}
        if self.changes is not None:
            record["changes"] = [change.to_dict() for change in self.changes]
        optional = {"compared": self.compared, "method": self.method, "sentences": self.sentences}
        return record | {key: value for key, value in optional.items() if value}

    @property
    def nbytes(self) -> int:
        """Roughly."""
        groups = [*self.maps.values(), *(word.maps for word in self.words if word.maps)]
        return 4000 + 1000 * len(self.words) + len(self.caption) + sum(g.nbytes for m in groups for g in m.values())


class SentenceScores(NamedTuple):
    """How well one image's sentences fit each image of a batch."""

    sentences: Sequence[str]
    scores: np.ndarray  # (images, sentences)


class Outcome(NamedTuple):
    info: SystemInfo
    explanation: Explanation
    without_sentences: str | None = None  # its caption when it is given none


class System(Protocol):
    """Only the runner calls these."""

    id: str  # changes whenever its captions would
    info: SystemInfo
    parts: Any = None  # the FrozenParts that look at each image alone, whose work can be done ahead of time
    preview: System | None = None  # a quicker one, whose answer stands in until this one has its own
    training_ids: frozenset[str] = frozenset()  # of the pairs that it was trained on, where its run recorded them
    sentence_match: Mapping[str, Any] | None = None  # whether its maps follow its sentences, where its run measured it

    def explain(self, pairs: Sequence[InputPair]) -> list[Explanation]: ...

    def caption(self, pairs: Sequence[InputPair]) -> list[str]:
        """The captions of `explain`, where possible without the cost of the rest."""
        return [explanation.caption for explanation in self.explain(pairs)]

    def log_probabilities(self, pairs: Sequence[InputPair], caption: str) -> list[float]:
        """Of `caption` and its end. Only for systems that declare `probabilities`."""
        raise TypeError(f"{self.id} gives no probabilities")

    def sentence_scores(self, pairs: Sequence[InputPair]) -> list[Mapping[str, SentenceScores]]:
        """For each pair, by side, on that side's image of every pair. Only for systems that declare `itda`."""
        raise TypeError(f"{self.id} has no ITDA")


def _rounded(grids: np.ndarray, decimals: int) -> Any:
    """Maps of tiny values get more decimals, so that their shape is kept."""
    values = grids.astype(np.float64)
    span = np.ptp(values) if values.size else 0
    leading_zeros = max(0, math.ceil(-math.log10(span)) - 1) if span else 0
    return np.round(values, min(decimals + leading_zeros, sys.float_info.max_10_exp)).tolist()
