"""The one rule for finding our fields in a record: by the words in its columns' names."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

Record = dict[str, Any]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Whole names that decide at once, the strongest first.
ID_NAMES = ("imageid", "imgid", "pairid", "uid", "filename", "id", "pair", "image", "file", "name", "key")
SAID_NAMES = ("prediction", "predictedcaption", "pred", "candidates", "candidate", "hypothesis", "output")
TRUE_NAMES = ("references", "reference", "groundtruth", "gt")
TEXT_NAMES = ("caption", "captions", "sentences", "sentence", "sents", "text")
FIXED = {
    "type": ("changetype", "type"),
    "changed": ("changeflag",),
    "split": ("split",),
    "leak": ("leak",),
    "sentences_before": ("sentencesbefore", "beforesentences"),
    "sentences_after": ("sentencesafter", "aftersentences"),
}

SAID = re.compile(r"pred\w*|gen|generat\w+|hyps?|hypothes\w+|candidates?|outputs?|resps?|responses?|completions?|model")
TRUE = re.compile(r"gts?|refs?|references?|labels?|targets?|truth|groundtruth|gold|true|expected|human")
TEXT = re.compile(r"cap(tion)?s?|sent(ence)?s?|texts?|desc(ription)?s?|answers?|results?")
NAMING = _words("id ids imgid uid name filename fname file path image img images key pair index idx")
ASIDE = _words("prompt question instruction input query score scores length len time prob tokens type count hash")
NOT_A_PAIR = _words("model answer run sentence sent caption user prompt request annotator split type label")
PICTURE = _words("image img file name filename path frame photo picture url disaster event change")
SIDE_WORDS = (
    *(("before", "after"), ("bef", "aft"), ("pre", "post"), ("old", "new"), ("a", "b"), ("0", "1"), ("1", "2")),
    *(("t0", "t1"), ("t1", "t2"), ("first", "second"), ("left", "right"), ("source", "target")),
)


class UnsureError(Exception):
    """Several columns fit equally well."""


@dataclass(frozen=True)
class FieldRule:
    role: str  # "predictions" or "references"
    id: str | None = None  # the user's own choices
    caption: str | None = None

    def choose(self, record: Mapping[str, Any]) -> dict[str, list[str]]:
        """Our name for each field -> its columns. Only captions may have several, as in caption_1 and caption_2."""
        columns = [name for name in record if isinstance(name, str) and name]
        found = _sides(columns)
        free = [name for name in columns if [name] not in found.values()]
        found |= {field: named for field, names in FIXED.items() if (named := _named(free, names)[:1])}
        ids = self.named_by(self.id, columns)
        if ids := ids if self.id and self.role == "predictions" else ids or self._id(free, "before" in found):
            found["id"] = ids[:1]
        texts = [name for name in free if [name] not in found.values() and _may_be_text(record[name], name)]
        if captions := self.named_by(self.caption, columns) if self.caption else self._caption(texts):
            found["caption"] = captions
        return found

    def rivals(self, record: Mapping[str, Any], chosen: Collection[str]) -> list[str]:
        """Other columns that might have been meant as the caption."""
        hinted = (name for name in record if any(_has(name, pattern) for pattern in (SAID, TRUE, TEXT)))
        return [name for name in hinted if name not in chosen and _is_wordy(name) and _is_text(record[name])]

    @staticmethod
    def named_by(wanted: str | None, columns: list[str]) -> list[str]:
        return [] if wanted is None else [n for n in columns if n == wanted] or _named(columns, [plain_name(wanted)])

    def _id(self, columns: list[str], has_images: bool) -> list[str]:
        if named := _named(columns, ("filename", *ID_NAMES) if self.role == "references" else ID_NAMES):
            return named
        fitting = [name for name in columns if is_naming(name)]
        of_images = [name for name in fitting if {"image", "img", "pair", "file", "filename"} & set(words_in(name))]
        return [] if has_images else _only(of_images or fitting, "id", "--id-field")

    def _caption(self, columns: list[str]) -> list[str]:
        said = self.role == "predictions"
        names, own, other = (SAID_NAMES, SAID, TRUE) if said else (TRUE_NAMES, TRUE, SAID)
        wordy = [name for name in columns if _is_wordy(name) and not _has(name, other)]
        hinted = [name for name in wordy if _has(name, own)]
        worded = [name for name in hinted if _has(name, TEXT)]
        flag = "--caption-field" if said else "--reference-field"
        # A lone "label" or "model" is as often a class or a name, so it yields to a plain "caption".
        strong = [name for name in hinted if said and plain_name(name) not in ("model", "gen")]
        return (
            _named(columns, names, numbered=True)
            or _only(worded or strong, "caption", flag)
            or _named(columns, TEXT_NAMES, numbered=True)
            or _only([name for name in hinted if not said], "caption", flag)
            or _only([name for name in wordy if _has(name, TEXT)], "caption", flag)
        )


def plain_name(name: str) -> str:
    """`Image ID` and `image_id` are both `imageid`."""
    return re.sub(r"[\W_]+", "", name.lower())


def words_in(name: str) -> list[str]:
    """`modelOutput2` is model, output and 2. `t1` is one word."""
    return re.findall(r"\bt\d\b|[^\W\d]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower())


def is_naming(name: str) -> bool:
    """Whether a column may hold a name for the pair."""
    words = words_in(name)
    return bool(words) and words[-1] in NAMING and not NOT_A_PAIR & set(words)


def _named(columns: list[str], names: Collection[str], numbered: bool = False) -> list[str]:
    digits = "0123456789" if numbered else ""
    groups = ([column for column in columns if plain_name(column).rstrip(digits) == name] for name in names)
    return next(filter(None, groups), [])


def _only(columns: list[str], field: str, flag: str) -> list[str]:
    if len({plain_name(column).rstrip("0123456789") for column in columns}) > 1:
        raise UnsureError(f"the {field} could be in {' or '.join(map(repr, columns))}. Say which with {flag}")
    return columns


def _sides(columns: list[str]) -> dict[str, list[str]]:
    """Two columns that name images, and differ only in a word like before and after."""
    marks = {name: [word for word in words_in(name) if word not in PICTURE] for name in columns}
    glued = {"beforeimage": "before", "imagebefore": "before", "beforepath": "before"}
    glued |= {name.replace("before", "after"): "after" for name in glued}
    marks |= {name: [glued[plain_name(name)]] for name in columns if plain_name(name) in glued}
    for sides in SIDE_WORDS:
        bare_will_do = sides[0] in ("before", "bef", "pre", "t0", "t1")
        fitting = [n for n in columns if bare_will_do or {"image", "img", "frame", "file", "path"} & set(words_in(n))]
        before, after = ([name for name in fitting if marks[name] == [word]][:1] for word in sides)
        if before and after:
            return {"before": before, "after": after}
    return {}


def _has(name: str, pattern: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(word) for word in words_in(name))


def _is_wordy(name: str) -> bool:
    words = words_in(name)
    return 0 < len(words) <= 4 and words[-1] not in NAMING and not ASIDE & set(words)


def _is_text(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and all(isinstance(v, str | dict | list) for v in value))


def _may_be_text(value: object, name: str) -> bool:
    """A column with one of the usual names counts whatever it holds, so that a wrong value is reported as such."""
    return _is_text(value) or value is None or plain_name(name) in (*SAID_NAMES, *TRUE_NAMES, *TEXT_NAMES)
