"""Overview in Chromium."""

from pathlib import Path

import pytest
from conftest import Local, follow, idle, open_tool, serving, write
from driving import PAINTED_AT, SHORT_SPLIT, expect_pair
from playwright.sync_api import expect


def test_find_where_one_beats_the_other_learn_why_and_put_it_in_a_paper(page, visit, examples, tmp_path):
    follow(page, SHORT_SPLIT)
    page.click("#page-overview")
    expect(page.locator(".numbers").first).to_contain_text("CORTEX − DIRL", timeout=90_000)  # noqa: RUF001
    expect(page.locator(".published")).to_contain_text("not measured here")
    page.locator(".chart[aria-label='By change type'] button.bar").first.click()
    expect(page.locator("#pairs")).to_contain_text("2 selected")
    expect(page.locator("#select-type")).to_have_value("color")

    # The smallest group with two pairs is where the systems are most telling.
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
    assert figure.count("<image") == 2 and ">CORTEX:<" in figure and ">truth:<" in figure
    link, chosen = page.input_value("#link"), sentence.text_content()
    follow(page, "?pair=0")
    follow(page, link)
    expect_pair(page, examples.by_id[ids[1]])
    expect(page.locator(".position")).to_have_text(f"2 / {counts[group]}")
    expect(page.locator(".sentence[aria-pressed=true]")).to_have_text(chosen)

    page.click("#page-overview")
    page.select_option("#select-tag", "for the paper")
    expect(page.locator(".pairs .open span")).to_have_text([ids[1]])
    page.click("#test-maps")
    expect(page.locator("#map-tests tbody tr")).to_have_count(5, timeout=120_000)
    with page.expect_download() as download:
        page.click("#report")
    download.value.save_as(tmp_path / "report.html")
    report = visit((tmp_path / "report.html").as_uri(), ".chart", offline=True)
    assert report.locator("canvas").first.evaluate(PAINTED_AT) or report.locator("canvas").last.evaluate(PAINTED_AT)


@pytest.mark.usefixtures("own_home")
def test_free_text_without_images_says_what_each_view_lacks(visit, tmp_path):
    write(
        tmp_path / "spot/annotations/test.json",
        [{"img_id": str(n), "sentences": ["the van is gone"]} for n in range(3)],
    )
    said = write(tmp_path / "said.csv", "id,caption\n" + "".join(f"{n},a van is here\n" for n in range(3)))
    with serving(Local(datasets=[str(tmp_path / "spot")], predictions=[str(said)]).workspace) as address:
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
