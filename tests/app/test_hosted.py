"""What the handlers allow, whatever the page shows."""

import asyncio
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import gradio
import httpx
import pytest
import torch
from conftest import ROOT, Local, serving, stand_in_server, write
from gradio_client import Client, handle_file

import cortex
from benchmarks.common import free_port
from benchmarks.load import Visitor
from cortex.data.app_config import AppConfig
from cortex.encoders import devices
from cortex.files import bundled
from webapp import server
from webapp.jobs.tasks import BackgroundTask, Tasks, at_once, traffic
from webapp.site import respond
from webapp.workspace import Policy


@contextmanager
def served(**env):
    """By `serve` itself, but in this process, which has imported everything already."""
    apps = []
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (env | {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(free_port())}).items():
            patch.setenv(name, value)
        patch.setattr(gradio.Blocks, "block_thread", lambda app: apps.append(app))
        for name in ("warm_up", "_sweep_uploads", "gc.freeze", "sys.setswitchinterval"):  # they would outlast the test
            patch.setattr(f"webapp.server.{name}", lambda *_: None)
        server.serve(AppConfig.read(ROOT / "cortex.yaml"))
    try:
        yield apps[0].local_url.rstrip("/")
    finally:
        apps[0].close(verbose=False)


@pytest.fixture(scope="module")
def url():
    with served(SPACE_ID="someone/cortex") as address:
        yield address


@pytest.mark.parametrize(
    ("settings", "env", "policy"),
    [
        (server.Serving(), {}, Policy(False, False)),
        (server.Serving(host="::1"), {}, Policy(False, False)),
        (server.Serving(host="0.0.0.0"), {}, Policy(True, True)),
        (server.Serving(), {"GRADIO_SERVER_NAME": "lab.example"}, Policy(True, True)),
        (server.Serving(share=True), {}, Policy(True, True)),
        (server.Serving(), {"GRADIO_SHARE": "True"}, Policy(True, True)),
        (server.Serving(host="127.0.0.1"), {"SPACE_ID": "a/b"}, Policy(True, True)),
        (server.Serving(host="0.0.0.0", login="a:b"), {}, Policy(True, True)),
        (server.Serving(host="0.0.0.0", login="a:b", trusted=True), {}, Policy(True, False)),
    ],
)
def test_when_the_app_is_hosted(settings, env, policy, monkeypatch):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert settings.policy == policy


def test_trust_needs_a_login(cli):
    assert "needs --login" in cli("app", "--trusted").err


def test_a_visitor_cannot_name_paths_models_or_urls(url, pair, tmp_path):
    visitor, secret = Visitor(url), write(tmp_path / "secret.json", {"0": "a private caption"})
    assert "only its owner" in visitor.send("load_dataset", location=str(bundled("examples")))["error"]
    assert "only its owner" in visitor.send("load_system", spec=str(bundled("checkpoints") / "dirl"))["error"]
    assert "has no VLM" in visitor.send("ask_vlm")["error"]
    for command, path in (("add_images", pair.before), ("load_predictions", secret), ("import_notes", secret)):
        assert "Only uploaded files" in visitor.send(command, paths=[str(path)])["error"]
    visitor.state |= {
        "files": [{"paths": [str(secret)], "name": "secret", "key": ["000000.png", "", ""]}],
        "own_pairs": [{"id": "x", "images": {"before": pair.after}}],
    }
    state = visitor.send("go", own="x", systems=["secret", str(tmp_path)], dataset=str(tmp_path))["state"]
    assert (state["files"], state["own_pairs"], state["systems"]) == ([], [], ["cortex", "dirl", "matcher"])
    assert httpx.get(f"{url}/gradio_api/file={secret}").status_code == 403


def test_visitors_see_only_their_own_notes_and_files(url):
    first, second = Visitor(url), Visitor(url)
    first.send("save_note", source="examples", pair="0", tags="", note="my private thought", base_tags="", base_note="")
    first.send("load_predictions", paths=[first.upload("unpublished.json", b'{"0": "x"}')])
    mine, theirs = (str(visitor.send("go", pair="0", panel="note")["regions"]) for visitor in (first, second))
    assert all(text in mine and text not in theirs for text in ("my private thought", "unpublished"))


def test_a_hosted_error_names_a_file_and_not_its_folder(tmp_path):
    visitor = Local(Policy(True, True), systems=[str(write(tmp_path / "private/run.pt", "nonsense"))])
    for page in ("compare", "sources"):
        visitor.send("go", page=page)
        answer = visitor.settled()
        assert "run.pt: is truncated" in answer["html"] and str(tmp_path) not in str(answer)


def test_the_documented_api_and_nothing_else(url, pair, tmp_path):
    client = Client(url, verbose=False)
    assert set(client.view_api(return_format="dict")["named_endpoints"]) == {"/compare", "/describe"}
    answer = client.predict(handle_file(pair.before), handle_file(pair.after), api_name="/compare")
    assert {name: result["caption"] for name, result in answer["systems"].items()} == cortex.compare(
        pair.before, pair.after
    ).captions
    assert client.predict(handle_file(pair.before), api_name="/describe")["sentences"] == answer["sentences"]["before"]
    with pytest.raises(Exception, match="expected a list with names"):
        client.predict(handle_file(pair.before), handle_file(pair.after), [str(tmp_path)], api_name="/compare")
    with pytest.raises(Exception, match=r"^bad\.png: is not an image"):
        client.predict(handle_file(write(tmp_path / "bad.png", "x")), api_name="/describe")
    with (
        stand_in_server(lambda _: (200, Path(pair.before).read_bytes())) as (other, requests),
        pytest.raises(Exception, match="Only uploaded files"),
    ):
        client.predict(handle_file(f"{other}/image.png"), api_name="/describe")
    assert not requests


def test_a_full_queue_says_so(monkeypatch):
    release, busy = threading.Event(), threading.Event()
    monkeypatch.setattr(server, "QUEUE_SIZE", 2)
    monkeypatch.setattr(server, "respond", lambda *_: release.wait(30) and {"state": None})
    with serving(Local().workspace) as address, ThreadPoolExecutor(server.WORKERS + 3) as pool:
        for _ in range(server.WORKERS + 3):
            pool.submit(lambda: Visitor(address).send("go").get("busy") and busy.set())
        turned_away = busy.wait(20)
        release.set()
        assert httpx.get(f"{address}/config").json()["analytics_enabled"] is False
    assert turned_away


@pytest.mark.parametrize(("turn", "order"), [(60, "aabb"), (0, "abba")])
def test_requests_take_turns_but_a_slow_one_holds_up_no_other(turn, order, monkeypatch):
    events, second_ended = [], threading.Event()

    def respond(_, sent, policy):
        events.append(name := sent["visitor"])
        if name == "a":
            second_ended.wait(0.2 if turn else 60)
        events.append(name)
        second_ended.set()
        return {}

    async def both():
        first = asyncio.create_task(requests.answer('{"visitor": "a"}', False))
        while not events:
            await asyncio.sleep(0.001)
        await asyncio.gather(first, requests.answer('{"visitor": "b"}', False))

    monkeypatch.setattr(server, "respond", respond)
    monkeypatch.setattr(server, "TURN_SECONDS", turn)
    requests = server.PageRequests(Local().workspace)
    asyncio.run(both())
    assert "".join(events) == order


def test_while_a_page_is_served_only_work_that_a_page_waits_for_goes_on():
    tasks = Tasks()
    traffic.open_requests += 1
    first, second = (tasks.start(key, BackgroundTask(key, awaited_at=0), at_once(int)) for key in "ab")
    tasks.get("a").ended.wait(60)
    results = first.result, second.result
    traffic.open_requests -= 1
    assert results == (0, None) and second.ended.wait(60)


def test_the_api_is_off_if_gradio_would_fetch_addresses(monkeypatch, capsys):
    async def unguarded(data, block):
        raise ValueError("no host")

    monkeypatch.setattr(gradio.processing_utils, "async_move_files_to_cache", unguarded)
    assert not server.build(Local().workspace).get_api_info()["named_endpoints"]
    assert "would fetch addresses" in capsys.readouterr().err


def test_the_login_in_the_environment_guards_the_pages_own_call():
    with served(CORTEX_LOGIN="me:secret") as address:
        assert httpx.post(f"{address}/gradio_api/component_server/", json={}).status_code == 401


@pytest.mark.usefixtures("own_home")
def test_locally_a_system_loads_from_the_page_and_a_broken_one_leaves_the_others(tmp_path):
    shutil.copytree(bundled("checkpoints"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "smart").rename(tmp_path / "mine")
    visitor = Local()
    visitor.send("load_system", spec=str(tmp_path / "mine"))
    visitor.send("load_system", spec=str(write(tmp_path / "broken.pt", "nonsense")))
    page = visitor.settled()["html"]
    assert visitor.state["systems"] == ["cortex", "dirl", "matcher", "mine", "broken"]
    assert page.count('<p class="text">') == 5 and "broken.pt: is truncated, damaged" in page


@pytest.mark.parametrize(
    "request_",
    [
        None,
        {"state": {"offset": -1}},
        {"command": "go", "arguments": {"systems": "x" * 9}},
        {"command": "step", "arguments": {"by": 2}},
    ],
)
def test_nonsense_gets_a_message(request_):
    error = respond(Local().workspace, request_)["error"]
    assert error and "server's log" not in error


def test_a_gpu_that_cannot_run_is_passed_over_and_mps_keeps_small_models_on_the_cpu(monkeypatch):
    if torch.cuda.is_available():
        pytest.skip("this machine's GPU works")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    with pytest.warns(UserWarning, match="cuda cannot run"):
        assert devices.pick_device() != "cuda"
    monkeypatch.setenv("CORTEX_DEVICE", "cuda")
    with pytest.raises(cortex.CortexError, match="cannot run this build"):
        devices.pick_device()
    monkeypatch.setattr(devices, "pick_device", lambda _: "mps")
    assert devices.small_model_device(None) == "cpu"
