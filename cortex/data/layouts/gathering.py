"""What a dataset layout is made with. Files are matched by their names, never by their order."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Set
from dataclasses import dataclass, field
from pathlib import Path

from cortex.data.dataset import Dataset, Pair, TableText
from cortex.data.ids import TWIN, canonical
from cortex.data.images.loading import SUFFIXES
from cortex.data.readers.records import read_records
from cortex.data.text import read_json
from cortex.errors import CortexError
from cortex.plurals import some

MASK_FOLDERS = ("label", "labels", "mask", "masks", "gt")


@dataclass
class Gathered:
    """What a layout found, each by canonical id."""

    before: dict[str, str] = field(default_factory=dict)
    after: dict[str, str] = field(default_factory=dict)
    captions: dict[str, list[str]] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    splits: dict[str, str] = field(default_factory=dict)
    sentences: dict[str, tuple[TableText | None, TableText | None]] = field(default_factory=dict)
    boxes: dict[str, str | None] = field(default_factory=dict)
    masks: dict[str, str | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add_table(self, table: Dataset) -> None:
        """All that it says of its pairs, apart from their images."""
        self.notes += table.notes
        for pair in table.pairs:
            key = canonical(pair.id)
            self.captions.setdefault(key, []).extend(pair.references)
            self.types[key] = pair.change_type or ""
            if pair.split:
                self.splits[key] = pair.split
            self.sentences[key] = pair.sentences_before, pair.sentences_after
            self.boxes[key] = pair.box
            self.masks[key] = pair.mask or self.masks.get(key)

    def dataset(self, root: Path, layout: str, spell: Callable[[str], str] = str) -> Dataset:
        present = self.before.keys() | self.after.keys() | self.captions.keys() or self.splits.keys()
        notes = self.notes + self._splits_by_position(present)
        pairs = [
            Pair(
                spell(key),
                self.before.get(key),
                self.after.get(key),
                tuple(self.captions.get(key, ())),
                self.types.get(key) or None,
                self.splits.get(key) or None,
                *self.sentences.get(key, (None, None)),
                self.boxes.get(key),
                self.masks.get(key),
            )
            for key in sorted(present, key=_natural_order)
        ]
        absent = [key for key in self.splits if key not in present]
        unknown = [key for key in absent if not key.endswith(TWIN) and not key.isdigit()]
        if unknown and any(key.isdigit() for key in present):
            notes.append(f"The splits list names that are no pair's number, and are ignored: {some(unknown)}.")
        return Dataset(root.name, layout, root, pairs, sorted(map(spell, absent)), notes)

    def _splits_by_position(self, present: Set[str]) -> list[str]:
        """Where files have names and splits have numbers, the numbers count the sorted names, as for the authors."""
        scenes = [key for key in self.splits if not key.endswith(TWIN)]
        if not scenes or not all(map(str.isdigit, scenes)) or any(map(str.isdigit, present)):
            return []
        names = sorted(key for key in present if not key.endswith(TWIN))
        if max(map(int, scenes)) != len(names) - 1:
            return [f"The splits list numbers, which do not count these {len(names):,} named pairs, so none is used."]
        self.splits = {names[int(key)] + mark: self.splits[key] for key in scenes for mark in ("", TWIN)}
        self.splits = {key: split for key, split in self.splits.items() if key in present}
        return ["The splits list numbers, which are taken as positions in the sorted file names, from 0."]


def folders_in(root: Path) -> list[Path]:
    return sorted(entry for entry in root.iterdir() if entry.is_dir() and not entry.name.startswith((".", "__")))


def is_image(name: str) -> bool:
    return name.lower().endswith(SUFFIXES) and not name.startswith(".")


def images_in(folder: Path) -> dict[str, str]:
    names = filter(is_image, os.listdir(folder)) if folder.is_dir() else ()
    return {canonical(name): os.path.join(folder, name) for name in names}


def masks_in(root: Path) -> dict[str, str]:
    """Those of the folder of masks in `root`, if it has one."""
    folders = [folder for folder in folders_in(root) if folder.name.lower() in MASK_FOLDERS]
    return next(filter(None, map(images_in, folders)), {})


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
    return {canonical(pair_id): name.strip().lower() for name, ids in groups.items() for pair_id in ids}


def _natural_order(key: str) -> tuple[int, str]:
    number = key.removesuffix(TWIN)
    return len(number) if number.isdigit() else 99, key.replace(TWIN, " ")
