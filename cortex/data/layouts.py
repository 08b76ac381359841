"""Recognises datasets as they are downloaded. Files are matched by the number in their name, never by order."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cortex.clevr.graph import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.ids import TWIN, canonical
from cortex.data.images import SUFFIXES
from cortex.data.records import REFERENCE_COLUMNS, read_records
from cortex.data.tables import change_type_of, read_table, speaks_clevr
from cortex.data.text import read_json
from cortex.errors import CortexError
from cortex.files import bundled
from cortex.garbage import collector_paused
from cortex.wording import counted, some

FOLDER_NAMES = (
    *(("before", "after"), ("bef", "aft"), ("a", "b"), ("old", "new"), ("pre", "post")),
    *(("t1", "t2"), ("t0", "t1"), ("left", "right"), ("images", "sc_images")),
)
EXPECTED = (
    "CLEVR-Change (images/, sc_images/, nsc_images/), CLEVR-DC (bef/, aft/, split.json), Spot-the-Diff "
    "(annotations/, resized_images/), LEVIR-CC (LevirCCcaptions.json, images/), before/ and after/ with matching "
    "file names, or a CSV or JSON Lines table with the columns before and after"
)


@collector_paused()
def open_dataset(path: str | Path) -> Dataset:
    """A folder, a table, two folders as "BEFORE,AFTER", or "examples" for the bundled set."""
    root = bundled("examples") if str(path) == "examples" else Path(path).expanduser()
    first, comma, second = str(path).partition(",")
    if not root.exists() and comma and Path(first).is_dir() and Path(second).is_dir():
        return _two_folders(Path(first).absolute().parent, Path(first), Path(second))
    if not root.exists():
        raise CortexError(f"{root}: no such file or folder.")
    if root.is_file():
        return read_table(root, required=("before", "after"))
    root = root.resolve()
    inner = _folders(root)
    for folder in [root, *(inner if len(inner) == 1 else [f for f in inner if f.name == "data"])]:
        for recognise in LAYOUTS:
            if (dataset := recognise(folder)) and dataset.pairs:
                dataset.name = root.name
                return dataset
    found = sorted(entry.name + "/" * entry.is_dir() for entry in root.iterdir())
    raise CortexError(
        f"{root}: is not a dataset that CORTEX knows. Expected {EXPECTED}. Found: {some(found, 8) or 'nothing'}."
    )


def open_references(path: str | Path) -> Dataset:
    """A dataset, or one file of references. A file inside a CLEVR-Change folder gets that folder's types."""
    file = Path(path)
    if not file.is_file():
        return open_dataset(path)
    dataset = read_table(file, required=("caption",))
    if _is_clevr_change(file.parent) and all(canonical(pair.id).removesuffix(TWIN).isdigit() for pair in dataset.pairs):
        twin = TWIN if file.name.startswith("no_change") else ""
        captions = {canonical(pair.id + twin): list(pair.references) for pair in dataset.pairs}
        parts = _Parts(captions=captions, types=_clevr_types(file.parent, captions))
        parts.splits = _with_twins(_listed(file.parent / "splits.json"))
        return Dataset(file.stem, "CLEVR-Change", file.parent, parts.pairs(captions, _clevr_id))
    return dataset


@dataclass
class _Parts:
    """What a layout found, each by canonical id."""

    before: dict[str, str] = field(default_factory=dict)
    after: dict[str, str] = field(default_factory=dict)
    captions: dict[str, list[str]] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)
    splits: dict[str, str] = field(default_factory=dict)

    @cached_property
    def clevr_grammar(self) -> bool:
        return speaks_clevr(self.captions.values())

    def dataset(self, root: Path, layout: str, spell: Callable[[str], str] = str) -> Dataset:
        present = self.before.keys() | self.after.keys() | self.captions.keys() or self.splits.keys()
        absent = [spell(key) for key in self.splits if key not in present]
        return Dataset(root.name, layout, root, self.pairs(present, spell), sorted(absent))

    def pairs(self, keys: Iterable[str], spell: Callable[[str], str]) -> list[Pair]:
        pairs = []
        for key in sorted(keys, key=_natural_order):
            references = tuple(self.captions.get(key, ()))
            kind = self.types.get(key) or (change_type_of(references) if self.clevr_grammar else None)
            pairs.append(
                Pair(spell(key), self.before.get(key), self.after.get(key), references, kind, self.splits.get(key))
            )
        return pairs


def _natural_order(key: str) -> tuple[int, str]:
    number = key.removesuffix(TWIN)
    return len(number) if number.isdigit() else 99, key.replace(TWIN, " ")


def _folders(root: Path) -> list[Path]:
    return sorted(entry for entry in root.iterdir() if entry.is_dir() and not entry.name.startswith((".", "__")))


def _images(folder: Path) -> dict[str, str]:
    if not folder.is_dir():
        return {}
    with os.scandir(folder) as entries:
        return {
            canonical(entry.name): entry.path
            for entry in entries
            if entry.name.lower().endswith(SUFFIXES) and not entry.name.startswith(".")
        }


def _captions(*paths: Path, suffix: str = "") -> dict[str, list[str]]:
    """From the first of `paths` that exists."""
    captions: dict[str, list[str]] = defaultdict(list)
    for path in [path for path in paths if path.is_file()][:1]:
        for record in read_records(path, REFERENCE_COLUMNS):
            captions[canonical(record["id"]) + suffix] += record["caption"]
    return dict(captions)


def _listed(path: Path) -> dict[str, str]:
    """{"train": [12, 7]} turned round."""
    groups = read_json(path) if path.is_file() else {}
    if not isinstance(groups, dict) or not all(isinstance(ids, list) for ids in groups.values()):
        raise CortexError(f'{path}: expected lists of ids by name, like {{"train": [12, 7]}}.')
    return {canonical(pair_id): name for name, ids in groups.items() for pair_id in ids}


def _with_twins(values: Mapping[str, str]) -> dict[str, str]:
    return {**values, **{key + TWIN: value for key, value in values.items()}}


def _clevr_id(key: str) -> str:
    return f"{key.removesuffix(TWIN):0>6}.png" + TWIN * key.endswith(TWIN)


def _clevr_types(root: Path, keys: Iterable[str]) -> dict[str, str]:
    return _listed(root / "type_mapping.json") | {key: NO_CHANGE for key in keys if key.endswith(TWIN)}


def _is_clevr_change(root: Path) -> bool:
    marks = ("nsc_images", "no_change_captions.json", "type_mapping.json", "total_change_captions_reformat.json")
    return any((root / mark).exists() for mark in marks) or any(root.glob("*images/CLEVR_*semantic_*"))


def _clevr_change(root: Path) -> Dataset | None:
    if not _is_clevr_change(root):
        return None
    unchanged = {key.removesuffix(TWIN) + TWIN: path for key, path in _images(root / "nsc_images").items()}
    parts = _Parts(_with_twins(_images(root / "images")), _images(root / "sc_images") | unchanged)
    parts.captions = _captions(root / "change_captions.json") | _captions(root / "no_change_captions.json", suffix=TWIN)
    if not ((root / "change_captions.json").is_file() and (root / "no_change_captions.json").is_file()):
        parts.captions = _captions(root / "total_change_captions_reformat.json") | parts.captions
    parts.splits = _with_twins(_listed(root / "splits.json"))
    parts.types = _clevr_types(root, [*parts.before, *parts.after, *parts.captions, *parts.splits])
    dataset = parts.dataset(root, "CLEVR-Change", _clevr_id)
    dataset.pairs = [pair if pair.change_type else pair._replace(change_type="change") for pair in dataset.pairs]
    return dataset


def _clevr_dc(root: Path) -> Dataset | None:
    if not ((root / "split.json").is_file() or ((root / "bef").is_dir() and (root / "captions.json").is_file())):
        return None
    parts = _Parts(_images(root / "bef"), _images(root / "aft"), _captions(root / "captions.json"))
    parts.splits = _listed(root / "split.json")
    return parts.dataset(root, "CLEVR-DC")


def _renamed(root: Path) -> Dataset | None:
    """CLEVR-DC as DIRL and CORTEX rename it, or Spot-the-Diff as CARD does."""
    names = ("change_captions", "change_captions_reformat", "change_multi_captions", "change_multi_captions_reformat")
    files = [root / f"{name}.json" for name in names]
    if not any(file.is_file() for file in [*files, root / "splits.json"]):
        return None
    parts = _Parts(_images(root / "images"), _images(root / "sc_images"), _captions(*files))
    parts.splits = _listed(root / "splits.json")
    return parts.dataset(root, "Spot-the-Diff" if parts.captions and not parts.clevr_grammar else "CLEVR-DC", _clevr_id)


def _spot_the_diff(root: Path) -> Dataset | None:
    files = [file for split in ("train", "val", "test") if (file := root / "annotations" / f"{split}.json").is_file()]
    if not files and not (root / "resized_images").is_dir():
        return None
    parts = _Parts()
    for key, path in _images(root / "resized_images").items():
        if key.endswith("_2"):
            parts.after[canonical(key.removesuffix("_2"))] = path
        elif not key.endswith("_diff"):
            parts.before[key] = path
    for file in files:
        captions = _captions(file)
        parts.captions |= captions
        parts.splits |= dict.fromkeys(captions, file.stem)
    return parts.dataset(root, "Spot-the-Diff")


def _levir_cc(root: Path) -> Dataset | None:
    file = root / "LevirCCcaptions.json"
    folders = [folder for folder in root.glob("images/*") if (folder / "A").is_dir() or (folder / "B").is_dir()]
    if not file.is_file() and not folders:
        return None
    parts = _Parts()
    for folder in folders:
        before, after = _images(folder / "A"), _images(folder / "B")
        parts.before |= before
        parts.after |= after
        parts.splits |= dict.fromkeys(before | after, folder.name)
    for pair in read_table(file, required=("id", "caption")).pairs if file.is_file() else []:
        key = canonical(pair.id)
        parts.captions[key], parts.types[key] = list(pair.references), pair.change_type or ""
        parts.splits[key] = pair.split or parts.splits.get(key, "")
    return parts.dataset(root, "LEVIR-CC", lambda key: f"{key}.png")


def _two_folders(root: Path, before: Path, after: Path) -> Dataset:
    parts = _Parts(_images(before), _images(after))
    parts.captions = _captions(*(root / f"captions.{kind}" for kind in ("json", "jsonl", "csv", "tsv")))
    names = {key: os.path.basename(path) for key, path in (parts.after | parts.before).items()}
    dataset = parts.dataset(root, "two folders", lambda key: names.get(key, key))
    for folder, kept in ((before, parts.before), (after, parts.after)):
        files = {entry.name for entry in folder.iterdir() if entry.suffix.lower() in SUFFIXES and entry.name[0] != "."}
        if twice := sorted(files - {os.path.basename(path) for path in kept.values()}):
            files_are = counted(len(twice), "file is", "files are")
            dataset.notes.append(f"{files_are} left out of {folder.name}/, for repeating another's id: {some(twice)}.")
    return dataset


def _folder_pair(root: Path) -> Dataset | None:
    folders = {folder.name.lower(): folder for folder in _folders(root)}
    for before, after in FOLDER_NAMES:
        if before in folders and after in folders:
            return _two_folders(root, folders[before], folders[after])
    if len(folders) != 2:
        return None
    first, second = sorted(folders.values(), key=lambda folder: ("aft" in folder.name.lower(), folder.name))
    dataset = _two_folders(root, first, second)
    dataset.notes.append(
        f'{first.name}/ is taken as before and {second.name}/ as after. To choose, give "BEFORE,AFTER".'
    )
    return dataset if any(pair.has_images for pair in dataset.pairs) else None


LAYOUTS = (_clevr_change, _clevr_dc, _renamed, _spot_the_diff, _levir_cc, _folder_pair)
