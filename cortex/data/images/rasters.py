"""Images of many bands or more than 8 bits, as satellites and microscopes write them, made into a picture."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from cortex.errors import CortexError

MAX_PIXELS = 50_500_000  # a "50 megapixel" sensor gives up to 8192 x 6144
MAX_BYTES = 2**30  # unpacked
ORIENTATION = 0x0112
BIG_ENDIAN_BIGTIFF = b"MM\0+"
TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", BIG_ENDIAN_BIGTIFF)
PNG_MARK, PNG_DEPTH_AT = b"\x89PNG\r\n\x1a\n", 24
PILLOW_COMPRESSIONS = (1, 2, 3, 4, 5, 6, 7, 8, 32773, 32946)  # none, fax, LZW, JPEG, Deflate and PackBits
GDAL_NODATA = 42113  # the TIFF tag
WHITE_IS_ZERO, BLACK_IS_ZERO, PALETTE, CMYK = 0, 1, 3, 5  # TIFF's photometric interpretations
SENTINEL_BANDS = {12: (3, 2, 1), 13: (3, 2, 1)}  # red, green and blue, by the number of bands
STRETCH = (0.5, 99.5)  # percentiles that become black and white
SAMPLE = 200_000  # values of each image that decide the stretch
# In a file that declares no value for "no data", these are the usual ones.
USUAL_FILLS, LOWEST_DATA, HIGHEST_DATA = (32767, 65535, 2**31 - 1, 2**32 - 1), -9000, 1e30
USUAL_WHITES = {"b1": [1], "u1": [255], "u2": [65535], "f2": [1, 255], "f4": [1, 255], "f8": [1, 255]}  # by type


class Raster(NamedTuple):
    values: np.ndarray  # (rows, columns, 1 or 3)
    remarks: tuple[str, ...] = ()
    orientation: int = 1
    no_data: float | None = None
    alpha: np.ndarray | None = None  # (rows, columns), from 0 to 1
    profile: bytes | None = None  # ICC


def may_be_deep(start: bytes) -> bool:
    """Whether a file that starts so may hold more than 8 bits."""
    return start.startswith(TIFF_MARKS) or _is_deep_png(start)


def read_raster(content: bytes, name: object) -> Raster | None:
    """None for the files that Pillow reads faithfully."""
    if _is_deep_png(content):
        return _read_png(content, name)
    if not content.startswith(TIFF_MARKS):
        return None
    import tifffile

    try:
        with tifffile.TiffFile(io.BytesIO(content)) as file:
            page = file.pages.first
            if _suits_pillow(page) and not content.startswith(BIG_ENDIAN_BIGTIFF):
                return None
            return _read_tiff(page, name)
    except CortexError:
        raise
    except Exception:  # a damaged file fails in many ways; Pillow then names the fault, or reads it after all
        return None


def check_pixels(width: int, height: int, name: object) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise CortexError(f"{name}: has {width} x {height} pixels; the limit is 50 megapixels. Save a smaller copy.")


def as_bytes(raster: Raster, others: Sequence[Raster] = ()) -> Raster:
    """8 bits. Values that fill a usual range keep it; the rest are stretched, together with those of `others`."""
    sample = np.concatenate([_sample(one) for one in (raster, *others)])
    low, high = np.percentile(sample, STRETCH) if sample.size else (0.0, 0.0)
    whites = USUAL_WHITES.get(raster.values.dtype.str[1:], [255, 65535])
    white = next((white for white in whites if sample.max(initial=0) <= white), None)
    remarks = list(raster.remarks)
    if white and low >= 0 and (high >= white / 4 or high == low or raster.values.dtype.itemsize == 1):
        low, high = 0, white
    else:
        together = ", the same for both images" if others else ""
        remarks.append(f"has values that were stretched from {low:.4g} (black) to {high:.4g} (white){together}")
    values = np.nan_to_num(raster.values.clip(np.float64(low), np.float64(high)).astype(np.float32), nan=low)
    scaled = (values - np.float32(low)) * np.float32(255 / max(high - low, 1e-12))
    empty = _is_no_data(raster.values, raster.no_data).all(-1)
    if empty.any():
        scaled[empty] = 0
        remarks.append(f"has no data in {empty.mean():.0%} of its pixels (value {raster.no_data:g}), shown in black")
    if raster.alpha is not None:
        scaled = 255 - (255 - scaled) * raster.alpha[..., None]  # on white, like any transparent image
    return Raster(
        scaled.round().clip(0, 255).astype(np.uint8), tuple(remarks), raster.orientation, profile=raster.profile
    )


def _sample(raster: Raster) -> np.ndarray:
    """Some of its values that are data."""
    step = raster.values.size // SAMPLE | 1  # odd, so that it does not keep to a few columns
    values = raster.values.reshape(-1, raster.values.shape[2])[::step]
    if raster.alpha is not None:
        values = values[raster.alpha.ravel()[::step] > 0]
    values = values[np.isfinite(values) & ~_is_no_data(values, raster.no_data)].astype(np.float64)
    if raster.no_data is not None:
        return values
    values = values[(values > LOWEST_DATA) & (values < HIGHEST_DATA)]
    rest = values[~np.isin(values, USUAL_FILLS)]
    fill_stands_apart = rest.size and rest.min() < rest.max() < values.max() / 2
    return rest if fill_stands_apart else values


def _is_no_data(values: np.ndarray, no_data: float | None) -> np.ndarray:
    if no_data is None:
        return np.zeros(values.shape, bool)
    if values.dtype.kind == "f":  # the tag is text, and may be rounded
        with np.errstate(over="ignore"):
            return np.isclose(values, no_data, rtol=1e-5, atol=0, equal_nan=True)
    return np.asarray(values == no_data)


def _is_deep_png(start: bytes) -> bool:
    return start.startswith(PNG_MARK) and start[PNG_DEPTH_AT : PNG_DEPTH_AT + 1] == bytes([16])


def _read_png(content: bytes, name: object) -> Raster:
    """Pillow would keep only the high byte of 16-bit color."""
    import imagecodecs

    with Image.open(io.BytesIO(content), formats=["PNG"]) as image:
        check_pixels(*image.size, name)
        orientation, profile = image.getexif().get(ORIENTATION, 1), image.info.get("icc_profile")
    values = np.atleast_3d(imagecodecs.png_decode(content))
    values, alpha = _without_alpha(values) if values.shape[2] in (2, 4) else (values, None)
    return Raster(values, (), orientation, alpha=alpha, profile=profile)


def _suits_pillow(page: Any) -> bool:
    if page.compression not in PILLOW_COMPRESSIONS:
        return False
    if page.photometric in (PALETTE, CMYK):
        return True
    is_grey = page.photometric in (WHITE_IS_ZERO, BLACK_IS_ZERO) and not _is_planar(page)
    most_bands = 2 if is_grey else 4
    return bool(np.max(page.bitspersample) <= 8 and page.dtype.kind != "i" and page.samplesperpixel <= most_bands)


def _is_planar(page: Any) -> bool:
    return bool(page.samplesperpixel > 1 and page.planarconfig == 2)


def _read_tiff(page: Any, name: object) -> Raster:
    check_pixels(page.imagewidth, page.imagelength, name)
    if page.nbytes > MAX_BYTES:
        raise CortexError(f"{name}: unpacks to over {MAX_BYTES // 2**20:,} MB. Save fewer bands, or a part.")
    values = page.asarray()
    values = np.moveaxis(values, 0, -1) if _is_planar(page) else values.reshape(page.imagelength, page.imagewidth, -1)
    has_alpha = values.shape[2] in (2, 4) and values.dtype.kind == "u" and {*page.extrasamples} & {1, 2}
    # GDAL and tifffile call a fourth band alpha by default, so one that is nowhere opaque is data.
    has_alpha = has_alpha and values[..., -1].max() == np.iinfo(values.dtype).max
    values, alpha = _without_alpha(values) if has_alpha else (values, None)
    values, remarks = _shown_bands(_in_rgb_or_grey(values, page))
    declared = page.tags.valueof(GDAL_NODATA)
    no_data = float(declared.replace(",", ".")) if declared and values.dtype != np.uint8 else None
    return Raster(values, remarks, int(page.tags.valueof(ORIENTATION, 1)), no_data, alpha, page.iccprofile)


def _without_alpha(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return values[..., :-1], values[..., -1].astype(np.float32) / np.iinfo(values.dtype).max


def _in_rgb_or_grey(values: np.ndarray, page: Any) -> np.ndarray:
    if page.photometric == PALETTE:
        return np.asarray(page.colormap.T[values[..., 0]] >> 8, np.uint8)
    if page.photometric == CMYK and values.dtype == np.uint8:
        inks = Image.frombytes("CMYK", (page.imagewidth, page.imagelength), values[..., :4].tobytes())
        return np.asarray(inks.convert("RGB"))
    if page.photometric == WHITE_IS_ZERO and values.dtype.kind in "bu":
        return ~values
    return values


def _shown_bands(values: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    count = values.shape[2]
    if count in (1, 3):
        return values, ()
    if count == 2:
        return values[..., :1], ("has 2 bands; band 1 is shown. For others, save an RGB copy",)
    bands = SENTINEL_BANDS.get(count, (0, 1, 2))
    shown = f"bands {', '.join(str(band + 1) for band in bands)} are shown as red, green, blue"
    if count in SENTINEL_BANDS:
        shown += ", as for Sentinel-2"
    return values[..., bands], (f"has {count} bands; {shown}. For others, save an RGB copy",)
