"""Uploads and downloads, against a stand-in for the Hub on loopback."""

import base64
import json
import os
import re
import subprocess
import sys
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from conftest import ROOT, stand_in_server, write

import cortex

COMMIT = "a" * 40


@pytest.fixture
def hub(tmp_path):
    files = {}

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
            name = path.split("/", 5)[-1]
            return 200, files[name], {"X-Repo-Commit": COMMIT, "ETag": f'"{abs(hash(name)):040x}"'}
        if "/tree/" in path:
            return 200, [
                {"type": "file", "path": n, "size": len(c), "oid": f"{abs(hash(n)):040x}"} for n, c in files.items()
            ]
        return 200, {
            "id": "me/it",
            "private": False,
            "sha": COMMIT,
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
    assert "rte/model.safetensors" in hub("push", "cortex", "me/it", "--dry-run") and not hub.requests
    hub.files.update({"paper.pdf": b"x", "rte/old/config.json": b"{}"})
    hub("push", "cortex", "me/it")
    assert "paper.pdf" in hub.files and "rte/old/config.json" not in hub.files
    assert b"Limits" in hub.files["README.md"]
    result = json.loads(hub("compare", pair.before, pair.after, "--system", "me/it", "--json"))
    assert result["systems"]["it"] == cortex.compare(pair.before, pair.after).to_dict()["systems"]["cortex"]


def test_a_space_gets_the_app_and_what_its_config_names(hub, tmp_path):
    write(tmp_path / "site/results.json", {"0": "the cube moved"})
    config = write(tmp_path / "site/space.yaml", "systems: [cortex]\npredictions: [results.json]\n")
    assert "Dry run" in hub("space", "me/it", "--config", config, "--dry-run") and not hub.requests
    hub.files.update({"removed/dataset.csv": b"x", ".gitattributes": b""})
    hub("space", "me/it", "--config", config)
    assert "removed/dataset.csv" not in hub.files and ".gitattributes" in hub.files
    created = next(json.loads(request.body) for request in hub.requests if request.path.endswith("/repos/create"))
    assert (created["type"], created["sdk"]) == ("space", "gradio")
    wanted = {"app.py", "packages.txt", "results.json", "checkpoints/cortex/model.safetensors", "webapp/static/app.js"}
    assert wanted <= hub.files.keys() and hub.files["cortex.yaml"] == config.read_bytes()
    assert not [name for name in hub.files if re.search(r"^tests/|__pycache__|\.venv", name)]


def test_private_is_refused_for_a_public_repository_and_a_free_account_is_told_of_zero_gpu(hub):
    assert "exists and is public" in hub("push", "dirl", "me/it", "--private", status=2) and not hub.files
    assert "--hardware zero-a10g" in hub("space", "me/paid", status=2)


def test_the_spaces_front_matter_and_requirements_follow_the_project():
    import gradio

    front = yaml.safe_load((ROOT / "README.md").read_text().split("---")[1])
    assert (front["sdk"], front["app_file"], front["python_version"]) == ("gradio", "app.py", "3.12")
    assert front["sdk_version"].split(".")[0] == gradio.__version__.split(".")[0]
    declared = re.search(
        r"^dependencies = \[(.*?)\n\]", (ROOT / "pyproject.toml").read_text(), re.DOTALL | re.MULTILINE
    )[1]
    assert set(re.findall(r'"(.+)"', declared)) <= set((ROOT / "requirements.txt").read_text().splitlines())
