"""Rows as labelling tools and fine-tuning toolkits nest them, made flat."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import unquote

from cortex.data.readers.fields import CHAT_NAMES, Record, Records, plain_name
from cortex.plurals import counted

ANSWERERS = ("gpt", "assistant", "model", "bot")
_LOCAL_FILE = re.compile(r"(?:.*/data/local-files/?\?d=|file://(?:/(?=\w:))?)(.+)")
_UPLOADED_FILE = re.compile(r".*/data/upload/\d+/([0-9a-f]{8}-(.+))")


def flattened(rows: list[Record], notes: list[str]) -> Records:
    if rows and isinstance(rows[0].get("data"), dict) and "annotations" in rows[0]:
        return Records(list(map(_label_studio_task, rows)), notes)
    chat = next((name for row in rows[:1] for name in row if plain_name(str(name)) in CHAT_NAMES), None)
    if chat is None or not dicts_in(rows[0][chat]):
        return Records(rows, notes)
    flat, longer = [], 0
    for row in rows:
        turns = dicts_in(row.get(chat))
        answers = [_text_of(turn) for turn in turns if str(turn.get("from", turn.get("role"))).lower() in ANSWERERS]
        longer += len(answers) > 1
        flat.append({**_images_in_chat(turns), **row, chat: answers[:1]})
    if longer:
        notes.append(f"of {counted(longer, 'chat')} with several answers, the first is the caption")
    return Records(flat, notes)


def is_rejected(row: Record) -> bool:
    """A Mechanical Turk batch also holds the work that its requester turned down, online or in the column Reject."""
    status = row.get("AssignmentStatus")
    return status is not None and (status.casefold() == "rejected" or bool(row.get("Reject")))


def local_paths(address: str) -> list[str]:
    """What an image's address may mean on disk. Label Studio serves files, and renames those that are uploaded."""
    if served := _LOCAL_FILE.fullmatch(address):
        return [unquote(served[1])]
    if uploaded := _UPLOADED_FILE.fullmatch(address):
        return [unquote(name) for name in uploaded.groups()]
    return [address]


def _label_studio_task(task: Record) -> Record:
    done = [annotation for annotation in dicts_in(task.get("annotations")) if not annotation.get("was_cancelled")]
    row = {"id": task.get("id"), **(task["data"] if isinstance(task.get("data"), dict) else {})}
    typed: dict[str, list[Any]] = {}
    for result in (result for annotation in done for result in dicts_in(annotation.get("result"))):
        value = result.get("value")
        if result.get("type") == "textarea" and isinstance(value, dict) and isinstance(value.get("text"), list):
            typed.setdefault(str(result.get("from_name")), []).extend(value["text"])
    if len(typed) == 1:  # the only text that was typed is the caption, whatever its box was named
        row["caption"] = next(iter(typed.values()))
    return row | typed


def _text_of(turn: Record) -> str:
    content = turn.get("value", turn.get("content"))
    return content if isinstance(content, str) else " ".join(str(part.get("text") or "") for part in dicts_in(content))


def _images_in_chat(turns: list[Record]) -> Record:
    parts = [part for turn in turns for part in dicts_in(turn.get("content"))]
    images = [part.get("image") or part.get("image_url") or part.get("path") or part.get("url") for part in parts]
    images = [image.get("url") if isinstance(image, dict) else image for image in images if image]
    return {"images": images} if images else {}


def dicts_in(items: object) -> list[Record]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
