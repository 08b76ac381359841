from dataclasses import replace

import numpy as np
import pytest

from cortex.clevr.truth import graph_of
from cortex.data.inputs import InputPair
from cortex.evaluation.probes.one_pair import MapTests, covered, sentence_influence
from cortex.evaluation.probes.pointing import pointing
from cortex.storage.disk_cache import DiskCache
from cortex.systems.loading import load_system
from cortex.systems.runner import Runner
from cortex.systems.split_run import CaptionRun


def at(x, y):
    return [(x / 480, y / 320)]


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
    assert pointing(result.maps["static"]["before"][0], None, at(*scene.pixel(ball))).value == 1


def test_covering_an_object_makes_it_disappear(examples, pair):
    view, scene = InputPair.of(pair).before, graph_of(examples, pair).before
    x, y = scene.pixel(min(scene.objects, key=lambda item: -scene.pixel(item)[1]))
    hidden = covered(view, ((x - 34) / 480, (y - 36) / 320, (x + 34) / 480, (y + 36) / 320))
    result = load_system("cortex").explain([InputPair(view, hidden)])[0]
    assert len(result.sentences["after"]) == len(result.sentences["before"]) - 1


def test_the_bundled_maps_beat_chance(examples):
    diagnosis = MapTests()
    assert sum(diagnosis.run(Runner(), load_system("cortex"), examples, examples.pairs[:30])) == 30
    means = diagnosis.means()
    assert list(means) == ["change", "static", "deletion"]
    assert all(means[test][0].value > 0.85 > 0.1 > means[test][0].chance for test in ("change", "static"))
    assert means["deletion"][0].value > means["deletion"][0].chance


def test_a_stopped_run_carries_on_from_the_cache(examples, tmp_path, monkeypatch):
    system, runner, asked = load_system("dirl"), Runner(DiskCache(tmp_path)), []
    next(CaptionRun("dirl", system, examples.pairs[:20], runner).steps())
    caption = system.caption
    monkeypatch.setattr(system, "caption", lambda cases: asked.extend(cases) or caption(cases))
    run = CaptionRun("dirl", system, examples.pairs[:20], runner)
    assert sum(run.steps()) == len(run.captions.captions) == 20 and len(asked) == 12
