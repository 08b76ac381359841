"""Tells a CLEVR-like image from anything else: objects on a plain, softly lit grey floor."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from cortex.clevr.describer.scene_net import ATTRIBUTE_SIZES, FEATURE_GAIN
from cortex.parts.pixels import INPUT

MIN_FLOOR = 0.4  # share of pixels that are smooth and grey
MIN_SMOOTH = 0.7  # share of pixels, where large objects hide the floor
FLOOR_BRIGHTNESS = (75, 165)
MIN_SHADING = 1.5  # a rendered floor is never one flat color
MAX_STRAY = 0.22  # share of the edges
SURE, MIN_CERTAINTY = 0.7, 0.83  # chances that all four attributes are right: of one object, and on average


def strangeness(pixels: np.ndarray, gains: np.ndarray, reading: Mapping[str, np.ndarray]) -> str | None:
    """What is wrong with an image (160, 240, 3), which the reader saw times `gains`, if anything."""
    channels = np.ascontiguousarray(pixels.transpose(2, 0, 1))  # NumPy is ten times slower along a short last axis
    channels = np.minimum(channels * gains[:, None, None], 255)
    grey = channels.mean(0)
    if grey.std() < 2:
        return "it is blank"
    roughness = np.abs(grey[2:, 2:] - grey[:-2, 2:]) + np.abs(grey[2:, 2:] - grey[2:, :-2])
    floor = (roughness < 5) & (np.ptp(channels, axis=0)[2:, 2:] < 22) & (grey[2:, 2:] > 55) & (grey[2:, 2:] < 200)
    shades, (objects, certainty) = grey[2:, 2:][floor], _how_sure(reading["features"])
    only_objects = objects > 1 and certainty > MIN_CERTAINTY and _stray(roughness > 16, reading) < MAX_STRAY
    if floor.mean() < MIN_FLOOR and only_objects and (roughness < 5).mean() > MIN_SMOOTH:
        return None
    if floor.mean() < MIN_FLOOR or not FLOOR_BRIGHTNESS[0] < np.median(shades) < FLOOR_BRIGHTNESS[1]:
        return "it does not show a plain grey floor"
    if np.subtract(*np.percentile(shades, (85, 15))) < MIN_SHADING:
        return "its background is flat, like a drawing or a screenshot"
    return None if only_objects else "it does not show several cubes, spheres or cylinders, and nothing else"


def _stray(edges: np.ndarray, reading: Mapping[str, np.ndarray]) -> float:
    """The share of the edges that lie on no object. Those lower in the image are nearer, and so larger."""
    found = reading["objectness"] > 0.5
    x, y = (reading["centres"][found] * INPUT).T
    reach = (31 + 0.26 * y) / (2 - reading["attributes"][found, 0])
    rows, columns = np.nonzero(edges)
    far = np.hypot(columns[:, None] + 2 - x, rows[:, None] + 2 - y) > reach
    return float(far.all(1).sum() / max(1, len(rows)))


def _how_sure(features: np.ndarray) -> tuple[int, float]:
    """The objects that are read surely, and the mean certainty. Other things are found too, but read in doubt."""
    there, *attributes, _ = np.split(features / FEATURE_GAIN, np.cumsum([1, *ATTRIBUTE_SIZES]), axis=1)
    there = there[:, 0] + 1e-9
    chances = there * np.prod([part.max(1) / there for part in attributes], 0)
    return int((chances > SURE).sum()), float(chances.sum() / there.sum())
