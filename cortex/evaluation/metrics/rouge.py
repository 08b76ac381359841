"""pycocoevalcap's ROUGE-L, with a faster longest common subsequence. The tests hold the two equal."""

from __future__ import annotations

from collections.abc import Sequence

from rapidfuzz.distance import LCSseq

BETA = 1.2  # the weight of recall over precision


def rouge_l(candidate: str, references: Sequence[str]) -> float:
    words = candidate.split(" ")
    precision = recall = 0.0
    for reference in references:
        reference_words = reference.split(" ")
        common = LCSseq.similarity(words, reference_words)
        precision = max(precision, common / len(words))
        recall = max(recall, common / len(reference_words))
    return (1 + BETA**2) * precision * recall / (recall + BETA**2 * precision) if precision else 0.0
