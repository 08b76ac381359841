"""What a visitor can take from Overview: charts, tables and reports. Each is of what is on screen."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Literal

from cortex.data.identity import PairKey
from cortex.errors import CortexError
from cortex.export.html.report import example_pairs, report_html
from cortex.export.tables.overview_tables import TABLE_KINDS
from cortex.export.tables.score_tables import score_table, scores_csv
from cortex.export.tables.table import SUFFIXES, format_tables
from webapp.frame.request import PageRequest
from webapp.pages.compare.stars import compare_starred, stars_of
from webapp.pages.compare.state import Star
from webapp.pages.overview.split_results import SplitResults
from webapp.tools.share import Columns, PictureFormat

TableFormat = Literal["latex", "markdown", "csv"]
LONGEST_FILE_NAME = 80


def export_chart(request: PageRequest, title: str, columns: Columns = 1, format: PictureFormat = "pdf") -> None:
    from cortex.export.figures.chart_figure import print_chart

    view = SplitResults(request).view()
    chart = next((chart for chart in (*view.overview.charts, *view.probe_charts) if chart.title == title), None)
    if chart is None:
        raise CortexError("That chart is no longer on the page.")
    notes = [f"{view.overview.heading}.", *chart.notes, *view.overview.judge_notes, *view.caveats]
    drawn = print_chart(chart._replace(notes=list(dict.fromkeys(notes))), format, columns)
    request.reply.message = " ".join(drawn.warnings)
    request.offer(_file_name(title, format), drawn.content)


def export_report(request: PageRequest) -> None:
    view = SplitResults(request).view()
    stars = list(stars_of(request).values())
    if not stars:
        stars = [Star(key=PairKey(pair.id, "", "")) for pair in example_pairs(view.overview.results)]
    pairs = [compare_starred(request, star) for star in stars]
    request.answers.require_all()
    request.reply.message = view.unfinished_note
    request.offer("cortex-report.html", report_html(view, pairs).encode(errors="replace"))


def export_scores(request: PageRequest, format: TableFormat, groups: bool = False) -> None:
    """One card's scores. Its CSV has every slice and interval, as `cortex score` writes it."""
    split = SplitResults(request)
    card = split.group_scores if groups else split.finished().scores
    if card is None:
        raise CortexError("There are no scores yet.")
    table = score_table(card.frame)
    table = table if groups else replace(table, notes=[*table.notes, *split.caveats])
    text = scores_csv(card.frame) if format == "csv" else format_tables([table], format)
    _offer_text(request, "group scores" if groups else "scores", format, text)


def export_tables(request: PageRequest, format: TableFormat, kind: str = "all", intervals: bool = False) -> None:
    view = SplitResults(request).view()
    tables = [table for one in TABLE_KINDS if kind in (one, "all") for table in view.tables(one, intervals)]
    if not tables:
        raise CortexError(f"The page has no such table. {view.unfinished_note}")
    request.reply.message = view.unfinished_note
    _offer_text(request, "tables" if kind == "all" else kind, format, format_tables(tables, format, intervals))


def _offer_text(request: PageRequest, title: str, format: TableFormat, text: str) -> None:
    encoding = "utf-8-sig" if format == "csv" else "utf-8"  # Excel knows UTF-8 only by that mark
    request.offer(_file_name(title, SUFFIXES[format]), text.encode(encoding, errors="replace"))


def _file_name(title: str, suffix: str) -> str:
    words = re.findall(r"\w+", title.lower())
    return "-".join(["cortex", *words])[:LONGEST_FILE_NAME] + f".{suffix}"
