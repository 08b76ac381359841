"""From a scene graph to pixels, with CLEVR's lamps and materials (facebookresearch/clevr-dataset-gen)."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from PIL import Image

from cortex.clevr.graph import ATTRIBUTES, FOCAL_LENGTH, FRAME, Scene, Vector
from cortex.clevr.scenes import tracer

REFLECTANCE = {
    "gray": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
}
BEVEL = {"cube": 0.18, "cylinder": 0.05}
# Position, side, strength and color of the key, fill and back lamps.
LAMPS = (
    ((6.45, -2.91, 4.26), 0.5, 100, (1.0, 0.93, 0.82)),
    ((-4.67, -4.01, 3.01), 0.5, 30, (0.76, 0.82, 1.0)),
    ((-1.17, 2.65, 5.82), 1.0, 50, (1.0, 1.0, 1.0)),
)
# The sun is a lamp 1,000 units away: 0.2 rad wide, with irradiance 0.45.
SUN = (np.array([410.0, -190.0, 890.0]), 200.0, np.full(3, 0.45e6))
SRGB = np.round(
    255 * np.where((_linear := np.linspace(0, 1, 4096)) < 0.0031, 12.92 * _linear, 1.055 * _linear ** (1 / 2.4) - 0.055)
).astype(np.uint8)


def render(scene: Scene, rng: np.random.Generator, width: int = FRAME[0], samples: int = 8) -> Image.Image:
    """Draw one view. `rng` moves the lamps and varies the materials a little, so that models learn neither."""
    objects, lamps = _varied(scene, rng)
    height = round(width * FRAME[1] / FRAME[0])
    return Image.fromarray(_draw(scene, objects, lamps, _lens(width), (width, height), samples, crisp=False)[0])


def render_window(
    scene: Scene, rng: np.random.Generator, corner: tuple[int, int], side: int, samples: int
) -> tuple[np.ndarray, np.ndarray]:
    """A square of FRAME: pixels (side, side, 3) and the object at each (side, side).

    Seen this closely, Blender's rubber is darker and flatter than ours, with paler edges. The variation covers both.
    """
    objects, lamps = _varied(scene, rng)
    rubber = objects[:, tracer.METAL] == 0
    objects[rubber, tracer.RED : tracer.BLUE + 1] *= rng.uniform(0.65, 1.05)
    objects[rubber, tracer.BOUNCE] *= rng.uniform(0.9, 1.5)
    objects[:, tracer.VELVET] = rng.uniform(0, 0.8)
    focal, x, y = _lens(FRAME[0])
    lens = focal, x - corner[0], y - corner[1]
    return _draw(scene, objects, lamps, lens, (side, side), samples, crisp=rng.random() < 0.75)


def object_mask(scene: Scene) -> np.ndarray:
    """(80, 120): the object on every fourth row and column of FRAME, or -1."""
    width, height = FRAME[0] // 4, FRAME[1] // 4
    return np.asarray(tracer.object_ids(_object_table(scene), scene.camera, _lens(width), width, height))


def with_visibility(scene: Scene) -> Scene:
    """The scene with each object's visible area filled in."""
    ids = object_mask(scene)
    areas = 16 * np.bincount(ids[ids >= 0], minlength=len(scene.objects))
    objects = (replace(item, pixels=int(area)) for item, area in zip(scene.objects, areas, strict=True))
    return replace(scene, objects=tuple(objects))


def _lamp(centre: np.ndarray, side: float, intensity: np.ndarray) -> np.ndarray:
    """A square that faces the origin."""
    axis = centre / np.linalg.norm(centre)
    across = np.array([-axis[1], axis[0], 0.0]) / math.hypot(axis[0], axis[1])
    return np.array([centre, axis, side * across, side * np.cross(axis, across), intensity])


def _varied(scene: Scene, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The tracer's tables of objects and lamps."""
    objects = _object_table(scene)
    objects[:, tracer.RED : tracer.BLUE + 1] *= rng.uniform(0.9, 1.1, (len(objects), 3))
    objects[:, [tracer.GLOSS, tracer.BOUNCE]] = rng.uniform(0.7, 1.3, (len(objects), 2))
    objects[objects[:, tracer.SHAPE] != tracer.SPHERE, tracer.BEVEL] *= rng.uniform(0.75, 1.25)
    lamps = [
        _lamp(position + rng.uniform(-1.3, 1.3, 3), side, np.array(color) * strength / 4 * rng.uniform(0.75, 1.25))
        for position, side, strength, color in LAMPS
    ]
    return objects, np.array([*lamps, _lamp(*SUN)])


def _lens(width: int) -> Vector:
    zoom = width / FRAME[0]
    return FOCAL_LENGTH * zoom, width / 2, round(FRAME[1] * zoom) / 2


def _draw(
    scene: Scene, objects: np.ndarray, lamps: np.ndarray, lens: Vector, size: tuple[int, int], samples: int, crisp: bool
) -> tuple[np.ndarray, np.ndarray]:
    ids = tracer.object_ids(objects, scene.camera, lens, *size)
    linear = tracer.trace(objects, lamps, scene.camera, lens, ids, _sample_pattern(samples), crisp)
    return SRGB[(np.minimum(linear, 1) * 4095).astype(np.int16)], ids


def _object_table(scene: Scene) -> np.ndarray:
    rows = [
        (
            *(item.x, item.y, item.radius, math.cos(item.rotation), math.sin(item.rotation)),
            *(ATTRIBUTES["shape"].index(item.shape), item.material == "metal"),
            *(channel / 255 for channel in REFLECTANCE[item.color]),
            *(BEVEL.get(item.shape, 1.0) * item.radius, 1.0, 1.0, 0.0),
        )
        for item in scene.objects
    ]
    return np.array(rows, np.float64).reshape(-1, 14)


def _sample_pattern(samples: int) -> np.ndarray:
    """(samples, 4) evenly spread, centred offsets: the additive recurrence of the 4-D golden ratio."""
    order = np.argsort(np.argsort(np.arange(1, samples + 1)[:, None] / 1.1673 ** np.arange(1, 5) % 1, 0), 0)
    order[:, 0] = np.arange(samples)
    order[:, 1] = np.argsort(np.argsort((np.arange(samples) * 0.618 + 0.3) % 1))
    return ((order + 0.5) / samples - 0.5) * (1.15, 1.15, 1.0, 1.0)
