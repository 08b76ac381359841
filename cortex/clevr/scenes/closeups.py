"""Close-ups of small objects, most of them partly hidden: what the bundled backbone's second look learns from."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file, save_file
from tqdm import trange

from cortex.clevr.graph import FOCAL_LENGTH, FRAME, Scene, SceneObject
from cortex.clevr.scenes.layout import draw_crowd
from cortex.clevr.scenes.render import render_window
from cortex.files import atomic

WINDOW = 76  # pixels of FRAME; training crops it further, off centre
PER_FILE = 500
SAMPLES = 4
MIN_PIXELS = 110


class Closeups(NamedTuple):
    pixels: np.ndarray  # (N, WINDOW, WINDOW, 3) uint8, centred on the object and black beyond the frame
    marks: np.ndarray  # (N, 2): x and y of the middle of its visible part
    attributes: np.ndarray  # (N, 4) indices


def closeups(folder: Path, count: int, seed: int) -> Closeups:
    """The first `count` close-ups of a seed. They are kept in `folder`, so a rerun renders only what is missing."""
    parts = []
    for number in trange(0, count, PER_FILE, desc="Rendering close-ups", unit_scale=PER_FILE):
        size = min(PER_FILE, count - number)
        path = folder / f"{seed}-{number}-{size}.safetensors"
        if not path.is_file():
            drawn = zip(*islice(_draw(np.random.default_rng([seed, number])), size), strict=True)
            with atomic(path) as scratch:
                save_file(dict(zip(Closeups._fields, map(np.stack, drawn), strict=True)), scratch)
        parts.append(load_file(path))
    return Closeups(*(np.concatenate([part[name] for part in parts]) for name in Closeups._fields))


def _draw(rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    while True:
        scene = draw_crowd(rng)
        for index, item in enumerate(scene.objects):
            if item.pixels < MIN_PIXELS or rng.random() > _interest(scene, item):
                continue
            left, top = (round(axis) - WINDOW // 2 for axis in np.clip(scene.pixel(item), 0, FRAME))
            pixels, ids = render_window(scene, rng, (left, top), WINDOW, SAMPLES)
            rows, cols = np.indices(ids.shape)
            outside = (cols < -left) | (cols >= FRAME[0] - left) | (rows < -top) | (rows >= FRAME[1] - top)
            pixels[outside] = 0
            if len(seen := np.argwhere((ids == index) & ~outside)):
                yield pixels, seen.mean(0, dtype=np.float32)[::-1] + 0.5, np.array(item.attribute_indices)


def _interest(scene: Scene, item: SceneObject) -> float:
    """How often to take an object. Clear ones teach little, and large ones only come up when taken for small."""
    radius = item.radius * FOCAL_LENGTH / np.linalg.norm(np.subtract(scene.camera, (item.x, item.y, item.radius)))
    hidden = item.pixels < {"cube": 4.2, "sphere": 2.4, "cylinder": 3.5}[item.shape] * radius**2
    if item.size == "large":
        return 0.2 if item.pixels < 1200 else 0.004
    return 1.0 if hidden else 0.04 if item.shape == "sphere" else 0.14
