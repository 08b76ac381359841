"""The overview's charts, as plain records. Plotly draws them for a page, and Matplotlib for print."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import pandas as pd

from cortex.data.changes import PAIR_TYPES
from cortex.evaluation.judges.control import CONTROL_NOTE, SHUFFLED
from cortex.evaluation.judges.judging import NOT_CHECKED, PARTLY_CHECKED, VERDICTS
from cortex.evaluation.metrics.significance import wilson
from cortex.evaluation.probes.names import DISTRACTORS
from cortex.evaluation.results import FACETS, JUDGED, Results, in_order
from cortex.export.tables.table import spaced
from cortex.plurals import counted
from cortex.storage.digests import fingerprint
from cortex.systems.names import system_title

# Okabe and Ito's colors, which stay apart for color-blind readers.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#f0e442")
MOST_CATEGORIES = 8
PALE = 0.35  # the opacity of a control, and of the partly checked part of a bar
LIGHTEST, DARKEST = 0.06, 0.6  # text stays readable on both, in either theme
UNPARSED_NOTE = "Unparsed is no error: the judge cannot read the caption, or has no reference to check it by."
MEASURES = {"right": "right", "false_changes": "false changes", "captions_changed": "captions changed"}


class Mark(NamedTuple):
    """A bar, a point or a cell."""

    value: float
    text: str  # what is printed beside it
    interval: Sequence[float] | None = None
    selection: Mapping[str, str] | None = None  # the filter that lists its pairs
    pairs: int = 0  # how many those are
    partly: float = 0  # what the partly checked captions would add to `value`


class Series(NamedTuple):
    name: str
    color: str
    marks: Sequence[Mark | None]  # one for each category; None where it has no pair
    secondary: bool = False  # dotted as a line, and pale as a bar

    @property
    def places(self) -> list[int]:
        return [place for place, mark in enumerate(self.marks) if mark]

    @property
    def shown(self) -> list[Mark]:
        return [mark for mark in self.marks if mark]


class Chart(NamedTuple):
    """In a grid, the categories are the columns, and the series are rows with the same names."""

    kind: Literal["bars", "lines", "grid"]
    title: str
    categories: Sequence[str]
    series: Sequence[Series]
    unit: str  # of the values; of a grid's rows
    highest: float = 100
    category_unit: str = ""
    notes: Sequence[str] = ()

    @property
    def id(self) -> str:
        return f"chart-{fingerprint(self.title)[:8]}"

    def describe(self, k: int, place: int) -> list[str]:
        """A mark of series k in words, as lines."""
        series, category = self.series[k], self.categories[place]
        mark = series.marks[place]
        if mark is None:
            return []
        if self.kind == "grid":
            return [f"{self.unit}: {series.name}", f"{self.category_unit}: {category}", counted(mark.pairs, "pair")]
        lines = [series.name, f"{self.category_unit} {category}: {mark.text}".strip()]
        if mark.interval:
            lines.append(f"{mark.value:.1f}% ({mark.interval[0]:.1f} to {mark.interval[1]:.1f})")
        if mark.partly:
            lines.append(f"{mark.partly:.1f}% more are partly checked")
        return lines

    def shade(self, mark: Mark) -> float:
        """The opacity of a grid's cell. The root makes a few confusions visible beside many right answers."""
        return LIGHTEST + (DARKEST - LIGHTEST) * math.sqrt(mark.value / self.highest)


def verdict_chart(results: Results) -> Chart | None:
    counts = [results.outcomes(k) for k in range(len(results.names))]
    given = {verdict for count in (*counts, *results.controls) for verdict in count}
    errors = [verdict for verdict in VERDICTS if verdict != "correct" and verdict in given]
    if not errors:
        return None

    def mark(k: int, verdict: str) -> Mark:
        count = counts[k][verdict]
        if not results.scope.shows(verdict, count):
            return Mark(0, NOT_CHECKED)
        return Mark(count, f"{count:,}", selection={"system": results.names[k], "verdict": verdict}, pairs=count)

    series = []
    for k, control in enumerate(results.controls):
        series.append(_series(results, k, [mark(k, verdict) for verdict in errors]))
        if control:
            marks = [Mark(control[verdict], f"{control[verdict]:,}") for verdict in errors]
            series.append(Series(f"{series[-1].name}, {SHUFFLED}", _color(k), marks, secondary=True))
    highest = max(mark.value for one in series for mark in one.shown)
    notes = [UNPARSED_NOTE] * ("unparsed" in errors) + [CONTROL_NOTE] * any(results.controls)
    return Chart("bars", "Errors by kind", list(map(spaced, errors)), series, "pairs", highest, notes=notes)


def accuracy_chart(results: Results, facet: str) -> Chart:
    judged = {value for k in range(len(results.names)) for value in results.table[facet][results.judged(k)].unique()}
    values = [value for value in results.values_of(facet) if value in judged][:MOST_CATEGORIES]
    series = [
        _series(results, k, [_share_right(results, k, facet, value) for value in values])
        for k in range(len(results.names))
    ]
    has_partly = any(mark.partly for one in series for mark in one.shown)
    notes = ["The pale end of a bar is partly checked, and is not counted as right."] if has_partly else []
    return Chart("bars", f"By {FACETS[facet][0]}", list(map(spaced, values)), series, "% right", notes=notes)


def confusion_chart(results: Results, k: int) -> Chart:
    table, name = results.table[results.judged(k)], results.names[k]
    types = in_order(sorted({*table["type"], *table[f"said {k}"]} - {""}), PAIR_TYPES)
    counts = pd.crosstab(table["type"], table[f"said {k}"]).reindex(index=types, columns=types, fill_value=0)
    rows = []
    for true_type, row in zip(types, counts.to_numpy().tolist(), strict=True):
        selection = {"system": name, "type": true_type, "verdict": JUDGED}
        cells = [
            Mark(count / max(1, sum(row)), f"{count:,}", selection=selection | {"said": said}, pairs=count)
            for said, count in zip(types, row, strict=True)
        ]
        rows.append(Series(spaced(true_type), _color(k), cells))
    return Chart("grid", f"Change types: {system_title(name)}", list(map(spaced, types)), rows, "true", 1, "said")


def probe_chart(test: str, results: Mapping[str, Mapping[str, Any]], names: Sequence[str] = ()) -> Chart:
    """Right answers and false changes against a distractor's strength.

    `results` are by system, then by strength. `names` are all the systems on the page, which keep their colors.
    """
    names = list(dict.fromkeys([*names, *results]))
    strengths = list(next(iter(results.values())))
    series, sizes = [], []
    for name, rows in results.items():
        judged = all(row["right"] is not None for row in rows.values())
        for measure in ("right", "false_changes") if judged else ("captions_changed",):
            marks = [_probe_mark(rows[strength], measure) for strength in strengths]
            if any(marks):
                label = f"{system_title(name)}, {MEASURES[measure]}"
                series.append(Series(label, _color(names.index(name)), marks, secondary=measure == "false_changes"))
        sizes.append(f"{system_title(name)} {rows[strengths[0]]['pairs']:,}")
    methods = {row["method"] for rows in results.values() for row in rows.values() if "method" in row}
    notes = [f"Pairs: {', '.join(sizes)}.", *sorted(methods)]
    return Chart("lines", DISTRACTORS[test].title, strengths, series, "%", 100, DISTRACTORS[test].unit, notes)


def _probe_mark(row: Mapping[str, Any], measure: str) -> Mark | None:
    if row[measure] is None:
        return None
    return Mark(row[measure], f"{row[measure]:.1f}%", row["intervals"][measure])


def _share_right(results: Results, k: int, facet: str, value: str) -> Mark | None:
    inside = results.table[facet] == value
    judged = inside & results.judged(k)
    count = int(judged.sum())
    if not count:
        return None
    outcomes = results.outcomes(k, inside)
    right, partly = outcomes["correct"], 100 * outcomes[PARTLY_CHECKED] / count
    selection = {"system": results.names[k], facet: value}
    if count < inside.sum():
        selection["verdict"] = JUDGED
    share = wilson(right, count)
    return Mark(share.value, f"{right:,} of {count:,}", (share.low, share.high), selection, count, partly)


def _series(results: Results, k: int, marks: Sequence[Mark | None]) -> Series:
    system = results.systems[k]
    name = system_title(system.name)
    return Series(f"{name} (label leak)" if system.leak else name, _color(k), marks)


def _color(k: int) -> str:
    return COLORS[k % len(COLORS)]
