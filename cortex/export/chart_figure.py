"""One of the overview's charts, drawn again for print from the same data."""

from __future__ import annotations

import html
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cortex.export.charts import Chart
from cortex.export.page import WIDTHS, printing, saved


def draw_chart(chart: Chart, kind: str, columns: int = 1) -> bytes:
    traces, layout = chart.figure["data"], chart.figure["layout"]
    with printing(kind, columns):
        figure = Figure((WIDTHS[columns] / 72, max(2.3, layout["height"] / 110)), layout="constrained")
        axes = figure.add_subplot()
        for k, trace in enumerate(traces):
            {"bar": _bars, "heatmap": _cells, "scatter": _line}[trace["type"]](axes, trace, k, len(traces))
        axes.set_title(chart.title, weight="bold", size="medium", loc="left")
        axes.set_xlabel(layout["xaxis"].get("title", {}).get("text", ""))
        axes.set_ylabel(layout["yaxis"].get("title", {}).get("text", ""))
        axes.spines[["top", "right"]].set_visible(False)
        if layout["yaxis"].get("autorange") == "reversed" and traces[0]["type"] == "bar":
            axes.invert_yaxis()
        elif "range" in layout["yaxis"]:
            axes.set_ylim(layout["yaxis"]["range"])
        if traces[0]["type"] != "heatmap":
            figure.legend(loc="outside lower center", ncols=2 * columns, frameon=False)
        return saved(figure, kind)


def _labels(values: Any) -> list[str]:
    return [html.unescape(str(value)) for value in values]


def _errors(trace: dict[str, Any]) -> Any:
    return np.abs([trace["error_y"]["arrayminus"], trace["error_y"]["array"]]) if "error_y" in trace else None


def _bars(axes: Axes, trace: dict[str, Any], k: int, count: int) -> None:
    across = trace.get("orientation") == "h"
    names, values = (trace["y"], trace["x"]) if across else (trace["x"], trace["y"])
    places, width = np.arange(len(names)), 0.8 / count
    style: dict[str, Any] = {"color": trace["marker"]["color"], "label": html.unescape(trace["name"])}
    if across:
        axes.bar_label(axes.barh(places + (k + 0.5) * width - 0.4, values, width, **style), padding=2, size="small")
        axes.set_yticks(places, _labels(names))
    else:
        lines = {"linewidth": 0.6}
        axes.bar(places + (k + 0.5) * width - 0.4, values, width, yerr=_errors(trace), error_kw=lines, **style)
        axes.set_xticks(
            places, _labels(names), rotation=30 * (len(names) > 4), ha="right" if len(names) > 4 else "center"
        )


def _cells(axes: Axes, trace: dict[str, Any], _k: int, _count: int) -> None:
    axes.pcolormesh(trace["z"], cmap="Blues", vmin=0, vmax=1.6)
    for (row, column), text in np.ndenumerate(trace["text"]):
        axes.text(column + 0.5, row + 0.5, str(text), ha="center", va="center")
    axes.set_xticks(np.arange(len(trace["x"])) + 0.5, _labels(trace["x"]), rotation=30, ha="right")
    axes.set_yticks(np.arange(len(trace["y"])) + 0.5, _labels(trace["y"]))
    axes.invert_yaxis()


def _line(axes: Axes, trace: dict[str, Any], _k: int, _count: int) -> None:
    style = "--" if trace["line"].get("dash") == "dash" else "-"
    color, name = trace["line"]["color"], html.unescape(trace["name"])
    axes.errorbar(_labels(trace["x"]), trace["y"], _errors(trace), color=color, ls=style, marker=".", lw=1, label=name)
