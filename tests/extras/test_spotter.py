"""The spotter finds a change in photos, and says only what it measured."""

import re
import threading
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import Local, downloaded
from PIL import Image, ImageDraw, ImageFilter
from skimage import data

import cortex
from benchmarks.second_shot import as_jpeg, careless_shot
from cortex.data.images.registration import Aligned, Camera, align, laid_over
from cortex.data.inputs import InputPair
from cortex.data.layouts.folders import open_dataset
from cortex.errors import CortexError
from cortex.extras.spotter import download
from cortex.extras.spotter.captions import phrases_for
from cortex.extras.spotter.events import events_of
from cortex.extras.spotter.features import PatchFeatures
from cortex.extras.spotter.finding import find
from cortex.extras.spotter.namer import Look, Namer, known_things
from cortex.extras.spotter.system import Spotter
from webapp.pages.compare.own_images import PHOTOS

RED, BLUE, GREEN = (200, 30, 30), (30, 30, 200), (20, 150, 40)


@cache
def photos(name):
    return [Image.open(PHOTOS / f"{name}-edited-{side}.jpg").convert("RGB") for side in ("before", "after")]


def explained(before, after, spotter=None):
    return (spotter or Spotter()).explain([InputPair.checked(before, after)])[0]


def holds(box, x, y):
    left, top, right, bottom = box
    return left < x < right and top < y < bottom


@pytest.mark.parametrize(
    ("name", "change", "point", "caption"),
    [
        ("shuttle", "add", (410, 150), "something has appeared"),
        ("coffee", "color", (287, 145), "something changed to green"),
        ("rocket", "drop", (322, 250), "something is gone"),
    ],
)
def test_without_its_models_it_gives_the_box_and_the_kind(name, change, point, caption, cli):
    files = [PHOTOS / f"{name}-edited-{side}.jpg" for side in ("before", "after")]
    answer = cli("compare", *files, "--system", "spotter", "--json").json()
    said = answer["systems"]["spotter"]
    (found,) = said["changes"]
    assert (found["change"], said["caption"], said["method"]) == (change, caption, "pixels")
    assert holds(found["box"], *point) and found["box"][2] - found["box"][0] < 200
    assert "download of 0.9 GB" in answer["warnings"][0]


def test_the_box_is_shown_while_the_name_is_awaited(monkeypatch):
    named = threading.Event()
    slow = SimpleNamespace(entries=["rocket"], look=lambda views: named.wait(60) and Look(np.ones(1), "rocket"))
    monkeypatch.setattr("webapp.catalog.offered.load_system", lambda spec, *rest, **more: Spotter(slow))
    visitor = Local(systems=["spotter"])
    visitor.send("open_photo", name="rocket")
    while "Naming what changed" not in (page := visitor.send("go")["html"]):
        assert "rocket</span> <span" not in page
    assert 'class="found"' in page and "something" in page
    named.set()
    assert ">rocket</span> <span" in visitor.settled()["html"]


def test_boxes_are_in_each_images_own_pixels_and_a_swap_mirrors_the_answer():
    rocket, empty = photos("rocket")
    large = empty.resize((4000, 2669))
    came, went = explained(large, rocket), explained(rocket, large)
    ((add,), (drop,)) = came.changes, went.changes
    assert (add.change, drop.change) == ("add", "drop")
    assert 1500 < add.box[0] < 2000 < add.box[2] < 2500 and holds(add.box_after, 322, 250)
    assert (add.box, add.box_after) == (drop.box_after, drop.box)
    assert np.array_equal(came.maps["change"]["before"], went.maps["change"]["after"])


def test_a_thing_that_moved_is_one_change_with_both_its_places():
    before, after = (Image.fromarray(data.coffee()) for _ in range(2))
    badge = Image.fromarray(data.astronaut()).crop((130, 310, 210, 390))
    before.paste(badge, (20, 290))
    after.paste(badge, (470, 60))
    (move,) = explained(before, careless_shot(after, 1)).changes
    assert move.change == "move" and holds(move.box, 60, 330) and move.areas["after"][0] > 0.7


def test_a_retake_and_a_small_copy_are_no_change():
    coffee = photos("coffee")[0]
    assert explained(coffee, careless_shot(coffee, 0)).caption.startswith("there is no change")
    assert explained(coffee, as_jpeg(coffee.resize((160, 120)))).caption == "there is no change"


@pytest.mark.parametrize(
    ("cosine", "halvings", "told"),
    [
        (0.83, 0, {("drop", "ball"), ("add", "egg")}),
        (0.83, 1, {("move", "ball")}),
        (0.83, -1, {("move", "egg")}),
        (0.805, 1, {("drop", "ball"), ("add", "egg")}),  # as alike as a book and a flower on one table
    ],
)
def test_a_smaller_copy_shows_the_thing_that_moved_and_the_sharper_photo_names_it(cosine, halvings, told):
    first, second = scene(("ellipse", RED, LEFT)), scene(("ellipse", RED, (200, 70, 290, 110)))
    looks = Look(np.array([1, 0]), "ball"), Look(np.array([cosine, np.sqrt(1 - cosine**2)]), "egg")
    events = events_of(find(lined_up(first, second), None), lambda _, photo: looks[photo], halvings)
    assert {(event.kind, event.names[0]) for event in events} == told


def test_it_says_which_part_was_not_compared():
    coffee = photos("coffee")[0]
    part = coffee.crop((0, 0, 400, 400))
    for side, said in {"before": explained(coffee, part), "after": explained(part, coffee)}.items():
        assert said.caption == "there is no change in the part that both photos show"
        (warning,) = said.warnings
        assert re.match(f"3[34]% of the {side} image, at the right, was not compared", warning)
        assert np.max(said.compared[side], axis=0) == pytest.approx((2 / 3, 1), abs=0.01)


def test_a_refusal_names_no_cause_and_says_what_is_lacking():
    stereo = map(Image.fromarray, data.stereo_motorcycle()[:2])
    plain = (Image.new("RGB", (64, 64), color) for color in ("white", "black"))
    for pair, caption in (
        ((photos("coffee")[0], photos("rocket")[0]), "these photos could not be lined up"),
        (plain, "these photos could not be lined up"),
        (stereo, "these photos could not be lined up closely enough"),
    ):
        answer = cortex.compare(*pair, "spotter").to_dict()
        said = answer["systems"]["spotter"]
        assert (said["caption"], said["changes"], said["method"]) == (caption, [], "none")
        assert any("download of 0.9 GB" in warning for warning in answer["warnings"])


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (40, 900)])
def test_odd_sizes_get_an_answer(size):
    assert explained(*[Image.new("RGB", size, "teal")] * 2).caption == "there is no change"


def test_a_large_new_thing_is_neither_painted_away_nor_taken_for_a_camera_move():
    before = Image.fromarray(data.camera()).convert("RGB").point(lambda level: 100 + level // 2)
    after = before.copy()
    after.paste((10, 10, 40), (150, 60, 420, 440))
    aligned = align(before, after)
    left, top, right, bottom = np.multiply((165, 75, 405, 425), len(aligned.second) / 512).astype(int)
    assert aligned.second[top:bottom, left:right].max() < 70
    finding = find(aligned, None)
    assert aligned.camera.still and finding.method == "pixels"
    assert finding.regions[0].mask[top:bottom, left:right].all()


def test_the_wipe_calls_only_a_sure_fit_lined_up():
    with_parallax = open_dataset("examples").pairs[2]
    before, after = (Image.open(path).convert("RGB") for path in (with_parallax.before, with_parallax.after))
    assert laid_over(before, after) == (after, False)
    assert laid_over(*photos("coffee"))[1]


def scene(*things):
    """Flat things on a grainy ground. Each is a shape, a color and a box."""
    grain = np.random.default_rng(0).integers(150, 190, (200, 320), np.uint8)
    image = Image.fromarray(grain).filter(ImageFilter.GaussianBlur(1)).convert("RGB")
    for shape, color, box in things:
        getattr(ImageDraw.Draw(image), shape)(box, color)
    return np.asarray(image, np.float32)


def lined_up(first, second, matches=100):
    camera = Camera(np.eye(3), matches, 1.0, still=matches > 0)
    return Aligned(first, second, np.ones(first.shape[:2], bool), 1.0, camera)


def told(first, second, looks):
    """`looks` stands in for the namer: a name and a heading for each color."""

    def look_at(region, photo):
        color = tuple(np.median((first, second)[photo][region.mask], axis=0))
        return Look(np.eye(len(looks))[list(looks).index(color)], *looks[color])

    return sorted(phrases_for(events_of(find(lined_up(first, second), None), look_at)))


LEFT, MIDDLE, RIGHT = (30, 60, 90, 120), (90, 60, 150, 120), (220, 90, 280, 150)
NAMES = {RED: ("ball", "Play"), BLUE: ("book", "Desk and devices"), GREEN: ("wall", "Backgrounds")}


@pytest.mark.parametrize(
    ("before", "after", "phrases"),
    [
        ([("ellipse", RED, LEFT)], [("ellipse", RED, (200, 70, 290, 110))], ["the ball moved"]),
        ([("ellipse", RED, LEFT)], [("rectangle", BLUE, RIGHT)], ["a book has appeared", "the ball is gone"]),
        ([("rectangle", RED, LEFT)], [("rectangle", BLUE, MIDDLE)], ["a book has appeared", "the ball is gone"]),
        ([("ellipse", RED, LEFT)], [("rectangle", BLUE, LEFT)], ["the ball was replaced by a book"]),
        (
            [("ellipse", RED, LEFT), ("rectangle", BLUE, RIGHT)],
            [("rectangle", BLUE, LEFT), ("ellipse", RED, RIGHT)],
            ["the ball moved", "the book moved"],
        ),
        (
            [],
            [("ellipse", RED, LEFT), ("ellipse", RED, (106, 60, 166, 120))],
            ["a ball has appeared", "another ball has appeared"],
        ),
        ([], [("ellipse", GREEN, LEFT)], ["something has appeared"]),
    ],
    ids=["move", "unlike things", "touching", "replacement", "swap", "neighbours", "a wall does not appear"],
)
def test_what_happened_to_the_things(before, after, phrases):
    assert told(scene(*before), scene(*after), NAMES) == phrases


@pytest.fixture
def tiny_models(tmp_path, monkeypatch):
    """The real classes with random weights, in place of the downloads."""
    from transformers import Dinov2Config, Dinov2Model, SiglipVisionConfig, SiglipVisionModel

    torch.manual_seed(0)
    shallow = {"num_hidden_layers": 1, "num_attention_heads": 2}
    siglip = SiglipVisionConfig(hidden_size=768, intermediate_size=8, patch_size=56, **shallow)
    SiglipVisionModel(siglip).save_pretrained(tmp_path / download.NAMER)
    Dinov2Model(Dinov2Config(hidden_size=32, **shallow)).save_pretrained(tmp_path / download.FEATURES)
    for module in ("namer", "features"):
        monkeypatch.setattr(f"cortex.extras.spotter.{module}.fetch", lambda model: tmp_path / model)
    monkeypatch.setattr("cortex.extras.spotter.system.Namer", Namer)


def test_a_name_needs_good_evidence(tiny_models):
    namer = Namer("cpu")
    assert namer.embed(photos("rocket")).shape == (2, 768)
    phrases = [entry.phrase for entry in namer.entries]
    assert len(phrases) == len(set(phrases)) == len(namer.vectors)
    namer.vectors = np.eye(*namer.vectors.shape)
    kettle = namer.vectors[phrases.index("kettle")]
    for cosine, name in ((0.12, "kettle"), (0.06, "")):
        namer.embed = lambda views, cosine=cosine: cosine * kettle[None]
        assert namer.look([]).name == name
    for other in ("teapot", "jug", "vase"):  # they fit just as well
        namer.vectors[phrases.index(other)] = kettle
    namer.embed = lambda views: 0.12 * kettle[None]
    assert namer.look([]).name == ""


def test_features_forgive_a_small_shift_and_not_a_new_thing(tiny_models):
    features = PatchFeatures("cpu")
    before = scene(("ellipse", RED, LEFT))
    shifted = ("ellipse", RED, (41, 60, 101, 120))
    distances = features.distances(before, scene(shifted, ("rectangle", BLUE, RIGHT)))
    row, column = np.unravel_index(distances.argmax(), distances.shape)
    assert holds(RIGHT, *np.multiply((column + 0.5, row + 0.5), 200 / len(distances)))


def test_the_names_work_while_the_feature_model_is_lacking(tiny_models, monkeypatch):
    def offline(model):
        raise CortexError("The Hub is out of reach.")

    monkeypatch.setattr("cortex.extras.spotter.features.fetch", offline)
    spotter = Spotter.load("cpu")
    assert spotter.namer and spotter.incomplete and "one more download. The Hub is out" in spotter.lacking


@pytest.mark.parametrize(
    ("elsewhere", "peak", "method", "boxes"),
    [(0.05, 0.9, "features", 1), (0.05, 0.1, "features", 0), (0.05, 0.32, "none", 0), (0.9, 0.9, "none", 0)],
    ids=["a change", "no change", "too close to call", "nothing in common"],
)
def test_features_decide_where_pixels_cannot(elsewhere, peak, method, boxes):
    before = scene(("ellipse", RED, LEFT))
    after = scene(("ellipse", RED, LEFT), ("rectangle", BLUE, RIGHT))
    distances = np.full((20, 32), elsewhere, np.float32)
    distances[9:15, 22:28] = peak
    other_light = lined_up(before, after, matches=0)._replace(relighting=100)
    finding = find(other_light, SimpleNamespace(distances=lambda *images: distances))
    assert (finding.method, len(finding.regions)) == (method, boxes)
    assert all(holds(region.box, 250, 120) for region in finding.regions)


@pytest.fixture(scope="module")
def spotter():
    downloaded(download.NAMER)
    downloaded(download.FEATURES)
    return Spotter(Namer("cpu"), PatchFeatures("cpu"))


@pytest.mark.download
def test_the_real_model_names_the_thing(spotter):
    rocket, empty = photos("rocket")
    assert explained(rocket, empty, spotter).caption == "the rocket is gone"
    assert explained(empty, rocket, spotter).caption == "a rocket has appeared"
    assert explained(*photos("coffee"), spotter).caption == "something changed to green", "no name fits a green liquid"


@pytest.mark.download
def test_the_real_features_see_through_parallax_and_refuse_unrelated_photos(spotter):
    left, right = map(Image.fromarray, data.stereo_motorcycle()[:2])
    said = explained(left, right, spotter)
    assert said.caption == "no change was found" and "less sure" in said.warnings[0]
    right.paste(Image.fromarray(data.chelsea()).resize((180, 120)), (60, 360))
    said = explained(left, right, spotter)
    assert said.method == "features" and holds(said.changes[0].box_after, 150, 420)
    assert explained(photos("coffee")[0], photos("rocket")[0], spotter).method == "none"


@pytest.mark.download
def test_the_shipped_vectors_are_the_models_own_for_the_list_of_things(spotter):
    from scripts.embed_things import vectors_of

    vectors = vectors_of([entry.phrase for entry in known_things()[::-90]]).astype(float)
    cosines = (vectors * spotter.namer.vectors[::-90]).sum(1) / np.linalg.norm(vectors, axis=1)
    assert cosines == pytest.approx(1, 1e-3)
