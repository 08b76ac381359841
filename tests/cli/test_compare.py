import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import write
from PIL import Image, ImageDraw

import cortex
from cortex.clevr.describer.scene_net import SceneNet
from cortex.clevr.judge import judge
from cortex.clevr.truth import graph_of
from cortex.files import bundled
from cortex.systems.names import bundled_systems

RIGHT_ON_THE_EXAMPLES = {"cortex": 108, "dirl": 105, "matcher": 118, "cortex-plain": 109, "dirl-objects": 113}
RIGHT_ON_THE_EXAMPLES |= {"cortex-scorer": 106, "scorer": 108, "cortex-smart": 103, "smart": 97}


def test_library_and_command_agree_on_the_documented_shape(cli, pair):
    result = cortex.compare(Image.open(pair.before), pair.after).to_dict()
    assert cli("compare", pair.before, pair.after, "--json").json() == result
    counts = {side: len(sentences) for side, sentences in result["sentences"].items()}
    maps = result["systems"]["cortex"]["maps"]
    for side, other in (("before", "after"), ("after", "before")):
        assert np.shape(maps["static"][side]) == (counts[side], 10, 15)
        assert np.shape(maps["dynamic"][side]) == (counts[other], 10, 15)
        assert np.sum(maps["static"][side], (1, 2)) == pytest.approx(1, abs=1e-3)
    assert list(result["systems"]["dirl"]["maps"]) == ["change"] and result["warnings"] == []


def test_file_names_do_not_reach_the_model(examples, tmp_path):
    twin = examples.pairs[1]
    renamed = [
        shutil.copy(path, tmp_path / name)
        for path, name in ((twin.before, "x.png"), (twin.after, "CLEVR_semantic_000000.png"))
    ]
    assert cortex.compare(*renamed).to_dict() == cortex.compare(twin.before, twin.after).to_dict()


def test_systems_that_share_a_backbone_run_it_once_an_image(pair, monkeypatch):
    seen, forward = [], SceneNet.forward
    monkeypatch.setattr(SceneNet, "forward", lambda net, pixels: seen.append(len(pixels)) or forward(net, pixels))
    assert len(cortex.compare(pair.before, pair.after, bundled_systems()).captions) == len(bundled_systems())
    assert sum(seen) == 4, "two images, each read by the describer and by the backbone of dirl-objects"


@pytest.mark.parametrize("name", bundled_systems())
def test_each_bundled_system_is_mostly_right_on_the_examples(name, cli, examples, tmp_path):
    assert cli("predict", "examples", "--system", name, "--out", tmp_path / "out.json").status == 0
    records = json.loads((tmp_path / "out.json").read_text())
    right = [judge(r["caption"], graph=graph_of(examples, examples.by_id[r["image_id"]])).is_right for r in records]
    assert len(right) == 120 and sum(right) >= RIGHT_ON_THE_EXAMPLES[name] - 2  # another CPU may round differently


def test_describe_places_objects_in_the_images_own_pixels(cli, examples, pair, tmp_path):
    Image.open(pair.before).resize((1920, 1280)).save(tmp_path / "large.png")
    (record,) = cli("describe", tmp_path / "large.png", "--json").json()
    scene = graph_of(examples, pair).before
    assert len(record["objects"]) == len(scene.objects)
    for found, sentence in zip(record["objects"], record["sentences"], strict=True):
        place = np.array([found.pop("x"), found.pop("y")]) / 4
        assert min(np.linalg.norm(place - scene.pixel(item)) for item in scene.matching(found)) < 10
        assert sentence.startswith(f"The {' '.join(found.values())} is ")


def strange_images():
    from matplotlib.cbook import get_sample_data

    photo = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False))
    screenshot, drawing = Image.new("RGB", (800, 500), "white"), Image.new("RGB", (480, 320), (120, 120, 120))
    ImageDraw.Draw(screenshot).text((20, 20), "def main():\n    pass\n" * 9, "black")
    ImageDraw.Draw(drawing).ellipse((200, 120, 260, 180), "red")
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (320, 480, 3), np.uint8))
    return [
        photo,
        photo.convert("L"),
        screenshot,
        drawing,
        noise,
        Image.new("L", (1, 1), 120),
        Image.new("RGB", (9, 900)),
    ]


def test_an_unfamiliar_image_gets_a_warning(pair):
    for image in strange_images():
        warnings = cortex.compare(pair.before, image).warnings
        assert [text.partition(" is unlike")[0] for text in warnings if " is unlike" in text] == ["The after image"]


def test_real_clevr_images_get_no_warning(shared):
    images = sorted(shared.glob("clevr*/*images/*.png"))[::4]
    assert len(images) > 20
    assert [path for path in images if cortex.compare(path, path, "dirl").warnings] == []


def test_a_users_mistake_is_one_line_and_status_2(pair, tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "cortex", "compare", pair.before, "gone.png"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "cortex: gone.png: cannot be read (No such file or directory).\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--system", "nope"), "nope: no such system"),
        (("--device", "cuda:7"), "not available"),
        (("--rte", "a", "--rte", "b"), "mixing sources"),
    ],
)
def test_bad_options(arguments, message, cli, pair):
    result = cli("compare", pair.before, pair.after, *arguments)
    assert result.status == 2 and message in result.err


def test_a_damaged_or_newer_checkpoint_is_refused(cli, pair, tmp_path):
    shutil.copytree(bundled("checkpoints"), tmp_path, dirs_exist_ok=True)
    config = json.loads((tmp_path / "dirl/config.json").read_text())
    write(tmp_path / "dirl/config.json", config | {"version": 2})
    write(tmp_path / "cortex/model.safetensors", (tmp_path / "cortex/model.safetensors").read_bytes()[:9000])
    assert "format version 2" in cli("compare", pair.before, pair.after, "--system", tmp_path / "dirl").err
    assert "truncated" in cli("compare", pair.before, pair.after, "--system", tmp_path / "cortex").err


def test_one_bad_image_costs_predict_only_its_own_pair(cli, pair, tmp_path):
    for side in ("before", "after"):
        write(tmp_path / "set" / side / "bad.png", b"not an image")
        shutil.copy(getattr(pair, side), tmp_path / "set" / side / "good.png")
    result = cli("predict", tmp_path / "set", "--out", tmp_path / "out.json")
    assert [record["image_id"] for record in json.loads((tmp_path / "out.json").read_text())] == ["good.png"]
    assert "1 pair was left out (bad.png)" in result.err


def test_a_result_shows_itself_in_a_notebook(pair):
    page = cortex.compare(pair.before, pair.after)._repr_html_()
    assert page.startswith("<iframe") and "data:image/jpeg" in page and "What the model read" in page


def test_no_example_gets_a_warning_nor_one_in_another_light(examples, pair):
    images = [pair.after for pair in examples.pairs[::4]] + [examples.find("16").after]
    after = np.asarray(Image.open(pair.after).convert("RGB"))
    images += [Image.fromarray((after * light).clip(0, 255).astype(np.uint8)) for light in (0.6, (1.15, 1, 0.8))]
    assert [image for image in images if cortex.compare(pair.before, image, "dirl").warnings] == []


def test_photos_on_grey_ground_get_a_warning(shared):
    for name in ("bottle-122-285", "bottle-612-775", "bottle-0-122", "car-0-166", "car-333-372"):
        assert cortex.compare(*(shared / "photos" / side / f"{name}.jpg" for side in ("before", "after"))).warnings
