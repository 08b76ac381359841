"""What a judge is, what it answers, how a dataset finds its judge, and how a person overrules it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Protocol

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, KnownScene, Pair
from cortex.extensions import extensions
from cortex.plurals import counted
from cortex.storage.digests import fingerprint

VERDICTS = {
    "unparsed": "cannot be read, or the references cannot",
    "missed": "says nothing changed, and something did",
    "hallucinated": "reports a change, and there was none",
    "unsupported": "says that a thing changed which no reference says changed",
    "wrong_type": "names the wrong kind of change",
    "wrong_object": "gives the changed object an attribute that it does not have",
    "wrong_value": "gives the wrong new color or material",
    "wrong_relation": "has a false spatial relation, reference object or place",
    "ambiguous": "fits several objects of the scene",
    "correct": "contradicts nothing known",
}
PARTLY_CHECKED = "partly_checked"
# The rows of a table of verdicts. They count a correct caption apart if the judge could not check all of it.
OUTCOMES = {verdict: meaning for verdict, meaning in VERDICTS.items() if verdict != "correct"} | {
    PARTLY_CHECKED: "contradicts nothing known, and says more than the judge could check",
    "correct": "is confirmed in all that it says",
}
NOT_CHECKED = "not checked"
_WORD = re.compile(r"[^\W_]+")
Span = tuple[int, int]  # positions in `words_of`, the end exclusive


@dataclass(frozen=True)
class Cue:
    """Some words of a caption, and whether what they claim is true."""

    span: Span
    right: bool | None  # None for a claim that cannot be checked
    reason: str
    fault: str = ""  # the verdict that it earns when wrong


class Override(NamedTuple):
    """A person's verdict on one caption."""

    verdict: str
    reason: str = ""


class Agreement(NamedTuple):
    """Of one judge with the person, on the captions that the person judged."""

    judge: str
    captions: int
    same_verdict: int
    same_side: int  # both say correct, or both name an error

    @property
    def sentence(self) -> str:
        return (
            f"You judged {counted(self.captions, 'caption')}. The judge ({self.judge}) gives the same verdict on "
            f"{self.same_verdict:,}, and agrees on right or wrong on {self.same_side:,}."
        )


@dataclass(frozen=True, eq=False)
class Overrides:
    """One person's verdicts on one dataset. Each holds for every system that writes that caption for that pair."""

    by_pair: Mapping[str, Mapping[str, Override]] = field(default_factory=dict)  # by pair id, then by `caption_key`

    def __len__(self) -> int:
        return sum(map(len, self.by_pair.values()))

    @cached_property
    def digest(self) -> str:
        """Changes when any override does, for the keys of caches."""
        return fingerprint(sorted((pair_id, sorted(given.items())) for pair_id, given in self.by_pair.items()))

    def on(self, pair_id: str, caption: str) -> Override | None:
        return self.by_pair[pair_id].get(caption_key(caption)) if pair_id in self.by_pair else None

    def of_captions(self, captions: Mapping[str, str]) -> Overrides:
        """Those on one system's captions, which are by pair id."""
        return Overrides({i: {caption_key(text): given} for i, text in captions.items() if (given := self.on(i, text))})

    def agreement(self, dataset: Dataset, judge: Judge | None = None) -> Agreement | None:
        """Of `judge`, or of the dataset's own. None where the person judged nothing."""
        verdicts = [
            {Truth.of(dataset, dataset.by_id[pair_id], judge=judge).judge(caption).verdict, override.verdict}
            for pair_id, given in self.by_pair.items()
            for caption, override in given.items()
        ]
        same_verdict = sum(len(both) == 1 for both in verdicts)
        same_side = sum(len(both) == 1 or both.isdisjoint(("correct", "unparsed")) for both in verdicts)
        return Agreement(scope_of(dataset, judge).judge, len(verdicts), same_verdict, same_side) if verdicts else None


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
    reason: str = ""  # for the whole verdict, where no cue gives it
    judges_verdict: str = ""  # where a person gave `verdict`: what the judge said
    unchecked: tuple[str, ...] = ()  # of a correct caption: the words that the judge could not check

    @property
    def outcome(self) -> str:
        """A key of OUTCOMES: what pages and tables show."""
        return PARTLY_CHECKED if self.unchecked else self.verdict

    @property
    def confirmed(self) -> bool:
        return self.outcome == "correct"

    @property
    def reasons(self) -> list[str]:
        of_cues = [cue.reason for cue in self.cues if cue.right is False]
        return list(dict.fromkeys(filter(None, [self.reason, *of_cues])))

    @property
    def is_right(self) -> bool:
        """The strict measure."""
        return self.verdict == "correct" and not self.vague

    @property
    def by_person(self) -> bool:
        return bool(self.judges_verdict)

    def overruled(self, override: Override) -> Judgement:
        """The judge's marks on the words stay only if the person confirms its verdict."""
        judgement = replace(self, judges_verdict=self.verdict, vague=False, unchecked=())
        if override.verdict == self.verdict:
            return replace(judgement, reason=override.reason or self.reason)
        said = self.said
        if override.verdict == "missed":
            said = NO_CHANGE
        elif override.verdict == "correct":
            said = self.true_type or said
        return replace(
            judgement, verdict=override.verdict, said=said, reason=override.reason, cues=(), decided_by="", overlap=None
        )


@dataclass(frozen=True)
class Scope:
    """What a judge is called, and what it does not check on one dataset."""

    judge: str
    unchecked: tuple[str, ...] = ()  # verdicts that it never gives: a table shows NOT_CHECKED for them, and not 0
    limits: str = ""  # completes "It does not check ..."

    @classmethod
    def without_captions(cls, judge: str) -> Scope:
        unchecked = ("unsupported", "wrong_object", "wrong_value", "wrong_relation", "ambiguous")
        return cls(judge, unchecked, "which thing changed or where, because the dataset has no captions")

    @property
    def note(self) -> str:
        """For the foot of every table of verdicts."""
        return f"Judge: {self.judge}. It does not check {self.limits}." if self.limits else f"Judge: {self.judge}."

    def shows(self, verdict: str, count: int) -> bool:
        """Whether a count means something. A person may give a verdict that the judge never does."""
        return count > 0 or verdict not in self.unchecked


class Judge(Protocol):
    def suits(self, dataset: Dataset) -> bool: ...

    def judge(self, caption: str, truth: Truth) -> Judgement: ...

    def scope(self, dataset: Dataset) -> Scope:
        return Scope(type(self).__name__)

    def topics(self, text: str) -> Collection[str]:
        """What a caption speaks of, as in "a vehicle", for finding what a system says too seldom or too often."""
        return ()


@dataclass(frozen=True)
class Truth:
    """All that is known about a pair. No system sees it."""

    pair: Pair
    scene: KnownScene | None
    dataset: Dataset
    overrides: Overrides | None = field(default=None, compare=False)
    chosen_judge: Judge | None = None  # in place of the dataset's own

    @classmethod
    def of(cls, dataset: Dataset, pair: Pair, overrides: Overrides | None = None, judge: Judge | None = None) -> Truth:
        return cls(pair, dataset.scene(pair), dataset, overrides, judge)

    @property
    def references(self) -> list[str]:
        return list(filter(None, self.pair.references))

    def judge(self, caption: str) -> Judgement:
        judgement = (self.chosen_judge or judge_for(self.dataset)).judge(caption, self)
        if judgement.verdict == "correct":
            judgement = replace(judgement, unchecked=_unchecked_words(caption, judgement.cues))
        override = None if self.overrides is None else self.overrides.on(self.pair.id, caption)
        return judgement.overruled(override) if override else judgement

    def swapped(self) -> Truth:
        """The references and the overrides describe the other direction. A known scene can give new references."""
        scene = self.scene.swapped() if self.scene else None
        if self.pair.change_type == NO_CHANGE:
            pair = self.pair
        elif scene:
            pair = self.pair._replace(references=scene.references(), change_type=scene.change)
        else:
            pair = self.pair._replace(references=(), change_type=None)
        return replace(self, pair=pair, scene=scene, overrides=None)


@lru_cache(maxsize=32)
def judge_for(dataset: Dataset) -> Judge:
    """The last one, for free text, suits any dataset."""
    judges = (kind() for kind in extensions("judge"))
    return next(judge for judge in judges if judge.suits(dataset))


def scope_of(dataset: Dataset, judge: Judge | None = None) -> Scope:
    """Of `judge`, or of the dataset's own."""
    return (judge or judge_for(dataset)).scope(dataset)


def first_verdict(verdicts: Collection[str]) -> str:
    """The first that applies, in the order of VERDICTS."""
    return next((verdict for verdict in VERDICTS if verdict in verdicts), "correct")


def unparsed(caption: str, references: Sequence[str], true_type: str | None = None) -> Judgement:
    overlap = max((word_overlap(caption, reference) for reference in references), default=None)
    return Judgement("unparsed", true_type=true_type, overlap=overlap)


def _unchecked_words(caption: str, cues: Sequence[Cue]) -> tuple[str, ...]:
    places = {place for cue in cues if cue.right is None for place in range(*cue.span)}
    return tuple(word[0] for place, word in enumerate(words_of(caption)) if place in places) if places else ()


def caption_key(caption: str) -> str:
    """Captions that differ only in their spaces are one caption."""
    return " ".join(caption.split())


def words_of(text: str) -> list[re.Match[str]]:
    """The words that spans count, with their places in `text`."""
    return list(_WORD.finditer(text))


def lower_words(text: str) -> list[str]:
    """The same words, in lower case."""
    return [word.lower() for word in _WORD.findall(text)]


def word_overlap(first: str, second: str) -> float:
    """The F1 of two texts' words."""
    first_words, second_words = Counter(lower_words(first)), Counter(lower_words(second))
    shared = (first_words & second_words).total()
    return 2 * shared / max(1, first_words.total() + second_words.total())
