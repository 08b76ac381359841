"""The overview's verdicts, slices, causes and tests as tables. The page, the report and the exports all show these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cortex.evaluation.errors.causes import CAUSES, Causes
from cortex.evaluation.judges.judging import NOT_CHECKED, VERDICTS, scope_of
from cortex.evaluation.probes.distractors import DISTRACTORS
from cortex.evaluation.probes.one_pair import MAP_TESTS, MapTests
from cortex.evaluation.probes.pointing import FRAME, RADIUS
from cortex.export.figures.charts import Chart, Mark, probe_chart
from cortex.export.html.templating import spaced, system_title
from cortex.export.overview import Overview, ShownScores
from cortex.export.tables.paper_table import Cell, Column, Row, Table
from cortex.export.tables.plain import score_table

TABLE_KINDS = ("scores", "verdicts", "slices", "causes", "tests")
INPUT_TESTS = {"text": "With other sentences", "detector": "With another pair's detector output"}
PROBE_COLUMNS = {
    "right": "Right %",
    "changes_right": "Changes right %",
    "no_change_right": "No change right %",
    "CIDEr": "CIDEr",
    "captions_changed": "Captions changed %",
}
STRICT = "In these tests, a vague caption such as “the cube moved” does not count as right."
Probe = Mapping[str, Mapping[str, Mapping[str, Any]]]  # by system, then by condition


@dataclass(frozen=True)
class SplitView:
    """An overview, with all that was found out about the same split later."""

    overview: Overview
    heading: str  # the dataset and the split
    caveats: Sequence[str] = ()  # every export repeats these
    coverage: Sequence[str] = ()  # which pairs each system left out
    groups: ShownScores | None = None
    causes: Mapping[str, Causes] = field(default_factory=dict)  # by system
    probes: Mapping[str, Probe] = field(default_factory=dict)  # by test
    maps: Mapping[str, MapTests] = field(default_factory=dict)  # by system

    def tables(self, kind: str, intervals: bool = False) -> list[Table]:
        """For export: each names its split, and says what its reader must know. `kind` is one of TABLE_KINDS."""
        overview = self.overview
        if kind == "scores":
            shown = [scores for scores in (self.groups, overview.scores) if scores]
            tables = [scores_table(scores, intervals) for scores in shown]
        elif kind == "verdicts":
            tables = [verdict_table(overview)] if overview.is_judged else []
        elif kind == "slices":
            tables = [chart_table(chart, overview.judge_notes) for chart in overview.accuracy_charts]
        elif kind == "causes":
            tables = [cause_table(self.causes, overview.judge_notes)] if self.causes else []
        else:
            tables = [*self.input_tables.values(), *(chart_table(chart) for chart in self.probe_charts)]
            own_judge = scope_of(overview.results.dataset).note  # a language model never judges the tests
            tables = [replace(table, notes=[*table.notes, own_judge]) for table in tables]
            tables += [self.map_table] if self.map_table else []
        return [for_export(table, self.heading, self.caveats) for table in tables]

    @property
    def input_tables(self) -> dict[str, Table]:
        return {
            test: _probe_table(title, self.probes[test]) for test, title in INPUT_TESTS.items() if test in self.probes
        }

    @property
    def probe_charts(self) -> list[Chart]:
        names = self.overview.results.names
        return [probe_chart(test, self.probes[test], names) for test in DISTRACTORS if test in self.probes]

    @property
    def map_table(self) -> Table | None:
        rows = []
        for name, tests in self.maps.items():
            for test, (mean, trials) in tests.means().items():
                if test == "deletion":
                    cells, detail = [Cell(value, places=2) for value in mean], MAP_TESTS[test]
                else:
                    cells, detail = [Cell(100 * value) for value in mean], f"{MAP_TESTS[test]}, %"
                rows.append(Row(system_title(name), [*cells, Cell(trials)], detail))
        note = (
            f"A peak counts within {RADIUS} px of the object's centre, at {FRAME[0]}\u00d7{FRAME[1]}. "
            "Chance draws from the cells that the system reads."
        )
        columns = [Column("Result"), Column("Chance"), Column("Trials")]
        return Table("Tests of the maps", columns, rows, [note]) if rows else None


def for_export(table: Table, heading: str, caveats: Sequence[str]) -> Table:
    return replace(table, title=f"{table.title} ({heading})", notes=[*table.notes, *caveats])


def scores_table(scores: ShownScores, intervals: bool) -> Table:
    return score_table(scores.summary, scores.metrics, "Scores", [*scores.notes, *scores.floor_notes], intervals)


def verdict_table(overview: Overview) -> Table:
    results = overview.results
    verdicts = ["correct", *(verdict for verdict in VERDICTS if verdict != "correct")]
    rows = []
    for k, name in enumerate(results.names):
        counts = results.table[f"verdict {k}"].value_counts()
        cells = [Cell(len(results.systems[k].captions))]
        for verdict in verdicts:
            count = int(counts.get(verdict, 0))
            cells.append(Cell(count if results.scope.shows(verdict, count) else NOT_CHECKED))
        rows.append(Row(system_title(name), cells))
    columns = [Column("Pairs"), *(Column(spaced(verdict).capitalize()) for verdict in verdicts)]
    agreement = overview.agreement
    notes = list(overview.judge_notes)
    if agreement:
        notes.append(
            f"It gives the same verdict as that person on {agreement.same_verdict:,} of {agreement.captions:,}."
        )
    return Table("Verdicts", columns, rows, notes)


def chart_table(chart: Chart, notes: Sequence[str] = ()) -> Table:
    """The values of a chart of percentages."""
    is_slice = chart.kind == "bars"
    columns = [Column(category, chart.category_unit, best_in_bold=is_slice) for category in chart.categories]
    rows = [Row(series.name, [_mark_cell(mark) for mark in series.marks]) for series in chart.series]
    if is_slice:
        sizes = {series.name: [Cell(mark.pairs if mark else 0) for mark in series.marks] for series in chart.series}
        if len({tuple(cells) for cells in sizes.values()}) == 1:
            rows.append(Row("Pairs", next(iter(sizes.values())), competes=False))
        else:
            rows += [Row("Pairs", cells, name, competes=False) for name, cells in sizes.items()]
    return Table(f"{chart.title}, {chart.unit}", columns, rows, [*chart.notes, *notes])


def cause_table(causes: Mapping[str, Causes], notes: Sequence[str] = ()) -> Table:
    rows = [
        Row(system_title(name), [Cell(len(found.by_pair)), *(Cell(len(found.pairs_with(cause))) for cause in CAUSES)])
        for name, found in causes.items()
    ]
    columns = [Column("Errors"), *map(Column, CAUSES.values())]
    controls = [found.control_note(system_title(name)) for name, found in causes.items() if found.controls]
    return Table("Which stage failed first", columns, rows, [*controls, *notes])


def _probe_table(title: str, probe: Probe) -> Table:
    rows = []
    for name, conditions in probe.items():
        for found in conditions.values():
            cells = [Cell(found[key], found["intervals"].get(key)) for key in PROBE_COLUMNS]
            rows.append(Row(system_title(name), cells, found["label"], uses_labels=found.get("uses_labels", False)))
    sizes = [f"{system_title(name)} {conditions['as_is']['pairs']:,}" for name, conditions in probe.items()]
    return Table(
        title, [Column(name) for name in PROBE_COLUMNS.values()], rows, [f"Pairs: {', '.join(sizes)}.", STRICT]
    )


def _mark_cell(mark: Mark | None) -> Cell:
    return Cell(mark.value, mark.interval) if mark else Cell(None)
