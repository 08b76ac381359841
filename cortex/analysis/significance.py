"""95% intervals: the bootstrap over pairs for metrics, Wilson's for shares."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cortex.analysis.metrics import Scores, from_sums

RESAMPLES = 1000
VISIBLE = 0.05  # a smaller lead is printed as 0.0, and is no lead


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def wilson(hits: int, count: int) -> Estimate:
    """In percent."""
    if not count:
        return Estimate(math.nan, math.nan, math.nan)
    share, z2 = hits / count, 1.96**2 / count
    middle, half = (share + z2 / 2) / (1 + z2), math.sqrt(z2 * share * (1 - share) + z2 * z2 / 4) / (1 + z2)
    return Estimate(100 * share, 100 * max(0, middle - half), 100 * min(1, middle + half))


def resampled(statistics: Mapping[str, np.ndarray], resamples: int = RESAMPLES) -> dict[str, np.ndarray]:
    """Each metric on each resample. Tables of equal length get the same resamples, which is what pairs them."""
    if not statistics:
        return {}
    chunks = [
        {metric: from_sums(metric, weights @ table) for metric, table in statistics.items()}
        for weights in _weights(len(next(iter(statistics.values()))), resamples)
    ]
    return {metric: np.concatenate([chunk[metric] for chunk in chunks]) for metric in statistics}


def intervals(statistics: Mapping[str, np.ndarray], resamples: int = RESAMPLES) -> dict[str, Estimate]:
    draws = resampled(statistics, resamples)
    return {metric: _estimate(from_sums(metric, table.sum(0)), draws[metric]) for metric, table in statistics.items()}


class Difference(NamedTuple):
    """First system minus second, on the pairs that both cover."""

    names: tuple[str, str]
    pairs: int
    by_metric: dict[str, Estimate]

    def leader(self, metric: str) -> str | None:
        _, low, high = self.by_metric[metric]
        return self.names[0] if low >= VISIBLE else self.names[1] if high <= -VISIBLE else None

    @property
    def winner(self) -> str | None:
        """Only where every metric's interval favours the same system."""
        leaders = {self.leader(metric) for metric in self.by_metric}
        return leaders.pop() if len(leaders) == 1 else None

    @property
    def conclusion(self) -> str:
        return self.conclusion_with(str)

    def conclusion_with(self, title: Callable[[str], str]) -> str:
        """Where systems go by `title(name)`."""
        if self.winner:
            return f"{title(self.winner)} is ahead on every metric."
        leads = [(name, [m for m in self.by_metric if self.leader(m) == name]) for name in self.names]
        clear = "; ".join(f"{title(name)} is ahead on {', '.join(metrics)}" for name, metrics in leads if metrics)
        return f"No overall winner: {clear or 'every interval includes zero'}."


def paired_difference(
    names: Sequence[str], first: Sequence[Scores], second: Sequence[Scores], resamples: int = RESAMPLES
) -> Difference | None:
    """Each side is one method's runs, and most often a single one."""
    ids, metrics = _shared([*first, *second])
    if not ids or not metrics:
        return None
    a, b = (_method_draws(runs, ids, metrics, resamples, side) for side, runs in enumerate((first, second)))
    by_metric = {m: _estimate(a[m][0] - b[m][0], a[m][1] - b[m][1]) for m in metrics}
    return Difference((names[0], names[1]), len(ids), by_metric)


def method_intervals(runs: Sequence[Scores], resamples: int = RESAMPLES) -> dict[str, Estimate]:
    """Of the runs' mean, on the pairs that all of them cover."""
    ids, metrics = _shared(runs)
    return {m: _estimate(*found) for m, found in _method_draws(runs, ids, metrics, resamples, 0).items()} if ids else {}


def _shared(runs: Sequence[Scores]) -> tuple[list[str], list[str]]:
    ids = sorted(set.intersection(*(set(run.ids) for run in runs)))
    return ids, [metric for metric in runs[0].statistics if all(metric in run.statistics for run in runs)]


def _method_draws(
    runs: Sequence[Scores], ids: Sequence[str], metrics: Sequence[str], resamples: int, seed: int
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By metric, the runs' mean and its resamples.

    A bootstrap over a handful of runs is too sure of itself, so their spread enters through Student's t instead.
    """
    tables = [{metric: run.on(ids, metric) for metric in metrics} for run in runs]
    draws = [resampled(table, resamples) for table in tables]
    by_seed = np.random.default_rng(seed).standard_t(len(runs) - 1, resamples) if len(runs) > 1 else 0
    found = {}
    for metric in metrics:
        values = np.array([from_sums(metric, table[metric].sum(0)) for table in tables])
        error = values.std(ddof=1) / math.sqrt(len(runs)) if len(runs) > 1 else 0
        found[metric] = values.mean(), np.mean([run[metric] for run in draws], 0) + error * by_seed
    return found


def _estimate(value: np.ndarray, draws: np.ndarray) -> Estimate:
    return Estimate(float(value), *np.percentile(draws, (2.5, 97.5)).tolist())


def _weights(pairs: int, resamples: int) -> Iterator[np.ndarray]:
    """(resamples, pairs) counts, a hundred rows at a time."""
    rng = np.random.default_rng(0)
    for start in range(0, resamples, 100):
        rows = range(min(100, resamples - start))
        yield np.array([np.bincount(rng.integers(pairs, size=pairs), minlength=pairs) for _ in rows], float)
