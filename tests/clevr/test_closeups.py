"""The describer's second look at small objects."""

import shutil

import numpy as np
import pytest
from PIL import Image

import cortex
from cortex.clevr.describer.closeups import crop
from cortex.clevr.describer.reader import ObjectReader
from cortex.clevr.graph import ATTRIBUTES
from cortex.clevr.scenes.closeups import closeups
from cortex.clevr.scenes.layout import draw_crowd
from cortex.clevr.scenes.render import object_mask, render_window
from cortex.clevr.truth import graph_of
from cortex.data.inputs import InputImage
from cortex.files import bundled


@pytest.fixture(scope="module")
def without(tmp_path_factory):
    """The checkpoints as a user has them whose backbone takes no second look."""
    folder = tmp_path_factory.mktemp("checkpoints")
    shutil.copytree(bundled("checkpoints"), folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("closeups"))
    return folder


@pytest.fixture(scope="module")
def backbones(without):
    return [ObjectReader(folder / "backbone", "cpu") for folder in (without, bundled("checkpoints"))]


def test_a_backbone_without_it_still_loads_and_has_its_own_cache(without, backbones, pair):
    assert (
        cortex.compare(pair.before, pair.after, without / "dirl-objects").captions
        == cortex.compare(pair.before, pair.after, "dirl-objects").captions
    )
    assert backbones[0].id != backbones[1].id


def test_it_changes_small_objects_only_and_not_their_places(backbones, examples):
    views = [InputImage(pair.before) for pair in examples.pairs[:12:2]]
    first, second = ({k: np.stack([r[k] for r in b.read(views)]) for k in b.read(views)[0]} for b in backbones)
    changed = (first["features"] != second["features"]).any(-1)
    assert changed.any() and set(first["attributes"][changed, 0]) == {ATTRIBUTES["size"].index("small")}
    assert all(np.array_equal(first[name], second[name]) for name in ("cells", "centres", "objectness", "ground"))


def test_it_leaves_the_training_size_alone(backbones, pair):
    view = InputImage(Image.open(pair.before).resize((240, 160)))
    first, second = (backbone.encode([view])[0].values for backbone in backbones)
    assert np.array_equal(first, second)


def test_it_reads_more_small_objects_right(backbones, examples):
    def right(backbone):
        count = 0
        for pair in examples.pairs:
            scene, reading = graph_of(examples, pair).after, backbone.read([InputImage(pair.after)])[0]
            for item in scene.objects:
                near = np.linalg.norm(reading["centres"] * (480, 320) - scene.pixel(item), axis=1) < 20
                same = (reading["attributes"] == item.attribute_indices).all(1)
                count += (near & same & (reading["objectness"] > 0.5)).any()
        return count

    assert right(backbones[1]) > right(backbones[0])


@pytest.mark.parametrize("size", [(480, 320), (432, 288), (1536, 700), (241, 1)])
def test_a_crop_is_that_part_of_the_image_at_clevrs_size(size, pair):
    image = Image.open(pair.before).convert("RGB").resize(size)
    whole = image.resize((480, 320), Image.Resampling.BICUBIC)
    for x, y in [(0, 0), (480, 320), (200, 150), (470, 9)]:
        wanted = np.asarray(whole.crop((x - 32, y - 32, x + 32, y + 32)), int)
        assert np.abs(crop(image, x, y) - wanted).max() <= 1


def test_a_window_shows_its_part_of_the_frame():
    rng = np.random.default_rng(0)
    scene = draw_crowd(rng)
    _, ids = render_window(scene, rng, (100, 20), 280, 1)
    whole = object_mask(scene)[5:75, 25:95]
    assert (whole >= 0).mean() > 0.05 and (ids[2::4, 2::4] == whole).mean() > 0.99


def test_rendering_close_ups_again_gives_the_same_ones(tmp_path):
    first, again = (closeups(tmp_path / name, 4, seed=5) for name in "ab")
    assert all(np.array_equal(a, b) for a, b in zip(first, again, strict=True))
    assert not np.array_equal(first.pixels, closeups(tmp_path / "a", 4, seed=6).pixels)
