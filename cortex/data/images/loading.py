"""Images as people save them, turned into plain upright RGB in one place."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from cortex.data.images.rasters import ORIENTATION, Raster, as_bytes, check_pixels, read_raster
from cortex.data.text import read_bytes
from cortex.errors import CortexError

MAX_FILE = 2**30
WORKING_SIDE = 1536  # no model looks closer than this
FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "HEIF")
FORMAT_NAMES = "PNG, JPEG, WebP, TIFF, BMP, GIF or HEIC"
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".heic", ".heif")
TURNED = (5, 6, 7, 8)  # the EXIF orientations that swap width and height
BYTES_PER_PIXEL = 4  # Pillow pads RGB

ImageSource = str | Path | Image.Image


class Loaded(NamedTuple):
    image: Image.Image  # RGB, of at most WORKING_SIDE
    size: tuple[int, int]  # upright, as it came
    remarks: tuple[str, ...] = ()


def read_image_file(path: str | Path) -> bytes:
    content = read_bytes(Path(path), MAX_FILE)
    if not content:
        raise CortexError(f"{path}: is empty.")
    return content


def load_image(source: ImageSource, content: bytes | None = None, partner: bytes | None = None) -> Loaded:
    """`content` is the file's, if it has been read. `partner` is the pair's other file, to share a stretch with."""
    if not isinstance(source, ImageSource):
        raise CortexError(f"Expected a path or a PIL image, not {type(source).__name__}.")
    name = (getattr(source, "filename", "") or "The image") if isinstance(source, Image.Image) else source
    with image_faults(name):
        if isinstance(source, Image.Image):
            return _prepare(source, name)
        content = content or read_image_file(source)
        raster = read_raster(content, name)
        if raster:
            return _prepare_raster(as_bytes(raster, _same_kind(raster, partner)), name)
        with open_image(io.BytesIO(content)) as image:
            return _prepare(image, name)


@contextmanager
def image_faults(name: object) -> Iterator[None]:
    """Whatever a decoder raises leaves the block as a CortexError."""
    try:
        yield
    except CortexError:
        raise
    except Image.DecompressionBombError as error:
        raise CortexError(f"{name}: is larger than the limit of 50 megapixels.") from error
    except UnidentifiedImageError as error:
        raise CortexError(f"{name}: is not an image, or is truncated. Use {FORMAT_NAMES}.") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise CortexError(f"{name}: is truncated or damaged ({str(error).strip()}).") from error


def decoded_bytes(source: ImageSource | None) -> int:
    """The memory that an image takes once it is loaded. Only the file's header is read."""
    if source is None:
        return 0
    try:
        with nullcontext(source) if isinstance(source, Image.Image) else open_image(source) as image:
            width, height = image.size
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        width = height = WORKING_SIDE  # damaged, or of a kind that only tifffile reads
    shrink = min(1, WORKING_SIDE / max(width, height, 1))
    return round(width * shrink * height * shrink) * BYTES_PER_PIXEL


def encode_jpeg(image: Image.Image, side: int, quality: int = 90) -> bytes:
    """A copy for display, at most `side` pixels long."""
    file = io.BytesIO()
    smaller = ImageOps.contain(image, (side, side)) if max(image.size) > side and min(image.size) > 8 else image
    smaller.save(file, "JPEG", quality=quality, subsampling=0)
    return file.getvalue()


def open_image(file: str | Path | io.BytesIO) -> Image.Image:
    _register_heif()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # our own limit and messages follow
        return Image.open(file, formats=FORMATS)


@cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()


def _same_kind(raster: Raster, partner: bytes | None) -> list[Raster]:
    """The partner's raster, unless it has 8 bits where this one has more. A damaged partner reports its own fault."""
    with suppress(CortexError), image_faults("The other image"):
        other = read_raster(partner or b"", "The other image")
        if other and other.values.itemsize > 1 and raster.values.itemsize > 1:
            return [other]
    return []


def _prepare_raster(raster: Raster, name: object) -> Loaded:
    image = Image.fromarray(raster.values[..., 0] if raster.values.shape[2] == 1 else raster.values)
    image.getexif()[ORIENTATION] = raster.orientation
    image.info["icc_profile"] = raster.profile
    return _prepare(image, name)._replace(remarks=raster.remarks)


def _prepare(image: Image.Image, name: object) -> Loaded:
    check_pixels(*image.size, name)
    image.load()
    orientation, profile = image.getexif().get(ORIENTATION, 1), image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        return _prepare_raster(as_bytes(Raster(np.asarray(image)[..., None], (), orientation)), name)
    width, height = image.size
    image = _to_rgb(image, profile)
    shrink = WORKING_SIDE / max(width, height)
    if shrink < 1:
        image = image.resize((max(1, round(width * shrink)), max(1, round(height * shrink))), Image.Resampling.BOX)
    plain = Image.fromarray(np.asarray(image))  # without metadata, and detached from the file
    plain.getexif()[ORIENTATION] = orientation
    return Loaded(ImageOps.exif_transpose(plain), (height, width) if orientation in TURNED else (width, height))


def _to_rgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.has_transparency_data:
        colored, image = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        image.paste(colored, mask=colored)
    if profile and image.mode in ("RGB", "CMYK"):
        with suppress(ImageCms.PyCMSError, OSError):  # a broken profile is no reason to refuse the pixels
            space, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
            if "srgb" not in ImageCms.getProfileDescription(space).lower():
                image = ImageCms.profileToProfile(image, space, srgb, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB")
