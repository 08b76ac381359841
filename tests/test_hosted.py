"""What the handlers allow, whatever the page shows."""

import shutil
import threading
from pathlib import Path

import httpx
import pytest
from conftest import stand_in_server, write
from gradio_client import Client, handle_file

import cortex
from benchmarks.common import running
from benchmarks.load import Visitor
from cortex.data.contents import Contents
from cortex.files import bundled
from cortex.systems.loading import RunOptions
from webapp import server, study
from webapp.dispatch import respond
from webapp.workspace import Policy, Workspace


@pytest.fixture(scope="module")
def url():
    with running(env={"SPACE_ID": "someone/cortex"}) as (address, _):
        yield address


class Local:
    """A visitor without the HTTP in between."""

    def __init__(self, policy=None, **contents):
        self.workspace, self.state = Workspace(Contents(**contents), RunOptions(), policy or Policy()), {}

    def send(self, command, **arguments):
        answer = respond(
            self.workspace, {"visitor": "x" * 32, "state": self.state, "command": command, "arguments": arguments}
        )
        self.state = answer["state"] or self.state
        return answer | {"html": "".join(html for _, html in answer["regions"] or ())}

    def settled(self):
        while (answer := self.send("set"))["waiting"]:
            threading.Event().wait(0.05)
        return answer


@pytest.mark.parametrize(
    ("serving", "env", "policy"),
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
def test_when_the_app_is_hosted(serving, env, policy, monkeypatch):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert serving.policy == policy


def test_trust_needs_a_login(cli):
    assert "needs --login" in cli("app", "--trusted").err


def test_a_visitor_cannot_name_paths_models_or_urls(url, pair, tmp_path):
    visitor, secret = Visitor(url), write(tmp_path / "secret.json", {"0": "a private caption"})
    assert "only its owner" in visitor.send("load_dataset", location=str(bundled("examples")))["error"]
    assert "only its owner" in visitor.send("load_system", spec=str(bundled("checkpoints") / "dirl"))["error"]
    assert "has no VLM" in visitor.send("ask_vlm")["error"]
    for command, path in (("images", pair.before), ("predictions", secret), ("import_notes", secret)):
        assert "Only uploaded files" in visitor.send(command, paths=[str(path)])["error"]
    answer = visitor.send(
        "set",
        files=[str(secret)],
        uploads={"before": pair.after},
        systems=["secret", str(tmp_path)],
        dataset=str(tmp_path),
    )
    assert (answer["state"]["files"], answer["state"]["uploads"], answer["state"]["systems"]) == (
        [],
        {},
        ["cortex", "dirl"],
    )
    assert httpx.get(f"{url}/gradio_api/file={secret}").status_code == 403


def test_visitors_see_only_their_own_notes_and_files(url):
    first, second = Visitor(url), Visitor(url)
    first.send("note", pair="0", note="my private thought")
    first.send("predictions", paths=[first.upload("unpublished.json", b'{"0": "x"}')])
    mine, theirs = (str(visitor.send("set", panel="note")["regions"]) for visitor in (first, second))
    assert all(text in mine and text not in theirs for text in ("my private thought", "unpublished"))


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
    release = threading.Event()
    monkeypatch.setattr(server, "QUEUE_SIZE", 2)
    monkeypatch.setattr(server, "respond", lambda *_: release.wait(30))
    app = server.build(Local().workspace)
    _, address, _ = app.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True)
    try:
        body = {"data": [], "fn_index": 0, "session_hash": "x"}
        answers = [httpx.post(f"{address}gradio_api/queue/join", json=body) for _ in range(server.WORKERS + 3)]
    finally:
        release.set()
        app.close()
    assert answers[-1].status_code == 503 and "Queue is full" in answers[-1].text
    assert not app.analytics_enabled


def test_locally_a_system_loads_from_the_page_and_a_broken_one_leaves_the_others(tmp_path):
    shutil.copytree(bundled("checkpoints"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "smart").rename(tmp_path / "mine")
    visitor = Local()
    visitor.send("load_system", spec=str(tmp_path / "mine"))
    visitor.send("load_system", spec=str(write(tmp_path / "broken.pt", "nonsense")))
    page = visitor.settled()["html"]
    assert visitor.state["systems"] == ["cortex", "dirl", "mine", "broken"]
    assert page.count('<p class="text">') == 4 and "broken.pt: is truncated, damaged" in page


def test_a_run_waits_to_be_asked_shows_progress_and_can_be_cancelled(monkeypatch):
    gate = threading.Event()

    def slow(run):
        while gate.wait(30):
            yield 0

    monkeypatch.setattr(study, "RUN_UNASKED", 0)
    visitor = Local(systems=["dirl"])
    assert "must caption this split first" in visitor.send("set", page="overview")["html"]
    with monkeypatch.context() as patch:
        patch.setattr(study.Run, "batches", slow)
        assert "0 of 120 pairs" in visitor.send("run")["html"]
        visitor.send("cancel")
        gate.set()
        assert "must caption this split first" in visitor.settled()["html"]
    visitor.send("run")
    assert "120 selected" in visitor.settled()["html"]


@pytest.mark.parametrize(
    "request_",
    [
        None,
        {"state": {"offset": -1}},
        {"command": "set", "arguments": {"systems": "x" * 9}},
        {"command": "link", "arguments": {"query": "?tab=no"}},
    ],
)
def test_nonsense_gets_a_message(request_):
    error = respond(Local().workspace, request_)["error"]
    assert error and "server's log" not in error


def test_on_zero_gpu_only_large_models_borrow_it(monkeypatch):
    import sys
    from types import SimpleNamespace

    from cortex.parts.devices import on_accelerator
    from cortex.systems.assembly import small_model_device

    borrowed = []
    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    monkeypatch.setitem(
        sys.modules,
        "spaces",
        SimpleNamespace(GPU=lambda duration: lambda f: lambda *a: borrowed.append(duration) or f(*a)),
    )
    assert "data-system" in Local().send("set")["html"] and not borrowed
    assert small_model_device("cuda") == "cpu"
    assert on_accelerator(abs, seconds=45)(-2) == 2 and borrowed == [45]
