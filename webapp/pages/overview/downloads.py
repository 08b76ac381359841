"""What a visitor can leave with: figures, charts, tables and reports. Each is of what is on screen."""

from __future__ import annotations

import re
from typing import Annotated, Literal

from pydantic import Field

from cortex.data.identity import PairKey
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.export.html.report import report_html, telling_pairs
from cortex.export.tables.overview_tables import TABLE_KINDS, for_export, scores_table
from cortex.export.tables.paper_table import SUFFIXES, format_tables
from cortex.export.tables.plain import format_scores
from webapp.framework.request import PageRequest, command
from webapp.framework.state import Star
from webapp.on_screen import compare, compare_on_screen, of_dataset
from webapp.split_results import SplitResults

Columns = Annotated[int, Field(ge=1, le=2)]
PictureFormat = Literal["pdf", "svg", "png"]
TableFormat = Literal["latex", "markdown", "csv"]
LONGEST_FILE_NAME = 80


@command
def toggle_star(request: PageRequest, pair: str) -> None:
    """A star keeps the pair as it is on screen: swapped or not, and with its chosen sentence."""
    found, state = request.dataset.find(pair), request.state
    if found.id in request.stars:
        old = request.stars[found.id]
        request.change(stars=[star for star in state.stars if star != old])
        return
    key = PairKey.of(request.dataset, found)
    on_screen = state.page == "compare" and state.pair == found.id
    star = Star(key=key, swapped=state.swapped, sentence=state.sentence) if on_screen else Star(key=key)
    request.change(stars=[*state.stars, star])


@command
def clear_stars(request: PageRequest) -> None:
    here = list(request.stars.values())
    request.change(stars=[star for star in request.state.stars if star not in here], marked="")


@command
def export_figure(
    request: PageRequest,
    format: PictureFormat,
    of: Literal["screen", "stars"],
    style: Literal["captions", "sentences", "maps", "itda"] = "captions",
    columns: Columns = 2,
    maps: bool = False,
) -> None:
    from cortex.export.figures.pairs import MAX_PAIRS, Panel, draw_figure

    state, stars = request.state, request.stars.values()
    if of == "screen":
        shown = [(compare_on_screen(request, unread=True), state.sentence)]
    elif 0 < len(stars) <= MAX_PAIRS:
        shown = [(_starred(request, star), star.sentence) for star in stars]
    else:
        raise CortexError(f"A figure holds 1 to {MAX_PAIRS} starred pairs, and {len(stars)} are starred.")
    _require_answers(request)
    panels = [Panel(compared, state.focus, state.map, sentence, state.outline) for compared, sentence in shown]
    drawn = draw_figure(panels, format, maps, style, columns)
    request.reply.message = " ".join(drawn.warnings)
    request.offer(f"cortex-figure.{format}", drawn.content)


@command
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


@command
def export_report(request: PageRequest) -> None:
    view = SplitResults(request).view()
    stars = list(request.stars.values())
    if not stars:
        stars = [Star(key=PairKey(pair.id, "", "")) for pair in telling_pairs(view.overview.results)]
    pairs = [_starred(request, star) for star in stars]
    _require_answers(request)
    request.offer("cortex-report.html", report_html(view, pairs).encode(errors="replace"))


@command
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


@command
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


def _starred(request: PageRequest, star: Star) -> ComparedPair:
    return compare(request, *of_dataset(request, request.dataset.by_id[star.key.pair], star.swapped), unread=True)


def _require_answers(request: PageRequest) -> None:
    if "cancel" in request.reply.remedies.values():
        request.answers.keep()
        raise CortexError("A system is still working on these pairs. Try again in a moment.")
