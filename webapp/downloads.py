"""What a visitor can leave with: figures, reports, scores and notes. Each is of what is on screen."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from cortex.analysis.compared import ComparedPair
from cortex.analysis.distractors import DISTRACTORS
from cortex.analysis.metrics import WITHOUT_JAVA
from cortex.data.identity import PairKey
from cortex.errors import CortexError
from cortex.export.charts import probe_chart
from cortex.export.report import report_html, telling_pairs
from cortex.export.tables import format_scores
from webapp.on_screen import compare, compare_on_screen, of_dataset
from webapp.request import PageRequest, command
from webapp.split_results import SplitResults
from webapp.state import Star

Columns = Annotated[int, Field(ge=1, le=2)]
Picture = Literal["pdf", "svg", "png"]


@command
def toggle_star(request: PageRequest, pair: str) -> None:
    """A star keeps the pair as it is on screen: swapped or not, and with its chosen sentence."""
    found, state = request.dataset.find(pair), request.state
    if old := request.stars.get(found.id):
        return request.change(stars=[star for star in state.stars if star != old])
    shown = (
        {"swapped": state.swapped, "sentence": state.sentence}
        if (state.page, state.pair) == ("compare", found.id)
        else {}
    )
    request.change(stars=[*state.stars, Star(key=PairKey.of(request.dataset, found), **shown)])  # type: ignore[arg-type]


@command
def clear_stars(request: PageRequest) -> None:
    here = list(request.stars.values())
    request.change(stars=[star for star in request.state.stars if star not in here], marked="")


@command
def export_figure(
    request: PageRequest,
    format: Picture,
    of: Literal["screen", "stars"],
    style: Literal["captions", "sentences", "itda"] = "captions",
    columns: Columns = 2,
    maps: bool = False,
) -> None:
    from cortex.export.figure import MAX_PAIRS, Panel, draw_figure

    state = request.state
    if of == "screen":
        panels = [Panel(compare_on_screen(request, unread=True), state.focus, state.map, state.sentence)]
    elif not 0 < len(stars := request.stars) <= MAX_PAIRS:
        raise CortexError(f"A figure holds 1 to {MAX_PAIRS} starred pairs, and {len(stars)} are starred.")
    else:
        panels = [Panel(_starred(request, star), state.focus, state.map, star.sentence) for star in stars.values()]
    _require_answers(request)
    drawn = draw_figure(panels, format, maps, style, columns)
    request.reply.message = " ".join(drawn.warnings)
    request.offer(f"cortex-figure.{format}", drawn.content)


@command
def export_chart(request: PageRequest, title: str, columns: Columns = 1, format: Picture = "pdf") -> None:
    from cortex.export.chart_figure import draw_chart

    split = SplitResults(request)
    charts = [chart for section in split.finished().charts.values() for chart in section]
    for test in DISTRACTORS:
        if results := {name: task.result for name, task in split.tests(test).items() if task.result}:
            charts.append(probe_chart(test, results))
    if (chart := next((chart for chart in charts if chart.title == title), None)) is None:
        raise CortexError("That chart is no longer on the page.")
    request.offer(f"cortex-chart.{format}", draw_chart(chart, format, columns))


@command
def export_report(request: PageRequest) -> None:
    overview = SplitResults(request).finished()
    stars = request.stars.values() or [Star(key=PairKey(pair.id, "", "")) for pair in telling_pairs(overview.results)]
    pairs = [_starred(request, star) for star in stars]
    _require_answers(request)
    request.offer("cortex-report.html", report_html(overview, pairs).encode(errors="replace"))


@command
def export_scores(request: PageRequest, format: Literal["latex", "markdown", "csv"], groups: bool = False) -> None:
    split = SplitResults(request)
    if groups and (task := split.groups()[1]) and task.result:
        text = format_scores(task.result, WITHOUT_JAVA, format)
    else:
        overview = split.finished()
        text = format_scores(overview.scores_with_floor, overview.metrics, format, overview.floor_note)
    request.offer(f"cortex-scores.{ {'latex': 'tex', 'markdown': 'md', 'csv': 'csv'}[format] }", text.encode())


def _starred(request: PageRequest, star: Star) -> ComparedPair:
    return compare(request, *of_dataset(request, request.dataset.by_id[star.key.pair], star.swapped), unread=True)


def _require_answers(request: PageRequest) -> None:
    if "cancel" in request.reply.remedies.values():
        request.keep_answers()
        raise CortexError("A system is still working on these pairs. Try again in a moment.")
