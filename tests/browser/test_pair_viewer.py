"""The docs' own demo of PairViewer, in a browser."""

import re

import gradio as gr
import numpy as np
import pytest
from conftest import ROOT
from playwright.sync_api import expect

import cortex
from cortex.data.inputs import SIDES, InputPair
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import Override, Overrides, Truth
from cortex.explanation import Explanation, Outcome, SystemInfo
from cortex.export.html.templating import environment, static_text
from cortex.export.html.viewer import Viewer
from webapp import PairViewer

# Where the canvas of the after image is painted, in fractions: left, top, right and bottom.
PAINTED = """(canvas) => {
  const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const pixels = [...Array(width * height).keys()].filter((pixel) => data[4 * pixel + 3] > 0);
  const [xs, ys] = [pixels.map((p) => (p % width) / width), pixels.map((p) => Math.floor(p / width) / height)];
  return pixels.length ? [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)] : null;
}"""
HOSTILE = "${1+1} {{value}} <img/src=x>"


def mine(before, after):
    words = np.full((3, 8, 8), 0.3)
    words[[0, 1, 2], [1, 6, 6], [1, 1, 6]] = 0.9
    signed = np.zeros((8, 8))
    signed[1, 6], signed[6, 1] = 1, -0.9
    return {"caption": HOSTILE, "maps": {"change": {"after": signed}, "words": {"after": words}}}


@pytest.fixture
def page(visit, pair, monkeypatch):
    """The demo, and below it a second viewer that starts with a user's maps."""
    source = re.search(r"# demo.py\n(.*?)```", (ROOT / "docs/your-model.md").read_text(), re.DOTALL)[1]
    assert len(source.splitlines()) <= 15
    with monkeypatch.context() as patch:
        patch.setattr(gr.Blocks, "launch", lambda demo: None)
        exec(source, names := {})
    with names["demo"] as demo:
        PairViewer(cortex.compare(pair.before, pair.after, {"mine": mine}), elem_id="mine")
    _, address, _ = demo.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True, ssr_mode=False)
    yield visit(address, "#mine .word")
    demo.close(verbose=False)


def test_the_demo_has_live_maps_and_a_users_maps_are_drawn_where_they_point(page, pair):
    for k, image in enumerate((pair.before, pair.after)):
        page.locator(".image-container").nth(k).locator("input[type=file]").set_input_files(image)
        expect(page.locator(".image-frame img")).to_have_count(k + 1)
    page.get_by_role("button", name="Compare").click()
    viewer = page.locator(".viewer:has([data-system=cortex])")
    expect(viewer.locator(".pane.after [data-label]")).to_have_text("CORTEX, change map")
    expect(viewer.locator("[data-itda]")).to_be_hidden()
    viewer.locator(".sentences.after .sentence").first.hover()
    expect(viewer.locator(".pane.after [data-label]")).to_have_text("CORTEX, static map")
    expect(viewer.locator("[data-itda]")).to_be_visible()
    assert viewer.locator(".pane.after canvas").evaluate(PAINTED)

    canvas = page.locator("#mine .pane.after canvas")
    expect(page.locator("#mine .caption .text")).to_have_text(HOSTILE)
    expect(page.locator("#mine [data-meaning]")).to_contain_text("negative values are not marked")
    left, _, _, bottom = canvas.evaluate(PAINTED)
    assert left > 0.5 > bottom
    page.locator("#mine .word", has_text="value").hover()
    expect(page.locator("#mine [data-low]")).to_have_text("0.3")
    _, top, right, _ = canvas.evaluate(PAINTED)
    assert top > 0.5 > right


def test_on_a_phone_both_systems_maps_stay_in_view_and_a_right_verdicts_reason_is_not_red(browser, examples, pair):
    said = Explanation("it moved", {side: [f"{side} {n}" for n in range(9)] for side in SIDES})
    said.maps = {"static": dict.fromkeys(SIDES, np.eye(9).reshape(9, 3, 3))}
    truth = Truth.of(examples, pair, Overrides({pair.id: {"it moved": Override("correct", "The label is wrong.")}}))
    compared = ComparedPair.of(InputPair.of(pair), dict.fromkeys("ab", Outcome(SystemInfo(), said)), truth)
    viewer = environment().get_template("pair.html").module.viewer(Viewer.of(compared, beside="b"))
    with browser.new_page(viewport={"width": 390, "height": 720}) as page:
        page.set_content(f'<style>{static_text("base.css", "viewer.css")}</style><div class="cortex">{viewer}</div>')
        page.locator(".sentence").last.scroll_into_view_if_needed()
        assert page.evaluate("scrollY") > 400
        for k in range(4):
            expect(page.locator(".picture").nth(k)).to_be_in_viewport(ratio=0.99)
        quiet = page.locator(".role").first.evaluate("(element) => getComputedStyle(element).color")
        expect(page.locator(".reasons").first).to_have_css("color", quiet)


def test_it_serves_an_interface_and_names_a_wrong_value():
    (viewer,) = gr.Interface(cortex.compare, ["image", "image"], PairViewer(), flagging_mode="never").output_components
    with pytest.raises(gr.Error, match="not a dict"):
        viewer.postprocess({})
    assert not list((ROOT / "webapp").glob("*.pyi"))
