"""`describe`, `vlm:` and the judge against `transformers serve` on loopback, with real models."""

import json
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest
from conftest import downloaded, write
from huggingface_hub import snapshot_download
from PIL import Image

pytestmark = pytest.mark.download


@contextmanager
def serving(model):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = ["serve", str(model), "--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    server = subprocess.Popen([sys.executable, "-m", "transformers.cli.transformers", *command])
    try:
        while not is_listening(port):
            assert server.poll() is None, "the server did not start"
            time.sleep(1)
        yield f"http://127.0.0.1:{port}/v1#{model}"
    finally:
        server.kill()
        server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """SmolVLM with one tile for an image, since 13 would take minutes."""
    files = snapshot_download(downloaded("HuggingFaceTB/SmolVLM-256M-Instruct"), ignore_patterns=["onnx/*"])
    folder = shutil.copytree(files, tmp_path_factory.mktemp("served") / "smolvlm")
    settings = folder / "preprocessor_config.json"
    write(settings, json.loads(settings.read_text()) | {"do_image_splitting": False})
    with serving(folder) as address:
        yield address


@pytest.fixture
def images(tmp_path, own_home):
    for color in ("red", "blue"):
        Image.new("RGB", (64, 64), color).save(tmp_path / f"{color}.png")
    return tmp_path / "red.png", tmp_path / "blue.png"


def test_describe(cli, server, images):
    prompt = "Say in one sentence what color this image is."
    red, blue = cli("describe", *images, "--rte", server, "--prompt", prompt, "--detail", "low", "--json").json()
    assert "red" in " ".join(red["sentences"]) and "blue" in " ".join(blue["sentences"])


def test_a_vlm_as_a_system(cli, server, images):
    assert cli("compare", *images, "--system", f"vlm:{server}", "--json").json()["systems"]["vlm"]["caption"]


def test_a_judge_that_cannot_follow_its_instructions_fails(cli, server, tmp_path, own_home):
    """This server ignores the schema of an answer, and this model is too small to keep to it unforced."""
    said, true = write(tmp_path / "said.json", {"1": "a car left"}), write(tmp_path / "true.json", {"1": ["no change"]})
    judged = cli("errors", said, "--references", true, "--judge", server)
    assert judged.status == 2 and "judged no caption" in judged.err and "names no verdict" in judged.err
