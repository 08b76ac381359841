"""Which pairs Overview lists. Compare steps through the same selection."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from cortex.evaluation.probes.names import CAUSES, MAPS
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
    fixed_by_true_text: Literal["", "yes", "no"] = ""
    cured: Literal["", "yes", "no"] = ""  # what links of 0.3.0 call it
    cause: Text = ""
    finding: Text = ""
    offset: Annotated[int, Field(ge=0)] = 0  # of the first row on show
    as_of: Text = ""  # `selection.stamp`, when the filter was set

    @property
    def selection(self) -> Selection:
        return Selection(**{name: getattr(self, name) for name in Selection.__dataclass_fields__})

    @property
    def filters(self) -> dict[str, str]:
        """Those in force, beyond the change type."""
        others = ("type", "system", "sort", "offset", "as_of")
        return {name: value for name, value in self if value and name not in others}

    @property
    def can_hold(self) -> bool:
        """Whether it selects or orders by anything but the change type."""
        return bool(self.filters or self.sort)

    @property
    def probes(self) -> list[str]:
        """Those whose results it needs."""
        return [probe for probe, value in ((MAPS, self.fixed_by_true_text), (CAUSES, self.cause)) if value]


NO_FILTER = dict(Filter())
ABOUT_A_SYSTEM = dict.fromkeys(("system", "verdict", "said", "fixed_by_true_text", "cause"), "")
