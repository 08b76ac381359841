"""A Space on ZeroGPU, with the real `spaces` package and a stand-in for its device service, written from its source.

There is no GPU here, so the forked worker skips the two steps that touch one: starting CUDA and moving weights to it.
"""

import sys
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from conftest import ROOT, stand_in_server, write

from benchmarks.common import running
from benchmarks.load import Visitor

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="ZeroGPU runs on Linux")

START = """
import os, runpy
import torch

if not torch.version.cuda:  # `spaces` reads these, which a CPU build lacks
    torch.version.cuda, torch._C._cuda_init, torch.cuda._is_in_bad_fork = "12.8", None, bool
import spaces
from spaces.zero import torch as zero_torch

zero_torch.init = zero_torch.move = lambda *_, **__: None
from cortex.parts.devices import on_accelerator
from cortex.rte import vlm

class Tiny:
    id = name = "tiny"
    remote = False

    def __init__(self, name, device):
        self.weights = torch.nn.Linear(2, 2).to(device)  # fails on any thread but the one that imported `spaces`
        server = os.getpid()
        self.ask = on_accelerator(lambda questions, *_: [f"Forked: {os.getpid() != server}."] * len(questions), 20)

vlm.LocalVlm = Tiny
runpy.run_path("app.py", run_name="__main__")
"""


@pytest.mark.parametrize("gpu_systems", ["[vlm:a/tiny]", "[]"])
def test_the_space_starts_borrows_the_gpu_and_keeps_a_quota_error_in_its_card(gpu_systems, tmp_path):
    quota = [True]

    def device_service(request):
        if not request.path.startswith("/schedule"):
            return 200, {}
        granted = {"idle": False, "nvidiaIndex": 0, "nvidiaUUID": "GPU-0", "allowToken": "t"}
        return (
            200 if quota[0] else 429,
            granted if quota[0] else {"left": 3, "wait": 60},
            {"Content-Type": "application/json"},
        )

    def page_after(command, **arguments):
        answer = visitor.send(command, **arguments)
        while answer["waiting"]:
            time.sleep(0.1)
            answer = visitor.send("go")
        return dict(answer["regions"])["viewer"]

    with stand_in_server(device_service) as (service, requests):
        env = {
            "SPACE_ID": "a/b",
            "SPACES_ZERO_GPU": "true",
            "SPACES_ZERO_DEVICE_API_URL": service,
            "ZEROGPU_OFFLOAD_DIR": str(tmp_path / "tensors"),
            "ZEROGPU_MMAP_AUTOPRUNE_PATTERN": str(tmp_path / "nothing*"),  # by default it prunes the Hub's cache
            "ZEROGPU_PROC_SELF_CGROUP_PATH": str(write(tmp_path / "cgroup", "0::/test\n")),
            "CORTEX_CONFIG": str(write(tmp_path / "space.yaml", f"gpu_systems: {gpu_systems}\n")),
        }
        with running([sys.executable, "-c", START], env, ROOT) as (url, _):
            visitor = Visitor(url)
            assert "Change map" in page_after("go") and [request.path for request in requests] == ["/startup-report"]
            if gpu_systems != "[]":
                assert "Forked: True" in page_after("ask_vlm").replace('<span class="word differs">', "").replace(
                    "</span>", ""
                )
                asked = next(parse_qs(urlsplit(r.path).query) for r in requests if r.path.startswith("/schedule"))
                assert int(asked["durationSeconds"][0]) <= 30
                quota[0] = False
                page = page_after("step")
                assert "reached its GPU limit" in page and "Change map" in page
