"""A dataset from one file: rows of before, after and captions, or of ids and references."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from cortex.data.changes import NO_CHANGE, SOME_CHANGE
from cortex.data.dataset import Dataset, Pair, TableText
from cortex.data.fields import FieldRule, Record, plain_name
from cortex.data.ids import TWIN, canonical
from cortex.data.records import REFERENCES, SENTENCE_COLUMNS, read_records
from cortex.errors import CortexError

TYPE_NAMES = {
    **dict.fromkeys(("nochange", "none", "distractor", "unchanged"), NO_CHANGE),
    "colour": "color",
    "texture": "material",
    "remove": "drop",
}


def read_table(path: Path, required: Collection[str], rule: FieldRule = REFERENCES) -> Dataset:
    """Rows with the same id, or without ids the same two images, are one pair. Rows with neither are numbered."""
    records = read_records(path, rule, required)
    numbered = not any("id" in record or "before" in record for record in records.rows)
    groups: dict[object, list[Record]] = {}
    for number, record in enumerate(records.rows):
        if numbered:
            record["id"] = str(number)
        images = record.get("before") and (str(record["before"]), str(record.get("after")))
        if not (key := record.get("id") or images):
            raise CortexError(f"{path}: record {number + 1} has no id and no before image.")
        record["split"] = str(record.get("split") or "").strip().lower() or None
        groups.setdefault((key, record["split"]), []).append(record)

    folder = str(path.absolute().parent)
    pairs, taken = [], {rows[0]["id"] for rows in groups.values() if rows[0].get("id")}
    used: set[str] = set()
    other_names: dict[str, dict[str, str]] = defaultdict(dict)
    for number, (first, *rest) in enumerate(groups.values(), 1):
        if any((row.get("before"), row.get("after")) != (first.get("before"), first.get("after")) for row in rest):
            raise CortexError(f'{path}: the id "{first["id"]}" is given to two different pairs of images.')
        split = first["split"]
        if not (pair_id := first.get("id")):
            names = (re.split(r"[/\\]", str(first[side]))[-1] for side in ("before", "after"))
            pair_id = next((name for name in names if name and name not in taken), f"pair {number}")
            taken.add(pair_id)
        pair_id = f"{split}_{pair_id}" if pair_id in used else pair_id  # some sets number each split anew
        used.add(pair_id)
        references = tuple(caption for row in (first, *rest) for caption in row["caption"])
        if "before" in first:
            references = tuple(filter(None, references))
            images = {side: str(first.get(side)) for side in ("before", "after")}
            first["names"] = first.get("names", {}) | images | {"both": "\t".join(images.values())}
        for column, name in first.get("names", {}).items():
            other_names[column][pair_id] = str(name)
        before, after = _find(folder, first.get("before")), _find(folder, first.get("after"))
        sentences = [_one_text(path, pair_id, column, [first, *rest]) for column in SENTENCE_COLUMNS]
        change_type = _stated_type(first, pair_id)
        pairs.append(Pair(pair_id, before, after, references, change_type, split, sentences[0], sentences[1]))
    notes = [f"{path.name}: {note}." for note in records.notes]
    return Dataset(
        path.stem, "table", Path(folder), pairs, notes=notes, other_names=dict(other_names), file=path.resolve()
    )


def _one_text(path: Path, pair_id: str, column: str, rows: list[Record]) -> TableText | None:
    """A pair with several captions has several rows. Any of them may hold its sentences."""
    texts = {row[column] for row in rows if row.get(column) is not None}
    if len(texts) > 1:
        raise CortexError(f"{path}: the rows of pair {pair_id} have different {column}. Give them once, or all alike.")
    return next(iter(texts), None)


def _stated_type(record: Record, pair_id: str) -> str | None:
    if name := str(record.get("type") or "").strip().lower():
        return TYPE_NAMES.get(plain_name(name), name)
    if record.get("changed") not in (None, ""):
        return NO_CHANGE if str(record["changed"]).lower() in ("0", "0.0", "false") else SOME_CHANGE
    return NO_CHANGE if pair_id.endswith(TWIN) and canonical(pair_id)[:-2].isdigit() else None


def _find(folder: str, name: object) -> str | None:
    """A path relative to the table, or to images/ beside it, with either kind of slash."""
    if not name:
        return None
    relative = str(name).replace("\\", "/")
    candidates = (os.path.join(folder, relative), os.path.join(folder, "images", relative))
    return next((path for path in candidates if os.path.isfile(path)), None)
