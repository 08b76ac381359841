"""Reporting, and a server and a browser to measure."""

from __future__ import annotations

import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx

from cortex.evaluation.metrics.significance import wilson

ROOT = Path(__file__).resolve().parent.parent
BROWSER_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Chromium draws its own toolbar as a web page, also without a screen. That costs a second for each window.
BROWSER_FLAGS += ["--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PreloadTopChromeWebUI"]


def share(hits: Sequence[object]) -> str:
    """With Wilson's 95% interval."""
    count = sum(map(bool, hits))
    value, low, high = wilson(count, len(hits))
    return f"{count}/{len(hits)} = {value:.1f}% [{low:.0f}, {high:.0f}]"


def table(*rows: Sequence[object]) -> None:
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def median_ms(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def find_browser() -> str | None:
    names = (os.environ.get("CORTEX_BROWSER", ""), "chromium", "chromium-browser", "google-chrome")
    return next((path for name in names if name and (path := shutil.which(name))), None)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(
    command: Sequence[str] = (sys.executable, "app.py"), env: Mapping[str, str] | None = None, folder: Path = ROOT
) -> Iterator[tuple[str, int]]:
    """The app on a free loopback port: its address and process id."""
    port = free_port()
    url, settings = f"http://127.0.0.1:{port}", {"GRADIO_SERVER_PORT": str(port), "GRADIO_SERVER_NAME": "127.0.0.1"}
    settings |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": os.devnull}  # it must need no download
    process = subprocess.Popen(
        command, cwd=folder, env={**os.environ, **settings, **(env or {})}, stdout=subprocess.DEVNULL
    )
    try:
        deadline = time.monotonic() + 120
        while not _answers(port, url):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("The app did not start.")
            time.sleep(0.05)
        yield url, process.pid
    finally:
        process.kill()
        process.wait()


def _answers(port: int, url: str) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0 and httpx.get(url, timeout=60).is_success
