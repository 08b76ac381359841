"""Score prediction files with BLEU, METEOR, ROUGE-L, CIDEr-D, SPICE and sentence similarity."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from cortex.cli import options
from cortex.errors import CortexError

if TYPE_CHECKING:
    from cortex.evaluation.metrics.scores import Scoring

EXAMPLE = "cortex score cortex.json dirl.json --references examples"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", nargs="*", metavar="PREDICTIONS", help="the first is compared with each other")
    parser.add_argument("--references", required=True, metavar="FILE", help="a file of references, or a dataset")
    parser.add_argument(
        "--metrics",
        default="bleu-4,meteor,rouge,cider",
        help="default: %(default)s; also bleu (BLEU-1 to 4), spice, and similarity (downloads a 90 MB model)",
    )
    parser.add_argument("--per-pair", action="store_true", help="also give each pair's scores")
    parser.add_argument("--format", choices=("table", "json", "csv", "latex", "markdown"), default="table")
    parser.add_argument("--json", dest="format", action="store_const", const="json", help="same as --format json")
    parser.add_argument("--floor", action="store_true", help="also score the best constant caption")
    text = "in latex and markdown, also print 95%% intervals and differences (the other formats always do)"
    parser.add_argument("--intervals", action="store_true", help=text)
    options.add_split(parser)
    options.add_groups(parser)
    options.add_fields(parser, references=True)


def run(arguments: Namespace) -> str:
    from cortex.annotations.overrides import OverrideStore
    from cortex.evaluation.metrics import java
    from cortex.evaluation.metrics.registry import metrics_named
    from cortex.evaluation.metrics.scores import Scoring
    from cortex.export.tables.score_tables import long_table, score_table, scores_csv
    from cortex.export.tables.table import format_tables

    metrics = metrics_named(arguments.metrics)
    group_paths = options.chosen_groups(arguments)
    if not group_paths and not arguments.predictions:
        raise CortexError("Name a prediction file, or a --group of them.")
    dataset = options.chosen_references(arguments)
    groups = {name: options.matched_runs(paths, dataset, arguments) for name, paths in group_paths.items()}
    systems = options.matched_files(arguments.predictions, dataset, arguments)
    scoring = Scoring(dataset, systems, arguments.split, metrics, groups=groups, floor=arguments.floor, use_java=True)
    if scoring.tokenizer.name != "java":
        options.warn([f"A close Python copy of the tokenizer split the captions. The exact one {java.INSTALL}."])
    if arguments.format != "table":
        options.warn([*scoring.notes, *scoring.floor_notes])

    if arguments.format == "json":
        return json.dumps(_report(scoring, groups, arguments.per_pair))
    if arguments.format in ("latex", "markdown"):
        table = score_table(scoring.judged_scores(OverrideStore().on(dataset)), arguments.intervals)
        return format_tables([table], arguments.format, arguments.intervals)
    per_pair = scoring.per_pair() if arguments.per_pair else None
    if arguments.format == "csv":
        text = scores_csv(scoring.scores(), per_pair)
        return text if text.isascii() else f"\ufeff{text}"  # by this mark, Excel knows UTF-8
    return format_tables([long_table(scoring.scores(), per_pair)])


def _report(scoring: Scoring, groups: Collection[str], per_pair: bool) -> dict[str, dict[str, Any]]:
    """What --json prints, by system."""
    from cortex.data.predictions.files import LEAK
    from cortex.evaluation.metrics.floor import FLOOR
    from cortex.evaluation.metrics.splits import TOTAL
    from cortex.export.tables.score_tables import by_slice, conclusion, differences, known, pairs_in, winner

    scores = scoring.scores()
    report: dict[str, dict[str, Any]] = {}
    for (name, part), figures in by_slice(scores).items():
        values = {"pairs": pairs_in(figures), **{metric: known(row.value) for metric, row in figures.items()}}
        if part != TOTAL:
            report[name]["slices"][part] = values
            continue
        runs = scoring.methods[name]
        intervals = {metric: [row.low, row.high] for metric, row in figures.items() if known(row.low) is not None}
        tokenizer = scoring.tokenizer.name
        report[name] = {**values, "split": scoring.split, "slices": {}, "intervals": intervals, "tokenizer": tokenizer}
        if name in groups:
            report[name] |= {"runs": len(runs), "sd": {metric: known(row.sd) for metric, row in figures.items()}}
        if any(run.leak for run in runs):
            report[name]["leak"] = LEAK
        if name == FLOOR:
            report[name] |= {"caption": next(iter(runs[0].captions.values())), "method": scoring.floor_notes[0]}
    for (name, other), gap in differences(scores).items():
        report[name].setdefault("differences", {})[other] = {
            "pairs": pairs_in(gap),
            **{metric: {"value": row.value, "low": row.low, "high": row.high} for metric, row in gap.items()},
            "winner": winner(gap),
            "conclusion": conclusion(gap),
        }
    for (name, pair_id), values in scoring.per_pair().to_dict("index").items() if per_pair else ():
        report[name].setdefault("per_pair", {})[pair_id] = values
    return report
