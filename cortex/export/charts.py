"""The overview's Plotly charts. Each bar and cell carries, as `customdata`, the selection that lists its pairs."""

from __future__ import annotations

import html
from collections.abc import Mapping
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from cortex.analysis.distractors import DISTRACTORS
from cortex.analysis.judging import VERDICTS
from cortex.analysis.results import FACETS, Results
from cortex.analysis.significance import wilson
from cortex.data.changes import PAIR_TYPES
from cortex.export.html import spaced, system_title

# Okabe and Ito's colors, which stay apart for color-blind readers.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999", "#f0e442")
HEIGHT, MAX_BARS = 250, 8


class Chart(NamedTuple):
    title: str
    figure: dict[str, Any]


def overview_charts(results: Results) -> dict[str, list[Chart]]:
    """By section. A chart whose data is missing is left out."""
    judged = [k for k in range(len(results.names)) if results.judged(k).any()]
    if not judged:
        return {"verdicts": [], "accuracy": []}
    confusions = [_confusion(results, k) for k in judged] if "type" in results.known_facets else []
    accuracies = [_accuracy(results, facet, judged) for facet in results.known_facets]
    return {"verdicts": [_verdicts(results), *confusions], "accuracy": accuracies}


def probe_chart(test: str, results: Mapping[str, Mapping[str, Any]]) -> Chart:
    """Right answers and false changes against a distractor's strength. `results` are by system, then by strength."""
    lines = []
    for (name, rows), color in zip(results.items(), cycle(COLORS)):
        judged = all(row["right"] is not None for row in rows.values())
        for measure, dash in (
            (("right", "solid"), ("false_changes", "dash")) if judged else (("captions_changed", "solid"),)
        ):
            if points := [
                (x, row[measure], *row["intervals"][measure]) for x, row in rows.items() if row[measure] is not None
            ]:
                x, y, low, high = (np.array(values) for values in zip(*points, strict=True))
                margins = {"array": (high - y).tolist(), "arrayminus": (y - low).tolist(), "thickness": 1, "width": 3}
                title = html.escape(f"{system_title(name)}, {spaced(measure)}", quote=False)
                line = {"color": color, "dash": dash}
                lines.append(go.Scatter(x=x.tolist(), y=y.tolist(), error_y=margins, name=title, line=line))
    axes = {"xaxis": {"title": DISTRACTORS[test].unit, "type": "category"}, "yaxis": {"title": "%", "range": [-2, 102]}}
    chart = _chart(DISTRACTORS[test].title, lines, 330, **axes)
    chart.figure["layout"] |= {"showlegend": True, "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"}}
    return chart


def legend(results: Results) -> list[tuple[str, str]]:
    """Each system's title and color. It stands once above the charts, where it takes no room from them."""
    titles = (system_title(system.name) + " (label leak)" * system.leak for system in results.systems)
    return list(zip(titles, cycle(COLORS)))


def _verdicts(results: Results) -> Chart:
    counts = [results.table[f"verdict {k}"].value_counts() for k in range(len(results.names))]
    shown = [verdict for verdict in VERDICTS if any(verdict in count for count in counts)]
    bars = []
    for k, count in enumerate(counts):
        pairs = [int(count.get(verdict, 0)) for verdict in shown]
        bar = _bar(results, k, orientation="h", y=[spaced(verdict) for verdict in shown], x=pairs, text=pairs)
        bar.update(
            customdata=[{"system": results.names[k], "verdict": verdict} for verdict in shown],
            textposition="outside",
            constraintext="none",
            hovertemplate="%{y}: %{x}",
        )
        bars.append(bar)
    longest = max(max(bar.x) for bar in bars)
    axes = {
        "xaxis": {"title": "pairs", "range": [0, 1.25 * longest]},  # with room for the count beside the bar
        "yaxis": {"autorange": "reversed", "showgrid": False, "ticksuffix": " "},
    }
    return _chart("Verdicts", bars, height=max(HEIGHT, 60 + len(shown) * (12 * len(bars) + 6)), **axes)


def _confusion(results: Results, k: int) -> Chart:
    table, name = results.table[results.judged(k)], results.names[k]
    present = {*table["type"], *table[f"said {k}"]} - {""}
    types = [*(kind for kind in PAIR_TYPES if kind in present), *sorted(present - set(PAIR_TYPES))]
    counts = pd.crosstab(table["type"], table[f"said {k}"]).reindex(index=types, columns=types, fill_value=0)
    cells = go.Heatmap(
        z=counts.div(counts.sum(axis=1).clip(lower=1), axis=0).pow(0.5).to_numpy().tolist(),
        x=[html.escape(spaced(kind)) for kind in types],
        y=[html.escape(spaced(kind)) for kind in types],
        text=counts.to_numpy().tolist(),
        customdata=[[{"system": name, "type": true, "said": said} for said in types] for true in types],
        texttemplate="%{text}",
        hovertemplate="true %{y}, said %{x}: %{text}<extra></extra>",
        colorscale=[[0, "rgba(0,114,178,.07)"], [1, "rgba(0,114,178,.6)"]],  # translucent, to suit either theme
        zmin=0,
        zmax=1,
        showscale=False,
        xgap=2,
        ygap=2,
    )
    axes: dict[str, Any] = {
        "xaxis": {"title": "said", "showgrid": False, "ticks": ""},
        "yaxis": {"title": "true", "autorange": "reversed", "showgrid": False, "ticks": "", "ticksuffix": " "},
    }
    return _chart(f"Change types: {system_title(name)}", [cells], **axes)


def _accuracy(results: Results, facet: str, systems: list[int]) -> Chart:
    label, values = FACETS[facet][0], results.values_of(facet)[:MAX_BARS]
    bars = []
    for k in systems:
        table = results.table[results.judged(k)]
        right = (table[f"verdict {k}"] == "correct").groupby(table[facet]).agg(["sum", "count"])
        counts = [
            (value, int(right.at[value, "sum"]), int(right.at[value, "count"]))
            for value in values
            if value in right.index
        ]
        shares = [wilson(hits, count) for _, hits, count in counts]
        bar = _bar(results, k, x=[html.escape(spaced(value)) for value, *_ in counts], y=[s.value for s in shares])
        margins = {"array": [s.high - s.value for s in shares], "arrayminus": [s.value - s.low for s in shares]}
        bar.update(
            error_y={**margins, "thickness": 1, "width": 3, "color": "#7b8494"},
            customdata=[{"system": results.names[k], facet: value} for value, *_ in counts],
            hovertext=[f"{hits} of {count} correct" for _, hits, count in counts],
            hovertemplate="%{x}: %{hovertext}",
        )
        bars.append(bar)
    return _chart(f"By {label}", bars, yaxis={"title": "% correct", "range": [0, 102]}, xaxis={"type": "category"})


def _bar(results: Results, k: int, **values: Any) -> go.Bar:
    name, color = legend(results)[k]
    return go.Bar(name=html.escape(name, quote=False), marker_color=color, cliponaxis=False, **values)


def _chart(title: str, traces: list[Any], height: int = HEIGHT, **layout: Any) -> Chart:
    figure = go.Figure(traces, {"template": "none", **layout})
    figure.update_layout(
        height=height,
        margin={"l": 8, "r": 8, "t": 12, "b": 8},
        showlegend=False,
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
    )
    axis = {"automargin": True, "fixedrange": True, "gridcolor": "rgba(128,136,150,.2)", "zeroline": False}
    figure.update_xaxes(axis, showgrid=False).update_yaxes(axis)
    return Chart(title, figure.to_plotly_json())
