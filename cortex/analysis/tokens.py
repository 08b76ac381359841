"""The PTB tokenizer's usual rules in Python, for when Java is absent or must not be waited for."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cortex.analysis.java import one_line

_TOKEN = re.compile(
    r"(?:can(?=not\b)|gon(?=na\b)|wan(?=na\b)|got(?=ta\b)|\w+?(?=n't\b))|n't\b|'(?:s|re|ve|ll|d|m)\b"
    r"|</?[a-z]\w*>|(?:[a-z]\.){2,}|\d+(?:[.,:]\d+)+|\w+(?:(?:[-/]|\.(?=[a-z]))\w+)*|[!?]{2,}|[^\w\s]"
)
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_DROPPED = frozenset("'`\".?!,:;-\u2013\u2014\u2018\u201c\u201d\u2026")


def tokenize(captions: Sequence[str]) -> list[str]:
    done = {caption: _tokenize(caption) for caption in set(captions)}
    return [done[caption] for caption in captions]


def _tokenize(caption: str) -> str:
    tokens = _TOKEN.findall(one_line(caption).lower().replace("\u2019", "'"))
    return " ".join(_BRACKETS.get(token, token) for token in tokens if token not in _DROPPED)
