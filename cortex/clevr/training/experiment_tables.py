"""Lays out the experiments' results, with intervals, beside the published figures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cortex.clevr.judge import judge
from cortex.clevr.training.evaluation import Evaluation
from cortex.clevr.truth import graph_of
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset
from cortex.evaluation.metrics.bootstrap import ScoredRun, intervals, paired_difference
from cortex.evaluation.metrics.corpus import Corpus
from cortex.evaluation.metrics.published import Row
from cortex.evaluation.metrics.significance import Estimate
from cortex.export.tables.table import Cell, Table, format_tables

CIDER = 3  # its place in a published row


@dataclass(frozen=True)
class Variant:
    label: str
    config: str
    published: Row | None
    against: str | None = None  # the row that its differences are from
    settings: dict[str, Any] = field(default_factory=dict)
    seeds: int = 1


def tabulate(variants: Sequence[Variant], results: dict[str, list[Evaluation]], test: Dataset) -> str:
    """Two Markdown tables: scores and differences. `results` has each variant's seeds, by label."""
    runs = {label: [_scored(seed.captions, test) for seed in seeds] for label, seeds in results.items()}
    published = {variant.label: variant.published for variant in variants}
    scores = [["System", "Changes right, by seed", "No change right", "CIDEr", "Change map", "Static map"]]
    differences: list[list[object]] = [
        ["System", "Minus", "Changes right", "No change right", "CIDEr", "Published CIDEr"]
    ]
    for variant in variants:
        label, base = variant.label, variant.against
        means = intervals(runs[label])
        by_seed = ", ".join(f"{run.score('changes'):.1f}" for run in runs[label])
        maps = [_pointing(results[label], kind) for kind in ("change", "static")]
        scores.append([label, by_seed, f"{means['same'].value:.1f}", f"{means['CIDEr'].value:.1f}", *maps])
        if base:
            difference = paired_difference(runs[label], runs[base])
            gaps = [_signed(difference.by_metric[measure]) for measure in ("changes", "same", "CIDEr")]
            differences.append([label, base, *gaps, _published_gap(published[label], published[base])])
    return format_tables([Table.of("", lines) for lines in (scores, differences)], "markdown", intervals=True)


def _scored(captions: dict[str, str], test: Dataset) -> ScoredRun:
    right = np.array([judge(captions[pair.id], graph=graph_of(test, pair)).is_right for pair in test.pairs])
    changed = np.array([pair.change_type != NO_CHANGE for pair in test.pairs])
    run = ScoredRun.of(Corpus(captions, {pair.id: pair.references for pair in test.pairs}), ["CIDEr"])
    run.statistics["changes"] = np.stack([right & changed, changed], 1).astype(float)
    run.statistics["same"] = np.stack([right & ~changed, ~changed], 1).astype(float)
    return run


def _pointing(seeds: Sequence[Evaluation], kind: str) -> str:
    if kind not in seeds[0].pointing:
        return ""
    return f"{100 * np.mean([seed.pointing[kind][0] for seed in seeds]):.1f}"


def _published_gap(row: Row | None, base: Row | None) -> str:
    ours, theirs = row and row[CIDER], base and base[CIDER]
    return f"{ours - theirs:+.1f}" if ours and theirs else ""


def _signed(estimate: Estimate) -> Cell:
    return Cell(estimate.value, (estimate.low, estimate.high), signed=True)
