"""`pytest -k device` is the whole check on a new card. Each test runs on the CPU, and on CUDA where there is one."""

import json

import pytest
import torch
from recipes import shrunk
from safetensors.torch import load_file

from cortex.data.inputs import InputPair
from cortex.systems.loading import load_system
from cortex.systems.options import RunOptions
from cortex.training.captioner.task import CaptionerTask
from cortex.training.run import train
from cortex.training.state import STATE


@pytest.mark.parametrize("name", ["cortex", "cortex-scorer", "cortex-smart", "matcher", "dirl-objects"])
def test_a_batch_on_the_device_gets_the_captions_of_single_pairs_on_the_cpu(name, device, examples):
    system, on_cpu = (load_system(name, RunOptions(where)) for where in (device, "cpu"))
    assert system.model.device.type == device
    pairs = examples.pairs[:6]
    captions = [explanation.caption for explanation in system.explain([InputPair.of(pair) for pair in pairs])]
    assert captions == [on_cpu.caption([InputPair.of(pair)])[0] for pair in pairs]


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
@pytest.mark.parametrize("name", ["cortex", "matcher"])
def test_half_precision_steps_on_the_device_change_the_weights(name, precision, device, scenes, tmp_path):
    """A CPU runs fp16 in full precision."""
    weights = []
    for steps in (1, 8):  # a gradient scaler may skip the first few
        out = tmp_path / str(steps)
        train(shrunk(name, scenes, out, schedule__steps=steps, schedule__precision=precision), RunOptions(device))
        weights.append(load_file(out / "model.safetensors"))
    assert all(tensor.isfinite().all() for tensor in weights[1].values())
    assert not torch.equal(weights[0]["sentence.weight"], weights[1]["sentence.weight"])


@pytest.mark.parametrize("optimizer", ["soap", "adamw"])
def test_a_resumed_run_on_the_device_is_the_unbroken_one(optimizer, device, scenes, tmp_path, monkeypatch):
    settings = {"schedule__steps": 12, "schedule__validate_every": 4, "model__dropout": 0.1}
    settings["schedule__optimizer"] = optimizer
    options, steps = RunOptions(device), []
    train(shrunk("cortex", scenes, tmp_path / "whole", **settings), options)

    def interrupted(_):
        steps.append(1)
        if len(steps) == 7:
            raise KeyboardInterrupt

    monkeypatch.setattr(CaptionerTask, "after_step", interrupted)
    request = shrunk("cortex", scenes, tmp_path / "out", **settings)
    with pytest.raises(KeyboardInterrupt):
        train(request, options)
    request.merged.update({"grounding": 0.7, "schedule.rate": 1.0})  # as if a later release had changed the config
    train(request, options)
    assert len(steps) == 7 + 8
    assert json.loads((tmp_path / "out/config.json").read_text())["recipe"]["grounding"] == 0.2

    whole, resumed = (load_file(tmp_path / run / STATE) for run in ("whole", "out"))
    if device == "cpu":
        torch.testing.assert_close(resumed, whole, rtol=0, atol=0)
    else:  # a GPU adds gradients in any order
        torch.testing.assert_close(
            resumed["model/model.fuse.weight"], whole["model/model.fuse.weight"], rtol=0, atol=5e-3
        )
