"""pycocoevalcap's CIDEr-D on sparse matrices, so that any slice can quickly be scored with its own IDF.

The tests hold it equal to pycocoevalcap, pair by pair.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cortex.evaluation.metrics.ngrams import Block, CandidateBlock, reference_grams

SIGMA = 6.0  # of the penalty on a difference in length, in words
SCALE = 10  # CIDEr-D's own factor


class Cider:
    def __init__(self, candidates: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        self.references = reference_grams(references)
        self.of(candidates)

    def of(self, candidates: Sequence[str]) -> Cider:
        """Puts other candidates against the same references."""
        self.candidates = self.references.candidates(candidates)
        return self

    def has_weights(self, documents: np.ndarray | None = None) -> bool:
        """False if every pair's references have the same n-grams. Each IDF is then 0, and so is every score."""
        frequency, count = self._document_frequency(documents)
        return bool(((frequency > 0) & (frequency < count)).any())

    def scores(self, documents: np.ndarray | None = None) -> np.ndarray:
        """(pairs,), with IDF from the references of the pairs in the mask `documents`, or of all."""
        frequency, count = self._document_frequency(documents)
        highest_idf = np.log(count)  # also that of an n-gram which no reference has
        squared_idf = self.references.by_order((highest_idf - np.log(np.maximum(frequency, 1))) ** 2)
        blocks = zip(self.references.blocks, self.candidates, strict=True)
        return np.concatenate([_scores(block, candidate, squared_idf, highest_idf) for block, candidate in blocks])

    def _document_frequency(self, documents: np.ndarray | None) -> tuple[np.ndarray, int]:
        """How many pairs have each n-gram in their references, and how many pairs there are."""
        documents = np.ones(self.references.pairs, bool) if documents is None else documents
        frequency = np.zeros(len(self.references.order), int)
        for block in self.references.blocks:
            frequency += np.bincount(block.most[documents[block.pairs]].indices, minlength=len(frequency))
        return frequency, int(documents.sum())


def _scores(block: Block, candidate: CandidateBlock, squared_idf: np.ndarray, highest_idf: float) -> np.ndarray:
    references, candidates = block.counts.astype(float), candidate.counts.astype(float)
    # Each is (references, orders): the products and squared norms of TF-IDF vectors.
    products = references.minimum(candidates[block.pair_of]).multiply(references) @ squared_idf
    reference_norms = references.power(2) @ squared_idf
    candidate_norms = (candidates.power(2) @ squared_idf + candidate.other_squares * highest_idf**2)[block.pair_of]
    norms = np.sqrt(candidate_norms * reference_norms)
    cosines = products / np.where(norms > 0, norms, 1)

    length_gap = _bigrams(candidate.words)[block.pair_of] - _bigrams(block.words)
    by_reference = SCALE * cosines.mean(1) * np.exp(-(length_gap**2) / (2 * SIGMA**2))
    return np.asarray(np.bincount(block.pair_of, by_reference) / np.bincount(block.pair_of))


def _bigrams(words: np.ndarray) -> np.ndarray:
    """pycocoevalcap counts a text's bigrams as its length."""
    return np.asarray(np.maximum(words - 1, 0))
