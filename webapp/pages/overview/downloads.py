"""What a visitor can take from Overview: charts, tables and reports. Each is of what is on screen."""

from __future__ import annotations

import re
from typing import Literal

from cortex.data.identity import PairKey
from cortex.errors import CortexError
from cortex.export.html.report import report_html, telling_pairs
from cortex.export.tables.overview_tables import TABLE_KINDS, for_export, scores_table
from cortex.export.tables.paper_table import SUFFIXES, format_tables
from cortex.export.tables.plain import format_scores
from webapp.frame.request import PageRequest
from webapp.pages.compare.stars import compare_starred, stars_of
from webapp.pages.compare.state import Star
from webapp.pages.overview.split_results import SplitResults
from webapp.tools.share import Columns, PictureFormat

TableFormat = Literal["latex", "markdown", "csv"]
LONGEST_FILE_NAME = 80


def export_chart(request: PageRequest, title: str, columns: Columns = 1, format: PictureFormat = "pdf") -> None:
    from cortex.export.figures.chart_figure import chart_warnings, draw_chart

    view = SplitResults(request).view()
    chart = next((chart for chart in (*view.overview.charts, *view.probe_charts) if chart.title == title), None)
    if chart is None:
        raise CortexError("That chart is no longer on the page.")
    notes = [f"{view.heading}.", *chart.notes, *view.overview.judge_notes, *view.caveats]
    chart = chart._replace(notes=notes)
    request.reply.message = " ".join(chart_warnings(chart))
    request.offer(_file_name(title, format), draw_chart(chart, format, columns))


def export_report(request: PageRequest) -> None:
    view = SplitResults(request).view()
    stars = list(stars_of(request).values())
    if not stars:
        stars = [Star(key=PairKey(pair.id, "", "")) for pair in telling_pairs(view.overview.results)]
    pairs = [compare_starred(request, star) for star in stars]
    request.answers.require_all()
    request.offer("cortex-report.html", report_html(view, pairs).encode(errors="replace"))


def export_scores(request: PageRequest, format: TableFormat, groups: bool = False) -> None:
    """One card's scores. Its CSV has every slice and interval, as `cortex score` writes it."""
    split = SplitResults(request)
    scores = split.group_scores if groups else split.finished().scores
    if scores is None:
        raise CortexError("There are no scores yet.")
    if format == "csv":
        text = format_scores(scores.summary, scores.metrics, format)
    else:
        table = for_export(scores_table(scores, intervals=False), split.heading, [] if groups else split.caveats)
        text = format_tables([table], format)
    request.offer(_file_name("group scores" if groups else "scores", SUFFIXES[format]), text.encode())


def export_tables(request: PageRequest, format: TableFormat, kind: str = "all", intervals: bool = False) -> None:
    view = SplitResults(request).view()
    tables = [table for one in TABLE_KINDS if kind in (one, "all") for table in view.tables(one, intervals)]
    if not tables:
        raise CortexError("The page has no such table.")
    name = _file_name("tables" if kind == "all" else kind, SUFFIXES[format])
    request.offer(name, format_tables(tables, format, intervals).encode())


def _file_name(title: str, suffix: str) -> str:
    words = re.findall(r"\w+", title.lower())
    return "-".join(["cortex", *words])[:LONGEST_FILE_NAME] + f".{suffix}"
