"""Where a visitor is. The browser holds this and sends it with each request, so the server trusts none of it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, urlencode

from pydantic import BaseModel, Field, ValidationError

from cortex.analysis.results import Selection
from cortex.errors import CortexError

Text = Annotated[str, Field(max_length=1000)]
Side = Literal["before", "after"]
Fraction = Annotated[float, Field(ge=0, le=1)]
SELECTION = tuple(Selection.__dataclass_fields__)
# What a link restores. The rest is the visitor's own, or not worth keeping.
LINKED = ("page", "dataset", "split", "pair", "systems", "focus", "sentence", "swapped", "tag", "cured", *SELECTION)
PAGE_PARAMETER = "tab"  # Gradio takes "page" in an address for itself


class State(BaseModel):
    page: Literal["compare", "overview", "sources", "about"] = "compare"
    dataset: Text = ""
    split: Text = ""
    systems: Annotated[list[Text], Field(max_length=8)] = []

    type: Text = ""
    objects: Text = ""
    size: Text = ""
    shift: Text = ""
    group: Text = ""
    system: Text = ""
    verdict: Text = ""
    said: Text = ""
    search: Text = ""
    sort: Text = ""
    tag: Text = ""
    cured: Literal["", "yes", "no"] = ""
    offset: Annotated[int, Field(ge=0)] = 0

    pair: Text = ""
    swapped: bool = False
    focus: Text = ""
    sentence: Text = ""
    panel: Text = ""
    uploads: dict[Side, Text] = {}
    edits: dict[Side, Annotated[list[Text], Field(max_length=60)]] = {}
    cover: tuple[Side, Fraction, Fraction, Fraction, Fraction] | None = None

    files: Annotated[list[Text], Field(max_length=8)] = []  # uploaded predictions
    chosen: Annotated[list[Text], Field(max_length=12)] = []  # pairs for a figure or a report

    @classmethod
    def checked(cls, values: object) -> State:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            raise CortexError(f"{' '.join(map(str, fault['loc'][:1])).title()}: {fault['msg']}.") from error

    @classmethod
    def from_link(cls, query: str) -> dict[str, Any]:
        given = parse_qs(query.removeprefix("?")[:10_000])
        given["page"] = given.get(PAGE_PARAMETER, ["compare"])
        blank = cls().model_dump(include=set(LINKED))
        return blank | {
            key: values if key == "systems" else values[0] for key, values in given.items() if key in LINKED
        }

    def with_(self, changes: Mapping[str, Any]) -> State:
        return self.checked({**self.model_dump(), **changes})

    @property
    def selection(self) -> Selection:
        return Selection(**{name: getattr(self, name) for name in SELECTION})

    @property
    def narrowed(self) -> list[str]:
        """The filters in force beyond the change type, in words."""
        names = ("group", "verdict", "said", "objects", "size", "shift", "search", "tag", "cured")
        return [f"{name}: {getattr(self, name)}" for name in names if getattr(self, name)]

    @property
    def link(self) -> str:
        values = self.model_dump(include=set(LINKED), exclude_defaults=True)
        return "?" + urlencode({PAGE_PARAMETER if key == "page" else key: v for key, v in values.items()}, doseq=True)


NO_FILTER: dict[str, Any] = {**dict.fromkeys((*SELECTION, "tag", "cured"), ""), "offset": 0}
FRESH_PAIR: dict[str, Any] = {"swapped": False, "sentence": "", "uploads": {}, "edits": {}, "cover": None}
