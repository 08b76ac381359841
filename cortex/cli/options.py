"""Arguments and output that several commands share."""

from __future__ import annotations

import sys
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cortex.errors import CortexError
from cortex.files import DEFAULT_SYSTEMS

if TYPE_CHECKING:
    from cortex.data.dataset import Dataset, Pair
    from cortex.data.predictions import Matched
    from cortex.explanation import System
    from cortex.systems.assembly import RunOptions

SYSTEM_HELP = "a bundled name, a checkpoint's folder or file, a Hub id, vlm or vlm:MODEL"
DATASET_HELP = 'a folder, a table, two folders as "BEFORE,AFTER", or examples'


class _OneSource(Action):
    def __call__(self, parser: ArgumentParser, namespace: Namespace, value: object, _: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            parser.error(
                "one --rte source describes every view: mixing sources would leak the label through their style"
            )
        setattr(namespace, self.dest, value)


def count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text} is not a whole number")
    return int(text)


def positive(text: str) -> int:
    if not count(text):
        raise ArgumentTypeError("must be at least 1")
    return int(text)


def add_systems(parser: ArgumentParser, predictions: bool = False) -> None:
    text = f"{SYSTEM_HELP}; repeat for more (default: {', '.join(DEFAULT_SYSTEMS)})"
    parser.add_argument("--system", action="append", default=[], metavar="NAME|PATH", help=text)
    if predictions:
        text = "a file of another model's captions; repeat for more"
        parser.add_argument("--predictions", action="append", default=[], metavar="FILE", help=text)
    add_run_options(parser)


def add_run_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("how models run")
    group.add_argument("--device", help="cpu, cuda, cuda:N or mps (default: the best there is)")
    group.add_argument(
        "--rte",
        action=_OneSource,
        metavar="SOURCE",
        help="who describes every image: describer, a VLM's Hub id, URL#MODEL, or a folder of the authors' text",
    )
    group.add_argument("--prompt", help="for a VLM: compositional, generic, or your own text")
    group.add_argument("--features", metavar="DIR", help="read the authors' feature files instead of running ResNet")
    group.add_argument("--vocab", metavar="FILE", help="the vocabulary of a checkpoint from the authors' code")
    group.add_argument(
        "--authors-protocol",
        action="store_true",
        help="give no-change pairs the before sentences twice, as the authors do; this leaks the label",
    )


def add_split(parser: ArgumentParser) -> None:
    parser.add_argument("--split", help="train, val, test or all (default: test if there is one, else all)")


def add_workshop(parser: ArgumentParser) -> None:
    parser.add_argument("--work", type=Path, default=Path("runs"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--workers", type=positive, default=2, help="processes that render")
    parser.add_argument("--device", help="default: the best there is")
    parser.add_argument("--trial", action="store_true", help="a few scenes and steps, to check the set-up")


def run_options(arguments: Namespace) -> RunOptions:
    from cortex.systems.assembly import RunOptions

    return RunOptions(
        *(getattr(arguments, name) for name in ("device", "rte", "prompt", "features", "authors_protocol", "vocab"))
    )


def chosen_systems(arguments: Namespace) -> dict[str, System]:
    """The default systems stand in only when the user named no captions at all."""
    specs = arguments.system or ([] if getattr(arguments, "predictions", None) else DEFAULT_SYSTEMS)
    if not specs:
        return {}
    from cortex.systems.loading import load_systems

    return load_systems(specs, run_options(arguments))


def chosen_pairs(dataset: Dataset, split: str | None) -> list[Pair]:
    warn(dataset.report())
    if split is None and len(dataset.splits) > 1 and dataset.default_split != "all":
        warn([f"Using the {dataset.default_split} split. Choose another with --split."])
    return dataset.in_split(split or dataset.default_split)


def matched_files(paths: Sequence[str], dataset: Dataset) -> list[Matched]:
    from cortex.data.predictions import read_all_predictions

    systems = [file.match_some(dataset) for file in read_all_predictions(paths)]
    warn(line for system in systems for line in system.report(dataset))
    return systems


def run_with_progress(name: str, system: System, dataset: Dataset, pairs: Sequence[Pair]) -> Matched:
    from tqdm import tqdm

    from cortex.data.store import Store
    from cortex.runs import Run

    run = Run(name, system, pairs, Store.if_writable())
    if not run.pairs:
        raise CortexError(f"{dataset.root}: has no pair with both images for {name} to caption.")
    with tqdm(total=len(run.pairs), desc=name, unit="pair") as progress:
        for done in run.batches():
            progress.update(done)
    warn(run.report())
    return run.result


def warn(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, file=sys.stderr)
