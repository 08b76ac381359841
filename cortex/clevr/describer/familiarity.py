"""The out-of-distribution check: tells objects on a plain, softly lit gray floor from any other image.

The limits were set on CLEVR images and on photos. Brightness is from 0 to 255.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from cortex.clevr.describer.scene_net import ATTRIBUTE_SIZES, FEATURE_GAIN
from cortex.encoders.pixels import INPUT

BLANK_BELOW = 2  # the standard deviation of brightness
GRADIENT_STEP = 2  # pixels between the two that a gradient compares
SMOOTH_BELOW, EDGE_ABOVE = 5, 16  # of that gradient
GRAY_BELOW = 22  # between a pixel's brightest and darkest channel
FLOOR_PIXEL_BRIGHTNESS = (55, 200)  # in shadow, and in full light
FLOOR_BRIGHTNESS = (75, 165)  # of the floor's median
MIN_FLOOR = 0.4  # share of pixels that are smooth and gray
MIN_SMOOTH = 0.7  # share of pixels, where large objects hide the floor
SHADING_PERCENTILES = (15, 85)
MIN_SHADING = 1.5  # between those; a rendered floor is never one flat color
MAX_STRAY_EDGES = 0.22  # share of the edges that lie on no object
MAX_PATTERN = 0.24  # share of the pixels between the objects that are not smooth, as on a tablecloth
LARGE_RADIUS, RADIUS_PER_ROW = 31, 0.26  # pixels around a large object; one lower in the image is nearer
SURE, MIN_CERTAINTY = 0.7, 0.83  # probabilities that all four attributes are right: of one object, and on average


def out_of_distribution(pixels: np.ndarray, gains: np.ndarray, reading: Mapping[str, np.ndarray]) -> str | None:
    """How an image (160, 240, 3), which the describer saw times `gains`, differs from a CLEVR scene, if it does."""
    channels = np.ascontiguousarray(pixels.transpose(2, 0, 1))  # NumPy is ten times slower along a short last axis
    channels = np.minimum(channels * gains[:, None, None], 255)
    whole = channels.mean(0)
    if whole.std() < BLANK_BELOW:
        return "it is blank"

    step = GRADIENT_STEP
    brightness = whole[step:, step:]
    gradient = np.abs(brightness - whole[:-step, step:]) + np.abs(brightness - whole[step:, :-step])
    smooth = gradient < SMOOTH_BELOW
    gray = np.ptp(channels, axis=0)[step:, step:] < GRAY_BELOW
    floor = smooth & gray & (brightness > FLOOR_PIXEL_BRIGHTNESS[0]) & (brightness < FLOOR_PIXEL_BRIGHTNESS[1])
    off_objects = _off_objects(gradient.shape, reading)
    edges = gradient > EDGE_ABOVE
    has_stray_edges = (edges & off_objects).sum() > MAX_STRAY_EDGES * edges.sum()
    has_pattern = (~smooth & off_objects).sum() > MAX_PATTERN * off_objects.sum()
    only_objects = _reads_objects_surely(reading) and not has_stray_edges and not has_pattern

    little_floor = floor.mean() < MIN_FLOOR
    if little_floor and only_objects and smooth.mean() > MIN_SMOOTH:
        return None
    if little_floor or not FLOOR_BRIGHTNESS[0] < np.median(brightness[floor]) < FLOOR_BRIGHTNESS[1]:
        return "it does not show a plain grey floor"
    dark, bright = np.percentile(brightness[floor], SHADING_PERCENTILES)
    if bright - dark < MIN_SHADING:
        return "its background is flat, like a drawing or a screenshot"
    return None if only_objects else "it does not show several cubes, spheres or cylinders, and nothing else"


def _off_objects(shape: tuple[int, ...], reading: Mapping[str, np.ndarray]) -> np.ndarray:
    """(H, W) bool, for the gradient's pixels."""
    found = reading["objectness"] > 0.5
    x, y = (reading["centres"][found] * INPUT).T
    is_large = reading["attributes"][found, 0] == 1
    radius = (LARGE_RADIUS + RADIUS_PER_ROW * y) * np.where(is_large, 1, 0.5)
    rows, columns = (np.arange(side, dtype=np.float32) + GRADIENT_STEP for side in shape)
    down, across = (rows - y[:, None]) ** 2, (columns - x[:, None]) ** 2  # (objects, H) and (objects, W)
    return np.all(down[:, :, None] + across[:, None] > radius[:, None, None] ** 2, axis=0)


def _reads_objects_surely(reading: Mapping[str, np.ndarray]) -> bool:
    """The describer finds other things too, but it is unsure of their attributes."""
    probabilities = reading["features"] / FEATURE_GAIN
    objectness, *attributes, _ = np.split(probabilities, np.cumsum([1, *ATTRIBUTE_SIZES]), axis=1)
    objectness = objectness[:, 0] + 1e-9
    all_right = objectness * np.prod([values.max(1) / objectness for values in attributes], 0)
    return bool((all_right > SURE).sum() > 1 and all_right.sum() / objectness.sum() > MIN_CERTAINTY)
