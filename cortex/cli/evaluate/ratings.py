"""Compute the results of a blind comparison from its CSV of ratings."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from cortex.cli import options

if TYPE_CHECKING:
    from cortex.export.tables.paper_table import Table

EXAMPLE = "cortex ratings ratings.csv --format latex"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("ratings", metavar="FILE.csv", help="with the columns pair, rater, first, second and choice")
    parser.add_argument("--format", choices=("table", "json", "csv", "latex", "markdown"), default="table")
    parser.add_argument("--json", dest="format", action="store_const", const="json", help="same as --format json")


def run(arguments: Namespace) -> str:
    from cortex.annotations.ratings.files import read_ratings
    from cortex.annotations.ratings.statistics import summarize
    from cortex.export.tables.paper_table import format_tables
    from cortex.export.tables.rating_tables import rating_tables

    ratings, warnings = read_ratings(arguments.ratings)
    options.warn(warnings)
    summary = summarize(ratings)
    if arguments.format == "json":
        return json.dumps(summary.to_dict())
    if arguments.format == "table":
        return "\n".join(map(_plain_text, rating_tables(summary)))
    return format_tables(rating_tables(summary), arguments.format, intervals=True)


def _plain_text(table: Table) -> str:
    from cortex.export.tables.paper_table import one_line
    from cortex.export.tables.plain import format_table

    header = [table.corner, *(column.name for column in table.columns)]
    rows = [[row.label, *(f"{cell.text} {cell.interval_text}" for cell in row.cells)] for row in table.rows]
    return "\n".join([table.title, format_table([header, *rows]), *map(one_line, table.notes), ""])
