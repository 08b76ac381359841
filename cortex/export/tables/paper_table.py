"""Tables as papers set them, in LaTeX, Markdown or CSV. Users' names stay text in each."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from tabulate import tabulate

from cortex.data.readers.spreadsheets import format_csv
from cortex.export.tables import latex
from cortex.plurals import decimal

Rows = list[list[Any]]
SUFFIXES = {"latex": "tex", "markdown": "md", "csv": "csv"}
# In characters: the lines of a LaTeX table's names and headings, and what fits in one column of a two-column page.
NAME_WIDTH, HEADING_WIDTH, ONE_COLUMN = 26, 10, 52


class Column(NamedTuple):
    name: str
    group: str = ""  # the heading over several columns
    best_in_bold: bool = False  # the highest value is the best


class Cell(NamedTuple):
    value: float | int | str | None
    interval: Sequence[float] | None = None
    sd: float | None = None
    places: int = 1

    @property
    def text(self) -> str:
        if isinstance(self.value, str):
            return self.value
        if isinstance(self.value, int):
            return f"{self.value:,}"
        spread = "" if self.sd is None else f" ± {decimal(self.sd, places=self.places)}"
        return decimal(self.value, places=self.places) + spread

    @property
    def interval_text(self) -> str:
        return f"[{', '.join(decimal(end, places=self.places) for end in self.interval)}]" if self.interval else ""


class Row(NamedTuple):
    name: str
    cells: Sequence[Cell]
    detail: str = ""  # where a method has several rows: what this one is of
    competes: bool = True  # for the best value of a column
    uses_labels: bool = False  # a diagnosis, and not a score

    @property
    def label(self) -> str:
        return f"{self.name}: {self.detail}" if self.detail else self.name


@dataclass(frozen=True)
class Table:
    """Methods in rows, and measures in columns."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    notes: Sequence[str] = field(default_factory=list)
    corner: str = "Method"

    def best(self) -> set[tuple[int, int]]:
        """The places (row, column) of each column's highest value, as it is printed."""
        places = set()
        for c, column in enumerate(self.columns):
            cells = {r: row.cells[c] for r, row in enumerate(self.rows) if row.competes}
            values = {r: round(cell.value, cell.places) for r, cell in cells.items() if isinstance(cell.value, float)}
            if column.best_in_bold and len(values) > 1:
                places |= {(r, c) for r, value in values.items() if value == max(values.values())}
        return places


def format_tables(tables: Sequence[Table], style: str, intervals: bool = False) -> str:
    """`style` is a key of SUFFIXES. A CSV has one value a line, and always has the intervals."""
    if style == "csv":
        header = ["Table", "Row", "Group", "Column", "Value", "SD", "95% low", "95% high"]
        return format_csv([header, *(line for table in tables for line in _csv_lines(table))])
    if style == "markdown":
        return "\n".join(_markdown(table, intervals) for table in tables)
    return "% Needs \\usepackage{booktabs,graphicx}.\n" + "\n".join(_latex(table, intervals) for table in tables)


def _csv_lines(table: Table) -> Rows:
    lines: Rows = []
    for row in table.rows:
        for column, cell in zip(table.columns, row.cells, strict=True):
            numbers = ["n/a" if cell.value is None else cell.value, cell.sd, *(cell.interval or (None, None))]
            shown = ["" if number is None else number for number in numbers]
            lines.append([table.title, row.label, column.group, column.name, *shown])
    return lines + [[table.title, "", "", "note", note, "", "", ""] for note in table.notes]


def _markdown(table: Table, intervals: bool) -> str:
    headings = [f"{column.group}: {column.name}" if column.group else column.name for column in table.columns]
    lines = [[markdown_text(heading) for heading in (table.corner, *headings)]]
    best = table.best()
    for r, row in enumerate(table.rows):
        line = [markdown_text(row.label)]
        for c, cell in enumerate(row.cells):
            text = f"**{cell.text}**" if (r, c) in best else markdown_text(cell.text)
            line.append(f"{text} {cell.interval_text}".rstrip() if intervals else text)
        lines.append(line)
    body = aligned(lines, "pipe", ["left"] + ["right"] * len(table.columns))
    return f"{markdown_text(table.title)}\n\n{body}\n{markdown_text(' '.join(table.notes))}\n"


def _latex(table: Table, intervals: bool) -> str:
    """A table that is still too wide in small type is scaled down, so that none runs off the page."""
    environment = "table" if _width(table, intervals) <= ONE_COLUMN else "table*"
    tabular = latex.tabular("l" + "c" * len(table.columns), _latex_header(table), _latex_body(table, intervals))
    lines = [
        rf"\begin{{{environment}}}",
        r"\centering\small\sloppy\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{latex.paragraph(table.title)}}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        "\n".join(tabular) + "}",
        rf"\par\smallskip{{\footnotesize\raggedright {latex.paragraph(' '.join(table.notes))}\par}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _latex_header(table: Table) -> list[str]:
    names = [latex.stacked(column.name, max(HEADING_WIDTH, len(column.name) // 2), "c") for column in table.columns]
    header = [latex.line([latex.escaped(table.corner), *names])]
    if not any(column.group for column in table.columns):
        return header
    groups, rules, first = [""], [], 2  # LaTeX counts from 1, and the names come first
    for group, columns in groupby(column.group for column in table.columns):
        count = len(list(columns))
        groups.append(rf"\multicolumn{{{count}}}{{c}}{{{latex.escaped(group)}}}")
        if group:
            rules.append(rf"\cmidrule(lr){{{first}-{first + count - 1}}}")
        first += count
    return [latex.line(groups), " ".join(rules), *header]


def _latex_body(table: Table, intervals: bool) -> list[str]:
    lines, best = [], table.best()
    for r, row in enumerate(table.rows):
        texts = [_latex_number(cell.text) for cell in row.cells]
        texts = [rf"\textbf{{{text}}}" if (r, c) in best else text for c, text in enumerate(texts)]
        lines.append(latex.line([latex.stacked(row.label, NAME_WIDTH, "l"), *texts]))
        if intervals and any(cell.interval for cell in row.cells):
            ends = [rf"\scriptsize {_latex_number(cell.interval_text)}" if cell.interval else "" for cell in row.cells]
            lines.append(latex.line(["", *ends]))
    return lines


def _latex_number(text: str) -> str:
    return latex.escaped(re.sub(r"-(?=\d)", "\u2212", text))


def _width(table: Table, intervals: bool) -> int:
    """In characters, with two between columns."""
    width = min(NAME_WIDTH, max(len(row.label) for row in table.rows))
    for c, column in enumerate(table.columns):
        texts = [*column.name.split(), *(row.cells[c].text for row in table.rows)]
        if intervals:
            texts += [row.cells[c].interval_text for row in table.rows]
        width += 2 + max(map(len, texts))
    return width


def aligned(cells: Rows, kind: str, sides: Sequence[str]) -> str:
    header, *body = cells
    return tabulate(body, header, kind, disable_numparse=True, colalign=sides if body else None) + "\n"


def one_line(value: object) -> str:
    text = decimal(value, places=2) if isinstance(value, float) else str(value)
    printable = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(printable.split())


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", one_line(text))
