"""The shipped recipes, made small, and a few generated scenes to train them on."""

import json
import shutil
import sys

import pytest

from cortex.files import bundled

SMALL = {"schedule.steps": 2, "schedule.batch": 8, "schedule.warmup": 5, "model.width": 32, "model.feed_forward": 32}


def shrunk(name, scenes, out, **changes):
    """`schedule__steps=3` sets schedule.steps."""
    from cortex.training.config import read_request

    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return read_request(f"bundled/{name}", {"dataset": str(scenes), "out": str(out), **SMALL, **changes})


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """The first twelve examples, which `cortex generate` wrote: ten to train on, and two to validate."""
    folder = shutil.copytree(bundled("examples"), tmp_path_factory.mktemp("scenes") / "scenes")
    (folder / "splits.json").write_text(json.dumps({"train": list(range(10)), "val": [10, 11]}))
    return folder


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    torch.backends.cudnn.allow_tf32 = False  # it keeps only 10 bits of each number
    return request.param


@pytest.fixture(autouse=True)
def fresh_accelerate():
    """Accelerate keeps one precision for a whole process."""
    yield
    if "accelerate" in sys.modules:
        from accelerate.state import AcceleratorState

        AcceleratorState._reset_state(True)
