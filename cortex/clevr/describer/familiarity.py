"""Tells a CLEVR-like image from anything else: objects on a plain, softly lit grey floor."""

from __future__ import annotations

import numpy as np

# The limits leave a wide margin around generated scenes.
MIN_FLOOR = 0.4  # share of pixels that are smooth and grey
FLOOR_BRIGHTNESS = (75, 165)
MIN_SHADING = 1.5  # a rendered floor is never one flat color


def strangeness(pixels: np.ndarray, objectness: np.ndarray) -> str | None:
    """What is wrong with an image (160, 240, 3) whose kept cells have this objectness, if anything."""
    channels = np.ascontiguousarray(pixels.transpose(2, 0, 1))  # NumPy is ten times slower along a short last axis
    grey = channels.mean(0)
    if grey.std() < 2:
        return "it is blank"
    roughness = np.abs(grey[2:, 2:] - grey[:-2, 2:]) + np.abs(grey[2:, 2:] - grey[2:, :-2])
    floor = (roughness < 5) & (np.ptp(channels, axis=0)[2:, 2:] < 22) & (grey[2:, 2:] > 55) & (grey[2:, 2:] < 200)
    shades = grey[2:, 2:][floor]
    if floor.mean() < MIN_FLOOR or not FLOOR_BRIGHTNESS[0] < np.median(shades) < FLOOR_BRIGHTNESS[1]:
        return "it does not show a plain grey floor"
    if np.subtract(*np.percentile(shades, (85, 15))) < MIN_SHADING:
        return "its background is flat, like a drawing or a screenshot"
    if objectness.max() <= 0.5:
        return "no cube, sphere or cylinder was found in it"
    return None
