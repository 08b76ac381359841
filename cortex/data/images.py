"""Images as people save them, turned into plain upright RGB in one place."""

from __future__ import annotations

import io
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from cortex.errors import CortexError

MAX_PIXELS = 50_500_000  # a "50 megapixel" sensor gives up to 8192 x 6144
WORKING_SIDE = 1536  # no model looks closer than this
FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "HEIF")
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp", ".gif", ".heic", ".heif")
ORIENTATION = 0x0112

ImageSource = str | Path | Image.Image


def load_image(source: ImageSource) -> tuple[Image.Image, tuple[int, int]]:
    """RGB of at most WORKING_SIDE, and the upright size that the image came in."""
    if not isinstance(source, ImageSource):
        raise CortexError(f"Expected a path or a PIL image, not {type(source).__name__}.")
    name = getattr(source, "filename", "") or "The image" if isinstance(source, Image.Image) else source
    try:
        if isinstance(source, Image.Image):
            return _prepare(source, name)
        with _open(Path(source)) as image:
            return _prepare(image, name)
    except CortexError:
        raise
    except Image.DecompressionBombError as error:
        raise CortexError(f"{name}: is larger than the limit of 50 megapixels.") from error
    except UnidentifiedImageError as error:
        raise CortexError(
            f"{name}: is not an image, or is truncated. Use PNG, JPEG, WebP, TIFF, BMP, GIF or HEIC."
        ) from error
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise CortexError(f"{name}: cannot be read ({error.strerror}).") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise CortexError(f"{name}: is truncated or damaged ({str(error).strip()}).") from error


def encode_jpeg(image: Image.Image, side: int, quality: int = 90) -> bytes:
    """A copy for display, at most `side` pixels long."""
    file = io.BytesIO()
    smaller = ImageOps.contain(image, (side, side)) if max(image.size) > side and min(image.size) > 8 else image
    smaller.save(file, "JPEG", quality=quality, subsampling=0)
    return file.getvalue()


def _open(path: Path) -> Image.Image:
    if path.is_file() and path.stat().st_size == 0:
        raise CortexError(f"{path}: is empty.")
    _register_heif()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # our own limit and messages follow
        return Image.open(path, formats=FORMATS)


@cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()


def _prepare(image: Image.Image, name: object) -> tuple[Image.Image, tuple[int, int]]:
    if not 0 < image.width * image.height <= MAX_PIXELS:
        pixels = f"{image.width} x {image.height} pixels"
        raise CortexError(f"{name}: has {pixels}; the limit is 50 megapixels. Save a smaller copy.")
    image.load()
    orientation, profile = image.getexif().get(ORIENTATION, 1), image.info.get("icc_profile")
    width, height = image.size
    image = _to_rgb(image, profile)
    if (shrink := WORKING_SIDE / max(width, height)) < 1:
        image = image.resize((max(1, round(width * shrink)), max(1, round(height * shrink))), Image.Resampling.BOX)
    plain = Image.fromarray(np.asarray(image))  # without metadata, and detached from the file
    plain.getexif()[ORIENTATION] = orientation
    return ImageOps.exif_transpose(plain), (height, width) if orientation in (5, 6, 7, 8) else (width, height)


def _to_rgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.asarray(image, np.float32))
        sixteen_bits = image.mode.startswith("I;16") or values.max() > 255
        white = 65535 if sixteen_bits else 1 if image.mode == "F" and values.max() <= 1 else 255
        return Image.fromarray((values * (255 / white)).round().clip(0, 255).astype(np.uint8)).convert("RGB")
    if image.has_transparency_data:
        colored, image = image.convert("RGBA"), Image.new("RGB", image.size, "white")
        image.paste(colored, mask=colored)
    if profile and image.mode in ("RGB", "CMYK"):
        try:
            space = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            if "srgb" not in ImageCms.getProfileDescription(space).lower():
                image = (
                    ImageCms.profileToProfile(image, space, ImageCms.createProfile("sRGB"), outputMode="RGB") or image
                )
        except (ImageCms.PyCMSError, OSError):
            pass  # a broken profile is no reason to refuse the pixels
    return image if image.mode == "RGB" else image.convert("RGB")
