"""The How it works page: RTE and ITDA, explained on a pair that CORTEX has just run on."""

from __future__ import annotations

from cortex.export.pair_view import PairView
from webapp.visit import Regions, Visit


def render(visit: Visit) -> Regions:
    workspace = visit.workspace
    dataset = workspace.examples
    pair = dataset.by_id.get(visit.state.pair, dataset.pairs[0])
    view = PairView(workspace.case(pair), {}, {}, pair, dataset.graph(pair))
    view.run({"cortex": workspace.slots["cortex"].system}, workspace.explain)
    changed = [f"before:{n}" for n, row in enumerate(view.sentences.get("before", [])) if row.alone]
    return {"about": visit.render("about.html", view=view.judged(dataset), selected=[*changed, "before:0"][0])}
