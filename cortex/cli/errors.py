"""Say what is wrong with each caption of a prediction file."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections import Counter

from cortex.cli import options

EXAMPLE = "cortex errors cortex.json --references examples"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PREDICTIONS")
    parser.add_argument("--references", required=True, metavar="FILE", help="a file of references, or a dataset")
    parser.add_argument("--json", action="store_true", help="print every pair's verdict as JSON")
    options.add_fields(parser, references=True)


def run(arguments: Namespace) -> str:
    from cortex.analysis.judging import VERDICTS, Truth
    from cortex.data.predictions import LEAK
    from cortex.export.tables import format_table

    dataset = options.chosen_references(arguments)
    (system,) = options.matched_files([arguments.predictions], dataset, arguments)
    pairs = {}
    for pair_id, caption in system.captions.items():
        judgement = Truth.of(dataset, dataset.by_id[pair_id]).judge(caption)
        entry: dict[str, object] = {"verdict": judgement.verdict, "caption": caption, "reasons": judgement.reasons}
        entry |= {"reference": judgement.decided_by} if judgement.decided_by else {}
        pairs[system.spellings[pair_id]] = entry | ({} if judgement.overlap is None else {"overlap": judgement.overlap})
    counts = Counter(entry["verdict"] for entry in pairs.values())
    if arguments.json:
        leak = {"leak": LEAK} if system.leak else {}
        return json.dumps({"pairs": pairs, "counts": {verdict: counts[verdict] for verdict in VERDICTS}, **leak})
    rows = [
        [name, meaning, f"{counts[name]:,}", f"{counts[name] / len(pairs):.1%}"] for name, meaning in VERDICTS.items()
    ]
    return (
        format_table([["Verdict", "The caption", "Pairs", "Share"], *rows], left=2) + f"Under the {LEAK}." * system.leak
    )
