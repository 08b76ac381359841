"""Rerun systems over a split with other sentences or under distractors, and measure their maps."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from cortex.cli import options
from cortex.errors import CortexError
from cortex.evaluation.probes.names import DISTRACTORS, MAPS, ON_REQUEST
from cortex.files import Output
from cortex.plurals import decimal

if TYPE_CHECKING:
    from cortex.data.dataset import Dataset, Pair
    from cortex.explanation import System
    from cortex.systems.runner import Runner

EXAMPLE = "cortex probe examples --system cortex --test text"
COLUMNS = {
    "pairs": "Pairs",
    "right": "Right %",
    "partly_checked": "Partly checked %",
    "changes_right": "Changes right %",
    "no_change_right": "No change right %",
    "false_changes": "False changes %",
    "CIDEr": "CIDEr",
    "captions_changed": "Captions changed %",
}
Found = dict[str, dict[str, dict[str, Any]]]  # by system, by probe, and by condition or measure


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    text = "repeat for more (default: every probe that a system can take)"
    parser.add_argument("--test", action="append", choices=ON_REQUEST, help=text)
    parser.add_argument("--limit", type=options.positive, metavar="N", help="only a seeded sample of N pairs")
    parser.add_argument("--plot", metavar="FILE", help="also save each distractor's chart: f.pdf gives f-light.pdf")
    parser.add_argument("--json", action="store_true", help="print the results, with intervals, as JSON")
    options.add_split(parser)
    options.add_systems(parser, predictions=True)


def run(arguments: Namespace) -> str:
    from cortex.data.layouts.folders import open_dataset
    from cortex.evaluation.metrics.splits import scored_split, split_heading
    from cortex.evaluation.probes.sampling import sampled

    probes = list(dict.fromkeys(arguments.test or ON_REQUEST))
    plots = _plot_files(arguments.plot, probes) if arguments.plot else {}
    dataset, runner = open_dataset(arguments.dataset), options.new_runner(arguments)
    pairs = sampled(options.chosen_pairs(dataset, arguments.split), arguments.limit)
    files = options.matched_files(arguments.predictions, dataset, arguments)
    found: Found = {}
    skipped = []
    for name, system in options.with_files(options.chosen_systems(arguments), files).items():
        its_pairs = next(([p for p in pairs if p.id in file.captions] for file in files if file.name == name), pairs)
        for probe in probes:
            result = _probe(runner, system, dataset, its_pairs, probe, f"{name}, {probe}")
            if isinstance(result, str):
                skipped.append(f"{name} {result}, so it cannot take the {probe} probe.")
            else:
                found.setdefault(name, {})[probe] = result
    if not found:
        raise CortexError(" ".join(skipped))
    rows = [row for results in found.values() for result in results.values() for row in result.values()]
    options.warn([*skipped, *dict.fromkeys(row["method"] for row in rows if "method" in row)])
    _plot(found, plots)
    if arguments.json:
        return json.dumps(found)
    return _tables(found, split_heading(dataset, scored_split(dataset, asked=arguments.split)))


def _probe(
    runner: Runner, system: System, dataset: Dataset, pairs: list[Pair], probe: str, label: str
) -> dict[str, Any] | str:
    """Its figures, or why there are none."""
    from cortex.annotations.overrides import OverrideStore
    from cortex.evaluation.probes.maps import MapProbe, MapResults
    from cortex.evaluation.probes.over_split import RerunProbe, tallied
    from cortex.evaluation.probes.suite import has_places, obstacle

    if reason := obstacle(system.info, probe, has_places(dataset, pairs)):
        return reason
    if probe == MAPS:
        maps = MapProbe(runner, system, dataset, pairs)
        record = options.with_progress(maps.steps(), maps.total, label)
        options.warn(f"{label}: {warning}" for warning in record["warnings"])
        return MapResults(record["measures"]).to_dict() or "gave no change map for a pair whose change is marked"
    rerun = RerunProbe(runner, system, dataset, pairs, probe)
    return tallied(options.with_progress(rerun.steps(), rerun.total, label), OverrideStore().on(dataset))


def _tables(found: Found, heading: str) -> str:
    from cortex.evaluation.probes.maps import MAP_MEASURES, POINTING_NOTE
    from cortex.export.tables.table import Table, format_tables

    reruns, maps = [], []
    for name, results in found.items():
        for probe, result in results.items():
            if probe != MAPS:
                reruns += [[name, probe, row["label"], *(row[c] for c in COLUMNS)] for row in result.values()]
        for measure, row in results.get(MAPS, {}).items():
            if "right" in row:
                figures = [f"{decimal(row[key])}%" for key in ("right", "chance")]
            else:
                figures = [decimal(row[key], places=2) for key in ("fall", "chance")]
            maps.append([name, MAP_MEASURES[measure], row["pairs"], *figures])
    tables = [
        Table.of(f"Reruns ({heading})", [["System", "Probe", "Condition", *COLUMNS.values()], *reruns]),
        Table.of(f"Maps ({heading})", [["System", "Measure", "Pairs", "Result", "Chance"], *maps], [POINTING_NOTE]),
    ]
    return format_tables([table for table in tables if table.rows]).rstrip()


def _plot_files(file: str, probes: list[str]) -> dict[str, Output]:
    stem, _, kind = file.rpartition(".")
    if kind.lower() not in ("pdf", "svg", "png"):
        raise CortexError(f"{file}: a chart is saved as .pdf, .svg or .png.")
    return {probe: Output(f"{stem}-{probe}.{kind}", "probe") for probe in probes if probe in DISTRACTORS}


def _plot(found: Found, plots: Mapping[str, Output]) -> None:
    for probe, out in plots.items():
        from cortex.export.figures.chart_figure import print_chart
        from cortex.export.figures.charts import probe_chart

        if by_system := {name: results[probe] for name, results in found.items() if probe in results}:
            drawn = print_chart(probe_chart(probe, by_system), out.path.suffix[1:].lower())
            out.write(drawn.content)
            options.warn(drawn.warnings)
