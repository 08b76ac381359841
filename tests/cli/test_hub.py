"""Uploads and downloads, against a stand-in for the Hub on loopback."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
from hashlib import sha1
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from conftest import ROOT, stand_in_server, write

import cortex
from cortex import publishing
from cortex.files import bundled

COMMIT = "a" * 40


@pytest.fixture
def hub(tmp_path):
    files = {}

    def commit():
        return sha1(repr(sorted(map(hash, files.items()))).encode()).hexdigest()

    def answer(request):
        path = unquote(urlsplit(request.path).path)
        if path.endswith("/repos/create") and json.loads(request.body)["name"] == "paid":
            return 402, {"error": "Payment required"}
        if path.endswith("/me/paid"):
            return 404, {"error": "Repository not found"}
        if path.endswith("/repos/create"):
            return 200, {"url": f"http://{request.headers['host']}/me/it"}
        if "/preupload/" in path:
            listed = json.loads(request.body)["files"]
            return 200, {"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in listed]}
        if "/commit/" in path:
            items = [item["value"] for item in map(json.loads, request.body.splitlines()) if item["key"] == "file"]
            for item in map(json.loads, request.body.splitlines()):
                if item["key"] == "deletedFile":
                    del files[item["value"]["path"]]
            files.update({item["path"]: base64.b64decode(item["content"]) for item in items})
            return 200, {"commitUrl": f"http://{request.headers['host']}/me/it/commit/{COMMIT}", "commitOid": COMMIT}
        if "/resolve/" in path:
            name = path.partition("/resolve/")[2].partition("/")[2]
            return 200, files[name], {"X-Repo-Commit": commit(), "ETag": f'"{sha1(files[name]).hexdigest()}"'}
        if "/tree/" in path:
            return 200, [
                {"type": "file", "path": n, "size": len(c), "oid": f"{abs(hash(n)):040x}"} for n, c in files.items()
            ]
        return 200, {
            "id": "me/it",
            "private": False,
            "sha": commit(),
            "siblings": [{"rfilename": name} for name in files],
        }

    with stand_in_server(answer) as (url, requests):

        def run(*arguments, status=0):
            env = {
                "HF_ENDPOINT": url,
                "HF_TOKEN": "hf_test",
                "HF_HOME": str(tmp_path / "hf"),
                "HF_HUB_DISABLE_XET": "1",
            }
            command = [sys.executable, "-m", "cortex", *map(str, arguments)]
            done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, timeout=200)
            assert done.returncode == status, done.stderr
            return done.stderr if status else done.stdout

        run.files, run.requests = files, requests
        yield run


def test_a_pushed_system_stands_alone_and_loads_by_its_id(hub, pair):
    hub.files.update({"paper.pdf": b"x"})
    hub("push", "cortex", "me/it")
    assert {"paper.pdf", "rte/model.safetensors"} <= hub.files.keys() and b"Limits" in hub.files["README.md"]
    result = json.loads(hub("compare", pair.before, pair.after, "--system", "me/it", "--json"))
    assert result["systems"]["it"] == cortex.compare(pair.before, pair.after).to_dict()["systems"]["cortex"]


def test_a_pushed_system_takes_the_check_of_its_maps_along(hub, pair, tmp_path):
    publishing.assemble_system("cortex", tmp_path / "run")
    write(tmp_path / "run/sentence_match.json", {"version": 1, "share": 0.8, "sentences": 40, "pairs": 9})
    hub("push", tmp_path / "run", "me/it")
    hub("compare", pair.before, pair.after, "--system", "me/it")
    [downloaded] = (tmp_path / "hf").rglob("sentence_match.json")
    assert json.loads(downloaded.read_text())["share"] == 0.8


@pytest.mark.parametrize("addition", ["grounded", "sentence_grounding"])
def test_a_card_names_our_additions_and_no_others(addition, tmp_path):
    config = json.loads((bundled("checkpoints") / "dirl/config.json").read_text())
    config["about"] |= {"grounded": False, "sentence_grounding": False} | {addition: True}
    config["backbone"].pop("path", None)
    write(tmp_path / "run/config.json", config)
    write(tmp_path / "run/model.safetensors", b"")
    publishing.assemble_system(str(tmp_path / "run"), tmp_path / "out")
    card = (tmp_path / "out/README.md").read_text()
    assert ("scene graphs" in card, "from the sentences" in card) == (addition == "grounded", addition != "grounded")


def table_dataset(folder, pair, before="img/a.png"):
    for name, path in (("a", pair.before), ("b", pair.after), ("unused", pair.after)):
        write(folder / f"img/{name}.png", Path(path).read_bytes())
    write(folder / "kaggle.json", {"key": "secret"})
    write(folder / "pairs.csv", f"before,after,caption\n{before},img/b.png,the cube moved\n")


def test_a_space_gets_what_the_app_reads_and_loses_only_what_it_got_before(hub, tmp_path, pair):
    table_dataset(tmp_path / "site/table", pair)
    for name in ("before/1.png", "after/1.png", "after/notes.txt", "kaggle.json"):
        write(tmp_path / "site/sides" / name, Path(pair.before).read_bytes())
    write(tmp_path / "site/sides/captions.csv", "id,caption\n1.png,nothing changed\n")
    write(tmp_path / "site/results [1].json", {"0": "the cube moved"})
    settings = "systems: [cortex]\ndatasets: [table/pairs.csv, sides]\npredictions: ['results [1].json']\n"
    config = write(tmp_path / "site/space.yaml", settings)
    hub.files.update({"mine/notes.md": b"x", ".gitattributes": b""})
    hub("space", "me/it", "--config", config)
    created = next(json.loads(request.body) for request in hub.requests if request.path.endswith("/repos/create"))
    assert (created["type"], created["sdk"]) == ("space", "gradio") and hub.files["cortex.yaml"] == settings.encode()
    data = {"results [1].json", "table/pairs.csv", "table/img/a.png", "table/img/b.png"}
    data |= {"sides/before/1.png", "sides/after/1.png", "sides/captions.csv"}
    assert {name for name in hub.files if name.startswith(("table", "sides", "results"))} == data

    tracked = subprocess.run(["git", "ls-files", "webapp", "checkpoints", "cortex"], cwd=ROOT, capture_output=True)
    needed = {name for name in tracked.stdout.decode().splitlines() if not name.startswith("cortex/training/configs")}
    assert needed | {"app.py", "examples/scene_graphs.json"} <= hub.files.keys()
    assert not [name for name in hub.files if re.search(r"^tests/|__pycache__|\.venv", name)]

    before = dict(hub.files)
    plan = hub("space", "me/it", "--config", write(config, "systems: [cortex]\n"), "--dry-run")
    assert set(re.findall("^delete  (.*)", plan, re.MULTILINE)) == data and "upload  app.py" in plan
    assert "1 other file stays there: mine/notes.md" in plan and hub.files == before
    hub("space", "me/it", "--config", config)
    assert before.keys() - hub.files.keys() == data


def test_a_table_whose_images_would_stay_behind_is_refused(tmp_path, pair, monkeypatch):
    monkeypatch.setattr(publishing, "_add_app", lambda folder: None)
    config = write(tmp_path / "site/space.yaml", "datasets: [pairs.csv]\n")
    shutil.copy(pair.before, tmp_path / "outside.png")
    for before in ("../outside.png", tmp_path / "site/img/a.png"):
        table_dataset(tmp_path / "site", pair, before)
        with pytest.raises(cortex.CortexError, match="would not be found on the Space"):
            publishing.assemble_space(tmp_path / "out/space", config)


def test_private_is_refused_for_a_public_repository_and_a_free_account_is_told_of_zero_gpu(hub):
    assert "exists and is public" in hub("push", "dirl", "me/it", "--private", status=2) and not hub.files
    assert "--hardware zero-a10g" in hub("space", "me/paid", status=2)


def test_the_spaces_front_matter_and_requirements_follow_the_project():
    front = yaml.safe_load((ROOT / "README.md").read_text().split("---")[1])
    assert (front["sdk"], front["app_file"], front["python_version"]) == ("gradio", "app.py", "3.12")
    assert front["sdk_version"].split(".")[0] == version("gradio").split(".")[0]
    declared = re.search(
        r"^dependencies = \[(.*?)\n\]", (ROOT / "pyproject.toml").read_text(), re.DOTALL | re.MULTILINE
    )[1]
    assert set(re.findall(r'"(.+)"', declared)) <= set((ROOT / "requirements.txt").read_text().splitlines())
