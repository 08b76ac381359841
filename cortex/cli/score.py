"""Score prediction files with BLEU-4, METEOR, ROUGE-L, CIDEr and SPICE."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace

from cortex.cli.options import matched_files, warn
from cortex.errors import CortexError

EXAMPLE = "cortex score cortex.json dirl.json --references examples"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", nargs="+", metavar="PREDICTIONS", help="the first is compared with each other")
    parser.add_argument("--references", required=True, metavar="FILE", help="a file of references, or a dataset")
    parser.add_argument("--metrics", default="bleu,meteor,rouge,cider", help="default: %(default)s; also spice")
    parser.add_argument("--per-pair", action="store_true", help="also give each pair's scores")
    parser.add_argument("--format", choices=("table", "json", "csv", "latex"), default="table")
    parser.add_argument("--json", dest="format", action="store_const", const="json", help="same as --format json")


def run(arguments: Namespace) -> str:
    from cortex.analysis import java
    from cortex.analysis.metrics import METRICS
    from cortex.analysis.scoring import ScoreSheet
    from cortex.data.layouts import open_references
    from cortex.export.tables import format_scores

    known = METRICS | {label.lower(): label for label in METRICS.values()}
    wanted = [name.strip().lower() for name in arguments.metrics.split(",")]
    if unknown := [name for name in wanted if name not in known]:
        raise CortexError(f'--metrics: "{unknown[0]}" is unknown. Choose from: {", ".join(METRICS)}.')
    metrics = list(dict.fromkeys(known[name] for name in wanted))
    dataset = open_references(arguments.references)
    sheet = ScoreSheet.of(dataset, matched_files(arguments.predictions, dataset), metrics)
    if any(scores.tokenizer != "java" for scores in sheet.systems.values()):
        warn([f"Captions were split into words by a close Python stand-in. The exact tokenizer {java.INSTALL}."])
    warn(dict.fromkeys(reason for scores in sheet.systems.values() for reason in scores.unavailable.values()))
    summary = sheet.summary(arguments.per_pair)
    return json.dumps(summary) if arguments.format == "json" else format_scores(summary, metrics, arguments.format)
