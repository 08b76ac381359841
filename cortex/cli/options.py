"""Arguments and output that several commands share."""

from __future__ import annotations

import glob
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Generator, Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from cortex.cli.model_options import add_model_options, run_options
from cortex.errors import CortexError
from cortex.systems.names import DEFAULT_SYSTEMS

if TYPE_CHECKING:
    from cortex.data.dataset import Dataset, Pair
    from cortex.data.predictions.files import Predictions
    from cortex.data.readers.fields import FieldRule
    from cortex.explanation import System
    from cortex.systems.runner import Runner

Result = TypeVar("Result")
SYSTEM_HELP = "a bundled name, a checkpoint, a Hub id, spotter, vlm[:MODEL], FILE.py:NAME or MODULE:NAME"
DATASET_HELP = 'a folder, a table, two folders as "BEFORE,AFTER", or examples'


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
        add_fields(parser)
    add_model_options(parser)


def add_fields(parser: ArgumentParser, references: bool = False) -> None:
    group = parser.add_argument_group("columns, where they are not found by their names")
    group.add_argument("--id-field", metavar="NAME", help="the column of ids")
    group.add_argument("--caption-field", metavar="NAME", help="the column of predicted captions")
    if references:
        group.add_argument("--reference-field", metavar="NAME", help="the column of reference captions")


def add_groups(parser: ArgumentParser) -> None:
    text = "treat the prediction files that match as runs of one method; repeat for more"
    parser.add_argument("--group", action="append", default=[], metavar="NAME=GLOB", help=text)


def add_split(parser: ArgumentParser) -> None:
    parser.add_argument("--split", metavar="NAME|all", help="default: the test split, where there are several")


def add_upload(parser: ArgumentParser) -> None:
    parser.add_argument("repository", metavar="USER/NAME")
    parser.add_argument("--private", action="store_true")
    text = "list what would be uploaded and deleted, and change nothing"
    parser.add_argument("--dry-run", action="store_true", help=text)


def chosen_systems(arguments: Namespace) -> dict[str, System]:
    """The default systems stand in only when the user named no captions at all."""
    specs = arguments.system or ([] if getattr(arguments, "predictions", None) else DEFAULT_SYSTEMS)
    if not specs:
        return {}
    from cortex.systems.loading import load_systems

    return load_systems(specs, run_options(arguments), allow_code=True)


def chosen_pairs(dataset: Dataset, split: str | None) -> list[Pair]:
    from cortex.evaluation.metrics.splits import ALL, scored_split

    warn(dataset.report())
    chosen = scored_split(dataset, asked=split)
    if split is None and len(dataset.splits) > 1 and chosen != ALL:
        warn([f"Using the {chosen} split. Choose another with --split."])
    return dataset.in_split(chosen)


def field_rule(arguments: Namespace) -> FieldRule:
    from cortex.data.readers.fields import FieldRule

    return FieldRule("predictions", arguments.id_field, arguments.caption_field)


def chosen_references(arguments: Namespace) -> Dataset:
    from cortex.data.layouts.folders import open_references
    from cortex.data.readers.fields import FieldRule

    rule = FieldRule("references", arguments.id_field, arguments.reference_field)
    dataset = open_references(arguments.references, rule)
    warn(dataset.notes)
    return dataset


def chosen_groups(arguments: Namespace) -> dict[str, list[str]]:
    """The files of each --group. A name that is given again gathers more."""
    groups: dict[str, list[str]] = {}
    for name, _, pattern in (group.partition("=") for group in arguments.group):
        if not name or not pattern:
            raise CortexError(f"--group {name}: expected NAME=GLOB, as in 'mine=runs/seed*.json'.")
        pattern = os.path.expanduser(pattern)
        without_system, mark, system = pattern.rpartition("#")
        files = _files(pattern) or [f"{file}{mark}{system}" for file in _files(without_system)]
        if not files:
            raise CortexError(f"--group {name}: no file matches {pattern}.")
        groups[name] = list(dict.fromkeys([*groups.get(name, []), *files]))
    return groups


def _files(pattern: str) -> list[str]:
    return [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern, recursive=True))


def matched_runs(paths: Sequence[str], dataset: Dataset, arguments: Namespace) -> list[Predictions]:
    """Of one method: a file of several systems is refused, since their mean would be nobody's score."""
    from cortex.data.predictions.files import read_predictions

    runs = [read_predictions(path, field_rule(arguments)).match_some(dataset) for path in paths]
    warn(line for run in runs for line in run.report(dataset))
    return runs


def matched_files(paths: Sequence[str], dataset: Dataset, arguments: Namespace) -> list[Predictions]:
    from cortex.data.predictions.files import read_all_predictions

    systems = [file.match_some(dataset) for file in read_all_predictions(paths, field_rule(arguments))]
    warn(line for system in systems for line in system.report(dataset))
    return systems


def with_files(systems: dict[str, System], files: Sequence[Predictions]) -> dict[str, System]:
    """A file that is named after a system is told from it."""
    from cortex.systems.adapters.prediction_file import PredictionFileSystem

    for file in files:
        if file.name in systems:
            file.name += " (file)"
    return systems | {file.name: PredictionFileSystem(file) for file in files}


def new_runner(arguments: Namespace) -> Runner:
    from cortex.systems.runner import Runner

    return Runner(run_options(arguments).open_store())


def with_progress(steps: Generator[int, None, Result], total: int, label: str) -> Result:
    from tqdm import tqdm

    with tqdm(total=total, desc=label, unit="pair") as progress:
        while True:
            try:
                progress.update(next(steps))
            except StopIteration as finished:
                return finished.value  # type: ignore[no-any-return]


def prepared_pairs(name: str, system: System, dataset: Dataset, pairs: Sequence[Pair], runner: Runner) -> list[Pair]:
    """Those that the system can caption. If a VLM writes its sentences, they are then in the cache."""
    from cortex.systems.describing import describe_ahead
    from cortex.systems.split_run import usable_pairs

    usable = usable_pairs(system, pairs)
    if not usable:
        raise CortexError(f"{dataset.root}: has no pair with both images for {name} to caption.")
    if runner.store:
        describe_ahead(system.parts, usable, runner.store)
    return usable


def captions_of(name: str, system: System, dataset: Dataset, pairs: Sequence[Pair], runner: Runner) -> Predictions:
    from cortex.systems.split_run import CaptionRun

    run = CaptionRun(name, system, prepared_pairs(name, system, dataset, pairs, runner), runner)
    with_progress(run.steps(), len(run.pairs), name)
    warn(run.report(name))
    return run.captions


def warn(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, file=sys.stderr)
