"""95% intervals: the bootstrap over pairs for metrics, Wilson's for shares."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cortex.analysis.metrics import Scores, from_sums

RESAMPLES = 1000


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
        return self.names[0] if low > 0 else self.names[1] if high < 0 else None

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
    names: Sequence[str], first: Scores, second: Scores, resamples: int = RESAMPLES
) -> Difference | None:
    ids = sorted(set(first.ids) & set(second.ids))
    metrics = [metric for metric in first.statistics if metric in second.statistics]
    if not ids or not metrics:
        return None
    tables = [{metric: scores.on(ids, metric) for metric in metrics} for scores in (first, second)]
    a, b = (resampled(table, resamples) for table in tables)
    by_metric = {
        m: _estimate(from_sums(m, tables[0][m].sum(0)) - from_sums(m, tables[1][m].sum(0)), a[m] - b[m])
        for m in metrics
    }
    return Difference((names[0], names[1]), len(ids), by_metric)


def _estimate(value: np.ndarray, draws: np.ndarray) -> Estimate:
    return Estimate(float(value), *np.percentile(draws, (2.5, 97.5)).tolist())


def _weights(pairs: int, resamples: int) -> Iterator[np.ndarray]:
    """(resamples, pairs) counts, a hundred rows at a time."""
    rng = np.random.default_rng(0)
    for start in range(0, resamples, 100):
        rows = range(min(100, resamples - start))
        yield np.array([np.bincount(rng.integers(pairs, size=pairs), minlength=pairs) for _ in rows], float)
