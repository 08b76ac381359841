"""Scores of several systems on a dataset, sliced as the papers report them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

import numpy as np

from cortex.analysis.floor import FLOOR, Floor, best_constant
from cortex.analysis.metrics import Scores
from cortex.analysis.significance import RESAMPLES, Difference, intervals, method_intervals, paired_difference
from cortex.data.changes import CHANGE_TYPES, NO_CHANGE, PAIR_TYPES
from cortex.data.dataset import Dataset
from cortex.data.predictions import LEAK, Matched
from cortex.errors import CortexError

TOTAL, SEMANTIC = "total", "semantic change"
OWN_IDF = "CIDEr (slice IDF)"
IDF_NOTE = f"CIDEr uses the IDF of all scored pairs; {OWN_IDF} scores each slice alone, as the papers' code does."


def slice_masks(types: Sequence[str | None], known: Sequence[str]) -> dict[str, np.ndarray]:
    """For pairs of these `types`, in a dataset that has the types `known`."""
    kinds, masks = np.array([kind or "" for kind in types]), {TOTAL: np.ones(len(types), bool)}
    present = set(known)
    if present:
        masks[SEMANTIC] = (kinds != NO_CHANGE) & (kinds != "")
        usual = PAIR_TYPES if present & set(CHANGE_TYPES) else (NO_CHANGE,)
        masks |= {kind: kinds == kind for kind in [*usual, *sorted(present - {*usual, "change", TOTAL, SEMANTIC})]}
    return masks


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
        systems: Sequence[Matched],
        metrics: Sequence[str],
        use_java: bool = True,
        groups: Mapping[str, Sequence[Matched]] | None = None,
    ) -> ScoreSheet:
        references = {pair.id: pair.references for pair in dataset.pairs}

        def score(run: Matched) -> Scores:
            try:
                return Scores(run.captions, references, use_java).compute(metrics)
            except CortexError as error:
                raise CortexError(f"{run.name}: {error}") from error

        if twice := [system.name for system in systems if system.name in (groups or {})]:
            raise CortexError(f"{twice[0]}: is the name of a group and of a file. Give the group another.")
        methods = {**(groups or {}), **{system.name: [system] for system in systems}}
        leaking = [name for name, runs in methods.items() if any(run.leak for run in runs)]
        return cls(
            dataset, metrics, {n: list(map(score, runs)) for n, runs in methods.items()}, leaking, list(groups or ())
        )

    @property
    def runs(self) -> list[Scores]:
        return [run for runs in self.methods.values() for run in runs]

    @property
    def notes(self) -> list[str]:
        notes = ["The captions have no word breaks, so they are split by character."] * any(
            r.by_character for r in self.runs
        )
        notes += [
            f"The runs of {name} cover different pairs; its intervals are of those that all cover."
            for name, runs in self.methods.items()
            if len({frozenset(run.ids) for run in runs}) > 1
        ]
        return notes + list(dict.fromkeys(reason for run in self.runs for reason in run.unavailable.values()))

    def summary(self, per_pair: bool = False, title: Callable[[str], str] = str) -> dict[str, dict[str, Any]]:
        """By method: the totals, intervals and slices. The first also has its differences from the others."""
        summary: dict[str, Any] = {}
        for name, runs in self.methods.items():
            entries = [self._entry(run, per_pair and len(runs) == 1) for run in runs]
            entry = entries[0] if len(runs) == 1 else _mean(entries)
            found = (
                intervals(runs[0].statistics, self.resamples)
                if len(runs) == 1
                else method_intervals(runs, self.resamples)
            )
            entry |= {"intervals": {m: [e.low, e.high] for m, e in found.items()}, "tokenizer": runs[0].tokenizer}
            if name in self.grouped:
                known = [metric for metric in self.metrics if len(runs) > 1 and entry[metric] is not None]
                deviations = {metric: stdev(one[metric] for one in entries) for metric in known}
                entry = {"runs": len(runs), **entry, "sd": dict.fromkeys(self.metrics) | deviations}
            summary[name] = entry | ({"leak": LEAK} if name in self.leaking else {})
        for difference in self.differences():
            summary[difference.names[0]].setdefault("differences", {})[difference.names[1]] = {
                "pairs": difference.pairs,
                **{metric: estimate._asdict() for metric, estimate in difference.by_metric.items()},
                "winner": difference.winner,
                "conclusion": difference.conclusion_with(title),
            }
        return summary

    def differences(self) -> list[Difference]:
        """The first method minus each of the others."""
        first, *others = self.methods
        found = (paired_difference((first, o), self.methods[first], self.methods[o], self.resamples) for o in others)
        return [difference for difference in found if difference]

    def floor(self, use_java: bool) -> tuple[Floor, ScoreSheet] | None:
        """The best constant caption, scored on the first method's pairs."""
        ids = self.runs[0].ids
        if (floor := best_constant([self.dataset.by_id[pair_id] for pair_id in ids])) is None:
            return None
        return floor, ScoreSheet.of(
            self.dataset, [Matched(FLOOR, dict.fromkeys(ids, floor.caption))], self.metrics, use_java
        )

    def _entry(self, scores: Scores, per_pair: bool) -> dict[str, Any]:
        masks = slice_masks([self.dataset.by_id[pair_id].change_type for pair_id in scores.ids], self.dataset.types)
        entry = self._slice(scores, masks.pop(TOTAL), own_idf=False)
        entry["slices"] = {kind: self._slice(scores, mask, own_idf=True) for kind, mask in masks.items()}
        if per_pair:
            columns = {metric: scores.per_pair(metric).tolist() for metric in scores.statistics}
            entry["per_pair"] = {i: {m: v[row] for m, v in columns.items()} for row, i in enumerate(scores.ids)}
        return entry

    def _slice(self, scores: Scores, mask: np.ndarray, own_idf: bool) -> dict[str, Any]:
        entry: dict[str, Any] = {
            "pairs": int(mask.sum()),
            **{metric: scores.corpus(metric, mask) for metric in self.metrics},
        }
        return entry | ({OWN_IDF: scores.cider_own_idf(mask)} if own_idf and "CIDEr" in self.metrics else {})


def _mean(entries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Key by key, down into the slices."""
    columns = {key: [entry[key] for entry in entries] for key in entries[0]}
    return {
        key: _mean(values)
        if isinstance(values[0], dict)
        else None
        if None in values
        else (min if key == "pairs" else fmean)(values)  # type: ignore[operator]
        for key, values in columns.items()
    }
