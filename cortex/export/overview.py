"""What the overview shows of a split, for the app and the report alike."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from cortex.analysis import published
from cortex.analysis.findings import Findings
from cortex.analysis.floor import FLOOR
from cortex.analysis.metrics import METRICS
from cortex.analysis.results import GROUPS, Results
from cortex.analysis.scoring import OWN_IDF
from cortex.analysis.significance import paired_difference
from cortex.data.changes import PAIR_TYPES
from cortex.errors import CortexError
from cortex.export.charts import Chart, legend, overview_charts
from cortex.export.html import system_title


def group_labels(names: Sequence[str]) -> dict[str, str]:
    """For the first two systems."""
    first, second = map(system_title, [*names, "the second"][:2])
    return dict(
        zip(GROUPS, ("Both right", f"Only {first} right", f"Only {second} right", "Neither right"), strict=True)
    )


class Overview:
    published_source, published_columns, own_idf = published.SOURCE, published.COLUMNS, OWN_IDF

    def __init__(self, results: Results) -> None:
        self.results = results
        self.metrics = list(results.sheet.metrics) if results.sheet else []
        self.scores: dict[str, dict[str, Any]] = results.sheet.summary(title=system_title) if results.sheet else {}
        self.charts: dict[str, list[Chart]] = overview_charts(results)
        self.legend = legend(results)
        self.scores_with_floor, self.floor_note, differences = self.scores, list[str](), []
        if (sheet := results.sheet) and (found := sheet.floor(use_java=False)):
            (floor, floor_sheet), self.floor_note = found, [found[0].method]
            self.scores_with_floor = self.scores | {FLOOR: floor_sheet.summary()[FLOOR] | {"caption": floor.caption}}
            differences = [
                paired_difference((name, FLOOR), runs, floor_sheet.runs) for name, runs in sheet.methods.items()
            ]
        findings = Findings(results, list(filter(None, differences)), system_title)
        self.findings, self.habits = findings.items, findings.habits
        self.subsets, self.comparisons = findings.subsets, findings.comparisons
        said = {kind for k in range(len(results.names)) for kind in results.table[f"said {k}"]}
        self.said = [*(kind for kind in PAIR_TYPES if kind in said), *sorted(said - {*PAIR_TYPES, ""})]

    def add_metric(self, metric: str) -> Overview:
        """For those that wait for Java, and so come later."""
        if (sheet := self.results.sheet) and metric not in self.metrics:
            for scores in sheet.runs:
                if metric not in scores.compute([metric]).statistics:
                    raise CortexError(scores.unavailable[metric])
            sheet.metrics = [name for name in METRICS.values() if name in (*self.metrics, metric)]
            self.scores = sheet.summary(title=system_title)
            self.scores_with_floor = self.scores_with_floor | self.scores
            self.metrics = list(sheet.metrics)
        return self

    @cached_property
    def groups(self) -> list[tuple[str, str, int]]:
        """Key, label and count, for the first two systems."""
        counts = self.results.table["group"].value_counts()
        if not counts.drop("", errors="ignore").sum():
            return []
        return [(key, label, int(counts.get(key, 0))) for key, label in group_labels(self.results.names).items()]

    @property
    def published(self) -> tuple[str, dict[str, published.Row]]:
        layout = self.results.dataset.layout
        name = layout if layout in published.PUBLISHED else next(iter(published.PUBLISHED))
        return name, published.PUBLISHED[name]
