"""A chart record, drawn for print. Constrained layout makes room for every label."""

from __future__ import annotations

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from cortex.export.figures.charts import PALE, Chart, Series
from cortex.export.figures.sheet import LINE, POINTS_PER_INCH, QUIET, Drawn, Piece, Sheet, printing

BAR, CELL, PLOT, AXIS, MARGIN, LEGEND_KEY, LONGEST_CATEGORY = 10, 16, 115, 40, 12, 36, 80  # points


def print_chart(chart: Chart, kind: str, columns: int = 1) -> Drawn:
    with printing(kind, columns) as sheet:
        return sheet.save(_figure(chart, sheet))


def _figure(chart: Chart, sheet: Sheet) -> Figure:
    width = sheet.width - MARGIN
    title, notes = sheet.wrapped(chart.title, width, bold=True), sheet.wrapped(" ".join(chart.notes), width)
    names = [sheet.legible(series.name, f"Series {n}") for n, series in enumerate(chart.series, 1)]
    kinds = [sheet.legible(category, f"Kind {n}") for n, category in enumerate(chart.categories, 1)]
    chart = chart._replace(categories=[sheet.wrapped(kind, LONGEST_CATEGORY) for kind in kinds])
    figure = Figure()
    plot_height = {"bars": _bars, "lines": _lines, "grid": _grid}[chart.kind](chart, figure.add_subplot())
    figure.supxlabel(notes, x=0.01, ha="left", size="medium", color=QUIET)
    labels = [] if chart.kind == "grid" else [sheet.wrapped(name, width - LEGEND_KEY) for name in names]
    across = max(1, int(width // (LEGEND_KEY + max(Piece(name).width for name in names))))
    # The title is the legend's, since constrained layout would put a figure's own title in the same place.
    figure.legend(
        [_key(chart, series) for series in chart.series[: len(labels)]],
        labels,
        title=title,
        title_fontproperties={"weight": "bold"},
        loc="outside upper left",
        alignment="left",
        ncols=across,
        frameon=False,
        borderpad=0,
        columnspacing=1,
    )
    lines = sum(len(text.splitlines()) for text in (title, notes, *labels[::across]))
    figure.set_size_inches(sheet.width / POINTS_PER_INCH, (plot_height + AXIS + LINE * lines) / POINTS_PER_INCH)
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
        for row, mark in zip(series.places, series.shown, strict=True):
            y = row + shift
            axes.barh(y, mark.value, 0.9 * thickness, color=series.color, alpha=PALE if series.secondary else 1)
            if mark.partly:
                axes.barh(y, mark.partly, 0.9 * thickness, mark.value, color=series.color, alpha=PALE)
            if mark.interval:
                axes.plot(mark.interval, [y, y], color="black", linewidth=0.6)
            axes.annotate(mark.text, (chart.highest, y), (4, 0), textcoords="offset points", va="center")
    labels = chart.categories
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel=chart.unit, xlim=(0, chart.highest), ylim=(len(labels) - 0.5, -0.5))
    axes.locator_params("x", nbins=5, integer=True)
    axes.tick_params("y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    lines = max(len(label.splitlines()) for label in labels)
    return len(labels) * (max(BAR * len(chart.series), LINE * lines) + BAR / 2)


def _lines(chart: Chart, axes: Axes) -> float:
    for series in chart.series:
        style = ".:" if series.secondary else ".-"
        axes.plot(series.places, [mark.value for mark in series.shown], style, color=series.color, linewidth=1)
        for x, mark in zip(series.places, series.shown, strict=True):
            if mark.interval:
                axes.plot([x, x], mark.interval, color=series.color, linewidth=0.6)
    axes.set_xticks(range(len(chart.categories)), chart.categories)
    axes.set(xlabel=chart.category_unit, ylabel=chart.unit, ylim=(-0.02 * chart.highest, 1.02 * chart.highest))
    axes.spines[["top", "right"]].set_visible(False)
    return PLOT


def _grid(chart: Chart, axes: Axes) -> float:
    for row, series in enumerate(chart.series):
        for column, mark in enumerate(series.shown):
            axes.barh(row, 0.96, 0.92, column - 0.48, color=series.color, alpha=chart.shade(mark))
            axes.text(column, row, mark.text, ha="center", va="center")
    places = range(len(chart.categories))
    axes.set_xticks(places, chart.categories, rotation=30, ha="right")
    axes.set_yticks(places, chart.categories)
    axes.set(xlabel=chart.category_unit, ylabel=chart.unit, xlim=(-0.5, len(places) - 0.5))
    axes.set_ylim(len(places) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return CELL * len(places) + 2 * LINE  # and the slanted labels
