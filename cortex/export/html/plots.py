"""A chart record as a Plotly figure. Plain dicts, since plotly.graph_objects takes longer than the rest of a page."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cortex.export.figures.charts import PALE, Chart, Series

# Plotly's own small build, with bars and lines only. A browser needs five times as long to start the whole one.
PLOTLY_JS = Path(__file__).parent / "static" / "vendor" / "plotly-basic.min.js"
# Gray that suits both themes. overview.css colors the text.
TRACK, RULE, CLEAR = "rgba(128,138,158,0.1)", "rgba(128,138,158,0.25)", "rgba(0,0,0,0)"
BAR, CELL, PLOT, CHARACTER, AXIS = 17, 32, 190, 7, 46  # pixels
LOWEST_PLOT = 70  # pixels; below it, Plotly takes the room from the axis's title
LONGEST_CATEGORY, LONGEST_NAME = 14, 36  # characters on one line
Json = dict[str, Any]


def plotly_figure(chart: Chart) -> Json:
    """Each point's `customdata` is its series' and its category's place in the chart."""
    traces, layout = {"bars": _bars, "lines": _lines, "grid": _grid}[chart.kind](chart)
    for axis in ("xaxis", "yaxis"):
        layout[axis] = {"automargin": True, "zeroline": False, "gridcolor": RULE, **layout[axis]}
    shared = {
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "margin": {"l": 4, "r": 4, "t": 4, "b": 4},
        "showlegend": False,  # the page has its own, which wraps any name
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#2f3a4f", "bordercolor": RULE, "font": {"color": "white"}, "align": "left"},
        "modebar": {"bgcolor": CLEAR, "color": "#808a9e", "activecolor": "#4d7cf0"},
    }
    return {"data": traces, "layout": shared | layout}


def _bars(chart: Chart) -> tuple[list[Json], Json]:
    """Behind each bar lies a track of full length, so that a bar of zero can be pointed at too."""
    traces = []
    for k, series in enumerate(chart.series):
        rows, marks = series.places, series.shown
        shared = {"type": "bar", "orientation": "h", "y": rows, "offsetgroup": str(k), **_points(chart, k)}
        track = {
            "x": [chart.highest] * len(marks),
            "text": [mark.text for mark in marks],
            "textposition": "outside",
            "constraintext": "none",
            "cliponaxis": False,
        }
        traces.append(shared | track | {"marker": {"color": TRACK}})
        if any(mark.partly for mark in marks):
            partly = {"x": [mark.value + mark.partly for mark in marks]}
            traces.append(shared | partly | {"marker": {"color": series.color, "opacity": PALE}})
        marker = {"color": series.color, "opacity": PALE if series.secondary else 1}
        traces.append(shared | {"x": [mark.value for mark in marks], "marker": marker, "error_x": _whiskers(series)})
    longest = max((len(mark.text) for series in chart.series for mark in series.shown), default=0)
    step = 1 if chart.highest < 5 else None  # left alone, Plotly would mark half a pair
    row_height = max(BAR * len(chart.series), 24) + 10
    return traces, {
        "height": max(len(chart.categories) * row_height, LOWEST_PLOT) + AXIS,
        "margin": {"l": 4, "r": CHARACTER * longest + 8, "t": 4, "b": 4},
        "bargap": 10 / row_height,
        "bargroupgap": 0.18,
        "barcornerradius": 2,
        "xaxis": {"range": [0, chart.highest], "title": _title(chart.unit), "dtick": step},
        "yaxis": _named_axis(chart.categories, downwards=True),
    }


def _lines(chart: Chart) -> tuple[list[Json], Json]:
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": series.places,
            "y": [mark.value for mark in series.shown],
            "line": {"color": series.color, "width": 2, "dash": "dot" if series.secondary else "solid"},
            "error_y": _whiskers(series),
            **_points(chart, k),
        }
        for k, series in enumerate(chart.series)
    ]
    return traces, {
        "height": PLOT + AXIS,
        "xaxis": _named_axis(chart.categories) | {"title": _title(chart.category_unit)},
        "yaxis": {"range": [-0.04 * chart.highest, 1.04 * chart.highest], "ticksuffix": chart.unit},
    }


def _grid(chart: Chart) -> tuple[list[Json], Json]:
    """Each cell is a bar that starts at its column."""
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "base": [column - 0.48 for column in series.places],
            "x": [0.96] * len(series.places),
            "y": [k] * len(series.places),
            "marker": {"color": series.color, "opacity": [round(chart.shade(mark), 3) for mark in series.shown]},
            "text": [mark.text for mark in series.shown],
            "insidetextanchor": "middle",
            **_points(chart, k),
        }
        for k, series in enumerate(chart.series)
    ]
    return traces, {
        "height": CELL * len(chart.series) + AXIS,
        "barmode": "overlay",
        "bargap": 0.06,
        "xaxis": _named_axis(chart.categories) | {"title": _title(chart.category_unit)},
        "yaxis": _named_axis(chart.categories, downwards=True) | {"title": _title(chart.unit)},
    }


def _points(chart: Chart, k: int) -> Json:
    """What all traces of series k share."""
    places = chart.series[k].places
    return {
        "name": _label(chart.series[k].name, LONGEST_NAME),
        "customdata": [f"{k}-{place}" for place in places],
        "hovertext": ["<br>".join(_label(line, LONGEST_NAME) for line in chart.describe(k, place)) for place in places],
        "hoverinfo": "text",
    }


def _whiskers(series: Series) -> Json:
    spans = [(mark.value, *mark.interval) for mark in series.shown if mark.interval]
    return {
        "visible": bool(spans),
        "array": [round(high - value, 2) for value, _, high in spans],
        "arrayminus": [round(value - low, 2) for value, low, _ in spans],
        "thickness": 1,
        "width": 2,
    }


def _named_axis(names: Sequence[str], downwards: bool = False) -> Json:
    ends = [-0.5, len(names) - 0.5]
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [_label(name, LONGEST_CATEGORY) for name in names],
        "range": ends[::-1] if downwards else ends,
        "ticks": "",
        "ticklabeloverflow": "allow",
        "autotickangles": [0, -40],
        "ticklabelstandoff": 5,
        "showgrid": False,
    }


def _title(text: str) -> Json:
    return {"text": html.escape(text, quote=False), "font": {"size": 12}, "standoff": 6}


def _label(text: str, width: int) -> str:
    """Plotly reads tags in its labels, and a user's name must stay text."""
    return "<br>".join(html.escape(line, quote=False) for line in textwrap.wrap(text, width))
