"""A dataset from one file: rows of before, after and captions, or of ids and references."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from pathlib import Path

from cortex.clevr.claims import quick_type
from cortex.clevr.graph import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.fields import Record, plain_name
from cortex.data.ids import TWIN, canonical
from cortex.data.records import REFERENCE_COLUMNS, read_records
from cortex.errors import CortexError

TYPE_NAMES = {
    **dict.fromkeys(("nochange", "none", "distractor", "unchanged"), NO_CHANGE),
    "colour": "color",
    "texture": "material",
    "remove": "drop",
}


def change_type_of(references: Sequence[str]) -> str | None:
    """The type that a pair's first reference states in CLEVR's grammar, if it does."""
    return quick_type(references[0]) if references else None


def speaks_clevr(references: Iterable[Sequence[str]]) -> bool:
    """Whether types can be read from the references. A few sentences of free text fit the grammar by chance."""
    types = [change_type_of(captions) for captions in islice(filter(any, references), 200)]
    return 2 * types.count(None) <= len(types) > 0


def read_table(path: Path, required: Collection[str]) -> Dataset:
    """Rows with the same id, or without ids the same two images, are one pair."""
    groups: dict[object, list[Record]] = {}
    for number, record in enumerate(read_records(path, REFERENCE_COLUMNS, required), 1):
        images = record.get("before") and (str(record["before"]), str(record.get("after")))
        if not (key := record.get("id") or images):
            raise CortexError(f"{path}: record {number} has no id and no before image.")
        groups.setdefault(key, []).append(record)

    clevr_grammar = speaks_clevr(rows[0]["caption"] for rows in groups.values())
    folder = str(path.absolute().parent)
    pairs, taken = [], {key for key in groups if isinstance(key, str)}
    for number, (first, *rest) in enumerate(groups.values(), 1):
        if any((row.get("before"), row.get("after")) != (first.get("before"), first.get("after")) for row in rest):
            raise CortexError(f'{path}: the id "{first["id"]}" is given to two different pairs of images.')
        if not (pair_id := first.get("id")):
            names = (re.split(r"[/\\]", str(first[side]))[-1] for side in ("before", "after"))
            pair_id = next((name for name in names if name and name not in taken), f"pair {number}")
            taken.add(pair_id)
        references = tuple(caption for row in (first, *rest) for caption in row["caption"])
        if "before" in first:
            references = tuple(filter(None, references))  # an empty cell is no caption
        kind = _stated_type(first, pair_id) or (change_type_of(references) if clevr_grammar else None)
        split = str(first["split"]).lower() if first.get("split") else None
        before, after = _find(folder, first.get("before")), _find(folder, first.get("after"))
        pairs.append(Pair(pair_id, before, after, references, kind, split))
    return Dataset(path.stem, "table", Path(folder), pairs)


def _stated_type(record: Record, pair_id: str) -> str | None:
    if name := str(record.get("type") or "").strip().lower():
        return TYPE_NAMES.get(plain_name(name), name)
    if record.get("changed") not in (None, ""):
        return NO_CHANGE if str(record["changed"]) == "0" else "change"
    return NO_CHANGE if pair_id.endswith(TWIN) and canonical(pair_id)[:-2].isdigit() else None


def _find(folder: str, name: object) -> str | None:
    """A path relative to the table, or to images/ beside it, with either kind of slash."""
    if not name:
        return None
    relative = str(name).replace("\\", "/")
    candidates = (os.path.join(folder, relative), os.path.join(folder, "images", relative))
    return next((path for path in candidates if os.path.isfile(path)), None)
