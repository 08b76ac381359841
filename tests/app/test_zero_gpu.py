"""A Space on ZeroGPU, with the real `spaces` package and a stand-in for its device service, written from its source.

There is no GPU here, so the forked worker skips the two steps that touch one: starting CUDA and moving weights to it.
"""

import base64
import json
import sys
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest
import transformers
from conftest import FOLLOW, ROOT, stand_in_server, write
from tiny_vlm import save_tiny_vlm

from benchmarks.common import running
from webapp.hosting import space

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="ZeroGPU runs on Linux")

START = """
import runpy
import torch

if not torch.version.cuda:  # `spaces` reads these, which a CPU build lacks
    torch.version.cuda, torch._C._cuda_init, torch.cuda._is_in_bad_fork = "12.8", None, bool
import spaces
from spaces.zero import decorator, torch as zero_torch

zero_torch.init = zero_torch.move = lambda *_, **__: None
from cortex.rte import vlm

class OnCpu(vlm.LocalVlm):
    def __init__(self, name, device, *settings):
        self.probe = torch.nn.Linear(2, 2).to(device)  # fails on any thread but the one that imported `spaces`
        super().__init__(name, "cpu", *settings)
        # `spaces` reports a start only if it knows a GPU function. The app must declare one even with no VLM.
        decorator.decorated_cache.clear()

vlm.LocalVlm = OnCpu
runpy.run_path("app.py", run_name="__main__")
"""
TOKEN = f"x.{base64.urlsafe_b64encode(json.dumps({'user': 'visitor'}).encode()).decode()}.y"
# What the page around a Space does, as Gradio's client expects it.
HUB_PAGE = """<iframe src="SPACE" style="width: 1400px; height: 900px"></iframe><script>
addEventListener("message", (event) => {
  if (event.data === "zerogpu-headers") event.ports[0].postMessage({"X-IP-Token": "TOKEN"});
});
</script>"""


@contextmanager
def zero_gpu_space(env):
    """Its forked GPU worker would outlive it."""
    with running([sys.executable, "-c", START], env, ROOT) as (url, pid):
        try:
            yield url, pid
        finally:
            for worker in psutil.Process(pid).children(recursive=True):
                worker.kill()


def test_a_signed_in_visitor_uses_their_own_quota_and_its_end_stays_in_one_card(tmp_path, browser, few):
    from playwright.sync_api import expect

    quota = [True]

    def device_service(request):
        if request.path == "/hub":
            return 200, HUB_PAGE.replace("SPACE", url).replace("TOKEN", TOKEN).encode(), {"Content-Type": "text/html"}
        if not request.path.startswith("/schedule"):
            return 200, {}
        if not quota[0]:
            return 429, {"left": 3, "wait": 60}, {"Content-Type": "application/json"}
        granted = {"idle": False, "nvidiaIndex": 0, "nvidiaUUID": "GPU-0", "allowToken": "t"}
        return 200, granted, {"Content-Type": "application/json"}

    def asked(path):
        return next(parse_qs(urlsplit(request.path).query) for request in requests if request.path.startswith(path))

    model = save_tiny_vlm(tmp_path / "tiny", "The lamp left.")
    config = {"datasets": [few], "systems": ["dirl"], "gpu_systems": [f"vlm:{model}"]}
    with stand_in_server(device_service) as (service, requests):
        env = {
            "SPACE_ID": "a/b",
            "SPACES_ZERO_GPU": "true",
            "SPACES_ZERO_DEVICE_API_URL": service,
            "ZEROGPU_OFFLOAD_DIR": str(tmp_path / "tensors"),
            "ZEROGPU_MMAP_AUTOPRUNE_PATTERN": str(tmp_path / "nothing*"),  # by default it prunes the Hub's cache
            "ZEROGPU_PROC_SELF_CGROUP_PATH": str(write(tmp_path / "cgroup", "0::/test\n")),
            "CORTEX_CONFIG": str(write(tmp_path / "space.yaml", config)),
        }
        with zero_gpu_space(env) as (url, server_pid), browser.new_context() as context:
            context.add_init_script("window.supports_zerogpu_headers = true")  # Gradio does this on hf.space only
            page = context.new_page()
            page.goto(f"{service}/hub")
            app = page.frames[1]
            app.wait_for_selector("[data-system=dirl] .word", timeout=60_000)
            assert [request.path for request in requests if "/schedule" in request.path] == []
            assert "/startup-report" in [request.path for request in requests]

            app.evaluate(FOLLOW, "?systems=dirl&systems=vlm:tiny&pair=0")
            expect(app.locator("[data-system='vlm:tiny']")).to_contain_text("The lamp left", timeout=60_000)
            assert asked("/schedule")["token"] == [TOKEN] and int(asked("/schedule")["durationSeconds"][0]) <= 30
            assert int(asked("/allow")["pid"][0]) != server_pid

            quota[0] = False
            app.evaluate(FOLLOW, "?systems=dirl&systems=vlm:tiny&pair=1")
            card = app.locator("[data-system='vlm:tiny']")
            expect(card).to_contain_text("exceeded your ZeroGPU quota", timeout=60_000)
            assert "token" not in card.inner_text() and app.locator("[data-system=dirl] .word").count()


@pytest.mark.parametrize(
    ("gpu", "memory", "loaded"), [(16, "30Gi", False), (24, "15Gi", False), (24, "46Gi", True), (24, "", True)]
)
def test_a_space_loads_no_model_that_its_hardware_cannot_hold(gpu, memory, loaded, tmp_path, monkeypatch, capsys):
    transformers.LlavaConfig().save_pretrained(tmp_path)  # 7 billion weights, of which none is there to load
    monkeypatch.setenv("SPACE_ID", "a/b")
    monkeypatch.setenv("MEMORY", memory)
    monkeypatch.setattr(space, "gpu_gigabytes", lambda _: gpu)
    specs = [f"vlm:{tmp_path}", "dirl"]
    assert space.gpu_systems_to_load(specs, "cuda") == (specs if loaded else ["dirl"])
    assert ("It needs 16 GB" in capsys.readouterr().err) != loaded
    assert space.gpu_systems_to_load(specs, "cpu") == []
