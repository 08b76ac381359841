"""A visitor's state is made of parts, which pages and tools declare. The browser sends it with each request."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, TypeVar, cast
from urllib.parse import parse_qs, urlencode

from pydantic import BaseModel, Field, ValidationError

from cortex.errors import CortexError

Text = Annotated[str, Field(max_length=1000)]
PAGE_PARAMETER = "tab"  # Gradio takes "page" in an address for itself
MAX_LINK = 10_000  # characters


class InLink(BaseModel, frozen=True):
    """Each field is a parameter of the page's link, so a reload and Back restore it."""


class InBrowser(BaseModel, frozen=True):
    """Each field is a list or a dict that the browser stores for all its tabs."""


Part = TypeVar("Part", bound=BaseModel)


class State:
    """`state[SomePart]` is that part. Fields are named in links and in storage, so no two parts share a name."""

    def __init__(self, parts: Iterable[BaseModel]) -> None:
        self._parts = {type(part): part for part in parts}
        self.values: dict[str, Any] = {name: value for part in self._parts.values() for name, value in part}

    def __getitem__(self, kind: type[Part]) -> Part:
        return cast(Part, self._parts[kind])

    def names(self, base: type[BaseModel]) -> list[str]:
        return [name for kind in self._parts if issubclass(kind, base) for name in kind.model_fields]

    def with_(self, changes: Mapping[str, Any]) -> State:
        """Every value is checked, since the browser can send anything. Unknown names are ignored."""
        return State(_changed(part, changes) for part in self._parts.values())

    def at(self, link: str) -> State:
        """With the link's values, and the default for each that it leaves out."""
        given = parse_qs(link.removeprefix("?")[:MAX_LINK])
        given["page"] = given.get(PAGE_PARAMETER, [])
        values = {name: value for kind in self._parts if issubclass(kind, InLink) for name, value in kind()}
        for name, default in values.items():
            if given.get(name):
                values[name] = given[name][0] if isinstance(default, str | int) else given[name]
        return self.with_(values)

    @property
    def link(self) -> str:
        parameters = {
            PAGE_PARAMETER if name == "page" else name: value
            for part in self._parts.values()
            if isinstance(part, InLink)
            for name, value in part.model_dump(exclude_defaults=True).items()
        }
        return "?" + urlencode(parameters, doseq=True)

    def to_json(self) -> dict[str, Any]:
        return {name: value for part in self._parts.values() for name, value in part.model_dump(mode="json").items()}


def at_most(count: int, message: str) -> Any:
    """For a list or a dict, as in `Annotated[list[Text], at_most(8, "At most {} systems can be chosen.")]`."""
    return Field(max_length=count, description=message.format(count))


def in_plain_words(error: ValidationError) -> str:
    fault = error.errors()[0]
    name = str(fault["loc"][0]) if fault["loc"] else "request"
    if fault["type"] == "string_too_long":
        return f"That text is too long; the limit is {fault['ctx']['max_length']:,} characters."
    return f'"{str(fault["input"])[:40]}" is not a valid value for {name.replace("_", " ")}.'


def _changed(part: BaseModel, changes: Mapping[str, Any]) -> BaseModel:
    fields = type(part).model_fields
    own = {name: changes[name] for name in fields if name in changes}
    if not own:
        return part
    try:
        return part.model_validate({**dict(part), **own})
    except ValidationError as error:
        fault = error.errors()[0]
        too_many = fault["type"] == "too_long" and fields[str(fault["loc"][0])].description
        raise CortexError(too_many or in_plain_words(error)) from error
