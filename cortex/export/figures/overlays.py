"""An image of a figure, under its map and its outlines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patheffects import withStroke
from PIL import Image

from cortex.data.dataset import Point
from cortex.evaluation.map_scale import highest_in_blocks, is_flat, shared_scale

TRUE_BOX, FOUND_BOX, MAP_LINE = "#00a651", "#ff8c00", "#d4007f"
# A map fades what it does not point at, so that it never covers the object that it does point at.
FADED = 0.55  # the opacity of the white veil where the map is at its floor
CLEAR_FROM = 0.2  # of the way from a map's floor to its peak; a line marks this level
FINEST, SMOOTH_SIZE = 120, (240, 160)  # cells a side of a map; pixels of its veil
MAP_KEY = f"Inside the line, a map is above {CLEAR_FROM:.0%} of its range. Where it is lower, the image fades."


def on_one_scale(grids: Mapping[str, np.ndarray]) -> tuple[dict[str, np.ndarray], str]:
    """The maps that are not flat, from 0 to 1, and their range in words."""
    grids = {side: grid for side, grid in grids.items() if not is_flat(grid)}
    if not grids:
        return {}, "flat"
    floor, peak = shared_scale(grids.values())
    shares = {side: (grid - floor) / (peak - floor) for side, grid in grids.items()}
    is_signed = peak > 0 and any(grid.min() < min(0, floor) - CLEAR_FROM * (peak - floor) for grid in grids.values())
    ends = [0 if abs(end) < (peak - floor) / 100 else end for end in (floor, peak)]
    return shares, f"from {ends[0]:.2g} to {ends[1]:.2g}" + ("; negative values are not marked" if is_signed else "")


def paint_image(
    image: Image.Image, heat: np.ndarray | None, outlines: Mapping[str, Sequence[Sequence[Point]]], axes: Axes
) -> None:
    """`heat` is a map from 0 to 1. `outlines` are closed lines, by color."""
    width, height = image.size
    extent = (0, width, height, 0)
    axes.imshow(image, extent=extent)
    if heat is not None:
        cells = highest_in_blocks(heat.clip(0), FINEST).astype(np.float32)
        shares = np.asarray(Image.fromarray(cells).resize(SMOOTH_SIZE, Image.Resampling.BICUBIC)).clip(0, 1)
        veil = np.ones((*shares.shape, 4))
        veil[..., 3] = FADED * (1 - shares / CLEAR_FROM).clip(0, 1)
        axes.imshow(veil, extent=extent)
        if shares.min() < CLEAR_FROM < shares.max():
            axes.contour(shares, [CLEAR_FROM], colors=MAP_LINE, linewidths=0.6, extent=extent, origin="upper")
    for color, lines in outlines.items():
        corners = [np.multiply(line, (width, height)) for line in lines]
        halo = [withStroke(linewidth=2, foreground="white")]
        axes.add_collection(PolyCollection(corners, facecolor="none", edgecolor=color, linewidth=1, path_effects=halo))
    axes.set(xlim=(0, width), ylim=(height, 0))
