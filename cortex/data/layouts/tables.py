"""A dataset from one file: rows of before, after and captions, or of ids and references."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from cortex.data.changes import NO_CHANGE, SOME_CHANGE
from cortex.data.dataset import Dataset, Pair, TableText
from cortex.data.ids import TWIN, canonical
from cortex.data.readers.fields import FieldRule, Record, image_name, is_blank, plain_name
from cortex.data.readers.parquet import is_parquet
from cortex.data.readers.records import REFERENCES, SENTENCE_COLUMNS, read_records
from cortex.data.readers.tool_exports import local_paths
from cortex.errors import CortexError
from cortex.storage.disk_cache import images_folder

TYPE_NAMES = {
    **dict.fromkeys(("nochange", "none", "distractor", "unchanged"), NO_CHANGE),
    "colour": "color",
    "texture": "material",
    "remove": "drop",
}


def read_table(
    path: Path, required: Collection[str], rule: FieldRule = REFERENCES, root: Path | None = None
) -> Dataset:
    """Rows with the same id, or without ids the same two images, are one pair. Rows with neither are numbered.

    Images are looked for beside the table, and then in its dataset's `root`.
    """
    records = read_records(path, rule, required)
    groups = _rows_by_pair(path, records.rows)
    folder = path.absolute().parent
    places = [str(base / inner) for base in dict.fromkeys((folder, root or folder)) for inner in ("", "images")]
    places += [str(images_folder())] if is_parquet(path) else []
    pairs = []
    other_names: dict[str, dict[str, str]] = defaultdict(dict)
    for pair_id, rows in zip(_pair_ids(groups), groups, strict=True):
        first = rows[0]
        references = tuple(caption for row in rows for caption in row["caption"])
        names = first.get("names", {})
        if first.get("before") is not None:
            references = tuple(filter(None, references))
            images = {side: str(first.get(side)) for side in ("before", "after")}
            names = names | images | {"both": "\t".join(images.values())}
        for column, name in names.items():
            other_names[column][pair_id] = str(name)
        before, after = (_find(places, first.get(side)) for side in ("before", "after"))
        text_before, text_after = (_one_text(path, pair_id, column, rows) for column in SENTENCE_COLUMNS)
        change_type = _stated_type(first, pair_id)
        pair = Pair(pair_id, before, after, references, change_type, first["split"], text_before, text_after)
        pairs.append(pair._replace(box=_boxes(rows), mask=_mask(places, rows)))
    notes = [f"{path.name}: {note}." for note in records.notes]
    return Dataset(path.stem, "table", folder, pairs, notes=notes, other_names=dict(other_names), file=path.resolve())


def _rows_by_pair(path: Path, records: list[Record]) -> list[list[Record]]:
    numbered = not any("id" in record or record.get("before") is not None for record in records)
    groups: dict[object, list[Record]] = {}
    for number, record in enumerate(records):
        if numbered:
            record["id"] = str(number)
        if not record.get("id") and not record.get("before"):
            raise CortexError(f"{path}: record {number + 1} has no id and no before image.")
        record["split"] = None if is_blank(record.get("split")) else _keyword(record["split"])
        rows = groups.setdefault((record.get("id") or _images_of(record), record["split"]), [])
        if rows and _images_of(rows[0]) != _images_of(record):
            raise CortexError(f'{path}: the id "{record["id"]}" is given to two different pairs of images.')
        rows.append(record)
    return list(groups.values())


def _keyword(cell: object) -> str:
    return unicodedata.normalize("NFKC", str(cell)).lower().strip().removesuffix(".")


def _images_of(record: Record) -> tuple[str, str]:
    return str(record.get("before")), str(record.get("after"))


def _pair_ids(groups: list[list[Record]]) -> Iterator[str]:
    """A pair without an id goes by the name of one of its images."""
    taken = {rows[0]["id"] for rows in groups if rows[0].get("id")}
    used: set[str] = set()
    for number, (first, *_) in enumerate(groups, 1):
        pair_id = first.get("id")
        if not pair_id:
            names = (re.split(r"[/\\]", image)[-1] for image in _images_of(first))
            pair_id = next((name for name in names if name and name not in taken), f"pair {number}")
            taken.add(pair_id)
        if pair_id in used:  # some sets number each split anew
            pair_id = f"{first['split']}_{pair_id}"
        used.add(pair_id)
        yield pair_id


def _one_text(path: Path, pair_id: str, column: str, rows: list[Record]) -> TableText | None:
    """A pair with several captions has several rows. Any of them may hold its sentences."""
    texts = {row[column] for row in rows if row.get(column) is not None}
    if len(texts) > 1:
        raise CortexError(f"{path}: the rows of pair {pair_id} have different {column}. Give them once, or all alike.")
    return next(iter(texts), None)


def _boxes(rows: list[Record]) -> str | None:
    """A pair with several changes may have a row for each."""
    cells = dict.fromkeys(str(row["box"]) for row in rows if not is_blank(row.get("box")))
    return ", ".join(cells) or None


def _mask(places: list[str], rows: list[Record]) -> str | None:
    """A file that is missing keeps its path, to be named when it is needed."""
    name = next((image_name(row["mask"]) for row in rows if not is_blank(row.get("mask"))), None)
    return _find(places, name) or os.path.join(places[0], str(name)) if name else None


def _stated_type(record: Record, pair_id: str) -> str | None:
    name = _keyword(record.get("type") or "")
    if name not in ("", "nan"):  # "none" is a type
        return TYPE_NAMES.get(plain_name(name), name)
    if record.get("changed") not in (None, ""):
        return NO_CHANGE if str(record["changed"]).lower() in ("0", "0.0", "false") else SOME_CHANGE
    return NO_CHANGE if pair_id.endswith(TWIN) and canonical(pair_id)[:-2].isdigit() else None


def _find(places: list[str], name: object) -> str | None:
    """A path relative to one of `places`, with either kind of slash."""
    if not name:
        return None
    relatives = local_paths(str(name).replace("\\", "/"))
    candidates = (os.path.join(place, relative) for relative in relatives for place in places)
    return next((path for path in candidates if os.path.isfile(path)), None)
