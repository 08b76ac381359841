"""A score sheet's summary as plain text, CSV or LaTeX. Users' names stay text in each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from cortex.analysis.scoring import IDF_NOTE, OWN_IDF, TOTAL
from cortex.data.spreadsheets import format_csv

Summary = Mapping[str, Mapping[str, Any]]
Rows = list[list[Any]]
LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "[": "{[}",
    "]": "{]}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "*": "{*}",
}


def format_scores(summary: Summary, metrics: Sequence[str], style: str) -> str:
    rows, notes = _rows(summary, metrics), _notes(summary)
    if style == "csv":
        return format_csv(rows)
    cells = [[_cell(value) for value in row] for row in rows]
    return _latex(cells, notes) if style == "latex" else "\n".join([*align(cells, 2), "", *notes]) + "\n"


def align(rows: Sequence[Sequence[str]], left: int) -> list[str]:
    """Columns padded with spaces; the first `left` of them to the left."""
    rows = [["".join(c if c.isprintable() else " " for c in cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell.ljust(widths[k]) if k < left else cell.rjust(widths[k]) for k, cell in enumerate(row)).rstrip()
        for row in rows
    ]


def escape_latex(text: str) -> str:
    return "".join(LATEX.get(character, character) for character in " ".join(text.split()))


def _rows(summary: Summary, metrics: Sequence[str]) -> Rows:
    sliced = any(OWN_IDF in part for entry in summary.values() for part in entry["slices"].values())
    columns = [*metrics, *[OWN_IDF] * sliced]
    rows: Rows = [["System", "Slice", "Pairs", *(f"{column} x100" for column in columns)]]

    def add(name: str, part: str, pairs: object, values: Mapping[str, Any]) -> None:
        rows.append([name, part, pairs, *(values.get(column, "") for column in columns)])

    for name, entry in summary.items():
        label = f"{name} (label leak)" if "leak" in entry else name
        add(label, TOTAL, entry["pairs"], entry)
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
    return [["n/a" if value is None else value for value in row] for row in rows]


def _notes(summary: Summary) -> list[str]:
    notes = ["Scores are times 100. Intervals come from a bootstrap over pairs."]
    notes += [IDF_NOTE] * any(OWN_IDF in part for entry in summary.values() for part in entry["slices"].values())
    for name, entry in summary.items():
        notes += [f"{name}: {entry['leak']}."] if "leak" in entry else []
        notes += [f"{name} against {other}: {d['conclusion']}" for other, d in entry.get("differences", {}).items()]
    return notes


def _cell(value: object) -> str:
    return f"{value:.2f}" if isinstance(value, float) else str(value)


def _latex(rows: Sequence[Sequence[str]], notes: Sequence[str]) -> str:
    header, *body = (" & ".join(map(escape_latex, row)) + r" \\" for row in rows)
    opening = [r"\begin{table}", r"\centering", rf"\begin{{tabular}}{{ll{'r' * (len(rows[0]) - 2)}}}"]
    closing = [r"\end{tabular}", rf"\caption{{{escape_latex(' '.join(notes))}}}", r"\end{table}"]
    return "\n".join([*opening, r"\hline", header, r"\hline", *body, r"\hline", *closing]) + "\n"
