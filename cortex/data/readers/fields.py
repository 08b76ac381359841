"""The one rule for finding our fields in a record: by the words in its columns' names."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

Record = dict[str, Any]


@dataclass
class Records:
    rows: list[Record]
    notes: list[str] = field(default_factory=list)  # what was guessed, chosen or left out
    in_cells: bool = False  # the values are a spreadsheet's cells, so a list is text too


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Whole names that decide at once, the strongest first.
ID_NAMES = ("imageid", "imgid", "pairid", "uid", "filename", "id", "pair", "image", "file", "name", "key")
SAID_NAMES = ("prediction", "predictedcaption", "pred", "candidates", "candidate", "hypothesis", "output")
TRUE_NAMES = ("references", "reference", "groundtruth", "gt")
TEXT_NAMES = ("caption", "captions", "sentences", "sentence", "sents", "text")
CHAT_NAMES = ("conversations", "conversation", "messages")
FIXED = {
    "type": ("changetype", "type"),
    "changed": ("changeflag",),
    "split": ("split",),
    "leak": ("leak",),
    "sentences_before": ("sentencesbefore", "beforesentences"),
    "sentences_after": ("sentencesafter", "aftersentences"),
    "box": ("box", "boxes", "changebox"),
    "mask": ("mask", "changemask", "maskpath", "maskfile", "maskfilename", "maskimage"),
}

PREDICTED = re.compile(r"pred\w*|gen|generat\w+|hyps?|hypothes\w+|candidates?|model")
SAID = re.compile(rf"{PREDICTED.pattern}|outputs?|resps?|responses?|completions?")  # these also fit `gt_response`
TRUE = re.compile(r"gts?|refs?|references?|labels?|targets?|truth|groundtruth|gold|true|expected|human")
TEXT = re.compile(r"cap(tion)?s?|sent(ence)?s?|texts?|desc(ription)?s?|answers?|results?")
NAMING = _words("id ids imgid uid name filename fname file path image img images key pair index idx")
ASIDE = _words("prompt question instruction input query score scores length len time prob tokens type count hash")
NOT_A_PAIR = _words("model answer run sentence sent caption user prompt request annotator split type label")
SYSTEM = _words("model system method approach run checkpoint ckpt epoch seed variant experiment llm vlm")
PICTURE = _words("image img file name filename path frame photo picture url disaster event change")
SIDE_WORDS = (
    *(("before", "after"), ("bef", "aft"), ("pre", "post"), ("old", "new"), ("a", "b"), ("0", "1"), ("1", "2")),
    *(("t0", "t1"), ("t1", "t2"), ("first", "second"), ("left", "right"), ("source", "target")),
    *(("input", "edited"), ("original", "edited"), ("source", "edited"), ("input", "output")),
)
PLAIN_SIDES = ("before", "bef", "pre", "t0", "t1")  # these name an image without a word such as `image` beside them
MAX_NAME_WORDS = 4
MTURK_PREFIX = re.compile(r"^(Input|Answer)\.")  # of the columns that are the requester's own


class UnsureError(Exception):
    """Several columns fit equally well. Its message names them, and the flag that decides."""


@dataclass(frozen=True)
class FieldRule:
    role: str  # "predictions" or "references"
    id: str | None = None  # the user's own choices
    caption: str | None = None
    before: str | None = None
    after: str | None = None

    @property
    def for_predictions(self) -> bool:
        return self.role == "predictions"

    @property
    def caption_flag(self) -> str:
        return "--caption-field" if self.for_predictions else "--reference-field"

    def choose(self, record: Mapping[str, Any]) -> dict[str, list[str]]:
        """Our name for each field -> its columns. Only captions may have several, as in caption_1 and caption_2.

        `before` and `after` have the same column where it holds a list of both images.
        """
        columns = [name for name in record if isinstance(name, str) and name]
        if "AssignmentId" in columns and any(map(MTURK_PREFIX.match, columns)):
            columns = list(filter(MTURK_PREFIX.match, columns))
        chosen = {"before": self.named_by(self.before, columns), "after": self.named_by(self.after, columns)}
        sides = _side_columns(columns) | {side: named[:1] for side, named in chosen.items() if named}
        sides = sides if len(sides) == 2 else {}
        found = sides or _column_of_both_images(record, columns)
        free = [name for name in columns if [name] not in found.values()]
        found |= {ours: named[:1] for ours, names in FIXED.items() if (named := _named(free, names))}
        ids = self._ids(record, free, bool(sides))
        texts = [name for name in free if [name] not in (*found.values(), ids) and _may_be_text(record[name], name)]
        captions = self.named_by(self.caption, columns) if self.caption else self._captions(texts)
        if not captions and "before" in found and "instruction" in record:  # as Alpaca's training files have it
            captions = _named(texts, ["output"])
        if _differ(ids) or _differ(captions):
            raise UnsureError(self._questions(ids, captions, texts, names_pairs=bool(ids or "before" in found)))
        return {ours: named for ours, named in (found | {"id": ids[:1], "caption": captions}).items() if named}

    @staticmethod
    def named_by(wanted: str | None, columns: list[str]) -> list[str]:
        if wanted is None:
            return []
        return [wanted] if wanted in columns else _named(columns, [plain_name(wanted)])

    def _ids(self, record: Mapping[str, Any], free: list[str], has_side_columns: bool) -> list[str]:
        """The columns that fit best. The references need not have the column that the user chose."""
        chosen = self.named_by(self.id, [name for name in record if isinstance(name, str)])
        if chosen or (self.id and self.for_predictions):
            return chosen
        single = [name for name in free if not isinstance(record[name], list | dict) or plain_name(name) == "id"]
        named = _named(single, ID_NAMES if self.for_predictions else ("filename", *ID_NAMES))
        if named or has_side_columns:
            return named
        fitting = list(filter(is_naming, single))
        of_images = [name for name in fitting if {"image", "img", "pair", "file", "filename"} & set(words_in(name))]
        return of_images or fitting

    def _captions(self, columns: list[str]) -> list[str]:
        """The first of these groups that has any column."""
        wordy = [name for name in columns if _is_wordy(name) and not self._is_other_sides(name)]
        hinted = [name for name in wordy if _has(name, SAID if self.for_predictions else TRUE)]
        # A lone "label" or "model" is as often a class or a name, so it yields to a plain "caption".
        strong = [name for name in hinted if self.for_predictions and plain_name(name) not in ("model", "gen")]
        groups = (
            _named(columns, SAID_NAMES if self.for_predictions else TRUE_NAMES, numbered=True),
            [name for name in hinted if _has(name, TEXT)],
            strong,
            _named(columns, TEXT_NAMES, numbered=True),
            [] if self.for_predictions else hinted,
            [name for name in wordy if _has(name, TEXT)],
            _named(columns, CHAT_NAMES),
        )
        return next(filter(None, groups), [])

    def _is_other_sides(self, name: str) -> bool:
        if self.for_predictions:
            return _has(name, TRUE)
        return _has(name, PREDICTED if _has(name, TRUE) else SAID)

    def _questions(self, ids: list[str], captions: list[str], texts: list[str], names_pairs: bool) -> str:
        """All at once, also those of a file that holds both predictions and references."""
        choices = [("id", ids, "--id-field"), ("caption", captions, self.caption_flag)]
        other = FieldRule("references" if self.for_predictions else "predictions")
        if other._captions(texts) != captions:
            choices.append((other.role.removesuffix("s"), other._captions(texts), other.caption_flag))
        questions = [
            f"the {what} could be in {' or '.join(map(repr, columns))}. Say which with {flag}"
            for what, columns, flag in choices
            if _differ(columns)
        ]
        if not names_pairs:
            questions.append("no column is named like an id. If one holds the ids, name it with --id-field")
        return ". Also, ".join(questions)


def plain_name(name: str) -> str:
    """`Image ID` and `image_id` are both `imageid`."""
    return re.sub(r"[\W_]+", "", MTURK_PREFIX.sub("", name).lower())


def words_in(name: str) -> list[str]:
    """`modelOutput2` is model, output and 2. `t1` is one word."""
    return re.findall(r"\bt\d\b|[^\W\d]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower())


def is_naming(name: str) -> bool:
    """Whether a column may hold a name for the pair."""
    words = words_in(name)
    return bool(words) and words[-1] in NAMING and not NOT_A_PAIR & set(words)


def names_a_system(name: str) -> bool:
    """Whether a column may say which model wrote a row."""
    words = [word for word in words_in(name) if word not in ("name", "id", "path")]
    return bool(words) and words[-1] in SYSTEM


def may_be_caption(name: str, value: object) -> bool:
    return any(_has(name, pattern) for pattern in (SAID, TRUE, TEXT)) and _is_wordy(name) and _is_text(value)


def is_blank(value: object) -> bool:
    """An empty cell, also as pandas, R and JSON print one."""
    return str(value).strip().lower() in ("", "none", "nan", "null", "na", "n/a")


def image_name(value: Any) -> Any:
    """The Hugging Face libraries write an image as {"bytes": ..., "path": ...}."""
    return value.get("path") if isinstance(value, dict) else value


def _named(columns: list[str], names: Collection[str], numbered: bool = False) -> list[str]:
    digits = "0123456789" if numbered else ""
    groups = ([column for column in columns if plain_name(column).rstrip(digits) == name] for name in names)
    return next(filter(None, groups), [])


def _differ(columns: list[str]) -> bool:
    """In more than a number at the end."""
    return len({plain_name(column).rstrip("0123456789") for column in columns}) > 1


def _side_columns(columns: list[str]) -> dict[str, list[str]]:
    """Two columns that name images, and differ only in a word like before and after."""
    of_images = [name for name in columns if {"image", "img", "frame", "file", "path"} & set(words_in(name))]
    for sides in SIDE_WORDS:
        fitting = columns if sides[0] in PLAIN_SIDES else of_images
        before, after = ([name for name in fitting if _side_word(name) == word] for word in sides)
        if before and after:
            return {"before": before[:1], "after": after[:1]}
    return {}


@lru_cache(maxsize=1024)
def _side_word(name: str) -> str:
    """What is left of a name without its words for a picture."""
    name = MTURK_PREFIX.sub("", name)
    glued = re.fullmatch("(before|after)(?:image|path)|image(before|after)", plain_name(name))
    return glued[1] or glued[2] if glued else " ".join(word for word in words_in(name) if word not in PICTURE)


def _column_of_both_images(record: Mapping[str, Any], columns: list[str]) -> dict[str, list[str]]:
    for name in columns:
        value = record[name]
        is_pair = isinstance(value, list) and len(value) == 2 and all(map(_is_image, value))
        if is_pair and {"image", "images", "img", "imgs", "frames"} & set(words_in(name)):
            return {"before": [name], "after": [name]}
    return {}


def _is_image(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, dict) and value.keys() == {"bytes", "path"})


def _has(name: str, pattern: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(word) for word in words_in(name))


def _is_wordy(name: str) -> bool:
    words = words_in(name)
    return 0 < len(words) <= MAX_NAME_WORDS and words[-1] not in NAMING and not ASIDE & set(words)


def _is_text(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and all(isinstance(v, str | dict | list) for v in value))


def _may_be_text(value: object, name: str) -> bool:
    """A column with one of the usual names counts whatever it holds, so that a wrong value is reported as such."""
    return _is_text(value) or value is None or plain_name(name) in (*SAID_NAMES, *TRUE_NAMES, *TEXT_NAMES)
