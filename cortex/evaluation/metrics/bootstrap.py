"""95% intervals from the bootstrap over pairs, and the one rule for "ahead"."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from cortex.errors import CortexError
from cortex.evaluation.metrics.corpus import Corpus
from cortex.evaluation.metrics.registry import METRICS, from_sums, with_count
from cortex.evaluation.metrics.significance import Estimate

RESAMPLES = 1000
RESAMPLES_AT_ONCE = 50  # bounds the memory of one product
FEWEST_PAIRS = 30  # on fewer, the bootstrap's interval is too narrow to be trusted
SMALLEST_LEAD = 0.005  # a smaller one is printed as 0.00
AHEAD_NOTE = (
    f"A system is ahead of another if the 95% interval of their difference, on at least {FEWEST_PAIRS} pairs "
    "that both cover, is above zero."
)


class ScoredRun:
    """One run of a method: by metric, a row of statistics for each pair."""

    def __init__(self, ids: Sequence[str], statistics: dict[str, np.ndarray], corpus: Corpus | None = None) -> None:
        self.ids, self.statistics, self.corpus = list(ids), statistics, corpus
        self.unavailable: dict[str, str] = {}  # by metric, why it did not run

    @classmethod
    def of(cls, corpus: Corpus, metrics: Iterable[str]) -> ScoredRun:
        """A metric that cannot run leaves its reason in `unavailable`, and the others go on."""
        run = cls(corpus.ids, {}, corpus)
        for metric in metrics:
            try:
                run.statistics[metric] = METRICS[metric].statistics(corpus)
            except CortexError as error:
                run.unavailable[metric] = str(error)
        return run

    @classmethod
    def of_hits(cls, name: str, hits: Mapping[str, bool]) -> ScoredRun:
        """The percentage of pairs that are hits, as a metric."""
        return cls(list(hits), {name: with_count(np.fromiter(hits.values(), float))})

    def score(self, metric: str) -> float | None:
        """None without pairs, or for a metric that did not run."""
        if metric not in self.statistics or not self.ids:
            return None
        return float(from_sums(metric, self.statistics[metric].sum(0)))

    def per_pair(self, metric: str) -> dict[str, float]:
        return dict(zip(self.ids, from_sums(metric, self.statistics[metric]).tolist(), strict=True))

    def on(self, pairs: Collection[str], alone: bool = False) -> ScoredRun:
        """Just these pairs. With `alone`, CIDEr's IDF is theirs too, as if no other pair had been scored."""
        kept = np.array([pair_id in pairs for pair_id in self.ids], bool)
        if kept.all():
            return self
        statistics = {metric: rows[kept] for metric, rows in self.statistics.items()}
        if alone and self.corpus and "CIDEr" in statistics:
            del statistics["CIDEr"]
            if self.corpus.cider.has_weights(kept):
                statistics["CIDEr"] = with_count(self.corpus.cider.scores(kept)[kept])
        return ScoredRun([pair_id for pair_id in self.ids if pair_id in pairs], statistics)

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        """By metric, its score in each resample."""
        counts, tables = _resample_counts(len(self.ids)), list(self.statistics.values())
        joined = np.hstack(tables)
        starts = range(0, RESAMPLES, RESAMPLES_AT_ONCE)
        sums = np.concatenate([counts[start : start + RESAMPLES_AT_ONCE] @ joined for start in starts])
        parts = np.hsplit(sums, np.cumsum([table.shape[1] for table in tables[:-1]], dtype=int))
        return {metric: from_sums(metric, part) for metric, part in zip(self.statistics, parts, strict=True)}


Method = Sequence[ScoredRun]  # its runs, most often a single one; all list their pairs in the dataset's order


class Difference(NamedTuple):
    """One method minus another, on the pairs that both cover."""

    pairs: int
    by_metric: dict[str, Estimate]

    def lead(self, metric: str) -> int:
        """1 where the first method is ahead, -1 where the second is, else 0."""
        if self.pairs < FEWEST_PAIRS or metric not in self.by_metric:
            return 0
        _, low, high = self.by_metric[metric]
        return (low >= SMALLEST_LEAD) - (high <= -SMALLEST_LEAD)


def intervals(method: Method) -> dict[str, Estimate]:
    """By metric: the mean of the runs, on the pairs that all of them cover."""
    runs, metrics = _on_shared_pairs(method)
    return {metric: _estimate(*_draws(runs, metric, seed=0), metric, signed=False) for metric in metrics}


def paired_difference(first: Method, second: Method) -> Difference:
    runs, metrics = _on_shared_pairs([*first, *second])
    by_metric = {}
    for metric in metrics:
        ours, our_draws = _draws(runs[: len(first)], metric, seed=0)
        theirs, their_draws = _draws(runs[len(first) :], metric, seed=1)
        by_metric[metric] = _estimate(ours - theirs, our_draws - their_draws, metric, signed=True)
    return Difference(len(runs[0].ids), by_metric)


def _on_shared_pairs(runs: Sequence[ScoredRun]) -> tuple[list[ScoredRun], list[str]]:
    """The runs on the pairs that all cover, and the metrics that all have there."""
    shared = set.intersection(*(set(run.ids) for run in runs))
    runs = [run.on(shared, alone=True) for run in runs]
    metrics = [metric for metric in runs[0].statistics if all(metric in run.statistics for run in runs)]
    return runs, metrics if shared else []


def _draws(runs: Method, metric: str, seed: int) -> tuple[float, np.ndarray]:
    """The runs' mean, and its value in each resample."""
    scores = np.array([run.score(metric) for run in runs])
    draws = np.mean([run.resampled[metric] for run in runs], axis=0)
    if len(runs) > 1:  # a bootstrap over a few runs is too narrow, so their spread is drawn from Student's t
        standard_error = scores.std(ddof=1) / math.sqrt(len(runs))
        draws += standard_error * np.random.default_rng(seed).standard_t(len(runs) - 1, RESAMPLES)
    return float(scores.mean()), draws


def _estimate(value: float, draws: np.ndarray, metric: str, signed: bool) -> Estimate:
    """Cut at the metric's range, since Student's t for two runs has tails that pass any possible score."""
    highest = METRICS[metric].highest if metric in METRICS else 100.0
    lowest = -highest if signed else min(value, 0.0)
    low, high = np.percentile(draws, (2.5, 97.5)).clip(lowest, highest).tolist()
    return Estimate(value, low, high)


@lru_cache(maxsize=1)
def _resample_counts(pairs: int) -> np.ndarray:
    """(resamples, pairs): how often each pair is drawn. Equal sizes get equal draws, which pairs two methods."""
    random = np.random.default_rng(0)
    counts = np.empty((RESAMPLES, pairs), np.uint8)
    for row in counts:
        row[:] = np.bincount(random.integers(pairs, size=pairs), minlength=pairs)
    return counts
