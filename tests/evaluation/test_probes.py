import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from conftest import write
from PIL import Image

from cortex.clevr.truth import GraphScene, graph_of
from cortex.data.images.framing import Framing, framing_of
from cortex.data.inputs import InputPair
from cortex.data.predictions.files import Predictions
from cortex.evaluation.judges.judging import Override, Overrides
from cortex.evaluation.probes.maps import MapProbe
from cortex.evaluation.probes.one_pair import covered, deletion, sentence_influence
from cortex.evaluation.probes.pointing import pointing
from cortex.evaluation.probes.sampling import sampled
from cortex.evaluation.probes.sentence_match import SentenceCheck, own_image_wins
from cortex.evaluation.probes.suite import SplitProber
from cortex.evaluation.results import Results
from cortex.explanation import SentenceScores
from cortex.files import bundled
from cortex.storage.disk_cache import DiskCache
from cortex.systems.loading import load_system, load_systems
from cortex.systems.options import RunOptions
from cortex.systems.runner import Runner
from cortex.systems.split_run import CaptionRun


def at(x, y, shape=(20, 30)):
    return GraphScene.cells_on(shape, [(x / 480, y / 320)])


def finished(steps):
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        return stop.value


def test_pointing_counts_chance_over_the_kept_cells_only():
    grid, kept = np.zeros((20, 30)), np.zeros((20, 30), bool)
    grid[5, 10], kept[5, [10, 20, 25, 29]] = 1, True
    assert pointing(grid, kept, at(168, 127)) == (1, 0.25)
    assert pointing(grid, kept, at(168, 129)).value == 0
    assert pointing(grid, None, at(168, 88)).chance == pytest.approx(21 / 600)


def test_influence_is_the_effect_of_really_leaving_the_sentence_out(pair):
    system, case = load_system("cortex"), InputPair.of(pair)
    result = system.explain([case])[0]
    influences = sentence_influence(Runner(), system, case)
    sentences = {side: list(texts) for side, texts in result.sentences.items()}
    sentences[influences[0].side].remove(influences[0].sentence)
    whole, without = system.log_probabilities(
        [case, replace(case, sentences=tuple(map(tuple, sentences.values())))], result.caption
    )
    assert influences[0].change == pytest.approx(without - whole, rel=1e-3)
    assert [abs(i.change) for i in influences] == sorted((abs(i.change) for i in influences), reverse=True)
    assert whole == pytest.approx(sum(np.log(word.probability) for word in result.words), abs=0.05)


def test_a_typed_phrase_looks_at_its_object(examples, pair):
    scene = graph_of(examples, pair).before
    (ball,) = scene.matching({"color": "purple", "shape": "sphere"})
    result = load_system("cortex").explain([replace(InputPair.of(pair), sentences=(("purple ball",), ()))])[0]
    assert pointing(result.maps["static"]["before"][0], None, at(*scene.pixel(ball), (10, 15))).value == 1


def test_covering_an_object_makes_it_disappear(examples, pair):
    view, scene = InputPair.of(pair).before, graph_of(examples, pair).before
    x, y = scene.pixel(min(scene.objects, key=lambda item: -scene.pixel(item)[1]))
    hidden = covered(view, ((x - 34) / 480, (y - 36) / 320, (x + 34) / 480, (y + 36) / 320))
    result = load_system("cortex").explain([InputPair(view, hidden)])[0]
    assert len(result.sentences["after"]) == len(result.sentences["before"]) - 1


def test_the_bundled_maps_beat_chance(examples):
    means = finished(MapProbe(Runner(), load_system("cortex"), examples, examples.pairs[:30]).steps())["measures"]
    assert list(means) == ["change", "static", "sentences", "deletion"]
    assert all(means[name]["value"] > 0.85 > 0.1 > means[name]["chance"] for name in ("change", "static"))
    assert means["deletion"]["value"] > means["deletion"]["chance"]


def test_deletion_on_a_cropped_upload_takes_the_cells_that_the_model_ranked_highest(pair, monkeypatch):
    system, asked = load_system("dirl"), []
    upload = InputPair.checked(pair.before, Image.open(pair.before).crop((120, 80, 440, 300)))
    assert framing_of(upload).moved_side == "after"
    (shown,) = system.explain([upload])
    with monkeypatch.context() as patch:
        patch.setattr(Framing, "restore", lambda *_: None)
        own_grid = system.explain([upload])[0].maps["change"]["after"]
    assert own_grid.argmax() != shown.maps["change"]["after"].argmax()
    monkeypatch.setattr(system, "log_probabilities", lambda pairs, _: asked.extend(pairs) or [0] * len(pairs))
    deletion(Runner(), system, upload, shown, np.random.default_rng(0))
    cells = asked[1].ablation.cells[1]
    assert list(cells) == list(np.argsort(-own_grid.ravel())[: len(cells)])


def test_the_sentence_check_tells_maps_that_learnt_from_those_that_did_not(examples, tmp_path):
    runner = Runner(DiskCache(tmp_path))
    taught, plain = (
        SentenceCheck(runner, load_system(name), examples, examples.pairs[:48]) for name in ("cortex", "cortex-plain")
    )
    assert taught.kept() is None
    match = finished(taught.steps())
    assert match.pairs == 24 and match.share > 0.8 and finished(plain.steps()).share < 0.7
    assert SentenceCheck(Runner(DiskCache(tmp_path)), taught.system, examples, examples.pairs[:48]).kept() == match


def test_a_sentence_is_set_only_against_images_that_lack_it():
    scores = np.array([[5.0, 1, 3], [9, 2, 3], [4, 2, 1]])  # of the first image's sentences on three images
    images = [SentenceScores(texts, scores) for texts in (["a", "b", "c"], ["a", "b"], ["b"])]
    assert own_image_wins(images, 0) == [1, 0.75]


def test_the_sentence_check_leaves_out_what_a_system_was_trained_on(examples, tmp_path):
    for name in ("cortex", "imitator", "describer", "text-encoder"):
        shutil.copytree(bundled("checkpoints") / name, tmp_path / name)
    config = json.loads((tmp_path / "cortex/config.json").read_text())
    write(tmp_path / "cortex/config.json", config | {"about": config["about"] | {"name": "harbor-cortex"}})
    write(tmp_path / "splits.json", {"train": [pair.id for pair in examples.pairs[4:]]})
    write(tmp_path / "cortex/sentence_match.json", {"version": 1, "share": 0.75, "sentences": 40, "pairs": 9})
    ((name, system),) = load_systems([tmp_path / "cortex"], RunOptions()).items()
    pairs = [examples.pairs[0]._replace(split="train"), *examples.pairs[2:]]
    assert name == "harbor-cortex" and SentenceCheck(Runner(), system, examples, pairs).pairs == [examples.pairs[2]]
    check = SentenceCheck(Runner(DiskCache(tmp_path / "cache")), system, examples, examples.pairs[:4])
    assert check.kept() == (0.75, 40, 9), "the figure that `fit` stored stands until these pairs are measured"
    assert finished(check.steps()) == check.kept() != (0.75, 40, 9)
    assert check.record() == {"version": 1, **check.kept()._asdict()}


def test_a_sample_is_seeded_and_spans_a_sorted_split(examples):
    sample = sampled(examples.pairs, 20)
    assert sample == sampled(examples.pairs, 20) and len(set(sample)) == 20
    assert 5 <= len(set(sample) & set(examples.pairs[60:])) <= 15


def test_results_outlive_a_restart_and_follow_a_persons_verdicts_without_a_rerun(examples, tmp_path):
    pairs, system = examples.pairs[:6], load_system("dirl")
    captions = dict(zip([pair.id for pair in pairs], system.caption(list(map(InputPair.of, pairs))), strict=True))
    results = Results(examples, pairs, [Predictions("dirl", captions)])
    first = SplitProber(Runner(DiskCache(tmp_path)), {"dirl": system}, results, pairs)
    assert first.kept("dirl", "detector") is None
    before = first.result("dirl", "detector", finished(first.plan("dirl", "detector").steps()))
    finished(first.plan("dirl", "causes").steps())

    right = next(pair.id for pair in pairs[::2] if pair.id not in first.errors("dirl"))
    overruled = results.overruled(Overrides({right: {captions[right]: Override("wrong_object")}}))
    later = SplitProber(Runner(DiskCache(tmp_path)), {"dirl": system}, overruled, pairs)
    after = later.result("dirl", "detector", later.kept("dirl", "detector"))
    assert after["as_is"]["right"] == pytest.approx(before["as_is"]["right"] - 100 / 6)
    assert later.kept("dirl", "causes") is None and later.plan("dirl", "causes").total == 1
    causes = later.result("dirl", "causes", finished(later.plan("dirl", "causes").steps()))
    assert list(causes.by_pair) == later.errors("dirl") and causes.by_pair[right].cause in ("looked", "said")


def test_a_stopped_run_carries_on_from_the_cache(examples, tmp_path, monkeypatch):
    system, runner, asked = load_system("dirl"), Runner(DiskCache(tmp_path)), []
    next(CaptionRun("dirl", system, examples.pairs[:20], runner).steps())
    caption = system.caption
    monkeypatch.setattr(system, "caption", lambda cases: asked.extend(cases) or caption(cases))
    run = CaptionRun("dirl", system, examples.pairs[:20], runner)
    assert sum(run.steps()) == len(run.captions.captions) == 20 and len(asked) == 12
