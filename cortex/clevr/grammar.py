"""CLEVR-Change's wording: what the caption writer says and the caption parser reads."""

from __future__ import annotations

from cortex.clevr.graph import ATTRIBUTES

SYNONYMS: dict[str, tuple[str, ...]] = {
    "small": ("small", "tiny"),
    "large": ("large", "big"),
    "metal": ("metal", "metallic", "shiny"),
    "rubber": ("rubber", "matte"),
    "cube": ("cube", "block"),
    "sphere": ("sphere", "ball"),
}
ANY_SHAPE = ("thing", "object")
RELATION_PHRASES: dict[str, tuple[str, ...]] = {
    "left": ("left of", "to the left of", "on the left side of"),
    "right": ("right of", "to the right of", "on the right side of"),
    "front": ("in front of",),
    "behind": ("behind",),
}
BECAME = ("changed to", "turned", "became")
CHANGE_PHRASES: dict[str, tuple[str, ...]] = {
    "color": BECAME,
    "material": BECAME,
    "add": ("has appeared", "has been added", "has been newly placed"),
    "drop": ("has disappeared", "is missing", "is gone", "is no longer there"),
    "move": ("moved", "changed its location", "is in a different location"),
}
NO_CHANGE_CAPTIONS = (
    "no change was made",
    "there is no change",
    "there is no difference",
    "no change has occurred",
    "nothing has changed",
    "nothing was modified",
    "the scene remains the same",
    "the scene is the same as before",
    "the two scenes seem identical",
)
MAX_WORDS = 22
# Every word that a generated caption can have.
WORDS = sorted(
    {
        word
        for group in (*SYNONYMS.values(), *ATTRIBUTES.values(), *RELATION_PHRASES.values(), *CHANGE_PHRASES.values())
        for word in " ".join([*group, *ANY_SHAPE, *NO_CHANGE_CAPTIONS, "that is was"]).split()
    }
)


def synonyms(value: str) -> tuple[str, ...]:
    return SYNONYMS.get(value, (value,))
