"""The PTB tokenizer's usual rules in Python, for when Java is absent or must not be waited for."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cortex.evaluation.metrics.java import one_line
from cortex.models.vocabulary import UNSPACED_LETTERS

_TOKEN = re.compile(
    r"""
    can(?=not\b) | gon(?=na\b) | wan(?=na\b) | got(?=ta\b) | \w+?(?=n't\b)  # the first half of a contraction
    | n't\b | '(?:s|re|ve|ll|d|m)\b                                         # the second half
    | </?[a-z]\w*>                                                          # <unk>
    | (?:[a-z]\.){2,}                                                       # e.g.
    | \d+(?:[.,:]\d+)+                                                      # 1,000 and 3.5
    | \w+(?:(?:[-/]|\.(?=[a-z]))\w+)*                                       # words, also left-hand and and/or
    | [!?]{2,} | [^\w\s]                                                    # punctuation
    """,
    re.VERBOSE,
)
_BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_DROPPED = frozenset("'`\".?!,:;-\u2013\u2014\u2018\u201c\u201d\u2026")
_UNSPACED_PUNCTUATION = "\u3001-\u3011\uff01\uff0c\uff1a\uff1b\uff1f"


def lacks_word_breaks(captions: Sequence[str]) -> bool:
    """Whether most captions are in a script without spaces, and nobody has put any in."""
    in_script = [text for text in captions if not text.isascii() and re.search(f"[{UNSPACED_LETTERS}]{{2}}", text)]
    unspaced = [text for text in in_script if not re.search(f"[{UNSPACED_LETTERS}] [{UNSPACED_LETTERS}]", text)]
    return len(unspaced) > len(captions) / 2


def spaced_out(caption: str) -> str:
    """Each such character as a word, without that script's punctuation."""
    without_punctuation = re.sub(f"[{_UNSPACED_PUNCTUATION}]", " ", caption)
    return re.sub(f"([{UNSPACED_LETTERS}])", r" \1 ", without_punctuation)


def tokenize(captions: Sequence[str]) -> list[str]:
    done = {caption: _tokenize(caption) for caption in set(captions)}
    return [done[caption] for caption in captions]


def _tokenize(caption: str) -> str:
    tokens = _TOKEN.findall(one_line(caption).lower().replace("\u2019", "'"))
    return " ".join(_BRACKETS.get(token, token) for token in tokens if token not in _DROPPED)
