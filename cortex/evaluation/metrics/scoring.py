"""Scores of several systems on a dataset, sliced as the papers report them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev
from typing import Any

import numpy as np

from cortex.data.changes import CHANGE_TYPES, NO_CHANGE, PAIR_TYPES, SOME_CHANGE
from cortex.data.dataset import Dataset
from cortex.data.predictions.files import LEAK, Predictions
from cortex.errors import CortexError
from cortex.evaluation.judges.free_text.judge import change_types
from cortex.evaluation.metrics.old_floor import FLOOR, Floor, best_constant
from cortex.evaluation.metrics.per_pair import Scores
from cortex.evaluation.metrics.significance import (
    RESAMPLES,
    Difference,
    Estimate,
    Run,
    method_intervals,
    paired_difference,
)

TOTAL, SEMANTIC = "total", "semantic change"
RIGHT = "Right %"
OWN_IDF = "CIDEr (slice IDF)"
IDF_NOTE = f"CIDEr uses the IDF of all scored pairs; {OWN_IDF} scores each slice alone, as the papers' code does."
Summary = dict[str, dict[str, Any]]  # by method: what `cortex score --json` prints
Title = Callable[[str], str]


class Slices:
    """The papers' parts of a split: the changed pairs, and each type of change."""

    def __init__(self, dataset: Dataset, scored: Collection[str]) -> None:
        self.types: Mapping[str, str | None] = {pair.id: pair.change_type for pair in dataset.pairs}
        if not dataset.types:
            self.types = change_types([dataset.by_id[pair_id] for pair_id in scored])
        present = set(filter(None, self.types.values()))
        usual = PAIR_TYPES if present & set(CHANGE_TYPES) else (NO_CHANGE,)
        self.kinds = [*usual, *sorted(present - {*usual, SOME_CHANGE, TOTAL, SEMANTIC})] if present else []

    def masks(self, ids: Sequence[str]) -> dict[str, np.ndarray]:
        """By slice, which of `ids` it holds."""
        if not self.kinds:
            return {}
        types = np.array([self.types.get(pair_id) or "" for pair_id in ids], str)
        changed = (types != NO_CHANGE) & (types != "")
        return {SEMANTIC: changed} | {kind: types == kind for kind in self.kinds}


@dataclass
class ScoreSheet:
    dataset: Dataset
    metrics: Sequence[str]
    methods: dict[str, list[Scores]]  # a system is a method of one run
    leaking: list[str]
    grouped: Collection[str] = ()
    resamples: int = RESAMPLES

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        systems: Sequence[Predictions],
        metrics: Sequence[str],
        use_java: bool = True,
        groups: Mapping[str, Sequence[Predictions]] | None = None,
    ) -> ScoreSheet:
        groups = groups or {}
        references = {pair.id: pair.references for pair in dataset.pairs}

        def score(run: Predictions) -> Scores:
            try:
                return Scores(run.captions, references, use_java).compute(metrics)
            except CortexError as error:
                raise CortexError(f"{run.name}: {error}") from error

        for system in systems:
            if system.name in groups:
                raise CortexError(f"{system.name}: is the name of a group and of a file. Give the group another.")
        methods = {**groups, **{system.name: [system] for system in systems}}
        leaking = [name for name, runs in methods.items() if any(run.leak for run in runs)]
        scored = {name: [score(run) for run in runs] for name, runs in methods.items()}
        return cls(dataset, metrics, scored, leaking, list(groups))

    @property
    def runs(self) -> list[Scores]:
        return [run for runs in self.methods.values() for run in runs]

    @cached_property
    def slices(self) -> Slices:
        return Slices(self.dataset, {pair_id for run in self.runs for pair_id in run.ids})

    @property
    def notes(self) -> list[str]:
        notes = []
        if any(run.by_character for run in self.runs):
            notes.append("The captions have no word breaks, so they are split by character.")
        for name, runs in self.methods.items():
            if any(run.ids != runs[0].ids for run in runs):
                notes.append(f"The runs of {name} cover different pairs; its intervals are of those that all cover.")
            notes += [f"{name}: {warning}" for run in runs for warning in run.warnings]
        reasons = [reason for run in self.runs for reason in run.unavailable.values()]
        return notes + list(dict.fromkeys(reasons))

    def summary(self, per_pair: bool = False, title: Title = str) -> Summary:
        """By method: the totals, intervals and slices. The first also has its differences from the others."""
        summary = {name: self._method_entry(name, per_pair) for name in self.methods}
        for difference in self.differences():
            _record_difference(summary, difference, title)
        return summary

    def differences(self) -> list[Difference]:
        return _first_minus_others(self.methods, self.resamples)

    def floor(self, use_java: bool) -> tuple[Floor, ScoreSheet] | None:
        """The best constant caption, scored on the pairs of the method that covers the most."""
        ids = max((run.ids for run in self.runs), key=len)
        floor = best_constant([self.dataset.by_id[pair_id] for pair_id in ids])
        if floor is None:
            return None
        constant = Predictions(FLOOR, dict.fromkeys(ids, floor.caption))
        sheet = ScoreSheet.of(self.dataset, [constant], self.metrics, use_java)
        sheet.slices = self.slices
        return floor, sheet

    def _method_entry(self, name: str, per_pair: bool) -> dict[str, Any]:
        runs = self.methods[name]
        entries = [self._run_entry(run, per_pair and len(runs) == 1) for run in runs]
        entry = entries[0] if len(runs) == 1 else _mean(entries)
        entry["intervals"] = _interval_ends(runs, self.resamples)
        entry["tokenizer"] = runs[0].tokenizer
        if name in self.grouped:
            deviations = {metric: _deviation([run[metric] for run in entries]) for metric in self.metrics}
            entry = {"runs": len(runs), **entry, "sd": deviations}
        if name in self.leaking:
            entry["leak"] = LEAK
        return entry

    def _run_entry(self, scores: Scores, per_pair: bool) -> dict[str, Any]:
        entry = self._scores_on(scores, np.ones(len(scores.ids), bool))
        entry["slices"] = {}
        for kind, mask in self.slices.masks(scores.ids).items():
            entry["slices"][kind] = self._scores_on(scores, mask)
            if "CIDEr" in self.metrics:
                entry["slices"][kind][OWN_IDF] = scores.cider_own_idf(mask)
        if per_pair:
            columns = {metric: scores.per_pair(metric).tolist() for metric in scores.statistics}
            entry["per_pair"] = {
                pair_id: {metric: values[row] for metric, values in columns.items()}
                for row, pair_id in enumerate(scores.ids)
            }
        return entry

    def _scores_on(self, scores: Scores, mask: np.ndarray) -> dict[str, Any]:
        return {"pairs": int(mask.sum()), **{metric: scores.corpus(metric, mask) for metric in self.metrics}}


class JudgedRun:
    """A run's verdicts as a metric: the percentage that is right, of the captions that the judge could read."""

    def __init__(self, verdicts: Mapping[str, str]) -> None:
        self.right = {pair_id: verdict == "correct" for pair_id, verdict in verdicts.items() if verdict != "unparsed"}
        self.ids = list(self.right)
        self.statistics = {RIGHT: self.on(self.ids, RIGHT)} if self.ids else {}

    def on(self, ids: Sequence[str], metric: str) -> np.ndarray:
        return np.array([(self.right[pair_id], 1) for pair_id in ids], float)

    def percent(self, mask: np.ndarray | None = None) -> float | None:
        right = np.array(list(self.right.values()), bool)
        if mask is not None:
            right = right[mask]
        return 100 * float(right.mean()) if len(right) else None


def with_percent_right(
    summary: Summary, slices: Slices, verdicts: Mapping[str, Sequence[Mapping[str, str]]], title: Title = str
) -> Summary:
    """A copy with RIGHT beside the metrics. `verdicts` are by method, then by run, then by pair."""
    methods = {name: [JudgedRun(run) for run in verdicts[name]] for name in summary}
    if not any(run.ids for runs in methods.values() for run in runs):
        return summary
    summary = deepcopy(summary)
    for name, runs in methods.items():
        entry = summary[name]
        totals = [run.percent() for run in runs]
        entry[RIGHT] = _mean_of(totals)
        entry["intervals"] |= _interval_ends(runs, RESAMPLES)
        if "sd" in entry:
            entry["sd"][RIGHT] = _deviation(totals)
        masks = [slices.masks(run.ids) for run in runs]
        for kind, part in entry["slices"].items():
            part[RIGHT] = _mean_of([run.percent(mask[kind]) for run, mask in zip(runs, masks, strict=True)])
    for difference in _first_minus_others(methods, RESAMPLES):
        first, other = difference.names
        earlier = summary[first].get("differences", {}).get(other)
        if earlier:
            by_metric = {metric: Estimate(**ends) for metric, ends in earlier.items() if isinstance(ends, dict)}
            merged = Difference(difference.names, earlier["pairs"], by_metric | difference.by_metric)
            _record_difference(summary, merged, title)
    return summary


def _first_minus_others(methods: Mapping[str, Sequence[Run]], resamples: int) -> list[Difference]:
    first, *others = methods
    found = [paired_difference((first, other), methods[first], methods[other], resamples) for other in others]
    return [difference for difference in found if difference]


def _record_difference(summary: Summary, difference: Difference, title: Title) -> None:
    first, other = difference.names
    summary[first].setdefault("differences", {})[other] = {
        "pairs": difference.pairs,
        **{metric: estimate._asdict() for metric, estimate in difference.by_metric.items()},
        "winner": difference.winner,
        "conclusion": difference.conclusion_with(title),
    }


def _interval_ends(runs: Sequence[Run], resamples: int) -> dict[str, list[float]]:
    return {metric: [found.low, found.high] for metric, found in method_intervals(runs, resamples).items()}


def _mean(entries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Key by key, down into the slices."""
    mean: dict[str, Any] = {}
    for key, first in entries[0].items():
        values = [entry[key] for entry in entries]
        if isinstance(first, dict):
            mean[key] = _mean(values)
        elif key == "pairs":
            mean[key] = min(values)
        else:
            mean[key] = _mean_of(values)
    return mean


def _mean_of(values: Sequence[Any]) -> float | None:
    return None if None in values else fmean(values)


def _deviation(values: Sequence[Any]) -> float | None:
    return None if None in values or len(values) < 2 else stdev(values)
