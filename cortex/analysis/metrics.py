"""Caption metrics as sums of per-pair statistics, so that any slice or resample is a weighted sum. Scores are x100."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import islice

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.rouge.rouge import Rouge

from cortex.analysis import java, tokens
from cortex.analysis.cider import Cider
from cortex.errors import CortexError

METRICS = {"bleu": "BLEU-4", "meteor": "METEOR", "rouge": "ROUGE-L", "cider": "CIDEr", "spice": "SPICE"}
WITHOUT_JAVA = ("BLEU-4", "ROUGE-L", "CIDEr")
MAX_CAPTION = 2000  # characters

# METEOR 1.5's English parameters, and the weights of its exact, stem, synonym and paraphrase matches.
ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
MATCH_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])


class Scores:
    """One system's captions against their references."""

    def __init__(
        self, captions: Mapping[str, str], references: Mapping[str, Sequence[str]], use_java: bool = True
    ) -> None:
        self.ids = [pair_id for pair_id in references if pair_id in captions and references[pair_id]]
        if not self.ids:
            raise CortexError("No caption has a reference to be scored against.")
        groups = [(captions[pair_id], *references[pair_id]) for pair_id in self.ids]
        if long := [i for i, group in zip(self.ids, groups, strict=True) if max(map(len, group)) > MAX_CAPTION]:
            raise CortexError(f"Pair {long[0]}: a caption is longer than the limit of {MAX_CAPTION:,} characters.")
        texts = [text for group in groups for text in group]
        self.by_character = any(map(tokens.lacks_word_breaks, ([g[0] for g in groups], [g[1] for g in groups])))
        self.tokenizer, words = _tokenize(list(map(tokens.spaced_out, texts)) if self.by_character else texts, use_java)
        stream = iter(words)
        tokenised = [tuple(islice(stream, len(group))) for group in groups]
        self.candidates, self.references = [group[0] for group in tokenised], [group[1:] for group in tokenised]
        self.statistics: dict[str, np.ndarray] = {}  # (pairs, columns), by metric
        self.unavailable: dict[str, str] = {}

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
        if metric not in self.statistics or (mask is not None and not mask.any()):
            return None
        return float(from_sums(metric, self.statistics[metric][... if mask is None else mask].sum(0)))

    def per_pair(self, metric: str) -> np.ndarray:
        return from_sums(metric, self.statistics[metric])

    def cider_own_idf(self, mask: np.ndarray) -> float | None:
        """As the papers' code scores a slice: alone, with IDF from its own references."""
        return 100 * float(self.cider.scores(mask)[mask].mean()) if mask.sum() > 1 else None

    def on(self, ids: Sequence[str], metric: str) -> np.ndarray:
        """Statistics of just `ids`, in their order, as if no other pair had been scored."""
        place = {pair_id: row for row, pair_id in enumerate(self.ids)}
        rows = np.array([place[pair_id] for pair_id in ids])
        if metric == "CIDEr" and 1 < len(ids) < len(self.ids):
            return _with_count(self.cider.scores(np.isin(np.arange(len(self.ids)), rows)))[rows]
        return self.statistics[metric][rows]

    def _statistics(self, metric: str) -> np.ndarray:
        pairs = list(zip(self.candidates, self.references, strict=True))
        if metric == "CIDEr" and len(pairs) < 2:
            raise CortexError("CIDEr weighs words by how rare they are among the pairs, and one pair is no corpus.")
        if metric == "BLEU-4":
            cooked = [cook_test(said, cook_refs(wanted), "closest") for said, wanted in pairs]
            return np.array([[*c["correct"], *c["guess"], c["testlen"], c["reflen"]] for c in cooked], float)
        if metric == "METEOR":
            counts = java.Meteor.statistics(self.candidates, self.references)
            # A perfect match has no fragmentation, and METEOR leaves its one chunk out of a corpus's total.
            counts[(counts[:, 20] == 1) & (counts[:, 21:23] == counts[:, :2]).all(1), 20] = 0
            return counts
        if metric == "ROUGE-L":
            score = cache(lambda said, wanted: Rouge().calc_score([said], wanted))
            return _with_count(np.array([score(*pair) for pair in pairs]))
        return _with_count(self.cider.scores() if metric == "CIDEr" else java.spice(self.candidates, self.references))


def from_sums(metric: str, sums: np.ndarray) -> np.ndarray:
    """(..., columns) -> (...)."""
    if metric == "BLEU-4":
        precision = ((sums[..., :4] + 1e-15) / (sums[..., 4:8] + 1e-9)).prod(-1) ** 0.25
        ratio = (sums[..., 8] + 1e-15) / (sums[..., 9] + 1e-9)
        return np.asarray(100 * precision * np.exp(np.minimum(1 - 1 / ratio, 0)))
    if metric == "METEOR":
        # Columns: lengths and function words (each of candidate, reference), 4x4 matches, chunks, matched words.
        lengths, function, matches = sums[..., 0:2], sums[..., 2:4], sums[..., 4:20].reshape(*sums.shape[:-1], 4, 4)
        weighted = MATCH_WEIGHTS @ (DELTA * matches[..., :2] + (1 - DELTA) * matches[..., 2:])
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = weighted / (DELTA * (lengths - function) + (1 - DELTA) * function)
            mean = 1 / ((1 - ALPHA) / shares[..., 0] + ALPHA / shares[..., 1])
            return np.asarray(
                100 * np.nan_to_num(mean * (1 - GAMMA * (sums[..., 20] / sums[..., 21:23].mean(-1)) ** BETA))
            )
    return np.asarray(100 * sums[..., 0] / sums[..., 1])


def _with_count(scores: np.ndarray) -> np.ndarray:
    return np.stack([scores, np.ones_like(scores)], 1)


def _tokenize(texts: list[str], use_java: bool) -> tuple[str, list[str]]:
    if use_java:
        try:
            distinct = list(dict.fromkeys(texts))
            done = dict(zip(distinct, java.tokenize(distinct), strict=True))
            return "java", [done[text] for text in texts]
        except CortexError:
            pass  # the caller sees which tokenizer ran
    return "python", tokens.tokenize(texts)
