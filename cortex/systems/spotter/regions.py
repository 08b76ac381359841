"""Where two aligned photos differ by more than their own noise."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from cortex.data.alignment import Aligned, blur

FLOOR, CONTRAST = 11.0, 10.0  # a region's least peak: in Lab units, and over the pair's own noise
EDGE = 0.4  # of a region, as a share of that
GAP = 6  # pixels


class Region(NamedTuple):
    mask: np.ndarray  # (H, W) bool
    weight: float

    @property
    def box(self) -> tuple[int, int, int, int]:
        x, y, width, height = cv2.boundingRect(self.mask.astype(np.uint8))
        return x, y, x + width, y + height


def lab(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(blur(image.astype(np.float32), 1.2) / 255, cv2.COLOR_RGB2Lab)


def difference(first: np.ndarray, second: np.ndarray, slack: int = 2) -> np.ndarray:
    """(H, W): how far each color lies outside those within `slack` pixels in the other Lab image, either way."""
    near = np.ones((2 * slack + 1,) * 2, np.uint8)

    def outside(one: np.ndarray, other: np.ndarray) -> np.ndarray:
        gap = np.maximum(np.maximum(one - cv2.dilate(other, near), cv2.erode(other, near) - one), 0)
        return np.sqrt(np.einsum("ijk,ijk->ij", gap, gap))

    return np.maximum(outside(first, second), outside(second, first))


def change_map(aligned: Aligned) -> np.ndarray:
    """(H, W), in Lab units."""
    inside = cv2.erode(aligned.seen.astype(np.uint8), np.ones((7, 7), np.uint8))
    return blur(difference(lab(aligned.before), lab(aligned.after)) * inside, 3.5)


def noise_of(score: np.ndarray, seen: np.ndarray) -> float:
    return float(np.percentile(score[seen], 75))


def standing_out(score: np.ndarray, seen: np.ndarray) -> list[Region]:
    """The strongest first. Pieces that lie close are one region, since a thing may match its ground in part."""
    noise = noise_of(score, seen)
    least = max(FLOOR, CONTRAST * noise, float(score.max()) / 3)
    above = score > max(EDGE * least, 4 * noise)
    count, labels = cv2.connectedComponents(grown(above, GAP).astype(np.uint8))
    regions = []
    for label in np.unique(labels[score > least]) if count > 1 else ():
        mask = grown(grown(above & (labels == label), 4), -4)
        regions.append(Region(mask, float(np.square(score[mask]).sum())))
    regions.sort(key=lambda region: -region.weight)
    return [region for region in regions if region.weight > regions[0].weight / 12]


def grown(mask: np.ndarray, by: int) -> np.ndarray:
    operation = cv2.dilate if by > 0 else cv2.erode
    return operation(mask.astype(np.uint8), np.ones((2 * abs(by) + 1,) * 2, np.uint8)) > 0
