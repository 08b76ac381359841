"""The paper's Tables 1, 4, 5 and 6 at small size: runs that are compared have the same data, features and steps."""

from __future__ import annotations

from typing import Any

from cortex.analysis.published import ABLATIONS, PUBLISHED
from cortex.clevr.training.bundled import Workshop
from cortex.clevr.training.evaluation import Outcome, evaluate
from cortex.clevr.training.experiment_tables import Variant, tabulate
from cortex.data.dataset import Dataset
from cortex.data.layouts import open_dataset
from cortex.data.text import read_json
from cortex.files import bundled, write_json, write_text
from cortex.systems.assembly import SHIPPED
from cortex.systems.loading import RunOptions, load_system

TABLE_1 = PUBLISHED["CLEVR-Change"]
CORTEX = "CORTEX (DIRL)"
VARIANTS = (
    Variant("DIRL", "dirl", TABLE_1["DIRL"], seeds=2),
    Variant(CORTEX, "cortex", TABLE_1[CORTEX], "DIRL", seeds=2),
    Variant("SCORER", "scorer", TABLE_1["SCORER"], steps=1500),
    Variant("CORTEX (SCORER)", "cortex-scorer", TABLE_1["CORTEX (SCORER)"], "SCORER", steps=1500),
    Variant("SMART", "smart", TABLE_1["SMART"], steps=1500),
    Variant("CORTEX (SMART)", "cortex-smart", TABLE_1["CORTEX (SMART)"], "SMART", steps=1500),
    Variant("Pooled fusion", "cortex", None, CORTEX, {"model.fusion": "pooled"}),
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
    workshop.render_training_scenes(workers, 7000)
    test = open_dataset(workshop.render_test_scenes(workers))
    # CORTEX comes first, because the baselines can use its corpus, and it cannot use theirs.
    ordered = sorted(VARIANTS, key=lambda variant: variant.label != CORTEX)
    outcomes = {one.label: [run_one(workshop, one, seed, test) for seed in range(one.seeds)] for one in ordered}
    tables = tabulate(VARIANTS, outcomes, test)
    write_text(workshop.work / "experiments.md", tables)
    return tables


def run_one(workshop: Workshop, variant: Variant, seed: int, test: Dataset) -> Outcome:
    name = "-".join("".join(c if c.isalnum() else " " for c in variant.label.lower()).split())
    out = workshop.work / "experiments" / f"{name}-{seed}"
    if not (out / "test.json").is_file():
        settings: dict[str, Any] = {"out": str(out), "schedule.seed": seed, "schedule.steps": variant.steps}
        settings["train_pairs"] = 13_400
        settings |= {f"{part}.path": str(bundled("checkpoints") / folder) for part, folder in SHIPPED.items()}
        workshop.train(workshop.config(variant.config, settings | variant.settings))
        write_json(out / "test.json", evaluate(load_system(out, RunOptions(workshop.device)), test)._asdict())
    return Outcome(**read_json(out / "test.json"))
