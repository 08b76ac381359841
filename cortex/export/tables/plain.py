"""Plain tables, and the table of scores: long for a terminal or a spreadsheet, and short for a paper."""

from __future__ import annotations

from collections.abc import Collection

from cortex.data.readers.spreadsheets import format_csv
from cortex.export.tables import latex
from cortex.export.tables.paper_table import (
    Rows,
    aligned,
    markdown_text,
    one_line,
)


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


def _cell(value: object, style: str, bold: bool) -> str:
    text = one_line(value)
    if style == "latex":
        return rf"\textbf{{{latex.escaped(text)}}}" if bold else latex.escaped(text)
    if style == "markdown":
        return f"**{markdown_text(text)}**" if bold else markdown_text(text)
    return text
