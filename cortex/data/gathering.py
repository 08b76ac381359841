"""What a dataset layout is made with. Files are matched by their names, never by their order."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from cortex.data.dataset import Dataset, Pair
from cortex.data.ids import TWIN, canonical
from cortex.data.images import SUFFIXES
from cortex.data.records import read_records
from cortex.data.text import read_json
from cortex.errors import CortexError


@dataclass
class Gathered:
    """What a layout found, each by canonical id."""

    before: dict[str, str] = field(default_factory=dict)
    after: dict[str, str] = field(default_factory=dict)
    captions: dict[str, list[str]] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    splits: dict[str, str] = field(default_factory=dict)

    def dataset(self, root: Path, layout: str, spell: Callable[[str], str] = str) -> Dataset:
        present = self.before.keys() | self.after.keys() | self.captions.keys() or self.splits.keys()
        pairs = [
            Pair(
                spell(key),
                self.before.get(key),
                self.after.get(key),
                tuple(self.captions.get(key, ())),
                self.types.get(key) or None,
                self.splits.get(key) or None,
            )
            for key in sorted(present, key=_natural_order)
        ]
        return Dataset(root.name, layout, root, pairs, sorted(spell(key) for key in self.splits if key not in present))


def folders_in(root: Path) -> list[Path]:
    return sorted(entry for entry in root.iterdir() if entry.is_dir() and not entry.name.startswith((".", "__")))


def images_in(folder: Path) -> dict[str, str]:
    if not folder.is_dir():
        return {}
    with os.scandir(folder) as entries:
        return {
            canonical(entry.name): entry.path
            for entry in entries
            if entry.name.lower().endswith(SUFFIXES) and not entry.name.startswith(".")
        }


def captions_in(*paths: Path, suffix: str = "") -> dict[str, list[str]]:
    """From the first of `paths` that exists."""
    captions: dict[str, list[str]] = defaultdict(list)
    for path in [path for path in paths if path.is_file()][:1]:
        for record in read_records(path).rows:
            captions[canonical(record["id"]) + suffix] += record["caption"]
    return dict(captions)


def groups_in(path: Path) -> dict[str, str]:
    """{"train": [12, 7]} turned round."""
    groups = read_json(path) if path.is_file() else {}
    if not isinstance(groups, dict) or not all(isinstance(ids, list) for ids in groups.values()):
        raise CortexError(f'{path}: expected lists of ids by name, like {{"train": [12, 7]}}.')
    return {canonical(pair_id): name for name, ids in groups.items() for pair_id in ids}


def _natural_order(key: str) -> tuple[int, str]:
    number = key.removesuffix(TWIN)
    return len(number) if number.isdigit() else 99, key.replace(TWIN, " ")
