"""Recognises datasets as they are downloaded, by their shape. `cortex.extensions` lists the layouts that are tried."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cortex.data.dataset import Dataset
from cortex.data.ids import canonical
from cortex.data.images.loading import SUFFIXES
from cortex.data.layouts.gathering import (
    MASK_FOLDERS,
    Gathered,
    captions_in,
    folders_in,
    groups_in,
    images_in,
    masks_in,
)
from cortex.data.layouts.tables import read_table
from cortex.data.readers.fields import SIDE_WORDS, FieldRule
from cortex.data.readers.records import REFERENCES
from cortex.errors import CortexError
from cortex.extensions import extensions
from cortex.files import bundled
from cortex.garbage_collection import collector_paused
from cortex.plurals import counted, some

FOLDER_NAMES = (
    *(sides for sides in SIDE_WORDS if not sides[0].isdigit()),
    ("im1", "im2"),
    ("time1", "time2"),
    ("images", "sc_images"),
)
SPLITS = ("train", "val", "valid", "validation", "dev", "test")
NOT_PHOTOS = re.compile(r"sem|seg|label|mask|annot|depth|^gt")
TABLES = ("json", "jsonl", "csv", "tsv", "parquet", "xlsx")


@collector_paused()
def open_dataset(path: str | Path, rule: FieldRule = REFERENCES) -> Dataset:
    """A folder, a table, two folders as "BEFORE,AFTER", or "examples" for the bundled set."""
    return _annotated(_open(str(path), rule), None)


def open_references(path: str | Path, rule: FieldRule = REFERENCES) -> Dataset:
    """A dataset, or one file of references."""
    if not os.path.isfile(path):
        return open_dataset(path, rule)
    return _annotated(read_table(Path(path), ("caption",), rule), Path(path))


def _annotated(dataset: Dataset, references: Path | None) -> Dataset:
    for annotate in extensions("annotation"):
        dataset = annotate(dataset, references)
    return dataset


def _open(path: str, rule: FieldRule) -> Dataset:
    root = bundled("examples") if path == "examples" else Path(os.path.expanduser(path))
    sides = [Path(os.path.expanduser(part.strip())) for part in path.split(",", 1)]
    if not os.path.exists(root) and len(sides) == 2 and all(map(os.path.isdir, sides)):
        dataset = _two_folders(sides[0].absolute().parent, *sides)
        if not dataset.pairs:
            raise CortexError(f"{sides[0]} and {sides[1]}: hold no images.")
        return dataset
    if not os.path.exists(root):
        raise CortexError(f"{root}: no such file or folder.")
    if root.is_file():
        return read_table(root, ("before", "after"), rule)
    if rule.before or rule.after:
        raise CortexError(f"{root}: is a folder. To choose the columns of the images, name the table itself.")
    root, layouts = root.resolve(), extensions("layout")
    inner = folders_in(root)
    unpacked_into = inner if len(inner) == 1 else [folder for folder in inner if folder.name == "data"]
    for folder in [root, *unpacked_into]:
        for recognise in layouts:
            found = recognise(folder)
            if found and found.pairs:
                found.name = root.name
                return found  # type: ignore[no-any-return]
    expected = ", ".join(layout.__doc__ for layout in layouts if layout.__doc__)
    entries = sorted(f"{entry.name}/" if entry.is_dir() else entry.name for entry in root.iterdir())
    raise CortexError(
        f"{root}: is not a dataset that CORTEX knows. Expected {expected}, or a table with the columns before and "
        f"after. Found: {some(entries, 8) or 'nothing'}."
    )


def spot_the_diff(root: Path) -> Dataset | None:
    """Spot-the-Diff (annotations/, resized_images/)"""
    files = [root / "annotations" / f"{split}.json" for split in ("train", "val", "test")]
    files = [file for file in files if file.is_file()]
    if not files and not (root / "resized_images").is_dir():
        return None
    found = Gathered()
    for key, path in images_in(root / "resized_images").items():
        if key.endswith("_2"):
            found.after[canonical(key.removesuffix("_2"))] = path
        elif not key.endswith("_diff"):
            found.before[key] = path
    for file in files:
        captions = captions_in(file)
        found.captions |= captions
        found.splits |= dict.fromkeys(captions, file.stem)
    return found.dataset(root, "Spot-the-Diff")


def split_folders(root: Path) -> Dataset | None:
    """LEVIR-CC and its kin (a JSON file of images and sentences, and A/ and B/ for each split)"""
    file, places = _captions_by_image(root), list(_sided_folders(root))
    if file is None and not places:
        return None
    table = read_table(file, ("id", "caption")) if file else Dataset("", "", root, [])
    found, spelled = Gathered(), {}
    for pair in table.pairs:
        spelled[canonical(pair.id)] = pair.id
    found.add_rows(table.pairs)
    for split, *folders in places or [(None, *pair) for pair in _side_folders(root)[:1]]:
        before, after = map(images_in, folders)
        masks = masks_in(folders[0].parent)
        for name, path in (after | before).items():
            key = f"{split}_{name}" if split and found.splits.get(name, split) not in ("", split) else name
            spelled.setdefault(key, key.removesuffix(name) + os.path.basename(path))
            found.splits[key] = found.splits.get(key) or split or ""
            found.masks[key] = found.masks.get(key) or masks.get(name)
            if name in before:
                found.before[key] = before[name]
            if name in after:
                found.after[key] = after[name]
    levir = not file or "levir" in file.name.lower()
    dataset = found.dataset(root, "LEVIR-CC" if levir else "split folders", spelled.__getitem__)
    dataset.other_names = table.other_names
    dataset.notes += table.notes
    return dataset


def image_folder(root: Path) -> Dataset | None:
    """a Hugging Face dataset (metadata.jsonl, or Parquet files)"""
    folders = [root, *folders_in(root)]
    metadata = [folder / f"metadata.{kind}" for folder in folders for kind in TABLES]
    shards = [file for folder in folders for file in sorted(folder.glob("[!.]*.parquet"))]
    files = [file for file in metadata if file.is_file()] or shards
    dataset = Dataset(root.name, "image folder", root, [])
    for file in files:
        try:
            table = read_table(file, ("before", "after"))
        except CortexError:
            if _side_folders(root) or (files is shards and len(folders_in(root)) == 2):
                return None  # a table of another kind, beside two folders of images
            raise
        _add_table(dataset, table, _split_of(file, root))
    return dataset


def _split_of(table: Path, root: Path) -> str | None:
    """From train/metadata.jsonl, or from data/train-00000-of-00002.parquet."""
    words = re.split(r"[-_.]", table.stem.lower())
    named = next((word for word in words if word in SPLITS), None)
    if named is None and table.parent != root and table.parent.name != "data":
        return table.parent.name
    return named


def _add_table(dataset: Dataset, table: Dataset, split: str | None) -> None:
    taken = {pair.id for pair in dataset.pairs}
    for pair in table.pairs:
        names = (pair.id, f"{split}_{pair.id}", f"{table.name}_{pair.id}", f"pair {len(dataset.pairs) + 1}")
        pair_id = next(name for name in names if name not in taken)
        dataset.pairs.append(pair._replace(id=pair_id, split=pair.split or split))
        for column, by_id in table.other_names.items():
            if pair.id in by_id:
                dataset.other_names.setdefault(column, {})[pair_id] = by_id[pair.id]
    dataset.notes += table.notes


def folder_pair(root: Path) -> Dataset | None:
    """before/ and after/ with matching file names"""
    for before, after in _side_folders(root):
        return _two_folders(root, before, after)
    folders = [folder for folder in folders_in(root) if folder.name.lower() not in MASK_FOLDERS]
    if len(folders) != 2:
        return None
    first, second = sorted(folders, key=lambda folder: ("aft" in folder.name.lower(), folder.name))
    dataset = _two_folders(root, first, second)
    dataset.notes.append(
        f'{first.name}/ is taken as before and {second.name}/ as after. To choose, give "BEFORE,AFTER".'
    )
    return dataset if any(pair.has_images for pair in dataset.pairs) else None


def _two_folders(root: Path, before: Path, after: Path) -> Dataset:
    found = Gathered(images_in(before), images_in(after), splits=groups_in(root / "splits.json"))
    found.masks |= masks_in(root)
    tables = [root / f"captions.{kind}" for kind in TABLES]
    for table in [file for file in tables if file.is_file()][:1]:
        found.add_rows(read_table(table, ("id", "caption")).pairs)
    names = {key: os.path.basename(path) for key, path in (found.after | found.before).items()}
    dataset = found.dataset(root, "two folders", lambda key: names.get(key, key))
    for folder, kept in ((before, found.before), (after, found.after)):
        files = {entry.name for entry in folder.iterdir() if entry.suffix.lower() in SUFFIXES and entry.name[0] != "."}
        twice = sorted(files - {os.path.basename(path) for path in kept.values()})
        if twice:
            files_are = counted(len(twice), "file is", "files are")
            dataset.notes.append(f"{files_are} left out of {folder.name}/, for repeating another's id: {some(twice)}.")
    return dataset


def _side_folders(root: Path) -> list[tuple[Path, Path]]:
    folders = {folder.name.lower(): folder for folder in folders_in(root)}
    return [(folders[before], folders[after]) for before, after in FOLDER_NAMES if {before, after} <= folders.keys()]


def _sided_folders(root: Path) -> Iterator[tuple[str | None, Path, Path]]:
    """Each split's two folders of photographs, however deep the split and the sides lie, down to three levels."""
    level, seen = [] if _side_folders(root) else [root], set()
    for _ in range(3):
        level = [
            inner for folder in level[:50] for inner in folders_in(folder) if not NOT_PHOTOS.search(inner.name.lower())
        ]
        for folder in level:
            parts = [part.lower() for part in folder.relative_to(root).parts]
            split = next((part for part in parts if part in SPLITS), parts[1] if parts[:-1] == ["images"] else None)
            if split and split not in seen and (sides := _side_folders(folder)):
                seen.add(split)
                yield split, *sides[0]
        level = [folder for folder in level if not _side_folders(folder)]


def _captions_by_image(root: Path) -> Path | None:
    """The JSON file that lists images with their sentences, as Karpathy's splits do."""

    def fits(file: Path) -> bool:
        with file.open("rb") as opened:
            head = opened.read(20_000).replace(b"\0", b"")
        return all(key in head for key in (b'"images"', b'"sentences"'))

    files = [f for f in sorted(root.glob("*.json")) if f.is_file() and (f.name == "LevirCCcaptions.json" or fits(f))]
    files = [file for file in files if file.name == "LevirCCcaptions.json"] or files
    if len(files) > 1:
        raise CortexError(f"{root}: has several files of captions ({some([f.name for f in files])}). Keep one there.")
    return files[0] if files else None
