"""The spotter finds a change in photos, and says plainly when it cannot."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import Local, downloaded
from PIL import Image, ImageFilter
from skimage import data

import cortex
from benchmarks.second_shot import careless_shot
from cortex.data.alignment import align
from cortex.data.inputs import InputPair
from cortex.systems.spotter.namer import NAMER, Namer, known_things
from cortex.systems.spotter.system import Spotter
from scripts.embed_things import vectors_of
from webapp.own_images import PHOTOS


def photos(name):
    return [Image.open(PHOTOS / f"{name}-edited-{side}.jpg") for side in ("before", "after")]


def spotted(before, after):
    return cortex.compare(before, after, "spotter").to_dict()["systems"]["spotter"]


@pytest.mark.parametrize(
    ("name", "change", "point", "caption"),
    [
        ("rocket", "drop", (322, 250), "something is gone"),
        ("shuttle", "add", (410, 150), "something has appeared"),
        ("coffee", "color", (287, 145), "something changed to green"),
    ],
)
def test_without_its_namer_it_gives_the_box_and_the_kind(name, change, point, caption, cli):
    files = [PHOTOS / f"{name}-edited-{side}.jpg" for side in ("before", "after")]
    answer = cli("compare", *files, "--system", "spotter", "--json").json()
    (found,) = answer["systems"]["spotter"]["changes"]
    assert (found["change"], answer["systems"]["spotter"]["caption"]) == (change, caption)
    assert np.all(found["box"][:2] < np.array(point)) and np.all(np.array(point) < found["box"][2:])
    assert found["box"][2] - found["box"][0] < 200 and "download of 0.8 GB" in answer["warnings"][0]


def test_the_box_is_in_the_before_images_own_pixels():
    before, after = photos("rocket")
    (found,) = spotted(after.resize((4000, 2669)), before)["changes"]
    assert found["change"] == "add" and 1500 < found["box"][0] < 2000 < found["box"][2] < 2500


def test_a_thing_that_moved_is_one_change():
    before, after = (Image.fromarray(data.coffee()) for _ in range(2))
    badge = Image.fromarray(data.astronaut()).crop((130, 310, 210, 390))
    before.paste(badge, (20, 290))
    after.paste(badge, (500, 40))
    assert [one["change"] for one in spotted(before, careless_shot(after, 1))["changes"]] == ["move"]


def test_what_is_no_list_of_changes_is_said_plainly():
    coffee, noise = photos("coffee")[0], np.random.default_rng(0).integers(0, 255, (2, 4, 6, 3), np.uint8)
    ground = [Image.fromarray(one).resize((600, 400)).filter(ImageFilter.GaussianBlur(40)) for one in noise]
    for words, pair in {
        "there is no change": (coffee, careless_shot(coffee, 0)),
        "do not show the same scene": (coffee, photos("rocket")[0]),
        "camera moved too far": map(Image.fromarray, data.stereo_motorcycle()[:2]),
        "too little detail": ground,
    }.items():
        answer = spotted(*pair)
        assert words in answer["caption"] and answer["changes"] == []


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (40, 900)])
def test_odd_sizes_get_an_answer(size):
    assert spotted(*[Image.new("RGB", size, "teal")] * 2)["caption"] == "there is no change"


def test_the_box_is_shown_while_the_name_is_awaited(monkeypatch):
    named = threading.Event()
    slow = SimpleNamespace(names=["rocket"], name=lambda *crops: named.wait(60) and "rocket")
    monkeypatch.setattr("webapp.catalog.load_system", lambda spec, *rest, **more: Spotter(slow))
    visitor = Local(systems=["spotter"])
    visitor.send("open_photo", name="rocket")
    while "Naming what changed" not in (page := visitor.send("go")["html"]):
        assert "rocket</span> <span" not in page
    assert 'class="found"' in page and "something" in page
    named.set()
    assert ">rocket</span> <span" in visitor.settled()["html"]


def test_a_new_thing_is_neither_painted_nor_bent_away():
    """Both would make the images agree better."""
    before = Image.fromarray(data.brick()).convert("RGB").point(lambda level: 150 + level // 8)
    after = before.copy()
    after.paste((10, 10, 40), (150, 100, 350, 400))
    aligned = align(before, after)
    left, top, right, bottom = np.multiply((165, 115, 335, 385), aligned.after.shape[0] / 512).astype(int)
    assert aligned.after[top:bottom, left:right].max() < 70


@pytest.fixture(scope="module")
def spotter():
    downloaded(NAMER)
    return Spotter(Namer("cpu"))


@pytest.mark.parametrize(
    ("name", "backwards", "caption"),
    [("rocket", False, "the rocket is gone"), ("rocket", True, "a rocket has appeared"), ("coffee", False, "coffee")],
)
def test_the_real_model_names_the_thing(spotter, name, backwards, caption):
    assert caption in spotter.explain([InputPair.checked(*photos(name)[:: -1 if backwards else 1])])[0].caption


def test_the_shipped_vectors_are_the_models_own_for_the_list_of_things(spotter):
    things = [sought for sought, _ in known_things()]
    assert len(things) == len(set(things)) == len(spotter.namer.vectors)
    vectors = vectors_of(things[::90]).astype(float)
    assert (vectors * spotter.namer.vectors[::90]).sum(1) / np.linalg.norm(vectors, axis=1) == pytest.approx(1, 1e-3)
