"""Finds a dataset's folders of images and its files of captions, by their names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cortex.data.layouts.gathering import folders_in
from cortex.data.readers.fields import SAID, SIDE_WORDS, words_in
from cortex.errors import CortexError
from cortex.plurals import some

FOLDER_NAMES = (
    *(sides for sides in SIDE_WORDS if not sides[0].isdigit()),
    ("im1", "im2"),
    ("time1", "time2"),
    ("images", "sc_images"),
)
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
TABLES = ("json", "jsonl", "csv", "tsv", "parquet", "xlsx")
NOT_PHOTOS = re.compile(r"sem|seg|label|mask|annot|depth|^gt")
CAPTION_FOLDERS = re.compile(r"capt|annot|descr|json|text")
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
MAX_DEPTH, MAX_BREADTH = 3, 50  # of the search for folders of images


class Sides(NamedTuple):
    before: Path
    after: Path
    split: str | None = None


def sides_in(root: Path) -> Sides | None:
    """Two folders with names such as before and after, or whose names differ only in a year."""
    folders = {folder.name.lower(): folder for folder in folders_in(root)}
    dated = [name for name in folders if YEAR.search(name)]
    years = [dated] if len(dated) == 2 and len({YEAR.sub("", name) for name in dated}) == 1 else []
    named = (sides for sides in (*FOLDER_NAMES, *years) if set(sides) <= folders.keys())
    return next((Sides(folders[before], folders[after]) for before, after in named), None)


def sides_below(root: Path) -> list[Sides]:
    """The two folders of photographs of each split, however deep the split and the sides lie."""
    by_split: dict[str | None, Sides] = {}
    for folder, sides in _folders_with_sides(root):
        split = _split_of_folder(folder, root)
        by_split.setdefault(split, sides._replace(split=split))
    return [sides for split, sides in by_split.items() if split or len(by_split) == 1]


def _folders_with_sides(root: Path) -> Iterator[tuple[Path, Sides]]:
    level = [root]
    for _ in range(MAX_DEPTH + 1):
        found = {folder: sides_in(folder) for folder in level}
        yield from ((folder, sides) for folder, sides in found.items() if sides)
        without_sides = [folder for folder in level if not found[folder]][:MAX_BREADTH]
        level = [inner for folder in without_sides for inner in folders_in(folder)]
        level = [folder for folder in level if not NOT_PHOTOS.search(folder.name.lower())]
        level.sort(key=lambda folder: folder.name.lower() != "rgb")  # before other bands of the same tiles


def _split_of_folder(folder: Path, root: Path) -> str | None:
    """A usual name, or any name that stands beside one, such as holdout."""
    parts = folder.relative_to(root).parts
    usual = [part for part in parts if part.lower() in SPLITS]
    beside = [
        part
        for depth, part in enumerate(parts)
        if any(other.name.lower() in SPLITS for other in folders_in(root.joinpath(*parts[:depth])))
    ]
    in_images = parts[1:] if [part.lower() for part in parts[:-1]] == ["images"] and parts[1].lower() != "rgb" else ()
    return next((part.lower() for part in (*usual, *beside, *in_images)), None)


def split_in_name(file: Path) -> str | None:
    return next((word for word in words_in(file.stem) if word in SPLITS), None)


def tables_by_split(root: Path) -> list[Path]:
    """Files such as train.csv and test.csv, whose names differ only in the split. A model's output is none of them."""
    families: dict[tuple[Path, str, tuple[str, ...]], list[Path]] = defaultdict(list)
    for file in filter(split_in_name, _tables_near(root)):
        words = tuple(word for word in words_in(file.stem) if word not in SPLITS)
        if not any(SAID.fullmatch(word) or word.startswith("result") for word in words):
            families[file.parent, file.suffix, words].append(file)
    likely = (files for (*_, words), files in families.items() if files[1:] or all(map(CAPTION_FOLDERS.match, words)))
    largest: list[Path] = max(likely, key=len, default=[])
    return sorted(largest, key=_train_first)


def _train_first(file: Path) -> int:
    return list(SPLITS).index(str(split_in_name(file)))


def captions_by_image(root: Path) -> list[Path]:
    """The JSON files that list images with their sentences, as Karpathy's splits do: one, or one for each split."""
    if (root / "LevirCCcaptions.json").is_file():
        return [root / "LevirCCcaptions.json"]
    files = [file for file in _tables_near(root) if file.suffix == ".json" and _lists_sentences(file)]
    files = [file for file in files if file.parent == root] or files
    splits = set(map(split_in_name, files))
    if len(files) > 1 and (None in splits or len(splits) < len(files)):
        raise CortexError(
            f"{root}: has several files of captions ({some([file.name for file in files])}). "
            "Keep one there, or one for each split."
        )
    return files


def _tables_near(root: Path) -> list[Path]:
    folders = [root, *(folder for folder in folders_in(root) if CAPTION_FOLDERS.search(folder.name.lower()))]
    files = (file for folder in folders for file in sorted(folder.glob("[!.~]*")))
    return [file for file in files if file.suffix[1:].lower() in TABLES and file.is_file()]


def _lists_sentences(file: Path) -> bool:
    with file.open("rb") as opened:
        head = opened.read(20_000).replace(b"\0", b"")
    return all(key in head for key in (b'"images"', b'"sentences"'))
