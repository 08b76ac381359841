"""Score prediction files with BLEU, METEOR, ROUGE-L, CIDEr-D, SPICE and sentence similarity."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from cortex.cli import options
from cortex.errors import CortexError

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
    options.add_groups(parser)
    options.add_fields(parser, references=True)


def run(arguments: Namespace) -> str:
    from cortex.annotations.overrides import OverrideStore
    from cortex.evaluation.metrics import java
    from cortex.evaluation.metrics.scoreboard import Scoreboard
    from cortex.evaluation.metrics.scoring import ScoreSheet
    from cortex.export.tables.plain import format_scores

    metrics = _chosen_metrics(arguments.metrics)
    group_paths = options.chosen_groups(arguments)
    if not group_paths and not arguments.predictions:
        raise CortexError("Name a prediction file, or a --group of them.")
    dataset = options.chosen_references(arguments)
    groups = {name: options.matched_files(paths, dataset, arguments) for name, paths in group_paths.items()}
    systems = options.matched_files(arguments.predictions, dataset, arguments)
    sheet = ScoreSheet.of(dataset, systems, metrics, use_java=True, groups=groups)
    if any(run.tokenizer != "java" for run in sheet.runs):
        options.warn([f"A close Python copy of the tokenizer split the captions. The exact one {java.INSTALL}."])
    options.warn(sheet.notes)

    board = Scoreboard(sheet, {**groups, **{system.name: [system] for system in systems}}, with_floor=arguments.floor)
    if arguments.format in ("latex", "markdown"):
        overrides = OverrideStore().on(dataset)
        summary, notes = board.judged_summary(overrides), board.judge_notes(overrides)
    else:
        summary, notes = board.summary(arguments.per_pair), []
    if arguments.format == "json":
        return json.dumps(summary)
    return format_scores(summary, metrics, arguments.format, notes + board.floor_notes, arguments.intervals)


def _chosen_metrics(text: str) -> list[str]:
    from cortex.evaluation.metrics.per_pair import BLEU_ORDERS, METRICS

    labels_of = {name: [label] for name, label in METRICS.items()}
    labels_of |= {"bleu": list(BLEU_ORDERS), "rouge-l": ["ROUGE-L"], "cider-d": ["CIDEr"]}
    labels = []
    for name in (name.strip().lower() for name in text.split(",")):
        if name not in labels_of:
            raise CortexError(f'--metrics: "{name}" is unknown. Choose from: bleu, {", ".join(METRICS)}.')
        labels += labels_of[name]
    return list(dict.fromkeys(labels))
