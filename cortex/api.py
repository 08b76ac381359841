"""`cortex.compare` and its result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cortex.data.images import ImageSource
from cortex.data.views import Case, View
from cortex.errors import CortexError
from cortex.explanation import Explanation, System, SystemInfo
from cortex.files import DEFAULT_SYSTEMS


@dataclass(repr=False)
class Comparison:
    """What each system made of one pair. `captions`, `sentences`, `warnings` and `to_dict` are public."""

    case: Case
    explanations: dict[str, Explanation]
    infos: dict[str, SystemInfo]

    @classmethod
    def of(cls, case: Case, systems: Mapping[str, System]) -> Comparison:
        explanations = {name: system.explain([case])[0] for name, system in systems.items()}
        return cls(case, explanations, {name: system.info for name, system in systems.items()})

    @property
    def captions(self) -> dict[str, str]:
        return {name: explanation.caption for name, explanation in self.explanations.items()}

    @property
    def sentences(self) -> dict[str, list[str]]:
        """Those of the first system that reads any."""
        return next((e.sentences for e in self.explanations.values() if e.sentences), {"before": [], "after": []})

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for result in self.explanations.values() for warning in result.warnings))

    def to_dict(self) -> dict[str, Any]:
        systems = {name: explanation.to_dict() for name, explanation in self.explanations.items()}
        return {"sentences": self.sentences, "systems": systems, "warnings": self.warnings}

    def __repr__(self) -> str:
        lines = [f"{name}: {caption}" for name, caption in self.captions.items()]
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])

    def _repr_html_(self) -> str:
        from cortex.export.pair_view import PairView
        from cortex.export.report import notebook_html

        return notebook_html(PairView(self.case, self.explanations, self.infos))


def compare(
    before: ImageSource,
    after: ImageSource,
    systems: Sequence[str | Path] | str = DEFAULT_SYSTEMS,
    *,
    device: str | None = None,
) -> Comparison:
    """Caption the change between two images, given as paths or PIL images.

    `systems` are bundled names, checkpoint paths or Hub ids; each stays loaded for later calls. `device` is
    "cpu", "cuda" or "mps", and is chosen for you by default. Bad input raises `CortexError`.
    """
    case = Case(View(before).checked(), View(after).checked())
    specs = [systems] if isinstance(systems, str | Path) else list(systems)
    if not specs:
        raise CortexError("Name at least one system.")
    from cortex.systems.assembly import RunOptions
    from cortex.systems.loading import load_systems

    return Comparison.of(case, load_systems(specs, RunOptions(device=device)))
