from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cortex.clevr.captions import has_lookalike, reference_captions
from cortex.clevr.claims import describing, objects_meant, parse_caption, parse_sentence, quick_type
from cortex.clevr.graph import Scene, SceneObject
from cortex.clevr.judge import judge
from cortex.clevr.scenes.generate import Recipe, generate
from cortex.clevr.scenes.layout import draw_pairs
from cortex.clevr.scenes.render import object_mask, render
from cortex.clevr.sentences import true_sentences
from cortex.clevr.truth import graph_of
from cortex.data.changes import CHANGE_TYPES, PAIR_TYPES
from cortex.data.layouts.folders import open_dataset

pairs = st.builds(
    lambda seed, kind: draw_pairs(np.random.default_rng(seed), kind),
    st.integers(0, 2**32),
    st.sampled_from(CHANGE_TYPES),
)


@given(pairs, st.integers())
def test_every_reference_is_true_of_the_changed_object_alone(drawn, seed):
    changed, unchanged = drawn
    scene = changed.view(changed.subject_side)
    for caption in reference_captions(changed, Random(seed)):
        claims = parse_caption(caption)
        assert claims.change == quick_type(caption) == changed.change
        assert objects_meant(claims, scene) == [changed.subject]
        assert len(describing(claims.subject)) >= 2 and len(caption.split()) <= 22
        assert judge(caption, graph=changed).is_right
    assert all(judge(caption, graph=unchanged).is_right for caption in reference_captions(unchanged, Random(seed)))


@given(pairs)
def test_one_object_changes_and_the_camera_always_moves(drawn):
    changed, unchanged = drawn

    def things(scene):
        return {(*item.attributes.values(), item.x, item.y) for item in scene.objects}

    gone, new = things(changed.before) - things(changed.after), things(changed.after) - things(changed.before)
    assert (len(gone), len(new)) == {"add": (0, 1), "drop": (1, 0)}.get(changed.change, (1, 1))
    assert things(unchanged.before) == things(unchanged.after) == things(changed.before)
    assert all(3 <= len(scene.objects) <= 10 for scene in (changed.before, changed.after))
    assert changed.camera_shift > 0 and unchanged.camera_shift > 0
    assert all(objects_meant(parse_sentence(sentence), changed.after) for sentence in true_sentences(changed.after))


@given(pairs)
def test_counterparts_are_the_same_objects_in_both_directions(drawn):
    for graph in (drawn[0], drawn[0].swapped()):
        for side, other in (("before", "after"), ("after", "before")):
            for index, item in enumerate(graph.view(side).objects):
                twin = graph.counterpart(side, index)
                assert (
                    item is graph.subject if twin is None else graph.view(other).objects[twin].rotation == item.rotation
                )


def test_left_and_behind_mean_what_the_picture_shows():
    red, blue = (
        SceneObject("small", "red", "rubber", "sphere", -1, -2),
        SceneObject("small", "blue", "rubber", "cube", -2, 2),
    )
    scene = Scene((red, blue), (7.48, -6.51, 5.34))
    (red_x, red_y), (blue_x, blue_y) = scene.pixel(red), scene.pixel(blue)
    assert scene.is_related(red, "left", {"color": "blue"}) and red_x < blue_x
    assert scene.is_related(blue, "behind", {"color": "red"}) and blue_y < red_y
    assert np.argwhere(object_mask(scene) == 0).mean(0) * 4 + 2 == pytest.approx((red_y, red_x), abs=2)
    r, g, b = render(scene, np.random.default_rng(0)).getpixel((int(red_x), int(red_y)))
    assert r > 1.5 * max(g, b)


def test_generate_resumes_to_the_same_dataset(cli, tmp_path):
    arguments = ("--scenes", 5, "--width", 96, "--seed", 4)
    assert cli("generate", tmp_path, *arguments).status == 0
    whole = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    kept = tmp_path / "images/CLEVR_default_000000.png"
    written = kept.stat().st_mtime_ns
    for name in ("sc_images/CLEVR_semantic_000003.png", "splits.json", "scene_graphs.json"):
        (tmp_path / name).unlink()

    assert cli("generate", tmp_path, *arguments).status == 0
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == whole
    assert kept.stat().st_mtime_ns == written
    assert open_dataset(tmp_path).types == list(PAIR_TYPES)
    assert "same settings" in cli("generate", tmp_path, "--seed", 5).err


def test_the_examples_are_the_first_scenes_of_their_seed(cli, tmp_path, examples):
    cli("generate", tmp_path, "--scenes", 1, "--seed", 3, "--width", 432, "--samples", 24)
    again = open_dataset(tmp_path).pairs[0]
    assert again.references == examples.pairs[0].references
    assert (
        np.abs(np.asarray(Image.open(again.after), int) - np.asarray(Image.open(examples.pairs[0].after))).mean() < 0.1
    )
    assert sum(path.stat().st_size for path in examples.root.rglob("*") if path.is_file()) < 8e6


def test_lookalikes_are_added_only_from_the_scene_named(tmp_path):
    for name, start in (("plain", None), ("hard", 1)):
        generate(tmp_path / name, 4, Recipe(5, 48, 1, lookalikes_from=start))
    plain, hard = (open_dataset(tmp_path / name) for name in ("plain", "hard"))
    graphs = [[graph_of(dataset, dataset.find(str(n))) for n in range(4)] for dataset in (plain, hard)]
    assert graphs[0][:3] == graphs[1][:3] and [has_lookalike(one[3]) for one in graphs] == [False, True]
