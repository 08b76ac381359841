"""Builds the Space's folder, installs its requirements in a fresh environment, and uses the app there.

Run from the checkout, outside CI: python -m scripts.check_space
"""

from __future__ import annotations

import os
import subprocess
import tempfile
import venv
from pathlib import Path

from gradio_client import Client, handle_file
from playwright.sync_api import sync_playwright

from benchmarks.common import BROWSER_FLAGS, find_browser, running
from cortex.data.layouts.folders import open_dataset
from cortex.publishing import assemble_space
from scripts.install import install_cpu_torch


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        space, python = Path(scratch, "space"), Path(scratch, "venv/bin/python")
        assemble_space(space)
        venv.create(python.parent.parent, with_pip=True, symlinks=True)
        install_cpu_torch(python)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", space / "requirements.txt"], check=True)

        env = {"SPACE_ID": "check/space", "CORTEX_HOME": scratch, "PYTHONPATH": ""}
        with running([str(python), "app.py"], env, space) as (url, _), sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=find_browser(), args=BROWSER_FLAGS).new_page()
            page.goto(f"{url}?pair=0")
            shown = page.inner_text("[data-system=cortex] .text")
            page.click("#page-overview")
            page.wait_for_selector(".chart", timeout=120_000)
            page.click("#page-sources")
            page.wait_for_selector("text=only its owner loads these")
            pair = open_dataset("examples").pairs[0]
            answer = Client(url, verbose=False).predict(
                handle_file(str(pair.before)), handle_file(str(pair.after)), api_name="/compare"
            )
            assert answer["systems"]["cortex"]["caption"] == shown
        photos = sorted(map(str, space.glob("webapp/pages/compare/photos/rocket-*.jpg")), reverse=True)
        spotting = [str(python), "-m", "cortex", "compare", *photos, "--system", "spotter"]
        assert "the rocket is gone" in subprocess.check_output(spotting, cwd=space, env=os.environ | env, text=True)
        print(f"The Space's folder works. Its first caption: {shown}")


if __name__ == "__main__":
    main()
