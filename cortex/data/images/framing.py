"""Gives two images one frame where one is a crop of the other, or has another shape.

A captioner compares its two images cell by cell. It takes a crop for things that moved or disappeared.
"""

from __future__ import annotations

import threading
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached
from PIL import Image, ImageFilter

from cortex.data.inputs import SIDES, InputImage, InputPair

SAME_SHAPE = 0.01  # by which two aspect ratios may differ
WHOLE = 0.97  # share of an image
THUMBNAIL = (48, 32)
FLAT = 2  # the standard deviation of a border that shows nothing
GROUND_FILTER = 21  # pixels of a thumbnail; wider than the things in it
CORNERS = np.array([[0.0, 0.0], [1.0, 1.0]])  # top left and bottom right, each x and y in fractions
NOT_LINED_UP = "The two images have different shapes, and could not be lined up. Do not trust the captions."


class Framing(NamedTuple):
    images: tuple[InputImage, InputImage] | None = None  # for a model to read; None where the pair's own will do
    remarks: tuple[str, ...] = ()
    moved_side: str = ""  # the image that was laid into the other's frame
    corners: np.ndarray = CORNERS  # of all of that image, in the frame

    def applied_to(self, pair: InputPair) -> InputPair:
        return replace(pair, before=self.images[0], after=self.images[1]) if self.images else pair

    def restore(self, maps: dict[str, np.ndarray]) -> None:
        """Makes maps (..., rows, columns) of the frame cover each side's own image."""
        if self.moved_side in maps:
            values = maps[self.moved_side]
            (left, top), (right, bottom) = self.corners
            columns, is_column = _cells(left, right, values.shape[-1])
            rows, is_row = _cells(top, bottom, values.shape[-2])
            maps[self.moved_side] = values[..., rows[:, None], columns] * np.outer(is_row, is_column)


def framing_of(pair: InputPair) -> Framing:
    """Its images show only the part that both share, on a plain ground. A dataset's pair stays as it is."""
    return Framing() if pair.before.place or pair.after.place else _framing(*pair.images)


@cached(LRUCache(8), lambda before, after: (before.digest, after.digest), threading.Lock())
def _framing(before: InputImage, after: InputImage) -> Framing:
    from cortex.data.images.registration import crop_between, inverted

    aspects = [width / height for width, height in (before.size, after.size)]
    same_shape = max(aspects) / min(aspects) < 1 + SAME_SHAPE
    # Two views of one shape differ by the camera's move, which captioners know, unless a crop explains them exactly.
    in_before = crop_between(before.image, after.image, exact=same_shape)
    if in_before is None:
        return Framing(remarks=() if same_shape else (NOT_LINED_UP,))
    images = {"before": before, "after": after}
    other_in = {"before": in_before, "after": inverted(in_before)}
    shared = {side: corners.clip(0, 1) for side, corners in other_in.items()}
    left_out = {side: 1 - float(np.ptp(corners, axis=0).prod()) for side, corners in shared.items()}
    is_cut = {side: share > 1 - WHOLE for side, share in left_out.items()}
    if same_shape and not any(is_cut.values()):
        return Framing()

    # The frame is the wider view, unless that is only wider by a flat border.
    shows_more = {side: is_cut[side] and _shows_more(images[side].image, shared[side]) for side in SIDES}
    frame, moved = sorted(SIDES, key=lambda side: (not shows_more[side], is_cut[side]))
    size = _common_size(images[frame].image, images[moved].image, other_in[frame])
    ground = _ground(images[frame].image, size)

    def framed(side: str) -> InputImage:
        how = "framed", before.digest, after.digest
        return images[side].altered(how, lambda image: _laid_on(ground, shared[frame], image, shared[side]))

    remarks = tuple(
        f"{left_out[side]:.0%} of the {side} image was not compared: the other image does not show it."
        for side in SIDES
        if shows_more[side]
    )
    return Framing((framed("before"), framed("after")), remarks, moved, other_in[frame])


def _thumbnail(image: Image.Image) -> Image.Image:
    return image.resize(THUMBNAIL, Image.Resampling.BOX)


def _shows_more(image: Image.Image, shared: np.ndarray) -> bool:
    pixels = np.asarray(_thumbnail(image).convert("L"))
    (left, top), (right, bottom) = np.floor(shared[0] * THUMBNAIL), np.ceil(shared[1] * THUMBNAIL)
    rows, columns = np.indices(pixels.shape)
    outside = pixels[(rows < top) | (rows >= bottom) | (columns < left) | (columns >= right)]
    return bool(outside.size and outside.std() > FLAT)


def _common_size(frame: Image.Image, moved: Image.Image, corners: np.ndarray) -> tuple[int, int]:
    """That of the frame, at the coarser resolution of the two. A blurred thing looks like another material."""
    scale = min(1, *(moved.size / (np.ptp(corners, axis=0) * frame.size)))
    return frame.size if scale > WHOLE else (max(1, round(frame.width * scale)), max(1, round(frame.height * scale)))


def _ground(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """The image's background, without its things."""
    return _thumbnail(image).filter(ImageFilter.MedianFilter(GROUND_FILTER)).resize(size, Image.Resampling.BICUBIC)


def _laid_on(ground: Image.Image, target: np.ndarray, image: Image.Image, part: np.ndarray) -> Image.Image:
    """With a `part` of `image` at `target`."""
    corner, end = (target * ground.size).round().astype(int)
    piece = image.resize(tuple(np.maximum(end - corner, 1)), box=tuple((part * image.size).round().ravel()))
    result = ground.copy()
    result.paste(piece, tuple(corner))
    return result


def _cells(start: float, end: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis: the frame's cell under each cell of the moved image, and whether there is one."""
    cells = np.floor((start + (end - start) * (np.arange(count) + 0.5) / count) * count).astype(int)
    return cells.clip(0, count - 1), (cells >= 0) & (cells < count)
