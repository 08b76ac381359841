"""One owner, and no stranger: who a request is from, and what each is given."""

import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from conftest import ROOT, Local, serving, write
from gradio_client import Client, handle_file
from starlette.requests import Request

from benchmarks.load import Visitor
from cortex.annotations.notes import Notes
from cortex.files import data_dir
from webapp.catalog.remembered import Addition, Remembered
from webapp.hosting import uploads
from webapp.hosting.access import Gate, Policy, is_direct
from webapp.hosting.uploads import as_upload

pytestmark = pytest.mark.usefixtures("own_home")
OWNER, VISITOR, TRUSTED = Policy(), Policy(shared=True, hosted=True), Policy(shared=True)
RELEASED = ROOT / "tests/released/0.3.0/blind-comparison"
PROXIED = {"X-Forwarded-For": "192.0.2.1"}


def request_with(headers, client="127.0.0.1", version="1.1"):
    lines = [(name.lower().encode(), value.encode()) for name, value in ({"host": "127.0.0.1:7860"} | headers).items()]
    return Request({"type": "http", "headers": lines, "client": (client, 50000), "http_version": version})


def test_only_a_request_from_this_machines_own_page_is_direct():
    for host in ("127.0.0.1:7860", "localhost:8000", "[::1]:7860"):
        assert is_direct(request_with({"host": host, "origin": f"http://{host}", "referer": f"http://{host}/?pair=1"}))
    proxies = ("Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP", "CF-Connecting-IP")
    hosts = ("lab.example", "127.0.0.1.lab.example", "localhost.example:7860", "0.0.0.0:7860", "[", "")
    origins = ("https://lab.example", "null", "http://127.0.0.1:3000")
    others = [*({name: "x"} for name in proxies), *({"host": host} for host in hosts)]
    for headers in [*others, *({name: origin} for origin in origins for name in ("origin", "referer"))]:
        assert not is_direct(request_with(headers)), headers
    assert not is_direct(request_with({}, client="192.0.2.1")) and not is_direct(request_with({}, version="1.0"))


def test_a_shared_start_knows_the_owners_browsers_and_no_others():
    local, shared = Gate(OWNER), Gate(VISITOR)
    known, linked, stranger = "k" * 36, "l" * 36, "s" * 36
    assert local.policy_for(known, direct=True) == OWNER and local.policy_for(stranger, direct=False) == VISITOR
    assert Gate(OWNER, trusted=True).policy_for(stranger, direct=False) == TRUSTED
    shared.open_link(linked, local.private_link("http://lab.example").partition("=")[2])
    direct, proxied = ([shared.policy_for(token, way) for token in (known, linked, stranger)] for way in (True, False))
    assert direct == [OWNER, OWNER, VISITOR] and proxied == [VISITOR, OWNER, VISITOR]


def test_a_stranger_behind_a_proxy_gets_nothing_of_the_owners(tmp_path, pair):
    folder = shutil.copytree(RELEASED / "yard", tmp_path / "private-set")
    code = write(tmp_path / "mine.py", "def own_code(before, after):\n    return 'from my code'")
    with serving(Local(systems=[f"{code}:own_code"]).workspace) as address:
        owner, stranger = Visitor(address), Visitor(address)
        stranger.http.headers.update(PROXIED | {"Host": "lab.example"})
        owner.send("load_dataset", location=str(folder))
        owner.send("load_predictions", paths=[owner.upload("private-run.json", b'{"0.png": "x", "1.png": "y"}')])
        note = {"pair": "0", "tags": "", "note": "private thought", "base_tags": "", "base_note": ""}
        owner.send("save_note", source="examples", **note)

        def seen_by(visitor):
            pages = [visitor.send("go", page="sources"), visitor.send("follow_link", query=note_panel)]
            return [text for text in secrets if text in str([page["regions"] for page in pages])]

        note_panel = "?dataset=examples&pair=0&panel=note&systems=dirl"
        secrets = ["private-set", "private-run", "private thought", "own_code"]
        assert seen_by(owner) == secrets and seen_by(stranger) == []
        assert "only its owner" in stranger.send("load_dataset", location=str(folder))["error"]
        assert "only its owner" in stranger.send("remove", kind="dataset", name="private-set")["error"]
        assert "no uploaded file" in stranger.send("remove_file", name="private-run")["error"]
        assert "not this server's" in stranger.send("follow_link", query="?owner=guess&systems=dirl")["error"]
        assert seen_by(stranger) == []

        images = handle_file(pair.before), handle_file(pair.after)
        answer = Client(address, verbose=False).predict(*images, ["own_code"], api_name="/compare")
        assert answer["systems"]["own_code"]["caption"] == "from my code"
        with pytest.raises(Exception, match="expected a list with names"):
            Client(address, verbose=False, headers=PROXIED).predict(*images, ["own_code"], api_name="/compare")
        assert httpx.get(f"{address}/gradio_api/file={data_dir() / 'owner.sqlite'}").status_code == 403


def test_what_release_0_3_stored_locally_and_while_shared_is_the_owners(tmp_path):
    """Its browser had the key sss… on the shared start."""
    shutil.copytree(RELEASED / "data", data_dir())
    shutil.copytree(RELEASED / "yard", tmp_path / "yard")
    added = data_dir() / "added.json"
    added.write_text(added.read_text().replace("TMP", tmp_path.as_posix()))
    owner = Local()
    assert Notes().all() == [] and owner.send("go", page="ratings", systems=["matcher"])["html"].count("rate/") == 2
    owner.workspace.gate.policy_for("s" * 36, direct=True)
    page = owner.send("go", dataset="yard", systems=["ours", "base"])["html"]
    assert all(text in page for text in ("ann: 2 of 3", "cy: 2 of 3")) and "Raters are not shown" not in page
    page = owner.send("go", page="compare", pair="0.png", panel="note")["html"]
    assert "written while shared" in page and "A car left" in re.sub("<[^>]+>", "", page)


def test_apps_on_one_home_lose_no_entry(tmp_path):
    def add(number):
        Remembered(tmp_path / "added.json").add(Addition("dataset", str(number), {"path": str(number)}))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(48)))
    assert len(Remembered(tmp_path / "added.json").entries()) == 48


def test_a_trusted_server_remembers_datasets_and_keeps_the_owners_uploads_private(tmp_path):
    Local().send("load_predictions", paths=[as_upload(write(tmp_path / "run.json", {"0": "x"}))])
    Local(TRUSTED).send("load_dataset", location=str(RELEASED / "yard"))
    page = Local(TRUSTED).send("go", page="sources")["html"]
    assert "Remove yard" in page and "Remove run" not in page


def test_uploads_outlast_a_restart_and_another_visitors_remove_and_then_expire(tmp_path, pair, monkeypatch):
    def sent(name, path):
        """As Gradio leaves it."""
        return write(Path(os.environ["GRADIO_TEMP_DIR"], "a" * 64, name), Path(path).read_bytes())

    owner, first, second = Local(), Local(VISITOR), Local(VISITOR)
    owners, visitors = sent("owners.png", pair.before), sent("visitors.png", pair.after)
    for sender, file in ((owner, owners), (first, visitors), (second, visitors)):
        sender.send("add_images", paths=[str(file)])
    shutil.rmtree(owners.parent)
    first.workspace = second.workspace = Local(VISITOR).workspace
    first.send("remove_own_pair")
    assert second.send("go")["state"]["own_pairs"]

    later = time.time() + uploads.KEEP_SECONDS + 60
    monkeypatch.setattr(time, "time", lambda: later)
    uploads.delete_expired()
    assert "no longer on the server" in second.send("go")["error"] and owner.send("go")["state"]["own_pairs"]
