"""Recognises datasets as they are downloaded, by their shape. `cortex.extensions` lists the layouts that are tried."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from cortex.data.dataset import Dataset
from cortex.data.ids import TWIN, canonical
from cortex.data.layouts.gathering import (
    MASK_FOLDERS,
    Gathered,
    captions_in,
    folders_in,
    groups_in,
    images_in,
    is_image,
    masks_in,
)
from cortex.data.layouts.searching import (
    SPLITS,
    TABLES,
    Sides,
    captions_by_image,
    sides_below,
    sides_in,
    split_in_name,
    tables_by_split,
)
from cortex.data.layouts.tables import read_table
from cortex.data.readers.fields import FieldRule
from cortex.data.readers.parquet import is_parquet
from cortex.data.readers.records import REFERENCES
from cortex.errors import CortexError
from cortex.extensions import extensions
from cortex.files import EXAMPLES, bundled
from cortex.garbage_collection import collector_paused
from cortex.plurals import counted, some

# A table with such a name is called after its folder.
NAMELESS_TABLES = ("pairs", "data", "dataset", "table", "captions", "labels", "annotations", "metadata", "index")


@collector_paused()
def open_dataset(path: str | Path, rule: FieldRule = REFERENCES) -> Dataset:
    """A folder, a table, two folders as "BEFORE,AFTER", or "examples" for the bundled set."""
    return _annotated(_open(str(path), rule), None)


def open_references(path: str | Path, rule: FieldRule = REFERENCES) -> Dataset:
    """A dataset, or one file of references."""
    if not os.path.isfile(path):
        return open_dataset(path, rule)
    dataset = _annotated(read_table(Path(path), ("caption",), rule), Path(path))
    for name in ("splits.json", "split.json"):
        if not any(pair.split for pair in dataset.pairs):
            _add_listed_splits(dataset, dataset.root / name)
    return dataset


def _add_listed_splits(dataset: Dataset, file: Path) -> None:
    """The file may belong to something else in the folder, so it counts only if it lists most of these pairs."""
    try:
        listed = groups_in(file)
    except CortexError:
        return
    splits = [listed.get(canonical(pair.id).removesuffix(TWIN)) for pair in dataset.pairs]
    if splits.count(None) < len(splits) / 2:
        dataset.pairs[:] = [pair._replace(split=split) for pair, split in zip(dataset.pairs, splits, strict=True)]
        dataset.notes.append(f"The splits are those of {file.name}.")


def _annotated(dataset: Dataset, references: Path | None) -> Dataset:
    for annotate in extensions("annotation"):
        dataset = annotate(dataset, references)
    return dataset


def _open(path: str, rule: FieldRule) -> Dataset:
    root = bundled(EXAMPLES) if path == EXAMPLES else Path(os.path.expanduser(path))
    sides = [Path(os.path.expanduser(part.strip())) for part in path.split(",", 1)]
    if not os.path.exists(root) and len(sides) == 2 and all(map(os.path.isdir, sides)):
        dataset = _two_folders(sides[0].absolute().parent, *sides)
        if not dataset.pairs:
            raise CortexError(f"{sides[0]} and {sides[1]}: hold no images.")
        return dataset
    if not os.path.exists(root):
        raise CortexError(f"{root}: no such file or folder.")
    if root.is_file():
        dataset, parent = read_table(root, ("before", "after"), rule), root.resolve().parent.name
        if parent and root.stem.casefold() in NAMELESS_TABLES:
            dataset.name, dataset.former_name = parent, dataset.name
        return dataset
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
    if not (root / "resized_images").is_dir() and (not files or sides_below(root)):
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
    """LEVIR-CC and its kin (A/ and B/ for each split or for all, and one file of captions or one for each split)"""
    files, places = captions_by_image(root), sides_below(root)
    tables = [] if files else tables_by_split(root)
    if tables and not is_parquet(tables[0]):
        with suppress(CortexError):  # they may have ids, and no columns of images
            return _joined(root, tables, ("before", "after"), "table for each split")
    try:
        table = _joined(root, files or (tables if places else []), ("id", "caption"))
    except CortexError as error:
        if files:
            raise
        table = Dataset("", "", root, [], notes=[f"No captions were read. {error}"])  # they may be lists of ids
    if not table.pairs and not any(sides.split for sides in places):
        return None
    found, spelled = Gathered(), {canonical(pair.id): pair.id for pair in table.pairs}
    found.add_table(table)
    for sides in places:
        _add_images(found, sides, spelled)
    levir = all("levir" in file.name.lower() for file in files + tables)
    dataset = found.dataset(root, "LEVIR-CC" if levir else "split folders", spelled.__getitem__)
    dataset.other_names = table.other_names
    return dataset


def _add_images(found: Gathered, sides: Sides, spelled: dict[str, str]) -> None:
    """Where each split numbers its images anew, a name that is taken gets its split before it."""
    before, after, masks = images_in(sides.before), images_in(sides.after), masks_in(sides.before.parent)
    for name, path in (after | before).items():
        stated = found.splits.get(name)
        is_taken = stated and sides.split and SPLITS.get(stated, stated) != SPLITS.get(sides.split, sides.split)
        key = f"{sides.split}_{name}" if is_taken else name
        spelled.setdefault(key, key.removesuffix(name) + os.path.basename(path))
        found.splits[key] = found.splits.get(key) or sides.split or ""
        found.masks[key] = found.masks.get(key) or masks.get(name)
        if name in before:
            found.before[key] = before[name]
        if name in after:
            found.after[key] = after[name]


def image_folder(root: Path) -> Dataset | None:
    """a Hugging Face dataset (metadata.jsonl, or Parquet files)"""
    folders = [root, *folders_in(root)]
    metadata = [folder / f"metadata.{kind}" for folder in folders for kind in TABLES]
    shards = [file for folder in folders for file in sorted(folder.glob("[!.]*.parquet"))]
    files = [file for file in metadata if file.is_file()] or shards
    try:
        return _joined(root, files, ("before", "after"), "image folder")
    except CortexError:
        if sides_in(root) or (files is shards and len(folders_in(root)) == 2):
            return None  # a table of another kind, beside two folders of images
        raise


def _joined(root: Path, files: Sequence[Path], required: Collection[str], layout: str = "") -> Dataset:
    dataset = Dataset(root.name, layout, root, [])
    for file in files:
        split = split_in_name(file)
        if not split and layout == "image folder" and file.parent not in (root, root / "data"):
            split = file.parent.name  # as in train/metadata.csv
        _add_table(dataset, read_table(file, required, root=root), split)
    return dataset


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
    if sides := sides_in(root):
        return _two_folders(root, sides.before, sides.after)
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
    files = [file for kind in TABLES if (file := root / f"captions.{kind}").is_file()]
    found.add_table(_joined(root, files[:1], ("id", "caption")))
    names = {key: os.path.basename(path) for key, path in (found.after | found.before).items()}
    dataset = found.dataset(root, "two folders", lambda key: names.get(key, key))
    for folder, kept in ((before, found.before), (after, found.after)):
        twice = sorted(set(filter(is_image, os.listdir(folder))) - set(map(os.path.basename, kept.values())))
        if twice:
            files_are = counted(len(twice), "file is", "files are")
            dataset.notes.append(f"{files_are} left out of {folder.name}/, for repeating another's id: {some(twice)}.")
    return dataset
