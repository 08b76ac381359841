"""Files of ids and captions, in every shape that the field uses, read as one list of records."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from cortex.data.fields import Columns, Record, pick_fields
from cortex.data.spreadsheets import parse_table
from cortex.data.text import looks_like_json, parse_json, read_text
from cortex.errors import CortexError

_ID = ("imageid", "imgid", "pairid", "uid", "filename", "id", "pair", "image", "file", "name", "key")
_REFERENCE = ("references", "reference", "groundtruth", "gt")
_PREDICTION = ("prediction", "predictedcaption", "pred", "candidates", "candidate", "hypothesis", "output")
_CAPTION = ("caption", "captions", "sentences", "sentence", "sents", "text")

PREDICTION_COLUMNS: Columns = {"id": _ID, "caption": (*_PREDICTION, *_CAPTION), "leak": ("leak",)}
REFERENCE_COLUMNS: Columns = {
    "id": ("filename", *_ID),
    "caption": (*_REFERENCE, *_CAPTION),
    "before": ("before", "beforeimage", "imagebefore", "beforepath", "img0"),
    "after": ("after", "afterimage", "imageafter", "afterpath", "img1"),
    "type": ("changetype", "type"),
    "changed": ("changeflag",),
    "split": ("split",),
}
_WRAPPERS = ("annotations", "predictions", "results", "images", "pairs", "data")


def read_records(path: Path, columns: Columns, required: Collection[str] = ("id", "caption")) -> list[Record]:
    """Records under the names of `columns`. Ids are strings, and a caption is a list of strings."""
    text = read_text(path)
    if re.match(r"\s*img_id:", text):
        records = [pick_fields(block, columns) for block in _text_blocks(path, text)]
    elif looks_like_json(path, text):
        records = _from_json(path, parse_json(path, text), columns)
    else:
        records = parse_table(path, text, columns, required)
    if not records:
        raise CortexError(f"{path}: holds an empty list: there are no captions in it.")
    for number, record in enumerate(records, 1):
        if lacking := [name for name in required if record.get(name) is None]:
            raise CortexError(f"{path}: record {number} has no {' and no '.join(lacking)}.")
        if "id" in record:
            if isinstance(record["id"], bool | list | dict):
                raise CortexError(f"{path}: the id of record {number} is neither text nor a number.")
            record["id"] = str(record["id"]).strip()
        record["caption"] = _captions(path, number, record.get("caption"))
    return records


def _from_json(path: Path, value: Any, columns: Columns) -> list[Record]:
    if isinstance(value, dict):
        wrapper = next((key for key in _WRAPPERS if isinstance(value.get(key), list)), None)
        if wrapper and not any(isinstance(item, str) for item in value[wrapper][:1]):
            value = value[wrapper]
        elif len(value) < 50 and len(pick_fields(value, columns)) >= 2:
            value = [value]  # JSON Lines with one line
        else:
            return [{"id": key, "caption": caption} for key, caption in getattr(value, "repeated", value.items())]
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise CortexError(f'{path}: expected records like {{"image_id": "12.png", "caption": "..."}}, or id: caption.')
    return [pick_fields(item, columns) for item in value]


def _captions(path: Path, number: int, value: Any) -> list[str]:
    if type(value) is list and set(map(type, value)) == {str}:
        return value
    items = value if isinstance(value, list) else [] if value is None else [value]
    captions: list[Any] = [item.get("raw", item.get("caption")) if isinstance(item, dict) else item for item in items]
    if not all(isinstance(caption, str) for caption in captions):
        raise CortexError(f"{path}: the caption of record {number} is not text.")
    return captions


def _text_blocks(path: Path, text: str) -> list[Record]:
    """`img_id:`, `candidates:` and `references:` lines, the last two with Python list literals."""
    blocks: list[Record] = []
    for number, line in enumerate(text.split("\n"), 1):
        name, _, value = (part.strip() for part in line.partition(":"))
        if name == "img_id":
            blocks.append({name: value})
        elif line.strip():
            try:
                words = ast.literal_eval(value) if len(value) < 100_000 else None
                blocks[-1][name] = " ".join(words) if name == "candidates" else [str.strip(w) for w in words]  # type: ignore[arg-type, union-attr]
            except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError) as error:
                raise CortexError(f"{path}: line {number} should be a name, a colon and a list of strings.") from error
    return blocks
