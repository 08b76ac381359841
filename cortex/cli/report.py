"""Write one HTML file, with the overview and chosen pairs, that opens offline."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from cortex.cli import options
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
    from cortex.analysis.results import Results
    from cortex.data.layouts import open_dataset
    from cortex.export.pair_view import PairView
    from cortex.export.report import report_html, telling_pairs

    check_writable(arguments.out)
    dataset = open_dataset(arguments.dataset)
    pairs, chosen = options.chosen_pairs(dataset, arguments.split), [dataset.find(i) for i in arguments.pair]
    files, systems = options.matched_files(arguments.predictions, dataset), options.chosen_systems(arguments)
    runs = [options.run_with_progress(name, system, dataset, pairs) for name, system in systems.items()]
    results = Results(dataset, pairs, runs + files)
    views = [PairView.of(dataset, pair, systems, files) for pair in chosen or telling_pairs(results)]
    write_text(arguments.out, report_html(results, views))
    options.warn([f"Wrote {arguments.out}."])
