import io

import numpy as np
import pillow_heif
import pytest
from conftest import write
from PIL import Image

import cortex
from cortex.data.images import load_image


def rotated(image, path):
    exif = Image.Exif()
    exif[0x0112] = 6
    image.transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)


LOSSLESS = {
    "a.bmp": lambda image, path: image.save(path),
    "a.tiff": lambda image, path: image.save(path, compression="tiff_lzw"),
    "a.webp": lambda image, path: image.save(path, lossless=True),
    "alpha.png": lambda image, path: image.convert("RGBA").save(path),
    "cmyk.tiff": lambda image, path: image.convert("CMYK").save(path),
    "turned.png": rotated,
    "turned.tiff": rotated,
    "misnamed.jpg": lambda image, path: image.save(path, "PNG"),
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_a_lossless_variant_gives_the_same_pixels(name, pair, tmp_path):
    original = Image.open(pair.before)
    LOSSLESS[name](original, tmp_path / name)
    for source in (tmp_path / name, Image.open(tmp_path / name)):
        image, size, _ = load_image(source)
        assert size == original.size and image.tobytes() == original.tobytes()


def test_grey_is_the_same_in_any_depth_or_palette(pair, tmp_path):
    grey = Image.open(pair.before).convert("L")
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    for name, image in {"16.png": deep, "16.tiff": deep, "la.png": grey.convert("LA"), "p.gif": grey}.items():
        image.save(tmp_path / name)
        assert load_image(tmp_path / name)[0].tobytes() == grey.convert("RGB").tobytes(), name


def test_transparency_becomes_white():
    assert load_image(Image.new("RGBA", (4, 4), (0, 0, 0, 0)))[0].getpixel((0, 0)) == (255, 255, 255)


def test_heic_and_different_sizes_give_the_same_caption(pair, tmp_path):
    pillow_heif.from_pillow(Image.open(pair.before)).save(tmp_path / "a.heic", quality=95)
    Image.open(pair.after).resize((1296, 864)).save(tmp_path / "b.jpg", quality=95)
    expected = parse(cortex.compare(pair.before, pair.after))
    assert parse(cortex.compare(tmp_path / "a.heic", tmp_path / "b.jpg")) == expected


def parse(comparison):
    from cortex.clevr.claims import describing, parse_caption

    claims = parse_caption(comparison.captions["cortex"])
    return claims.change, describing(claims.subject), describing(claims.result)


def test_the_pixel_limit(tmp_path):
    Image.new("L", (8192, 6144)).save(tmp_path / "phone.jpg")
    assert load_image(tmp_path / "phone.jpg")[1] == (8192, 6144)
    for side in (7200, 20_000):
        Image.new("1", (side, side)).save(tmp_path / "huge.png")
        with pytest.raises(cortex.CortexError, match=r"huge\.png.*50 megapixels"):
            load_image(tmp_path / "huge.png")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "TIFF", "BMP", "GIF", "HEIF"])
def test_a_truncated_file_is_refused_by_name(kind, pair, tmp_path):
    file = io.BytesIO()
    load_image(pair.before)[0].save(file, kind)
    with pytest.raises(cortex.CortexError, match=r"cut\.img.*truncated"):
        load_image(write(tmp_path / "cut.img", file.getvalue()[: file.tell() // 2]))
