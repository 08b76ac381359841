"""20 visitors at once on loopback, picking and uploading. Each answer is checked against its own images.

python -m benchmarks.load [--after SECONDS] [--checkout FOLDER] [--without turns|trim|switch]
"""

from __future__ import annotations

import argparse
import base64
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import httpx
import numpy as np
import psutil
from PIL import Image

from benchmarks.common import ROOT, running, table
from cortex.data.dataset import Pair
from cortex.data.layouts.folders import open_dataset

VISITORS, REQUESTS, UPLOAD_SHARE = 20, 100, 0.25
# For A/B runs: what takes each of these out of the server.
WITHOUT = {
    "turns": "import webapp.server as s; s.TURN_SECONDS = 0",
    "trim": "import cortex.garbage_collection as g; g.return_free_memory = lambda: None",
    "switch": "import sys; sys.setswitchinterval = lambda seconds: None",
}
START = "import runpy; runpy.run_path('app.py', run_name='__main__')"


class Visitor:
    """Speaks to the page's own call as the browser does."""

    def __init__(self, url: str) -> None:
        self.http = httpx.Client(base_url=f"{url}/gradio_api", timeout=60)
        self.token = uuid.uuid4().hex
        self.state: dict[str, Any] = {}
        self.component = next(
            c["id"] for c in httpx.get(f"{url}/config", timeout=60).json()["components"] if c["type"] == "html"
        )

    def send(self, command: str, **arguments: Any) -> dict[str, Any]:
        request = {"visitor": self.token, "state": self.state, "command": command, "arguments": arguments}
        body = {
            "data": json.dumps(request),
            "component_id": self.component,
            "fn_name": "answer",
            "session_hash": self.token,
        }
        answer: dict[str, Any] = self.http.post("/component_server/", json=body).raise_for_status().json()
        self.state = answer.get("state") or self.state
        return answer

    def upload(self, name: str, content: bytes) -> str:
        return str(self.http.post("/upload", files={"files": (name, content)}).raise_for_status().json()[0])


def unique_copy(path: str | None, random: Random) -> bytes:
    """The same pixels in a file that no cache has seen."""
    with open(str(path), "rb") as file:
        return file.read() + random.randbytes(8)


def is_own_result(answer: Mapping[str, Any], pair: Pair, caption: str) -> bool:
    viewer = dict(answer["regions"])["viewer"]
    shown = re.findall(r'data-system="cortex".*?<p class="text">(.*?)</p>', viewer, re.DOTALL)[0]
    pixels = Image.open(io.BytesIO(base64.b64decode(re.findall(r'base64,([^"]+)"', viewer)[1])))
    distance = np.abs(np.asarray(pixels, float) - np.asarray(Image.open(str(pair.after)))).mean()
    return re.sub(r"<[^>]+>", "", shown) == caption and bool(distance < 1)


def true_captions(checkout: Path) -> dict[str, str]:
    """What that checkout's CORTEX says outside the app."""
    with tempfile.TemporaryDirectory() as home:
        file = Path(home) / "captions.json"
        command = [sys.executable, "-m", "cortex", "predict", "examples", "--system", "cortex", "--out", str(file)]
        env = os.environ | {"CORTEX_HOME": home, "PYTHONPATH": str(checkout)}
        subprocess.run(command, cwd=checkout, env=env, check=True, capture_output=True)
        return {record["image_id"]: record["caption"] for record in json.loads(file.read_text())}


def visit(
    url: str, pairs: Sequence[Pair], captions: Mapping[str, str], requests: int, seed: int
) -> list[tuple[float, str]]:
    """Each request's seconds, and its fault if it had one."""
    visitor, random, done = Visitor(url), Random(seed), []
    for _ in range(requests):
        pair, start = random.choice(pairs), time.perf_counter()
        if random.random() < UPLOAD_SHARE:
            paths = [visitor.upload("image.png", unique_copy(path, random)) for path in (pair.before, pair.after)]
            answer = visitor.send("add_images", paths=paths)
            visitor.state["own_pairs"] = visitor.state["own_pairs"][-3:]  # as if older ones were removed
        else:
            answer = visitor.send("open_pair", pair=pair.id)
        seconds, fault = time.perf_counter() - start, answer["error"]
        if not fault and not is_own_result(answer, pair, captions[pair.id]):
            fault = f"another result for {pair.id}"
        done.append((seconds, fault))
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkout", type=Path, default=ROOT, help="measure the app of another checkout")
    parser.add_argument("--without", choices=WITHOUT, action="append", default=[], help="for an A/B run")
    parser.add_argument("--requests", type=int, default=REQUESTS, help="of each visitor")
    parser.add_argument("--after", type=float, default=0, metavar="SECONDS", help="how long the app is idle first")
    arguments = parser.parse_args()
    checkout = arguments.checkout.resolve()
    pairs, captions = open_dataset(str(checkout / "examples")).pairs, true_captions(checkout)
    command = [sys.executable, "-c", "; ".join([*(WITHOUT[name] for name in arguments.without), START])]

    with tempfile.TemporaryDirectory() as home:
        env = {"CORTEX_HOME": home, "GRADIO_TEMP_DIR": home, "SPACE_ID": "load/test", "PYTHONPATH": str(checkout)}
        with running(command, env, checkout) as (url, process), ThreadPoolExecutor(VISITORS) as pool:
            time.sleep(arguments.after)
            server = psutil.Process(process)
            cpu_before = sum(server.cpu_times()[:2])
            visits = pool.map(partial(visit, url, pairs, captions, arguments.requests), range(VISITORS))
            done = [request for requests in visits for request in requests]
            cpu, memory = sum(server.cpu_times()[:2]) - cpu_before, server.memory_info().rss

    seconds = np.array([taken for taken, _ in done])
    faults = [fault for _, fault in done if fault]
    table(
        ["Measure", "Result"],
        ["Requests, errors or wrong results", f"{len(done):,}, {len(faults)} {faults[:3] or ''}"],
        ["Answer time: median, 95%, slowest", ", ".join(f"{s:.2f} s" for s in np.percentile(seconds, (50, 95, 100)))],
        ["Answered within a second", f"{np.mean(seconds < 1):.1%}"],
        ["The server's CPU time for a request", f"{1000 * cpu / len(done):.1f} ms"],
        ["The server's memory at the end", f"{memory / 1e6:.0f} MB"],
    )


if __name__ == "__main__":
    main()
