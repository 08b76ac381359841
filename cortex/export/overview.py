"""What the overview shows of a split, for the app and the report alike."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from cortex.analysis import published
from cortex.analysis.metrics import METRICS
from cortex.analysis.results import GROUPS, Results
from cortex.analysis.scoring import OWN_IDF
from cortex.errors import CortexError
from cortex.export.charts import Chart, legend, overview_charts
from cortex.export.html import system_title


class Overview:
    published_source, published_columns, own_idf = published.SOURCE, published.COLUMNS, OWN_IDF

    def __init__(self, results: Results) -> None:
        self.results = results
        self.metrics = list(results.sheet.metrics) if results.sheet else []
        self.scores: dict[str, dict[str, Any]] = results.sheet.summary(title=system_title) if results.sheet else {}
        self.charts: dict[str, list[Chart]] = overview_charts(results)
        self.legend = legend(results)

    def add_metric(self, metric: str) -> Overview:
        """For those that wait for Java, and so come later."""
        if (sheet := self.results.sheet) and metric not in self.metrics:
            for scores in sheet.systems.values():
                if metric not in scores.compute([metric]).statistics:
                    raise CortexError(scores.unavailable[metric])
            sheet.metrics = [name for name in METRICS.values() if name in (*self.metrics, metric)]
            self.scores = sheet.summary(title=system_title)
            self.metrics = list(sheet.metrics)
        return self

    @cached_property
    def groups(self) -> list[tuple[str, str, int]]:
        """Key, label and count, for the first two systems."""
        counts = self.results.table["group"].value_counts()
        if not counts.drop("", errors="ignore").sum():
            return []
        first, second = map(system_title, self.results.names[:2])
        labels = ("Both right", f"Only {first} right", f"Only {second} right", "Neither right")
        return [(key, label, int(counts.get(key, 0))) for key, label in zip(GROUPS, labels, strict=True)]

    @property
    def published(self) -> tuple[str, dict[str, published.Row]]:
        layout = self.results.dataset.layout
        name = layout if layout in published.PUBLISHED else "CLEVR-Change"
        return name, published.PUBLISHED[name]
