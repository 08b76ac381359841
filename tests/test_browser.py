"""The app in Chromium, driven as a person would."""

import base64
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import idle, write
from PIL import Image
from playwright.sync_api import expect

import cortex
from benchmarks.common import running
from cortex.clevr.truth import graph_of

CORTEX = "[data-region=viewer] [data-system=cortex]"
HOSTILE = '<img src=x onerror="window.hit=1"> ${window.hit=1} {{x}} </script><script>window.hit=1</script>'
# The middle of what is painted on a canvas, as fractions of it.
PAINTED_AT = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  let [x, y, total] = [0, 0, 0];
  for (let i = 0; i < data.length; i += 4) {
    const weight = data[i + 3] ** 4;
    x += weight * ((i / 4) % canvas.width); y += weight * Math.floor(i / 4 / canvas.width); total += weight;
  }
  return total ? [x / total / canvas.width, y / total / canvas.height] : null;
}"""


@pytest.fixture(scope="module")
def url(browser, tmp_path_factory):
    with running(env={"CORTEX_HOME": str(tmp_path_factory.mktemp("app"))}) as (address, _):
        yield address


@pytest.fixture
def page(visit, url):
    return visit(f"{url}/?pair=0")


def caption_of(before, after):
    return cortex.compare(before, after).captions["cortex"]


def expect_pair(page, pair):
    expect(page.locator("#pair-id")).to_have_value(pair.id)
    expect(page.locator(f"{CORTEX} .text")).to_have_text(caption_of(pair.before, pair.after))


def test_the_first_screen_holds_everything_even_with_ten_objects(visit, url, examples):
    crowded = max(examples.pairs, key=lambda pair: len(graph_of(examples, pair).before.objects))
    page = visit(f"{url}/?pair={crowded.id}")
    expect_pair(page, crowded)
    for element in page.locator(".viewer :is(img, .caption, .sentence)").all():
        expect(element).to_be_in_viewport(ratio=1)
    expect(page.locator(".viewer")).to_contain_text("small models trained on generated CLEVR-like scenes")


def test_picking_stepping_and_filtering(page, examples):
    page.click("#thumbnail-5")
    expect_pair(page, examples.pairs[4])
    page.click("#next")
    expect_pair(page, examples.pairs[5])
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect_pair(page, examples.pairs[3])
    page.select_option("#select-type", "add")
    added = [pair for pair in examples.pairs if pair.change_type == "add"]
    expect_pair(page, added[0])
    page.click("#previous")
    expect_pair(page, added[-1])
    page.click("#swap")
    expect(page.locator(f"{CORTEX} .text")).to_have_text(caption_of(added[-1].after, added[-1].before))
    expect(page.locator(".truth .badge")).to_have_text("drop")


@pytest.mark.parametrize("size", [(480, 320), (400, 640)])
def test_hovering_paints_the_map_on_its_object_without_the_server(size, page, examples, pair, tmp_path):
    for side in ("before", "after"):
        Image.open(getattr(pair, side)).resize(size).save(tmp_path / f"{side}.png")
    page.set_input_files("#images-file", [tmp_path / "before.png", tmp_path / "after.png"])
    page.wait_for_selector("#remove-own")
    page.context.set_offline(True)
    page.locator(".sentences.before .sentence", has_text=re.compile(r"^\s*The large purple rubber sphere")).hover()
    for side, kind in (("before", "static"), ("after", "dynamic")):
        pane, scene = page.locator(f".pane.{side}"), graph_of(examples, pair).view(side)
        expect(pane.locator("[data-label]")).to_have_text(f"{kind} ITDA map")
        centre = scene.pixel(scene.matching({"color": "purple", "shape": "sphere"})[0])
        assert np.multiply(pane.locator("canvas").evaluate(PAINTED_AT), (480, 320)) == pytest.approx(centre, abs=25)
        box = pane.locator("canvas").bounding_box()
        assert box == pane.locator("img").bounding_box()
        assert box["width"] / box["height"] == pytest.approx(size[0] / size[1], abs=0.01)


def test_a_flat_map_is_called_flat(visit, pair, tmp_path):
    from cortex.export.report import _document

    ripple = 1 / 196 + np.random.default_rng(0).uniform(0, 1e-4, (14, 14))
    given = {"caption": "x", "maps": {"change": {"before": ripple, "after": ripple}}}
    document = _document([cortex.compare(pair.before, pair.after, lambda *_: given).compared], overview=None, plotly="")
    page = visit(write(tmp_path / "flat.html", document).as_uri(), ".viewer")
    expect(page.locator("[data-meaning]")).to_contain_text("The map is flat")
    assert page.locator("canvas").first.evaluate(PAINTED_AT) is None


def test_dropping_and_pasting(page, examples):
    pair = examples.pairs[6]
    script = """(target, [kind, data]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], "image.png"));
      const init = { bubbles: true, cancelable: true, dataTransfer: transfer, clipboardData: transfer };
      target.dispatchEvent(kind === "drop" ? new DragEvent(kind, init) : new ClipboardEvent(kind, init));
    }"""
    before, after = (base64.b64encode(Path(path).read_bytes()).decode() for path in (pair.before, pair.after))
    page.locator(".pane.before").evaluate(script, ["drop", before])
    expect(page.locator(".pane.after")).to_contain_text("Now add the after image")
    expect(page.locator(CORTEX)).to_have_count(0)
    page.locator("body").evaluate(script, ["paste", after])
    expect(page.locator(f"{CORTEX} .text")).to_have_text(caption_of(pair.before, pair.after))
    expect(page.locator(".truth")).to_contain_text("None for these images")


def test_a_bad_upload_keeps_the_page_and_a_photo_gets_a_warning(page, pair, tmp_path):
    page.set_input_files("#after-file", write(tmp_path / "cut off.png", Path(pair.after).read_bytes()[:5000]))
    expect(page.locator("#cortex-toast")).to_have_text(re.compile(r"^cut off\.png: is truncated"))
    expect_pair(page, pair)
    Image.effect_mandelbrot((900, 1200), (-2, -1.5, 1, 1.5), 60).save(tmp_path / "photo.jpg")
    page.set_input_files("#after-file", tmp_path / "photo.jpg")
    expect(page.locator("[data-system=spotter] .text")).to_contain_text("do not show the same scene")
    expect(page.locator(CORTEX)).to_be_hidden()
    page.click("#folded summary")
    expect(page.locator("#folded")).to_contain_text("The after image is unlike")
    expect(page.locator(CORTEX)).to_contain_text("unreliable")
    expect(page.locator("#ask-vlm")).to_be_visible()


def test_a_photo_gets_a_box_that_its_phrase_lights_and_a_wipe(page):
    page.click("#photos summary")
    page.click("#photo-rocket")
    expect(page.locator(".viewer .notice")).to_contain_text("needs a download of 0.8 GB")
    expect(page.locator("[data-system=spotter] .text")).to_have_text("something is gone")
    expect(heat := page.locator(".pane.before canvas")).to_have_css("opacity", "0.2")
    page.locator("[data-system=spotter] .word").last.hover()
    expect(page.locator(".found.lit")).to_have_count(2)
    expect(heat).to_be_hidden()
    page.click("#panel-overlay")
    after, frame = page.locator(".overlay img").last, page.locator("#wipe")
    frame.click(position={"x": frame.bounding_box()["width"] / 4, "y": 40})
    expect(after).to_have_css("clip-path", "inset(0px 0px 0px 25%)")
    page.keyboard.press("ArrowRight")
    expect(after).to_have_css("clip-path", "inset(0px 0px 0px 26%)")
    page.check("#blink")
    expect(after).to_have_css("animation-name", "cortex-blink")


def test_words_places_and_covering(page, examples, pair):
    expect(page.locator(f"{CORTEX} .unread")).to_contain_text("Without its sentences:")
    page.locator(f"{CORTEX} .word").nth(2).click()
    expect(page.locator("[data-meaning]")).to_contain_text(re.compile(r"probability \d+%\. Runners-up: \w+"))
    expect(page.locator(".sentence.alone output").first).to_contain_text("%")
    box = page.locator(".pane.before .picture").bounding_box()
    ball = page.locator(".sentences.before .sentence", has_text=re.compile(r"^\s*The large purple rubber sphere"))
    ((x, y),) = examples.scene(pair).places_meant(ball.locator("span").inner_text(), "before")
    page.mouse.click(box["x"] + box["width"] * x, box["y"] + box["height"] * y)
    expect(ball.locator("output")).to_have_text(re.compile(r"^([6-9]\d|100)%"))

    page.click("#panel-cover")
    page.wait_for_selector(".covering")
    page.locator(".pane.after").scroll_into_view_if_needed()
    box = page.locator(".pane.after .picture").bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 2)
    page.mouse.up()
    expect(page.locator("#again .outline")).to_be_visible()
    assert (
        page.locator("#again .sentences.after li").count()
        < page.locator("[data-region=viewer] .sentences.after li").count()
    )


def test_find_where_one_beats_the_other_learn_why_and_put_it_in_a_paper(page, visit, examples, tmp_path):
    page.click("#page-overview")
    expect(page.locator(".numbers").first).to_contain_text("CORTEX − DIRL", timeout=90_000)  # noqa: RUF001
    expect(page.locator(".published")).to_contain_text("not measured here")
    bar = page.locator(".chart[aria-label='By change type'] .point").nth(2)
    bar.scroll_into_view_if_needed()
    bar.click(force=True)
    expect(page.locator("#pairs")).to_contain_text("12 selected")
    expect(page.locator("#select-type")).to_have_value("add")

    # The smallest group with two pairs is where the systems are most telling.
    counts = [int(text) for text in page.locator(".group b").all_inner_texts()]
    group = counts.index(min(count for count in counts if count >= 2))
    assert sum(counts) == 120
    page.locator("button.group").nth(group).click()
    expect(page.locator("#pairs")).to_contain_text(f"· {counts[group]} selected")
    ids = page.locator(".pairs .open span").all_inner_texts()
    page.click("#star-2")
    page.locator(".pairs .open").first.click()
    expect_pair(page, examples.by_id[ids[0]])
    page.click("#next")
    expect_pair(page, examples.by_id[ids[1]])

    page.click("#panel-influence")
    expect(page.locator(".influence tbody tr")).to_have_count(page.locator(".sentence").count())
    page.click("#panel-edit")
    page.fill("#edit-after", "blue thing")
    page.click("#run-edits")
    expect(page.locator("#again .sentences.after .sentence > span")).to_have_text(["blue thing"])
    page.click("#true-sentences")
    expect(page.locator(".panel .notice")).to_contain_text("never a score")
    page.click("#panel-note")
    page.fill("#note-tags", "for the paper")
    page.click("#save-note")
    expect(page.locator("#cortex-toast")).to_contain_text("Saved")

    page.locator(".sentences.after .sentence").first.click()
    page.click("#panel-share")
    with page.expect_download() as download:
        page.click("#figure-svg")
    figure = Path(download.value.path()).read_text()
    assert figure.count("<image") == 2 and ">CORTEX:<" in figure and ">truth:<" in figure
    colleague = visit(page.input_value("#link"))
    expect_pair(colleague, examples.by_id[ids[1]])
    expect(colleague.locator(".position")).to_have_text(f"2 / {counts[group]}")
    expect(colleague.locator("[data-sentence='after:0']")).to_have_attribute("aria-pressed", "true")

    page.click("#page-overview")
    page.select_option("#select-tag", "for the paper")
    expect(page.locator(".pairs .open span")).to_have_text([ids[1]])
    page.click("#test-maps")
    expect(page.locator("#map-tests tbody tr")).to_have_count(5, timeout=120_000)
    with page.expect_download() as download:
        page.click("#report")
    download.value.save_as(tmp_path / "report.html")
    report = visit((tmp_path / "report.html").as_uri(), ".js-plotly-plot", offline=True)
    assert report.locator("canvas").first.evaluate(PAINTED_AT) or report.locator("canvas").last.evaluate(PAINTED_AT)


def test_an_uploaded_prediction_file_is_a_system_and_its_text_stays_text(page, tmp_path):
    page.set_input_files("#predictions-file", write(tmp_path / "mine.json", {"0": HOSTILE, "1": "the red cube moved"}))
    expect(page.locator("#cortex-toast")).to_contain_text("covers 2 of 120")
    expect(page.locator("[data-system=mine] .text")).to_have_text(HOSTILE)
    page.click("#page-overview")
    page.fill("#search", "onerror", timeout=90_000)
    expect(page.locator(".pairs tbody tr")).to_have_count(1)
    expect(page.locator(".pairs")).to_contain_text(HOSTILE)
    assert page.evaluate("window.hit") is None


def test_free_text_without_images_says_what_each_view_lacks(visit, tmp_path):
    write(
        tmp_path / "spot/annotations/test.json",
        [{"img_id": str(n), "sentences": ["the van is gone"]} for n in range(3)],
    )
    said = write(tmp_path / "said.csv", "id,caption\n" + "".join(f"{n},a van is here\n" for n in range(3)))
    command = [sys.executable, "-m", "cortex", "app", "--dataset", str(tmp_path / "spot"), "--predictions", str(said)]
    with running(command) as (address, _):
        page = visit(address, "[data-system=said]")
        for text in ("its before image is missing", "No maps", "wrong type", "Judged by: the van is gone"):
            expect(page.locator(".viewer")).to_contain_text(text)
        page.click("#page-overview")
        for text in (
            "By thing that changed",
            "None of the chosen systems has maps",
            "Published scores on Spot-the-Diff",
        ):
            expect(page.locator("#cortex-page")).to_contain_text(text)


def test_a_reload_stays_on_its_page(page):
    page.click("#page-about")
    page.wait_for_selector(".steps")
    page.reload()
    expect(page.locator("#page-about")).to_have_attribute("aria-current", "page")


def test_a_dataset_opens_from_the_page(page, pair, tmp_path):
    for side in ("before", "after"):
        write(tmp_path / "mine" / side / "one.png", Path(getattr(pair, side)).read_bytes())
    page.click("#page-sources")
    page.fill("#dataset-path", str(tmp_path / "mine"))
    page.click("#load-dataset")
    expect(page.locator("[data-region=loaded]")).to_contain_text("1 pair lacks captions: one.png")
    page.click("#page-compare")
    expect_pair(page, pair._replace(id="one.png"))


def tab_to(page, selector, limit=45):
    for _ in range(limit):
        page.keyboard.press("Tab")
        if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"{limit} presses of Tab did not reach {selector}")


def test_the_keyboard_alone_reaches_maps_menus_and_pairs(page, examples):
    press = page.keyboard.press
    tab_to(page, "#systems-menu")
    press("Enter")
    tab_to(page, "#system-1", limit=1)
    press("Escape")
    expect(page.locator("#systems-menu")).to_be_focused()
    expect(page.locator("#system-1")).to_be_hidden()

    tab_to(page, ".pane.before .picture", limit=10)
    press("Space")
    expect(page.locator(".sentence output").first).to_contain_text("%")
    tab_to(page, ".sentences.before .sentence", limit=4)
    press("ArrowDown")
    press("Enter")
    expect(page.locator("[data-sentence='before:1']")).to_have_attribute("aria-pressed", "true")
    tab_to(page, ".sentences.after .sentence", limit=1)
    press("ArrowRight")
    expect_pair(page, examples.pairs[1])
    expect(page.locator("[data-sentence='after:0']")).to_be_focused()
    expect(page.locator("#cortex-news")).to_contain_text("CORTEX: there is no change.")
    tab_to(page, f"{CORTEX} .word", limit=3)
    press("ArrowLeft")
    expect(page.locator("[data-meaning]")).to_contain_text("“change”: probability")

    tab_to(page, "#page-overview")
    press("Enter")
    page.wait_for_selector(".js-plotly-plot", timeout=90_000)
    tab_to(page, "button.group")
    press("Enter")
    expect(page.locator("#pairs")).to_be_focused()
    tab_to(page, ".pairs .open")
    press("Enter")
    expect(page.locator("#previous")).to_be_focused()


def test_a_wrong_caption_says_why_without_hovering(page, tmp_path):
    page.set_input_files("#predictions-file", write(tmp_path / "mine.json", {"0": "there is no change"}))
    expect(page.locator("[data-system=mine] .reasons")).to_have_text("In truth, a color changed.")


def test_every_page_fits_a_phone_and_answers_to_touch(visit, url):
    page = visit(url, viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    page.locator(".sentences.after .sentence").last.tap()
    expect(page.locator(".pane.after [data-label]")).to_have_text("static ITDA map")
    for label in (".pane.after [data-label]", "[data-meaning]"):
        expect(page.locator(label)).to_be_in_viewport()
    expect(page.locator(".pane.after img")).to_be_in_viewport()
    for name, ready in (
        ("overview", ".js-plotly-plot"),
        ("sources", "#dataset-path"),
        ("about", ".steps"),
        ("compare", "#swap"),
    ):
        page.tap(f"#page-{name}")
        page.wait_for_selector(ready, timeout=90_000)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, name


def test_it_opens_where_the_systems_differ_with_a_sentences_map_showing(visit, url):
    page = visit(url)
    assert len(set(page.locator("[data-system] .text").all_inner_texts())) == 2
    expect(page.locator(".sentence[aria-pressed=true]")).to_have_count(1)
    assert sorted(page.locator(".pane [data-label]").all_inner_texts()) == ["dynamic ITDA map", "static ITDA map"]
    assert page.locator("canvas").first.evaluate(PAINTED_AT)


def test_upload_a_pair_change_a_color_word_and_the_caption_follows(page, pair, tmp_path):
    files = [write(tmp_path / f"{side}.png", Path(getattr(pair, side)).read_bytes()) for side in ("after", "before")]
    page.set_input_files("#images-file", files)
    expect(page.locator(".pane .file")).to_have_text(["before.png", "after.png"])
    page.click("#panel-edit")
    usual = page.input_value("#edit-after")
    page.fill("#edit-after", "half typed")
    page.click("#reset-edits")
    expect(page.locator("#edit-after")).to_have_value(usual)
    page.fill("#edit-after", usual.replace("green", "cyan"))
    page.click("#run-edits")
    expect(page.locator("#again .word.differs", has_text="cyan")).to_be_visible()
    for way in ("#next", "#previous"):
        page.click(way)
    idle(page)
    page.reload()
    expect(page.locator("#again [data-system=cortex] .text")).to_contain_text("changed to cyan")


def test_typing_is_never_touched_and_an_export_has_it(page):
    page.click("#panel-note")
    page.focus("#note-tags")
    page.keyboard.type("occlusion\n")
    expect(page.locator("#cortex-toast")).to_contain_text("Saved")
    page.keyboard.type(", lookalike\n", delay=15)
    page.keyboard.press("Tab")
    page.keyboard.type("the small one is hidden", delay=15)
    with page.expect_download() as download:
        page.click("#export-notes")
    assert '000000.png,"occlusion, lookalike",the small one is hidden' in Path(download.value.path()).read_text("utf-8")


def test_back_undoes_a_filter_and_a_ninth_system_does_not_stay_ticked(page, tmp_path):
    page.select_option("#select-type", "add")
    expect(page.locator(".position")).to_have_text("1 / 12")
    page.go_back()
    expect(page.locator(".position")).to_have_text("1 / 120")
    files = [write(tmp_path / f"run{n}.json", {"0": f"caption {n}"}) for n in range(6)]
    page.set_input_files("#predictions-file", files)
    expect(page.locator("[data-system]")).to_have_count(8)
    page.click("#systems-menu")
    page.click("#system-3")
    expect(page.locator("#cortex-toast")).to_contain_text("At most 8 systems")
    expect(page.locator("#system-3")).not_to_be_checked()


def test_the_slider_reruns_the_pair_on_screen(page):
    page.click("#panel-distract")
    page.select_option("#select-distractor", "blur")
    idle(page)
    page.locator("#strength").press("End")
    expect(page.locator("#again [data-system=cortex]")).to_be_visible()
    pictures = [page.get_attribute(f"{where} .after img", "src") for where in ("[data-region=viewer]", "#again")]
    assert len(pictures[1]) < len(pictures[0]), "a blurred picture packs smaller"
