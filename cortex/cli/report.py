"""Write one HTML file, with the overview and chosen pairs, that opens offline."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from cortex.cli import options
from cortex.errors import CortexError
from cortex.files import check_writable, write_text

EXAMPLE = "cortex report examples --out report.html"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    parser.add_argument("--out", required=True, metavar="FILE.html")
    text = "a pair to show; repeat for more (default: a few of each group, disagreements first)"
    parser.add_argument("--pair", action="append", default=[], metavar="ID", help=text)
    options.add_split(parser)
    options.add_systems(parser, predictions=True)


def run(arguments: Namespace) -> None:
    from cortex.analysis.compared import ComparedPair
    from cortex.analysis.judging import Truth
    from cortex.analysis.results import Results
    from cortex.data.inputs import InputPair
    from cortex.data.layouts import open_dataset
    from cortex.export.overview import Overview
    from cortex.export.report import report_html, telling_pairs

    check_writable(arguments.out)
    dataset, runner = open_dataset(arguments.dataset), options.new_runner()
    pairs, chosen = options.chosen_pairs(dataset, arguments.split), [dataset.find(i) for i in arguments.pair]
    files, live = options.matched_files(arguments.predictions, dataset, arguments), options.chosen_systems(arguments)
    systems, runs = options.with_files(live, files), []
    for name, system in live.items():
        try:
            runs.append(options.captions_of(name, system, dataset, pairs, runner))
        except CortexError as error:
            if not system.info.foreign or len(systems) == 1:
                raise
            options.warn([f"{name} failed. {error}"])
    results, shown = Results(dataset, pairs, runs + files), []
    for pair in chosen or telling_pairs(results):
        case = InputPair.of(pair, runner.store)
        shown.append(ComparedPair.of(case, runner.outcomes(systems, case, also_unread=True), Truth.of(dataset, pair)))
    write_text(arguments.out, report_html(Overview(results), shown))
    options.warn([f"Wrote {arguments.out}."])
