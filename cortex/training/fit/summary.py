"""What `cortex fit` prints: its plan at the start; a table, a few captions and the app's command at the end."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence

import numpy as np

from cortex.evaluation.metrics.per_pair import Scores
from cortex.evaluation.metrics.significance import paired_difference
from cortex.export.tables.plain import format_table
from cortex.models.vocabulary import split_words
from cortex.plurals import counted
from cortex.training.fit.plan import Plan
from cortex.training.fit.run import PAIRS, Captions, predictions_file
from cortex.training.fit.splits import SPLITS

METRICS = ("BLEU-4", "ROUGE-L", "CIDEr")
EXAMPLES = 3


def plan_lines(plan: Plan) -> list[str]:
    config = plan.request(plan.systems[0], 0).config
    sizes = ", ".join(f"{len(plan.dataset.in_split(split)):,} {split}" for split in SPLITS)
    made = f" CORTEX made the {' and '.join(plan.made_splits)} split." if plan.made_splits else ""
    lines = [f"Pairs: {sizes}.{made}", f"Backbone: {config.backbone['model']}, on {config.backbone['side']} pixels."]
    if not plan.choices.dirl_only:
        lines.append(f"Sentences: {plan.options.rte}. Text encoder: {config.text['model']}.")
    runs = counted(len(plan.systems) * plan.choices.seeds, "run")
    return [*lines, f"Training: {runs} of {config.schedule.steps:,} steps."]


def summary(plan: Plan, captions: dict[str, list[Captions]]) -> str:
    return "\n\n".join([_scores(plan, captions), _examples(plan, captions), f"Open them in the app:\n{_command(plan)}"])


def _scores(plan: Plan, captions: dict[str, list[Captions]]) -> str:
    references = {pair.id: pair.references for pair in plan.dataset.in_split("test")}

    def exactly_right(said: Captions) -> float:
        hits = [split_words(said.get(i, "")) in map(split_words, texts) for i, texts in references.items()]
        return 100 * float(np.mean(hits))

    scores = {
        system: [Scores(said, references, use_java=False).compute(METRICS) for said in runs]
        for system, runs in captions.items()
    }
    rows: list[list[object]] = [["System", "Exactly right %", *METRICS]]
    for system, runs in scores.items():
        values = [[run.corpus(metric) for run in runs] for metric in METRICS]
        exact = [exactly_right(said) for said in captions[system]]
        rows.append([system, _mean(exact), *map(_mean, values)])
    seeds = f", as the mean of {plan.choices.seeds} seeds" if plan.choices.seeds > 1 else ""
    lines = [f"On {counted(len(references), 'test pair')}{seeds}:", format_table(rows).rstrip()]
    if "cortex" in scores:
        difference = paired_difference(plan.systems, scores["cortex"], scores["dirl"])
        if difference and "CIDEr" in difference.by_metric:
            value, low, high = difference.by_metric["CIDEr"]
            lines.append(f"CORTEX minus DIRL in CIDEr: {value:+.1f} (95% interval {low:+.1f} to {high:+.1f}).")
        if plan.choices.seeds == 1:
            lines.append("One seed cannot show how much training varies. Use --seeds 3 before you draw a conclusion.")
    return "\n".join(lines)


def _mean(values: Sequence[float | None]) -> str:
    known = [value for value in values if value is not None]
    if not known:
        return "n/a"
    return f"{np.mean(known):.1f} ± {np.std(known, ddof=1):.1f}" if len(known) > 1 else f"{known[0]:.1f}"


def _examples(plan: Plan, captions: dict[str, list[Captions]]) -> str:
    lines = []
    for pair in plan.dataset.in_split("test")[:EXAMPLES]:
        lines += [pair.id, f"  truth:  {next(filter(None, pair.references))}"]
        lines += [f"  {system + ':':<7} {runs[0].get(pair.id, '')}" for system, runs in captions.items()]
    return "\n".join(lines)


def _command(plan: Plan) -> str:
    out = plan.choices.out
    words = ["cortex", "app", "--dataset", str(out / PAIRS)]
    for system in plan.systems:
        words += ["--system", os.path.join(out, system)]
    if plan.choices.seeds > 1:
        for system in plan.systems:
            words += ["--group", f"{system} seeds={predictions_file(out, system, '*')}"]
    if plan.options.rte and "://" in plan.options.rte:  # a checkpoint never names a server
        words += ["--rte", plan.options.rte]
    return shlex.join(words)
