"""Files of ids and captions, read as one list of records under our own field names."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from cortex.data.dataset import TableText
from cortex.data.predictions.cleaning import clean_caption, repaired
from cortex.data.readers import fields
from cortex.data.readers.fields import FieldRule, Record, Records, UnsureError
from cortex.data.readers.rows import read_rows
from cortex.errors import CortexError
from cortex.plurals import counted, some

PREDICTIONS, REFERENCES = FieldRule("predictions"), FieldRule("references")
SENTENCE_COLUMNS = ("sentences_before", "sentences_after")
COLUMNS_SHOWN = 12
_PRINTED_LIST = re.compile(r"""\[\s*(['"].*)?\]$|{"text":.*}$""", re.DOTALL)


class _RecordError(Exception):
    """What is wrong with a record, in words that follow its number."""


class ColumnRoles:
    """What the columns are for, in rows that have the same columns as `first`."""

    def __init__(self, first: Record, rule: FieldRule) -> None:
        self.rule, self.columns = rule, rule.choose(first)
        free = [name for name in first if not any(name in used for used in self.columns.values())]
        self.other_ids = list(filter(fields.is_naming, free))
        self.systems = [name for name in free if rule.for_predictions and fields.names_a_system(name)]
        self.rivals = [name for name in free if name not in self.systems and fields.may_be_caption(name, first[name])]

    def note(self) -> str | None:
        if self.rivals and "caption" in self.columns and not self.rule.caption:
            chosen = " and ".join(map(repr, self.columns["caption"]))
            return f"its captions were read from {chosen}, not from {' or '.join(map(repr, self.rivals))}"
        return None

    def renamed(self, given: Record) -> Record:
        record = {name: given[found[0]] for name, found in self.columns.items()}
        if len(self.columns.get("caption", ())) > 1:
            record["caption"] = [given[column] for column in self.columns["caption"] if given[column]]
        if "before" in record:
            images = record["before"], record["after"]
            if self.columns["before"] == self.columns["after"]:  # one column holds a list of both
                listed = record["before"]
                images = tuple(listed) if isinstance(listed, list) and len(listed) == 2 else (None, None)
            record["before"], record["after"] = map(fields.image_name, images)
        record["names"] = {name: given[name] for name in self.other_ids if isinstance(given[name], str | int)}
        if self.rule.for_predictions:
            record["systems"] = {name: repaired(str(given[name])) for name in self.systems}
            record["extras"] = {} if given.get("maps") is None else {"maps": given["maps"]}
            if isinstance(given.get("sentences"), dict):
                record["extras"]["sentences"] = given["sentences"]
        return record


def read_records(
    path: Path, rule: FieldRule = REFERENCES, required: Collection[str] = ("id", "caption"), data: bytes | None = None
) -> Records:
    """An id is a string and a caption is a list of them. `names` are a row's other ids, by column.

    A prediction's `extras` are its maps and sentences, and `systems` the columns that may say which model wrote it.
    `data` stands in for the file's bytes.
    """
    roles: dict[tuple[str, ...], ColumnRoles] = {}  # by a row's columns
    try:
        raw = read_rows(path, rule, required, data)
        for given in raw.rows:
            if tuple(given) not in roles:
                roles[tuple(given)] = ColumnRoles(given, rule)
    except UnsureError as error:
        raise CortexError(f"{path}: {error}.") from error
    if not raw.rows:
        raise CortexError(f"{path}: holds an empty list or table: there are no captions in it.")
    for wanted in (rule.before, rule.after, rule.caption, rule.id if rule.for_predictions else None):
        if wanted and not rule.named_by(wanted, list(raw.rows[0])):
            raise CortexError(f"{path}: has no column {wanted!r}. It has: {', '.join(map(str, raw.rows[0]))}.")
    choices = [note for shape in roles.values() if (note := shape.note())]
    records = Records([roles[tuple(given)].renamed(given) for given in raw.rows], choices[:1])
    if rule.for_predictions:
        _fill_in_missing_answers(records)
    elif any(record.get("caption") for record in records.rows):
        for record in records.rows:
            if "before" in record and _is_null(record.get("caption")):  # nobody has captioned this pair yet
                record["caption"] = []
    removed: set[str] = set()
    for number, (record, given) in enumerate(zip(records.rows, raw.rows, strict=True), 1):
        try:
            _require(record, required, given, rule)
            _tidy(record, rule, raw.in_cells, removed)
        except _RecordError as error:
            raise CortexError(f"{path}: record {number} {error}") from None
    records.notes += [*raw.notes, *(f"{name} were removed from its captions" for name in sorted(removed))]
    return records


def _fill_in_missing_answers(records: Records) -> None:
    """A server writes null for an answer that ran out of tokens. That must not stop the file."""
    missing = [k for k, record in enumerate(records.rows) if "caption" in record and _is_null(record["caption"])]
    if 0 < len(missing) < len(records.rows):
        for k in missing:
            records.rows[k]["caption"] = ""
        names = [str(records.rows[k].get("id") or f"record {k + 1}") for k in missing]
        records.notes.append(f"{counted(len(missing), 'caption is', 'captions are')} null, so empty: {some(names)}")


def _require(record: Record, required: Collection[str], given: Record, rule: FieldRule) -> None:
    lacking = [name for name in required if record.get(name) is None]
    if not lacking:
        return
    message = f"has no {' and no '.join(lacking)}."
    if lacking[0] not in record:
        message += f" Its fields are {', '.join(map(str, list(given)[:COLUMNS_SHOWN]))}."
    if "caption" in lacking and "caption" not in record:
        names_pairs = "id" in record or "before" in record
        message += f" Name the captions' column with {rule.caption_flag}"
        message += "." if names_pairs else ", and the ids' with --id-field."
    raise _RecordError(message)


def _tidy(record: Record, rule: FieldRule, in_cells: bool, removed: set[str]) -> None:
    if isinstance(record.get("id"), bool | list | dict):
        raise _RecordError("has an id that is neither text nor a number.")
    if record.get("id") is not None:
        record["id"] = repaired(str(record["id"]).strip())
    for column in SENTENCE_COLUMNS:
        if column in record:
            record[column] = _table_text(column, record[column])
    captions = _captions(_list_in_cell(record.get("caption")) if in_cells else record.get("caption"))
    if rule.for_predictions and not any(" " in part.strip() for part in captions):
        captions = [" ".join(captions)]  # a list of single words is one tokenised caption
    captions = [clean_caption(caption, removed) for caption in captions]
    record["caption"] = list(filter(None, captions)) if in_cells and not rule.for_predictions else captions


def _is_null(value: object) -> bool:
    return value is None or value != value  # pandas writes NaN for an empty cell


def _table_text(column: str, value: Any) -> TableText | None:
    value = _list_in_cell(value)
    if _is_null(value):
        return None
    if isinstance(value, str):
        return repaired(value).strip() or None
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise _RecordError(f"has {column} that are neither text nor a list of sentences.")
    return tuple(repaired(item).strip() for item in value if item.strip())


def _list_in_cell(value: Any) -> Any:
    """The list that a cell holds, as JSON, Python or NumPy print one. Any other value is left as it is."""
    if not isinstance(value, str) or not _PRINTED_LIST.match(value):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    with suppress(ValueError, SyntaxError, MemoryError, RecursionError):
        return ast.literal_eval(re.sub(r"""(?<=['"])\s+(?=['"])""", ", ", value))  # NumPy prints no commas
    return value


def _captions(value: Any) -> list[str]:
    if value is None:
        return []
    if isinstance(value, dict) and isinstance(value.get("text"), list):  # several answers in Label Studio
        value = value["text"]
    items = value if isinstance(value, list) else [value]
    return [item if isinstance(item, str) else _text_of(item) for item in items]


def _text_of(item: Any) -> str:
    """Of Karpathy's {"raw": ...}, COCO's {"caption": ...}, or a list of tokens."""
    if isinstance(item, dict):
        item = item.get("raw", item.get("caption"))
    if isinstance(item, list):
        item = " ".join(map(str, item))
    if not isinstance(item, str):
        raise _RecordError("has a caption that is not text.")
    return item
