"""A chart record as a Plotly figure. Plain dicts, since plotly.graph_objects takes longer than the rest of a page."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cortex.export.figures.charts import Chart, Series

PLOTLY_JS = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
# Gray that suits both themes. overview.css colors the text.
TRACK, RULE, CLEAR = "rgba(128,138,158,0.1)", "rgba(128,138,158,0.25)", "rgba(0,0,0,0)"
BAR, CELL, PLOT, CHARACTER, AXIS = 17, 32, 190, 7, 46  # pixels
LOWEST_PLOT = 70  # pixels; below it, Plotly takes the room from the axis's title
LONGEST_CATEGORY, LONGEST_NAME = 14, 36  # characters on one line
PALE = 0.35  # the opacity of a control, and of the partly checked part of a bar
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
        rows = series.places
        marks = [mark for mark in series.marks if mark]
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
    longest = max((len(mark.text) for series in chart.series for mark in series.marks if mark), default=0)
    row_height = max(BAR * len(chart.series), 24) + 10
    return traces, {
        "height": max(len(chart.categories) * row_height, LOWEST_PLOT) + AXIS,
        "margin": {"l": 4, "r": CHARACTER * longest + 8, "t": 4, "b": 4},
        "bargap": 10 / row_height,
        "bargroupgap": 0.18,
        "barcornerradius": 2,
        "xaxis": {"range": [0, chart.highest], "title": _title(chart.unit), "dtick": _whole_step(chart.highest)},
        "yaxis": _named_axis(chart.categories, downwards=True),
    }


def _lines(chart: Chart) -> tuple[list[Json], Json]:
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "x": series.places,
            "y": [mark.value for mark in series.marks if mark],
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
    points = [_points(chart, k) for k in range(len(chart.series))]
    red, green, blue = bytes.fromhex(chart.series[0].color.removeprefix("#"))
    trace = {
        "type": "heatmap",
        "z": [[round(chart.shade(mark), 3) for mark in series.marks if mark] for series in chart.series],
        "zmin": 0,
        "zmax": 1,
        "colorscale": [[opacity, f"rgba({red},{green},{blue},{opacity})"] for opacity in (0, 1)],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "text": [[mark.text for mark in series.marks if mark] for series in chart.series],
        "texttemplate": "%{text}",
        "textfont": {"size": 12},
        "hoverinfo": "text",
        "hovertext": [row["hovertext"] for row in points],
        "customdata": [row["customdata"] for row in points],
    }
    return [trace], {
        "height": CELL * len(chart.series) + AXIS,
        "xaxis": _named_axis(chart.categories) | {"title": _title(chart.category_unit)},
        "yaxis": _named_axis([series.name for series in chart.series], downwards=True) | {"title": _title(chart.unit)},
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
    spans = [(mark.value, *mark.interval) for mark in series.marks if mark and mark.interval]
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


def _whole_step(highest: float) -> int | None:
    """Left alone, Plotly would mark half a pair on a short axis."""
    return 1 if highest < 5 else None
