"""The one model of a table, and its text for a terminal, LaTeX, Markdown or CSV. Users' names stay text in each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from tabulate import tabulate

from cortex.data.readers.spreadsheets import format_csv
from cortex.export.tables import latex
from cortex.plurals import decimal

SUFFIXES = {"latex": "tex", "markdown": "md", "csv": "csv"}
# In characters: the lines of a LaTeX table's names and headings, and what fits in one column of a two-column page.
NAME_WIDTH, HEADING_WIDTH, ONE_COLUMN = 26, 10, 52


class Column(NamedTuple):
    name: str
    group: str = ""  # the heading over several columns


class Cell(NamedTuple):
    value: float | int | str | None  # None is "n/a"
    interval: Sequence[float] | None = None
    sd: float | None = None
    places: int = 1
    bold: bool = False  # only for a system that is ahead of all others
    signed: bool = False
    selection: Mapping[str, str] | None = None  # the filter that lists its pairs

    @property
    def text(self) -> str:
        if isinstance(self.value, str):
            return one_line(self.value)
        if isinstance(self.value, int):
            return f"{self.value:,}"
        spread = "" if self.sd is None else f" ± {decimal(self.sd, places=self.places)}"
        return decimal(self.value, self.signed, self.places) + spread

    @property
    def ends(self) -> list[str]:
        """Of the interval. One that is near zero keeps two places, so that its side of zero can be read."""
        is_near_zero = [round(end, 2) and not round(end, self.places) for end in self.interval or ()]
        return [decimal(end, self.signed, 2 if any(is_near_zero) else self.places) for end in self.interval or ()]

    @property
    def interval_text(self) -> str:
        return f"[{', '.join(self.ends)}]" if self.interval else ""


class Row(NamedTuple):
    name: str
    cells: Sequence[Cell]
    detail: str = ""  # where a method has several rows: what this one is of
    kind: str = ""  # how a page sets it apart: "floor", "difference", or "diagnosis" where labels were used

    @property
    def label(self) -> str:
        return f"{self.name}: {self.detail}" if self.detail else self.name


@dataclass(frozen=True)
class Table:
    """Methods in rows, and measures in columns."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    notes: Sequence[str] = ()
    corner: str = "Method"

    @classmethod
    def of(cls, title: str, lines: Sequence[Sequence[Any]], notes: Sequence[str] = (), places: int = 1) -> Table:
        """From cells or plain values. The first line is the header, and the first column names the rows."""
        (corner, *headings), *body = lines
        rows = [
            Row(name, [value if isinstance(value, Cell) else Cell(value, places=places) for value in values])
            for name, *values in body
        ]
        return cls(title, list(map(Column, headings)), rows, notes, corner)


def format_tables(tables: Sequence[Table], style: str = "table", intervals: bool = False) -> str:
    """`style` is "table", for a terminal, or a key of SUFFIXES. A CSV has one value a line, and all intervals."""
    if style == "csv":
        header = ["Table", "Row", "Group", "Column", "Value", "SD", "95% low", "95% high"]
        return format_csv([header, *(line for table in tables for line in _csv_lines(table))])
    if style == "latex":
        return "% Needs \\usepackage{booktabs,graphicx}.\n" + "\n".join(_latex(table, intervals) for table in tables)
    return "\n".join(_text(table, intervals, markdown=style == "markdown") for table in tables)


def spaced(name: str) -> str:
    return name.replace("_", " ")


def one_line(text: str) -> str:
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def _csv_lines(table: Table) -> Iterator[list[object]]:
    for row in table.rows:
        for column, cell in zip(table.columns, row.cells, strict=True):
            value, ends = "n/a" if cell.value is None else cell.value, cell.interval or ("", "")
            yield [table.title, row.label, column.group, column.name, value, "" if cell.sd is None else cell.sd, *ends]
    for note in table.notes:
        yield [table.title, "", "", "note", note, "", "", ""]


def _text(table: Table, intervals: bool, markdown: bool) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", one_line(text)) if markdown else one_line(text)

    def shown(cell: Cell) -> str:
        text = escaped(cell.text)
        if cell.bold:
            text = f"**{text}**" if markdown else f"*{text}"
        return f"{text} {cell.interval_text}".rstrip() if intervals else text

    headings = [f"{column.group}: {column.name}" if column.group else column.name for column in table.columns]
    header = [escaped(heading) for heading in (table.corner, *headings)]
    body = [[escaped(row.label), *map(shown, row.cells)] for row in table.rows]
    sides = ["left", *("left" if _is_words(table, c) else "right" for c in range(len(table.columns)))]
    grid = tabulate(
        body, header, "pipe" if markdown else "plain", disable_numparse=True, colalign=sides if body else None
    )
    if markdown:
        return "\n\n".join(filter(None, [escaped(table.title), grid, escaped(" ".join(table.notes))])) + "\n"
    return "\n".join(filter(None, [escaped(table.title), grid, *map(escaped, table.notes)])) + "\n"


def _is_words(table: Table, column: int) -> bool:
    values = [row.cells[column].value for row in table.rows]
    return all(isinstance(value, str) for value in values) and any(str(value)[:1].isalpha() for value in values)


def _latex(table: Table, intervals: bool) -> str:
    """A table that is still too wide in small type is scaled down, so that none runs off the page."""
    environment = "table" if _width(table, intervals) <= ONE_COLUMN else "table*"
    lines = [
        rf"\begin{{{environment}}}",
        r"\centering\small\sloppy\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{latex.paragraph(table.title)}}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'c' * len(table.columns)}}}",
        r"\toprule",
        *_latex_header(table),
        r"\midrule",
        *_latex_body(table, intervals),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\par\smallskip{{\footnotesize\raggedright {latex.paragraph(' '.join(table.notes))}\par}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def _latex_header(table: Table) -> list[str]:
    names = [latex.stacked(column.name, max(HEADING_WIDTH, len(column.name) // 2)) for column in table.columns]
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
    """A long name goes on in indented lines below its figures, so that no two names run together."""
    lines = []
    for row in table.rows:
        first, *rest = latex.wrapped(row.label, NAME_WIDTH) or [""]
        figures = [[rf"\textbf{{{_number(cell.text)}}}" if cell.bold else _number(cell.text) for cell in row.cells]]
        if intervals and any(cell.interval for cell in row.cells):
            figures.append([rf"\scriptsize {_number(cell.interval_text)}" if cell.ends else "" for cell in row.cells])
        names = [first, *(rf"\quad {part}" for part in rest)]
        for name, cells in zip_longest(names, figures):
            lines.append(latex.line([name or "", *(cells or [""] * len(row.cells))]))
    return lines


def _number(text: str) -> str:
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
