import io

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from conftest import write
from PIL import Image

import cortex
from cortex.data.images.loading import load_image
from cortex.data.inputs import InputImage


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


def stretched(tmp_path, values, name="a.tif", **options):
    if name.endswith(".png"):
        write(tmp_path / name, imagecodecs.png_encode(values))
    else:
        tifffile.imwrite(tmp_path / name, values, **options)
    image, _, remarks = load_image(tmp_path / name)
    return np.asarray(image), " ".join(remarks)


RAMP = np.tile(np.linspace(200, 4000, 64)[None, :, None], (64, 1, 3))  # 12-bit data


@pytest.mark.parametrize(
    ("kind", "fill", "declared"),
    [
        ("uint16", 65535, "65535"),
        ("uint16", 9999, "9999"),
        ("uint16", 0, "0"),
        ("int16", 32767, "32767"),
        ("int16", -999, "-999"),
        ("float32", 3.4028235e38, "3.40282e+38"),
        ("float64", -1.7976931348623157e308, "-1.7976931348623157e+308"),
        ("float32", np.nan, "nan"),
        ("uint16", 65535, None),
        ("int16", 32767, None),
        ("float32", -9999, None),
    ],
)
def test_a_border_of_no_data_leaves_the_picture_as_it_was(kind, fill, declared, tmp_path):
    clean, _ = stretched(tmp_path, RAMP.astype(kind), photometric="rgb")
    values = RAMP.astype(kind)
    values[:16] = fill
    tags = [(42113, "s", 0, declared)] if declared else []
    picture, remarks = stretched(tmp_path, values, photometric="rgb", extratags=tags)
    assert (picture[16:] == clean[16:]).all() and np.ptp(clean) == 255
    assert not declared or ("no data in 25%" in remarks and not picture[:16].any())


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_16_bit_png_is_read_like_a_16_bit_tiff(channels, tmp_path):
    expected, _ = stretched(tmp_path, RAMP.astype(np.uint16), photometric="rgb")
    values = RAMP[..., : 3 if channels > 2 else 1].astype(np.uint16)
    if channels in (2, 4):
        values = np.dstack([values, np.full((64, 64), 65535, np.uint16)])
        values[:16] = 0
        expected = np.concatenate([np.full_like(expected[:16], 255), expected[16:]])
    picture, remarks = stretched(tmp_path, values, "a.png")
    assert (picture == expected).all() and "stretched from 200" in remarks


@pytest.mark.parametrize(
    "options",
    [
        *({"compression": name} for name in ("lerc", "zstd", "lzma", "png", "packbits", "zlib")),
        {"compression": "webp", "compressionargs": {"lossless": True}},
        {"compression": "jpegxl", "compressionargs": {"lossless": True}},
        {"compression": "jpeg2000", "compressionargs": {"reversible": True}, "tile": (32, 32)},
        {"bigtiff": True, "byteorder": ">"},
    ],
    ids=str,
)
def test_every_lossless_tiff_compression_gives_the_same_pixels(options, pair, tmp_path):
    original = np.asarray(Image.open(pair.before).resize((64, 48)))
    picture, remarks = stretched(tmp_path, original, photometric="rgb", **options)
    assert (picture == original).all() and not remarks


@pytest.mark.parametrize("kind", ["palette", "separated", "miniswhite", "rgb"])
def test_other_colors_do_not_depend_on_the_compression(kind, tmp_path):
    random = np.random.default_rng(0)
    values = random.integers(0, 256, (16, 16) if kind in ("palette", "miniswhite") else (16, 16, 4), np.uint8)
    colors = {"colormap": random.integers(0, 256, (3, 256), np.uint16) * 257} if kind == "palette" else {}
    values[0, 0] = 255
    by_pillow, ours = (
        stretched(tmp_path, values, photometric=kind, compression=c, **colors)[0] for c in (None, "zstd")
    )
    np.testing.assert_allclose(ours, by_pillow.astype(int), atol=1)


def test_an_image_is_counted_by_its_decoded_size(tmp_path):
    Image.new("RGB", (3000, 1536)).save(tmp_path / "plain.png")
    image = InputImage(tmp_path / "plain.png")
    before = image.nbytes
    assert before == pytest.approx(image.image.width * image.image.height * 4, rel=0.01)
    image.memo("features", lambda: np.zeros(1000, np.uint8))
    assert image.nbytes == before + 1000


def test_transparency_becomes_white():
    assert load_image(Image.new("RGBA", (4, 4), (0, 0, 0, 0)))[0].getpixel((0, 0)) == (255, 255, 255)


def test_heic_and_different_sizes_give_the_same_caption(pair, tmp_path):
    pillow_heif.from_pillow(Image.open(pair.before)).save(tmp_path / "a.heic", quality=95)
    Image.open(pair.after).resize((1296, 864)).save(tmp_path / "b.jpg", quality=95)
    expected = parse(cortex.compare(pair.before, pair.after, "matcher"))
    assert parse(cortex.compare(tmp_path / "a.heic", tmp_path / "b.jpg", "matcher")) == expected


def parse(comparison):
    from cortex.clevr.claims import describing, parse_caption

    claims = parse_caption(comparison.captions["matcher"])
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
