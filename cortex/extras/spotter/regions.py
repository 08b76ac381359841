"""Where two aligned photos differ. Lengths are in the pixels of the aligned photos."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from cortex.data.images.registration import Aligned, blur, size_of

SLACK = 2  # a shift of this length is no difference
SMOOTHING = 3.5  # sigma
GRAINS = 2.5  # in a small photo, a difference is smoothed over this many of its own pixels
MAX_GRAIN = 12
RIM = 8  # along the photo's own edge, the flow has too little to hold on to
BORDER = 3  # along the edge of the shared part, resampling leaves false differences

GAP = 6  # pieces that lie this close to a common point are one region: a thing may match its ground in part
HOLE = 4  # holes of this radius are filled
WEAKEST = 1 / 12  # a region's least weight, as a share of the strongest one's
PART_SHARE = 0.2  # of a region's area; a piece of this size is a thing of its own

Box = tuple[int, int, int, int]  # left, top, right, bottom


class Region(NamedTuple):
    mask: np.ndarray  # (H, W) bool
    weight: float

    @classmethod
    def of(cls, mask: np.ndarray, score: np.ndarray) -> Region:
        return cls(mask, float(np.square(score[mask]).sum()))

    @property
    def box(self) -> Box:
        left, top, width, height = cv2.boundingRect(self.mask.astype(np.uint8))
        return left, top, left + width, top + height

    @property
    def outline(self) -> np.ndarray:
        """(N, 2): its convex hull, in fractions of the image."""
        hull = cv2.convexHull(cv2.findNonZero(self.mask.astype(np.uint8)))
        return (hull.reshape(-1, 2) + 0.5) / size_of(self.mask)


def lab(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(blur(image.astype(np.float32), 1.2) / 255, cv2.COLOR_RGB2Lab)


def grown(mask: np.ndarray, by: int) -> np.ndarray:
    """A negative length shrinks it."""
    operation = cv2.dilate if by > 0 else cv2.erode
    side = 2 * abs(by) + 1
    return operation(mask.astype(np.uint8), np.ones((side, side), np.uint8)) > 0


def color_difference(aligned: Aligned) -> np.ndarray:
    """(H, W), in Lab units: how far each color lies outside the colors near that place in the other photo."""
    grain = min(aligned.grain, MAX_GRAIN)
    side = 2 * max(SLACK, round(grain)) + 1
    near = np.ones((side, side), np.uint8)

    def outside(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        gap = np.maximum(one - cv2.dilate(other, near), cv2.erode(other, near) - one).clip(min=0)
        return np.sqrt(np.einsum("ijk,ijk->ij", gap, gap))

    first, second = lab(aligned.first), lab(aligned.second)
    difference = np.maximum(outside(first, second), outside(second, first))
    trusted = grown(aligned.shared, -BORDER)
    if not aligned.camera.still:
        trusted[:RIM] = trusted[-RIM:] = trusted[:, :RIM] = trusted[:, -RIM:] = False
    return blur(difference * trusted, max(SMOOTHING, GRAINS * grain))


def regions_of(score: np.ndarray, peak: float, edge: float) -> list[Region]:
    """The areas above `edge` that reach `peak` somewhere. The strongest is first."""
    above = score > edge
    _, labels = cv2.connectedComponents(grown(above, GAP).astype(np.uint8))
    regions = []
    for label in np.unique(labels[above & (score > peak)]):
        pieces = above & (labels == label)
        for part in _parts(pieces):
            regions.append(Region.of(grown(grown(part, HOLE), -HOLE), score))
    regions.sort(key=lambda region: -region.weight)
    return [region for region in regions if region.weight > WEAKEST * regions[0].weight]


def _parts(mask: np.ndarray) -> list[np.ndarray]:
    """Large pieces that do not touch are neighbouring changes. Each small piece goes to the nearest."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    large = 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > PART_SHARE * mask.sum())
    if len(large) < 2:
        return [mask]
    distances = [cv2.distanceTransform((labels != piece).astype(np.uint8), cv2.DIST_L2, 3) for piece in large]
    nearest = np.argmin(distances, axis=0)
    return [mask & (nearest == k) for k in range(len(large))]
