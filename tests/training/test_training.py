"""Training, on the shipped recipes made small."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from conftest import downloaded, write
from recipes import shrunk
from safetensors.torch import load_file

import cortex
from cortex import CortexError
from cortex.models.captioner import Captioner, Inputs
from cortex.models.config import ModelConfig
from cortex.models.detectors.base import Cells, Targets
from cortex.models.itda import Text
from cortex.storage.disk_cache import DiskCache
from cortex.systems.checkpoints.networks import build_network
from cortex.systems.names import bundled_systems
from cortex.systems.options import RunOptions
from cortex.training.captioner import objective
from cortex.training.captioner.standardising import with_noise
from cortex.training.captioner.task import CaptionerTask
from cortex.training.config import checked, load_config, shipped_configs
from cortex.training.loop import Schedule, batches, build_optimizer
from cortex.training.run import build_task, train
from cortex.training.state import STATE

SIX = ["cortex", "dirl", "cortex-scorer", "scorer", "cortex-smart", "smart"]


def task_of(name, scenes, **changes):
    return build_task(shrunk(name, scenes, "unused", **changes).config, RunOptions("cpu"))


@pytest.mark.parametrize("name", bundled_systems())
def test_each_recipe_learns_and_every_parameter_gets_a_gradient(name, scenes):
    task = task_of(name, scenes, schedule__rate=0.008)
    optimizer, batch = build_optimizer(task, task.config.schedule), task.draw(np.random.default_rng(0), 8)
    caption_losses = []
    for _ in range(20):
        optimizer.zero_grad()
        losses = task(batch)
        sum(losses.values()).backward()
        optimizer.step()
        caption_losses.append(losses["caption"].item())
    assert caption_losses[-1] < 0.5 * caption_losses[0]
    assert without_gradient(task.model) == []
    if name == "matcher":  # each of its hand-set constants, not only each tensor of them
        matching = task.model.rows.matching
        assert all(p.grad.all() for p in matching.parameters(recurse=False))


def without_gradient(model):
    """A bias on keys shifts all scores alike, so softmax gives it a gradient of zero or of rounding noise."""
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
    return [name for name, p in trained.items() if p.grad is None or not (p.grad.any() or name.endswith("bias"))]


@pytest.mark.parametrize("name", [name for name in shipped_configs() if not name.startswith("bundled/")])
def test_every_parameter_of_the_other_recipes_gets_a_gradient(name):
    small = {"width": 16, "heads": 2, "word_width": 8, "feed_forward": 16, "feature_channels": 6, "text_channels": 5}
    config = load_config(name)
    torch.manual_seed(0)
    model = build_network(config.model | small | {"grid_rows": 4, "grid_cols": 4})
    cells = [Cells(torch.randn(3, 16, 6), torch.arange(16).expand(3, -1)) for _ in range(2)]
    text = tuple(Text(torch.randn(3, 2, 5), torch.ones(3, 2, dtype=torch.bool)) for _ in range(2))
    tokens = torch.randint(4, 16, (3, 6))
    losses = objective.losses(
        model, objective.Batch(Inputs(*cells, text), Targets(tokens, tokens, tokens[:, 0] > 0), None)
    )
    weights = objective.loss_weights(config, model)
    sum(weights[name] * loss for name, loss in losses.items()).backward()
    assert without_gradient(model) == []


def test_the_six_are_trained_on_equal_terms():
    of_the_detector = {"out": "", "losses": {}, "align_weight": 0, "model": {}, "all_cells_from": 0}
    of_the_text = {"rte": {}, "text": {}, "no_sentences_share": 0, "reworded_share": 0, "wrong_sentence_share": 0}
    ours = {"sentence_grounding": 0, "subject_offset": 0, "subject_prior": 10, "sentence_contrast": True}
    of_the_text |= {"difference_gain": 0, "supervise_itda": True, **ours}
    configs = {name: load_config(f"bundled/{name}") for name in [*SIX, "cortex-plain"]}
    assert len({repr(replace(configs[name], **of_the_detector, **of_the_text)) for name in SIX}) == 1
    for name, baseline in zip(SIX[::2], SIX[1::2], strict=True):
        assert configs[name].model == configs[baseline].model | {"rte": True, "itda": "paper"}
        assert configs[name].losses == configs[baseline].losses
    ours |= {"grounding": 0, "supervise_itda": True}
    assert configs["cortex-plain"] == replace(configs["cortex"], **ours, out="runs/cortex-plain")


def test_a_trained_system_captions_and_records_its_recipe(scenes, pair, tmp_path):
    train(shrunk("cortex", scenes, tmp_path / "out", schedule__steps=40))
    assert cortex.compare(pair.before, pair.after, tmp_path / "out").captions["out"].startswith("the")
    stored = json.loads((tmp_path / "out/config.json").read_text())
    assert stored["about"]["trained_on"] == "generated CLEVR-like scenes" and stored["about"]["grounded"]
    assert (stored["data"]["train_pairs"], stored["recipe"]["schedule"]["steps"]) == (20, 40)
    assert str(tmp_path) not in json.dumps(stored)
    assert list((tmp_path / "out/logs").glob("events.out.tfevents.*"))


def test_only_weight_matrices_decay():
    layer = torch.nn.Linear(3, 3)
    for name in ("adamw", "soap"):
        weight, bias = layer.weight.clone(), layer.bias.clone()
        optimizer = build_optimizer(layer, Schedule(optimizer=name, rate=0.1, weight_decay=1))
        (0 * layer(torch.ones(3))).sum().backward()
        optimizer.step()
        torch.testing.assert_close((layer.weight, layer.bias), (0.9 * weight, bias))


def test_soap_solves_an_ill_conditioned_problem_that_adam_does_not():
    def final_loss(name):
        torch.manual_seed(0)
        rotation, truth = torch.linalg.qr(torch.randn(8, 8)).Q, torch.randn(8, 4)
        layer = torch.nn.Linear(8, 4, bias=False)
        optimizer = build_optimizer(layer, Schedule(optimizer=name, rate=0.05))
        for _ in range(300):
            x = torch.randn(32, 8) * torch.logspace(0, -3, 8) @ rotation
            optimizer.zero_grad()
            (layer(x) - x @ truth).square().mean().backward()
            optimizer.step()
        return (layer.weight.T - truth).square().mean().item()

    assert final_loss("soap") < final_loss("adamw") / 10


def test_true_maps_lie_on_the_objects_that_the_sentences_name(scenes):
    corpus = task_of("matcher", scenes).corpus
    random = Random(0)
    samples = [sample for sample in (corpus.draw(random) for _ in range(200)) if sample.labels.shows_pixels]
    truth, checked_maps = corpus.map_truth(samples), 0
    for b, sample in enumerate(samples):
        graph = sample.labels.graph
        assert bool(truth.change[0][b].any()) == (graph.change not in ("no_change", "add"))
        for n, subject in enumerate(sample.labels.subjects[0]):
            other = graph.counterpart("before", subject) if subject >= 0 else None
            if other is not None and graph.after.objects[other].visible:
                x, y = np.clip(graph.after.pixel(graph.after.objects[other]), 0, (479, 319)) // 32
                assert truth.dynamic[1][b, n, int(15 * y + x)] >= 0.24
                partner = truth.matches[b, n].nonzero().item()
                assert partner == truth.matches.shape[2] - 1 or sample.labels.subjects[1][partner] == other
                checked_maps += 1
    assert checked_maps > 500


def test_one_cortex_pair_in_ten_has_no_sentences(scenes):
    before, after = task_of("cortex", scenes).draw(np.random.default_rng(0), 600).inputs.text
    assert (~before.mask.any(1) & ~after.mask.any(1)).float().mean() == pytest.approx(0.1, abs=0.03)


def test_cortex_starts_by_reading_the_difference_of_the_two_texts(scenes):
    join = task_of("cortex", scenes).model.join
    first, second = torch.randn(2, join.out_features)
    torch.testing.assert_close(join(torch.cat([first, first])), join.bias, atol=1e-4, rtol=0)
    assert (join(torch.cat([first, second])) - join.bias).std() > 1


def test_input_noise_has_the_stated_size_and_leaves_the_rest_alone():
    torch.manual_seed(0)
    cells = Cells(torch.ones(8, 50, 20), torch.arange(50).expand(8, -1))
    text = Text(torch.ones(8, 50, 20), torch.rand(8, 50) < 0.5)
    noisy = with_noise(Inputs(cells, cells, (text, text)), 0.6)
    for values in (noisy.before.features, noisy.after.features, *(side.vectors for side in noisy.text)):
        assert (values.mean().item(), values.std().item()) == pytest.approx((1, 0.6), abs=0.02)
    assert not torch.equal(noisy.before.features, noisy.after.features)
    assert torch.equal(noisy.text[0].mask, text.mask) and torch.equal(noisy.after.positions, cells.positions)


def test_prefetching_changes_no_batch(scenes):
    task = task_of("cortex", scenes)
    drawn = []
    for task.prefetch in (False, True):
        drawn.append([(batch, torch.rand(1)) for batch in batches(task, task.config.schedule, range(3))])
    torch.testing.assert_close(*drawn, rtol=0, atol=0)


def test_another_recipe_in_a_used_folder_is_refused(scenes, tmp_path):
    out = tmp_path / "out"
    train(shrunk("cortex", scenes, out))
    with pytest.raises(CortexError, match=r"another schedule\.steps"):
        train(shrunk("cortex", scenes, out, schedule__steps=13))
    with pytest.raises(CortexError, match=r"another model\.detector"):
        train(shrunk("cortex-scorer", scenes, out))
    with pytest.raises(CortexError, match=r"another config \(bundled/cortex\)"):
        train(shrunk("cortex-plain", scenes, out))
    with pytest.raises(CortexError, match=r"another losses\.ccr"):
        train(shrunk("cortex", scenes, out, losses__ccr=1))
    write(out / STATE, b"cut")
    with pytest.raises(CortexError, match="is truncated or damaged"):
        train(shrunk("cortex", scenes, out))


def test_the_checkpoint_with_the_best_score_is_kept(scenes, tmp_path, monkeypatch):
    scores = iter([1.0, 3.0, 2.0])
    monkeypatch.setattr(CaptionerTask, "validate", lambda _: {"CIDEr": next(scores)})
    train(shrunk("dirl", scenes, tmp_path / "out", schedule__steps=3, schedule__validate_every=1))
    assert json.loads((tmp_path / "out/config.json").read_text())["validation"] == {"step": 2, "CIDEr": 3.0}


def test_two_processes_train_one_model(scenes, tmp_path):
    launch = "-m torch.distributed.run --nnodes=1 --nproc-per-node=2 --master-addr=127.0.0.1 --master-port=29613"
    request = shrunk("cortex", scenes, tmp_path / "out", schedule__steps=6)
    flags = [word for key, value in request.own.items() for word in ("--set", f"{key}={value}")]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    subprocess.run(
        [sys.executable, *launch.split(), "-m", "cortex", "train", "bundled/cortex", "--device", "cpu", *flags],
        check=True,
        env={**os.environ, "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": loopback},
        timeout=300,
    )
    train(shrunk("cortex", scenes, tmp_path / "alone", schedule__steps=6))
    together, alone = (load_file(tmp_path / run / STATE)["model/model.fuse.weight"] for run in ("out", "alone"))
    assert not torch.allclose(together, alone, atol=1e-3), "the second process's batches must count"


@pytest.mark.parametrize(
    ("changes", "terms"),
    [
        ({}, {"static", "dynamic"}),
        ({"align_terms": ["static"]}, {"static"}),
        ({"align_terms": ["dynamic"]}, {"dynamic"}),
        ({"align_weight": 0}, set()),
        ({"model__itda": None}, set()),
    ],
)
def test_ablation_switches_choose_the_losses(changes, terms, scenes):
    task = task_of("cortex-plain", scenes, **changes)
    assert set(task(task.draw(np.random.default_rng(0), 4))) == {"caption", "dirl", "ccr"} | terms


def test_the_papers_configs_build_its_models():
    names = [name for name in shipped_configs() if name.startswith("paper/")]
    with torch.device("meta"):
        models = {name: Captioner(ModelConfig(**load_config(name).model)) for name in names}
    assert len(models) == 18
    assert sum(p.numel() for p in models["paper/dirl-clevr-change"].parameters()) == 13_884_764
    assert sum(p.numel() for p in models["paper/smart-clevr-change"].parameters()) == 15_040_317


def test_a_mistyped_setting_is_named(cli):
    result = cli("train", "bundled/text", "--set", "schedule.stpes=3")
    assert result.status == 2 and "schedule.stpes" in result.err


def test_a_models_settings_are_read_by_their_types():
    assert checked(ModelConfig, {"width": "32", "rte": "false"}, "model") == ModelConfig(width=32)
    with pytest.raises(CortexError, match="model: width"):
        checked(ModelConfig, {"width": "wide"}, "model")


def test_large_features_are_memory_mapped(tmp_path):
    features = np.random.default_rng(0).random((1024, 14, 14), np.float32)
    DiskCache(tmp_path, keep_large=True).put({"key": features})
    found = DiskCache(tmp_path).get("key")
    assert isinstance(found, np.memmap) and (found == features).all()


KILLED = """
import os, signal, sys
from pathlib import Path
from cortex.storage.disk_cache import DiskCache

store = DiskCache(Path(sys.argv[1]))
store.put({"kept": "whole"})
database = store._database()
database.executemany("INSERT INTO entries VALUES (?, 'json', ?)", [(str(n), "x" * 9000) for n in range(900)])
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_the_cache_survives_a_kill_in_mid_write(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode == -9
    assert (DiskCache(tmp_path).get("kept"), DiskCache(tmp_path).get("0")) == ("whole", None)


@pytest.mark.download
def test_rebuild_and_experiments_go_from_nothing_to_working_systems(cli, pair, tmp_path):
    downloaded(load_config("bundled/imitator").teacher)
    assert cli("rebuild", "--trial", "--workers", 1, "--work", tmp_path / "work", "--out", tmp_path / "out").status == 0
    rebuilt = [tmp_path / "out" / name for name in bundled_systems()]
    assert list(cortex.compare(pair.before, pair.after, rebuilt).captions) == bundled_systems()

    tables = cli("experiments", "--trial", "--workers", 1, "--work", tmp_path / "work").out
    assert "RTE without ITDA" in tables and "+5.4" in tables and "Sentences without relations" in tables


def test_train_keeps_a_checkpoint_that_it_cannot_resume_and_checks_the_dataset(cli, scenes, few, tmp_path):
    train(shrunk("dirl", scenes, out := tmp_path / "out"))
    assert "no-such-folder" in cli("train", "bundled/dirl", "--dataset", tmp_path / "no-such-folder", "--out", out).err
    assert "was started with other pairs" in cli("train", "bundled/dirl", "--dataset", few, "--out", out).err
    (out / "training-state.safetensors").unlink()
    weights = (out / "model.safetensors").read_bytes()
    assert "already exists" in cli("train", "bundled/dirl", "--dataset", scenes, "--out", out).err
    assert (out / "model.safetensors").read_bytes() == weights


def test_running_out_of_memory_halves_the_batch(scenes, tmp_path, monkeypatch):
    sizes, losses = [], objective.losses

    def on_a_small_card(model, batch, *settings):
        sizes.append(len(batch.targets.tokens))
        if sizes[-1] > 4:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return losses(model, batch, *settings)

    monkeypatch.setattr(objective, "losses", on_a_small_card)
    train(shrunk("dirl", scenes, tmp_path / "out"))
    assert sizes == [8, 4, 4, 4, 4]
