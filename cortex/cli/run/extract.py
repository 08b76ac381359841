"""Compute a dataset's features and sentences ahead of time, into the cache."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cortex.cli import options
from cortex.cli.model_options import add_model_options, run_options
from cortex.errors import CortexError
from cortex.plurals import counted
from cortex.systems.names import DEFAULT_SYSTEMS

EXAMPLE = "cortex extract data/clevr-change --config paper/cortex-dirl-clevr-change"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help=options.DATASET_HELP)
    reader = parser.add_mutually_exclusive_group()
    reader.add_argument("--system", default=DEFAULT_SYSTEMS[0], metavar="NAME|PATH", help="extract what it reads")
    reader.add_argument("--config", help="or what a training config reads")
    parser.add_argument("--split", default="all", help="train, val, test or all (the default)")
    add_model_options(parser)


def run(arguments: Namespace) -> str:
    from cortex.data.layouts.folders import open_dataset
    from cortex.systems.checkpoints.assembly import build_parts
    from cortex.systems.extraction import extract
    from cortex.systems.loading import load_system
    from cortex.systems.processes import processes
    from cortex.training.config import load_config

    team = processes()
    dataset = open_dataset(arguments.dataset)
    pairs = [pair for pair in options.chosen_pairs(dataset, arguments.split) if pair.has_images]
    if not pairs:
        raise CortexError(f"{dataset.root}: has no pair with both images.")
    chosen = run_options(arguments)
    if arguments.config:
        parts = build_parts(load_config(arguments.config).parts, Path(), chosen)
    else:
        parts = load_system(arguments.system, chosen, allow_code=True).parts
    if parts is None:
        raise CortexError(f"{arguments.system}: reads both images at once, so there is nothing to extract.")
    store = chosen.open_store(keep_large=True)
    extract(parts, pairs, store)
    return f"{counted(len(pairs), 'pair is', 'pairs are')} in the cache at {store.folder}." if team.is_main else ""
