"""Words and their ids, in the authors' order: four special tokens, then the words, sorted."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

SPECIAL = ("<NULL>", "<UNK>", "<START>", "<END>")
PAD, UNK, START, END = range(4)


def split_words(caption: str) -> list[str]:
    """Drop . and ?, and split off , and ; as the releases do."""
    return re.sub(r"([,;])", r" \1 ", re.sub(r"[.?]", "", caption.lower())).split()


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.ids = {word: index for index, word in enumerate(words)}

    @classmethod
    def of(cls, captions: Iterable[str]) -> Vocabulary:
        return cls([*SPECIAL, *sorted({word for caption in captions for word in split_words(caption)})])

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, caption: str, length: int) -> list[int]:
        """START, words, END and padding: exactly `length` ids."""
        ids = [START, *(self.ids.get(word, UNK) for word in split_words(caption)[: length - 2]), END]
        return ids + [PAD] * (length - len(ids))

    def decode(self, ids: Sequence[int]) -> list[str]:
        """The words between START and the first 0."""
        body = [*ids[1:], PAD]
        return [self.words[index] for index in body[: body.index(PAD)]]
