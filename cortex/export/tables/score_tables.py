"""The DataFrame of scores as tables: short for a paper or a page, and long for a terminal or a spreadsheet."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from math import isnan
from typing import Any

import pandas as pd

from cortex.data.dataset import Dataset
from cortex.data.predictions.files import LEAK
from cortex.data.readers.spreadsheets import format_csv
from cortex.evaluation.metrics import published
from cortex.evaluation.metrics.bootstrap import AHEAD_NOTE, FEWEST_PAIRS
from cortex.evaluation.metrics.floor import FLOOR
from cortex.evaluation.metrics.registry import METRICS
from cortex.evaluation.metrics.scores import PARTLY, RIGHT, SHUFFLED, SLICE_CIDER
from cortex.evaluation.metrics.splits import SEMANTIC, TOTAL
from cortex.export.tables.table import Cell, Column, Row, Table, spaced
from cortex.plurals import counted
from cortex.systems.names import system_title

MOST_FULL_NAMES = 6  # columns; a wider table has the short names that papers use
SHARES = (RIGHT, PARTLY, SHUFFLED)  # percentages of pairs, where the others are scores times 100
IDF_NOTE = f"CIDEr uses the IDF of all scored pairs; {SLICE_CIDER} scores a slice alone, as the papers' code does."
Figures = dict[str, Any]  # by metric, its row of the DataFrame


def score_table(scores: pd.DataFrame, intervals: bool = False, semantic: bool = True) -> Table:
    """Methods in rows. `intervals` adds the differences. `semantic` adds the changed pairs, as the papers do."""
    figures = by_slice(scores)
    names = list(dict.fromkeys(scores["system"]))
    places = [(TOTAL, metric) for metric in _metrics(scores, TOTAL)]
    if semantic and any(0 < pairs_in(figures.get((n, SEMANTIC))) < pairs_in(figures[n, TOTAL]) for n in names):
        places += [(SEMANTIC, metric) for metric in _metrics(scores, SEMANTIC) if metric not in ("CIDEr", PARTLY)]
    grouped = places[-1][0] != TOTAL
    short = _short_names(places) if semantic and len(places) > MOST_FULL_NAMES else {}
    columns = [Column(short.get(metric, metric), part.title() if grouped else "") for part, metric in places]

    rows = []
    for name in names:
        cells = [_cell(figures[name, part].get(metric)) for part, metric in places]
        label = _label(system_title(name), figures[name, TOTAL])
        rows.append(Row(label, [Cell(pairs_in(figures[name, TOTAL])), *cells], kind="floor" if name == FLOOR else ""))
    notes = ["Scores are times 100."]
    if len(names) > 1:
        notes.append(AHEAD_NOTE)
    if any(cell.bold for row in rows for cell in row.cells):
        notes.append("The highest score is marked where it is ahead of all others.")
    if intervals:
        notes.append("Intervals (95%) come from a bootstrap over pairs, and differences are paired.")
        for (name, other), gap in differences(scores).items():
            cells = [_cell(gap.get(metric) if part == TOTAL else None) for part, metric in places]
            label = f"{system_title(name)} \u2212 {system_title(other)}"
            rows.append(Row(label, [Cell(pairs_in(gap)), *cells], kind="difference"))
    if short:
        notes.append(", ".join(f"{letter}: {metric}" for metric, letter in short.items()) + ".")
    if grouped:
        sizes = sorted({pairs_in(figures[name, SEMANTIC]) for name in names})
        notes.append(f"Semantic Change is the changed pairs ({', '.join(f'{size:,}' for size in sizes)}).")
    notes += _notes(scores, [metric for _, metric in places], system_title)
    return Table(f"Scores ({scores.attrs['heading']})", [Column("Pairs"), *columns], rows, notes)


def slice_table(scores: pd.DataFrame) -> Table | None:
    """A row for each system and type of change. None where the types are unknown."""
    metrics = _metrics(scores, SEMANTIC)
    rows = [
        Row(system_title(name), [Cell(pairs_in(found)), *(_cell(found.get(m)) for m in metrics)], spaced(part))
        for (name, part), found in by_slice(scores).items()
        if part != TOTAL and name != FLOOR
    ]
    title = f"Scores by change type ({scores.attrs['heading']})"
    return Table(title, [Column("Pairs"), *map(Column, metrics)], rows, [IDF_NOTE]) if rows else None


def published_table(dataset: Dataset, split: str) -> Table | None:
    """None unless these are the pairs that the paper scored."""
    name = published.benchmark_of(dataset, split)
    if name is None:
        return None
    lines: list[list[object]] = [["Method", *published.COLUMNS]]
    lines += [[method, *row] for method, row in published.PUBLISHED[name].items()]
    return Table.of(
        f"Published scores on {name}: the paper's models, not measured here", lines, [f"{published.SOURCE}."]
    )


def long_table(scores: pd.DataFrame, per_pair: pd.DataFrame | None = None) -> Table:
    """Every figure, for a terminal. `per_pair` is what `Scoring.per_pair` gives."""
    notes = ["Scores are times 100. Intervals come from a bootstrap over pairs."]
    notes += [*_notes(scores, list(scores["metric"].unique()), str), *conclusions(scores)]
    if conclusions(scores):
        notes.append(AHEAD_NOTE)
    return Table.of(f"Scores ({scores.attrs['heading']})", _long_lines(scores, per_pair), notes, places=2)


def scores_csv(scores: pd.DataFrame, per_pair: pd.DataFrame | None = None) -> str:
    header, *lines = _long_lines(scores, per_pair)
    cells = (["n/a" if value is None else value for value in line] for line in lines)
    return format_csv([[*header, "Scored on"], *([*line, scores.attrs["heading"]] for line in cells)])


def conclusions(scores: pd.DataFrame, title: Callable[[str], str] = str) -> list[str]:
    """A sentence on the first system against each other."""
    gaps = differences(scores).items()
    return [f"{title(name)} against {title(other)}: {conclusion(gap, title)}" for (name, other), gap in gaps]


def conclusion(gap: Figures, title: Callable[[str], str] = str) -> str:
    if pairs_in(gap) < FEWEST_PAIRS:
        return f"Too few to tell: they share {counted(pairs_in(gap), 'pair')}, and a lead needs {FEWEST_PAIRS}."
    if winner(gap):
        return f"{title(str(winner(gap)))} is ahead on every metric."
    leads: dict[str, list[str]] = {}
    for metric, row in gap.items():
        if row.leader:
            leads.setdefault(row.leader, []).append(metric)
    each = "; ".join(f"{title(name)} is ahead on {', '.join(metrics)}" for name, metrics in leads.items())
    return f"No overall winner: {each or 'every interval includes zero'}."


def winner(gap: Figures) -> str | None:
    """The system that is ahead on every metric."""
    leaders = {row.leader for row in gap.values()}
    return (leaders.pop() or None) if len(leaders) == 1 else None


def by_slice(scores: pd.DataFrame) -> dict[tuple[str, str], Figures]:
    """By system and slice, without the differences."""
    figures: dict[tuple[str, str], Figures] = {}
    for name, rows in scores[scores["versus"] == ""].groupby("system", sort=False):
        for row in rows.itertuples():
            figures.setdefault((str(name), row.slice), {})[row.metric] = row
    return figures


def differences(scores: pd.DataFrame) -> dict[tuple[str, str], Figures]:
    """By the two systems. Those from the floor are left out."""
    gaps: dict[tuple[str, str], Figures] = {}
    for row in scores[~scores["versus"].isin(("", FLOOR))].itertuples():
        gaps.setdefault((row.system, row.versus), {})[row.metric] = row
    return gaps


def pairs_in(figures: Figures | None) -> int:
    """Those that the caption metrics are of, which come last. The judge may have read fewer."""
    return int(list(figures.values())[-1].pairs) if figures else 0


def known(value: float) -> float | None:
    return None if isnan(value) else value


def _metrics(scores: pd.DataFrame, part: str) -> list[str]:
    return list(scores["metric"][scores["slice"] == part].unique())


def _short_names(places: Sequence[tuple[str, str]]) -> dict[str, str]:
    names = {label: metric.short for label, metric in METRICS.items()} | {SLICE_CIDER: "C†"}
    return {metric: names[metric] for _, metric in places if metric in names}


def _cell(row: Any) -> Cell:
    if row is None:
        return Cell("")
    interval = None if isnan(row.low) else (row.low, row.high)
    is_ahead = row.leader == row.system and not row.versus
    return Cell(known(row.value), interval, known(row.sd), bold=is_ahead, signed=bool(row.versus))


def _label(name: str, figures: Figures) -> str:
    row = next(iter(figures.values()))
    if row.runs > 1:
        name += f" ({row.runs} runs)"
    return f"{name} (label leak)" if row.leak else name


def _notes(scores: pd.DataFrame, metrics: Sequence[str], title: Callable[[str], str]) -> list[str]:
    notes = [metric.note for label, metric in METRICS.items() if label in metrics and metric.note]
    if SLICE_CIDER in metrics:
        notes.append(IDF_NOTE)
    if (scores["runs"] > 1).any():
        notes.append("A group shows the mean and the standard deviation of its runs, and its intervals count both.")
    leaks = [f"{title(name)}: {LEAK}." for name in scores["system"][scores["leak"]].unique()]
    return [*notes, *leaks, *scores.attrs["notes"]]


def _long_lines(scores: pd.DataFrame, per_pair: pd.DataFrame | None) -> list[list[Any]]:
    """A header, and a line for each system and slice."""
    metrics = sorted(scores["metric"].unique(), key=lambda metric: metric in SHARES)

    def line(name: str, part: str, figures: Figures, field: str = "value") -> list[Any]:
        values = [known(getattr(figures[metric], field)) if metric in figures else "" for metric in metrics]
        return [name, part, pairs_in(figures) if field == "value" else "", *values]

    def lines() -> Iterator[list[Any]]:
        yield ["System", "Slice", "Pairs", *(metric if metric in SHARES else f"{metric} x100" for metric in metrics)]
        for (name, part), figures in by_slice(scores).items():
            label = _label(name, figures)
            yield line(label, part, figures)
            if part == TOTAL:
                if next(iter(figures.values())).runs > 1:
                    yield line(label, f"{TOTAL}, sd", figures, "sd")
                yield line(label, f"{TOTAL}, 95% low", figures, "low")
                yield line(label, f"{TOTAL}, 95% high", figures, "high")
        for (name, other), gap in differences(scores).items():
            for field, part in (("value", "difference"), ("low", "paired 95% low"), ("high", "paired 95% high")):
                yield line(f"{name} minus {other}", part, gap, field)
        if per_pair is not None:
            for (name, pair_id), values in per_pair.iterrows():
                yield [name, f"pair {pair_id}", 1, *(values.get(metric, "") for metric in metrics)]

    return list(lines())
