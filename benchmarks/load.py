"""20 visitors at once on loopback, picking and uploading: 2,000 requests, each checked against its own images."""

from __future__ import annotations

import base64
import io
import json
import re
import tempfile
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from random import Random
from typing import Any

import httpx
import numpy as np
import psutil
from PIL import Image

import cortex
from benchmarks.common import running, table
from cortex.data.dataset import Pair
from cortex.data.layouts.folders import open_dataset

VISITORS, REQUESTS, UPLOAD_SHARE = 20, 100, 0.25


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


def main() -> None:
    pairs = open_dataset("examples").pairs
    captions = {
        pair.id: cortex.compare(str(pair.before), str(pair.after), "cortex").captions["cortex"] for pair in pairs
    }
    seconds: list[float] = []
    faults: list[str] = []
    memory: dict[int, float] = {}

    with (
        tempfile.TemporaryDirectory() as home,
        running(env={"CORTEX_HOME": home, "GRADIO_TEMP_DIR": home, "SPACE_ID": "load/test"}) as (url, process),
    ):

        def visit(seed: int) -> None:
            visitor, random = Visitor(url), Random(seed)
            for _ in range(REQUESTS):
                pair, start = random.choice(pairs), time.perf_counter()
                if random.random() < UPLOAD_SHARE:
                    paths = [
                        visitor.upload("image.png", unique_copy(path, random)) for path in (pair.before, pair.after)
                    ]
                    answer = visitor.send("add_images", paths=paths)
                    visitor.state["own_pairs"] = visitor.state["own_pairs"][-3:]  # as if older ones were removed
                else:
                    answer = visitor.send("open_pair", pair=pair.id)
                seconds.append(time.perf_counter() - start)
                if answer["error"] or not is_own_result(answer, pair, captions[pair.id]):
                    faults.append(answer["error"] or f"another result for {pair.id}")
                memory[(len(seconds) - 1) // 400] = psutil.Process(process).memory_info().rss / 1e6

        with ThreadPoolExecutor(VISITORS) as pool:
            list(pool.map(visit, range(VISITORS)))

    table(
        ["Measure", "Result"],
        ["Requests, errors or wrong results", f"{len(seconds):,}, {len(faults)} {faults[:3] or ''}"],
        ["Answer time: median, 95%, slowest", ", ".join(f"{s:.2f} s" for s in np.percentile(seconds, (50, 95, 100)))],
        ["Server memory after each 400 requests", ", ".join(f"{size:.0f}" for size in memory.values()) + " MB"],
    )


if __name__ == "__main__":
    main()
