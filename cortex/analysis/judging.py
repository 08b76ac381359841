"""What a judge is, what it answers, and how a dataset finds its judge."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Protocol

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, KnownScene, Pair
from cortex.extensions import extensions

VERDICTS = {
    "unparsed": "cannot be read, or the references cannot",
    "missed": "says nothing changed, and something did",
    "hallucinated": "reports a change, and there was none",
    "unsupported": "says that a thing changed which no reference says changed",
    "wrong_type": "names the wrong kind of change",
    "wrong_object": "gives the changed object an attribute that it does not have",
    "wrong_value": "gives the wrong new color or material",
    "wrong_relation": "has a false spatial relation or reference object",
    "ambiguous": "fits several objects of the scene",
    "correct": "contradicts nothing known",
}
Span = tuple[int, int]  # positions in `words_of`, the end exclusive


@dataclass(frozen=True)
class Cue:
    span: Span
    right: bool | None  # None for a claim that cannot be checked
    reason: str
    fault: str = ""  # the verdict that it earns when wrong


@dataclass(frozen=True)
class Judgement:
    verdict: str
    said: str = ""  # the kind of change that the caption reports
    true_type: str | None = None
    cues: Sequence[Cue] = ()
    vague: bool = False  # it says too little of the changed thing to count under the strict measure
    facets: Mapping[str, str] = field(default_factory=dict)  # what the judge learnt of the pair, to slice by
    decided_by: str = ""  # the reference that settled it
    overlap: float | None = None  # of words with the closest reference, for an unparsed caption

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(cue.reason for cue in self.cues if cue.right is False))

    @property
    def is_right(self) -> bool:
        """The strict measure."""
        return self.verdict == "correct" and not self.vague


class Judge(Protocol):
    def suits(self, dataset: Dataset) -> bool: ...

    def judge(self, caption: str, truth: Truth) -> Judgement: ...

    def topics(self, text: str) -> Collection[str]:
        """What a caption speaks of, as in "a vehicle", for finding what a system says too seldom or too often."""
        return ()


@dataclass(frozen=True)
class Truth:
    """All that is known about a pair. No system sees it."""

    pair: Pair
    scene: KnownScene | None
    dataset: Dataset

    @classmethod
    def of(cls, dataset: Dataset, pair: Pair) -> Truth:
        return cls(pair, dataset.scene(pair), dataset)

    @property
    def references(self) -> list[str]:
        return list(filter(None, self.pair.references))

    def judge(self, caption: str) -> Judgement:
        judge = judge_for(self.dataset)
        return judge.judge(caption, self) if judge else unparsed(caption, self.references)

    def swapped(self) -> Truth:
        """The references describe the other direction. A known scene can give new ones."""
        scene = self.scene and self.scene.swapped()
        if self.pair.change_type == NO_CHANGE:
            return replace(self, scene=scene)
        told = {"references": scene.references() if scene else (), "change_type": scene and scene.change}
        return replace(self, pair=self.pair._replace(**told), scene=scene)  # type: ignore[arg-type]


@lru_cache(maxsize=32)
def judge_for(dataset: Dataset) -> Judge | None:
    return next((judge for judge in (kind() for kind in extensions("judge")) if judge.suits(dataset)), None)


def unparsed(caption: str, references: Sequence[str], true_type: str | None = None) -> Judgement:
    overlap = max((word_overlap(caption, reference) for reference in references), default=None)
    return Judgement("unparsed", true_type=true_type, overlap=overlap)


def words_of(text: str) -> list[re.Match[str]]:
    """The words that spans count, with their places in `text`."""
    return list(re.finditer(r"[^\W_]+", text))


def word_overlap(first: str, second: str) -> float:
    """The F1 of two texts' words."""
    a, b = (Counter(word[0].lower() for word in words_of(text)) for text in (first, second))
    return 2 * (a & b).total() / max(1, a.total() + b.total())
