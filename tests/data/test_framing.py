"""A crop, or another shape, is no change."""

import re

import numpy as np
import pytest
from PIL import Image, ImageDraw

import cortex
from benchmarks.uploads import SHAPES
from cortex.data.images.framing import NOT_LINED_UP, framing_of
from cortex.data.inputs import InputImage, InputPair
from cortex.systems.loading import load_system
from cortex.systems.options import RunOptions


@pytest.fixture(scope="module")
def scene(examples):
    return Image.open(examples.pairs[0].before).convert("RGB").resize((480, 320))


def framed(before, after):
    return [np.asarray(image.image, float) for image in framing_of(InputPair.checked(before, after)).images]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_copy_in_another_shape_is_read_as_the_same_image(shape, scene):
    copy = SHAPES[shape](scene)
    for before, after in (framed(scene, copy), framed(copy, scene)):
        assert np.percentile(np.abs(before - after), 99) < 12


def test_a_change_in_the_shared_part_is_kept_at_its_place(scene):
    crop = SHAPES["centre crop"](scene)
    ImageDraw.Draw(crop).rectangle((20, 250, 60, 290), "red")
    before, after = framed(scene, crop)
    rows, columns = np.nonzero(np.abs(before - after).max(-1) > 60)
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == pytest.approx((100, 250, 140, 290), abs=2)


def test_maps_cover_each_images_own_pixels(scene):
    columns = np.tile(np.arange(12), (8, 1))
    maps = {"before": columns, "after": columns}
    framing_of(InputPair.checked(scene, SHAPES["centre crop"](scene))).restore(maps)
    assert np.array_equal(maps["before"], columns) and maps["after"][0, [0, -1]].tolist() == [2, 9]


def test_whole_views_and_a_datasets_pairs_stay_as_they_are(examples, scene):
    assert not any(framing_of(InputPair.checked(pair.before, pair.after)).images for pair in examples.pairs[:12])
    in_dataset = InputPair(InputImage(scene, ("1", "before")), InputImage(SHAPES["centre crop"](scene)))
    assert framing_of(in_dataset).images is None


@pytest.mark.parametrize("size", [(1, 1), (300, 2), (200, 200)])
def test_what_cannot_be_lined_up_is_said(size, scene):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (*size, 3), np.uint8))
    assert framing_of(InputPair.checked(scene, noise)).remarks == (NOT_LINED_UP,)


def test_the_systems_say_of_a_crop_what_they_say_of_no_change(scene):
    crop = SHAPES["centre crop"](scene)
    compared = cortex.compare(scene, crop)
    same = framing_of(InputPair.checked(scene, crop)).images[0].image
    assert compared.captions == cortex.compare(same, same).captions
    assert re.match("3[34]% of the before image was not compared", compared.warnings[0])


def test_oranges_on_a_tablecloth_are_no_clevr_scene(shared):
    out_of_distribution = load_system("cortex", RunOptions()).out_of_distribution
    assert all(out_of_distribution(InputImage(shared / f"photos-wild/{side}/w13.jpg")) for side in ("before", "after"))
    assert not any(out_of_distribution(InputImage(path)) for path in sorted(shared.glob("clevr/images/*"))[:10])
