"""The app in Chromium, driven as a person would."""

import base64
import re
from pathlib import Path

import numpy as np
import pytest
from conftest import DESKTOP, follow, idle, open_tool, stand_in_server, write
from driving import CORTEX, MATCHER, PAINTED_AT, SHORT_SPLIT, caption_of, expect_pair
from PIL import Image
from playwright.sync_api import expect

import cortex
from cortex.clevr.truth import graph_of
from cortex.data.inputs import SIDES, InputPair
from cortex.evaluation.compared import ComparedPair
from cortex.explanation import Explanation, Outcome, SystemInfo
from cortex.export.html.report import notebook_html


@pytest.mark.parametrize("size", [(1440, 900), (1280, 720)])
def test_the_first_screen_explains_itself_without_scrolling(size, page):
    page.set_viewport_size(dict(zip(DESKTOP, size, strict=True)))
    follow(page, "?")
    for element in page.locator(".tagline, #opening, .viewer :is(img, [data-system], h2, [aria-pressed=true])").all():
        expect(element).to_be_in_viewport(ratio=1)
    expect(page.locator("[data-system] h3")).to_have_text(["CORTEX", "DIRL", "Matcher"], ignore_case=True)
    expect(page.locator(".sentence[aria-pressed=true]")).to_have_count(1)
    labels = sorted(page.locator(".pane [data-label]").all_inner_texts())
    assert labels == ["CORTEX, dynamic map", "CORTEX, static map"]
    assert any(canvas.evaluate(PAINTED_AT) for canvas in page.locator("canvas").all())

    page.focus(".read .term")
    expect(page.get_by_text("Reasoning-aware Text Extraction")).to_be_visible()
    page.hover(".looked .term")
    expect(page.get_by_text("Image-Text Dual Alignment")).to_be_in_viewport(ratio=1)
    expect(limit := page.get_by_text("small models trained on generated CLEVR-like scenes")).to_be_hidden()
    page.click(".limits summary")
    expect(limit).to_be_in_viewport(ratio=1)


def test_the_sentences_that_differ_come_first_and_the_rest_unfold(page, examples):
    changed = [pair for pair in examples.pairs if pair.change_type == "color"]
    crowded = max(changed, key=lambda pair: len(graph_of(examples, pair).before.objects))
    follow(page, f"?pair={crowded.id}")
    expect(page.locator(".sentence").first).to_contain_text("only before")
    expect(page.locator(".rest .sentence").last).to_be_hidden()
    follow(page, f"?pair={crowded.id}&sentence={page.locator('.rest .sentence').last.get_attribute('data-sentence')}")
    expect(page.locator(".rest .sentence[aria-pressed=true]")).to_be_visible()


def test_two_systems_maps_stand_side_by_side_and_the_true_change_is_outlined(page, examples, pair):
    page.select_option("#select-beside", "matcher")
    page.click("#outline")
    expect(page.locator(".true-change")).to_have_count(4)
    picture, box = (page.locator(selector).first.bounding_box() for selector in (".picture", ".true-change"))
    centre = [(box[at] + box[size] / 2 - picture[at]) / picture[size] for at, size in (("x", "width"), ("y", "height"))]
    assert centre == pytest.approx(examples.scene(pair).place_of_change()[1], abs=0.05)
    page.locator(".sentence").first.hover()
    labels = page.locator(".pane.before [data-label]")
    expect(labels).to_have_text([re.compile(f"{name}, static map, peak", re.I) for name in ("CORTEX", "Matcher")])

    page.click("[data-system=dirl] [data-change]")
    expect(labels).to_have_text([re.compile(f"{name}, change map") for name in ("DIRL", "Matcher")])
    assert [page.input_value(menu) for menu in ("#select-focus", "#select-beside")] == ["dirl", "matcher"]

    page.click("#systems-menu")
    expect(page.locator("#system-dirl-objects")).to_be_hidden()
    page.get_by_text("Controls").click()
    page.click("#system-dirl-objects")
    page.select_option("#select-beside", "dirl-objects")
    expect(labels.last).to_contain_text("DIRL (objects), change map")
    expect(page.locator(".pane.before.rival .cells i")).to_have_count(12)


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


def test_a_pointer_that_rests_on_a_sentence_gets_its_map_on_the_next_pair(page):
    sentence = page.locator(".sentences.before .sentence").first
    sentence.hover()
    address = page.url
    page.keyboard.press("ArrowRight")
    page.wait_for_url(lambda url: url != address)
    idle(page)
    expect(page.locator(".sentences.before .sentence:hover")).to_have_count(1)
    expect(page.locator(".pane.before [data-label]")).to_have_text("CORTEX, static map")


@pytest.mark.parametrize("size", [(480, 320), (400, 640)])
def test_hovering_paints_the_map_on_its_object_without_the_server(size, page, examples, pair, tmp_path):
    for side in ("before", "after"):
        Image.open(getattr(pair, side)).resize(size).save(tmp_path / f"{side}.png")
    page.set_input_files("#images-file", [tmp_path / "before.png", tmp_path / "after.png"])
    page.wait_for_selector("#remove-own")
    page.click(".rest summary")
    page.context.set_offline(True)
    page.locator(".sentences.before .sentence", has_text=re.compile(r"^\s*The large purple rubber sphere")).hover()
    for side, kind in (("before", "static"), ("after", "dynamic")):
        pane, scene = page.locator(f".pane.{side}"), graph_of(examples, pair).view(side)
        expect(pane.locator("[data-label]")).to_have_text(f"CORTEX, {kind} map")
        centre = scene.pixel(scene.matching({"color": "purple", "shape": "sphere"})[0])
        assert np.multiply(pane.locator("canvas").evaluate(PAINTED_AT), (480, 320)) == pytest.approx(centre, abs=25)
        box = pane.locator("canvas").bounding_box()
        assert box == pane.locator("img").bounding_box()
        assert box["width"] / box["height"] == pytest.approx(size[0] / size[1], abs=0.01)


def test_a_flat_map_is_called_flat(visit, pair, tmp_path):
    ripple = 1 / 196 + np.random.default_rng(0).uniform(0, 1e-4, (14, 14))
    given = {"caption": "x", "maps": {"change": {"before": ripple, "after": ripple}}}
    notebook = cortex.compare(pair.before, pair.after, lambda *_: given)._repr_html_()
    frame = visit(write(tmp_path / "flat.html", notebook).as_uri(), "iframe").frame_locator("iframe")
    expect(frame.locator("[data-meaning]")).to_contain_text("The map is flat")
    assert frame.locator("canvas").first.evaluate(PAINTED_AT) is None


def test_dropping_and_pasting(page, examples):
    pair = examples.pairs[6]
    script = """(target, [kind, data]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], "image.png"));
      const init = { bubbles: true, cancelable: true, dataTransfer: transfer, clipboardData: transfer };
      target.dispatchEvent(kind === "drop" ? new DragEvent(kind, init) : new ClipboardEvent(kind, init));
    }"""
    before, after = (base64.b64encode(Path(path).read_bytes()).decode() for path in (pair.before, pair.after))
    page.locator("body").evaluate(script, ["paste", before])
    expect(page.locator(".pane.after")).to_contain_text("Now add the after image")
    expect(page.locator(CORTEX)).to_have_count(0)
    page.locator("body").evaluate(script, ["paste", after])
    expect(page.locator(f"{CORTEX} .text")).to_have_text(caption_of(pair.before, pair.after))
    expect(page.locator(".truth")).to_contain_text("None for these images")
    page.locator(".pane.after").evaluate(script, ["drop", before])
    expect(page.locator(f"{CORTEX} .text")).to_have_text(caption_of(pair.before, pair.before))
    expect(page.locator(".thumbnail.own")).to_have_count(1)
    page.locator("#tools").evaluate(script, ["drop", after])
    expect(page.locator(".thumbnail.own")).to_have_count(2)  # it fell on no image, so it replaces none


def test_a_bad_upload_keeps_the_page_and_a_photo_gets_a_warning(page, pair, tmp_path):
    page.set_input_files("#after-file", write(tmp_path / "cut off.png", Path(pair.after).read_bytes()[:5000]))
    expect(page.locator("#cortex-toast")).to_have_text(re.compile(r"^cut off\.png: is truncated"))
    expect_pair(page, pair)
    Image.effect_mandelbrot((900, 1200), (-2, -1.5, 1, 1.5), 60).save(tmp_path / "photo.jpg")
    page.set_input_files("#after-file", tmp_path / "photo.jpg")
    expect(page.locator("[data-system=spotter] .text")).to_contain_text("could not be lined up")
    expect(page.locator(CORTEX)).to_be_hidden()
    page.click("#folded summary")
    expect(page.locator("#folded")).to_contain_text("The after image is unlike")
    expect(page.locator(CORTEX)).to_contain_text("unreliable")
    expect(page.locator("#ask-vlm")).to_be_visible()


def test_a_photo_gets_a_box_that_its_phrase_lights_and_a_wipe(page):
    page.click("#photos summary")
    page.click("#photo-rocket")
    expect(page.locator(".viewer .notice")).to_contain_text("needs a download of")
    expect(page.locator("[data-system=spotter] .text")).to_have_text("something is gone")
    expect(heat := page.locator(".pane.before canvas")).to_have_css("opacity", "0.2")
    page.locator("[data-system=spotter] .word").last.hover()
    expect(page.locator(".found.lit")).to_have_count(2)
    expect(heat).to_be_hidden()
    page.focus("[data-system=spotter] .word[tabindex]")
    page.keyboard.press("ArrowRight")
    open_tool(page, "overlay")
    expect(page.locator(".position")).to_have_text("photos")
    after, frame = page.locator(".overlay div").last, page.locator("#wipe")
    page.keyboard.press("ArrowLeft")
    expect(after).to_have_css("clip-path", "inset(0px 0px 0px 49%)")
    frame.click(position={"x": frame.bounding_box()["width"] / 4, "y": 40})
    expect(after).to_have_css("clip-path", "inset(0px 0px 0px 25%)")
    page.keyboard.press("ArrowRight")
    expect(after).to_have_css("clip-path", "inset(0px 0px 0px 26%)")
    page.check("#blink")
    expect(after).to_have_css("animation-name", "cortex-blink")
    expect(page.locator(".overlay b")).to_have_text(["Before", "After"])


def test_words_places_and_covering(page, examples, pair):
    expect(page.locator(f"{CORTEX} .without-sentences")).to_contain_text("Without its sentences:")
    page.locator(f"{MATCHER} .word").nth(2).click()
    expect(page.locator("[data-meaning]")).to_contain_text(re.compile(r"probability \d+%\. Runners-up: \w+"))
    expect(page.locator(".sentence.alone output").first).to_contain_text("%")
    box = page.locator(".pane.before .picture").bounding_box()
    ball = page.locator(".sentences.before .sentence", has_text=re.compile(r"^\s*The large purple rubber sphere"))
    ((x, y),) = examples.scene(pair).places_meant(ball.locator("span").text_content(), "before")
    page.mouse.click(box["x"] + box["width"] * x, box["y"] + box["height"] * y)
    expect(ball.locator("output")).to_have_text(re.compile(r"^([6-9]\d|100)%"))

    described = page.locator(".sentences.after li").count()
    open_tool(page, "cover")
    box = page.locator(".pane.after .picture").bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 2)
    page.mouse.up()
    expect(page.locator("#again")).to_be_in_viewport(ratio=1)
    expect(page.locator(".what-if .outline")).to_be_in_viewport()
    assert page.locator(".sentences.after li").count() < described
    page.click("#remove-cover")
    expect(page.locator(".sentences.after li")).to_have_count(described)


def test_typing_outlasts_a_reload_and_controls_follow_the_state_after_back(page):
    open_tool(page, "note")
    page.click("#note-text")
    page.keyboard.type("typed, then reloaded")
    expect(page.get_by_text("not saved yet")).to_be_visible()
    page.reload()
    expect(page.locator("#note-text")).to_have_value("typed, then reloaded")
    expect(page.get_by_text("not saved yet")).to_be_hidden()
    with page.expect_download() as download:
        page.click("#export-notes")
    assert "typed, then reloaded" in Path(download.value.path()).read_text("utf-8")
    page.fill("#note-text", "")

    open_tool(page, "cover")
    page.click("#run-cover")
    page.wait_for_selector("#remove-cover")
    page.fill("[name=left]", "7")
    page.reload()
    expect(page.locator("[name=left]")).to_have_value("7")
    expect(page.get_by_text("not run yet")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#remove-cover")).to_be_hidden()
    expect(page.locator("[name=left]")).to_have_value("40")

    page.fill("#pair-id", "no such pair")
    page.keyboard.press("Enter")
    expect(page.locator("#cortex-toast")).to_contain_text("has no pair")
    page.click("#next")
    page.click("#previous")
    expect(page.locator("#pair-id")).to_have_value("000000.png")


def second_tab(page):
    other = page.context.new_page()
    other.goto(page.url)
    other.wait_for_selector(".viewer")
    return other


def test_two_tabs_keep_both_verdicts_and_both_edits_and_erasing_them_can_be_undone(page):
    follow(page, "?pair=2&panel=verdict")
    tabs = [page, second_tab(page)]
    forms = [tab.locator("[data-overrule=matcher]") for tab in tabs]
    page.bring_to_front()
    forms[0].locator("select").select_option("ambiguous")
    page.reload()
    expect(forms[0].locator("select")).to_have_value("ambiguous")
    forms[1].locator("select").select_option("missed")
    for form, reason in zip(forms, ("two of them", "it moved"), strict=True):
        form.locator("[name=reason]").fill(reason)
    for tab, form in zip(tabs, forms, strict=True):
        tab.bring_to_front()
        form.get_by_text("Save", exact=True).click()
        idle(tab)
    card = tabs[1].locator(MATCHER)
    expect(card).to_contain_text(both := re.compile("missed · your verdict.*it moved.*ambiguous.*two of them", re.S))
    forms[1].get_by_text("Take back").click()
    expect(card).not_to_contain_text("your verdict")
    tabs[1].click("#undo-that")
    expect(card).to_contain_text(both)
    forms[1].get_by_text("Take back").click()

    for tab in tabs:
        tab.bring_to_front()
        open_tool(tab, "edit")
    for tab, text in zip(tabs, ("A hut.", "A barn."), strict=True):
        tab.fill("#edit-after", text)
    for tab in tabs:
        tab.bring_to_front()
        tab.click("#run-edits")
        idle(tab)
    tabs[1].close()
    sentences = page.locator(".sentences.after .sentence > span")
    expect(sentences).to_have_text(["A barn.", "A hut."])
    page.click("#reset-edits")
    expect(page.locator(".what-if")).to_have_count(0)
    page.click("#next")
    idle(page)
    page.reload()
    page.click("#undo")
    expect(sentences).to_have_text(["A barn.", "A hut."])


def test_pressing_twice_does_a_thing_once_but_steps_twice(page, examples):
    for control in ("#star", "#swap", "#panel-note"):
        page.dblclick(control, delay=60)
    page.locator("#outline").evaluate("(button) => { button.click(); button.click() }")  # as a key does
    idle(page)
    expect(
        page.locator("#star[aria-pressed=true], #swap[aria-pressed=true], #outline[aria-pressed=true]")
    ).to_have_count(3)
    expect(page.locator("#note-text")).to_be_visible()
    page.dblclick("#next")
    expect_pair(page, examples.pairs[2])


def test_back_returns_to_the_pair_and_to_the_row_that_were_left(page, examples):
    for _ in range(3):
        page.click("#next")
    expect_pair(page, examples.pairs[3])
    page.go_back()
    expect_pair(page, examples.pairs[2])
    follow(page, f"{SHORT_SPLIT}&tab=overview")
    row = page.locator(".pairs .open").nth(9)
    row.click(timeout=90_000)
    page.wait_for_selector(".viewer")
    page.go_back()
    expect(row).to_be_focused()
    expect(row).to_be_in_viewport()


def test_an_upload_keeps_its_swap_and_has_the_spotter_one_click_away(page, pair):
    page.set_input_files("#images-file", [pair.before, pair.after])
    names = [Path(path).name for path in (pair.after, pair.before)]
    page.wait_for_selector("#remove-own")
    for control in ("#swap", "#next", "#previous"):
        page.click(control)
        idle(page)
    expect(page.locator(".pane .file")).to_have_text(names)
    page.click("#remove-own")
    page.click("#undo")
    expect(page.locator(".pane .file")).to_have_text(names)
    page.click("#use-spotter")
    expect(page.locator("[data-system=spotter] .text")).to_be_visible()
    expect(page.locator(f"{CORTEX} .text")).to_be_visible()


def test_in_a_frame_like_a_spaces_messages_are_seen_and_a_reload_keeps_the_place(page, url, tmp_path):
    outer = f'<body style="margin:0"><iframe src="{url}/?pair=0" style="width:100%;height:4000px;border:0"></iframe>'
    with stand_in_server(lambda _: (200, outer.encode(), {"Content-Type": "text/html"})) as (address, _):
        page.goto(address)
        app = page.frame_locator("iframe")
        app.locator("#images-file").set_input_files(write(tmp_path / "bad.png", "no image"))
        toast = app.locator("#cortex-toast")
        expect(toast).to_contain_text("bad.png")
        for top in (0, 1500):
            page.evaluate("(top) => scrollTo(0, top)", top)
            expect(toast).to_be_in_viewport(ratio=1)
        app.locator("#page-about").click()
        app.locator(".pipeline").wait_for()
        page.reload()
        expect(app.locator("#page-about")).to_have_attribute("aria-current", "page")


def tab_to(page, selector, limit=45):
    for _ in range(limit):
        page.keyboard.press("Tab")
        if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"{limit} presses of Tab did not reach {selector}")


def test_the_keyboard_alone_reaches_maps_menus_and_pairs(page, examples):
    press = page.keyboard.press
    page.focus("#page-about")
    tab_to(page, "#systems-menu", limit=5)
    press("Enter")
    tab_to(page, "#system-cortex", limit=1)
    press("Escape")
    expect(page.locator("#systems-menu")).to_be_focused()
    expect(page.locator("#system-cortex")).to_be_hidden()

    tab_to(page, "#next", limit=2)
    press("ArrowRight")
    expect_pair(page, examples.pairs[1])
    expect(page.locator("#cortex-news")).to_contain_text(re.compile("Matcher: there is no change.", re.I))
    tab_to(page, ".pane.before .picture", limit=20)
    press("Space")
    expect(page.locator(".sentence.weighty output").first).to_contain_text("%", use_inner_text=True)
    tab_to(page, ".sentences.before .sentence", limit=5)
    press("ArrowDown")
    press("Enter")
    expect(page.locator(".sentences.before .sentence").nth(1)).to_have_attribute("aria-pressed", "true")
    press("ArrowRight")
    expect(page.locator(".sentences.after .sentence").nth(1)).to_be_focused()
    expect_pair(page, examples.pairs[1])
    tab_to(page, f"{MATCHER} .word", limit=16)
    press("ArrowLeft")
    expect(page.locator("[data-meaning]")).to_contain_text("“change”: probability")

    follow(page, SHORT_SPLIT)
    tab_to(page, "#page-overview")
    press("Enter")
    page.wait_for_selector(".charts", timeout=90_000)
    tab_to(page, "button.group")
    press("Enter")
    expect(page.locator("#pairs")).to_be_focused()
    tab_to(page, ".pairs .open")
    press("Enter")
    expect(page.locator("#previous")).to_be_focused()


def test_a_long_name_leaves_the_map_button_in_its_row(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    follow(page, "?pair=4&systems=cortex-plain&systems=dirl-objects")
    expect(headers := page.locator("[data-system] header")).to_have_count(2)
    for header in headers.all():
        name, button = (header.locator(part).bounding_box() for part in ("h3", "[data-change]"))
        assert button["y"] < name["y"] + name["height"] / 2


def test_a_wrong_caption_says_why_without_hovering(page, tmp_path):
    page.set_input_files("#predictions-file", write(tmp_path / "idle.json", {"0": "there is no change"}))
    expect(page.locator("[data-system=idle] .reasons")).to_have_text("In truth, a color changed.")


@pytest.mark.parametrize("size", [(320, 640), (844, 390)])
def test_on_a_phone_the_images_stay_in_view_and_no_text_overprints(size, page):
    page.set_viewport_size(dict(zip(DESKTOP, size, strict=True)))
    expect(page.locator(".pane.after img")).to_be_in_viewport()
    page.tap(".rest summary")
    page.locator(".sentences.after .sentence").last.tap()
    expect(page.locator(".pane.after [data-label]")).to_have_text("CORTEX, static map")
    for part in (".pane.after [data-label]", "[data-meaning]", ".pane.after img"):
        expect(page.locator(part)).to_be_in_viewport()
    page.locator(f"{MATCHER} .word").nth(2).dispatch_event("click")
    meaning, bar = (page.locator(part).bounding_box() for part in ("[data-meaning]", ".mapbar"))
    assert meaning["y"] + meaning["height"] <= bar["y"] + bar["height"]


def test_every_page_fits_a_phone_and_answers_to_touch(page):
    page.set_viewport_size({"width": 390, "height": 720})
    follow(page, "?")
    for part in (".pane.before img", ".pane.after img", f"{CORTEX} .text"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    follow(page, SHORT_SPLIT)
    for name, ready in (
        ("overview", ".charts"),
        ("sources", "#dataset-path"),
        ("about", ".steps"),
        ("compare", "#swap"),
    ):
        page.tap(f"#page-{name}")
        page.wait_for_selector(ready, timeout=90_000)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, name


def test_upload_a_pair_change_a_color_word_and_the_matcher_follows(page, pair, tmp_path):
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
    expect(page.locator(f"{MATCHER} .word.differs", has_text="cyan")).to_be_in_viewport()
    for way in ("#next", "#previous"):
        page.click(way)
    idle(page)
    page.reload()
    expect(page.locator("#again [data-rerun=matcher] mark")).to_contain_text("cyan")
    expect(page.locator("#again")).to_be_in_viewport(ratio=1)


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
    files = [write(tmp_path / f"run{n}.json", {"0": f"caption {n}"}) for n in range(5)]
    page.set_input_files("#predictions-file", files)
    expect(page.locator("[data-system]")).to_have_count(8)
    page.click("#systems-menu")
    page.click("#system-spotter")
    expect(page.locator("#cortex-toast")).to_contain_text("At most 8 systems")
    expect(page.locator("#system-spotter")).not_to_be_checked()


def test_the_slider_reruns_the_pair_in_view_and_back_undoes_it(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    sharp = page.get_attribute(".pane.after img", "src")
    open_tool(page, "distract")
    page.select_option("#select-distractor", "blur")
    idle(page)
    page.locator("#strength").press("End")
    expect(page.locator("#again [data-rerun]")).to_have_count(3)
    expect(page.locator("#again")).to_be_in_viewport(ratio=1)
    expect(page.locator(".pane.after img")).to_be_in_viewport(ratio=0.9)
    assert len(page.get_attribute(".pane.after img", "src")) < len(sharp), "a blurred picture packs smaller"
    page.go_back()
    expect(page.locator("#strength")).to_have_value("0")


def test_what_the_spotter_could_not_compare_is_hatched(visit, pair, tmp_path):
    left_half = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]
    explanation = Explanation("there is no change", compared=dict.fromkeys(SIDES, left_half), method="features")
    outcome = Outcome(SystemInfo("spotter"), explanation)
    compared = ComparedPair.of(InputPair.checked(pair.before, pair.after), {"spotter": outcome})
    frame = visit(write(tmp_path / "half.html", notebook_html(compared)).as_uri(), "iframe").frame_locator("iframe")
    expect(frame.locator("[data-system=spotter]")).to_contain_text("less sure")
    hatched = frame.locator(".pane.before .picture").evaluate("""(picture) => {
      const { x, y, width, height } = picture.getBoundingClientRect();
      return [0.25, 0.75].map((at) => document.elementFromPoint(x + at * width, y + height / 2).title.length > 0);
    }""")
    assert hatched == [False, True]
