"""Draw chosen pairs with their captions, for a paper: PDF, SVG or PNG."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex.cli import options
from cortex.files import Output

EXAMPLE = "cortex figure examples --pair 0 --pair 3 --out figure.pdf"
STYLES = ("captions", "sentences", "maps", "itda")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    parser.add_argument("--pair", action="append", required=True, metavar="ID", help="repeat for more")
    parser.add_argument("--out", required=True, type=Path, metavar="FILE")
    parser.add_argument("--maps", action="store_true", help="lay the first system's change map over the images")
    text = "what stands beside the images: captions, sentences too, each system's change map, or a sentence's maps"
    parser.add_argument("--style", choices=STYLES, default="captions", help=text)
    parser.add_argument("--outline", action="store_true", help="outline the true change, where the dataset knows it")
    text = "for --style itda, as before:0 or after:2 (default: the first with no counterpart)"
    parser.add_argument("--sentence", default="", metavar="SIDE:N", help=text)
    parser.add_argument("--columns", type=int, choices=(1, 2), default=2, help="the width (default: %(default)s)")
    options.add_systems(parser, predictions=True)


def run(arguments: Namespace) -> None:
    from cortex.annotations.overrides import OverrideStore
    from cortex.data.inputs import InputPair
    from cortex.data.layouts.folders import open_dataset
    from cortex.evaluation.compared import ComparedPair
    from cortex.evaluation.judges.judging import Truth
    from cortex.export.figures.pairs import FigurePair, draw_figure

    dataset, runner = open_dataset(arguments.dataset), options.new_runner(arguments)
    out = Output(arguments.out, "figure", [dataset.file, *arguments.predictions])
    pairs = [dataset.find(pair_id) for pair_id in arguments.pair]
    files = options.matched_files(arguments.predictions, dataset, arguments)
    systems = options.with_files(options.chosen_systems(arguments), files)
    overrides = OverrideStore().on(dataset)
    panels = []
    for pair in pairs:
        inputs = InputPair.of(pair)
        compared = ComparedPair.of(inputs, runner.outcomes(systems, inputs), Truth.of(dataset, pair, overrides))
        panels.append(FigurePair(compared, sentence=arguments.sentence, outline=arguments.outline))
    drawn = draw_figure(panels, arguments.out.suffix[1:].lower(), arguments.maps, arguments.style, arguments.columns)
    out.write(drawn.content)
    options.warn([*drawn.warnings, f"Wrote {arguments.out}."])
