"""Draw chosen pairs with their captions, for a paper: PDF, SVG or PNG."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex.cli import options
from cortex.files import atomic, check_writable

EXAMPLE = "cortex figure examples --pair 0 --pair 3 --out figure.pdf"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    parser.add_argument("--pair", action="append", required=True, metavar="ID", help="repeat for more")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE")
    parser.add_argument("--maps", action="store_true", help="lay the first system's change map over the images")
    options.add_systems(parser, predictions=True)


def run(arguments: Namespace) -> None:
    from cortex.data.layouts import open_dataset
    from cortex.export.figure import draw_figure
    from cortex.export.pair_view import PairView

    check_writable(arguments.out)
    dataset = open_dataset(arguments.dataset)
    pairs = [dataset.find(pair_id) for pair_id in arguments.pair]
    systems, files = options.chosen_systems(arguments), options.matched_files(arguments.predictions, dataset)
    views = [PairView.of(dataset, pair, systems, files) for pair in pairs]
    content = draw_figure(views, arguments.out.suffix[1:].lower(), arguments.maps)
    with atomic(arguments.out) as scratch:
        scratch.write_bytes(content)
    options.warn([f"Wrote {arguments.out}."])
