"""Where a pair really changed, from its dataset's boxes or mask."""

from __future__ import annotations

import io
import math
import re

import numpy as np
from PIL import Image, ImageOps

from cortex.data.dataset import Pair
from cortex.data.images.loading import image_faults, load_image, open_image, read_image_file
from cortex.data.images.rasters import check_pixels
from cortex.errors import CortexError

SHAPE_TOLERANCE = 0.02  # between the aspect ratios of a mask and its image
CORNER_NAMES = (
    ("x0", "y0", "x1", "y1"),
    ("x1", "y1", "x2", "y2"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("left", "top", "right", "bottom"),
)
_PRINTED_TYPE = re.compile(r"np\.\w+\(([^()]*)\)|array|tensor|dtype=[\w.]+")  # as in np.float32(2.5) and array([1, 2])
_NAMED_NUMBER = re.compile(r"""(\w+)['"]?\s*[:=]\s*([^,}\s]+)""")

Corners = tuple[float, ...]  # x0, y0, x1, y1


def changed_region(pair: Pair) -> np.ndarray | None:
    """Booleans (height, width) over the after image as `load_image` gives it; None where the dataset does not say.

    All are false for a pair that is marked as unchanged. A mask wins over a box.
    """
    if not pair.after or not pair.has_region:
        return None
    after = load_image(pair.after)
    if pair.mask:
        return _read_mask(pair.mask, after.image.size)
    try:
        return _fill(parse_boxes(str(pair.box)), after.size, after.image.size)
    except ValueError as error:
        raise CortexError(
            f"Pair {pair.id}: its box {str(pair.box)[:80]} {error}. Write [x0, y0, x1, y1] in the after image's pixels."
        ) from error


def parse_boxes(text: str) -> list[Corners]:
    """Four numbers or several such groups, with any brackets and separators, or corners by name."""
    text = _PRINTED_TYPE.sub(r"\1", text)
    if "{" in text:
        groups = [_named_corners(group) for group in re.findall(r"{([^{}]*)}", text)]
    else:
        groups = [re.findall(r"""[^\s,;'"]+""", group) for group in re.split(r"[][()|\n]", text)]
        groups = [group for group in groups if group]
    try:
        numbers = [float(word) for group in groups for word in group]
    except ValueError:
        raise ValueError("is not numbers") from None
    if len(numbers) % 4 or any(len(group) % 2 for group in groups) or not all(map(math.isfinite, numbers)):
        raise ValueError("is not four numbers, or groups of four")
    return [tuple(numbers[start : start + 4]) for start in range(0, len(numbers), 4)]


def _named_corners(text: str) -> list[str]:
    values = {name.lower().replace("_", ""): value.strip("'\"") for name, value in _NAMED_NUMBER.findall(text)}
    for names in CORNER_NAMES:
        if values.keys() >= set(names):
            return [values[name] for name in names]
    raise ValueError("does not name two corners")


def _fill(boxes: list[Corners], size: tuple[int, int], working_size: tuple[int, int]) -> np.ndarray:
    region = np.zeros(working_size[::-1], bool)
    scale = working_size[0] / size[0]
    for box in filter(any, boxes):  # tables write four zeros for no change
        x0, y0, x1, y1 = box
        if x1 <= x0 or y1 <= y0:
            raise ValueError("ends before it starts, as if it gave a width and a height")
        if max(box) <= 1:
            raise ValueError("is in fractions of the image")
        if x0 >= size[0] or y0 >= size[1] or x1 <= 0 or y1 <= 0:
            raise ValueError(f"lies outside the image, which is {size[0]} by {size[1]} pixels")
        rows = slice(max(0, int(y0 * scale)), math.ceil(y1 * scale))
        columns = slice(max(0, int(x0 * scale)), math.ceil(x1 * scale))
        region[rows, columns] = True
    return region


def _read_mask(path: str, size: tuple[int, int]) -> np.ndarray:
    with image_faults(path), open_image(io.BytesIO(read_image_file(path))) as image:
        check_pixels(*image.size, path)
        marked = _marked(ImageOps.exif_transpose(image), is_lossy=image.format == "JPEG")
    height, width = marked.shape
    if not math.isclose(width / height, size[0] / size[1], rel_tol=SHAPE_TOLERANCE):
        raise CortexError(f"{path}: this mask is {width} by {height} pixels, which is not the after image's shape.")
    return np.asarray(Image.fromarray(marked.astype(np.float32)).resize(size, Image.Resampling.BOX)) > 0


def _marked(mask: Image.Image, is_lossy: bool) -> np.ndarray:
    if mask.mode.startswith(("I", "F")):
        return np.asarray(np.nan_to_num(np.asarray(mask)) != 0)
    pixels = np.asarray(mask.convert("RGBA"))
    brightness, visible = pixels[..., :3].max(axis=-1), pixels[..., 3] > 0
    colored: np.ndarray = brightness > (brightness.max() // 2 if is_lossy else 0)  # JPEG leaves faint noise at edges
    if not visible.all():  # painted on a transparent layer, perhaps in black
        return colored & visible if (colored & visible).any() else visible
    if mask.mode == "P" and colored.all():  # a palette that shows class 0 in a color
        return np.asarray(np.asarray(mask) != 0)
    return colored
