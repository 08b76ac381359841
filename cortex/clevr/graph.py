"""Scene graphs: objects, the camera that sees them, and their spatial relations. Z is up."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from cortex.data.changes import NO_CHANGE

ATTRIBUTES: dict[str, tuple[str, ...]] = {
    "size": ("small", "large"),
    "color": ("gray", "red", "blue", "green", "brown", "purple", "cyan", "yellow"),
    "material": ("rubber", "metal"),
    "shape": ("cube", "sphere", "cylinder"),
}
RELATIONS = ("left", "right", "front", "behind")

FRAME = (480, 320)  # every pixel position in a graph is in this frame
FOCAL_LENGTH = 525.0
RADIUS = {"small": 0.35, "large": 0.7}
VISIBLE_PIXELS = 48  # an object that shows less than this counts as hidden

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class SceneObject:
    size: str
    color: str
    material: str
    shape: str
    x: float
    y: float
    rotation: float = 0.0
    pixels: int = 0  # how much of it this view shows

    @property
    def radius(self) -> float:
        return RADIUS[self.size]

    @property
    def visible(self) -> bool:
        return self.pixels >= VISIBLE_PIXELS

    @property
    def attributes(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in ATTRIBUTES}

    @property
    def attribute_indices(self) -> list[int]:
        return [values.index(getattr(self, name)) for name, values in ATTRIBUTES.items()]

    def fits(self, description: Mapping[str, str]) -> bool:
        return description.items() <= vars(self).items()


@dataclass(frozen=True)
class Scene:
    """One view. The camera is aimed at the origin and has no roll."""

    objects: tuple[SceneObject, ...]
    camera: Vector

    def ground_position(self, item: SceneObject) -> tuple[float, float]:
        """Where the object stands as the viewer would say it: (to the right, away)."""
        cx, cy, _ = self.camera
        reach = math.hypot(cx, cy)
        return (item.y * cx - item.x * cy) / reach, -(item.x * cx + item.y * cy) / reach

    def pixel(self, item: SceneObject) -> tuple[float, float]:
        """The object's centre in FRAME."""
        right, away = self.ground_position(item)
        distance = math.hypot(*self.camera)
        sin = self.camera[2] / distance
        cos = math.sqrt(1 - sin * sin)
        scale = FOCAL_LENGTH / (distance + away * cos - item.radius * sin)
        return FRAME[0] / 2 + scale * right, FRAME[1] / 2 - scale * (away * sin + item.radius * cos)

    def margin(self, item: SceneObject, relation: str, other: SceneObject) -> float:
        """How far `item` is `relation` of `other`; the relation holds when this is positive."""
        cx, cy, _ = self.camera
        dx, dy = item.x - other.x, item.y - other.y
        along = dy * cx - dx * cy if relation in ("left", "right") else -(dx * cx + dy * cy)
        return (along if relation in ("right", "behind") else -along) / math.hypot(cx, cy)

    def matching(self, description: Mapping[str, str]) -> list[SceneObject]:
        return [item for item in self.objects if item.fits(description)]

    def is_related(self, item: SceneObject, relation: str, reference: Mapping[str, str]) -> bool:
        return any(self.margin(item, relation, other) > 0 for other in self.matching(reference))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Scene:
        x, y, z = data["camera"]
        return cls(tuple(SceneObject(**item) for item in data["objects"]), (x, y, z))


@dataclass(frozen=True)
class PairGraph:
    """The truth about one pair. `index` is the changed object's place in the views that hold it."""

    before: Scene
    after: Scene
    change: str
    index: int = -1

    def changed(self, side: str) -> SceneObject | None:
        """The changed object as the "before" or "after" view holds it."""
        if self.change == NO_CHANGE or (self.change, side) in (("add", "before"), ("drop", "after")):
            return None
        return self.view(side).objects[self.index]

    def view(self, side: str) -> Scene:
        return self.before if side == "before" else self.after

    @property
    def subject_side(self) -> str:
        """The view in which a caption describes the changed object."""
        return "after" if self.change == "add" else "before"

    @property
    def subject(self) -> SceneObject | None:
        return self.changed(self.subject_side)

    @property
    def new_value(self) -> str | None:
        return getattr(self.changed("after"), self.change) if self.change in ("color", "material") else None

    @property
    def camera_shift(self) -> float:
        return math.dist(self.before.camera, self.after.camera)

    def counterpart(self, side: str, index: int) -> int | None:
        """Where the other view holds object `index` of this one."""
        if self.change not in ("add", "drop") or index < self.index:
            return index
        if side != self.subject_side:
            return index + 1
        return None if index == self.index else index - 1

    def swapped(self) -> PairGraph:
        change = {"add": "drop", "drop": "add"}.get(self.change, self.change)
        return PairGraph(self.after, self.before, change, self.index)
