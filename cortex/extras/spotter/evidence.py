"""What the pixels say about one changed region. A namer sees a thing even where there is none, so it is not asked."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np

from cortex.data.images.registration import Aligned, blur, flow_between, grey, size_of, warped
from cortex.extras.spotter.regions import Region, color_difference, grown, lab

SAMPLES = 300  # pixels that stand for a region, or for its surroundings
COARSE = 5  # the step between the pixels of a coarse map
FOREIGN = 12  # Lab units between a color and the colors around it
EXPLAINED = 0.25  # flow explains a region if it leaves less than this share of the difference
SAME_PATCH, PATCH_LEAD = 0.85, 0.25  # correlations: in the other photo, and more than in the patch's own photo
SMALLEST_PATCH, PLAINEST_PATCH = 200, 8  # an area, and a standard deviation in levels of 255
RIM = 4  # of a region: smoothing has spread it over the ground, which does not move with the thing
CHANGED = 4.4  # Lab units

# Lab: the lightness or the hue at which each name ends.
GREYS = {"black": 22, "gray": 78, "white": 101}
HUES = {"pink": 15, "red": 48, "orange": 78, "yellow": 105, "green": 190, "blue": 305, "purple": 335}
GREY_CHROMA, BROWN_LIGHTNESS = 10, 50


class Evidence:
    """Measures regions of one aligned pair. `photo` is 0 for its first photo and 1 for its second."""

    def __init__(self, aligned: Aligned) -> None:
        self.aligned = aligned
        self.colors = [lab(aligned.first), lab(aligned.second)]
        self.greys = [grey(aligned.first).astype(np.float32), grey(aligned.second).astype(np.float32)]
        self.difference = color_difference(aligned)

    def lead(self, region: Region) -> float:
        """The logarithm of how much more the region stands out in the second photo than in the first.

        A thing has an outline, and is unlike what surrounds it. The ground that it uncovers has neither.
        """
        border = grown(region.mask, 2) & ~grown(region.mask, -6)
        saliences = []
        for photo in (0, 1):
            distances = self._distances_to_surroundings(region, photo)
            nearest_tenth = distances[:, : distances.shape[1] // 10 + 1]
            # The offsets keep the ratio of two plain places near 1.
            saliences.append((self._edges[photo][border].mean() + 4) * (nearest_tenth.mean() + 2))
        return float(np.log(saliences[1] / saliences[0]))

    def foreign_share(self, region: Region, photo: int) -> float:
        """How much of the region has colors that its surroundings lack. A few like pixels there do not count."""
        distances = self._distances_to_surroundings(region, photo)
        return float((distances[:, :6].max(1) > FOREIGN).mean())

    def second_stands_out(self, region: Region) -> np.ndarray:
        """(H, W) bool: where in the region the second photo is less like the surroundings than the first."""
        mask, ring = (one[::COARSE, ::COARSE] for one in (region.mask, _ring_around(region)))
        if not ring.any():
            return region.mask
        lead = np.zeros(mask.shape, np.float32)
        for sign, colors in zip((-1, 1), self.colors, strict=True):
            coarse = colors[::COARSE, ::COARSE]
            distances = np.linalg.norm(coarse[mask][:, None] - _sample(coarse[ring]), axis=-1)
            lead[mask] += sign * np.percentile(distances, 25, axis=1)
        return region.mask & (cv2.resize(blur(lead, 2), size_of(region.mask)) > 0)

    def pattern_agreement(self, region: Region) -> float:
        """A correlation. Paint changes the color, and leaves the fine pattern within the outline."""
        inner = grown(region.mask, -3)
        first, second = (pattern[inner if inner.sum() > 50 else region.mask] for pattern in self._patterns)
        return float(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-6))

    def color(self, region: Region, photo: int) -> np.ndarray:
        """Lab, of the half of the region that differs most."""
        first, second = (colors[region.mask] for colors in self.colors)
        gaps = np.linalg.norm(first - second, axis=-1)
        return np.median((first, second)[photo][gaps >= np.median(gaps)], axis=0)

    def flow_explains(self, region: Region) -> bool:
        """Whether its content only slid a little."""
        least = min(difference[region.mask].sum() for difference in self._differences_along_flow)
        return bool(least < EXPLAINED * self.difference[region.mask].sum())

    def found_elsewhere(self, region: Region, photo: int) -> Region | None:
        """Where the other photo shows the same pixels, in a place where this photo does not."""
        left, top, right, bottom = region.box
        inner = grown(region.mask, -RIM)
        if inner.sum() < SMALLEST_PATCH or self.greys[photo][inner].std() < PLAINEST_PATCH:
            return None
        patch = _halved(self.greys[photo][top:bottom, left:right])
        mask = _halved(inner[top:bottom, left:right])

        def correlations(image: np.ndarray) -> np.ndarray:
            found = cv2.matchTemplate(_halved(image), patch, cv2.TM_CCOEFF_NORMED, mask=mask)
            return np.where(np.abs(found) <= 1.001, found, 0)  # on plain ground OpenCV divides by zero

        there, here = correlations(self.greys[1 - photo]), correlations(self.greys[photo])
        candidates = np.where(there - here > PATCH_LEAD, there, 0)
        if candidates.max() < SAME_PATCH:
            return None
        row, column = np.unravel_index(candidates.argmax(), candidates.shape)
        shift = int(2 * row - top), int(2 * column - left)
        target = Region(np.roll(region.mask, shift, axis=(0, 1)), region.weight)
        arrived = (self.difference[target.mask] > CHANGED).mean() > 0.25
        return target if arrived else None

    def _distances_to_surroundings(self, region: Region, photo: int) -> np.ndarray:
        """(inside, around), in Lab units. Each row is sorted."""
        ring = _ring_around(region)
        if not ring.any():
            return np.zeros((1, 1))
        inside, around = (_sample(self.colors[photo][mask]) for mask in (region.mask, ring))
        return np.sort(np.linalg.norm(inside[:, None] - around, axis=-1))

    @cached_property
    def _edges(self) -> list[np.ndarray]:
        gradients = [np.dstack([cv2.Sobel(colors, -1, 1, 0), cv2.Sobel(colors, -1, 0, 1)]) for colors in self.colors]
        return [np.linalg.norm(gradient, axis=-1) for gradient in gradients]

    @cached_property
    def _patterns(self) -> list[np.ndarray]:
        details = [blur(image, 0.8) - blur(image, 2.5) for image in self.greys]
        return [detail / np.sqrt(blur(detail**2, 3) + 2) for detail in details]

    @cached_property
    def _differences_along_flow(self) -> list[np.ndarray]:
        first, second = self.aligned.first, self.aligned.second
        return [
            color_difference(self.aligned._replace(second=warped(second, flow_between(first, second)))),
            color_difference(self.aligned._replace(first=warped(first, flow_between(second, first)))),
        ]


def color_name(color: np.ndarray) -> str:
    """Of a Lab value."""
    lightness, a, b = color
    if np.hypot(a, b) < GREY_CHROMA:
        return next(name for name, limit in GREYS.items() if lightness < limit)
    hue = np.degrees(np.arctan2(b, a)) % 360
    name = next((name for name, limit in HUES.items() if hue < limit), "pink")
    return "brown" if name == "orange" and lightness < BROWN_LIGHTNESS else name


def _ring_around(region: Region) -> np.ndarray:
    return grown(region.mask, 30) & ~grown(region.mask, 5)


def _sample(colors: np.ndarray) -> np.ndarray:
    return colors[:: len(colors) // SAMPLES + 1]


def _halved(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values.astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
