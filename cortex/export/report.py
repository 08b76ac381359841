"""Self-contained HTML: the report, and a result in a notebook."""

from __future__ import annotations

import html
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cortex.data.dataset import Pair
from cortex.export.html import environment, static_text
from cortex.export.pair_view import PairView

if TYPE_CHECKING:
    from cortex.analysis.results import Results

PER_GROUP = 3


def report_html(results: Results, views: Sequence[PairView]) -> str:
    from plotly.offline import get_plotlyjs

    from cortex.export.overview import Overview

    return _document(views, overview=Overview(results), plotly=get_plotlyjs())


def notebook_html(view: PairView) -> str:
    """In a frame, so that its styles and the notebook's leave each other alone."""
    page = html.escape(_document([view], overview=None, plotly=""))
    style = "width: 100%; height: 720px; border: 0; background: white"
    return f'<iframe srcdoc="{page}" title="CORTEX" sandbox="allow-scripts" style="{style}"></iframe>'


def telling_pairs(results: Results) -> list[Pair]:
    """A few pairs of each group, disagreements first; pairs with images where there are any."""
    table = results.table
    pictured = table[[results.dataset.by_id[pair_id].has_images for pair_id in table["id"]]]
    table = pictured if len(pictured) else table
    groups = [table[table["group"] == group] for group in ("first", "second", "neither", "both")]
    groups += [] if any(map(len, groups)) else [rows for _, rows in table.groupby("verdict 0")]
    return [results.dataset.by_id[pair_id] for rows in groups for pair_id in rows["id"][:PER_GROUP]]


def _document(views: Sequence[PairView], **values: object) -> str:
    assets = {
        "css": static_text("base.css", "viewer.css", "overview.css"),
        "script": static_text("viewer.js", "charts.js"),
    }
    return environment().get_template("report.html").render(views=views, **assets, **values)
