"""Lays out the experiments' results, with intervals, beside the published figures."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cortex.clevr.judge import judge
from cortex.clevr.training.evaluation import Evaluation
from cortex.clevr.truth import graph_of
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset
from cortex.data.inputs import InputPair
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.metrics.bootstrap import ScoredRun, intervals, paired_difference
from cortex.evaluation.metrics.corpus import Corpus
from cortex.evaluation.metrics.published import Row
from cortex.evaluation.metrics.significance import Estimate
from cortex.evaluation.probes.distractors import distracted
from cortex.explanation import System
from cortex.export.tables.table import Cell, Table, format_tables

CIDER = 3  # its place in a published row
DISTRACTED_PAIRS = 400  # each new viewpoint is rendered, which is slow
DISTRACTIONS = {
    "As it is": ("light", 1),
    "Light x0.4": ("light", 0.4),
    "Light x0.25": ("light", 0.25),
    "Camera turned 10°": ("view", 10),
    "Camera turned 20°": ("view", 20),
}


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


def distractor_table(systems: Mapping[str, System], test: Dataset) -> str:
    """Percent right, changed and unchanged pairs together, when the after image is lit or seen in another way."""
    pairs = test.pairs[:DISTRACTED_PAIRS]
    right = np.zeros((len(systems), len(DISTRACTIONS)))
    for pair in pairs:
        inputs, truth = InputPair.of(pair), Truth.of(test, pair)
        shown, truths = zip(*(distracted(inputs, truth, *how) for how in DISTRACTIONS.values()), strict=True)
        for row, system in enumerate(systems.values()):
            captions = system.caption(shown)
            right[row] += [now.judge(caption).is_right for now, caption in zip(truths, captions, strict=True)]
    rows = [[label, *(100 * hits / len(pairs)).tolist()] for label, hits in zip(systems, right, strict=True)]
    return format_tables([Table.of("", [["System", *DISTRACTIONS], *rows])], "markdown")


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
