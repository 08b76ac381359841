"""The record of a compared pair. The app, the command line and the exports show it, and work nothing out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from cortex.data.inputs import SIDES, InputPair
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import Judgement, Truth
from cortex.evaluation.marks import Token, mark_caption, without_counterpart
from cortex.evaluation.probes.sentence_match import SentenceMatch
from cortex.evaluation.same_scene import scene_warnings
from cortex.evaluation.true_change import TrueChange
from cortex.explanation import Explanation, Outcome, SystemInfo


class MarkedSentence(NamedTuple):
    text: str
    alone: bool  # no sentence about the other image matches it
    false: bool  # the known scene contradicts it


@dataclass(frozen=True)
class Answer:
    """What one system said, judged and marked."""

    info: SystemInfo
    explanation: Explanation
    judgement: Judgement | None
    tokens: tuple[Token, ...]
    sentences: Mapping[str, tuple[MarkedSentence, ...]]  # by side; empty where it has none
    without_sentences: str | None


@dataclass(frozen=True)
class ComparedPair:
    inputs: InputPair
    truth: Truth | None
    answers: Mapping[str, Answer]
    failures: Mapping[str, str]  # by system, the cause
    folded: tuple[str, ...] = ()  # systems that do not know such images, where another system does
    remarks: tuple[str, ...] = ()  # warnings about the pair itself
    altered: str = ""  # what the systems got in place of their usual input, as in "your edited sentences"
    matches: Mapping[str, SentenceMatch] = field(default_factory=dict)  # by system: do its maps follow its sentences?

    @classmethod
    def of(
        cls,
        inputs: InputPair,
        outcomes: Mapping[str, Outcome | str],
        truth: Truth | None = None,
        earlier: ComparedPair | None = None,
        fold: bool = False,
    ) -> ComparedPair:
        """A text among `outcomes` is a failure. `fold` says that a system for any images is still to answer.

        Words are marked where they differ from the same system's in `earlier`, or else from the other systems'.
        """
        results = {name: outcome for name, outcome in outcomes.items() if not isinstance(outcome, str)}
        failures = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, str)}
        can_judge = truth is not None and bool(truth.references or truth.scene)
        answers = {}
        marked: dict[str, dict[str, tuple[MarkedSentence, ...]]] = {}  # systems often read the same sentences
        for name, (info, explanation, without_sentences) in results.items():
            judgement = truth.judge(explanation.caption) if truth and can_judge else None
            rivals = _rival_captions(name, results, truth, earlier)
            tokens = tuple(mark_caption(explanation.caption, judgement, rivals))
            key = repr(explanation.sentences)
            sentences = marked[key] = marked.get(key) or marked_sentences(explanation.sentences, truth)
            answers[name] = Answer(info, explanation, judgement, tokens, sentences, without_sentences)
        unfamiliar = tuple(name for name, answer in answers.items() if answer.explanation.unfamiliar)
        fold = fold or any(answer.info.live for name, answer in answers.items() if name not in unfamiliar)
        is_users_own = truth is None and earlier is None and any(answer.info.live for answer in answers.values())
        remarks = scene_warnings(inputs, _described(inputs, answers)) if is_users_own else ()
        folded = unfamiliar if fold and earlier is None else ()
        return cls(inputs, truth, MappingProxyType(answers), MappingProxyType(failures), folded, remarks)

    @property
    def captions(self) -> dict[str, str]:
        return {name: answer.explanation.caption for name, answer in self.answers.items()}

    @property
    def shown(self) -> dict[str, Answer]:
        """The answers that are not folded away."""
        return {name: answer for name, answer in self.answers.items() if name not in self.folded}

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys([*self.inputs.remarks, *self.remarks, *self.warnings_of(self.answers)]))

    @property
    def warnings_on_show(self) -> list[str]:
        """Without those of the folded systems."""
        faults = [self._true_change] if isinstance(self._true_change, str) else []
        return list(dict.fromkeys([*self.inputs.remarks, *self.remarks, *faults, *self.warnings_of(self.shown)]))

    def warnings_of(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(text for name in names for text in self.answers[name].explanation.warnings))

    @property
    def is_swapped(self) -> bool:
        """Whether a dataset's images stand in each other's places."""
        return any(
            image.place and image.place[1] != side for side, image in zip(SIDES, self.inputs.images, strict=True)
        )

    @property
    def true_change(self) -> TrueChange | None:
        return None if isinstance(self._true_change, str) else self._true_change

    @cached_property
    def _true_change(self) -> TrueChange | str | None:
        """A text says why the dataset's box or mask cannot be read."""
        try:
            return TrueChange.of(self.truth, self.is_swapped) if self.truth else None
        except CortexError as error:
            return str(error)

    @property
    def unfamiliar(self) -> bool:
        return any(answer.explanation.unfamiliar for answer in self.answers.values())

    @property
    def with_sentences(self) -> list[str]:
        return [name for name, answer in self.shown.items() if answer.sentences]

    @property
    def with_maps(self) -> list[str]:
        return [name for name, answer in self.shown.items() if answer.explanation.maps]

    @property
    def weightiest_sentence(self) -> str:
        """As "before:2": the one that the first reader attended to most, or else a true one with no counterpart."""
        if not self.with_sentences:
            return ""
        answer = self.answers[self.with_sentences[0]]
        attention = [word.sentences for word in answer.explanation.words if word.sentences]
        weights = {
            f"{side}:{n}": (sum(float(word[side][n]) for word in attention), row.alone, not row.false)
            for side, rows in answer.sentences.items()
            for n, row in enumerate(rows)
        }
        return max(weights, key=weights.__getitem__, default="")


def marked_sentences(
    sentences: Mapping[str, Sequence[str]] | None, truth: Truth | None
) -> dict[str, tuple[MarkedSentence, ...]]:
    if not sentences:
        return {}
    scene = truth.scene if truth else None
    marked = {}
    for side, alone in zip(SIDES, without_counterpart(sentences["before"], sentences["after"]), strict=True):
        false = [scene is not None and scene.holds(text, side) is False for text in sentences[side]]
        marked[side] = tuple(map(MarkedSentence, sentences[side], alone, false))
    return marked


def _described(inputs: InputPair, answers: Mapping[str, Answer]) -> Mapping[str, Sequence[str]] | None:
    """The bundled describer's sentences, if a system read them and the images are of the kind that it knows."""
    for answer in answers.values():
        if answer.info.bundled and answer.info.cheap and answer.sentences:
            return None if inputs.sentences or answer.explanation.unfamiliar else answer.explanation.sentences
    return None


def _rival_captions(
    name: str, results: Mapping[str, Outcome], truth: Truth | None, earlier: ComparedPair | None
) -> list[str]:
    """Those that a system's words are set against."""
    if earlier:
        return [earlier.captions[name]] if name in earlier.answers else []
    others = [outcome.explanation for other, outcome in results.items() if other != name]
    if not results[name].explanation.unfamiliar:
        others = [explanation for explanation in others if not explanation.unfamiliar]
    if truth and not others:
        return truth.references[:1]
    return [explanation.caption for explanation in others]
