"""A chart record, drawn for print. Constrained layout makes room for every label."""

from __future__ import annotations

import io
import textwrap
from collections.abc import Sequence

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cortex.export.figures.charts import Chart, Series
from cortex.export.figures.fonts import FAMILY, FONT_ADVICE, families_for
from cortex.export.figures.sheet import DPI, POINTS_PER_INCH, QUIET, printing, text_width
from cortex.export.html.plots import PALE

BAR, CELL, PLOT, LINE, AXIS, LEGEND_KEY, LONGEST_CATEGORY = 10, 16, 115, 11, 40, 36, 80  # points
WRAP_MARGIN = 0.9  # textwrap counts characters, and some lines have wider ones than others


def draw_chart(chart: Chart, kind: str, columns: int = 1) -> bytes:
    chart, file = _drawable(chart), io.BytesIO()
    families = families_for("".join(_texts(chart))) or [FAMILY]
    with printing(kind, columns) as sheet, mpl.rc_context({"font.family": families}):
        _figure(chart, sheet.width).savefig(file, format=kind, dpi=DPI)
    return file.getvalue()


def chart_warnings(chart: Chart) -> list[str]:
    lost = [text for text in _texts(chart) if families_for(text) is None]
    return [f"No font here can draw “{lost[0][:40]}”, so the chart has a stand-in. {FONT_ADVICE}"] if lost else []


def _texts(chart: Chart) -> list[str]:
    return [chart.title, *chart.categories, *(series.name for series in chart.series), *chart.notes]


def _drawable(chart: Chart) -> Chart:
    """A name that no font can draw is replaced by its place on the page, and elsewhere its characters by “?”."""

    def named(name: str, stand_in: str) -> str:
        return name if families_for(name) else stand_in

    def spelled(text: str) -> str:
        return "".join(named(character, "?") for character in text)

    return chart._replace(
        title=spelled(chart.title),
        series=[one._replace(name=named(one.name, f"Series {n}")) for n, one in enumerate(chart.series, 1)],
        categories=[named(name, f"Kind {n}") for n, name in enumerate(chart.categories, 1)],
        notes=list(map(spelled, chart.notes)),
    )


def _figure(chart: Chart, width: float) -> Figure:
    figure = Figure(layout="constrained")
    plot_height = {"bars": _bars, "lines": _lines, "grid": _grid}[chart.kind](chart, figure.add_subplot())
    title, notes = _wrapped(chart.title, WRAP_MARGIN * width), _wrapped(" ".join(chart.notes), width)
    figure.supxlabel(notes, x=0.01, ha="left", size="medium", color=QUIET)
    listed = [] if chart.kind == "grid" else chart.series
    names = [_wrapped(series.name, width - LEGEND_KEY) for series in listed]
    widest = max((text_width(series.name) for series in listed), default=0)
    across = max(1, int(width // (LEGEND_KEY + widest)))
    # The title is the legend's, since constrained layout would put a figure's own title in the same place.
    figure.legend(
        [_key(chart, series) for series in listed],
        names,
        title=title,
        title_fontproperties={"weight": "bold"},
        loc="outside upper left",
        alignment="left",
        ncols=across,
        frameon=False,
        borderpad=0,
        columnspacing=1,
    )
    lines = sum(len(text.splitlines()) for text in (title, notes, *names[::across]))
    figure.set_size_inches(width / POINTS_PER_INCH, (plot_height + AXIS + LINE * lines) / POINTS_PER_INCH)
    return figure


def _key(chart: Chart, series: Series) -> Line2D | Patch:
    if chart.kind == "lines":
        return Line2D([], [], color=series.color, linestyle=":" if series.secondary else "-")
    return Patch(facecolor=series.color, alpha=PALE if series.secondary else 1)


def _bars(chart: Chart, axes: Axes) -> float:
    """Like the next two, it returns the height that its plot needs."""
    thickness = 0.85 / len(chart.series)
    for k, series in enumerate(chart.series):
        shift = (k - (len(chart.series) - 1) / 2) * thickness
        for row, mark in enumerate(series.marks):
            if mark is None:
                continue
            y = row + shift
            axes.barh(y, mark.value, 0.9 * thickness, color=series.color, alpha=PALE if series.secondary else 1)
            if mark.partly:
                axes.barh(y, mark.partly, 0.9 * thickness, mark.value, color=series.color, alpha=PALE)
            if mark.interval:
                axes.plot(mark.interval, [y, y], color="black", linewidth=0.6)
            axes.annotate(mark.text, (chart.highest, y), (4, 0), textcoords="offset points", va="center")
    labels = _labels(chart.categories)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=chart.unit, xlim=(0, chart.highest), ylim=(len(labels) - 0.5, -0.5))
    axes.locator_params("x", nbins=5, integer=True)
    axes.tick_params("y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    lines = max(len(label.splitlines()) for label in labels)
    return len(labels) * (max(BAR * len(chart.series), LINE * lines) + BAR / 2)


def _lines(chart: Chart, axes: Axes) -> float:
    for series in chart.series:
        marks = [mark for mark in series.marks if mark]
        style = ".:" if series.secondary else ".-"
        axes.plot(series.places, [mark.value for mark in marks], style, color=series.color, linewidth=1)
        for x, mark in zip(series.places, marks, strict=True):
            if mark.interval:
                axes.plot([x, x], mark.interval, color=series.color, linewidth=0.6)
    axes.set_xticks(range(len(chart.categories)), chart.categories)
    axes.set(xlabel=chart.category_unit, ylabel=chart.unit, ylim=(-0.02 * chart.highest, 1.02 * chart.highest))
    axes.spines[["top", "right"]].set_visible(False)
    return PLOT


def _grid(chart: Chart, axes: Axes) -> float:
    for row, series in enumerate(chart.series):
        for column, mark in enumerate(series.marks):
            if mark:
                axes.barh(row, 0.96, 0.92, column - 0.48, color=to_rgba(series.color, chart.shade(mark)))
                axes.text(column, row, mark.text, ha="center", va="center")
    places = range(len(chart.categories))
    axes.set_xticks(places, _labels(chart.categories), rotation=30, ha="right")
    axes.set_yticks(places, _labels([series.name for series in chart.series]))
    axes.set(xlabel=chart.category_unit, ylabel=chart.unit, xlim=(-0.5, len(places) - 0.5))
    axes.set_ylim(len(places) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return CELL * len(places) + 2 * LINE  # and the slanted labels


def _labels(names: Sequence[str]) -> list[str]:
    return [_wrapped(name, LONGEST_CATEGORY) for name in names]


def _wrapped(text: str, width: float) -> str:
    if text_width(text) <= width:
        return text
    return textwrap.fill(text, max(1, int(WRAP_MARGIN * len(text) * width / text_width(text))))
