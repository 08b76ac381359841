"""What `cortex fit` prints: its plan at the start; a table, a few captions and the app's command at the end."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean

from cortex.data.predictions.files import Predictions
from cortex.evaluation.metrics.scores import Scoring
from cortex.export.tables.score_tables import conclusions, score_table
from cortex.export.tables.table import Cell, Column, format_tables
from cortex.models.vocabulary import split_words
from cortex.plurals import counted, some
from cortex.training.fit.folder import PAIRS
from cortex.training.fit.plan import Plan
from cortex.training.fit.run import Captions, predictions_file
from cortex.training.fit.splits import SPLITS

EXAMPLES = 3


def plan_lines(plan: Plan) -> list[str]:
    config = plan.request(plan.systems[0], 0).config
    sizes = ", ".join(f"{len(plan.dataset.in_split(split)):,} {split}" for split in SPLITS)
    made = f" CORTEX made the {' and '.join(plan.splits.made)} split." if plan.splits.made else ""
    lines = [*plan.remarks, f"Pairs: {sizes}.{made}"]
    if shared := plan.splits.left_out:
        lines.append(
            f"Left out for sharing an image with a test pair: {counted(len(shared), 'pair')} ({some(shared)})."
        )
    lines.append(f"Backbone: {config.backbone['model']}, on {config.backbone['side']} pixels.")
    if "cortex" in plan.systems:
        lines.append(f"Sentences: {plan.options.rte}. Text encoder: {config.text['model']}.")
    runs = counted(len(plan.systems) * plan.seeds, "run")
    return [*lines, f"Training: {runs} of {config.schedule.steps:,} steps, into {plan.out}."]


def summary(plan: Plan, captions: dict[str, list[Captions]]) -> str:
    named = {plan.name(system): runs for system, runs in captions.items()}
    parts = [_scores(plan, named), _losses(plan), _examples(plan, named), f"Open them in the app:\n{_command(plan)}"]
    return "\n\n".join(parts)


def _losses(plan: Plan) -> str:
    if not plan.request(plan.systems[0], 0).config.grounds_sentences:
        return "Trained on the papers' losses alone."
    return (
        f"{plan.name('cortex')} learnt its ITDA maps by grounding from sentences, which is our addition to the "
        "paper. --plain leaves it out."
    )


def _scores(plan: Plan, captions: dict[str, list[Captions]]) -> str:
    groups = {system: [Predictions(system, said) for said in runs] for system, runs in captions.items()}
    scoring = Scoring(plan.dataset, [], "test", groups=groups, floor=True)
    scores = scoring.scores()
    table = score_table(scores, intervals=True, semantic=False)
    counts = (_counts(plan, runs) for runs in scoring.methods.values())  # the rows after these are differences
    rows = [row._replace(cells=[*row.cells, *next(counts, [Cell(""), Cell("")])]) for row in table.rows]
    notes = [*table.notes, *conclusions(scores)]
    if len(captions) > 1 and plan.seeds == 1:
        notes.append("One seed cannot show how much training varies. Use --seeds 3 before you draw a conclusion.")
    columns = [*table.columns, Column("Exactly right %"), Column("Different captions")]
    return format_tables([replace(table, columns=columns, rows=rows, notes=notes)], intervals=True).rstrip()


def _counts(plan: Plan, runs: Sequence[Predictions]) -> list[Cell]:
    """Over the seeds: the percentage of captions that equal a reference, and how many different ones there are."""
    words = partial(split_words, tokens="characters")
    exact = [
        words(caption) in map(words, plan.dataset.by_id[pair_id].references)
        for run in runs
        for pair_id, caption in run.captions.items()
    ]
    return [Cell(100 * fmean(exact)), Cell(round(fmean(len(set(run.captions.values())) for run in runs)))]


def _examples(plan: Plan, captions: dict[str, list[Captions]]) -> str:
    lines = []
    for pair in plan.dataset.in_split("test")[:EXAMPLES]:
        said = {"truth": next(filter(None, pair.references))}
        said |= {name: runs[0].get(pair.id, "") for name, runs in captions.items()}
        width = max(map(len, said)) + 1
        lines += [pair.id, *(f"  {name + ':':<{width}} {caption}" for name, caption in said.items())]
    return "\n".join(lines)


def _command(plan: Plan) -> str:
    out = plan.out
    words = ["cortex", "app", "--dataset", str(out / PAIRS)]
    for system in plan.systems:
        words += ["--system", os.path.join(out, system)]
    if plan.seeds > 1:
        for system in plan.systems:
            words += ["--group", f"{plan.name(system)} seeds={predictions_file(out, plan.name(system) + '*')}"]
    if plan.options.rte and "://" in plan.options.rte:  # a checkpoint never names a server
        words += ["--rte", plan.options.rte]
    return shlex.join(words)
