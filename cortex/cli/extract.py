"""Compute a dataset's features and sentences ahead of time, into the cache."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex.cli import options
from cortex.errors import CortexError
from cortex.wording import counted

EXAMPLE = "cortex extract data/clevr-change --config paper/cortex-dirl-clevr-change"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    reader = parser.add_mutually_exclusive_group()
    reader.add_argument("--system", default="cortex", metavar="NAME|PATH", help="extract what this system reads")
    reader.add_argument("--config", help="or what this training config reads")
    parser.add_argument("--split", default="all", help="train, val, test or all (the default)")
    options.add_run_options(parser)


def run(arguments: Namespace) -> str:
    from cortex.data.layouts import open_dataset
    from cortex.data.store import Store
    from cortex.systems.assembly import build_parts
    from cortex.systems.loading import load_system
    from cortex.systems.trained import FrozenParts
    from cortex.training.config import load_config
    from cortex.training.corpus import extract

    pairs = options.chosen_pairs(open_dataset(arguments.dataset), arguments.split)
    parts: FrozenParts | None
    if arguments.config:
        parts = build_parts(load_config(arguments.config).parts, Path(), options.run_options(arguments))
    elif (parts := load_system(arguments.system, options.run_options(arguments), allow_code=True).parts) is None:
        raise CortexError(f"{arguments.system}: reads both images at once, so there is nothing to extract.")
    pairs, store = [pair for pair in pairs if pair.has_images], Store(keep_large=True)
    extract(parts, pairs, store)
    return f"{counted(len(pairs), 'pair is', 'pairs are')} in the cache at {store.folder}."
