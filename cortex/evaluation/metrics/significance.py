"""95% intervals: the bootstrap over pairs for metrics, and Wilson's interval for shares."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from cortex.evaluation.metrics.per_pair import from_sums

RESAMPLES = 1000
RESAMPLES_AT_ONCE = 50  # bounds the memory of one product
Z_95 = 1.96
SMALLEST_LEAD = 0.05  # a smaller one is printed as 0.0
HIGHEST_CIDER, HIGHEST_SCORE = 1000.0, 100.0


class Run(Protocol):
    """One run of a method, as statistics that `from_sums` turns into scores. `Scores` is one."""

    ids: list[str]
    statistics: dict[str, np.ndarray]  # by metric: (pairs, columns)

    def on(self, ids: Sequence[str], metric: str) -> np.ndarray: ...


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Difference(NamedTuple):
    """The first method minus the second, on the pairs that both cover."""

    names: tuple[str, str]
    pairs: int
    by_metric: dict[str, Estimate]

    def leader(self, metric: str) -> str | None:
        difference = self.by_metric[metric]
        if difference.low >= SMALLEST_LEAD:
            return self.names[0]
        if difference.high <= -SMALLEST_LEAD:
            return self.names[1]
        return None

    @property
    def winner(self) -> str | None:
        """Only where every metric's interval favours the same method."""
        leaders = {self.leader(metric) for metric in self.by_metric}
        return leaders.pop() if len(leaders) == 1 else None

    @property
    def conclusion(self) -> str:
        return self.conclusion_with(str)

    def conclusion_with(self, title: Callable[[str], str]) -> str:
        """Each method is called `title(name)`."""
        if self.winner:
            return f"{title(self.winner)} is ahead on every metric."
        leads = []
        for name in self.names:
            metrics = [metric for metric in self.by_metric if self.leader(metric) == name]
            if metrics:
                leads.append(f"{title(name)} is ahead on {', '.join(metrics)}")
        return f"No overall winner: {'; '.join(leads) or 'every interval includes zero'}."


class _Draws(NamedTuple):
    value: float
    resampled: np.ndarray


def wilson(hits: int, count: int) -> Estimate:
    """In percent. Wilson (1927), "Probable inference, the law of succession, and statistical inference"."""
    if not count:
        return Estimate(math.nan, math.nan, math.nan)
    share = hits / count
    correction = Z_95**2 / count
    middle = (share + correction / 2) / (1 + correction)
    margin = math.sqrt(correction * share * (1 - share) + correction**2 / 4) / (1 + correction)
    return Estimate(100 * share, 100 * max(0, middle - margin), 100 * min(1, middle + margin))


def intervals(statistics: Mapping[str, np.ndarray], resamples: int = RESAMPLES) -> dict[str, Estimate]:
    """Of one run, by metric."""
    return {metric: _estimate(_run_draws(metric, table, resamples)) for metric, table in statistics.items()}


def method_intervals(runs: Sequence[Run], resamples: int = RESAMPLES) -> dict[str, Estimate]:
    """Of the runs' mean, on the pairs that all of them cover."""
    if len(runs) == 1:
        return intervals(runs[0].statistics, resamples)
    ids, metrics = _shared(runs)
    estimates = {}
    for metric in metrics:
        draws = _method_draws(runs, ids, metric, resamples, seed=0)
        estimates[metric] = _clipped(_estimate(draws), 0, _highest(metric))
    return estimates


def paired_difference(
    names: Sequence[str], first: Sequence[Run], second: Sequence[Run], resamples: int = RESAMPLES
) -> Difference | None:
    """Each side is one method's runs, and most often a single one."""
    ids, metrics = _shared([*first, *second])
    by_metric = {}
    for metric in metrics:
        ours = _method_draws(first, ids, metric, resamples, seed=0)
        theirs = _method_draws(second, ids, metric, resamples, seed=1)
        difference = _Draws(ours.value - theirs.value, ours.resampled - theirs.resampled)
        by_metric[metric] = _clipped(_estimate(difference), -_highest(metric), _highest(metric))
    return Difference((names[0], names[1]), len(ids), by_metric) if by_metric else None


def _shared(runs: Sequence[Run]) -> tuple[list[str], list[str]]:
    """The pairs that all runs cover, and the metrics that all have on them."""
    ids = sorted(set.intersection(*(set(run.ids) for run in runs)))
    metrics = [metric for metric in runs[0].statistics if all(metric in run.statistics for run in runs)]
    return ids, metrics if ids else []


def _method_draws(runs: Sequence[Run], ids: Sequence[str], metric: str, resamples: int, seed: int) -> _Draws:
    """A bootstrap over a few runs gives too narrow an interval, so their spread is drawn from Student's t."""
    draws = [_run_draws(metric, run.on(ids, metric), resamples) for run in runs]
    if len(runs) == 1:
        return draws[0]
    values = np.array([run.value for run in draws])
    standard_error = values.std(ddof=1) / math.sqrt(len(runs))
    between_runs = standard_error * np.random.default_rng(seed).standard_t(len(runs) - 1, resamples)
    between_pairs = np.mean([run.resampled for run in draws], axis=0)
    return _Draws(float(values.mean()), between_pairs + between_runs)


def _run_draws(metric: str, statistics: np.ndarray, resamples: int) -> _Draws:
    counts = _resample_counts(len(statistics), resamples)
    starts = range(0, resamples, RESAMPLES_AT_ONCE)
    sums = np.concatenate([counts[start : start + RESAMPLES_AT_ONCE] @ statistics for start in starts])
    return _Draws(float(from_sums(metric, statistics.sum(0))), from_sums(metric, sums))


@lru_cache(maxsize=1)
def _resample_counts(pairs: int, resamples: int) -> np.ndarray:
    """(resamples, pairs): how often each pair is drawn. Equal sizes get equal draws, which pairs two methods."""
    random = np.random.default_rng(0)
    counts = np.empty((resamples, pairs), np.uint8)
    for row in counts:
        row[:] = np.bincount(random.integers(pairs, size=pairs), minlength=pairs)
    return counts


def _estimate(draws: _Draws) -> Estimate:
    low, high = np.percentile(draws.resampled, (2.5, 97.5)).tolist()
    return Estimate(draws.value, low, high)


def _highest(metric: str) -> float:
    return HIGHEST_CIDER if metric == "CIDEr" else HIGHEST_SCORE


def _clipped(estimate: Estimate, lowest: float, highest: float) -> Estimate:
    """Student's t for two runs has tails that pass any possible score."""
    low = max(estimate.low, min(lowest, estimate.value))
    return Estimate(estimate.value, low, min(estimate.high, highest))
