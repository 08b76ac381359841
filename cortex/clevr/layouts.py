"""CLEVR-Change and CLEVR-DC as they are downloaded, and what their grammar says of any dataset's pairs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from cortex.clevr.claims import quick_type, speaks_clevr
from cortex.clevr.truth import GraphFiles
from cortex.data.changes import NO_CHANGE, SOME_CHANGE
from cortex.data.dataset import Dataset
from cortex.data.ids import TWIN, canonical
from cortex.data.layouts.gathering import Gathered, captions_in, groups_in, images_in


def clevr_change(root: Path) -> Dataset | None:
    """CLEVR-Change (images/, sc_images/, nsc_images/)"""
    if not _is_clevr_change(root):
        return None
    unchanged = {key.removesuffix(TWIN) + TWIN: path for key, path in images_in(root / "nsc_images").items()}
    found = Gathered(_for_both_pairs(images_in(root / "images")), images_in(root / "sc_images") | unchanged)
    changes, others = root / "change_captions.json", root / "no_change_captions.json"
    found.captions = captions_in(changes) | captions_in(others, suffix=TWIN)
    if not (changes.is_file() and others.is_file()):
        found.captions = captions_in(root / "total_change_captions_reformat.json") | found.captions
    found.splits = _for_both_pairs(groups_in(root / "splits.json"))
    found.types = _types(root, [*found.before, *found.after, *found.captions, *found.splits])
    return found.dataset(root, "CLEVR-Change", _spelled)


def clevr_dc(root: Path) -> Dataset | None:
    """CLEVR-DC (bef/, aft/, split.json)"""
    if not ((root / "split.json").is_file() or ((root / "bef").is_dir() and (root / "captions.json").is_file())):
        return None
    found = Gathered(images_in(root / "bef"), images_in(root / "aft"), captions_in(root / "captions.json"))
    found.splits = groups_in(root / "split.json")
    return found.dataset(root, "CLEVR-DC")


def renamed(root: Path) -> Dataset | None:
    # CLEVR-DC as DIRL and CORTEX rename it, or Spot-the-Diff as CARD does.
    names = ("change_captions", "change_captions_reformat", "change_multi_captions", "change_multi_captions_reformat")
    files = [root / f"{name}.json" for name in names]
    has_two_folders = (root / "before").is_dir() or (root / "A").is_dir()  # another layout reads those
    if has_two_folders or not any(file.is_file() for file in [*files, root / "splits.json"]):
        return None
    found = Gathered(images_in(root / "images"), images_in(root / "sc_images"), captions_in(*files))
    found.splits = groups_in(root / "splits.json")
    free_text = found.captions and not speaks_clevr(found.captions.values())
    return found.dataset(root, "Spot-the-Diff" if free_text else "CLEVR-DC", _spelled)


def annotate(dataset: Dataset, references: Path | None) -> Dataset:
    """Adds change types from the grammar, and scene graphs. A file of `references` gets its folder's types too."""
    numbered = (canonical(pair.id).removesuffix(TWIN).isdigit() for pair in dataset.pairs)
    if references and _is_clevr_change(references.parent) and all(numbered):
        root = references.parent
        suffix = TWIN if references.name.startswith("no_change") else ""
        captions = {canonical(pair.id + suffix): list(pair.references) for pair in dataset.pairs}
        listed = _for_both_pairs(groups_in(root / "splits.json"))
        # A name that is no number is kept, so that it is reported.
        splits = {key: name for key, name in listed.items() if key in captions or not key.removesuffix(TWIN).isdigit()}
        dataset = Gathered({}, {}, captions, _types(root, captions), splits).dataset(root, "CLEVR-Change", _spelled)
        dataset.name = references.stem
    readable = speaks_clevr(pair.references for pair in dataset.pairs)
    otherwise = SOME_CHANGE if dataset.layout == "CLEVR-Change" and not references else None
    for k, pair in enumerate(dataset.pairs):
        if not pair.change_type and (readable or otherwise):
            stated = quick_type(pair.references[0]) if readable and pair.references else None
            dataset.pairs[k] = pair._replace(change_type=stated or otherwise)
    dataset.annotations = GraphFiles(dataset.root)
    return dataset


def _for_both_pairs(values: Mapping[str, str]) -> dict[str, str]:
    """A scene's value, under the keys of its changed pair and of its no-change pair."""
    return {**values, **{key + TWIN: value for key, value in values.items()}}


def _spelled(key: str) -> str:
    name = f"{key.removesuffix(TWIN):0>6}.png"
    return name + TWIN if key.endswith(TWIN) else name


def _types(root: Path, keys: Iterable[str]) -> dict[str, str]:
    return groups_in(root / "type_mapping.json") | {key: NO_CHANGE for key in keys if key.endswith(TWIN)}


def _is_clevr_change(root: Path) -> bool:
    marks = ("nsc_images", "no_change_captions.json", "type_mapping.json", "total_change_captions_reformat.json")
    return any((root / mark).exists() for mark in marks) or any(root.glob("*images/CLEVR_*semantic_*"))
