"""pycocoevalcap's CIDEr-D on arrays, so that any slice can be scored with its own IDF in milliseconds.

The tests hold it equal to pycocoevalcap, pair by pair.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import precook

ORDERS = 4  # n-grams of one to four words
SIGMA = 6.0  # of the penalty on a difference in length, in words
SCALE = 10  # CIDEr-D's own factor
MAX_GRAMS = 2**32  # more than there can be, so that a pair and an n-gram make one key


class Grams(NamedTuple):
    """One entry for each distinct n-gram of each text."""

    text: np.ndarray
    gram: np.ndarray
    times: np.ndarray  # how often the text has it
    order: np.ndarray  # from 0


class Cider:
    def __init__(self, candidates: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        self._gram_ids: dict[tuple[str, ...], int] = {}
        self._counted: dict[str, np.ndarray] = {}  # by text: rows of gram, times and order
        texts = [reference for group in references for reference in group]
        self._pairs = len(candidates)
        self._pair_of = np.repeat(np.arange(self._pairs), [len(group) for group in references])  # by reference
        self._references = self._grams(texts)
        self._reference_keys = self._pair_of[self._references.text] * MAX_GRAMS + self._references.gram
        self._reference_lengths = _lengths(texts)
        # For IDF, all the references of a pair are one document.
        self._document_pair, self._document_gram = np.divmod(np.unique(self._reference_keys), MAX_GRAMS)
        self.of(candidates)

    def of(self, candidates: Sequence[str]) -> Cider:
        """Puts other candidates against the same references."""
        self._candidates = self._grams(candidates)
        self._clipped = np.minimum(self._times_in_candidate(), self._references.times)
        length_gap = _lengths(candidates)[self._pair_of] - self._reference_lengths
        self._length_penalty = np.exp(-(length_gap**2) / (2 * SIGMA**2))
        return self

    def has_weights(self, documents: np.ndarray | None = None) -> bool:
        """False if every pair's references have the same n-grams. Each IDF is then 0, and so is every score."""
        frequency, count = self._document_frequency(documents)
        return bool(((frequency > 0) & (frequency < count)).any())

    def scores(self, documents: np.ndarray | None = None) -> np.ndarray:
        """(pairs,), with IDF from the references of the pairs in the mask `documents`, or of all."""
        frequency, count = self._document_frequency(documents)
        squared_idf = (np.log(count) - np.log(np.maximum(frequency, 1))) ** 2

        def dot(grams: Grams, other_times: np.ndarray, texts: int) -> np.ndarray:
            """(texts, orders): products of TF-IDF vectors."""
            terms = grams.times * other_times * squared_idf[grams.gram]
            return np.bincount(grams.text * ORDERS + grams.order, terms, texts * ORDERS).reshape(-1, ORDERS)

        references = len(self._pair_of)
        candidate_norms = dot(self._candidates, self._candidates.times, self._pairs)[self._pair_of]
        reference_norms = dot(self._references, self._references.times, references)
        norms = np.sqrt(candidate_norms * reference_norms)
        cosines = dot(self._references, self._clipped, references) / np.where(norms > 0, norms, 1)
        by_reference = SCALE * cosines.mean(1) * self._length_penalty
        return np.asarray(np.bincount(self._pair_of, by_reference) / np.bincount(self._pair_of))

    def _document_frequency(self, documents: np.ndarray | None) -> tuple[np.ndarray, int]:
        """How many of the pairs have each n-gram, and how many pairs there are."""
        documents = np.ones(self._pairs, bool) if documents is None else documents
        grams = self._document_gram[documents[self._document_pair]]
        return np.bincount(grams, minlength=len(self._gram_ids)), int(documents.sum())

    def _times_in_candidate(self) -> np.ndarray:
        """For each n-gram of each reference, how often that pair's candidate has it."""
        keys = self._candidates.text * MAX_GRAMS + self._candidates.gram
        by_key = np.argsort(keys)
        places = np.searchsorted(keys[by_key], self._reference_keys)
        # One more entry takes the searches that run past the end.
        sorted_keys = np.append(keys[by_key], -1)
        sorted_times = np.append(self._candidates.times[by_key], 0)
        return np.where(sorted_keys[places] == self._reference_keys, sorted_times[places], 0)

    def _grams(self, texts: Sequence[str]) -> Grams:
        for text in set(texts) - self._counted.keys():
            rows = [
                (self._gram_ids.setdefault(gram, len(self._gram_ids)), times, len(gram) - 1)
                for gram, times in precook(text)[1].items()
            ]
            self._counted[text] = np.array(rows, np.int64).reshape(-1, 3)
        tables = [self._counted[text] for text in texts]
        owners = np.repeat(np.arange(len(texts)), [len(table) for table in tables])
        return Grams(owners, *np.ascontiguousarray(np.concatenate(tables).T))


def _lengths(texts: Sequence[str]) -> np.ndarray:
    """pycocoevalcap counts a text's bigrams as its length."""
    return np.array([max(len(text.split()) - 1, 0) for text in texts])
