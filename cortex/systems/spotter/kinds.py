"""What kind of change a region is. A VLM names a thing even where there is none, so the pixels decide this."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from cortex.data.alignment import Aligned, along, blur, flow_between, grey
from cortex.systems.spotter.regions import EDGE, FLOOR, Region, change_map, grown, lab

SAME_PATTERN, SAME_THING = 0.35, 0.85  # correlations
PLAIN_LEAD = 1.0  # the logarithm of how much more a thing stands out than the ground that it hides
# Lab: lightness, chroma, and the hue at which each name ends.
GREYS = {"black": 22, "gray": 78, "white": 101}
HUES = {"pink": 15, "red": 48, "orange": 78, "yellow": 105, "green": 190, "blue": 305, "purple": 335}


class Kind(NamedTuple):
    change: str  # add, drop, color, move or other
    holder: int  # the image that shows the thing: 0 before, 1 after
    color: str = ""  # the new one
    shift: tuple[int, int] = (0, 0)  # from where it is in that image to where it is in the other
    plain: bool = False  # parallax would hardly look like this


class Evidence(NamedTuple):
    """What is worked out once for a pair. Each list holds the before image's, then the after image's."""

    colors: list[np.ndarray]  # (H, W, 3) Lab
    greys: list[np.ndarray]  # (H, W)
    score: np.ndarray  # (H, W): how much they differ
    unexplained: list[np.ndarray]  # (H, W): the same, once fine flow has bent the other image onto this one

    @classmethod
    def of(cls, aligned: Aligned, score: np.ndarray, flow: np.ndarray) -> Evidence:
        images = before, after = aligned.before, aligned.after
        bent = [
            aligned._replace(after=along(after, flow)),
            aligned._replace(before=along(before, flow_between(after, before))),
        ]
        greys = [grey(image).astype(np.float32) for image in images]
        return cls(list(map(lab, images)), greys, score, list(map(change_map, bent)))


def kind_of(region: Region, evidence: Evidence) -> Kind:
    (colors, greys, score, unexplained), mask = evidence, region.mask
    lead = float(np.log(_standing_out(colors[1], region) / _standing_out(colors[0], region)))
    holder, plain = int(lead > 0), abs(lead) > PLAIN_LEAD
    if (agreement := _pattern_agreement(greys, mask)) > SAME_PATTERN and abs(lead) < 2 * PLAIN_LEAD:
        gaps = np.linalg.norm(colors[0][mask] - colors[1][mask], axis=-1)
        old, new = (color_name(one[mask][gaps >= np.median(gaps)]) for one in colors)
        return Kind("color", 0, new if new != old else "", plain=agreement > 2 * SAME_PATTERN)
    if min(left[mask].sum() for left in unexplained) < 0.4 * score[mask].sum() and abs(lead) < PLAIN_LEAD / 2:
        return Kind("move", holder)
    if shift := _found_elsewhere(greys[holder], greys[1 - holder], region, score > EDGE * FLOOR):
        return Kind("move", holder, shift=shift)
    return Kind("other" if abs(lead) < PLAIN_LEAD / 10 else ("drop", "add")[holder], holder, plain=plain)


def color_name(colors: np.ndarray) -> str:
    """Of Lab values (N, 3)."""
    lightness, a, b = np.median(colors, axis=0)
    if np.hypot(a, b) < 10:
        return next(name for name, limit in GREYS.items() if lightness < limit)
    name = next((name for name, limit in HUES.items() if np.degrees(np.arctan2(b, a)) % 360 < limit), "pink")
    return "brown" if name == "orange" and lightness < 50 else name


def _pattern_agreement(greys: list[np.ndarray], mask: np.ndarray) -> float:
    """Paint changes the level, and leaves the fine pattern within the outline."""
    inner = grown(mask, -3) if grown(mask, -3).sum() > 50 else mask
    details = [blur(one, 0.8) - blur(one, 2.5) for one in greys]
    first, second = ((one / np.sqrt(blur(one**2, 3) + 2))[inner] for one in details)
    return float(first @ second / np.sqrt((first @ first) * (second @ second) + 1e-6))


def _standing_out(colors: np.ndarray, region: Region) -> float:
    """A thing has an outline, and is unlike what surrounds it. What it uncovers has neither."""
    mask = region.mask
    ring = grown(mask, 30) & ~grown(mask, 5)
    if not ring.any():
        return 1.0
    edges = np.sqrt(sum(np.square(cv2.Sobel(colors, -1, *order)).sum(-1) for order in ((0, 1), (1, 0))))
    outline = edges[grown(mask, 2) & ~grown(mask, -6)].mean() + 4
    inside, around = (colors[where][:: where.sum() // 300 + 1] for where in (mask, ring))
    strange = np.sort(np.linalg.norm(inside[:, None] - around, axis=-1))[:, : len(around) // 10 + 1].mean() + 2
    return float(outline * strange)


def _found_elsewhere(
    holder: np.ndarray, other: np.ndarray, region: Region, changed: np.ndarray
) -> tuple[int, int] | None:
    """The shift at which the other image shows the same thing, in a place where the holder does not."""

    def halved(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values.astype(np.float32), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    left, top, right, bottom = region.box
    if min(right - left, bottom - top) < 16 or holder[region.mask].std() < 8:
        return None
    patch, mask = (halved(one[top:bottom, left:right]) for one in (holder, region.mask))
    there, here = (
        np.nan_to_num(cv2.matchTemplate(halved(one), patch, cv2.TM_CCOEFF_NORMED, mask=mask), posinf=0, neginf=0)
        for one in (other, holder)
    )
    y, x = np.unravel_index(np.where((there - here > 0.25) & (there <= 1), there, 0).argmax(), there.shape)
    arrived = changed[2 * y : 2 * y + bottom - top, 2 * x : 2 * x + right - left].mean() > 0.25
    found = there[y, x] > SAME_THING and there[y, x] - here[y, x] > 0.25 and arrived
    return (int(2 * x - left), int(2 * y - top)) if found else None
