"""Scores of several systems on a dataset, sliced as the papers report them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cortex.analysis.metrics import Scores
from cortex.analysis.significance import RESAMPLES, Difference, intervals, paired_difference
from cortex.clevr.graph import CHANGE_TYPES, NO_CHANGE, PAIR_TYPES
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
    systems: dict[str, Scores]
    leaking: list[str]
    resamples: int = RESAMPLES

    @classmethod
    def of(
        cls, dataset: Dataset, systems: Sequence[Matched], metrics: Sequence[str], use_java: bool = True
    ) -> ScoreSheet:
        references, scored = {pair.id: pair.references for pair in dataset.pairs}, {}
        for system in systems:
            try:
                scored[system.name] = Scores(system.captions, references, use_java).compute(metrics)
            except CortexError as error:
                raise CortexError(f"{system.name}: {error}") from error
        return cls(dataset, metrics, scored, [system.name for system in systems if system.leak])

    def summary(self, per_pair: bool = False, title: Callable[[str], str] = str) -> dict[str, dict[str, Any]]:
        """By system: the totals, intervals and slices. The first system also has its differences from the others."""
        summary = {}
        for name, scores in self.systems.items():
            masks = slice_masks([self.dataset.by_id[pair_id].change_type for pair_id in scores.ids], self.dataset.types)
            entry = self._slice(scores, masks.pop(TOTAL), own_idf=False)
            entry["intervals"] = {m: [e.low, e.high] for m, e in intervals(scores.statistics, self.resamples).items()}
            entry["slices"] = {kind: self._slice(scores, mask, own_idf=True) for kind, mask in masks.items()}
            entry["tokenizer"] = scores.tokenizer
            if name in self.leaking:
                entry["leak"] = LEAK
            if per_pair:
                columns = {metric: scores.per_pair(metric).tolist() for metric in scores.statistics}
                entry["per_pair"] = {i: {m: v[row] for m, v in columns.items()} for row, i in enumerate(scores.ids)}
            summary[name] = entry
        for difference in self.differences():
            summary[difference.names[0]].setdefault("differences", {})[difference.names[1]] = {
                "pairs": difference.pairs,
                **{metric: estimate._asdict() for metric, estimate in difference.by_metric.items()},
                "winner": difference.winner,
                "conclusion": difference.conclusion_with(title),
            }
        return summary

    def differences(self) -> list[Difference]:
        """The first system minus each of the others."""
        first, *others = self.systems
        found = (paired_difference((first, o), self.systems[first], self.systems[o], self.resamples) for o in others)
        return [difference for difference in found if difference]

    def _slice(self, scores: Scores, mask: np.ndarray, own_idf: bool) -> dict[str, Any]:
        entry: dict[str, Any] = {
            "pairs": int(mask.sum()),
            **{metric: scores.corpus(metric, mask) for metric in self.metrics},
        }
        return entry | ({OWN_IDF: scores.cider_own_idf(mask)} if own_idf and "CIDEr" in self.metrics else {})
