"""Self-contained HTML: the report, and a result in a notebook."""

from __future__ import annotations

import html
from collections.abc import Sequence

from cortex.data.dataset import Pair
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.results import Results
from cortex.export.html.templating import SCRIPTS, environment, static_text
from cortex.export.html.viewer import Viewer
from cortex.export.tables.overview_tables import SplitView

PER_GROUP = 3


def report_html(view: SplitView, pairs: Sequence[ComparedPair]) -> str:
    from plotly.offline import get_plotlyjs

    has_charts = view.overview.charts or view.probe_charts
    scripts = [get_plotlyjs(), static_text("chart.js")] if has_charts else []
    return _document(pairs, scripts, view=view)


def notebook_html(pair: ComparedPair) -> str:
    """In a frame, so that its styles and the notebook's leave each other alone."""
    page = html.escape(_document([pair]))
    style = "width: 100%; height: 720px; border: 0; background: white"
    return f'<iframe srcdoc="{page}" title="CORTEX" sandbox="allow-scripts" style="{style}"></iframe>'


def example_pairs(results: Results) -> list[Pair]:
    """A few pairs of each group, disagreements first. Pairs with images, where there are any."""
    pictured = results.table[[pair.has_images for pair in results.pairs]]
    table = pictured if len(pictured) else results.table
    groups = [table[table["group"] == group] for group in ("first", "second", "neither", "both")]
    if all(group.empty for group in groups):
        groups = [rows for _, rows in table.groupby("verdict 0")]
    return [results.dataset.by_id[pair_id] for rows in groups for pair_id in rows["id"][:PER_GROUP]]


def _document(pairs: Sequence[ComparedPair], scripts: Sequence[str] = (), **values: object) -> str:
    styles, viewers = static_text("base.css", "viewer.css", "overview.css"), list(map(Viewer.of, pairs))
    template = environment().get_template("report.html")
    return template.render(values, viewers=viewers, css=styles, scripts=[*scripts, static_text(*SCRIPTS)])
