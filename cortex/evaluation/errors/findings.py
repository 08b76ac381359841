"""The few facts about a split that most deserve attention.

Many rates are compared, so one counts only if it passes Bonferroni's correction for all of them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import pandas as pd
from scipy.stats import fisher_exact

from cortex.evaluation.errors.frequent_captions import Finding, FrequentCaptions, Subset
from cortex.evaluation.judges.judging import VERDICTS
from cortex.evaluation.metrics.bootstrap import FEWEST_PAIRS
from cortex.evaluation.metrics.floor import FLOOR
from cortex.evaluation.metrics.scores import RIGHT
from cortex.evaluation.results import FACETS, Results

ALPHA = 0.05
MOST_FINDINGS = 6
FEWEST_SHOWN = 3  # pairs that show a finding
FEWEST_IN_SLICE = 8  # and as many outside it
WORSE_BY = 0.15  # a slice's rate of errors, over that of the other pairs
REPEAT_WEIGHT = 0.7  # a second finding of one kind counts for less, so that one kind does not fill the list


class Findings:
    def __init__(
        self, results: Results, frequent: FrequentCaptions, scores: pd.DataFrame | None, title: Callable[[str], str]
    ) -> None:
        self._results, self._title = results, title
        self.comparisons = frequent.comparisons
        gaps = [] if scores is None else list(scores[scores["versus"] != ""].itertuples())
        slices = product(range(len(results.names)), results.known_facets)
        kinds = [
            frequent.too_few,
            list(self._floor(gaps)),
            frequent.topics,
            list(self._winner(gaps)),
            [found for k, facet in slices for found in self._weak_slices(k, facet)],
            list(self._commonest_errors()),
        ]
        ranked = []
        self.subsets = dict(frequent.subsets)
        for kind in kinds:
            sound = sorted(filter(self._is_sound, kind), key=lambda finding: -finding.weight)
            ranked += [(finding.weight * REPEAT_WEIGHT**place, finding) for place, finding in enumerate(sound)]
            self.subsets |= {finding.key: Subset(finding.text, finding.ids) for finding in sound}
        ranked.sort(key=lambda item: -item[0])
        self.items = [finding for _, finding in ranked[:MOST_FINDINGS]]

    def _is_sound(self, finding: Finding) -> bool:
        significant = finding.p is None or finding.p * self.comparisons < ALPHA
        return significant and len(finding.ids) >= FEWEST_SHOWN

    def _floor(self, gaps: Sequence[Any]) -> Iterator[Finding]:
        """`gaps` are the scores' rows that set one system against another."""
        for system in self._results.systems:
            own = [gap for gap in gaps if (gap.system, gap.versus) == (system.name, FLOOR)]
            level = [gap for gap in own if gap.leader != system.name and gap.pairs >= FEWEST_PAIRS]
            if level:
                text = (
                    f"{self._title(system.name)} is not ahead of one constant caption on "
                    f"{', '.join(gap.metric for gap in level)}, over {level[-1].pairs:,} pairs."
                )
                yield Finding(f"floor {system.name}", text, list(system.captions), weight=0.3 * len(level))

    def _winner(self, gaps: Sequence[Any]) -> Iterator[Finding]:
        results = self._results
        leaders = [gap.leader for gap in gaps if [gap.system, gap.versus] == results.names[:2] and gap.metric == RIGHT]
        if not any(leaders):
            return
        better = results.place_of(leaders[0])
        only_right = [results.ids(results.table["group"] == group) for group in ("first", "second")]
        wins, losses = len(only_right[better]), len(only_right[1 - better])
        text = (
            f"{self._title(results.names[better])} is right on {wins:,} pairs that "
            f"{self._title(results.names[1 - better])} gets wrong; the reverse holds for {losses:,}."
        )
        yield Finding("winner", text, only_right[better], 0.6 + (wins - losses) / len(results.pairs))

    def _weak_slices(self, k: int, facet: str) -> Iterator[Finding]:
        results, name = self._results, self._results.names[k]
        values = results.table[facet]
        known = results.judged(k) & (values != "")
        wrong = results.wrong(k) & known
        for value, (errors, count) in wrong[known].groupby(values[known]).agg(["sum", "count"]).iterrows():
            other_errors, others = wrong.sum() - errors, known.sum() - count
            if min(count, others) < FEWEST_IN_SLICE:
                continue
            self.comparisons += 1
            gap = errors / count - other_errors / others
            if gap < WORSE_BY:
                continue
            counts = [[errors, count - errors], [other_errors, others - other_errors]]
            p = 2 * fisher_exact(counts, alternative="greater").pvalue  # two-sided, by doubling
            where = f"{FACETS[facet][0]}: {str(value).replace('_', ' ')}"
            text = (
                f"{self._title(name)} is wrong on {errors:,} of {count:,} pairs "
                f"({where}), against {other_errors / others:.0%} of the rest."
            )
            ids = results.ids(wrong & (values == value))
            yield Finding(f"slice {name} {facet} {value}", text, ids, 0.3 + gap / 2, p)

    def _commonest_errors(self) -> Iterator[Finding]:
        results = self._results
        for k, name in enumerate(results.names):
            verdicts = results.table[f"verdict {k}"]
            errors = verdicts[results.wrong(k)]
            if errors.empty:
                continue
            verdict = str(errors.value_counts().idxmax())
            ids = results.ids(verdicts == verdict)
            text = f"In {len(ids):,} of {self._title(name)}'s {len(errors):,} errors, its caption {VERDICTS[verdict]}."
            yield Finding(f"errors {name}", text, ids, 0.1 + len(ids) / results.judged(k).sum() / 2)
