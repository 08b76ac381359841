"""The first Overview after a start with an empty cache, and what its background work costs the Compare page.

python -m benchmarks.first_overview [--checkout FOLDER]
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.app_speed import STEP
from benchmarks.common import BROWSER_FLAGS, ROOT, find_browser, running, table

SECONDS_ON_COMPARE = 10
CAPTION, SCORES, BAR = "[data-system=cortex] .word", "#scores td", ".chart :is(.bar, .point)"


def steps_for(page: Page, seconds: float) -> str:
    """A visitor who takes a step every second."""
    end, times = time.perf_counter() + seconds, []
    while time.perf_counter() < end:
        times.append(page.evaluate(STEP))
        page.wait_for_timeout(max(0, min(1000 - times[-1], 1000 * (end - time.perf_counter()))))
    return f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkout", type=Path, default=ROOT, help="measure the app of another checkout")
    checkout = parser.parse_args().checkout.resolve()

    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as home:
        page = playwright.chromium.launch(executable_path=find_browser(), args=BROWSER_FLAGS).new_page()
        page.set_default_timeout(120_000)
        with running(env={"CORTEX_HOME": home, "PYTHONPATH": str(checkout)}, folder=checkout) as (url, _):
            page.goto(url)
            page.wait_for_selector(CAPTION)
            steps_at_first = steps_for(page, SECONDS_ON_COMPARE)

            start = time.perf_counter()
            page.click("#page-overview")
            page.wait_for_selector(SCORES)
            to_scores = time.perf_counter() - start
            page.wait_for_selector(BAR, state="attached")
            to_chart = time.perf_counter() - start

            page.wait_for_selector("#cortex-page:not(:has(progress))")
            page.click("#page-compare")
            page.wait_for_selector(CAPTION)
            steps_later = steps_for(page, SECONDS_ON_COMPARE)

    table(
        ["Measure", "Result"],
        [f"Overview's counts and scores, after {SECONDS_ON_COMPARE} s on Compare", f"{to_scores:.2f} s"],
        ["Its first chart", f"{to_chart:.2f} s"],
        ["A step on Compare in those first seconds", steps_at_first],
        ["A step on Compare with no work in the background", steps_later],
    )


if __name__ == "__main__":
    main()
