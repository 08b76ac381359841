"""Write the overview of a split: as one HTML file that opens offline, or as tables for a paper."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cortex.cli import options
from cortex.cli.evaluate import errors
from cortex.errors import CortexError
from cortex.evaluation.probes.names import CAUSES, ON_REQUEST, PROBES
from cortex.files import Output

if TYPE_CHECKING:
    from cortex.data.dataset import Dataset, Pair
    from cortex.data.predictions.files import Predictions
    from cortex.evaluation.probes.sentence_match import SentenceMatch
    from cortex.evaluation.probes.suite import SplitProber
    from cortex.explanation import System
    from cortex.systems.runner import Runner

EXAMPLE = "cortex report examples --out report.html"
TABLE_STYLES = {".tex": "latex", ".md": "markdown", ".csv": "csv"}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    text = "FILE.html for the whole report; FILE.tex, FILE.md or FILE.csv for its tables"
    parser.add_argument("--out", required=True, metavar="FILE", help=text)
    text = "a pair to show; repeat for more (default: a few of each group, disagreements first)"
    parser.add_argument("--pair", action="append", default=[], metavar="ID", help=text)
    text = "also run this test, as Overview does; repeat for more"
    parser.add_argument("--test", action="append", default=[], choices=ON_REQUEST, help=text)
    parser.add_argument("--intervals", action="store_true", help="print 95%% intervals in LaTeX and Markdown tables")
    errors.add_judge(parser)
    options.add_split(parser)
    options.add_systems(parser, predictions=True)


def run(arguments: Namespace) -> None:
    from cortex.annotations.overrides import OverrideStore
    from cortex.data.inputs import InputPair
    from cortex.data.layouts.folders import open_dataset
    from cortex.evaluation.compared import ComparedPair
    from cortex.evaluation.judges.judging import Truth
    from cortex.evaluation.metrics.splits import on_split, scored_split
    from cortex.evaluation.probes.suite import SplitProber
    from cortex.evaluation.results import Results
    from cortex.export.html.report import example_pairs, report_html
    from cortex.export.overview import Overview
    from cortex.export.tables.overview_tables import TABLE_KINDS, SplitView, without_causes
    from cortex.export.tables.table import format_tables
    from cortex.systems.names import size_notes

    dataset, runner = open_dataset(arguments.dataset), options.new_runner(arguments)
    out = Output(arguments.out, "report", inputs=[dataset.file, *arguments.predictions])
    chosen = [dataset.find(pair_id) for pair_id in arguments.pair]
    files = options.matched_files(arguments.predictions, dataset, arguments)
    live = options.chosen_systems(arguments)
    systems = options.with_files(live, files)
    split = scored_split(dataset, () if live else files, arguments.split)
    pairs = options.chosen_pairs(dataset, split)
    given = [on_split(file, dataset, split) for file in files]
    runs = _captions(live, dataset, pairs, runner, alone=len(systems) == 1) + given
    overrides = OverrideStore().on(dataset)
    judge = errors.chosen_judge(arguments, dataset, runs)
    results = Results(dataset, pairs, runs, judge).overruled(overrides)
    if not results.pairs:
        raise CortexError(f"{dataset.name}: no system has a caption for this split.")
    prober = SplitProber(runner, systems, results, pairs)
    view = SplitView(
        Overview(results, split),
        size_notes({name: system.info for name, system in systems.items()}),
        [line for file in files for line in file.report(dataset)],
        found=_probed(prober, arguments.test),
        without_causes=without_causes(prober),
    )

    style = TABLE_STYLES.get(Path(arguments.out).suffix.lower())
    if style:
        tables = [table for kind in TABLE_KINDS for table in view.tables(kind, arguments.intervals)]
        if not tables:
            raise CortexError(f"{dataset.name}: has no reference captions, so there is no table to write.")
        mark = "\ufeff" if style == "csv" else ""  # by which Excel knows UTF-8
        out.write(mark + format_tables(tables, style, arguments.intervals))
    else:
        shown, matches = [], _sentence_matches(runner, live, dataset, pairs)
        for pair in chosen or example_pairs(results):
            inputs = InputPair.of(pair, runner.store)
            outcomes = runner.outcomes(systems, inputs, also_without_sentences=True)
            compared = ComparedPair.of(inputs, outcomes, Truth.of(dataset, pair, overrides, judge))
            shown.append(replace(compared, matches=matches))
        out.write(report_html(view, shown))
    options.warn([f"Wrote {arguments.out}."])


def _captions(
    systems: Mapping[str, System], dataset: Dataset, pairs: Sequence[Pair], runner: Runner, alone: bool
) -> list[Predictions]:
    """A user's function that fails does not stop the report of other systems."""
    runs = []
    for name, system in systems.items():
        try:
            runs.append(options.captions_of(name, system, dataset, pairs, runner))
        except CortexError as error:
            if alone or not system.info.user_code:
                raise CortexError(f"{name}: {error}") from error
            options.warn([f"{name} failed. {error}"])
    return runs


def _sentence_matches(
    runner: Runner, systems: Mapping[str, System], dataset: Dataset, pairs: Sequence[Pair]
) -> dict[str, SentenceMatch]:
    """By system, whether its maps follow its sentences. It is measured now only where that is cheap."""
    from cortex.evaluation.probes.sentence_match import SentenceCheck

    matches = {}
    for name in (name for name, system in systems.items() if system.info.itda):
        check = SentenceCheck(runner, systems[name], dataset, pairs)
        match = check.kept()
        if match is None and check.is_cheap:
            match = options.with_progress(check.steps(), len(check.pairs), f"{name}, sentence maps")
        if match:
            matches[name] = match
    return matches


def _probed(prober: SplitProber, asked: Sequence[str]) -> dict[str, dict[str, Any]]:
    """By probe and system: those that were asked for, the causes of errors, and any that finished earlier."""
    found: dict[str, dict[str, Any]] = {}
    for probe in PROBES:
        if probe in asked and not prober.able(probe):
            options.warn([f"None of these systems can take the {probe} test."])
        for name in prober.able(probe):
            record = prober.kept(name, probe)
            if record is None and probe in (*asked, CAUSES):
                plan = prober.plan(name, probe)
                record = options.with_progress(plan.steps(), plan.total, f"{name}, {probe}")
            if record:
                found.setdefault(probe, {})[name] = prober.result(name, probe, record)
    return found
