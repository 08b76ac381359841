"""The paper's Tables 1, 4, 5 and 6 at small size: every run has the same data, features, width and steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cortex.analysis.faithfulness import change_pointing, static_pointing
from cortex.analysis.metrics import Scores, from_sums
from cortex.analysis.published import ABLATIONS, PUBLISHED, Row
from cortex.analysis.significance import Estimate, intervals
from cortex.analysis.verdicts import judge
from cortex.data.dataset import Dataset
from cortex.data.layouts import open_dataset
from cortex.data.store import Store
from cortex.data.text import read_json
from cortex.data.views import Case
from cortex.files import bundled, write_json, write_text
from cortex.models.loading import load_system
from cortex.models.parts import RunOptions
from cortex.models.system import TrainedSystem
from cortex.scenes.graph import NO_CHANGE
from cortex.training.bundled import Workshop

BUDGET = {"schedule.steps": 1200, "schedule.rate": 4e-3}
TABLE_1 = PUBLISHED["CLEVR-Change"]


@dataclass(frozen=True)
class Variant:
    label: str
    config: str
    published: Row | None
    against: str | None = None  # the row that its differences are from
    settings: dict[str, Any] = field(default_factory=dict)
    seeds: int = 1


CORTEX = "CORTEX (DIRL)"
VARIANTS = (
    Variant("DIRL", "dirl", TABLE_1["DIRL"], seeds=3),
    Variant(CORTEX, "cortex", TABLE_1[CORTEX], "DIRL", seeds=3),
    Variant("SCORER", "scorer", TABLE_1["SCORER"]),
    Variant("CORTEX (SCORER)", "cortex-scorer", TABLE_1["CORTEX (SCORER)"], "SCORER"),
    Variant("SMART", "smart", TABLE_1["SMART"]),
    Variant("CORTEX (SMART)", "cortex-smart", TABLE_1["CORTEX (SMART)"], "SMART"),
    Variant("RTE without ITDA", "cortex", ABLATIONS["RTE without ITDA"], CORTEX, {"model.itda": None}),
    Variant("No alignment loss", "cortex", ABLATIONS["no alignment loss"], CORTEX, {"align_terms": []}),
    Variant("Static loss only", "cortex", ABLATIONS["static loss only"], CORTEX, {"align_terms": ["static"]}),
    Variant("Dynamic loss only", "cortex", ABLATIONS["dynamic loss only"], CORTEX, {"align_terms": ["dynamic"]}),
    Variant("CORTEX without grounding", "cortex", None, CORTEX, {"grounding": 0}),
    Variant("DIRL without grounding", "dirl", None, "DIRL", {"grounding": 0}),
    Variant("Sentences without relations", "cortex", ABLATIONS["generic prompt"], CORTEX, {"rte.relations": False}),
)


def run_experiments(workshop: Workshop, workers: int) -> str:
    """Markdown tables, which are also written to experiments.md in the working folder."""
    workshop.render_training_scenes(workers)
    test = open_dataset(workshop.render_test_scenes(workers))
    outcomes = {
        variant.label: [run_one(workshop, variant, seed, test) for seed in range(variant.seeds)] for variant in VARIANTS
    }
    tables = _tables(outcomes, test)
    write_text(workshop.work / "experiments.md", tables)
    return tables


def run_one(workshop: Workshop, variant: Variant, seed: int, test: Dataset) -> dict[str, Any]:
    name = "-".join("".join(c if c.isalnum() else " " for c in variant.label.lower()).split())
    out = workshop.work / "experiments" / f"{name}-{seed}"
    if not (out / "test.json").is_file():
        settings: dict[str, Any] = {"out": str(out), "schedule.seed": seed, **BUDGET}
        settings |= {f"{part}.path": str(bundled("checkpoints") / part) for part in ("backbone", "text")}
        workshop.train(workshop.config(variant.config, settings | variant.settings))
        write_json(out / "test.json", _test(out, test, workshop.device))
    return dict(read_json(out / "test.json"))


def _test(folder: Path, test: Dataset, device: str | None) -> dict[str, Any]:
    system, store = load_system(folder, RunOptions(device)), Store()
    assert isinstance(system, TrainedSystem)
    captions, change, static = {}, [], []
    for start in range(0, len(test.pairs), 16):
        pairs = test.pairs[start : start + 16]
        explanations = system.explain_percepts(system.parts.perceive(Case.sharing(pairs, store)))
        for pair, explanation in zip(pairs, explanations, strict=True):
            graph = test.graph(pair)
            assert graph is not None
            captions[pair.id] = explanation.caption
            change += list(change_pointing(explanation, graph))
            static += list(static_pointing(explanation, "after", graph.after))
    pointing = {
        name: np.mean(trials, 0).tolist() for name, trials in (("change", change), ("static", static)) if trials
    }
    return {"captions": captions, "pointing": pointing}


def _tables(outcomes: dict[str, list[dict[str, Any]]], test: Dataset) -> str:
    statistics = {label: [_statistics(run["captions"], test) for run in runs] for label, runs in outcomes.items()}
    scores = [["System", "Seeds", "Changes right", "No change right", "BLEU-4", "CIDEr", "Published BLEU-4 / CIDEr"]]
    differences = [["System", "Minus", "Changes right", "CIDEr", "Published CIDEr"]]
    maps = [["System", "Change map points right (chance)", "Static map points right (chance)"]]
    published = {variant.label: variant.published for variant in VARIANTS}
    for variant in VARIANTS:
        runs, theirs = statistics[variant.label], variant.published
        pooled = intervals({measure: np.sum([run[measure] for run in runs], 0) for measure in runs[0]})
        each = ", ".join(f"{from_sums('changes', run['changes'].sum(0)):.1f}" for run in runs)
        seeds = f"{len(runs)} ({each})" if len(runs) > 1 else "1"
        scores.append(
            [variant.label, seeds, *map(_interval, pooled.values()), f"{theirs[0]} / {theirs[3]}" if theirs else ""]
        )
        if variant.against:
            # The same seeds on both sides, so that the first batches and the pairs are shared.
            gaps = _difference(runs, statistics[variant.against][: len(runs)])
            base = published[variant.against]
            gap = f"{theirs[3] - base[3]:+.1f}" if theirs and base and theirs[3] and base[3] else ""
            differences.append([variant.label, variant.against, *(_interval(g, "+") for g in gaps.values()), gap])
        pointing = [run["pointing"] for run in outcomes[variant.label]]
        shares = [
            100 * np.mean([run[kind] for run in pointing], 0) if kind in pointing[0] else None
            for kind in ("change", "static")
        ]
        maps.append([variant.label, *("" if share is None else f"{share[0]:.1f} ({share[1]:.1f})" for share in shares)])
    return "\n\n".join(map(_markdown, (scores, differences, maps))) + "\n"


def _statistics(captions: dict[str, str], test: Dataset) -> dict[str, np.ndarray]:
    """Per-pair tables whose sums give each measure."""
    scores = Scores(captions, {pair.id: pair.references for pair in test.pairs}, use_java=False)
    right = np.array([judge(captions[pair.id], graph=test.graph(pair)).is_right for pair in test.pairs])
    changed = np.array([pair.change_type != NO_CHANGE for pair in test.pairs])
    shares = {
        name: np.stack([right & mask, mask], 1).astype(float)
        for name, mask in (("changes", changed), ("same", ~changed))
    }
    return shares | scores.compute(("BLEU-4", "CIDEr")).statistics


def _difference(first: Sequence[dict[str, np.ndarray]], second: Sequence[dict[str, np.ndarray]]) -> dict[str, Estimate]:
    tables = {}
    for measure in ("changes", "CIDEr"):
        a, b = (np.sum([run[measure] for run in runs], 0) for runs in (first, second))
        tables[measure] = np.stack([a[:, 0] - b[:, 0], a[:, 1]], 1)
    return intervals(tables)


def _interval(estimate: Estimate, sign: str = "") -> str:
    return f"{estimate.value:{sign}.1f} [{estimate.low:{sign}.1f}, {estimate.high:{sign}.1f}]"


def _markdown(rows: list[list[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])
