"""Tables as plain text, Markdown, CSV or LaTeX. Users' names stay text in each."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tabulate import LATEX_ESCAPE_RULES, tabulate

from cortex.analysis.scoring import IDF_NOTE, OWN_IDF, TOTAL
from cortex.data.spreadsheets import format_csv
from cortex.wording import decimal

Summary = Mapping[str, Mapping[str, Any]]
Rows = list[list[Any]]
# Brackets and stars would be read as part of the line break before them.
LATEX = LATEX_ESCAPE_RULES | {"[": "{[}", "]": "{]}", "*": "{*}", "|": r"\textbar{}", "\u00b1": r"$\pm$"}


def format_table(rows: Rows, style: str = "table", left: int = 1, bold: Collection[tuple[int, int]] = ()) -> str:
    """The first row is the header, and the first `left` columns are text. `bold` holds (row, column) places."""
    if style == "csv":
        return format_csv(rows)
    cells = [[_cell(value, style, (r, c) in bold) for c, value in enumerate(row)] for r, row in enumerate(rows)]
    kind = {"latex": "latex_raw", "markdown": "pipe", "table": "plain"}[style]
    sides = ["left" if column < left else "right" for column in range(len(rows[0]))]
    text = tabulate(cells[1:], cells[0], kind, disable_numparse=True, colalign=sides if cells[1:] else None)
    for rule in ("top", "mid", "bottom") if style == "latex" else ():  # tabulate's own booktabs cannot hold bold
        text = text.replace("\\hline", f"\\{rule}rule", 1)
    return text + "\n"


def format_scores(summary: Summary, metrics: Sequence[str], style: str, notes: Sequence[str] = ()) -> str:
    rows, notes = _rows(summary, metrics, style == "csv"), [*_notes(summary), *notes]
    table = format_table(rows, style, 2, _best(summary, rows, metrics))
    if style == "latex":
        caption = _cell(" ".join(notes), style, False)
        opening = "% Needs the package booktabs.\n\\begin{table}\n\\centering\n"
        return f"{opening}{table}\\caption{{{caption}}}\n\\end{{table}}\n"
    return table if style == "csv" else "\n".join([table, *(_cell(note, style, False) for note in notes)]) + "\n"


def _rows(summary: Summary, metrics: Sequence[str], numbers: bool) -> Rows:
    sliced = any(OWN_IDF in part for entry in summary.values() for part in entry["slices"].values())
    columns = [*metrics, *[OWN_IDF] * sliced]
    rows: Rows = [["System", "Slice", "Pairs", *(f"{column} x100" for column in columns)]]

    def add(name: str, part: str, pairs: object, values: Mapping[str, Any]) -> None:
        rows.append([name, part, pairs, *("n/a" if (v := values.get(c, "")) is None else v for c in columns)])

    for name, entry in summary.items():
        label, spread = _label(name, entry), {m: sd for m, sd in entry.get("sd", {}).items() if sd is not None}
        shown = {} if numbers else {m: f"{entry[m]:.2f} \u00b1 {sd:.2f}" for m, sd in spread.items()}
        add(label, TOTAL, entry["pairs"], {**entry, **shown})
        if spread and numbers:
            add(label, f"{TOTAL}, sd", "", spread)
        for end, part in enumerate(("95% low", "95% high")):
            add(label, f"{TOTAL}, {part}", "", {metric: ends[end] for metric, ends in entry["intervals"].items()})
        for part, values in entry["slices"].items():
            add(label, part, values["pairs"], values)
        for pair_id, values in entry.get("per_pair", {}).items():
            add(label, f"pair {pair_id}", 1, values)
    for name, entry in summary.items():
        for other, difference in entry.get("differences", {}).items():
            for key, part in (("value", "difference"), ("low", "paired 95% low"), ("high", "paired 95% high")):
                values = {metric: difference[metric][key] for metric in metrics if metric in difference}
                add(f"{name} minus {other}", part, difference["pairs"] if key == "value" else "", values)
    return rows


def _label(name: str, entry: Mapping[str, Any]) -> str:
    return name + f" ({entry.get('runs')} runs)" * (entry.get("runs", 1) > 1) + " (label leak)" * ("leak" in entry)


def _best(summary: Summary, rows: Rows, metrics: Sequence[str]) -> set[tuple[int, int]]:
    """In each slice that several systems have, the highest of each metric, as it is printed."""
    best = set()
    for part in {TOTAL, *(part for entry in summary.values() for part in entry["slices"])}:
        entries = {_label(n, e): e if part == TOTAL else e["slices"].get(part, {}) for n, e in summary.items()}
        for column, metric in enumerate(metrics, 3):
            values = {label: round(e[metric], 2) for label, e in entries.items() if e.get(metric) is not None}
            top = {label for label, value in values.items() if len(values) > 1 and value == max(values.values())}
            best |= {(r, column) for r, row in enumerate(rows) if row[0] in top and row[1] == part}
    return best


def _notes(summary: Summary) -> list[str]:
    notes = ["Scores are times 100. Intervals come from a bootstrap over pairs."]
    if any(entry.get("runs", 1) > 1 for entry in summary.values()):
        notes.append("A group shows the mean and the standard deviation of its runs, and its intervals count both.")
    notes += [IDF_NOTE] * any(OWN_IDF in part for entry in summary.values() for part in entry["slices"].values())
    for name, entry in summary.items():
        notes += [f"{name}: {entry['leak']}."] if "leak" in entry else []
        notes += [f"{name} against {other}: {d['conclusion']}" for other, d in entry.get("differences", {}).items()]
    return notes


def _cell(value: object, style: str, bold: bool) -> str:
    text = decimal(value, places=2) if isinstance(value, float) else str(value)
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    if style == "latex":
        text = "".join(LATEX.get(character, character) for character in text)
        return rf"\textbf{{{text}}}" if bold else text
    if style == "markdown":
        text = re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)
        return f"**{text}**" if bold else text
    return text
