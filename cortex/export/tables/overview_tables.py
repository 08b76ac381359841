"""The overview's verdicts, slices, causes and probes as tables. The page, the report and the exports all show these."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cortex.evaluation.errors.causes import CAUSES as CAUSE_LABELS
from cortex.evaluation.errors.causes import Causes
from cortex.evaluation.judges.control import SHUFFLED
from cortex.evaluation.judges.judging import NOT_CHECKED, OUTCOMES, PARTLY_CHECKED, scope_of
from cortex.evaluation.probes.maps import MAP_MEASURES, POINTING_NOTE
from cortex.evaluation.probes.names import CAUSES, DISTRACTORS, MAPS
from cortex.evaluation.probes.suite import SplitProber
from cortex.export.figures.charts import Chart, probe_chart
from cortex.export.overview import Overview, ScoreCard
from cortex.export.tables.score_tables import score_table
from cortex.export.tables.table import Cell, Column, Row, Table, spaced
from cortex.plurals import counted
from cortex.systems.names import system_title

TABLE_KINDS = ("scores", "verdicts", "slices", "causes", "tests")
INPUT_PROBES = {"text": "With other sentences", "detector": "With another pair's detector output"}
PROBE_COLUMNS = {
    "right": "Right %",
    PARTLY_CHECKED: "Partly checked %",
    "changes_right": "Changes right %",
    "no_change_right": "No change right %",
    "CIDEr": "CIDEr",
    "captions_changed": "Captions changed %",
}
FIRST_STAGE = (
    "Each error is counted at the first stage that failed: the sentences, where a scene graph can check them, "
    "and then whether the change map peaks on the true change."
)
STRICT = "In these tests, a vague caption such as “the cube moved” does not count as right."


@dataclass(frozen=True)
class SplitView:
    """An overview, with all that was found out about the same split later."""

    overview: Overview
    caveats: Sequence[str] = ()  # every export repeats these
    coverage: Sequence[str] = ()  # which pairs each system left out
    groups: ScoreCard | None = None
    found: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # SplitProber's results, by probe and system
    without_causes: Mapping[str, str] = field(default_factory=dict)  # by system, why none can be found
    unfinished: Sequence[str] = ()  # work that was begun, and is not in here

    @property
    def unfinished_note(self) -> str:
        return f"Not finished, and so left out: {'; '.join(self.unfinished)}." if self.unfinished else ""

    def tables(self, kind: str, intervals: bool = False) -> list[Table]:
        """For export: each names its split, and says what its reader must know. `kind` is one of TABLE_KINDS."""
        overview = self.overview
        if kind == "scores":
            tables = [score_table(card.frame, intervals) for card in (self.groups, overview.scores) if card]
        else:
            tables = [replace(table, title=f"{table.title} ({overview.heading})") for table in self._tables(kind)]
        caveats = list(filter(None, [*self.caveats, self.unfinished_note]))
        return [replace(table, notes=[*table.notes, *caveats]) for table in tables]

    @property
    def table_kinds(self) -> list[str]:
        """Those that have a table."""
        overview, probed = self.overview, any(self.found[probe] for probe in self.found if probe != CAUSES)
        contents = (self.groups or overview.scores, overview.is_judged, overview.accuracy_charts, self.causes, probed)
        return [kind for kind, content in zip(TABLE_KINDS, contents, strict=True) if content]

    @property
    def causes(self) -> Mapping[str, Causes]:
        return self.found.get(CAUSES, {})

    @property
    def cause_table(self) -> Table:
        """It has no rows where no cause was found, and its notes then say why."""
        lines: list[list[object]] = [["Method", "Errors", *CAUSE_LABELS.values()]]
        notes = [FIRST_STAGE] if self.causes else []
        for name, found in self.causes.items():
            selections = [{"system": name, "cause": cause} for cause in CAUSE_LABELS]
            counts = [Cell(len(found.pairs_with(one["cause"])), selection=one) for one in selections]
            lines.append([system_title(name), len(found.by_pair), *counts])
            notes += [found.control_note(system_title(name))] if found.controls else []
        for reason in dict.fromkeys(self.without_causes.values()):
            titles = [system_title(name) for name, own in self.without_causes.items() if own == reason]
            notes.append(f"{', '.join(titles)}: {'each ' if titles[1:] else ''}{reason}.")
        return Table.of("Which stage failed first", lines, notes)

    @property
    def input_tables(self) -> dict[str, Table]:
        return {probe: self._input_table(probe) for probe in INPUT_PROBES if self.found.get(probe)}

    @property
    def probe_charts(self) -> list[Chart]:
        names = self.overview.results.names
        charts = [probe_chart(probe, self.found[probe], names) for probe in DISTRACTORS if self.found.get(probe)]
        return [chart._replace(notes=[*chart.notes, *self._probe_notes]) for chart in charts]

    @property
    def map_table(self) -> Table | None:
        rows = []
        for name, found in self.found.get(MAPS, {}).items():
            for measure, one in found.measures.items():
                scale, places, unit = (1, 2, "") if measure == "deletion" else (100, 1, ", %")
                cells = [Cell(scale * float(one[key]), places=places) for key in ("value", "chance")]
                cells += [Cell(one["trials"]), Cell(one["pairs"])]
                rows.append(Row(system_title(name), cells, MAP_MEASURES[measure] + unit))
        columns = list(map(Column, ("Result", "Chance", "Trials", "Pairs")))
        return Table("Tests of the maps", columns, rows, [POINTING_NOTE]) if rows else None

    def _tables(self, kind: str) -> list[Table]:
        overview = self.overview
        if kind == "verdicts":
            return [_verdict_table(overview)] if overview.is_judged else []
        if kind == "slices":
            return [_chart_table(chart, overview.judge_notes) for chart in overview.accuracy_charts]
        if kind == "causes":
            table = self.cause_table
            return [replace(table, notes=[*table.notes, *overview.judge_notes])] if table.rows else []
        return list(filter(None, [*self.input_tables.values(), *map(_chart_table, self.probe_charts), self.map_table]))

    @property
    def _probe_notes(self) -> list[str]:
        results = self.overview.results
        notes = [scope_of(results.dataset).note]  # a language model never judges the probes
        if len(results.overrides):
            notes.append(f"A person gave {counted(len(results.overrides), 'verdict')}, which count in its place.")
        return notes if results.judge else list(filter(None, [*notes, self.overview.control_note]))

    def _input_table(self, probe: str) -> Table:
        conditions = [(name, one) for name, found in self.found[probe].items() for one in found.values()]
        has_partly = any(one[PARTLY_CHECKED] for _, one in conditions)
        keys = [key for key in PROBE_COLUMNS if key != PARTLY_CHECKED or has_partly]
        rows = []
        for name, one in conditions:
            cells = [Cell(one[key], one["intervals"].get(key)) for key in keys]
            rows.append(Row(system_title(name), cells, one["label"], "diagnosis" if one.get("uses_labels") else ""))
        sizes = [f"{system_title(name)} {found['as_is']['pairs']:,}" for name, found in self.found[probe].items()]
        notes = [f"Pairs: {', '.join(sizes)}.", STRICT, *self._probe_notes]
        return Table(INPUT_PROBES[probe], [Column(PROBE_COLUMNS[key]) for key in keys], rows, notes)


def without_causes(prober: SplitProber) -> dict[str, str]:
    """By system, why the causes of its errors cannot be found."""
    return {name: reason for name in prober.systems if (reason := prober.obstacle(name, CAUSES))}


def _verdict_table(overview: Overview) -> Table:
    results = overview.results
    outcomes = list(dict.fromkeys(["correct", PARTLY_CHECKED, *OUTCOMES]))

    def row(name: str, counts: Counter[str], detail: str = "") -> Row:
        cells = [Cell(counts[key] if results.scope.shows(key, counts[key]) else NOT_CHECKED) for key in outcomes]
        return Row(system_title(name), [Cell(counts.total() - counts[""]), *cells], detail)

    rows = []
    for name, control in zip(results.names, results.controls, strict=True):
        rows.append(row(name, overview.outcomes[name]))
        if control:
            rows.append(row(name, control, SHUFFLED))
    notes, agreement = overview.judge_notes, overview.agreement
    if agreement:
        notes.append(f"The judge agrees with that person on {agreement.same_verdict:,} of {agreement.captions:,}.")
    return Table("Verdicts", [Column("Pairs"), *(Column(spaced(key).capitalize()) for key in outcomes)], rows, notes)


def _chart_table(chart: Chart, notes: Sequence[str] = ()) -> Table:
    """The values of a chart of percentages."""
    rows = []
    for series in chart.series:
        rows.append(Row(series.name, [Cell(mark and mark.value, mark and mark.interval) for mark in series.marks]))
        if any(mark and mark.partly for mark in series.marks):
            rows.append(Row(series.name, [Cell(mark and mark.partly) for mark in series.marks], spaced(PARTLY_CHECKED)))
    if chart.kind == "bars":
        sizes = {series.name: [Cell(mark.pairs if mark else 0) for mark in series.marks] for series in chart.series}
        if len({tuple(cells) for cells in sizes.values()}) == 1:
            rows.append(Row("Pairs", next(iter(sizes.values()))))
        else:
            rows += [Row("Pairs", cells, name) for name, cells in sizes.items()]
    columns = [Column(category, chart.category_unit) for category in chart.categories]
    return Table(f"{chart.title}, {chart.unit}", columns, rows, notes or chart.notes)
