"""Overview in Chromium."""

import re
from pathlib import Path

import pytest
from conftest import Local, follow, idle, open_tool, serving, write
from driving import PAINTED_AT, SHORT_SPLIT, expect_pair
from playwright.sync_api import expect
from told import WRONG, told_files

from cortex.annotations.overrides import OverrideStore

BY_TYPE = ".chart[aria-label='By change type']"


def point_at_bar(page, place):
    """Plotly lays one surface over its bars, so a bar itself never gets the pointer."""
    bar = page.locator(f"{BY_TYPE} .point").nth(place)
    bar.scroll_into_view_if_needed()
    bar.hover(force=True)


def test_find_where_one_beats_the_other_learn_why_and_put_it_in_a_paper(page, visit, examples, tmp_path):
    follow(page, SHORT_SPLIT)
    page.click("#page-overview")
    expect(page.locator(".numbers").first).to_contain_text("CORTEX − DIRL", timeout=90_000)  # noqa: RUF001
    expect(page.locator(".published")).to_have_count(0)
    page.click(f"{BY_TYPE} summary")
    page.locator(f"{BY_TYPE} .values button").first.click()
    expect(page.locator("#pairs")).to_contain_text("2 selected")
    expect(page.locator("#select-type")).to_have_value("color")

    # The smallest group with two pairs is where the systems differ most.
    counts = [int(text) for text in page.locator(".group b").all_inner_texts()]
    group = counts.index(min(count for count in counts if count >= 2))
    assert sum(counts) == 12
    page.locator("button.group").nth(group).click()
    idle(page)
    expect(page.locator("#pairs")).to_contain_text(f"· {counts[group]} selected")
    ids = page.locator(".pairs .open span").all_inner_texts()
    page.click("#star-2")
    page.locator(".pairs .open").first.click()
    expect_pair(page, examples.by_id[ids[0]])
    page.click("#next")
    expect_pair(page, examples.by_id[ids[1]])

    open_tool(page, "influence")
    expect(page.locator(".influence tr")).to_have_count(page.locator(".sentence").count())
    page.click("#panel-edit")
    page.fill("#edit-after", "blue thing")
    page.click("#run-edits")
    expect(page.locator(".what-if .sentences.after .sentence > span")).to_have_text(["blue thing"])
    page.click("#true-sentences")
    expect(page.locator(".panel .notice")).to_contain_text("never a score")
    expect(page.locator("#edit-after")).to_have_value("blue thing")
    page.click("#panel-note")
    page.fill("#note-tags", "for the paper")
    page.click("#save-note")
    expect(page.locator("#cortex-toast")).to_contain_text("Saved")

    sentence = page.locator(".sentences.after .sentence").first
    sentence.click()
    page.click("#panel-share")
    with page.expect_download() as download:
        page.click("#figure-svg")
    figure = Path(download.value.path()).read_text()
    assert figure.count("<image") == 2 and ">CORTEX:<" in figure and ">Ground truth:<" in figure
    link, chosen = page.input_value("#link"), sentence.text_content()
    with_the_edit = page.locator("[data-system=cortex] .text").text_content()
    follow(page, "?pair=0")
    follow(page, link)
    expect(page.locator("#pair-id")).to_have_value(ids[1])
    expect(page.locator("[data-system=cortex] .text")).to_have_text(with_the_edit)
    expect(page.locator(".position")).to_have_text(f"2 / {counts[group]}")
    expect(page.locator(".sentence[aria-pressed=true]")).to_have_text(chosen)

    page.click("#page-overview")
    page.select_option("#select-tag", "for the paper")
    expect(page.locator(".pairs .open span")).to_have_text([ids[1]])
    page.click("#test-maps")
    expect(page.locator("#map-tests tbody tr")).to_have_count(6, timeout=120_000)
    with page.expect_download() as download:
        page.click("#report")
    download.value.save_as(tmp_path / "report.html")
    report = visit((tmp_path / "report.html").as_uri(), ".chart .point", offline=True)
    assert report.locator("canvas").first.evaluate(PAINTED_AT) or report.locator("canvas").last.evaluate(PAINTED_AT)


@pytest.fixture(scope="module")
def address(examples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    references = [{"img_id": f"v{n}", "sentences": ["the van is gone"]} for n in range(3)]
    write(folder / "spot/annotations/test.json", references)
    said = write(folder / "said.csv", "id,caption\n" + "".join(f"v{n},a van is here\n" for n in range(3)))
    files = [*told_files(examples, folder), str(said)]
    with serving(Local(datasets=["examples", str(folder / "spot")], predictions=files).workspace) as url:
        yield f"{url}/?tab=overview"


@pytest.fixture(scope="module")
def laptop(browser, address):
    """One page for several tests, since loading Gradio takes longer than they do."""
    errors = []
    with browser.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address.removesuffix("?tab=overview"))
        page.wait_for_selector(".viewer", timeout=60_000)
        assert page.evaluate("window.Plotly") is None, "it is loaded only for a chart"
        yield page
    assert not errors


def test_free_text_without_images_says_what_each_view_lacks(laptop):
    follow(laptop, "?dataset=spot&systems=said")
    for text in ("its before image is missing", "No maps", "wrong type", "Judged by: the van is gone"):
        expect(laptop.locator(".viewer")).to_contain_text(text)
    laptop.click("#page-overview")
    for text in ("By thing that changed", "None of the chosen systems has maps", "shuffled"):
        expect(laptop.locator("#cortex-page")).to_contain_text(text)
    expect(laptop.locator("#cortex-page")).not_to_contain_text("runs the systems again")


def test_a_bar_lists_its_pairs_beside_it_by_mouse_and_by_keyboard(laptop, address):
    follow(page := laptop, address)
    chart = page.locator(BY_TYPE)
    point_at_bar(page, 4)
    expect(chart.locator(".hoverlayer")).to_contain_text("move: 12 of 12")
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#select-type")).to_have_value("move")

    label = chart.locator(".ytick text").first
    for theme, ink in (("", "rgb(27, 34, 48)"), ("dark", "rgb(231, 234, 240)")):
        page.evaluate("(theme) => (document.body.className = theme)", theme)
        expect(label).to_have_css("fill", ink)
    chart.locator("[data-title='Zoom in']").click()
    page.wait_for_function(
        "(plot) => plot.layout.xaxis.range[0] > 0", arg=chart.locator(".js-plotly-plot").element_handle()
    )

    chart.locator("summary").press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("6 of 12")
    page.keyboard.press("Enter")
    expect(page.locator("#select-type")).to_have_value("color")
    expect(page.locator("#pairs")).to_contain_text("12 selected")
    for part in (chart, page.locator("#pairs"), page.locator(".pairs .open").first):
        expect(part).to_be_in_viewport()
    with page.expect_download() as download:
        page.click("[title='Save By change type as a PDF, 1 column wide']")
    assert download.value.suggested_filename == "cortex-by-change-type.pdf"

    page.click("#confusions summary")
    cell = page.locator("#confusions .point").nth(5)  # true: color, said: no change
    cell.scroll_into_view_if_needed()
    cell.click(force=True)
    expect(page.locator("#selection")).to_contain_text("said no change, change type: color")
    page.go_back()
    expect(page.locator("#pairs")).to_contain_text("12 selected")

    page.locator(".causes button").nth(1).click()
    expect(page.locator(".pairs .cause")).to_contain_text(["It looked elsewhere"] * 2)
    page.check("#table-form [name=intervals]")
    with page.expect_download() as download:
        page.click("#tables-latex")
    assert "scriptsize" in download.value.path().read_text()
    page.go_back()
    expect(page.locator("#select-type")).to_have_value("color")
    page.go_forward()
    expect(page.locator("#pairs")).to_contain_text("· 2 selected")
    page.locator(".pairs .open").first.click()
    expect(page.locator(".position")).to_have_text("1 / 2")


def test_on_a_phone_a_link_shows_its_pairs_and_no_number_is_out_of_view(visit, address):
    phone = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}
    page = visit(f"{address}&system=told&cause=said", ".pairs .cause", **phone)
    expect(page.locator(".pairs .open").first).to_be_in_viewport()
    page.tap("#test-maps")
    page.wait_for_selector("#map-tests td")
    idle(page)
    hidden = "[...document.querySelectorAll('.scroll')].filter(e => e.scrollWidth > e.clientWidth).length"
    assert page.evaluate(hidden) == 0 and page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_selection_under_review_holds_and_back_returns_to_the_row(laptop, address, examples, own_home):
    follow(page := laptop, f"{address}&group=first")
    row = page.locator("#open-9")
    pair = examples.by_id[row.inner_text()]
    row.click()
    expect(page.locator(".position")).to_have_text("9 / 54")
    OverrideStore().save(examples, pair, WRONG, "correct", "It is too small to see.")
    page.click("#next")
    expect(page.locator(".position")).to_have_text("10 / 54")
    page.go_back()
    expect(page.locator(".position")).to_have_text("9 / 54")
    page.go_back()
    expect(row).to_be_focused()
    expect(row).to_be_in_viewport()
    expect(page.locator(".pairs tr").nth(8)).to_contain_text(re.compile("your verdict.*too small to see", re.DOTALL))
    page.click("#refresh-selection")
    expect(page.locator("#pairs")).to_contain_text("53 selected")

    row.click()
    expect(page.locator(".position")).to_have_text("9 / 53")
    open_pair = page.input_value("#pair-id")
    page.click("#clear-filter")
    expect(page.locator(".position")).to_contain_text("/ 120")
    expect(page.locator("#pair-id")).to_have_value(open_pair)
