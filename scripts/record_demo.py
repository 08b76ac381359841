"""Records docs/compare.gif from the running app: pointing at sentences, then editing one.

Run `python -m scripts.record_demo` after the bundled weights or the first screen change. It needs Chromium.
"""

from __future__ import annotations

import io
import re
import tempfile

from PIL import Image
from playwright.sync_api import Locator, Page, sync_playwright

from benchmarks.common import BROWSER_FLAGS, ROOT, find_browser, running
from cortex.clevr.graph import ATTRIBUTES
from cortex.files import atomic

TARGET = ROOT / "docs" / "compare.gif"
WIDTH, HEIGHT = 1280, 800
MAX_BYTES = 2_000_000
GLIDE_FRAMES, GLIDE_MS, KEY_MS = 5, 50, 110
# A screenshot has no mouse pointer, so the page draws one.
POINTER = """() => {
  const dot = document.body.appendChild(document.createElement("div"));
  dot.style = `position: fixed; z-index: 99; left: -50px; width: 18px; height: 18px; translate: -50% -50%;
    border: 2px solid #fff; border-radius: 50%; background: #e11d48c0; pointer-events: none`;
  addEventListener("mousemove", ({ x, y }) => Object.assign(dot.style, { left: `${x}px`, top: `${y}px` }));
}"""


class Recording:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.frames: list[Image.Image] = []
        self.durations: list[int] = []
        self.pointer = (WIDTH / 2, HEIGHT - 40.0)

    def hold(self, milliseconds: int) -> None:
        self.page.wait_for_selector("#cortex-page[aria-busy=false]")
        self.frames.append(Image.open(io.BytesIO(self.page.screenshot(caret="initial"))).convert("RGB"))
        self.durations.append(milliseconds)

    def point_at(self, target: Locator) -> None:
        box = target.bounding_box()
        assert box is not None
        start_x, start_y = self.pointer
        self.pointer = end_x, end_y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        for frame in range(1, GLIDE_FRAMES + 1):
            share = frame / GLIDE_FRAMES
            self.page.mouse.move(start_x + share * (end_x - start_x), start_y + share * (end_y - start_y))
            self.hold(GLIDE_MS)

    def click(self, target: Locator, awaited: str) -> None:
        self.point_at(target)
        target.click()
        self.page.wait_for_selector(awaited)
        self.page.wait_for_timeout(300)  # the page scrolls to the result

    def gif(self) -> bytes:
        """All frames share one palette, so that each stores only what has changed."""
        both_ends = Image.new("RGB", (WIDTH, 2 * HEIGHT))
        both_ends.paste(self.frames[0])
        both_ends.paste(self.frames[-1], (0, HEIGHT))
        palette = both_ends.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
        first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in self.frames)
        file = io.BytesIO()
        first.save(file, "GIF", save_all=True, append_images=rest, duration=self.durations, loop=0, optimize=True)
        return file.getvalue()


def record(page: Page) -> Recording:
    recording = Recording(page)
    page.evaluate(POINTER)
    recording.hold(2000)
    chosen = page.locator(".sentence[aria-pressed=true]")
    side = str(chosen.get_attribute("data-sentence")).partition(":")[0]
    if page.locator(".sentences.after .alone").count():  # the new color, where a color changed
        side, chosen = "after", page.locator(".sentences.after .alone").first
    sentence = chosen.locator("span").inner_text()
    for target in (*page.locator(".sentences.before .sentence").all()[2:0:-1], chosen):
        recording.point_at(target)
        recording.hold(1200)

    recording.click(page.locator("#panel-edit"), ".panel")
    field = page.locator(f"#edit-{side}")
    recording.point_at(field)
    text, all_text = field.input_value(), page.locator(".read").text_content() or ""
    color = re.search("|".join(ATTRIBUTES["color"]), sentence)
    assert color is not None
    start = text.index(sentence) + color.start()
    field.focus()
    field.evaluate("(field, range) => field.setSelectionRange(...range)", [start, start + len(color[0])])
    recording.hold(900)
    for letter in min(reversed(ATTRIBUTES["color"]), key=all_text.count):
        page.keyboard.type(letter)
        recording.hold(KEY_MS)
    recording.hold(600)
    recording.click(page.locator("#run-edits"), "#again")
    recording.hold(5000)
    return recording


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        running(env={"CORTEX_HOME": home}) as (url, _),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=find_browser(), args=BROWSER_FLAGS)
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.goto(url)
        page.wait_for_selector(".sentence[aria-pressed=true]", timeout=60_000)
        content = record(page).gif()
        print(page.inner_text("#again"))
    if len(content) > MAX_BYTES:
        raise SystemExit(f"The recording has {len(content):,} bytes; the limit is {MAX_BYTES:,}.")
    with atomic(TARGET) as scratch:
        scratch.write_bytes(content)
    print(f"Wrote {TARGET}: {len(content):,} bytes.")


if __name__ == "__main__":
    main()
