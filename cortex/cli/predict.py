"""Caption a dataset, and write COCO results."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from cortex.cli import options
from cortex.files import check_writable, write_json
from cortex.wording import counted

EXAMPLE = "cortex predict examples --system cortex --out cortex.json"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    parser.add_argument("--system", default="cortex", metavar="NAME|PATH", help=options.SYSTEM_HELP)
    parser.add_argument("--out", required=True, metavar="FILE")
    parser.add_argument("--split", default="all", help="train, val, test or all (the default)")
    options.add_run_options(parser)


def run(arguments: Namespace) -> None:
    from cortex.data.layouts import open_dataset

    check_writable(arguments.out)
    dataset = open_dataset(arguments.dataset)
    pairs = options.chosen_pairs(dataset, arguments.split)
    from cortex.systems.loading import load_systems

    ((name, system),) = load_systems([arguments.system], options.run_options(arguments)).items()
    result = options.run_with_progress(name, system, dataset, pairs)
    write_json(arguments.out, result.to_coco())
    options.warn([f"Wrote {counted(len(result.captions), 'caption')} to {arguments.out}."])
