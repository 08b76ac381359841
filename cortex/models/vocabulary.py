"""Words and their ids, in the authors' order: four special tokens, then the words, sorted."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Literal

SPECIAL = ("<NULL>", "<UNK>", "<START>", "<END>")
PAD, UNK, START, END = range(4)
UNSPACED_LETTERS = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Chinese characters
UNSPACED = f"{UNSPACED_LETTERS}\u3000-\u303f\uff00-\uffef"  # with their punctuation

# How a caption is cut. The last two lose nothing but capitals and the last full stop.
Tokens = Literal["release", "words", "characters"]


def split_words(caption: str, tokens: Tokens = "release") -> list[str]:
    """The authors' releases drop every . and ?, and split off , and ;."""
    if tokens == "release":
        return re.sub(r"([,;])", r" \1 ", re.sub(r"[.?]", "", caption.lower())).split()
    text = caption.lower().rstrip().rstrip(".\u3002")
    return text.split() if tokens == "words" else re.findall(rf"[{UNSPACED}]|[^\s{UNSPACED}]+", text)


class Vocabulary:
    def __init__(self, words: Sequence[str], tokens: Tokens = "release") -> None:
        self.words = list(words)
        self.tokens = tokens
        self.ids = {word: index for index, word in enumerate(words)}

    @classmethod
    def of(cls, captions: Iterable[str], tokens: Tokens = "release") -> Vocabulary:
        words = {word for caption in captions for word in split_words(caption, tokens)}
        return cls([*SPECIAL, *sorted(words)], tokens)

    def __len__(self) -> int:
        return len(self.words)

    def split(self, caption: str) -> list[str]:
        return split_words(caption, self.tokens)

    def join(self, words: Sequence[str]) -> str:
        text = " ".join(words)
        return re.sub(f" ?([{UNSPACED}]) ?", r"\1", text) if self.tokens == "characters" else text

    def encode(self, caption: str, length: int) -> list[int]:
        """START, words, END and padding: exactly `length` ids."""
        ids = [START, *(self.ids.get(word, UNK) for word in self.split(caption)[: length - 2]), END]
        return ids + [PAD] * (length - len(ids))

    def decode(self, ids: Sequence[int]) -> list[str]:
        """The words between START and the first 0."""
        body = [*ids[1:], PAD]
        return [self.words[index] for index in body[: body.index(PAD)]]
