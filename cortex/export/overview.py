"""What the overview shows of a split, for the app, the report and the exported tables alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import pandas as pd

from cortex.data.changes import PAIR_TYPES
from cortex.evaluation.errors.findings import Findings
from cortex.evaluation.errors.frequent_captions import FrequentCaptions
from cortex.evaluation.judges.judging import Overrides
from cortex.evaluation.metrics.scores import Scoring
from cortex.evaluation.metrics.splits import scored_split, split_heading
from cortex.evaluation.results import FACETS, GROUPS, UNDECIDED, Results, in_order
from cortex.export.figures.charts import Chart, accuracy_chart, confusion_chart, verdict_chart
from cortex.export.tables.score_tables import conclusions, published_table, score_table, slice_table
from cortex.export.tables.table import Table
from cortex.plurals import counted
from cortex.systems.names import system_title


class ScoreCard(NamedTuple):
    """Scores with one person's verdicts counted in, and what a page shows of them."""

    frame: pd.DataFrame
    metrics: Sequence[str]
    table: Table
    conclusions: Sequence[str]
    slices: Table | None

    @classmethod
    def of(cls, scoring: Scoring, overrides: Overrides) -> ScoreCard:
        metrics = scoring.metrics  # first, since another thread may add one
        frame = scoring.judged_scores(overrides)
        table = score_table(frame, intervals=True, semantic=False)
        return cls(frame, metrics, table, conclusions(frame, system_title), slice_table(frame))


class Overview:
    def __init__(self, results: Results, split: str | None = None) -> None:
        split = scored_split(results.dataset, results.systems, split)
        self.heading = f"{split_heading(results.dataset, split)}, {counted(len(results.pairs), 'pair')}"
        self.published = published_table(results.dataset, split)
        self.scoring = _scoring(results, split)
        self.frequent_captions = FrequentCaptions(results, system_title)
        self._count(results)

    def overruled(self, overrides: Overrides) -> Overview:
        """A copy in which everything counts a person's verdicts. No metric is computed again."""
        overview = copy(self)
        overview._count(self.results.overruled(overrides))
        return overview

    @property
    def charts(self) -> list[Chart]:
        return [*self.main_charts, *self.accuracy_charts[1:], *self.confusion_charts]

    @property
    def judge_notes(self) -> list[str]:
        """For the foot of every table of verdicts."""
        given = sum(self.by_person.values())
        by_person = f"A person gave {given:,} of the verdicts in its place." if given else ""
        return list(filter(None, [self.results.scope.note, by_person, self.control_note]))

    def _count(self, results: Results) -> None:
        """All that follows from the verdicts."""
        self.results = results
        self.scores = ScoreCard.of(self.scoring, results.overrides) if self.scoring else None
        frame = self.scores.frame if self.scores else None
        self.findings = Findings(results, self.frequent_captions, frame, system_title)
        counts = Counter(results.table["group"].tolist())
        self.groups = {group: counts[group] for group in GROUPS} if counts.keys() & GROUPS else {}
        self.undecided, self.group_labels = counts[UNDECIDED], group_labels(results.names)
        self.agreement = results.overrides.agreement(results.dataset, results.judge)
        self.control_note = _control_note(results)

        systems = dict(enumerate(results.names))
        self.outcomes = {name: results.outcomes(k) for k, name in systems.items()}
        self.by_person = {name: int((results.table[f"overruled {k}"] != "").sum()) for k, name in systems.items()}
        said = {kind for k in systems for kind in results.table[f"said {k}"].unique()}
        self.said = in_order(sorted(said - {""}), PAIR_TYPES)
        self.facets = {facet: (FACETS[facet][0], results.values_of(facet)) for facet in results.known_facets}

        judged = [k for k in systems if results.judged(k).any()]
        self.is_judged = bool(judged)
        accuracies = [accuracy_chart(results, facet) for facet in self.facets]
        self.accuracy_charts = [chart for chart in accuracies if chart.categories]
        self.main_charts = list(filter(None, [verdict_chart(results), *self.accuracy_charts[:1]])) if judged else []
        self.confusion_charts = [confusion_chart(results, k) for k in judged if "type" in self.facets]


def group_labels(names: Sequence[str]) -> dict[str, str]:
    """For the first two systems."""
    first, second = map(system_title, [*names, "the second"][:2])
    labels = ("Both right", f"Only {first} right", f"Only {second} right", "Neither right", "Undecided")
    return dict(zip((*GROUPS, UNDECIDED), labels, strict=True))


def _scoring(results: Results, split: str) -> Scoring | None:
    """Of the systems that have references, with the metrics that need no Java."""
    dataset = results.dataset
    scored = {
        k: system
        for k, system in enumerate(results.systems)
        if any(dataset.by_id[pair_id].references for pair_id in system.captions)
    }
    if not scored:
        return None
    outcomes = {system.name: results.by_pair(f"outcome {k}") for k, system in scored.items()}
    scoring = Scoring(
        dataset, list(scored.values()), split, floor=True, judge=results.judge, outcomes=outcomes, title=system_title
    )
    scoring.shuffled = {system.name: [results.controls[k]] for k, system in scored.items()}
    return scoring


def _control_note(results: Results) -> str:
    shares = [
        f"{system_title(name)} {control['correct'] / read:.1%}"
        for name, control in zip(results.names, results.controls, strict=True)
        if (read := control.total() - control["unparsed"])
    ]
    return f"Right by chance, with the captions shuffled among all pairs: {', '.join(shares)}." if shares else ""
