"""What stands out in a map. Attention, sigmoids, logits and signed attributions are all read by these rules."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

CELLS = (-2, -1)
LEVEL_BELOW = 1.25  # a map's peak over its mean
# On a level map, a peak still stands out if it rises this far above the median:
CLEAR_OF_NOISE = 8  # times the median deviation
CLEAR_OF_ROUNDING = 0.02  # of the largest magnitude


def is_flat(grids: np.ndarray) -> np.ndarray:
    """Whether each map has no peak to speak of. (..., rows, columns) -> (...)."""
    above = grids - np.minimum(grids.min(CELLS, keepdims=True), 0)
    is_level = np.asarray(above.max(CELLS) <= LEVEL_BELOW * above.mean(CELLS))
    if not is_level.any():
        return is_level
    offsets = grids - np.median(grids, CELLS, keepdims=True)
    least = np.maximum(CLEAR_OF_NOISE * np.median(abs(offsets), CELLS), CLEAR_OF_ROUNDING * abs(grids).max(CELLS))
    return np.asarray(is_level & (offsets.max(CELLS) <= least))


def floors(grids: np.ndarray) -> np.ndarray:
    """The level from which each map is drawn: its background, or else zero if it is signed, or else its lowest."""
    low, median, peak = grids.min(CELLS), np.median(grids, CELLS), grids.max(CELLS)
    is_background = median < (low + peak) / 2
    return np.where(is_background, median, np.where((low < 0) & (peak > 0), 0, low))


def shared_scale(grids: Iterable[np.ndarray]) -> tuple[float, float]:
    """The floor and the peak of maps that are drawn together. None of them may be flat."""
    ranges = [(float(floors(grid)), float(grid.max())) for grid in grids]
    return max(floor for floor, _ in ranges), max(peak for _, peak in ranges)


def highest_in_blocks(grids: np.ndarray, most: int) -> np.ndarray:
    """With at most `most` cells a side. A mean would lose a peak of a few pixels."""
    for axis in CELLS:
        if grids.shape[axis] > most:
            grids = np.maximum.reduceat(grids, np.arange(most) * grids.shape[axis] // most, axis)
    return grids
