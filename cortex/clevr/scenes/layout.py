"""Seeded scenes by CLEVR's placement rules, each with a changed view and an unchanged one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cortex.clevr.captions import can_describe
from cortex.clevr.graph import ATTRIBUTES, PairGraph, Scene, SceneObject, Vector
from cortex.clevr.scenes.render import with_visibility
from cortex.data.changes import NO_CHANGE

CAMERA = (7.48, -6.51, 5.34)
CAMERA_JITTER = 2.0  # for the before view, and again from there for each second view
RIGHT, BEHIND = (0.656, 0.754), (-0.754, 0.656)
MIN_OBJECTS, MAX_OBJECTS = 3, 10
MIN_PIXELS = 200  # of every object in the before view, and of the changed object in the after view
MIN_MOVE = 1.5  # a shorter move cannot be told from the camera's own shift


def draw_pairs(rng: np.random.Generator, change: str, lookalike: bool = False) -> tuple[PairGraph, PairGraph]:
    """A changed pair and its no-change twin, which share their before view.

    With `lookalike`, another object has all the attributes of the changed one.
    """
    count = int(rng.integers(MIN_OBJECTS + (change == "drop"), MAX_OBJECTS + (change != "add")))
    while True:
        objects = _place_objects(rng, count, twins=lookalike and change != "add")
        if objects is None:
            continue
        before = with_visibility(Scene(objects, _jitter(rng, CAMERA)))
        if any(item.pixels < MIN_PIXELS for item in before.objects):
            continue
        index = count if change == "add" else 0 if lookalike else int(rng.integers(count))
        changed = _apply(rng, objects, change, index, objects[0] if lookalike else None)
        if changed is None:
            continue
        pair = PairGraph(before, with_visibility(Scene(changed, _jitter(rng, before.camera))), change, index)
        result = pair.changed("after")
        if (result is None or result.pixels >= MIN_PIXELS) and can_describe(pair):
            return pair, PairGraph(before, with_visibility(Scene(objects, _jitter(rng, before.camera))), NO_CHANGE)


def draw_crowd(rng: np.random.Generator) -> Scene:
    """One view of many objects, from a camera anywhere between CLEVR's and a second view's. Some may be hidden."""
    while (objects := _place_objects(rng, int(rng.integers(6, MAX_OBJECTS + 1)))) is None:
        pass
    spread = rng.choice([0.25, 1.0, 1.0, 1.5])
    x, y, z = (axis + float(spread * rng.uniform(-CAMERA_JITTER, CAMERA_JITTER)) for axis in CAMERA)
    return with_visibility(Scene(objects, (x, y, z)))


def _jitter(rng: np.random.Generator, camera: Vector) -> Vector:
    x, y, z = (round(axis + float(rng.uniform(-CAMERA_JITTER, CAMERA_JITTER)), 3) for axis in camera)
    return x, y, z


def _choose(rng: np.random.Generator, values: Sequence[str]) -> str:
    return values[int(rng.integers(len(values)))]


def _new_object(rng: np.random.Generator, like: SceneObject | None = None) -> SceneObject:
    drawn = (_choose(rng, values) for values in ATTRIBUTES.values())
    size, color, material, shape = like.attributes.values() if like else drawn
    return SceneObject(size, color, material, shape, 0.0, 0.0, round(float(rng.uniform(0, 2 * math.pi)), 3))


def _place_objects(rng: np.random.Generator, count: int, twins: bool = False) -> tuple[SceneObject, ...] | None:
    """With `twins`, the first two are alike."""
    objects: list[SceneObject] = []
    while len(objects) < count:
        placed = _place(rng, _new_object(rng, objects[0] if twins and len(objects) == 1 else None), objects)
        if placed is None:
            return None
        objects.append(placed)
    return tuple(objects)


def _place(rng: np.random.Generator, item: SceneObject, others: Sequence[SceneObject]) -> SceneObject | None:
    for x, y in rng.uniform(-3, 3, (50, 2)).round(3).tolist():
        if all(_is_clear(x - other.x, y - other.y, item.radius + other.radius) for other in others):
            return replace(item, x=x, y=y)
    return None


def _is_clear(dx: float, dy: float, radii: float) -> bool:
    return math.hypot(dx, dy) >= radii + 0.25 and all(abs(dx * ax + dy * ay) >= 0.4 for ax, ay in (RIGHT, BEHIND))


def _apply(
    rng: np.random.Generator, objects: tuple[SceneObject, ...], change: str, index: int, like: SceneObject | None
) -> tuple[SceneObject, ...] | None:
    others = objects[:index] + objects[index + 1 :]
    if change == "drop":
        return others
    if change == "add":
        new = _place(rng, _new_object(rng, like), others)
    elif change == "move":
        old = objects[index]
        new = _place(rng, old, others)
        if new is not None and math.hypot(new.x - old.x, new.y - old.y) < MIN_MOVE:
            return None
    else:
        value = _choose(rng, [value for value in ATTRIBUTES[change] if value != getattr(objects[index], change)])
        new = replace(objects[index], color=value) if change == "color" else replace(objects[index], material=value)
    return None if new is None else (*objects[:index], new, *objects[index + 1 :])
