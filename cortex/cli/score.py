"""Score prediction files with BLEU-4, METEOR, ROUGE-L, CIDEr and SPICE."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from cortex.cli import options
from cortex.errors import CortexError

EXAMPLE = "cortex score cortex.json dirl.json --references examples"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", nargs="*", metavar="PREDICTIONS", help="the first is compared with each other")
    parser.add_argument("--references", required=True, metavar="FILE", help="a file of references, or a dataset")
    parser.add_argument("--metrics", default="bleu,meteor,rouge,cider", help="default: %(default)s; also spice")
    parser.add_argument("--per-pair", action="store_true", help="also give each pair's scores")
    parser.add_argument("--format", choices=("table", "json", "csv", "latex", "markdown"), default="table")
    parser.add_argument("--json", dest="format", action="store_const", const="json", help="same as --format json")
    parser.add_argument("--floor", action="store_true", help="also score the best constant caption")
    options.add_groups(parser)
    options.add_fields(parser, references=True)


def run(arguments: Namespace) -> str:
    from cortex.analysis import java
    from cortex.analysis.metrics import METRICS
    from cortex.analysis.scoring import ScoreSheet
    from cortex.export.tables import format_scores

    known = METRICS | {label.lower(): label for label in METRICS.values()}
    wanted = [name.strip().lower() for name in arguments.metrics.split(",")]
    if unknown := [name for name in wanted if name not in known]:
        raise CortexError(f'--metrics: "{unknown[0]}" is unknown. Choose from: {", ".join(METRICS)}.')
    metrics = list(dict.fromkeys(known[name] for name in wanted))
    if not (paths := options.chosen_groups(arguments)) and not arguments.predictions:
        raise CortexError("Name a prediction file, or a --group of them.")
    dataset = options.chosen_references(arguments)
    groups = {name: options.matched_files(files, dataset, arguments) for name, files in paths.items()}
    sheet = ScoreSheet.of(
        dataset, options.matched_files(arguments.predictions, dataset, arguments), metrics, True, groups
    )
    if any(run.tokenizer != "java" for run in sheet.runs):
        options.warn(
            [f"Captions were split into words by a close Python stand-in. The exact tokenizer {java.INSTALL}."]
        )
    options.warn(sheet.notes)
    summary, notes = sheet.summary(arguments.per_pair), []
    if arguments.floor and (found := sheet.floor(use_java=True)):
        summary |= {name: entry | found[0]._asdict() for name, entry in found[1].summary().items()}
        notes = [found[0].method]
    return (
        json.dumps(summary) if arguments.format == "json" else format_scores(summary, metrics, arguments.format, notes)
    )
