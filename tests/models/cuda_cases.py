"""What test_pretend_cuda.py runs under the emulation. On a real card: pytest tests/models/cuda_cases.py"""

import json

import pytest
import torch
from recipes import shrunk
from tiny_models import save_text_model, save_timm_resnet
from tiny_vlm import save_tiny_vlm

from cortex.data.inputs import InputPair
from cortex.systems import frozen, trained
from cortex.systems.loading import load_system
from cortex.systems.options import RunOptions
from cortex.training.run import train
from scripts.toy_harbor import BOATS, write_dataset

SMALL_MODEL = {"width": 32, "heads": 2, "word_width": 16, "feed_forward": 32}


def explained(name, device, pair):
    system = load_system(name, RunOptions(device))
    assert system.model.device.type == device
    return system.explain([InputPair.of(pair)])[0]


def train_two_steps(scenes, out):
    train(shrunk("cortex", scenes, out, schedule__precision="bf16"), RunOptions("cuda"))


@pytest.mark.parametrize("name", ["cortex", "cortex-scorer", "cortex-smart", "matcher"])
def test_the_card_gives_the_cpus_caption(name, pair):
    assert explained(name, "cuda", pair).caption == explained(name, "cpu", pair).caption


def test_training(scenes, tmp_path):
    train_two_steps(scenes, tmp_path)
    assert load_system(tmp_path, RunOptions("cpu")).model.device.type == "cpu"


def test_fit_on_the_card_and_its_sentences_on_a_laptop(cli, tmp_path, own_home, monkeypatch):
    from cortex.training.fit import plan

    def read_shrunk(config, settings=None):
        smaller = {f"model.{key}": value for key, value in SMALL_MODEL.items()} | {"backbone.side": 32}
        return read_request(config, (settings or {}) | smaller | {"schedule.batch": 4})

    read_request = plan.read_request
    monkeypatch.setattr(plan, "read_request", read_shrunk)
    table, out = write_dataset(tmp_path / "harbor", 12), tmp_path / "out"
    vlm = save_tiny_vlm(tmp_path / "vlm", "A tug floats.")
    parts = (
        "--backbone",
        save_timm_resnet(tmp_path / "resnet"),
        "--text-encoder",
        save_text_model(tmp_path / "t", BOATS),
    )
    done = cli("fit", table, "--out", out, "--rte", vlm, *parts, "--steps", 2, "--device", "cuda")
    assert done.status == 0, done.err
    assert json.loads((out / "cortex/config.json").read_text())["rte"]["detail"] == "medium"

    monkeypatch.setattr("cortex.rte.local.LocalVlm.load", lambda _: pytest.fail("the cache has every sentence"))
    for command in (
        ("predict", table, "--system", out / "cortex", "--out", tmp_path / "said.json"),
        (
            "extract",
            table,
            "--rte",
            vlm,
        ),
    ):
        assert cli(*command, "--device", "cpu").status == 0


def test_a_planted_input_that_stays_on_the_cpu_is_caught(pair, monkeypatch):
    monkeypatch.setattr(trained, "collate", lambda pairs, _device: frozen.collate(pairs))
    with pytest.raises(RuntimeError, match="same device"):
        explained("cortex", "cuda", pair)


def test_a_planted_map_that_stays_on_the_card_is_caught(pair, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: tensor)
    with pytest.raises(TypeError, match="to numpy"):
        explained("cortex", "cuda", pair)


def test_a_planted_training_batch_that_stays_on_the_cpu_is_caught(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr("accelerate.utils.send_to_device", lambda batch, *_, **__: batch)
    with pytest.raises(RuntimeError, match="same device"):
        train_two_steps(scenes, tmp_path)
