"""Files of ids and captions, in every shape that the field uses, read as one list of records."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cortex.data.cleaning import clean_caption, repaired
from cortex.data.dataset import TableText
from cortex.data.fields import FieldRule, Record, UnsureError, is_naming
from cortex.data.spreadsheets import parse_table
from cortex.data.text import MAX_BYTES, decode, looks_like_json, parse_json, read_bytes, too_large
from cortex.errors import CortexError

PREDICTIONS, REFERENCES = FieldRule("predictions"), FieldRule("references")
SENTENCE_COLUMNS = ("sentences_before", "sentences_after")
_WRAPPERS = ("annotations", "predictions", "results", "images", "pairs", "data", "samples", "outputs")


@dataclass
class Records:
    """Rows under our field names. An id is a string, a caption is a list of them, and `names` are the other ids."""

    rows: list[Record] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was chosen or removed


def read_records(
    path: Path, rule: FieldRule = REFERENCES, required: Collection[str] = ("id", "caption"), data: bytes | None = None
) -> Records:
    """`data` stands in for the file's bytes."""
    try:
        raw, in_cells = _raw_rows(path, read_bytes(path) if data is None else data, rule, required)
        records = _under_our_names(raw, rule)
    except UnsureError as error:
        raise CortexError(f"{path}: {error}.") from error
    if not raw:
        raise CortexError(f"{path}: holds an empty list: there are no captions in it.")
    for wanted in filter(None, (rule.caption, rule.id if rule.role == "predictions" else None)):
        if not rule.named_by(wanted, list(raw[0])):
            raise CortexError(f"{path}: has no column {wanted!r}. It has: {', '.join(map(str, raw[0]))}.")
    removed: set[str] = set()
    for number, (record, given) in enumerate(zip(records.rows, raw, strict=True), 1):
        if lacking := [name for name in required if record.get(name) is None]:
            advice = f" Its fields are {', '.join(map(str, list(given)[:12]))}." if lacking[0] not in record else ""
            raise CortexError(f"{path}: record {number} has no {' and no '.join(lacking)}.{advice}")
        if isinstance(record.get("id"), bool | list | dict):
            raise CortexError(f"{path}: the id of record {number} is neither text nor a number.")
        if record.get("id") is not None:
            record["id"] = repaired(str(record["id"]).strip())
        for column in SENTENCE_COLUMNS:
            if column in record:
                record[column] = _table_text(f"{path}: {column} of record {number}", record[column])
        captions = _captions(path, number, record.get("caption"), in_cells)
        if rule.role == "predictions" and not any(" " in part.strip() for part in captions):
            captions = [" ".join(captions)]  # a list of single words is one tokenised caption
        captions = [clean_caption(caption, removed) for caption in captions]
        record["caption"] = list(filter(None, captions)) if in_cells and rule.role == "references" else captions
    records.notes += [f"{name} were removed from its captions" for name in sorted(removed)]
    return records


def _raw_rows(path: Path, data: bytes, rule: FieldRule, required: Collection[str]) -> tuple[list[Record], bool]:
    """Under the file's own names, and whether they are a table's cells."""
    if data.startswith(b"PAR1"):
        return _parquet_rows(path, data), False
    text = decode(path, data)
    if re.match(r"\s*img_id:", text):
        return _text_blocks(path, text), False
    if looks_like_json(path, text):
        return _json_rows(path, parse_json(path, text), rule), False

    def is_header(cells: list[str], first: bool) -> bool:
        if not all(len(cell.split()) <= 5 for cell in cells if rule.caption != cell) and len(cells) < 3:
            return False
        if cells and re.match(r"(\d+(_n)?|\S+\.(png|jpe?g))($|[,;\t|])", cells[0]):  # an id, so this is a row
            return False
        found = rule.choose(dict.fromkeys(cells, "")).keys()
        named = "id" in found or "before" in found or (first and (len(cells) > 1 or path.suffix.lower() == ".csv"))
        chosen = "caption" in found and rule.caption, "id" in found and rule.id  # the other is then reported as lacking
        return (named and set(required) <= found) or any(chosen) or bool(rule.caption and "id" in found)

    if (rows := parse_table(path, text, is_header)) is not None:
        return rows, True
    if path.suffix.lower() in (".csv", ".tsv") or "before" in required:
        wanted = " and ".join(["id", "caption"] if "caption" in required else required)
        raise CortexError(f"{path}: has no header that names the columns {wanted}. It starts {text.strip()[:60]!r}.")
    lines = text.split("\n")[: text.rstrip().count("\n") + 1]
    if all(line.count("\t") == 1 for line in lines):
        return [dict(zip(("id", "caption"), line.split("\t"), strict=True)) for line in lines], True
    return [{"caption": line.strip()} for line in lines], True


def _under_our_names(raw: list[Record], rule: FieldRule) -> Records:
    records, choices = Records(), {}
    for given in raw:
        if (shape := tuple(given)) not in choices:
            choice = rule.choose(given)
            taken = [column for columns in choice.values() for column in columns]
            choices[shape] = choice, [name for name in shape if name not in taken and is_naming(name)]
            if not records.notes and "caption" in choice and not rule.caption and (others := rule.rivals(given, taken)):
                read = " and ".join(map(repr, choice["caption"]))
                records.notes.append(f"its captions were read from {read}, not from {' or '.join(map(repr, others))}")
        choice, other_names = choices[shape]
        record = {name: given[columns[0]] for name, columns in choice.items()}
        if len(choice.get("caption", ())) > 1:
            record["caption"] = [given[column] for column in choice["caption"] if given[column]]
        if other_names:
            record["names"] = {name: given[name] for name in other_names if isinstance(given[name], str | int)}
        if rule.role == "predictions":
            told = given.get("sentences") if isinstance(given.get("sentences"), dict) else None
            record["extras"] = {k: v for k, v in (("maps", given.get("maps")), ("sentences", told)) if v is not None}
        records.rows.append(record)
    return records


def _json_rows(path: Path, value: Any, rule: FieldRule) -> list[Record]:
    if isinstance(value, dict):
        wrapper = next((key for key in _WRAPPERS if isinstance(value.get(key), list)), None)
        if wrapper and not any(isinstance(item, str) for item in value[wrapper][:1]):
            value = _with_images(value) if wrapper == "annotations" else value[wrapper]
        elif len(value) < 50 and len(rule.choose(value)) >= 2:
            value = [value]  # JSON Lines with one line
        else:
            items = getattr(value, "repeated", value.items())
            return [
                {**item, "id": key} if isinstance(item, dict) else {"id": key, "caption": item} for key, item in items
            ]
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise CortexError(f'{path}: expected records like {{"image_id": "12.png", "caption": "..."}}, or id: caption.')
    return value


def _with_images(coco: dict[str, Any]) -> list[Any]:
    """COCO's annotations, each with the other names that `images` gives its image."""

    def dicts(items: object) -> Iterable[Record]:
        return (item for item in items if isinstance(item, dict)) if isinstance(items, list) else ()

    names = {
        str(image.get("id")): {f"image {key}": name for key, name in image.items() if key != "id" and is_naming(key)}
        for image in dicts(coco.get("images"))
    }
    for annotation in dicts(coco["annotations"]):
        if "image_id" in annotation:
            annotation.pop("id", None)  # the annotation's own, which names no image
            annotation.update(names.get(str(annotation["image_id"]), {}))
    return list(coco["annotations"])


def _parquet_rows(path: Path, data: bytes) -> list[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data))
        if (size := sum(file.metadata.row_group(k).total_byte_size for k in range(file.num_row_groups))) > MAX_BYTES:
            raise too_large(path, size, MAX_BYTES)
        rows: list[Record] = file.read().to_pylist()
    except (pyarrow.ArrowException, OSError) as error:
        raise CortexError(f"{path}: is a damaged Parquet file ({error}).") from error
    # An embedded image is known by its path.
    return [{k: v["path"] if isinstance(v, dict) and "path" in v else v for k, v in row.items()} for row in rows]


def _table_text(where: str, value: Any) -> TableText | None:
    value = _list_in_cell(value)
    if value is None or value != value:  # pandas writes NaN for an empty cell
        return None
    if isinstance(value, str):
        return repaired(value).strip() or None
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise CortexError(f"{where} is neither text nor a list of sentences.")
    return tuple(repaired(item).strip() for item in value if item.strip())


def _list_in_cell(value: Any) -> Any:
    """The list that a cell holds, as JSON, Python or NumPy print one. Any other value is left as it is."""
    if not isinstance(value, str) or not re.match(r"""\[\s*(['"].*)?\]$""", value, re.DOTALL):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
        return ast.literal_eval(re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", value))  # NumPy prints no commas
    return value


def _captions(path: Path, number: int, value: Any, in_cells: bool) -> list[str]:
    if in_cells:
        value = _list_in_cell(value)
    if type(value) is list and set(map(type, value)) == {str}:
        return value
    items = value if isinstance(value, list) else [] if value is None else [value]
    captions: list[Any] = [item.get("raw", item.get("caption")) if isinstance(item, dict) else item for item in items]
    captions = [" ".join(map(str, item)) if isinstance(item, list) else item for item in captions]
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
