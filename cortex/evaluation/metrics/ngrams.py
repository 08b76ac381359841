"""N-gram counts as sparse matrices, for BLEU and CIDEr. All systems share the counts of the references."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from scipy.sparse import csr_array

ORDERS = 4  # n-grams of one to four words
BLOCK = 2000  # pairs; working block by block bounds the memory
Gram = tuple[str, ...]


class Block(NamedTuple):
    """Some consecutive pairs. The columns of each matrix are the n-grams."""

    pairs: slice
    pair_of: np.ndarray  # for each reference, its pair within the block
    words: np.ndarray  # of each reference
    counts: csr_array  # (references, n-grams)
    most: csr_array  # (pairs, n-grams): the highest count in any of the pair's references


class CandidateBlock(NamedTuple):
    words: np.ndarray
    counts: csr_array  # (pairs, n-grams), of those that some reference has
    other_squares: np.ndarray  # (pairs, orders): the sum of the squared counts of all its other n-grams


class ReferenceGrams:
    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        self.pairs = len(references)
        numbering: dict[Gram, int] = defaultdict(itertools.count().__next__)
        places = [slice(start, start + BLOCK) for start in range(0, self.pairs, BLOCK)]
        self.blocks = [_block(references[place], place, numbering) for place in places]
        self.columns = dict(numbering)
        for block in self.blocks:  # the number of n-grams is known only now
            for matrix in (block.counts, block.most):
                matrix.resize(matrix.shape[0], max(1, len(self.columns)))
        self.order = np.array([len(gram) - 1 for gram in self.columns] or [0])

    def by_order(self, weights: np.ndarray | float) -> np.ndarray:
        """(n-grams, orders). Counts times this are each order's weighted sum."""
        spread = np.zeros((len(self.order), ORDERS))
        spread[np.arange(len(self.order)), self.order] = weights
        return spread

    def candidates(self, texts: Sequence[str]) -> list[CandidateBlock]:
        return [self._candidate_block(texts[block.pairs]) for block in self.blocks]

    def _candidate_block(self, texts: Sequence[str]) -> CandidateBlock:
        known, other_squares = {}, {}
        for text in set(texts):
            grams = list(_grams(text))
            known[text] = [self.columns[gram] for gram in grams if gram in self.columns]
            other_squares[text] = [0] * ORDERS
            for gram, count in Counter(gram for gram in grams if gram not in self.columns).items():
                other_squares[text][len(gram) - 1] += count**2
        counts = _matrix([known[text] for text in texts], len(self.order))
        return CandidateBlock(_words(texts), counts, np.array([other_squares[text] for text in texts]))


_in_use: WeakValueDictionary[tuple[tuple[str, ...], ...], ReferenceGrams] = WeakValueDictionary()


def reference_grams(references: Sequence[Sequence[str]]) -> ReferenceGrams:
    """Counted once for as long as any system's scores use them."""
    key = tuple(map(tuple, references))
    grams = _in_use.get(key)
    if grams is None:
        grams = _in_use[key] = ReferenceGrams(references)
    return grams


def bleu_counts(references: ReferenceGrams, candidates: Sequence[CandidateBlock]) -> np.ndarray:
    """For each pair, as pycocoevalcap counts: matched and all n-grams by order, its length, and the closest one."""
    rows, summed = [], references.by_order(1)
    for block, candidate in zip(references.blocks, candidates, strict=True):
        matched = candidate.counts.minimum(block.most) @ summed
        all_grams = np.maximum(candidate.words[:, None] - np.arange(ORDERS), 0)
        gaps = np.abs(block.words - candidate.words[block.pair_of])
        ranked = np.lexsort((block.words, gaps, block.pair_of))  # of two equally close, the shorter comes first
        closest = ranked[np.unique(block.pair_of, return_index=True)[1]]
        rows.append(np.column_stack([matched, all_grams, candidate.words, block.words[closest]]))
    return np.concatenate(rows).astype(float)


def _block(references: Sequence[Sequence[str]], place: slice, numbering: dict[Gram, int]) -> Block:
    texts = [text for group in references for text in group]
    columns = {text: list(map(numbering.__getitem__, _grams(text))) for text in dict.fromkeys(texts)}
    width = max(1, len(numbering))
    counts = _matrix([columns[text] for text in texts], width)
    pair_of = np.repeat(np.arange(len(references)), [len(group) for group in references])

    entries = counts.tocoo()
    cells, cell_of = np.unique(pair_of[entries.row] * width + entries.col, return_inverse=True)
    highest = np.zeros(len(cells), counts.dtype)
    np.maximum.at(highest, cell_of, entries.data)
    pairs, grams = (index.astype(np.int32) for index in np.divmod(cells, width))
    most = csr_array((highest, (pairs, grams)), shape=(len(references), width))
    return Block(place, pair_of, _words(texts), counts, most)


def _grams(text: str) -> Iterator[Gram]:
    words = text.split()
    shifted = [words[start:] for start in range(ORDERS)]
    return itertools.chain.from_iterable(zip(*shifted[:order], strict=False) for order in range(1, ORDERS + 1))


def _matrix(rows: Sequence[Sequence[int]], width: int) -> csr_array:
    """How often each row lists each column."""
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    columns = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
    matrix = csr_array((np.ones(len(columns), np.uint16), columns, starts), shape=(len(rows), width))
    matrix.sum_duplicates()
    return matrix


def _words(texts: Sequence[str]) -> np.ndarray:
    return np.array([len(text.split()) for text in texts])
