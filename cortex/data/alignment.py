"""Lays the after image over the before image: the camera's move first, then the light, then what bends slowly."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

AREA = 640 * 450  # pixels that are worked on; every length here is in them
MIN_MATCHES, MIN_KEYPOINTS = 14, 60
FLOW_REACH, LIGHT_REACH = 22, 70
LEAN = 0.1  # of a light curve towards a straight line, in samples for each level
# What the homography may leave: in the middle, and at the edge, where a lens bends most. More is a thing that moved.
BEND, EDGE_BEND = 9, 26


class Aligned(NamedTuple):
    before: np.ndarray  # (H, W, 3) float32 in 0..255
    after: np.ndarray  # in the before image's frame and light
    seen: np.ndarray  # (H, W) bool: both images show this place
    homography: np.ndarray | None  # before to after, in fractions of each image; None if too little matched
    bare: bool  # an image has hardly any detail to match


def align(before: Image.Image, after: Image.Image) -> Aligned:
    first, second = _working(before), _working(after)
    homography, keypoints = _match(first, second)
    size, sizes = first.shape[1::-1], [np.diag([*image.shape[1::-1], 1.0]) for image in (first, second)]
    in_pixels = sizes[1] @ np.linalg.inv(sizes[0]) if homography is None else homography
    grid = np.dstack(np.meshgrid(*map(np.arange, size))).astype(np.float32)
    target = first.astype(np.float32)

    def fetched(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        there = cv2.perspectiveTransform(places, in_pixels)
        seen = cv2.inRange(there, (0, 0), tuple(side - 1 for side in second.shape[1::-1])) > 0
        image = cv2.remap(second, there, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return _in_light_of(target, image, seen), seen

    places = grid
    moved, seen = fetched(places)
    for _ in range(2):
        places = (
            cv2.remap(places - grid, (step := grid + _slow_flow(target, moved, seen)), None, cv2.INTER_LINEAR) + step
        )
        moved, seen = fetched(places)
    in_fractions = None if homography is None else np.linalg.inv(sizes[1]) @ homography @ sizes[0]
    return Aligned(target, moved, seen, in_fractions, keypoints < MIN_KEYPOINTS)


def laid_over(before: Image.Image, after: Image.Image) -> tuple[Image.Image, bool]:
    """For the eye: `after` in the frame of `before`, in its own light and unbent; and whether they matched."""
    first, second = _working(before), _working(after)
    if (homography := _match(first, second)[0]) is None:
        return after.resize(before.size), False
    here, there = (
        np.diag([a.shape[1] / b.width, a.shape[0] / b.height, 1]) for a, b in ((first, before), (second, after))
    )
    moved = cv2.warpPerspective(np.asarray(after), np.linalg.inv(np.linalg.inv(there) @ homography @ here), before.size)
    return Image.fromarray(moved), True


def blur(values: np.ndarray, reach: float) -> np.ndarray:
    """Gaussian. A wide one is done at a lower resolution."""
    if (step := int(reach // 3)) < 2:
        return cv2.GaussianBlur(values, (0, 0), reach)
    height, width = values.shape[:2]
    small = cv2.resize(values, (-(-width // step), -(-height // step)), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), reach / step), (width, height))


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image.clip(0, 255).astype(np.uint8), cv2.COLOR_RGB2GRAY)


def flow_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(H, W, 2): where each pixel of `first` is in `second`, from its own place."""
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    finder.setPatchStride(4)
    finder.setGradientDescentIterations(16)
    finder.setVariationalRefinementIterations(2)
    return finder.calc(grey(first), grey(second), None)


def along(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    grid = np.dstack(np.meshgrid(*map(np.arange, flow.shape[1::-1]))).astype(np.float32)
    return cv2.remap(image, grid + flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _working(image: Image.Image) -> np.ndarray:
    scale = (AREA / (image.width * image.height)) ** 0.5
    size = [int(np.clip(side * scale, 96, 3000)) for side in image.size]
    return np.asarray(image.resize(size, Image.Resampling.LANCZOS))


def _match(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray | None, int]:
    """The homography from `first` to `second`, and the fewer of their keypoints."""
    sift = cv2.SIFT.create(1500, contrastThreshold=0.02)
    (here, looks), (there, other_looks) = (sift.detectAndCompute(grey(image), None) for image in (first, second))
    if (keypoints := min(len(here), len(there))) < MIN_MATCHES:
        return None, keypoints
    nearest = cv2.BFMatcher().knnMatch(looks, other_looks, 2)
    # Many keypoints may share a match, and would then agree on shrinking the image to that point.
    matches = {there[m.trainIdx].pt: here[m.queryIdx].pt for m, next_ in nearest if m.distance < 0.8 * next_.distance}
    if len(matches) < MIN_MATCHES:
        return None, keypoints
    sources, targets = np.array(list(matches.values())), np.array(list(matches))
    homography, agree = cv2.findHomography(sources, targets, cv2.USAC_MAGSAC, 5.0)
    if homography is None or agree.sum() < max(MIN_MATCHES, len(matches) / 5):
        return None, keypoints
    height, width = first.shape[:2]
    corners = cv2.perspectiveTransform(np.array([[[0.0, 0], [width, 0], [width, height], [0, height]]]), homography)
    outline = corners[0].astype(np.float32)
    plausible = cv2.isContourConvex(outline) and 1 / 6 < cv2.contourArea(outline, True) / (width * height) < 6
    return homography if plausible else None, keypoints


def _in_light_of(target: np.ndarray, image: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """A curve for each channel, then a gain that varies slowly. Pixels that disagree get little say in either."""
    wanted, given = (cv2.resize(one, None, fx=1 / 6, fy=1 / 6, interpolation=cv2.INTER_AREA) for one in (target, image))
    inside = cv2.resize(seen.astype(np.float32), wanted.shape[1::-1], interpolation=cv2.INTER_AREA) > 0.99
    levels = np.linspace(0, 1, 256)[:, None] ** np.arange(3)  # (256, 3): the terms of each value's curve

    def trust_in(lit: np.ndarray) -> np.ndarray:
        error = np.abs(lit - wanted).mean(-1)
        return inside / (1 + (error / (2 + 2 * np.median(error))) ** 4) + np.float32(1e-4)

    # Exposure alone comes first, and the curves lean towards it. Free, they would paint a large new thing away.
    exposure = np.median((wanted + 5.0) / (given + 5.0), (0, 1))
    plain, lean = np.outer(exposure, (0, 255, 0)), LEAN * levels.T @ levels
    gain, trust = np.ones_like(wanted), trust_in(given * exposure)
    for _ in range(4):
        terms = [levels[given[..., k].ravel()] * gain[..., k].reshape(-1, 1) for k in range(3)]
        weighted = [one.T * trust.ravel() for one in terms]
        fits = [
            np.linalg.solve(weighted[k] @ terms[k] + lean, weighted[k] @ wanted[..., k].ravel() + lean @ plain[k])
            for k in range(3)
        ]
        curves = (levels @ np.transpose(fits)).astype(np.float32)[None]  # (1, 256, 3)
        curved = cv2.LUT(given, curves)
        sums = (blur(trust[..., None] * (one + 20), LIGHT_REACH / 6) for one in (wanted, curved))
        gain = (next(sums) / np.maximum(next(sums), 1e-6)).clip(0.6, 1.6)
        trust = trust_in(curved * gain)
    return (cv2.LUT(image, curves) * cv2.resize(gain, image.shape[1::-1])).clip(0, 255)


def _slow_flow(target: np.ndarray, image: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Flow that is too smooth to follow one object, taken from the places where it explains the pixels."""
    flow = flow_between(target, image)
    plain, left = blur(grey(target).astype(np.float32), 1), blur(np.abs(along(image, flow) - target).mean(-1), 3)
    detail = blur(np.abs(plain - blur(plain, 2)), 3)
    outward = np.maximum.outer(*(np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in seen.shape))
    short = 1 / (1 + (np.square(flow).sum(-1) / (BEND + (EDGE_BEND - BEND) * outward) ** 2) ** 3)
    trust = (seen * short * (detail / (detail + left + 1)) ** 3 + 1e-6)[..., None].astype(np.float32)
    weights = trust
    for _ in range(3):
        smooth = blur(flow * weights, FLOW_REACH) / (blur(weights, FLOW_REACH)[..., None] + 1e-4)
        weights = trust / (1 + np.square(flow - smooth).sum(-1, keepdims=True) / 4) ** 2
    return smooth
