"""Which pairs a score is of. Every command and page chooses and names its split here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from cortex.data.changes import CHANGE_TYPES, NO_CHANGE, PAIR_TYPES, SOME_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.predictions.files import Predictions
from cortex.errors import CortexError
from cortex.evaluation.judges.free_text.judge import change_types

ALL = "all"
HELD_OUT = ("test", "val")  # the first that there is, is scored
TOTAL, SEMANTIC = "total", "semantic change"


def scored_split(dataset: Dataset, systems: Sequence[Predictions] = (), asked: str | None = None) -> str:
    """The split that was asked for; else the captions' only split; else their test split, or their val split.

    Without `systems`, the captions are taken to cover the dataset. A split without references is passed over.
    """
    if asked:
        dataset.in_split(asked)  # refuses a name that the dataset lacks
        return asked
    captioned = [dataset.by_id[pair_id] for system in systems for pair_id in system.captions] or dataset.pairs
    splits = {pair.split for pair in captioned if pair.references} or {pair.split for pair in captioned}
    if len(splits) == 1:
        return splits.pop() or ALL
    return next((split for split in HELD_OUT if split in splits), ALL)


def on_split(system: Predictions, dataset: Dataset, split: str) -> Predictions:
    """Its captions of that split, in the dataset's order. A system without any is refused."""
    captions = {pair.id: system.captions[pair.id] for pair in dataset.in_split(split) if pair.id in system.captions}
    if not captions:
        covered = sorted({dataset.by_id[pair_id].split or "no split" for pair_id in system.captions})
        raise CortexError(
            f"{system.name}: has no caption of the {split} split, only of {', '.join(covered) or 'none'}. "
            "Choose another split, or all."
        )
    return replace(system, captions=captions)


def split_heading(dataset: Dataset, split: str) -> str:
    """As in "examples, test split"."""
    if split != ALL:
        return f"{dataset.name}, {split} split"
    if len(dataset.splits) == 1 and all(pair.split for pair in dataset.pairs):
        return split_heading(dataset, dataset.splits[0])
    return f"{dataset.name}, all {'splits' if dataset.splits else 'pairs'}"


def slices(dataset: Dataset, pairs: Sequence[Pair]) -> dict[str, set[str]]:
    """The ids in the papers' parts of a split: the changed pairs, and each type of change. Empty without types."""
    types = {pair.id: pair.change_type for pair in pairs} if dataset.types else change_types(pairs)
    present = set(dataset.types or filter(None, types.values()))
    if not present:
        return {}
    usual = PAIR_TYPES if present & set(CHANGE_TYPES) else (NO_CHANGE,)
    kinds = [*usual, *sorted(present - {*usual, SOME_CHANGE, TOTAL, SEMANTIC})]
    changed = {pair_id for pair_id, kind in types.items() if kind and kind != NO_CHANGE}
    return {SEMANTIC: changed} | {kind: {pair_id for pair_id in types if types[pair_id] == kind} for kind in kinds}
