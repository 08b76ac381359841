"""A chart record, drawn for print."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from cortex.export.figures.charts import Chart, Series
from cortex.export.figures.fonts import FAMILY, FONT_ADVICE, families_for
from cortex.export.figures.sheet import LINE, QUIET, Page, Piece, printing, text_width

# In points.
GAP = 6
BAR_HEIGHT, CELL_HEIGHT, PLOT_HEIGHT = 9, 15, 110
AXIS_ROOM = 26  # for an axis's numbers and its label
SLANTED_AXIS_ROOM = 48
LONGEST_LABEL = 18  # characters on one line of a category's name


def draw_chart(chart: Chart, kind: str, columns: int = 1) -> bytes:
    chart = _drawable(chart)
    with printing(kind, columns) as page:
        top = page.paragraph([Piece(chart.title, bold=True)], 0, 0, page.width) + 2
        if chart.kind != "grid":
            top = _legend(page, chart.series, top)
        place = {"bars": _place_bars, "lines": _place_lines, "grid": _place_grid}[chart.kind]
        bottom = place(page, chart, top + GAP)
        for note in chart.notes:
            bottom = page.paragraph([Piece(note, QUIET)], 0, bottom, page.width)
        return page.save(kind)


def chart_warnings(chart: Chart) -> list[str]:
    names = [chart.title, *chart.categories, *(series.name for series in chart.series), *chart.notes]
    lost = [name for name in names if families_for(name) is None]
    return [f"No font here can draw “{lost[0][:40]}”, so the chart has a stand-in. {FONT_ADVICE}"] if lost else []


def _drawable(chart: Chart) -> Chart:
    """A name that no font can draw is replaced by its place on the page."""

    def named(name: str, stand_in: str) -> str:
        return name if families_for(name) else stand_in

    series = [one._replace(name=named(one.name, f"Series {n}")) for n, one in enumerate(chart.series, 1)]
    categories = [named(name, f"Kind {n}") for n, name in enumerate(chart.categories, 1)]
    return chart._replace(series=series, categories=categories)


def _legend(page: Page, series: Sequence[Series], top: float) -> float:
    """Each name is given whole, on as many lines as it needs."""
    x, bottom = 0.0, top
    for one in series:
        pieces = [Piece("╍╍ " if one.dashed else "■ ", one.color), Piece(one.name)]
        width = sum(text_width(piece.text) for piece in pieces)
        if x and x + width > page.width:
            x, top = 0, bottom
        bottom = page.paragraph(pieces, x, top, page.width)
        x += width + 2 * GAP
    return bottom


def _place_bars(page: Page, chart: Chart, top: float) -> float:
    left = _label_room(chart.categories)
    right = GAP + max(text_width(mark.text) for series in chart.series for mark in series.marks if mark)
    lines = max(len(label.splitlines()) for label in _wrapped(chart.categories))
    height = len(chart.categories) * (max(len(chart.series) * BAR_HEIGHT, lines * LINE) + GAP)
    page.axes(left, top, page.width - left - right, height, partial(_bars, chart))
    return _end(page, top + height + AXIS_ROOM)


def _place_lines(page: Page, chart: Chart, top: float) -> float:
    left = AXIS_ROOM + 2 * GAP
    page.axes(left, top, page.width - left - GAP, PLOT_HEIGHT, partial(_lines, chart))
    return _end(page, top + PLOT_HEIGHT + AXIS_ROOM)


def _place_grid(page: Page, chart: Chart, top: float) -> float:
    left, height = LINE + GAP + _label_room(chart.categories), len(chart.series) * CELL_HEIGHT
    page.axes(left, top, page.width - left - 1, height, partial(_grid, chart))
    return _end(page, top + height + SLANTED_AXIS_ROOM)


def _end(page: Page, bottom: float) -> float:
    page.height = max(page.height, bottom)
    return bottom + 2


def _bars(chart: Chart, axes: Axes) -> None:
    thickness = 0.85 / len(chart.series)
    for k, series in enumerate(chart.series):
        shift = (k - (len(chart.series) - 1) / 2) * thickness
        for row, mark in enumerate(series.marks):
            if mark is None:
                continue
            axes.barh(row + shift, mark.value, 0.9 * thickness, color=series.color)
            if mark.interval:
                axes.plot(mark.interval, [row + shift] * 2, color="black", linewidth=0.6)
            axes.text(1.02, row + shift, mark.text, transform=axes.get_yaxis_transform(), va="center")
    axes.set_yticks(range(len(chart.categories)), _wrapped(chart.categories), family=_families(chart))
    axes.set(xlabel=chart.unit, xlim=(0, chart.highest), ylim=(len(chart.categories) - 0.5, -0.5))
    axes.locator_params("x", nbins=5, integer=True)
    axes.tick_params("y", length=0)
    axes.spines[["top", "right"]].set_visible(False)


def _lines(chart: Chart, axes: Axes) -> None:
    for series in chart.series:
        points = [(x, mark) for x, mark in enumerate(series.marks) if mark]
        style = "--" if series.dashed else "-"
        axes.plot([x for x, _ in points], [mark.value for _, mark in points], f".{style}", color=series.color, lw=1)
        for x, mark in points:
            if mark.interval:
                axes.plot([x, x], mark.interval, color=series.color, linewidth=0.6)
    axes.set_xticks(range(len(chart.categories)), chart.categories)
    axes.set(xlabel=chart.category_unit, ylabel=chart.unit, ylim=(-0.02 * chart.highest, 1.02 * chart.highest))
    axes.spines[["top", "right"]].set_visible(False)


def _grid(chart: Chart, axes: Axes) -> None:
    for row, series in enumerate(chart.series):
        for column, mark in enumerate(series.marks):
            if mark:
                axes.barh(row, 0.96, 0.92, column - 0.48, color=to_rgba(series.color, chart.shade(mark)))
                axes.text(column, row, mark.text, ha="center", va="center")
    places, families = np.arange(len(chart.categories)), _families(chart)
    axes.set_xticks(places, _wrapped(chart.categories), rotation=30, ha="right", family=families)
    axes.set_yticks(places, _wrapped([series.name for series in chart.series]), family=families)
    axes.set(xlabel=chart.category_unit, ylabel=chart.unit, xlim=(-0.5, len(places) - 0.5))
    axes.set_ylim(len(places) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _families(chart: Chart) -> list[str]:
    return families_for("".join(chart.categories)) or [FAMILY]


def _wrapped(labels: Sequence[str]) -> list[str]:
    return [textwrap.fill(label, LONGEST_LABEL) for label in labels]


def _label_room(labels: Sequence[str]) -> float:
    return GAP + max(text_width(line) for label in _wrapped(labels) for line in label.split("\n"))
