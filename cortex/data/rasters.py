"""Images of many bands or more than 8 bits, as satellites and microscopes write them, made into a picture."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cortex.errors import CortexError

TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_BYTES = 2**30  # unpacked
SENTINEL_BANDS = {12: (3, 2, 1), 13: (3, 2, 1)}  # red, green and blue, by the number of bands
STRETCH = (0.5, 99.5)  # percentiles that become black and white


class Raster(NamedTuple):
    values: np.ndarray  # (rows, columns, 1 or 3)
    remarks: tuple[str, ...] = ()
    orientation: int = 1


def read_deep_tiff(content: bytes, name: object, max_pixels: int) -> Raster | None:
    """None for other files, and for the ordinary TIFFs that Pillow reads faithfully."""
    if not content.startswith(TIFF_MARKS):
        return None
    import tifffile

    try:
        with tifffile.TiffFile(io.BytesIO(content)) as file:
            page = file.pages.first
            planar = page.samplesperpixel > 1 and page.planarconfig == 2
            usual = page.samplesperpixel <= (2 if page.photometric in (0, 1) and not planar else 4)
            ordinary = page.photometric in (3, 5) or (np.max(page.bitspersample) <= 8 and usual)
            if ordinary or page.imagewidth * page.imagelength > max_pixels:
                return None
            if page.nbytes > MAX_BYTES:
                raise CortexError(f"{name}: unpacks to over {MAX_BYTES // 2**20:,} MB. Save fewer bands, or a part.")
            values = page.asarray()
            orientation = int(page.tags.valueof("Orientation", 1))
            values = (
                np.iinfo(values.dtype).max - values if page.photometric == 0 and values.dtype.kind == "u" else values
            )
    except CortexError:
        raise
    except Exception:  # a damaged file fails in many ways; Pillow then names the fault, or reads it after all
        return None
    values = np.moveaxis(values, 0, -1) if planar else values.reshape(page.imagelength, page.imagewidth, -1)
    if (count := values.shape[2]) in (1, 3):
        return Raster(values, (), orientation)
    bands = SENTINEL_BANDS.get(count, (0, 1, 2) if count > 3 else (0,))
    shown = (
        "band 1 is shown"
        if count == 2
        else f"bands {', '.join(str(k + 1) for k in bands)} are shown as red, green, blue"
    )
    remark = (
        f"has {count} bands; {shown}{', as for Sentinel-2' * (count in SENTINEL_BANDS)}. For others, save an RGB copy"
    )
    return Raster(values[..., bands], (remark,), orientation)


def as_bytes(raster: Raster, others: Sequence[Raster] = ()) -> Raster:
    """8 bits. Values that fill a usual range keep it; the rest are stretched, together with those of `others`."""
    values = raster.values.astype(np.float32)
    sample = np.concatenate([one.values.ravel()[:: one.values.size // 200_000 | 1] for one in (raster, *others)])
    sample = sample[np.isfinite(sample) & (sample > -9000)].astype(np.float64)  # -9999 and below mean "no data"
    low, high = np.percentile(sample, STRETCH) if sample.size else (0.0, 0.0)
    whites = {"u2": [65535], "f4": [1, 255], "f8": [1, 255], "u1": [255]}.get(raster.values.dtype.str[1:], [255, 65535])
    white = next((white for white in whites if sample.max(initial=0) <= white), None)
    remarks = raster.remarks
    if white and low >= 0 and (high >= white / 4 or high == low or raster.values.dtype == np.uint8):
        low, high = 0, white
    else:
        together = ", the same for both images" * bool(others)
        remarks += (f"has values that were stretched from {low:.4g} (black) to {high:.4g} (white){together}",)
    scaled = (np.nan_to_num(values, nan=low) - low) * (255 / max(high - low, 1e-12))
    return Raster(scaled.round().clip(0, 255).astype(np.uint8), remarks, raster.orientation)
