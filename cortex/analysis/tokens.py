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
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Chinese characters


def lacks_word_breaks(captions: Sequence[str]) -> bool:
    """Whether most captions are in a script without spaces, and nobody has put any in."""
    foreign = [caption for caption in captions if not caption.isascii() and re.search(f"[{_UNSPACED}]{{2}}", caption)]
    return 2 * sum(not re.search(f"[{_UNSPACED}] [{_UNSPACED}]", caption) for caption in foreign) > len(captions)


def spaced_out(caption: str) -> str:
    """Each such character as a word, without that script's punctuation."""
    return re.sub(f"([{_UNSPACED}])", r" \1 ", re.sub("[\u3001-\u3011\uff01\uff0c\uff1a\uff1b\uff1f]", " ", caption))


def tokenize(captions: Sequence[str]) -> list[str]:
    done = {caption: _tokenize(caption) for caption in set(captions)}
    return [done[caption] for caption in captions]


def _tokenize(caption: str) -> str:
    tokens = _TOKEN.findall(one_line(caption).lower().replace("\u2019", "'"))
    return " ".join(_BRACKETS.get(token, token) for token in tokens if token not in _DROPPED)
