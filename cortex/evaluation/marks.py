"""What to point out in captions and sentences: right and wrong cues, differing words, missing counterparts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from cortex.evaluation.judges.judging import Judgement, word_overlap, words_of
from cortex.extensions import extensions

SIMILAR = 0.6  # the word overlap from which two free sentences count as counterparts


@dataclass(frozen=True)
class Token:
    gap: str  # what stands before the word
    text: str
    right: bool | None = None
    reason: str = ""
    differs: bool = False


def mark_caption(caption: str, judgement: Judgement | None = None, others: Sequence[str] = ()) -> list[Token]:
    """The caption, word by word. A word differs if it lines up with no synonym in one of `others`."""
    words = words_of(caption)
    differing = {k for other in others for k in _unmatched(_meanings(caption), _meanings(other))}
    cues = {k: cue for cue in (judgement.cues if judgement else []) for k in range(*cue.span)}
    tokens, end = [], 0
    for k, word in enumerate(words):
        right, reason = (cues[k].right, cues[k].reason) if k in cues else (None, "")
        tokens.append(Token(caption[end : word.start()], word[0], right, reason, k in differing))
        end = word.end()
    return tokens + ([Token(caption[end:], "")] if caption[end:] else [])


def without_counterpart(before: Sequence[str], after: Sequence[str]) -> tuple[list[bool], list[bool]]:
    """For each sentence, whether the other image has none about the same thing. Each pairs off at most once."""
    subjects = {text: _subject(text) for text in (*before, *after)}
    scores = [(_similarity(a, b, subjects), n, m) for n, a in enumerate(before) for m, b in enumerate(after)]
    alone = [True] * len(before), [True] * len(after)
    for score, n, m in sorted(scores, key=lambda item: -item[0]):
        if score >= SIMILAR and alone[0][n] and alone[1][m]:
            alone[0][n] = alone[1][m] = False
    return alone


def _subject(sentence: str) -> object:
    return next((found for lexicon in extensions("lexicon") if (found := lexicon.subject(sentence)) is not None), None)


def _similarity(first: str, second: str, subjects: dict[str, object]) -> float:
    if subjects[first] is None or subjects[second] is None:
        return word_overlap(first, second)
    # Relations change with the camera, so they only break ties.
    return 1 + word_overlap(first, second) if subjects[first] == subjects[second] else 0


def _meanings(text: str) -> list[str]:
    words = [word[0].lower() for word in words_of(text)]
    for lexicon in extensions("lexicon"):
        words = list(map(lexicon.meaning, words))
    return words


def _unmatched(words: list[str], other: list[str]) -> set[int]:
    blocks = SequenceMatcher(None, words, other, autojunk=False).get_matching_blocks()
    return set(range(len(words))) - {k for block in blocks for k in range(block.a, block.a + block.size)}
