"""The record of a compared pair. The app, the command line and the exports show it, and work nothing out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

from cortex.analysis.judging import Judgement, Truth
from cortex.analysis.marks import Token, mark_caption, without_counterpart
from cortex.data.inputs import SIDES, InputPair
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

    @classmethod
    def of(
        cls,
        inputs: InputPair,
        outcomes: Mapping[str, Outcome | str],
        truth: Truth | None = None,
        earlier: ComparedPair | None = None,
    ) -> ComparedPair:
        """A text among `outcomes` is a failure. Words are marked where they differ from the same system's in
        `earlier`, or else from the other systems', or else from the first reference."""
        results = {name: outcome for name, outcome in outcomes.items() if not isinstance(outcome, str)}
        answers = {}
        for name, (info, explanation, without_sentences) in results.items():
            rivals = (other.explanation for key, other in results.items() if key != name)
            others = [rival.caption for rival in rivals if explanation.unfamiliar or not rival.unfamiliar]
            if earlier:
                others = [earlier.captions[name]] if name in earlier.answers else []
            elif truth and not others:
                others = truth.references[:1]
            judgement = truth.judge(explanation.caption) if truth and (truth.references or truth.scene) else None
            tokens = tuple(mark_caption(explanation.caption, judgement, others))
            answers[name] = Answer(info, explanation, judgement, tokens, _marked(explanation, truth), without_sentences)
        failures = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, str)}
        return cls(inputs, truth, MappingProxyType(answers), MappingProxyType(failures))

    @property
    def captions(self) -> dict[str, str]:
        return {name: answer.explanation.caption for name, answer in self.answers.items()}

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys([*self.inputs.remarks, *self.warnings_of(self.answers)]))

    def warnings_of(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(text for name in names for text in self.answers[name].explanation.warnings))

    @property
    def unfamiliar(self) -> bool:
        return any(answer.explanation.unfamiliar for answer in self.answers.values())

    @property
    def with_sentences(self) -> list[str]:
        return [name for name, answer in self.answers.items() if answer.sentences]

    @property
    def weightiest_sentence(self) -> str:
        """As "before:2": the one that the first reader's caption attended to most, or else one with no counterpart."""
        answer = next((answer for answer in self.answers.values() if answer.sentences), None)
        if answer is None:
            return ""
        read = [word.sentences for word in answer.explanation.words if word.sentences]
        weights = {
            f"{side}:{n}": sum(float(word[side][n]) for word in read) if read else float(row.alone)
            for side, rows in answer.sentences.items()
            for n, row in enumerate(rows)
        }
        return max(weights, key=weights.__getitem__, default="")

    @property
    def with_maps(self) -> list[str]:
        return [name for name, answer in self.answers.items() if answer.explanation.maps]


def _marked(explanation: Explanation, truth: Truth | None) -> dict[str, tuple[MarkedSentence, ...]]:
    if not (texts := explanation.sentences):
        return {}
    scene = truth.scene if truth else None
    return {
        side: tuple(
            MarkedSentence(text, lone, scene is not None and scene.holds(text, side) is False)
            for text, lone in zip(texts[side], alone, strict=True)
        )
        for side, alone in zip(SIDES, without_counterpart(texts["before"], texts["after"]), strict=True)
    }
