"""A file or folder in any shape that the field uses, read as rows under the file's own column names."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from cortex.data.readers import parquet
from cortex.data.readers.fields import FieldRule, Record, Records, is_naming
from cortex.data.readers.spreadsheets import read_spreadsheet
from cortex.data.readers.tool_exports import dicts_in, flattened
from cortex.data.readers.workbooks import is_workbook
from cortex.data.text import JSON_SUFFIXES, decode, parse_json, read_bytes
from cortex.errors import CortexError

WRAPPERS = ("annotations", "predictions", "results", "images", "pairs", "data", "samples", "outputs")
DELIMITED = (".csv", ".tsv")
PAIR_FILE_SUFFIXES = (".txt", ".json")
MAX_COLUMNS = 50  # an object with more keys is one of ids, not a single record
MAX_HEADER_WORDS = 5
MAX_LITERAL = 2**22  # characters of a Python list
_STARTS_WITH_ID = re.compile(r"(\d+(_n)?|\S+\.(png|jpe?g))($|[,;\t|])")
_LABELLED_LINE = re.compile(r"^([A-Za-z_][\w ]{0,30}):(.*)$", re.MULTILINE)


def read_rows(path: Path, rule: FieldRule, required: Collection[str], data: bytes | None = None) -> Records:
    """`data` stands in for the file's bytes."""
    notes: list[str] = []
    if data is None and path.is_dir():
        return Records([_row_of_file(file, rule, notes) for file in pair_files(path)], notes, in_cells=True)
    if parquet.is_parquet(path):
        return flattened(parquet.parquet_rows(path, data, unpack_images="before" in required), notes)
    data = read_bytes(path) if data is None else data
    text, suffix = "" if is_workbook(data) else decode(path, data, notes), path.suffix.lower()
    if re.match(r"\s*img_id:", text):
        return Records(_text_blocks(path, text), notes)
    if text and (suffix in JSON_SUFFIXES or (suffix not in DELIMITED and text.lstrip()[0] in "[{")):
        return flattened(_json_rows(path, parse_json(path, text), rule), notes)
    table = read_spreadsheet(path, partial(_is_header, path, rule, required), data)
    return table or Records(_lines_without_header(path, text, rule, required), notes, in_cells=True)


def pair_files(folder: Path) -> list[Path]:
    """Those of a folder that has one small file for each pair."""
    files = [file for file in sorted(folder.iterdir()) if file.is_file() and not file.name.startswith(".")]
    by_kind = ([file for file in files if file.suffix.lower() == suffix] for suffix in PAIR_FILE_SUFFIXES)
    return max(by_kind, key=len)


def _row_of_file(file: Path, rule: FieldRule, notes: list[str]) -> Record:
    """The file's name is the id. It holds a JSON record, lines such as `pred_caption: ...`, or the caption alone."""
    content = read_bytes(file)
    text = decode(file, content, notes) if content.strip() else ""
    if file.suffix.lower() == ".json" and text:
        record = parse_json(file, text)
        record = {"caption": record} if isinstance(record, str) else record
        if not isinstance(record, dict) or "caption" not in rule.choose(record):
            raise CortexError(f"{file.parent}: {file.name} is not one pair's caption. Name a file, not the folder.")
        return {"id": file.stem, **record}
    labelled = {label.strip(): value.strip() for label, value in _LABELLED_LINE.findall(text)}
    if "caption" in rule.choose(labelled):
        return {"id": file.stem, **labelled}
    return {"id": file.stem, "caption": " ".join(text.split())}


def _lines_without_header(path: Path, text: str, rule: FieldRule, required: Collection[str]) -> list[Record]:
    if not text or path.suffix.lower() in DELIMITED or "before" in required:
        wanted = " and ".join(["id", "caption"] if "caption" in required else required)
        advice = "" if "before" in required else f" Name other columns with --id-field and {rule.caption_flag}."
        start = f" It starts {text.strip()[:60]!r}." if text else ""
        raise CortexError(f"{path}: has no header that names the columns {wanted}.{start}{advice}")
    lines = text.split("\n")[: text.rstrip().count("\n") + 1]
    if all(line.count("\t") == 1 for line in lines):
        return [dict(zip(("id", "caption"), line.split("\t"), strict=True)) for line in lines]
    return [{"caption": line.strip()} for line in lines]


def _is_header(path: Path, rule: FieldRule, required: Collection[str], cells: list[str], lenient: bool) -> bool:
    has_sentence = any(len(cell.split()) > MAX_HEADER_WORDS for cell in cells if cell != rule.caption)
    if (has_sentence and len(cells) < 3) or (cells and _STARTS_WITH_ID.match(cells[0])):
        return False
    if len(cells) == 1 and re.search("[,;\t|]", cells[0]):  # several columns, split at the wrong delimiter
        return False
    found = rule.choose(dict.fromkeys(cells, "")).keys()
    # One column that the user chose is enough. The other is then reported as lacking.
    if any(rule.named_by(name, cells) for name in (rule.caption, rule.before, rule.after)):
        return True
    if (rule.id and "id" in found) or (rule.caption and found & {"id", "caption"}):
        return True
    names_pairs = "id" in found or "before" in found
    may_lack_ids = lenient and (len(cells) > 1 or path.suffix.lower() in (".csv", ".xlsx"))
    return (names_pairs or may_lack_ids) and set(required) <= found


def _json_rows(path: Path, value: Any, rule: FieldRule) -> list[Record]:
    if isinstance(value, dict):
        value = _rows_of_object(value, rule)
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise CortexError(f'{path}: expected records like {{"image_id": "12.png", "caption": "..."}}, or id: caption.')
    return value


def _rows_of_object(value: dict[str, Any], rule: FieldRule) -> list[Any]:
    wrapper = next((key for key in WRAPPERS if isinstance(value.get(key), list)), None)
    is_one_record = wrapper == "images" and len(value) < MAX_COLUMNS and {"before", "caption"} <= {*rule.choose(value)}
    if wrapper and not is_one_record and not any(isinstance(item, str) for item in value[wrapper][:1]):
        return _coco_annotations(value) if wrapper == "annotations" else list(value[wrapper])
    if len(value) < MAX_COLUMNS and len(rule.choose(value)) >= 2:
        return [value]  # JSON Lines with one line
    items = getattr(value, "pairs", value.items())
    return [{**item, "id": key} if isinstance(item, dict) else {"id": key, "caption": item} for key, item in items]


def _coco_annotations(coco: dict[str, Any]) -> list[Any]:
    """Each with the other names that `images` gives its image."""
    names = {
        str(image.get("id")): {f"image {key}": name for key, name in image.items() if key != "id" and is_naming(key)}
        for image in dicts_in(coco.get("images"))
    }
    for annotation in dicts_in(coco["annotations"]):
        if "image_id" in annotation:
            annotation.pop("id", None)  # the annotation's own, which names no image
            annotation.update(names.get(str(annotation["image_id"]), {}))
    return list(coco["annotations"])


def _text_blocks(path: Path, text: str) -> list[Record]:
    """`img_id:`, `candidates:` and `references:` lines, the last two with Python list literals."""
    blocks: list[Record] = []
    for number, line in enumerate(text.split("\n"), 1):
        name, _, value = (part.strip() for part in line.partition(":"))
        if name == "img_id":
            blocks.append({name: value})
        elif line.strip():
            try:
                texts = [str.strip(item) for item in ast.literal_eval(value[:MAX_LITERAL])]
            except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError) as error:
                raise CortexError(f"{path}: line {number} should be a name, a colon and a list of strings.") from error
            blocks[-1][name] = " ".join(texts) if name == "candidates" else texts
    return blocks
