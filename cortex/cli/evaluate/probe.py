"""Rerun systems over a split with other sentences, with another pair's detector output, or under distractors."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from cortex.cli import options
from cortex.errors import CortexError

EXAMPLE = "cortex probe examples --system cortex --test text"
TEST_NAMES = ("text", "detector", "light", "jpeg", "blur", "view")
COLUMNS = {
    "pairs": "Pairs",
    "right": "Right %",
    "changes_right": "Changes right %",
    "no_change_right": "No change right %",
    "false_changes": "False changes %",
    "CIDEr": "CIDEr",
    "captions_changed": "Captions changed %",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    text = "repeat for more (default: every test that a system can take)"
    parser.add_argument("--test", action="append", choices=TEST_NAMES, help=text)
    parser.add_argument("--limit", type=options.positive, metavar="N", help="only the split's first N pairs")
    parser.add_argument("--plot", metavar="FILE", help="also save each distractor's chart: f.pdf gives f-light.pdf")
    parser.add_argument("--json", action="store_true", help="print the results, with intervals, as JSON")
    options.add_split(parser)
    options.add_systems(parser)


def run(arguments: Namespace) -> str:
    from cortex.annotations.overrides import OverrideStore
    from cortex.data.layouts.folders import open_dataset
    from cortex.evaluation.probes.over_split import TESTS, SplitProbe, obstacle
    from cortex.export.tables.plain import format_table

    if arguments.plot and not arguments.plot.lower().endswith((".pdf", ".svg", ".png")):
        raise CortexError(f"{arguments.plot}: a chart is saved as .pdf, .svg or .png.")
    dataset = open_dataset(arguments.dataset)
    pairs = options.chosen_pairs(dataset, arguments.split)[: arguments.limit]
    runner = options.new_runner(arguments)
    overrides = OverrideStore().on(dataset)
    results: dict[str, dict[str, Any]] = {}
    skipped = []
    for name, system in options.chosen_systems(arguments).items():
        for test in dict.fromkeys(arguments.test or TESTS):
            reason = obstacle(system.info, test)
            if reason:
                skipped.append(f"{name} {reason}, so it cannot take the {test} test.")
            else:
                probe = SplitProbe(runner, system, dataset, pairs, test, overrides)
                results.setdefault(name, {})[test] = options.with_progress(
                    probe.steps(), probe.total, f"{name}, {test}"
                )
    if not results:
        raise CortexError(" ".join(skipped))
    rows = [(n, test, row) for n, tests in results.items() for test, found in tests.items() for row in found.values()]
    options.warn([*skipped, *dict.fromkeys(row["method"] for *_, row in rows if "method" in row)])
    if arguments.plot:
        _plot(results, arguments.plot)
    if arguments.json:
        return json.dumps(results)
    body = [
        [name, test, row["label"], *("n/a" if row[c] is None else row[c] for c in COLUMNS)] for name, test, row in rows
    ]
    return format_table([["System", "Test", "Condition", *COLUMNS.values()], *body], left=3)


def _plot(results: dict[str, dict[str, Any]], file: str) -> None:
    from cortex.export.figures.chart_figure import draw_chart
    from cortex.export.figures.charts import probe_chart
    from cortex.files import write_bytes

    stem, _, kind = file.rpartition(".")
    for test in {test for tests in results.values() for test in tests} - {"text", "detector"}:
        chart = probe_chart(test, {name: tests[test] for name, tests in results.items() if test in tests})
        write_bytes(f"{stem}-{test}.{kind}", draw_chart(chart, kind.lower()))
