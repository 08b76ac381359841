"""Which pairs Overview lists. Compare steps through the same selection."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from cortex.evaluation.results import Selection
from webapp.framework.state import InLink, Text


class Filter(InLink, frozen=True):
    type: Text = ""
    thing: Text = ""
    objects: Text = ""
    hidden: Text = ""
    size: Text = ""
    shift: Text = ""
    group: Text = ""
    system: Text = ""
    verdict: Text = ""
    said: Text = ""
    search: Text = ""
    sort: Text = ""
    tag: Text = ""
    marked: Literal["", "starred", "noted"] = ""
    cured: Literal["", "yes", "no"] = ""
    cause: Text = ""
    finding: Text = ""
    offset: Annotated[int, Field(ge=0)] = 0  # of the first row on show

    @property
    def selection(self) -> Selection:
        return Selection(**{name: getattr(self, name) for name in Selection.__dataclass_fields__})

    @property
    def filters(self) -> dict[str, str]:
        """Those in force, beyond the change type."""
        return {name: value for name, value in self if value and name not in ("type", "system", "sort", "offset")}


NO_FILTER = dict(Filter())
ABOUT_A_SYSTEM = dict.fromkeys(("group", "system", "verdict", "said", "cured", "cause", "finding", "sort"), "")
