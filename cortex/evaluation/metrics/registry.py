"""Every caption metric, as one record in METRICS. Commands, tables and pages know only that list.

A metric gives each pair a row of statistics, and computes its score from their sum. So any slice or bootstrap
resample is a weighted sum of rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import LCSseq

from cortex.errors import CortexError
from cortex.evaluation.metrics import java
from cortex.evaluation.metrics.corpus import Corpus
from cortex.extensions import extension

# The columns of BLEU's statistics, and pycocoevalcap's guards against dividing by zero.
MATCHED_GRAMS, ALL_GRAMS, CAPTION_LENGTH, REFERENCE_LENGTH = slice(0, 4), slice(4, 8), 8, 9
TINY, SMALL = 1e-15, 1e-9

RECALL_WEIGHT = 1.2**2  # of ROUGE-L, over precision

# METEOR 1.5's English parameters, and the weights of its exact, stem, synonym and paraphrase matches.
ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
MATCH_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])
# The columns of its statistics. A pair of columns is for the caption and the reference.
LENGTHS, FUNCTION_WORDS, MATCHES, CHUNKS, MATCHED_WORDS = slice(0, 2), slice(2, 4), slice(4, 20), 20, slice(21, 23)


def with_count(scores: np.ndarray) -> np.ndarray:
    """The statistics of a metric that is a mean over pairs."""
    return np.stack([scores, np.ones_like(scores)], 1)


def mean(sums: np.ndarray) -> np.ndarray:
    return np.asarray(sums[..., 0] / sums[..., 1])


class Metric(NamedTuple):
    short: str  # its heading in a wide table
    statistics: Callable[[Corpus], np.ndarray]  # (pairs, columns); raises CortexError where it cannot run
    formula: Callable[[np.ndarray], np.ndarray] = mean  # summed rows (..., columns) -> scores (...)
    options: tuple[str, ...] = ()  # what --metrics takes for it, besides its label
    quick: bool = False  # needs no Java and no download, so Overview always shows it
    highest: float = 100
    note: str = ""  # what a table must say where the label is not enough


def _bleu(sums: np.ndarray, order: int) -> np.ndarray:
    """As pycocoevalcap's BleuScorer."""
    precisions = (sums[..., MATCHED_GRAMS] + TINY) / (sums[..., ALL_GRAMS] + SMALL)
    geometric_mean = precisions[..., :order].prod(-1) ** (1 / order)
    length_ratio = (sums[..., CAPTION_LENGTH] + TINY) / (sums[..., REFERENCE_LENGTH] + SMALL)
    brevity_penalty = np.exp(np.minimum(1 - 1 / length_ratio, 0))
    return np.asarray(geometric_mean * brevity_penalty)


def _bleu_metric(order: int, quick: bool = False) -> Metric:
    return Metric(f"B-{order}", lambda corpus: corpus.bleu_counts, partial(_bleu, order=order), ("bleu",), quick)


def _meteor_counts(corpus: Corpus) -> np.ndarray:
    counts = java.Meteor.statistics(corpus.candidates, corpus.references)
    # A perfect match has no fragmentation, and METEOR leaves its one chunk out of a corpus's total.
    all_matched = (counts[:, MATCHED_WORDS] == counts[:, LENGTHS]).all(1)
    counts[all_matched & (counts[:, CHUNKS] == 1), CHUNKS] = 0
    return counts


def _meteor(sums: np.ndarray) -> np.ndarray:
    """As METEOR 1.5's own EVAL command."""
    matches = sums[..., MATCHES].reshape(*sums.shape[:-1], len(MATCH_WEIGHTS), 4)
    content_matches, function_matches = matches[..., :2], matches[..., 2:]
    weighted_matches = MATCH_WEIGHTS @ (DELTA * content_matches + (1 - DELTA) * function_matches)
    function_words = sums[..., FUNCTION_WORDS]
    weighted_lengths = DELTA * (sums[..., LENGTHS] - function_words) + (1 - DELTA) * function_words
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = weighted_matches / weighted_lengths
        precision, recall = shares[..., 0], shares[..., 1]
        harmonic_mean = 1 / ((1 - ALPHA) / precision + ALPHA / recall)
        fragmentation = sums[..., CHUNKS] / sums[..., MATCHED_WORDS].mean(-1)
        return np.asarray(np.nan_to_num(harmonic_mean * (1 - GAMMA * fragmentation**BETA)))


def rouge_l(candidate: str, references: Sequence[str]) -> float:
    """As pycocoevalcap's, with a faster longest common subsequence."""
    words, others = candidate.split(" "), [reference.split(" ") for reference in references]
    common = [LCSseq.similarity(words, other) for other in others]
    precision = max(common) / len(words)
    recall = max(length / len(other) for length, other in zip(common, others, strict=True))
    return (1 + RECALL_WEIGHT) * precision * recall / (recall + RECALL_WEIGHT * precision) if precision else 0.0


def _rouge(corpus: Corpus) -> np.ndarray:
    return with_count(np.array(list(map(rouge_l, corpus.candidates, corpus.references))))


def _cider(corpus: Corpus) -> np.ndarray:
    if not corpus.cider.has_weights():
        cause = "one pair is no corpus" if len(corpus.ids) == 1 else "all these pairs have the same references"
        raise CortexError(f"CIDEr weighs words by how rare they are among the pairs, and {cause}.")
    return with_count(corpus.cider.scores())


def _spice(corpus: Corpus) -> np.ndarray:
    return with_count(java.spice(corpus.candidates, corpus.references))


def _similarity(corpus: Corpus) -> np.ndarray:
    texts = list(set(chain(corpus.caption_texts, *corpus.reference_texts)))
    texts.sort(key=lambda text: (len(text), text))  # so that a batch needs little padding
    vectors = dict(zip(texts, extension("embedding", "sentences")(texts), strict=True))
    pairs = zip(corpus.caption_texts, corpus.reference_texts, strict=True)
    closest = [max(vectors[caption] @ vectors[text] for text in group) for caption, group in pairs]
    return with_count(np.array(closest, float))


# By label, in the order that tables show them.
METRICS = {
    "BLEU-1": _bleu_metric(1),
    "BLEU-2": _bleu_metric(2),
    "BLEU-3": _bleu_metric(3),
    "BLEU-4": _bleu_metric(4, quick=True),
    "METEOR": Metric("M", _meteor_counts, _meteor),
    "ROUGE-L": Metric("R", _rouge, options=("rouge",), quick=True),
    "CIDEr": Metric(
        "C", _cider, options=("cider-d",), quick=True, highest=1000, note="CIDEr is CIDEr-D, as in pycocoevalcap."
    ),
    "SPICE": Metric("S", _spice),
    "Similarity": Metric(
        "Sim",
        _similarity,
        note="Similarity is the cosine with the closest reference, in all-MiniLM-L6-v2's sentence embeddings.",
    ),
}
QUICK = tuple(label for label, metric in METRICS.items() if metric.quick)


def from_sums(label: str, sums: np.ndarray) -> np.ndarray:
    """Times 100, as in papers. What is not in METRICS is a share of pairs."""
    return 100 * (METRICS[label].formula if label in METRICS else mean)(sums)


def metrics_named(option: str) -> list[str]:
    """The labels that a value of --metrics asks for."""
    labels = []
    for name in (name.strip().lower() for name in option.split(",")):
        found = [label for label, metric in METRICS.items() if name in (label.lower(), *metric.options)]
        if not found:
            raise CortexError(f'--metrics: "{name}" is unknown. Choose from: bleu, {", ".join(METRICS).lower()}.')
        labels += found
    return list(dict.fromkeys(labels))
