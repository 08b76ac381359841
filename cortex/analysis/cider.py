"""pycocoevalcap's CIDEr on arrays, so that any slice can be scored with its own IDF in milliseconds.

The tests hold it equal to pycocoevalcap, pair by pair.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import precook

ORDERS = 4
SIGMA = 6.0
GRAMS = 2**32  # more than there can be, so that a pair and an n-gram make one number


class Cider:
    def __init__(self, candidates: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        self._ids: dict[tuple[str, ...], int] = {}
        self._counted: dict[str, list[tuple[int, int, int]]] = {}
        flat = [reference for group in references for reference in group]
        self.pairs = len(candidates)
        self.pair_of = np.repeat(np.arange(self.pairs), [len(group) for group in references])  # by reference
        self.wanted = self._entries(flat)
        self._wanted_keys = self.pair_of[self.wanted[0]] * GRAMS + self.wanted[1]
        self.document_pair, self.document_gram = np.divmod(np.unique(self._wanted_keys), GRAMS)
        self._lengths = _lengths(flat)
        self.of(candidates)

    def of(self, candidates: Sequence[str]) -> Cider:
        """Puts other candidates against the same references."""
        self.said = self._entries(candidates)
        said_keys = self.said[0] * GRAMS + self.said[1]
        # For each n-gram of a reference, its count in that pair's candidate.
        order = np.argsort(said_keys)
        keys, counts = np.append(said_keys[order], -1), np.append(self.said[2][order], 0)
        place = np.searchsorted(keys[:-1], self._wanted_keys)
        self.shared = np.minimum(np.where(keys[place] == self._wanted_keys, counts[place], 0), self.wanted[2])
        self.length_penalty = np.exp(-((_lengths(candidates)[self.pair_of] - self._lengths) ** 2) / (2 * SIGMA**2))
        return self

    def scores(self, documents: np.ndarray | None = None) -> np.ndarray:
        """(pairs,), with IDF from the references of the pairs in the mask `documents`, or of all."""
        documents = np.ones(self.pairs, bool) if documents is None else documents
        frequency = np.bincount(self.document_gram[documents[self.document_pair]], minlength=len(self._ids))
        weight = (np.log(documents.sum()) - np.log(np.maximum(frequency, 1))) ** 2

        def products(entries: np.ndarray, other: np.ndarray, texts: int) -> np.ndarray:
            text, gram, count, order = entries
            return np.bincount(text * ORDERS + order, count * other * weight[gram], texts * ORDERS).reshape(-1, ORDERS)

        references = len(self.pair_of)
        norms = products(self.said, self.said[2], self.pairs)[self.pair_of] * products(
            self.wanted, self.wanted[2], references
        )
        cosines = products(self.wanted, self.shared, references) / np.sqrt(np.where(norms > 0, norms, 1))
        by_reference = 10 * cosines.mean(1) * self.length_penalty
        return np.asarray(np.bincount(self.pair_of, by_reference) / np.bincount(self.pair_of))

    def _entries(self, texts: Sequence[str]) -> np.ndarray:
        """(4, entries): the text, the n-gram, its count and its order."""
        for text in set(texts) - self._counted.keys():
            self._counted[text] = [
                (self._ids.setdefault(gram, len(self._ids)), count, len(gram) - 1)
                for gram, count in precook(text)[1].items()
            ]
        arrays = {text: np.array(self._counted[text], np.int64).reshape(-1, 3) for text in set(texts)}
        owner = np.repeat(np.arange(len(texts)), [len(arrays[text]) for text in texts])
        return np.vstack([owner, np.concatenate([arrays[text] for text in texts]).T])


def _lengths(texts: Sequence[str]) -> np.ndarray:
    return np.array([max(len(text.split()) - 1, 0) for text in texts])
