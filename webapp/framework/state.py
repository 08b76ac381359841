"""Where a visitor is, and what they have. The browser sends both with each request, so the server trusts neither."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, urlencode

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cortex.data.identity import PairKey
from cortex.errors import CortexError
from cortex.evaluation.results import Selection
from webapp.catalog.prediction_files import OwnFile, Text

Side = Literal["before", "after"]
Fraction = Annotated[float, Field(ge=0, le=1)]
Cover = tuple[Side, Fraction, Fraction, Fraction, Fraction]  # left, top, right and bottom
SELECTION = tuple(Selection.__dataclass_fields__)
FILTERS = (*SELECTION, "tag", "marked", "cured", "cause", "finding")
PAGE_PARAMETER = "tab"  # Gradio takes "page" in an address for itself
MAX_SYSTEMS = MAX_GROUPS = 8
MAX_FILES = MAX_OWN_PAIRS = 24
MAX_EDITS = MAX_COVERS = 50  # pairs
MAX_STARS = 100
MAX_LINK = 10_000  # characters
TOO_MANY = {
    "systems": f"At most {MAX_SYSTEMS} systems can be chosen at once. Untick one first.",
    "stars": f"At most {MAX_STARS} pairs can be starred. Take a star off first.",
    "files": f"At most {MAX_FILES} prediction files can be open. Remove one under Models and data.",
    "own_pairs": f"At most {MAX_OWN_PAIRS} pairs of your own can be open. Remove one first.",
    "edits": f"Sentences can be edited on at most {MAX_EDITS} pairs. Reset some first.",
    "covers": f"At most {MAX_COVERS} pairs can have a cover. Remove some first.",
    "groups": f"At most {MAX_GROUPS} groups can be compared.",
}


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Star(Frozen):
    key: PairKey
    swapped: bool = False
    sentence: Text = ""


class OwnPair(Frozen):
    id: Text
    images: dict[Side, Text]  # uploads; one may be missing still


class Place(Frozen):
    """What a link restores."""

    page: Literal["compare", "overview", "ratings", "sources", "about"] = "compare"
    dataset: Text = ""
    split: Text = ""
    systems: Annotated[list[Text], Field(max_length=MAX_SYSTEMS)] = []
    groups: Annotated[list[Text], Field(max_length=MAX_GROUPS)] = []  # NAME=PATTERN

    type: Text = ""
    thing: Text = ""
    objects: Text = ""
    size: Text = ""
    hidden: Text = ""
    shift: Text = ""
    group: Text = ""
    system: Text = ""
    verdict: Text = ""
    said: Text = ""
    search: Text = ""
    sort: Text = ""
    tag: Text = ""
    finding: Text = ""
    cause: Text = ""
    marked: Literal["", "starred", "noted"] = ""
    cured: Literal["", "yes", "no"] = ""
    offset: Annotated[int, Field(ge=0)] = 0

    pair: Text = ""
    own: Text = ""  # one of `own_pairs` or a photo example, shown instead of `pair`
    opening: bool = False  # the app chose this pair, and says so
    swapped: bool = False
    focus: Text = ""  # whose sentences are shown
    beside: Text = ""  # whose maps are shown next to those
    outline: bool = False  # the true change is boxed
    map: Text = ""  # whose change map, or whose word
    word: Text = ""
    sentence: Text = ""
    panel: Text = ""
    diagnosis: bool = False  # the true sentences are run, beside any edits
    cover: Cover | None = None
    distractor: Literal["light", "jpeg", "blur", "view"] = "light"
    strength: Annotated[int, Field(ge=0, le=4)] = 0


class State(Place):
    """And what stays the visitor's wherever they go: the browser keeps these for all its tabs."""

    stars: Annotated[list[Star], Field(max_length=MAX_STARS)] = []
    files: Annotated[list[OwnFile], Field(max_length=MAX_FILES)] = []
    own_pairs: Annotated[list[OwnPair], Field(max_length=MAX_OWN_PAIRS)] = []
    edits: Annotated[dict[Text, dict[Side, list[Text]]], Field(max_length=MAX_EDITS)] = {}  # by the images' digests
    covers: Annotated[dict[Text, Cover], Field(max_length=MAX_COVERS)] = {}  # likewise

    @classmethod
    def checked(cls, values: object) -> State:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise CortexError(in_plain_words(error)) from error

    def with_(self, changes: Mapping[str, Any]) -> State:
        return self.checked({**dict(self), **changes})

    @property
    def selection(self) -> Selection:
        return Selection(**{name: getattr(self, name) for name in SELECTION})

    @property
    def filters(self) -> dict[str, str]:
        """Those in force, beyond the change type."""
        values = {name: getattr(self, name) for name in FILTERS if name not in ("type", "system", "sort")}
        return {name: value for name, value in values.items() if value}

    @property
    def link(self) -> str:
        values = self.model_dump(include=set(Place.model_fields), exclude_defaults=True)
        parameters = {PAGE_PARAMETER if name == "page" else name: value for name, value in values.items()}
        return "?" + urlencode(parameters, doseq=True)


BELONGINGS = tuple(name for name in State.model_fields if name not in Place.model_fields)
NO_FILTER: dict[str, Any] = {**dict.fromkeys(FILTERS, ""), "offset": 0}
FRESH_PAIR: dict[str, Any] = {
    name: Place.model_fields[name].default
    for name in ("own", "opening", "swapped", "sentence", "word", "diagnosis", "cover")
}


def place_in(query: str) -> dict[str, Any]:
    given = parse_qs(query.removeprefix("?")[:MAX_LINK])
    given["page"] = given.get(PAGE_PARAMETER, ["compare"])
    place = dict(Place())
    for name in given.keys() & place.keys():
        place[name] = given[name] if name in ("systems", "groups", "cover") else given[name][0]
    return place


def in_plain_words(error: ValidationError) -> str:
    fault = error.errors()[0]
    name = str(fault["loc"][0]) if fault["loc"] else "request"
    if fault["type"] == "too_long" and name in TOO_MANY:
        return TOO_MANY[name]
    if fault["type"] == "string_too_long":
        return f"That text is too long; the limit is {fault['ctx']['max_length']:,} characters."
    return f'"{str(fault["input"])[:40]}" is not a valid value for {name.replace("_", " ")}.'
