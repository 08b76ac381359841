"""What each system is called, and what it is there for. A system that ships is named here and nowhere else."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from cortex.extensions import extension
from cortex.files import bundled

if TYPE_CHECKING:
    from cortex.explanation import SystemInfo

AUTHORS_PROTOCOL = "+authors-protocol"
OTHER_DETECTORS, CONTROLS = "SCORER and SMART", "Controls"


class SystemName(NamedTuple):
    title: str
    role: str = ""  # in a few words
    at_opening: bool = False  # the app opens with it
    group: str = ""  # the heading under which the menu folds it away


# In the order of the menus.
KNOWN_SYSTEMS = {
    "cortex": SystemName("CORTEX", "the paper's model", at_opening=True),
    "dirl": SystemName("DIRL", "the same, without text", at_opening=True),
    **{name: SystemName(**fields) for name, fields in extension("names", "extras").items()},
    "cortex-scorer": SystemName("CORTEX (SCORER)", "SCORER with text", group=OTHER_DETECTORS),
    "scorer": SystemName("SCORER", "no text", group=OTHER_DETECTORS),
    "cortex-smart": SystemName("CORTEX (SMART)", "SMART with text", group=OTHER_DETECTORS),
    "smart": SystemName("SMART", "no text", group=OTHER_DETECTORS),
    "cortex-plain": SystemName("CORTEX (plain)", "the paper's losses alone", group=CONTROLS),
    "dirl-objects": SystemName("DIRL (objects)", "no text, object features", group=CONTROLS),
    "vlm": SystemName("VLM"),
}
DEFAULT_SYSTEMS = ("cortex", "dirl")
OPENING_SYSTEMS = tuple(name for name, known in KNOWN_SYSTEMS.items() if known.at_opening)
MAP_CONTROL = "cortex-plain"  # nothing taught its maps where to point


def bundled_systems() -> list[str]:
    """The folders of `checkpoints` that have a model card."""
    present = {card.parent.name for card in bundled("checkpoints").glob("*/README.md")}
    return [name for name in KNOWN_SYSTEMS if name in present] + sorted(present - KNOWN_SYSTEMS.keys())


def system_title(name: str) -> str:
    if name in KNOWN_SYSTEMS:
        return KNOWN_SYSTEMS[name].title
    return name.replace(AUTHORS_PROTOCOL, " (authors' protocol)")


def role_of(name: str, info: SystemInfo | None = None) -> str:
    """What a system says of itself comes first, since a user's own may have the name of one of ours."""
    if info and info.role:
        return info.role
    if name in KNOWN_SYSTEMS:
        return KNOWN_SYSTEMS[name].role
    return f"trained on {info.trained_on}" if info and info.trained_on else ""


def size_notes(systems: Mapping[str, SystemInfo]) -> list[str]:
    """What must stand beside the results of bundled systems."""
    titles = [system_title(name) for name, info in systems.items() if info.bundled]
    if not titles:
        return []
    return [f"{', '.join(titles)}: small bundled models, trained on generated scenes. They are not the paper's."]
