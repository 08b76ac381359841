"""`cortex fit`, and the backbones and text encoders that it takes, on tiny local models."""

import csv
import json
import re
import shlex
import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from conftest import stand_in_server, write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor
from tiny_models import VISION, save_text_model, save_timm_resnet, save_vision_model

from cortex.cli import build_parser
from cortex.data.dataset import Pair
from cortex.data.inputs import InputImage, InputPair
from cortex.data.layouts.folders import open_dataset
from cortex.encoders.text_encoders import PooledEncoder
from cortex.encoders.vision_models import TransformersBackbone
from cortex.models.vocabulary import Vocabulary
from cortex.systems.loading import load_system, system_names
from cortex.systems.options import RunOptions
from cortex.training.config import load_config
from cortex.training.fit.folder import Choices
from cortex.training.fit.plan import make_plan
from cortex.training.fit.splits import make_splits
from cortex.training.run import build_task, train
from scripts.toy_harbor import BOATS, COLORS, write_dataset


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    text = save_text_model(folder / "text", BOATS + COLORS, {"pooling_mode_mean_tokens": True}, normalize=True)
    return "--backbone", save_timm_resnet(folder / "resnet"), "--text-encoder", text, "--steps", 3


@pytest.fixture
def table(tmp_path):
    return write_dataset(tmp_path / "harbor", 20)


def edited(table, edit):
    with table.open(newline="") as file:
        rows = [edit(row) for row in csv.DictReader(file)]
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return table


def without_sentences(row):
    return {column: value for column, value in row.items() if "sentences" not in column}


def test_fit_trains_tests_and_says_how_to_open_both_systems(cli, tiny, table, tmp_path):
    out = tmp_path / "out"
    done = cli("fit", table, "--out", out, *tiny, "--seeds", 2)
    assert done.status == 0 and "15 train, 2 val, 3 test" in done.err and "Warning" not in done.err
    assert all(words in done.out for words in ("(2 runs)", "constant caption", "Different captions", "truth:"))
    assert "out-cortex learnt its ITDA maps by grounding from sentences, which is our addition" in done.out
    app = build_parser().parse_args(shlex.split(done.out.splitlines()[-1])[1:])
    assert app.system == [str(out / "cortex"), str(out / "dirl")] and len(app.group) == 2
    assert len(list(out.glob("predictions/*.json"))) == 4

    dataset = open_dataset(app.dataset[0])
    assert [pair.id for pair in dataset.in_split("test")] == json.loads((out / "splits.json").read_text())["test"]
    pair, system = dataset.in_split("test")[0], load_system(out / "cortex")
    [explanation] = system.explain([InputPair.of(pair)])
    assert explanation.sentences["before"] == list(pair.sentences_before)
    assert explanation.maps["static"]["before"].shape == (len(pair.sentences_before), 8, 8)
    assert (explanation.warnings, explanation.unfamiliar) == ([], False)
    assert (system.info.sentence_grounding, system.info.trained_on, system.info.grounded) == (True, "harbor", False)
    assert system.sentence_match["pairs"] == 3 and 0 <= system.sentence_match["share"] <= 1
    assert system_names(app.system) == ["out-cortex", "out-dirl"]
    cortex, dirl = (json.loads((out / name / "config.json").read_text()) for name in ("cortex", "dirl"))
    assert cortex["recipe"] == dirl["recipe"] and cortex["backbone"] == dirl["backbone"] and "text" not in dirl

    again = cli("fit", table, "--out", out, *tiny, "--seeds", 2)
    assert again.out == done.out and "step 3" not in again.err
    assert "another --steps" in cli("fit", table, "--out", out, *tiny, "--steps", 4).err
    edited(table, lambda row: row | {"caption": "other"})
    assert "was started with other pairs" in cli("fit", table, "--out", out, *tiny).err


def test_without_sentences_it_says_how_to_get_them_and_never_uses_the_describer(cli, tiny, table, tmp_path):
    edited(table, without_sentences)
    out = tmp_path / "out"
    for flags in ((), ("--rte", "describer")):
        refused = cli("fit", table, "--out", out, *tiny, *flags)
        assert refused.status == 2 and "sentences_before" in refused.err and "--dirl-only" in refused.err
    assert "does not know these images" in cli("train", "bundled/cortex-plain", "--dataset", table, "--out", out).err
    assert cli("fit", table, "--out", out, *tiny, "--dirl-only").status == 0
    assert (out / "dirl/model.safetensors").is_file() and not (out / "cortex").exists()


def test_a_servers_sentences_are_asked_for_once_and_kept_in_the_table(cli, tiny, table, tmp_path, own_home):
    reply = {"choices": [{"index": 0, "message": {"role": "assistant", "content": "A tug."}, "finish_reason": "stop"}]}
    with stand_in_server(lambda _: (200, reply, {"Content-Type": "application/json"})) as (address, requests):
        flags = "--out", tmp_path / "out", *tiny, "--rte", f"{address}/v1#vlm", "--no-cache"
        done = cli("fit", edited(table, without_sentences), *flags)
    times_asked = sorted(Counter(request.body for request in requests).values())
    assert times_asked[:-1] == [1] * 40  # the last is the question that shows whether the server's model changed
    assert done.status == 0 and done.out.rstrip().endswith("/v1#vlm'")
    assert open_dataset(tmp_path / "out/pairs.json").pairs[0].sentences_after == ("A tug.",)
    assert address not in (tmp_path / "out/cortex/config.json").read_text()


def test_equal_sentences_on_unchanged_pairs_get_a_warning(cli, tiny, table, tmp_path):
    edited(table, lambda r: r | {"sentences_after": r["sentences_before"]} if "nothing" in r["caption"] else r)
    assert "equal sentences exactly when nothing changed" in cli("fit", table, "--out", tmp_path / "out", *tiny).err


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("image", "0007-after.png"),
        ("cell", "Pair harbor-0005: sentences_after is missing"),
        ("backbone", "not-a-model"),
        ("split", 'has pairs in "holdout"'),
        ("few", "has 4 pairs with both images and a caption"),
    ],
)
def test_a_fault_is_named_before_anything_is_trained(fault, message, cli, tiny, table, tmp_path):
    flags = ("--backbone", write(tmp_path / "not-a-model", b"text")) if fault == "backbone" else ()
    if fault == "image":
        write(table.parent / "images/0007-after.png", b"cut")
    if fault == "cell":
        edited(table, lambda row: row | {"sentences_after": ""} if row["id"] == "harbor-0005" else row)
    if fault == "split":
        edited(table, lambda row: row | {"split": "holdout" if row["id"] < "harbor-0003" else "train"})
    if fault == "few":
        edited(table, lambda row: row | {"caption": ""} if row["id"] > "harbor-0003" else row)
    refused = cli("fit", table, "--out", tmp_path / "out", *tiny, *flags)
    assert refused.status == 2 and message in refused.err.splitlines()[-1] and not (tmp_path / "out").exists()


def split_up(links, names=()):
    """Pairs of the images that `links` numbers."""
    names = [*names, *[None] * len(links)]
    pairs = [Pair(str(n), split=names[n]) for n in range(len(links))]
    return make_splits(pairs, {str(n): [str(a), str(b)] for n, (a, b) in enumerate(links)}, "set")


@given(links=st.lists(st.tuples(st.integers(0, 49), st.integers(0, 49)), max_size=30))
def test_pairs_that_share_an_image_share_a_split(links):
    links = [*links, *((n, n + 1) for n in range(50, 60, 2))]
    pairs, made, left_out = split_up(links)
    splits_of_image = {}
    for pair, link in zip(pairs, links, strict=True):
        for image in link:
            splits_of_image.setdefault(image, set()).add(pair.split)
    assert all(len(found) == 1 for found in splits_of_image.values())
    assert {pair.split for pair in pairs} == {"train", "val", "test"} and made == ["test", "val"] and not left_out
    pixels = {str(n): [str(a), str(b)] for n, (a, b) in enumerate(links)}
    assert sorted(make_splits([Pair(pair.id) for pair in pairs[::-1]], pixels, "set").pairs) == sorted(pairs)


def test_a_datasets_own_splits_are_kept_without_the_images_of_its_test_pairs():
    links = [*((2 * n, 2 * n + 1) for n in range(19)), (100, 3)]
    pairs, made, left_out = split_up(links, ["test"] * 5 + ["training"] * 15)
    assert made == ["val"] and [pair.id for pair in pairs if pair.split == "test"] == list("01234")
    assert left_out == ["19"] and len(pairs) == 19


def test_an_image_is_known_by_its_pixels(table, tmp_path):
    Image.open(table.parent / "images/0000-before.png").save(table.parent / "copy.bmp")
    edited(table, lambda row: row | {"split": "test" if row["id"] < "harbor-0003" else "train"})
    edited(table, lambda row: row | {"after": "copy.bmp"} if row["id"] == "harbor-0009" else row)
    assert make_plan(str(table), tmp_path / "out", Choices(), RunOptions()).splits.left_out == ["harbor-0009"]


def test_a_run_resumes_on_its_own_terms_after_a_move(cli, tiny, table, tmp_path):
    edited(table, lambda row: {{"before": "x", "after": "y", "caption": "z"}.get(k, k): v for k, v in row.items()})
    columns = "--before-field", "x", "--after-field", "y", "--caption-field", "z"
    first = cli("fit", table, "--out", tmp_path / "run", *tiny, *columns, "--plain")
    assert "the papers' losses alone" in first.out, first.err
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    shutil.rmtree(moved / "dirl")
    assert cli("fit", table, "--out", moved).status == 0
    cortex, dirl = (json.loads((moved / name / "config.json").read_text()) for name in ("cortex", "dirl"))
    assert cortex["recipe"] == dirl["recipe"] and cortex["backbone"] == dirl["backbone"]
    assert (dirl["about"]["name"], cortex["about"]["sentence_grounding"]) == ("run-dirl", False)

    (moved / "plan.json").unlink()  # as release 0.3 left it
    shutil.rmtree(moved / "dirl")
    assert cli("fit", table, "--out", moved, *columns).status == 0
    assert json.loads((moved / "dirl/config.json").read_text())["recipe"] == cortex["recipe"]
    shutil.rmtree(table.parent)
    assert all(pair.has_images for pair in open_dataset(moved / "pairs.json").pairs)


@pytest.mark.parametrize("name", ["pairs.json", "splits.json", "dirl/model.safetensors"])
def test_fit_writes_over_nothing_of_the_users(name, cli, tiny, table):
    own = write(table.parent / name, "[]")
    refused = cli("fit", table, "--out", table.parent, *tiny)
    assert refused.status == 2 and name.split("/")[0] in refused.err and own.read_text() == "[]"


@pytest.mark.parametrize(
    "caption",
    [
        "the crack grew by 2.5 mm, or 1,000 µm",
        "a car left. a man came",
        "左边的汽车消失了\uff0c2.5米",
        "word " * 70 + "end",
    ],
    ids=["numbers", "sentences", "chinese", "long"],
)
def test_captions_are_learnt_as_they_were_written(caption, table, tmp_path):
    caption = " ".join(f"{word}{n}" if word == "word" else word for n, word in enumerate(caption.split()))
    edited(table, lambda row: row | {"caption": caption})
    plan = make_plan(str(table), tmp_path / "out", Choices(), RunOptions())
    config = plan.request("dirl", 0).config
    vocabulary = Vocabulary.of([caption], config.tokens)
    *ids, _ = vocabulary.encode(caption, config.model["max_length"])
    assert vocabulary.join(vocabulary.decode(ids)) == caption and len(ids) > 5


def test_fit_learns_captions_and_maps(tiny, tmp_path):
    """Even on the features of an untrained ResNet, which keep a boat's color."""
    table = write_dataset(tmp_path / "harbor", 120)
    plan = make_plan(str(table), tmp_path / "out", Choices(*map(str, tiny[1:4:2]), steps=100), RunOptions())
    train(plan.request("cortex", 0), plan.options, plan.dataset)
    pairs = plan.dataset.pairs
    explanations = load_system(tmp_path / "out/cortex").explain([InputPair.of(pair) for pair in pairs])
    assert all(
        re.fullmatch(r"nothing changed|a \w+ (arrived at|left from) the .*", one.caption) for one in explanations
    )
    hits = []
    for pair, explanation in zip(pairs, explanations, strict=True):
        pixels = np.asarray(Image.open(pair.before)).reshape(8, 16, 8, 16, 3)
        for sentence, grid in zip(explanation.sentences["before"], explanation.maps["static"]["before"], strict=True):
            [color] = set(sentence.split()) & set(COLORS)
            on_boat = (pixels == ImageColor.getrgb(color)).all(-1).mean((1, 3)) > 0.1
            hits.append(on_boat.flat[grid.argmax()])
    assert np.mean(hits) > 0.2  # chance is 0.07, and benchmarks/grounding.py has the figure with real encoders


def test_a_saved_system_reads_raw_features_as_training_read_standardised_ones(tiny, table, tmp_path):
    edited(table, lambda row: row | {"split": "val" if row["id"] < "harbor-0004" else "train"})
    settings = {"dataset": str(table), "backbone.model": str(tiny[1]), "text.model": str(tiny[3]), "backbone.side": 64}
    task = build_task(load_config("own/small", settings), RunOptions("cpu")).eval()
    task.save(tmp_path / "out", {})
    inputs = task.corpus.inputs([task.corpus.sample_of(pair) for pair in task.corpus.validation])
    saved = load_system(tmp_path / "out").model.encode(inputs).memory
    torch.testing.assert_close(saved, task.model.encode(task.standardiser(inputs)).memory, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", VISION)
def test_a_vision_model_gives_a_grid_over_the_whole_image(kind, pair, tmp_path):
    backbone = TransformersBackbone(str(save_vision_model(tmp_path, kind)), 128)
    side = {"dinov2": 9, "vit": 8, "clip": 4, "resnet": 8}[kind]
    assert backbone.grid == (side, side)
    assert backbone.encode([InputImage(pair.before)])[0].values.shape == (side * side, 16)


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        (None, lambda states: states[0]),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_mean_tokens": True}, lambda states: states.mean(0)),
        ({"pooling_mode_max_tokens": True}, lambda states: states.amax(0)),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
    ],
)
def test_a_text_encoder_is_pooled_as_its_config_says_whatever_the_padding(pooling, expected, tmp_path):
    encoder = PooledEncoder(str(save_text_model(tmp_path, BOATS, pooling)), "cpu")
    with torch.no_grad():
        states = encoder.net(**encoder.tokenizer("tug yacht", return_tensors="pt")).last_hidden_state[0]
    np.testing.assert_allclose(encoder.encode(["tug yacht", " ".join(BOATS)])[0], expected(states), atol=1e-5)


def test_a_part_that_is_edited_in_place_gets_another_id(tiny, tmp_path):
    folder = shutil.copytree(tiny[3], tmp_path / "text")
    first = PooledEncoder(str(folder), "cpu").id
    write(folder / "1_Pooling/config.json", {"pooling_mode_max_tokens": True})
    assert PooledEncoder(str(folder), "cpu").id != first
