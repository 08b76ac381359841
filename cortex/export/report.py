"""Self-contained HTML: the report, and a result in a notebook."""

from __future__ import annotations

import html
from collections.abc import Sequence
from typing import TYPE_CHECKING

from cortex.analysis.compared import ComparedPair
from cortex.data.dataset import Pair
from cortex.export.html import SCRIPTS, environment, static_text
from cortex.export.viewer import Viewer

if TYPE_CHECKING:
    from cortex.analysis.results import Results
    from cortex.export.overview import Overview

PER_GROUP = 3


def report_html(overview: Overview, pairs: Sequence[ComparedPair]) -> str:
    from plotly.offline import get_plotlyjs

    return _document(pairs, overview=overview, plotly=get_plotlyjs())


def notebook_html(pair: ComparedPair) -> str:
    """In a frame, so that its styles and the notebook's leave each other alone."""
    page = html.escape(_document([pair], overview=None, plotly=""))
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


def _document(pairs: Sequence[ComparedPair], **values: object) -> str:
    assets = {
        "css": static_text("base.css", "viewer.css", "overview.css"),
        "script": static_text(*SCRIPTS),
    }
    return environment().get_template("report.html").render(viewers=list(map(Viewer.of, pairs)), **assets, **values)
