"""Cuts an answer into sentences, and takes off the list marks, headings and labels that chat models put around them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from cortex.evaluation.judges.judging import lower_words

MAX_LABEL_WORDS = 4
_LIST_MARK = re.compile(r"\s*(?:[-*+\u2022>]\s+|\(?\d{1,2}[.)]\s+)*")
# Also a list that runs on in one line: "Changes: 1. A car is gone. 2. A man appears."
_LINE_END = re.compile(r"\n|(?<=[.:;*])\s+(?=(?:\(?\d{1,2}[.)]|[-*\u2022]|#+)\s)|\s(?=- [A-Z*])")
_SENTENCE_END = re.compile(r"(?<=[.!?;])(?<!\bvs\.)(?<!\be\.g\.)(?<!\bi\.e\.)[*_\"')]*(?:\s+|(?<=[a-z]\.)(?=[A-Z]))")
_CHAT = re.compile(
    r"^(?:please )?(?:let me know|feel free|i hope|hope this|if you|would you like|do you want|thank)"
    r"|^(?:\w+ )?(?:let me|let s|let us|i will|i ll|i need to) (?:\w+ )?(?:compar|analy|look|examin|check|describ|list)"
    r"|^i (?:have |ve )?(?:\w+ly )?(?:compared|looked|examined|checked|analy[sz]ed)\b"
    r"(?!.* (?:and|but) (?:i |there |found))"
)
_TABLE_HEAD = re.compile(r"^.*\n(?=[ :]*\|[ :]*-{3})", re.MULTILINE)
SKIPPED_WORD = "summary"  # stands for a word that claims nothing, so that later words keep their positions
_HEADING = re.compile(r"#+ .*|(\*\*|__)[^*_]+\1")


class Words(NamedTuple):
    text: str = ""
    start: int = 0  # the position of its first word among the words of the whole answer


class Sentence(NamedTuple):
    body: Words
    label: Words = Words()  # "Removed" in "Removed: two trees", or the heading above


def sentences_of(text: str) -> list[Sentence]:
    sentences: list[Sentence] = []
    heading, heading_is_used = Words(), True
    for line in _lines(text):
        label, body = _split_label(line)
        if lower_words(body.text):
            heading_is_used = True
            sentences += [Sentence(part, label if label.text else heading) for part in _split_sentences(body)]
        elif label.text:
            heading, heading_is_used = label, False
    if not heading_is_used:  # nothing follows it, so it is the answer: "**Car removed**"
        sentences.append(Sentence(heading))
    return sentences


def _lines(text: str) -> Iterator[Words]:
    position = 0
    text = _TABLE_HEAD.sub(lambda head: re.sub(r"[^\W_]+", SKIPPED_WORD, head[0]), text) if "|" in text else text
    for line in _LINE_END.split(text):
        position += len(lower_words(line))
        body = _LIST_MARK.sub("", line, count=1).strip()
        yield Words(body, position - len(lower_words(body)))


def _split_label(line: Words) -> tuple[Words, Words]:
    """A label is a few words before a colon, or a short heading. Either part may be empty."""
    label, colon, body = line.text.partition(":")
    label_words = len(lower_words(label))
    is_heading = _HEADING.fullmatch(line.text) and not line.text.rstrip("*_").endswith(".")
    if (colon or is_heading) and label_words <= MAX_LABEL_WORDS and "." not in label:
        return Words(label, line.start), Words(body, line.start + label_words)
    return Words(), line


def _split_sentences(body: Words) -> Iterator[Words]:
    """Without small talk, and questions that the answer asks itself. "Can you add a hat?" is a request."""
    position = body.start
    for text in _SENTENCE_END.split(body.text):
        words = lower_words(text)
        is_question = text.endswith("?") and words[:1] in (["what"], ["is"], ["are"], ["did"], ["has"], ["how"])
        is_chat = _CHAT.search(" ".join(words))
        if words and not is_chat and (not is_question or words[:2] == ["what", "if"]):
            yield Words(text, position)
        position += len(words)
