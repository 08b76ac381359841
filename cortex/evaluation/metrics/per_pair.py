"""Caption metrics as sums of per-pair statistics, so that any slice or resample is a weighted sum. Scores are x100."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice

import numpy as np

from cortex.errors import CortexError
from cortex.evaluation.metrics import java, tokens
from cortex.evaluation.metrics.cider import Cider
from cortex.evaluation.metrics.ngrams import bleu_counts
from cortex.evaluation.metrics.rouge import rouge_l
from cortex.extensions import extension
from cortex.plurals import counted, some

BLEU_ORDERS = {"BLEU-1": 1, "BLEU-2": 2, "BLEU-3": 3, "BLEU-4": 4}
# Every metric's label, by its name on the command line, in the order that tables show them.
METRICS = {label.lower(): label for label in BLEU_ORDERS}
METRICS |= {"meteor": "METEOR", "rouge": "ROUGE-L", "cider": "CIDEr", "spice": "SPICE", "similarity": "Similarity"}
WITHOUT_JAVA = ("BLEU-4", "ROUGE-L", "CIDEr")
# What a table must say under a metric whose label is not enough.
METRIC_NOTES = {
    "CIDEr": "CIDEr is CIDEr-D, as in pycocoevalcap.",
    "Similarity": "Similarity is the cosine with the closest reference, in all-MiniLM-L6-v2's sentence embeddings.",
}
MAX_CAPTION = 10_000  # characters; a longer caption is cut
MAX_REFERENCE = 2000  # characters; a longer reference is refused

# The columns of BLEU's statistics, and pycocoevalcap's guards against dividing by zero.
MATCHED_GRAMS, ALL_GRAMS, CAPTION_LENGTH, REFERENCE_LENGTH = slice(0, 4), slice(4, 8), 8, 9
TINY, SMALL = 1e-15, 1e-9

# METEOR 1.5's English parameters, and the weights of its exact, stem, synonym and paraphrase matches.
ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
MATCH_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])
# The columns of its statistics. A pair of columns is for the caption and the reference.
LENGTHS, FUNCTION_WORDS, MATCHES, CHUNKS, MATCHED_WORDS = slice(0, 2), slice(2, 4), slice(4, 20), 20, slice(21, 23)


class Scores:
    """One system's captions against their references."""

    def __init__(
        self, captions: Mapping[str, str], references: Mapping[str, Sequence[str]], use_java: bool = True
    ) -> None:
        self.ids = [pair_id for pair_id in references if pair_id in captions and references[pair_id]]
        if not self.ids:
            raise CortexError("No caption has a reference to be scored against.")
        for pair_id in self.ids:
            if max(map(len, references[pair_id])) > MAX_REFERENCE:
                raise CortexError(f"Pair {pair_id}: a reference passes the limit of {MAX_REFERENCE:,} characters.")
        self._cut = [pair_id for pair_id in self.ids if len(captions[pair_id]) > MAX_CAPTION]
        self._caption_texts = [captions[pair_id][:MAX_CAPTION] for pair_id in self.ids]
        self._reference_texts = [references[pair_id] for pair_id in self.ids]

        first_references = [group[0] for group in self._reference_texts]
        self.by_character = tokens.lacks_word_breaks(self._caption_texts) or tokens.lacks_word_breaks(first_references)
        texts = [*self._caption_texts, *(text for group in self._reference_texts for text in group)]
        if self.by_character:
            texts = list(map(tokens.spaced_out, texts))
        self.tokenizer, tokenized = _tokenize(texts, use_java)
        stream = map(sys.intern, tokenized)  # so that all systems share one copy of the references
        self.candidates = list(islice(stream, len(self.ids)))
        self.references = [tuple(islice(stream, len(group))) for group in self._reference_texts]

        self.statistics: dict[str, np.ndarray] = {}  # (pairs, columns), by metric
        self.unavailable: dict[str, str] = {}  # by metric, why it did not run

    @property
    def warnings(self) -> list[str]:
        """About this system's captions."""
        warnings = []
        if self._cut:
            warnings.append(
                f"Only the first {MAX_CAPTION:,} characters of {counted(len(self._cut), 'caption')} "
                f"are scored: {some(self._cut)}."
            )
        captions = zip(self.ids, self._caption_texts, strict=True)
        wordless = [pair_id for pair_id, text in captions if not any(map(str.isalnum, text))]
        if wordless:
            warnings.append(f"{len(wordless):,} of {counted(len(self.ids), 'caption')} hold no word: {some(wordless)}.")
        return warnings

    @cached_property
    def cider(self) -> Cider:
        return Cider(self.candidates, self.references)

    def compute(self, metrics: Iterable[str]) -> Scores:
        """A metric that cannot run leaves its reason in `unavailable`, and the others go on."""
        for metric in metrics:
            try:
                self.statistics[metric] = self._statistics(metric)
            except CortexError as error:
                self.unavailable[metric] = str(error)
        return self

    def corpus(self, metric: str, mask: np.ndarray | None = None) -> float | None:
        """None for an empty slice, or a metric that did not run. CIDEr keeps the IDF of all pairs."""
        if metric not in self.statistics:
            return None
        rows = self.statistics[metric] if mask is None else self.statistics[metric][mask]
        return float(from_sums(metric, rows.sum(0))) if len(rows) else None

    def per_pair(self, metric: str) -> np.ndarray:
        return from_sums(metric, self.statistics[metric])

    def cider_own_idf(self, mask: np.ndarray) -> float | None:
        """As the papers' code scores a slice: alone, with IDF from its own references."""
        return 100 * float(self.cider.scores(mask)[mask].mean()) if self.cider.has_weights(mask) else None

    def on(self, ids: Sequence[str], metric: str) -> np.ndarray:
        """Statistics of just `ids`, in their order, as if no other pair had been scored."""
        row_of = {pair_id: row for row, pair_id in enumerate(self.ids)}
        rows = np.array([row_of[pair_id] for pair_id in ids])
        if metric == "CIDEr" and len(ids) < len(self.ids):
            mask = np.isin(np.arange(len(self.ids)), rows)
            if self.cider.has_weights(mask):
                return _with_count(self.cider.scores(mask))[rows]
        return self.statistics[metric][rows]

    def _statistics(self, metric: str) -> np.ndarray:
        if metric in BLEU_ORDERS:
            return self._bleu_counts
        if metric == "METEOR":
            return self._meteor_counts()
        mean_of = {"ROUGE-L": self._rouge, "CIDEr": self._cider, "SPICE": self._spice, "Similarity": self._similarity}
        return _with_count(mean_of[metric]())

    @cached_property
    def _bleu_counts(self) -> np.ndarray:
        return bleu_counts(self.cider.references, self.cider.candidates)

    def _meteor_counts(self) -> np.ndarray:
        counts = java.Meteor.statistics(self.candidates, self.references)
        # A perfect match has no fragmentation, and METEOR leaves its one chunk out of a corpus's total.
        all_matched = (counts[:, MATCHED_WORDS] == counts[:, LENGTHS]).all(1)
        counts[all_matched & (counts[:, CHUNKS] == 1), CHUNKS] = 0
        return counts

    def _rouge(self) -> np.ndarray:
        return np.array(list(map(rouge_l, self.candidates, self.references)))

    def _cider(self) -> np.ndarray:
        if not self.cider.has_weights():
            cause = "one pair is no corpus" if len(self.ids) == 1 else "all these pairs have the same references"
            raise CortexError(f"CIDEr weighs words by how rare they are among the pairs, and {cause}.")
        return self.cider.scores()

    def _spice(self) -> np.ndarray:
        return java.spice(self.candidates, self.references)

    def _similarity(self) -> np.ndarray:
        texts = list({*self._caption_texts, *(text for group in self._reference_texts for text in group)})
        texts.sort(key=lambda text: (len(text), text))  # so that a batch needs little padding
        vectors = dict(zip(texts, extension("embedding", "sentences")(texts), strict=True))
        pairs = zip(self._caption_texts, self._reference_texts, strict=True)
        return np.array([max(vectors[caption] @ vectors[text] for text in group) for caption, group in pairs], float)


def from_sums(metric: str, sums: np.ndarray) -> np.ndarray:
    """(..., columns) -> (...)."""
    if metric in BLEU_ORDERS:
        return np.asarray(100 * _bleu(sums, BLEU_ORDERS[metric]))
    if metric == "METEOR":
        return np.asarray(100 * _meteor(sums))
    return np.asarray(100 * sums[..., 0] / sums[..., 1])


def _bleu(sums: np.ndarray, order: int) -> np.ndarray:
    """As pycocoevalcap's BleuScorer."""
    precisions = (sums[..., MATCHED_GRAMS] + TINY) / (sums[..., ALL_GRAMS] + SMALL)
    geometric_mean = precisions[..., :order].prod(-1) ** (1 / order)
    length_ratio = (sums[..., CAPTION_LENGTH] + TINY) / (sums[..., REFERENCE_LENGTH] + SMALL)
    brevity_penalty = np.exp(np.minimum(1 - 1 / length_ratio, 0))
    return np.asarray(geometric_mean * brevity_penalty)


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


def _with_count(scores: np.ndarray) -> np.ndarray:
    """The statistics of a metric that is a mean over pairs."""
    return np.stack([scores, np.ones_like(scores)], 1)


def _tokenize(texts: list[str], use_java: bool) -> tuple[str, list[str]]:
    """Which tokenizer ran, and its output."""
    if use_java:
        with suppress(CortexError):
            distinct = list(dict.fromkeys(texts))
            tokenized = dict(zip(distinct, java.tokenize(distinct), strict=True))
            return "java", [tokenized[text] for text in texts]
    return "python", tokens.tokenize(texts)
