"""Models and data, and the login, in Chromium."""

from pathlib import Path

import pytest
from conftest import Local, follow, serving, write
from driving import HOSTILE, expect_pair
from playwright.sync_api import expect


def test_an_uploaded_prediction_file_is_a_system_and_its_text_stays_text(page, tmp_path):
    follow(page, "?dataset=few&pair=0&systems=dirl")
    page.set_input_files("#predictions-file", write(tmp_path / "mine.json", {"0": HOSTILE, "1": "the red cube moved"}))
    expect(page.locator("#cortex-toast")).to_contain_text("covers 2 of 12")
    expect(page.locator("[data-system=mine] .text")).to_have_text(HOSTILE)
    page.click("#page-overview")
    page.fill("#search", "onerror", timeout=90_000)
    expect(page.locator(".pairs .open")).to_have_count(1)
    expect(page.locator(".pairs")).to_contain_text(HOSTILE)
    assert page.evaluate("window.hit") is None


def test_column_names_count_for_one_upload(page, tmp_path):
    page.click("#page-sources")
    page.click("#file-options summary")
    page.fill("#caption-field", "second")
    page.set_input_files("#predictions-upload", write(tmp_path / "named.csv", "id,first,second\n0,a,b\n"))
    expect(page.locator("#caption-field")).to_have_value("")
    page.set_input_files("#predictions-upload", write(tmp_path / "usual.csv", "id,caption\n0,c\n"))
    expect(page.locator("#cortex-toast")).to_contain_text("usual: covers 1")


@pytest.mark.usefixtures("own_home")
def test_a_server_that_has_forgotten_the_login_asks_for_it(page):
    with serving(Local(systems=["dirl"]).workspace, auth=("me", "secret")) as address:
        page.request.post(f"{address}/login", form={"username": "me", "password": "secret"})
        page.goto(f"{address}/?pair=0")
        page.wait_for_selector(".viewer")
        page.context.clear_cookies()  # as unknown to the server as they are after its restart
        page.click("#next")
        page.click("#log-in")
        expect(page.locator("input[type=password]")).to_be_visible()


def test_a_dataset_opens_from_the_page_and_a_long_name_fits_a_phone(page, pair, tmp_path):
    name = "site_" * 20
    page.set_viewport_size({"width": 320, "height": 640})
    for side in ("before", "after"):
        write(tmp_path / name / side / "one.png", Path(getattr(pair, side)).read_bytes())
    page.click("#page-sources")
    page.fill("#dataset-path", str(tmp_path / name))
    page.click("#load-dataset")
    expect(page.locator("[data-region=loaded]")).to_contain_text("1 pair lacks captions: one.png")
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
    page.click("#page-compare")
    expect_pair(page, pair._replace(id="one.png"))
