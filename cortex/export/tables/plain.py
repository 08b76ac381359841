"""Plain tables, and the table of scores: long for a terminal or a spreadsheet, and short for a paper."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from cortex.data.readers.spreadsheets import format_csv
from cortex.evaluation.metrics.per_pair import METRIC_NOTES
from cortex.evaluation.metrics.scoring import IDF_NOTE, OWN_IDF, RIGHT, SEMANTIC, TOTAL, Summary
from cortex.export.html.templating import system_title
from cortex.export.tables import latex
from cortex.export.tables.paper_table import (
    Cell,
    Column,
    Row,
    Rows,
    Table,
    aligned,
    format_tables,
    markdown_text,
    one_line,
)

SHORT_NAMES = {"BLEU-1": "B-1", "BLEU-2": "B-2", "BLEU-3": "B-3", "BLEU-4": "B-4", "METEOR": "M", "ROUGE-L": "R"}
SHORT_NAMES |= {"CIDEr": "C", "SPICE": "S", "Similarity": "Sim"}
MOST_FULL_NAMES = 6  # columns; a wider table has the short names that papers use
GROUP_NOTE = "A group shows the mean and the standard deviation of its runs, and its intervals count both."


def format_table(rows: Rows, style: str = "table", left: int = 1, bold: Collection[tuple[int, int]] = ()) -> str:
    """The first row is the header, and the first `left` columns are text. `bold` holds (row, column) places."""
    if style == "csv":
        return format_csv(rows)
    cells = [[_cell(value, style, (r, c) in bold) for c, value in enumerate(row)] for r, row in enumerate(rows)]
    sides = ["left" if column < left else "right" for column in range(len(rows[0]))]
    if style == "latex":
        header, *body = map(latex.line, cells)
        return "\n".join(latex.tabular("".join(side[0] for side in sides), [header], body)) + "\n"
    return aligned(cells, "pipe" if style == "markdown" else "plain", sides)


def format_scores(
    summary: Summary, metrics: Sequence[str], style: str, notes: Sequence[str] = (), intervals: bool = False
) -> str:
    """`intervals` adds them, and the differences, to the short forms. The long forms always have both."""
    if style in ("latex", "markdown"):
        return format_tables([score_table(summary, metrics, "Scores", notes, intervals)], style, intervals)
    table = format_table(_long_rows(summary, metrics, style), style, left=2)
    if style == "csv":
        return table
    return "\n".join([table, *map(one_line, [*_long_notes(summary), *metric_notes(metrics), *notes])]) + "\n"


def score_table(summary: Summary, metrics: Sequence[str], title: str, notes: Sequence[str], intervals: bool) -> Table:
    """Methods in rows, with Total and Semantic Change as groups of columns."""
    measures = [measure for measure in (*metrics, RIGHT) if _anyone_has(summary, measure)]
    parts = [TOTAL, SEMANTIC] if _has_both_kinds_of_pair(summary) else [TOTAL]
    places = [(part, measure) for part in parts for measure in measures]
    short = SHORT_NAMES if len(places) > MOST_FULL_NAMES else {}
    columns = [
        Column(short.get(measure, measure), part.title() if len(parts) > 1 else "", best_in_bold=True)
        for part, measure in places
    ]
    rows = [
        Row(_label(system_title(name), entry), [_score_cell(entry, *place) for place in places])
        for name, entry in summary.items()
    ]
    own_notes = [_pairs_note(summary), "Scores are times 100, and the best is in bold."]
    if short:
        own_notes.append(", ".join(f"{short[m]}: {m}" for m in measures if m in short) + ".")
    if len(parts) > 1 and "CIDEr" in measures:
        own_notes.append("Semantic Change is scored alone, with its own IDF, as the papers' code does.")
    if _has_groups(summary):
        own_notes.append("A group shows the mean ± the standard deviation of its runs.")
    if intervals:
        own_notes.append("Brackets hold 95% bootstrap intervals, and differences are paired.")
        for name, other, difference in _differences(summary):
            cells = [_difference_cell(difference, *place) for place in places]
            rows.append(Row(f"{system_title(name)} \u2212 {system_title(other)}", cells, competes=False))
    return Table(title, columns, rows, [*own_notes, *metric_notes(metrics), *_leak_notes(summary), *notes])


def metric_notes(metrics: Sequence[str]) -> list[str]:
    return [METRIC_NOTES[metric] for metric in metrics if metric in METRIC_NOTES]


def _score_cell(entry: Mapping[str, Any], part: str, measure: str) -> Cell:
    if part == TOTAL:
        return Cell(entry.get(measure), entry["intervals"].get(measure), entry.get("sd", {}).get(measure))
    return Cell(entry["slices"][part].get(OWN_IDF if measure == "CIDEr" else measure))


def _difference_cell(difference: Mapping[str, Any], part: str, measure: str) -> Cell:
    if part != TOTAL or measure not in difference:
        return Cell("")
    estimate = difference[measure]
    return Cell(estimate["value"], (estimate["low"], estimate["high"]))


def _anyone_has(summary: Summary, measure: str) -> bool:
    return any(measure in entry for entry in summary.values())


def _has_both_kinds_of_pair(summary: Summary) -> bool:
    """Else Semantic Change would repeat Total, or be empty."""
    changed = [(entry["slices"].get(SEMANTIC, {}).get("pairs", 0), entry["pairs"]) for entry in summary.values()]
    return any(0 < count < total for count, total in changed)


def _has_groups(summary: Summary) -> bool:
    return any(entry.get("runs", 1) > 1 for entry in summary.values())


def _has_own_idf(summary: Summary) -> bool:
    return any(OWN_IDF in part for entry in summary.values() for part in entry["slices"].values())


def _differences(summary: Summary) -> Iterator[tuple[str, str, Mapping[str, Any]]]:
    for name, entry in summary.items():
        for other, difference in entry.get("differences", {}).items():
            yield name, other, difference


def _pairs_note(summary: Summary) -> str:
    counts = {system_title(name): entry["pairs"] for name, entry in summary.items()}
    if len(set(counts.values())) == 1:
        return f"Pairs: {max(counts.values()):,}."
    each = ", ".join(f"{name} {count:,}" for name, count in counts.items())
    return f"The methods cover different pairs: {each}."


def _leak_notes(summary: Summary) -> list[str]:
    return [f"{system_title(name)}: {entry['leak']}." for name, entry in summary.items() if "leak" in entry]


def _label(name: str, entry: Mapping[str, Any]) -> str:
    if entry.get("runs", 1) > 1:
        name += f" ({entry['runs']} runs)"
    return f"{name} (label leak)" if "leak" in entry else name


def _long_rows(summary: Summary, metrics: Sequence[str], style: str) -> Rows:
    """One row for each system and slice."""
    columns = [*metrics, OWN_IDF] if _has_own_idf(summary) else list(metrics)
    header = ["System", "Slice", "Pairs", *(f"{column} x100" for column in columns)]
    if _anyone_has(summary, RIGHT):
        columns.append(RIGHT)
        header.append(RIGHT)
    rows: Rows = [header]

    def add(name: str, part: str, pairs: object, values: Mapping[str, Any]) -> None:
        found = [values.get(column, "") for column in columns]
        rows.append([name, part, pairs, *("n/a" if value is None else value for value in found)])

    for name, entry in summary.items():
        label = _label(name, entry)
        deviations = {metric: sd for metric, sd in entry.get("sd", {}).items() if sd is not None}
        if style == "csv":
            add(label, TOTAL, entry["pairs"], entry)
            if deviations:
                add(label, f"{TOTAL}, sd", "", deviations)
        else:
            with_deviations = {metric: f"{entry[metric]:.2f} ± {sd:.2f}" for metric, sd in deviations.items()}
            add(label, TOTAL, entry["pairs"], {**entry, **with_deviations})
        for end, part in enumerate(("95% low", "95% high")):
            add(label, f"{TOTAL}, {part}", "", {metric: ends[end] for metric, ends in entry["intervals"].items()})
        for part, values in entry["slices"].items():
            add(label, part, values["pairs"], values)
        for pair_id, values in entry.get("per_pair", {}).items():
            add(label, f"pair {pair_id}", 1, values)
    for name, other, difference in _differences(summary):
        for key, part in (("value", "difference"), ("low", "paired 95% low"), ("high", "paired 95% high")):
            values = {column: difference[column][key] for column in columns if column in difference}
            add(f"{name} minus {other}", part, difference["pairs"] if key == "value" else "", values)
    return rows


def _long_notes(summary: Summary) -> list[str]:
    notes = ["Scores are times 100. Intervals come from a bootstrap over pairs."]
    if _has_groups(summary):
        notes.append(GROUP_NOTE)
    if _has_own_idf(summary):
        notes.append(IDF_NOTE)
    notes += _leak_notes(summary)
    return notes + [f"{name} against {other}: {found['conclusion']}" for name, other, found in _differences(summary)]


def _cell(value: object, style: str, bold: bool) -> str:
    text = one_line(value)
    if style == "latex":
        return rf"\textbf{{{latex.escaped(text)}}}" if bold else latex.escaped(text)
    if style == "markdown":
        return f"**{markdown_text(text)}**" if bold else markdown_text(text)
    return text
