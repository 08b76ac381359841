"""What the overview shows of a split, for the app, the report and the exported tables alike."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy

from cortex.annotations.overrides import Overrides
from cortex.data.changes import PAIR_TYPES
from cortex.data.dataset import Dataset, Pair
from cortex.data.predictions.files import Predictions
from cortex.evaluation.errors.findings import Findings
from cortex.evaluation.errors.frequent_captions import FrequentCaptions
from cortex.evaluation.metrics import published
from cortex.evaluation.metrics.per_pair import WITHOUT_JAVA
from cortex.evaluation.metrics.scoreboard import Scoreboard
from cortex.evaluation.metrics.scoring import OWN_IDF, RIGHT, ScoreSheet
from cortex.evaluation.results import FACETS, GROUPS, Results, in_order, restricted
from cortex.export.figures.charts import Chart, accuracy_chart, confusion_chart, verdict_chart
from cortex.export.html.templating import system_title
from cortex.export.tables.plain import metric_notes


class ShownScores:
    """A scoreboard as one person sees it."""

    own_idf = OWN_IDF

    def __init__(self, board: Scoreboard, overrides: Overrides) -> None:
        self.metrics = board.metrics
        self.summary = board.judged_summary(overrides)
        judged = any(RIGHT in entry for entry in self.summary.values())
        self.measures = [RIGHT, *self.metrics] if judged else self.metrics
        self.notes = [*board.judge_notes(overrides), *board.sheet.notes]
        self.floor_notes = board.floor_notes
        self.metric_notes = metric_notes(self.metrics)


class Overview:
    published_source, published_columns = published.SOURCE, published.COLUMNS

    def __init__(self, results: Results) -> None:
        self.board = _scoreboard(results)
        self.floor_note = self.board.floor_notes if self.board else []
        self._against_floor = self.board.against_floor() if self.board else []
        self._frequent = FrequentCaptions(results, system_title)
        self.frequent_captions = self._frequent.rows
        self._count(results)

    def overruled(self, overrides: Overrides) -> Overview:
        """A copy in which everything counts a person's verdicts. No metric is computed again."""
        overview = copy(self)
        overview._count(self.results.overruled(overrides))
        return overview

    @property
    def charts(self) -> list[Chart]:
        return [*self.main_charts, *self.slice_charts, *self.confusion_charts]

    @property
    def published(self) -> tuple[str, dict[str, published.Row]]:
        layout = self.results.dataset.layout
        name = layout if layout in published.PUBLISHED else next(iter(published.PUBLISHED))
        return name, published.PUBLISHED[name]

    def _count(self, results: Results) -> None:
        """All that follows from the verdicts."""
        self.results = results
        self.scores = ShownScores(self.board, results.overrides) if self.board else None
        findings = Findings(results, self._frequent, self._against_floor, system_title)
        self.findings, self.subsets, self.comparisons = findings.items, findings.subsets, findings.comparisons
        self.groups = _groups(results)
        self.agreement = results.overrides.agreement(results.dataset, results.judge)

        systems = range(len(results.names))
        self.by_person = {results.names[k]: int((results.table[f"overruled {k}"] != "").sum()) for k in systems}
        self.judge_notes = [results.scope.note]
        if any(self.by_person.values()):
            self.judge_notes.append(f"A person gave {sum(self.by_person.values()):,} of the verdicts in its place.")
        said = {kind for k in systems for kind in results.table[f"said {k}"].unique()}
        self.said = in_order(sorted(said - {""}), PAIR_TYPES)

        judged = [k for k in systems if results.judged(k).any()]
        self.is_judged = bool(judged)
        accuracies = [accuracy_chart(results, facet) for facet in results.known_facets] if judged else []
        errors = verdict_chart(results) if judged else None
        self.accuracy_charts = accuracies
        self.main_charts = [errors, *accuracies[:1]] if errors else accuracies[:1]
        self.slice_charts = accuracies[1:]
        self.slice_names = [FACETS[facet][0] for facet in results.known_facets[1:]]
        self.confusion_charts = [confusion_chart(results, k) for k in judged if "type" in results.known_facets]


def group_scoreboard(
    dataset: Dataset, pairs: Sequence[Pair], groups: Mapping[str, Sequence[Predictions]]
) -> Scoreboard:
    """Each group's runs as one method."""
    methods = {name: [restricted(run, pairs) for run in runs] for name, runs in groups.items()}
    sheet = ScoreSheet.of(dataset, [], WITHOUT_JAVA, use_java=False, groups=methods)
    return Scoreboard(sheet, methods, title=system_title)


def group_labels(names: Sequence[str]) -> dict[str, str]:
    """For the first two systems."""
    first, second = map(system_title, [*names, "the second"][:2])
    labels = ("Both right", f"Only {first} right", f"Only {second} right", "Neither right")
    return dict(zip(GROUPS, labels, strict=True))


def split_heading(dataset: Dataset, split: str) -> str:
    if split != "all":
        return f"{dataset.name}, {split}"
    return f"{dataset.name}, all splits" if len(dataset.splits) > 1 else dataset.name


def _scoreboard(results: Results) -> Scoreboard | None:
    """Of the systems that have references, with the metrics that need no Java."""
    by_id = results.dataset.by_id
    scored = [system for system in results.systems if any(by_id[pair_id].references for pair_id in system.captions)]
    if not scored:
        return None
    sheet = ScoreSheet.of(results.dataset, scored, WITHOUT_JAVA, use_java=False)
    methods = {system.name: [system] for system in scored}
    verdicts = {name: [results.verdicts(results.place_of(name))] for name in methods}
    return Scoreboard(sheet, methods, with_floor=True, title=system_title, judge=results.judge, verdicts=verdicts)


def _groups(results: Results) -> list[tuple[str, str, int]]:
    """Key, label and count, for the first two systems."""
    counts = results.table["group"].value_counts()
    if not any(group in counts for group in GROUPS):
        return []
    return [(key, label, int(counts.get(key, 0))) for key, label in group_labels(results.names).items()]
