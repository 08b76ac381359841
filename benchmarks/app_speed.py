"""Start-up, memory, inference, and the time from a key press to the next pair's paint in Chromium."""

from __future__ import annotations

import statistics
import tempfile
import time
from itertools import cycle

import psutil
from playwright.sync_api import sync_playwright

import cortex
from benchmarks.common import BROWSER_FLAGS, find_browser, median_ms, running, table
from cortex.data.layouts.folders import open_dataset

# Resolves two frames after the viewer changes, when the new pair has been painted.
STEP = """() => new Promise((resolve) => {
  const start = performance.now();
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => requestAnimationFrame(() => resolve(performance.now() - start)));
  }).observe(document.querySelector("[data-region=viewer]"), { childList: true, subtree: true, attributes: true });
  document.querySelector("#next").click();
})"""


def main() -> None:
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as home:
        page = playwright.chromium.launch(executable_path=find_browser(), args=BROWSER_FLAGS).new_page()
        start = time.perf_counter()
        with running(env={"CORTEX_HOME": home}) as (url, process):
            page.goto(url)
            page.wait_for_selector("[data-system=cortex] .word")
            start_up = time.perf_counter() - start
            steps = []
            for _ in range(40):
                page.wait_for_timeout(400)
                steps.append(page.evaluate(STEP))
            memory = psutil.Process(process).memory_info().rss / 1e6

    pairs = cycle((str(pair.before), str(pair.after)) for pair in open_dataset("examples").pairs)
    cortex.compare(*next(pairs))
    table(
        ["Measure", "Result"],
        ["`python app.py` to a page with captions", f"{start_up:.1f} s"],
        ["Server memory after 40 pairs", f"{memory:.0f} MB"],
        [
            "Step to a new pair with three systems, until painted",
            f"median {statistics.median(steps):.0f} ms, slowest {max(steps):.0f} ms",
        ],
        [
            "Two files to both captions and all maps",
            f"median {median_ms(lambda: cortex.compare(*next(pairs)).to_dict(), 60):.0f} ms",
        ],
    )


if __name__ == "__main__":
    main()
