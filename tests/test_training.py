import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from conftest import downloaded, write
from safetensors.torch import load_file

import cortex
from cortex import CortexError
from cortex.data.store import Store
from cortex.files import bundled, bundled_systems
from cortex.models.captioner import Captioner
from cortex.models.config import ModelConfig
from cortex.training.captioner import CaptionerTask
from cortex.training.config import checked, load_config, shipped_configs
from cortex.training.loop import STATE
from cortex.training.run import train

CAPTIONS = ["a red door opened", "the lamp is gone", "nothing is new", "two birds came"]


@pytest.fixture(autouse=True)
def fresh_accelerate():
    """Accelerate keeps one precision for a whole process."""
    from accelerate.state import AcceleratorState

    yield
    AcceleratorState._reset_state(True)


@pytest.fixture
def config(examples, tmp_path):
    """Four pairs with free captions, for training and again for validation."""
    rows = [
        {"id": f"{split}{n}", "before": pair.before, "after": pair.after, "caption": caption, "split": split}
        for split in ("train", "val")
        for n, (pair, caption) in enumerate(zip(examples.pairs[::3], CAPTIONS, strict=False))
    ]
    settings = {
        "dataset": str(write(tmp_path / "set.json", rows)),
        **{f"{part}.path": str(bundled("checkpoints") / part) for part in ("backbone", "text")},
        "grounding": 0,
        "reverse": 0,
        "select_by": "CIDEr",
        "model.width": 32,
        "model.max_length": 6,
        "schedule.batch": 8,
        "schedule.warmup": 5,
        "schedule.rate": 0.01,
        "out": str(tmp_path / "out"),
    }

    def build(name, **changes):
        return load_config(
            f"bundled/{name}", settings | {key.replace("__", "."): value for key, value in changes.items()}
        )

    build.flags = [part for key, value in settings.items() for part in ("--set", f"{key}={value}")]
    return build


@pytest.mark.parametrize("name", [name for name in bundled_systems() if name != "dirl-objects"])
def test_each_system_overfits_a_few_pairs(name, config, examples, tmp_path):
    train(config(name, schedule__steps=80))
    said = [cortex.compare(pair.before, pair.after, tmp_path / "out").captions["out"] for pair in examples.pairs[:12:3]]
    assert said == CAPTIONS
    assert list((tmp_path / "out/logs").glob("events.out.tfevents.*"))


def test_a_resumed_run_is_exactly_the_unbroken_one(config, tmp_path, monkeypatch):
    settings = {"schedule__steps": 12, "schedule__validate_every": 4, "model__dropout": 0.1}
    train(config("cortex", out=str(tmp_path / "whole"), **settings))
    steps = []

    def interrupted(_):
        steps.append(1)
        if len(steps) == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr(CaptionerTask, "after_step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(config("cortex", **settings))
    train(config("cortex", **settings))
    assert len(steps) == 7 + 8
    torch.testing.assert_close(*(load_file(tmp_path / run / STATE) for run in ("whole", "out")), rtol=0, atol=0)
    with pytest.raises(cortex.CortexError, match="another steps"):
        train(config("cortex", **settings | {"schedule__steps": 13}))
    with pytest.raises(cortex.CortexError, match=r"another model\.detector"):
        train(config("cortex-scorer", **settings))
    with pytest.raises(cortex.CortexError, match=r"another losses\.ccr"):
        train(config("cortex", **settings, losses__ccr=1))
    write(tmp_path / "out" / STATE, b"cut")
    with pytest.raises(cortex.CortexError, match="is truncated or damaged"):
        train(config("cortex", **settings))


def test_the_checkpoint_with_the_best_cider_is_kept(config, tmp_path, monkeypatch):
    scores = iter([1.0, 3.0, 2.0])
    monkeypatch.setattr(CaptionerTask, "validate", lambda _: {"CIDEr": next(scores)})
    train(config("dirl", schedule__steps=3, schedule__validate_every=1, schedule__precision="bf16"))
    assert json.loads((tmp_path / "out/config.json").read_text())["validation"] == {"step": 2, "CIDEr": 3.0}


def test_two_processes_train_one_model(config, examples, tmp_path):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nnodes=1",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        "--master-port=29613",
    ]
    command = [
        "-m",
        "cortex",
        "train",
        "bundled/cortex",
        "--device",
        "cpu",
        *config.flags,
        "--set",
        "schedule.steps=60",
    ]
    subprocess.run(
        [*launch, *command],
        check=True,
        env={**os.environ, "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        timeout=300,
    )
    assert (
        cortex.compare(examples.pairs[3].before, examples.pairs[3].after, tmp_path / "out").captions["out"]
        == CAPTIONS[1]
    )
    train(config("cortex", schedule__steps=60, out=str(tmp_path / "alone")))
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
def test_ablation_switches_choose_the_losses(changes, terms, config):
    from cortex.systems.loading import RunOptions
    from cortex.training.run import build_corpus

    chosen = config("cortex", **changes)
    task = CaptionerTask(build_corpus(chosen, RunOptions()), chosen, {})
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
    Store(tmp_path, keep_large=True).put({"key": features})
    found = Store(tmp_path).get("key")
    assert isinstance(found, np.memmap) and (found == features).all()


KILLED = """
import os, signal, sys
from pathlib import Path
from cortex.data.store import Store

store = Store(Path(sys.argv[1]))
store.put({"kept": "whole"})
database = store._database()
database.executemany("INSERT INTO entries VALUES (?, 'json', ?)", [(str(n), "x" * 9000) for n in range(900)])
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_the_cache_survives_a_kill_in_mid_write(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode == -9
    assert (Store(tmp_path).get("kept"), Store(tmp_path).get("0")) == ("whole", None)


def test_rebuild_goes_from_nothing_to_seven_working_systems(cli, pair, tmp_path):
    downloaded(load_config("bundled/imitator").teacher)
    assert cli("rebuild", "--trial", "--workers", 1, "--work", tmp_path / "work", "--out", tmp_path / "out").status == 0
    rebuilt = [tmp_path / "out" / name for name in bundled_systems()]
    assert list(cortex.compare(pair.before, pair.after, rebuilt).captions) == bundled_systems()

    tables = cli("experiments", "--trial", "--workers", 1, "--work", tmp_path / "work").out
    assert "Pooled fusion" in tables and "57.4 / 130.7" in tables and "Sentences without relations" in tables
