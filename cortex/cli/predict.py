"""Caption a dataset, and write COCO results."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from typing import Any

from cortex.cli import options
from cortex.errors import CortexError
from cortex.files import atomic, check_writable
from cortex.wording import counted

EXAMPLE = "cortex predict examples --system cortex --out cortex.json"
MAP_DECIMALS = 4


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    parser.add_argument("--system", default="cortex", metavar="NAME|PATH", help=options.SYSTEM_HELP)
    parser.add_argument("--out", required=True, metavar="FILE")
    parser.add_argument("--split", default="all", help="train, val, test or all (the default)")
    parser.add_argument("--maps", action="store_true", help="also write each pair's maps and sentences")
    options.add_run_options(parser)


def run(arguments: Namespace) -> None:
    from tqdm import tqdm

    from cortex.data.layouts import open_dataset
    from cortex.data.predictions import LEAK
    from cortex.systems.loading import load_systems
    from cortex.systems.split_run import SplitRun

    check_writable(arguments.out)
    dataset, runner = open_dataset(arguments.dataset), options.new_runner(arguments)
    pairs = options.chosen_pairs(dataset, arguments.split)
    ((name, system),) = load_systems([arguments.system], options.run_options(arguments), allow_code=True).items()
    split_run: SplitRun[Any] = SplitRun(system, pairs, runner, runner.explain if arguments.maps else runner.caption)
    if not split_run.pairs:
        raise CortexError(f"{dataset.root}: has no pair with both images for {name} to caption.")
    # One record at a time, since the maps of a large split do not fit into memory.
    with atomic(arguments.out) as scratch, scratch.open("w", encoding="utf-8", errors="backslashreplace") as file:
        opening = "["
        for pair, said in tqdm(split_run.results(), name, len(split_run.pairs), unit="pair"):
            if said is not None:
                record = {"image_id": pair.id, **(said.to_dict(MAP_DECIMALS) if arguments.maps else {"caption": said})}
                record |= {"leak": LEAK} if system.info.leak else {}
                file.write(opening + json.dumps(record, ensure_ascii=False, separators=(",", ":")))
                opening = ",\n"
        file.write("]\n")
    written = counted(len(split_run.pairs) - len(split_run.failures), "caption")
    options.warn([*split_run.report(name), f"Wrote {written} to {arguments.out}."])
