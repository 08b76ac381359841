"""Turns a VLM's lists, headings and fragments into sentences that name their things, and drops what says nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from cortex.rte.asking import UNFINISHED
from cortex.rte.splitting import (
    INLINE_NUMBER,
    MARKER,
    MAX_CHARACTERS,
    repeats,
    split_sentences,
    split_text,
    without_markdown,
)

MAX_NAME_WORDS = 5

# Labels whose value completes "The bowl is ...".
_ATTRIBUTE = (
    r"(?:(?:spatial|relative|relevant) )?(?:colou?r|shape|size|material|texture|position|location|placement|"
    r"orientation|appearance|description|detail|attribute|feature|relationship|relation|proximity|distance|grouping)s?"
)
_IS_ATTRIBUTE = re.compile(rf"{_ATTRIBUTE}(?:(?:,| and|, and) {_ATTRIBUTE})*(?: (?:to|with|between|from) .*)?", re.I)
_INLINE_LABEL = re.compile(rf"[,;.] (?=(?i:{_ATTRIBUTE}):)|(?<=\.) (?=[A-Z]\w*(?: \w+){{0,2}}: )")
# Labels that name no thing. Their value may.
_IS_HEADING = re.compile(
    r"(?:object|item|(?:\w+ )*(?:objects|items|name|answer|analysis|summary|conclusion|overall|overview|sentences?|"
    r"image|scene|descriptions?|relationships|note|assistant))(?: \d+| [a-z]| (?:in|of|and) .*)?",
    re.I,
)
_NAMES_NEXT = re.compile(r"(?:object|item|name|object name)(?: \d+| [a-z])?", re.I)
_LABELLED = re.compile(r"([^:.!?]{1,40}?)(?::(?!\d)| [-\u2013\u2014] )\s*(.*)")
_VERB = re.compile(r"\b(?:is|are|was|were|has|have|sits?|stands?|lies|rests?|appears?|shows?|contains?|holds?)\b", re.I)
_SUBJECT = re.compile(rf"(?:an?|the) (?!image |scene )((?:[\w-]+ ){{0,3}}?[\w-]+) {_VERB.pattern}", re.I)
_PRONOUN = re.compile(r"^(?:(its|their)|it|they|(?:this|the) object|this(?= is)|these(?= are))(?= )", re.I)
_ARTICLE = re.compile(r"^(?:an?|the) (?=\S)", re.I)
_BULLET = re.compile(r"\s*[-*+•] ")
_NO_VALUE = re.compile(r"n/?a|none|unknown|not (?:applicable|specified|visible)", re.I)
_YES_OR_NO = re.compile(r"(?:yes|no)\W*", re.I)
_REFUSAL = re.compile(r"(?:i'm|i am) (?:sorry|unable|not able)|i can(?:not|'t)|sorry\b|as an ai\b", re.I)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]+")  # Chinese and Japanese have no spaces


class _Line(NamedTuple):
    label: str
    text: str
    depth: int
    is_item: bool  # of a list, or a heading


@dataclass
class _Thing:
    name: str
    depth: int
    attributes: list[str] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)

    @property
    def is_plural(self) -> bool:
        return bool(re.search(r"[^su]s$", self.name))

    @property
    def is_bare(self) -> bool:
        return not self.attributes and not self.sentences

    def add(self, text: str) -> None:
        for sentence in split_sentences(text):
            verb = _VERB.search(sentence)
            if _PRONOUN.match(sentence):
                self.sentences.append(_with_subject(self.name, sentence))
            elif verb and verb.start() == 0:
                self.sentences.append(f"The {self.name} {_lower(sentence)}")
            elif self.name.split()[-1] in sentence.lower() and (verb or _ARTICLE.match(sentence)):
                self.sentences.append(sentence)
            elif verb and not _ARTICLE.match(sentence) and not sentence.startswith("There "):  # "white, and is round"
                self.attributes.append(_lower(sentence).rstrip(".,;"))
            elif verb:
                self.sentences.append(sentence)
            elif not _NO_VALUE.fullmatch(value := _lower(sentence).rstrip(".,;")):
                self.attributes.append(value)

    def written(self) -> list[str]:
        verb = "are" if self.is_plural else "is"
        if self.attributes:
            return [f"The {self.name} {verb} {', '.join(dict.fromkeys(self.attributes))}.", *self.sentences]
        article = "" if self.is_plural else "an " if self.name[0] in "aeiou" else "a "
        is_named = any(self.name.split()[-1] in sentence.lower() for sentence in self.sentences)
        return self.sentences if is_named else [f"There {verb} {article}{self.name}.", *self.sentences]


def usable_sentences(answer: str, prompt: str = "") -> list[str]:
    """In order, without repeats. There are none in an answer such as "1. 2. 3. 4.", or one that echoes the prompt."""
    parts: list[str | _Thing] = []
    thing: _Thing | None = None
    for label, text, depth, is_item in _lines(answer[:MAX_CHARACTERS]):
        is_below = thing is not None and depth > thing.depth
        if is_item and not label and not is_below and _is_name(text):
            label, text = text, ""
        if _NAMES_NEXT.fullmatch(label) and _is_name(text):
            label, text = text, ""
        if label and _YES_OR_NO.fullmatch(text):  # "Fragile: Yes" names no thing
            continue
        if thing and _IS_ATTRIBUTE.fullmatch(label):
            thing.add(text)
        elif _IS_ATTRIBUTE.fullmatch(label) or _IS_HEADING.fullmatch(label):
            thing = None
            parts.append(text if _VERB.search(text) or _ARTICLE.match(text) else "")
        elif thing and is_below and label and text:  # a part of the thing
            thing.add(text if _VERB.search(text) else f"Its {label.lower()} is {_lower(text).rstrip('.')}.")
        elif label:
            name = re.sub(r" \d+$|[.,]+$", "", _ARTICLE.sub("", label.lower()))  # "Remote 2" is a remote
            thing = _Thing(name, depth)
            thing.add(text)
            parts.append(thing)
        elif thing and (is_below or (not is_item and (_PRONOUN.match(text) or thing.is_bare))):
            thing.add(text)
        else:
            thing = None
            parts.append(text)
    lines = [line for part in parts for line in ([part] if isinstance(part, str) else part.written())]
    sentences = split_sentences("\n".join(_without_pronouns(split_text("\n".join(lines)))))
    return [sentence for sentence in sentences if _is_usable(sentence, prompt)]


def _without_pronouns(sentences: list[str]) -> Iterator[str]:
    """Each sentence is read alone, so an opening "It" becomes the subject of the one before."""
    subject = None
    for sentence in sentences:
        if subject and _PRONOUN.match(sentence):
            yield _with_subject(subject[1], sentence)
        else:
            subject = _SUBJECT.match(sentence)
            yield sentence


def _with_subject(name: str, sentence: str) -> str:
    possessive = "'" if name.endswith("s") else "'s"
    return _PRONOUN.sub(lambda pronoun: f"The {name}{possessive if pronoun[1] else ''}", sentence)


def _lines(answer: str) -> Iterator[_Line]:
    lines = [line for line in INLINE_NUMBER.sub("\n", answer).splitlines() if _WORD.search(line)]
    for raw, following in pairwise([*lines, ""]):
        # A bullet belongs to the numbered item or the heading above it, also without an indent.
        depth = 2 * (len(raw) - len(raw.lstrip())) + bool(_BULLET.match(raw))
        has_attributes = _IS_ATTRIBUTE.fullmatch(without_markdown(following).partition(":")[0])
        is_item = bool(MARKER.match(raw) or raw.lstrip().startswith(("#", "**")) or has_attributes)
        if raw.lstrip().startswith("|"):  # a table's row
            name, *values = (cell.strip() for cell in raw.strip(" |").split("|"))
            raw = f"{name}: {', '.join(values)}"
        for text in _INLINE_LABEL.split(without_markdown(raw.lstrip(" #"))):
            labelled = _LABELLED.fullmatch(text)
            if labelled and (_is_name(labelled[1]) or _IS_ATTRIBUTE.fullmatch(labelled[1])):
                yield _Line(labelled[1].strip(), labelled[2], depth, is_item)
            elif text:
                yield _Line("", text, depth, is_item)


def _is_name(text: str) -> bool:
    """Of an English noun phrase. The sentences that are built here are English."""
    words = len(text.split())
    may_be_sentence = _VERB.search(text) or (text.endswith(".") and (words > 2 or _ARTICLE.match(text)))
    return text.isascii() and bool(_WORD.match(text)) and words <= MAX_NAME_WORDS and not may_be_sentence


def _is_usable(sentence: str, prompt: str) -> bool:
    is_junk = _REFUSAL.match(sentence) or sentence.endswith(UNFINISHED) or sentence in prompt or repeats(sentence)
    return len(set(_WORD.findall(sentence.lower()))) > 1 and not is_junk


def _lower(text: str) -> str:
    return text if text[1:2].isupper() else text[:1].lower() + text[1:]
