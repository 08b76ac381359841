"""Lays out the experiments' results, with intervals, beside the published figures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cortex.analysis.metrics import Scores, from_sums
from cortex.analysis.published import Row
from cortex.analysis.significance import Estimate, intervals
from cortex.clevr.judge import judge
from cortex.clevr.training.evaluation import Outcome
from cortex.clevr.truth import graph_of
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset
from cortex.export.tables import format_table


@dataclass(frozen=True)
class Variant:
    label: str
    config: str
    published: Row | None
    against: str | None = None  # the row that its differences are from
    settings: dict[str, Any] = field(default_factory=dict)
    seeds: int = 1
    steps: int = 600


def tabulate(variants: Sequence[Variant], outcomes: dict[str, list[Outcome]], test: Dataset) -> str:
    """Three Markdown tables: scores, differences and maps. `outcomes` has each variant's seeds, by label."""
    statistics = {label: [_statistics(run.captions, test) for run in runs] for label, runs in outcomes.items()}
    scores = [
        ["System", "Steps", "Seeds", "Changes right", "No change right", "BLEU-4", "CIDEr", "Published BLEU-4 / CIDEr"]
    ]
    differences = [["System", "Minus", "Changes right", "CIDEr", "Published CIDEr"]]
    maps = [["System", "Change map points right (chance)", "Static map points right (chance)"]]
    published = {variant.label: variant.published for variant in variants}
    for variant in variants:
        runs, theirs = statistics[variant.label], variant.published
        pooled = intervals({measure: np.sum([run[measure] for run in runs], 0) for measure in runs[0]})
        each = ", ".join(f"{from_sums('changes', run['changes'].sum(0)):.1f}" for run in runs)
        seeds = f"{len(runs)} ({each})" if len(runs) > 1 else "1"
        scores.append(
            [
                variant.label,
                f"{variant.steps:,}",
                seeds,
                *map(_interval, pooled.values()),
                f"{theirs[0]} / {theirs[3]}" if theirs else "",
            ]
        )
        if variant.against:
            # The same seeds on both sides, so that the first batches and the pairs are shared.
            gaps = _difference(runs, statistics[variant.against][: len(runs)])
            base = published[variant.against]
            gap = f"{theirs[3] - base[3]:+.1f}" if theirs and base and theirs[3] and base[3] else ""
            differences.append([variant.label, variant.against, *(_interval(g, "+") for g in gaps.values()), gap])
        pointing = [run.pointing for run in outcomes[variant.label]]
        shares = [
            100 * np.mean([run[kind] for run in pointing], 0) if kind in pointing[0] else None
            for kind in ("change", "static")
        ]
        maps.append([variant.label, *("" if share is None else f"{share[0]:.1f} ({share[1]:.1f})" for share in shares)])
    return "\n".join(format_table(rows, "markdown", len(rows[0])) for rows in (scores, differences, maps))


def _statistics(captions: dict[str, str], test: Dataset) -> dict[str, np.ndarray]:
    """Per-pair tables whose sums give each measure."""
    scores = Scores(captions, {pair.id: pair.references for pair in test.pairs}, use_java=False)
    right = np.array([judge(captions[pair.id], graph=graph_of(test, pair)).is_right for pair in test.pairs])
    changed = np.array([pair.change_type != NO_CHANGE for pair in test.pairs])
    shares = {
        name: np.stack([right & mask, mask], 1).astype(float)
        for name, mask in (("changes", changed), ("same", ~changed))
    }
    return shares | scores.compute(("BLEU-4", "CIDEr")).statistics


def _difference(first: Sequence[dict[str, np.ndarray]], second: Sequence[dict[str, np.ndarray]]) -> dict[str, Estimate]:
    tables = {}
    for measure in ("changes", "CIDEr"):
        a, b = (np.sum([run[measure] for run in runs], 0) for runs in (first, second))
        tables[measure] = np.stack([a[:, 0] - b[:, 0], a[:, 1]], 1)
    return intervals(tables)


def _interval(estimate: Estimate, sign: str = "") -> str:
    return f"{estimate.value:{sign}.1f} ({estimate.low:{sign}.1f} to {estimate.high:{sign}.1f})"
