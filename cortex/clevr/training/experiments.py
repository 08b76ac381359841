"""The CORTEX paper's Tables 1, 4, 5 and 6 and DIRL's own ablation, at small size.

All runs have the same scenes, features, steps and tuning.
"""

from __future__ import annotations

import re
from pathlib import Path

from cortex.clevr.training.evaluation import Evaluation, evaluate
from cortex.clevr.training.experiment_tables import Variant, distractor_table, tabulate
from cortex.clevr.training.rebuild import WorkFolder
from cortex.data.dataset import Dataset
from cortex.data.layouts.folders import open_dataset
from cortex.data.text import read_json
from cortex.evaluation.metrics.published import ABLATIONS, PUBLISHED
from cortex.files import write_json, write_text
from cortex.systems.loading import load_system
from cortex.systems.options import RunOptions

TABLE_1 = PUBLISHED["CLEVR-Change"]
CORTEX = "CORTEX (DIRL)"
SEEDS = 3  # for the rows that the paper's main claims rest on
DIRL_ABLATION = (
    Variant("DIRL", "dirl", TABLE_1["DIRL"], seeds=SEEDS),
    Variant("DIRL with neither loss", "dirl", None, "DIRL", {"losses.dirl": 0, "losses.ccr": 0}),
    Variant("DIRL with L_dirl only", "dirl", None, "DIRL", {"losses.ccr": 0}),
    Variant("DIRL with L_ccr only", "dirl", None, "DIRL", {"losses.dirl": 0}),
)
VARIANTS = (
    *DIRL_ABLATION,
    Variant(CORTEX, "cortex", TABLE_1[CORTEX], "DIRL", seeds=SEEDS),
    Variant("RTE without ITDA", "cortex", ABLATIONS["RTE without ITDA"], CORTEX, {"model.itda": None}, SEEDS),
    Variant("No alignment loss", "cortex", ABLATIONS["no alignment loss"], CORTEX, {"align_terms": []}, SEEDS),
    Variant("SCORER", "scorer", TABLE_1["SCORER"]),
    Variant("CORTEX (SCORER)", "cortex-scorer", TABLE_1["CORTEX (SCORER)"], "SCORER"),
    Variant("SMART", "smart", TABLE_1["SMART"]),
    Variant("CORTEX (SMART)", "cortex-smart", TABLE_1["CORTEX (SMART)"], "SMART"),
    Variant("The papers' losses alone", "cortex-plain", None, CORTEX),
    Variant("Static loss only", "cortex", ABLATIONS["static loss only"], CORTEX, {"align_terms": ["static"]}),
    Variant("Dynamic loss only", "cortex", ABLATIONS["dynamic loss only"], CORTEX, {"align_terms": ["dynamic"]}),
    Variant("Sentences without relations", "cortex", ABLATIONS["generic prompt"], CORTEX, {"rte.relations": False}),
)


def run_experiments(work: WorkFolder, workers: int) -> str:
    """Markdown tables, which are also written to experiments.md in the working folder."""
    work.render_training_scenes(workers)
    test = open_dataset(work.render_test_scenes(workers))
    results = {one.label: [run_one(work, one, seed, test) for seed in range(one.seeds)] for one in VARIANTS}
    ablated = {one.label: load_system(run_folder(work, one, 0), RunOptions(work.device)) for one in DIRL_ABLATION}
    tables = f"{tabulate(VARIANTS, results, test)}\n{distractor_table(ablated, test)}"
    write_text(work.path / "experiments.md", tables)
    return tables


def run_folder(work: WorkFolder, variant: Variant, seed: int) -> Path:
    return work.path / "experiments" / "-".join([*re.findall(r"\w+", variant.label.lower()), str(seed)])


def run_one(work: WorkFolder, variant: Variant, seed: int, test: Dataset) -> Evaluation:
    out = run_folder(work, variant, seed)
    if not (out / "test.json").is_file():
        work.train(variant.config, {"out": str(out), "schedule.seed": seed, **variant.settings})
        write_json(out / "test.json", evaluate(load_system(out, RunOptions(work.device)), test)._asdict())
    return Evaluation(**read_json(out / "test.json"))
