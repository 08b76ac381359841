"""A seeded random walk through the app, with reloads, Back, imports, restarts and a second tab.

Some presses are doubled, and what erases work is undone.
After each step, nothing that was typed or saved is lost, and every control shows the state in force. A link gives
the same screen, and each export says what the page says.
CORTEX_WALK=SEED,STEPS makes another walk, or a longer one.
"""

import csv
import os
import re
from dataclasses import dataclass, field
from html import unescape
from pathlib import Path
from random import Random
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from conftest import Local, follow, idle, open_tool, serving, write
from playwright.sync_api import expect

from cortex.data.inputs import SIDES
from webapp import server
from webapp.pages.compare.own_images import photo_examples
from webapp.site import SITE, respond

SEED, STEPS = map(int, os.environ.get("CORTEX_WALK", "1,0").split(","))
DOUBLED = 0.3  # of the clicks
LINK_EVERY = 6  # steps of the usual walk; a longer one checks the link after each
# What a person would compare between two windows.
SCREEN = """() => [...document.querySelectorAll(
  `nav [aria-current], .position, .viewer .text, .viewer [aria-pressed=true], .pane [data-label], .panel, #pairs,
   .pairs .open, #selection, #again`
)].map((element) => element.getAttribute("aria-label") ?? element.textContent.trim())"""
# Every control that stands for a part of the state, by that part's name. A form that is marked as unsent is left out.
CONTROLS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const pressed = { swapped: "#swap", outline: "#outline", diagnosis: "#true-sentences" };
  const fields = all(":is(select, input)[data-do][name]:not([name=focus], [name=beside], [name=system]), #pair-id");
  const shown = Object.fromEntries(fields.map((field) => [field.name, field.value]));
  for (const [name, id] of Object.entries(pressed)) for (const button of all(id)) shown[name] = button.ariaPressed;
  shown.systems = all("#systems :checked").map((box) => JSON.parse(box.dataset.args).name).sort();
  if (all("#tools").length) shown.panel = all("#tools [aria-expanded=true]")[0]?.id.replace("panel-", "") ?? "";
  const mapsOf = (pane) => all(`${pane} [data-label]`)[0]?.textContent.split(",")[0];
  for (const [menu, pane] of [["#select-focus", ".pane:not(.rival)"], ["#select-beside", ".rival"]]) {
    const [named, painted] = [all(menu)[0]?.selectedOptions[0].text, mapsOf(pane)];
    if (named && painted && named !== painted) throw Error(`${menu} says ${named} above the maps of ${painted}`);
  }
  for (const form of all(".cover-form:not(:has(.if-unsent.shown))")) shown.cover = [...new FormData(form).values()];
  return shown;
}"""
REASON = "[data-overrule=matcher] [name=reason]"


def controls_for(state):
    side, *edges = state.cover or ("after", 0.4, 0.35, 0.6, 0.65)
    wanted = {name: str(value).lower() if isinstance(value, int) else value for name, value in vars(state).items()}
    wanted["cover"] = [side, *(str(round(100 * edge)) for edge in edges)]
    wanted["systems"] = sorted(state.systems)
    wanted["pair"] = "" if state.own else state.pair
    return wanted


@dataclass
class Walker:
    page: object
    other: object  # a second tab
    dice: Random
    examples: object
    folder: Path
    restart: object
    notes: dict = field(default_factory=dict)  # by pair: the words that its note must hold
    tags: dict = field(default_factory=dict)
    edits: dict = field(default_factory=dict)  # by pair: the words typed into Edit sentences
    stars: set = field(default_factory=set)
    reasons: dict = field(default_factory=dict)  # by pair: the words of the reasons for its verdict
    uploads: int = 0
    files: list = field(default_factory=list)

    def click(self, selector):
        """Now and then twice, which must come to the same."""
        is_doubled = self.dice.random() < DOUBLED and not re.search("next|previous|summary", selector)
        self.page.click(selector, click_count=2 if is_doubled else 1)
        idle(self.page)

    def pair(self):
        """That of the dataset on screen, if one is."""
        return self.page.locator("#pair-id").count() and self.page.input_value("#pair-id")

    def open(self, panel):
        """On a pair of the dataset, the right way round."""
        if not self.page.locator("#pair-id").count():
            self.click("#page-compare")
        if not self.pair():
            self.page.fill("#pair-id", "0")
            self.page.keyboard.press("Enter")
            idle(self.page)
        if "swapped" in self.page.url:
            self.click("#swap")
        open_tool(self.page, panel)
        return self.pair()

    def word(self):
        return f"w{self.dice.randrange(10**6)}x"

    def type_into(self, page, selector, expected, pair, before=" ", after=""):
        word = self.word()
        page.focus(selector)
        page.keyboard.press("Control+End")
        page.keyboard.type(before + word + after)
        expected.setdefault(pair, []).append(word)

    def download(self, selector):
        with self.page.expect_download() as download:
            self.page.click(selector)
        return Path(download.value.path()).read_text("utf-8-sig")

    def do_note(self):
        self.type_into(self.page, "#note-text", self.notes, self.open("note"), self.dice.choice([" ", ":\nred,"]))

    def do_tag(self):
        pair = self.open("note")
        for _ in range(2):  # typing on while the first is saved
            self.type_into(self.page, "#note-tags", self.tags, pair, ", ", "\n")

    def do_import(self):
        """Another's note on this pair, and then our own export."""
        pair, word = self.open("note"), self.word()
        self.do_note()
        self.notes[pair].append(word)
        for text in (f"pair,tags,note\n{pair},,{word}\n", None):
            text = text or self.download("#export-notes")
            self.page.focus("#pick-notes-file")
            self.page.set_input_files("#notes-file", write(self.folder / "notes.csv", text))
            expect(self.page.locator("#cortex-toast")).to_contain_text("Imported")
            idle(self.page)

    def do_edit(self):
        self.type_into(self.page, "#edit-after", self.edits, self.open("edit"))
        for button in ("#run-edits", "#true-sentences"):
            if self.dice.random() < 0.6:
                self.click(button)

    def do_other_tab(self):
        pair = self.open("note")
        follow(self.other, self.page.url)
        self.type_into(self.other, "#note-tags", self.tags, pair, ", ", "\n")
        idle(self.other)
        self.do_note()
        self.click("#save-note")

    def do_reset_and_undo(self):
        self.do_edit()
        self.click("#reset-edits")
        assert self.edits[self.pair()][-1] not in self.page.input_value("#edit-after")
        self.dice.choice([self.do_step, self.do_restart])()
        self.click("#undo")

    def do_overrule_in_both_tabs(self):
        pair = self.open("verdict")
        follow(self.other, self.page.url)
        for tab in (self.other, self.page):
            self.type_into(tab, REASON, self.reasons, pair)
        for tab in (self.other, self.page):
            tab.bring_to_front()
            tab.click("[data-overrule=matcher] button >> nth=0")
            idle(tab)

    def do_star(self):
        self.stars ^= {self.open(self.dice.choice(["note", "edit", "share"]))}
        self.click("#star")

    def do_step(self):
        self.open(self.dice.choice(["note", "edit", "influence", "distract", "verdict"]))
        self.click(self.dice.choice(["#next", "#previous", "#swap"]))

    def do_bad_id(self):
        self.open("share")
        self.page.fill("#pair-id", self.word())
        self.page.keyboard.press("Enter")
        self.click("#next")
        self.click("#previous")

    def do_slide(self):
        self.open("distract")
        self.page.locator("#strength").press("Home" if "strength" in self.page.url else "End")
        self.page.wait_for_timeout(150)
        self.check()
        self.do_back()

    def do_cover(self):
        pair = self.open("cover")
        self.page.fill("[name=left]", left := str(self.dice.randrange(40)))
        self.click("#run-cover")
        self.click("#remove-cover")
        self.click("#undo")
        self.click("#next")
        self.page.fill("#pair-id", pair)
        self.page.keyboard.press("Enter")
        idle(self.page)
        expect(self.page.locator("[name=left]")).to_have_value(left)
        self.page.fill("[name=top]", "1")
        self.dice.choice([self.do_back, self.do_reload])()

    def do_choose(self):
        self.open("share")
        self.click("#outline") if self.page.locator("#outline").count() else None
        rivals = self.page.locator("#select-beside option:enabled").evaluate_all("all => all.map((one) => one.value)")
        self.page.select_option("#select-beside", self.dice.choice(rivals[:2]))
        idle(self.page)
        choosers = self.page.locator(".viewer :is([data-sentence], [data-word], [data-change]):visible")
        choosers.nth(self.dice.randrange(choosers.count())).click()

    def do_upload(self):
        """Files are named in order and chosen in any; then one is replaced."""
        pair, stem = self.dice.choice(self.examples.pairs[:8]), self.word()
        contents = [Path(path).read_bytes() for path in (pair.before, pair.after, pair.before)]
        *files, third = (write(self.folder / f"{stem}{n}.png", content) for n, content in enumerate(contents, 1))
        self.open("share")
        self.page.select_option("#select-beside", "")
        self.page.set_input_files("#images-file", self.dice.sample(files, len(SIDES)))
        expect(self.page.locator(".pane .file")).to_have_text([file.name for file in files])
        self.page.set_input_files("#after-file", third)
        expect(self.page.locator(".pane.after .file")).to_have_text(third.name)
        self.click("#undo")
        self.click("#swap")
        self.click("#remove-own")
        self.restart()
        self.click("#undo")
        expect(self.page.locator(".pane .file")).to_have_text([file.name for file in reversed(files)])
        self.uploads += 1

    def do_predictions(self):
        name = self.word()
        self.page.set_input_files("#predictions-file", write(self.folder / f"{name}.json", {"0": "the cube moved"}))
        expect(self.page.locator("#cortex-toast")).to_contain_text(f"{name}: covers 1")
        self.files.append(name)
        if len(parse_qs(urlsplit(self.page.url).query)["systems"]) > 3:
            follow(self.page, "?pair=0")

    def do_photo(self):
        self.open("share")
        self.click("#photos summary")
        self.click(f"#photo-{self.dice.choice(photo_examples())}")
        expect(self.page.locator("[data-system=spotter] .text")).to_contain_text("something")
        self.check_figure()

    def do_figure(self):
        self.open("share")
        self.check_figure()

    def do_systems(self):
        self.open(self.dice.choice(["note", "edit"]))
        self.click("#systems-menu")
        if not self.page.is_visible("#system-smart"):
            self.click("#system-group-1 summary")
        self.click(self.dice.choice(["#system-smart", "#system-cortex-smart"]))
        self.page.keyboard.press("Escape")

    def do_filter(self):
        follow(self.page, "?tab=overview&systems=matcher&systems=dirl")
        self.page.select_option("#select-type", self.dice.choice(["", "add", "color"]), timeout=120_000)
        idle(self.page)
        self.click(self.dice.choice(["#sort-id", "button.group >> nth=0"]))

    def do_reload(self):
        self.page.reload()
        self.page.wait_for_selector("nav")

    def do_back(self):
        if self.page.evaluate("navigation.canGoBack"):
            self.page.go_back()

    def do_restart(self):
        """With the uploaded prediction files gone from the temp folder."""
        idle(self.page)
        for file in Path(os.environ["GRADIO_TEMP_DIR"]).glob("*/w*x.json"):
            file.unlink()
        self.restart()
        self.open("note")

    def do_offline(self):
        pair = self.open("note")
        self.page.context.set_offline(True)
        self.type_into(self.page, "#note-text", self.notes, pair)
        self.page.click("#save-note")
        expect(self.page.locator("#cortex-toast")).to_contain_text("Nothing is lost")
        self.page.context.set_offline(False)

    def check(self):
        idle(self.page)
        self.check_nothing_is_lost()
        shown = self.page.evaluate(CONTROLS)
        wanted = controls_for(SimpleNamespace(**SITE.empty_state.at(urlsplit(self.page.url).query).values))
        assert shown == {name: wanted[name] for name in shown}

    def check_link(self):
        follow(self.other, self.page.url)
        self.page.bring_to_front()
        for tab in (self.page, self.other):
            tab.mouse.move(0, 0)
        assert self.other.evaluate(SCREEN) == self.page.evaluate(SCREEN)

    def check_nothing_is_lost(self):
        page, pair = self.page, self.pair()
        fields = {"#note-text": self.notes, "#note-tags": self.tags}
        if "swapped" not in page.url:
            fields["#edit-after"] = self.edits
        for selector, typed in fields.items():
            if pair and page.locator(selector).count():
                text = page.input_value(selector)
                assert all(text.count(word) == 1 for word in typed.get(pair, ())), (selector, text, typed[pair])
        if pair and page.locator(REASON).count():
            assert all(word in page.input_value(REASON) for word in self.reasons.get(pair, ()))
        if pair:
            assert (page.get_attribute("#star", "aria-pressed") == "true") == (pair in self.stars)
        if page.locator("#pair-id").count():
            assert page.locator(".thumbnail.own").count() == self.uploads
        assert all(page.locator(f"#system-{name}").count() for name in self.files)

    def check_figure(self):
        """It has each caption and warning that the page shows, and no system that the page folds away."""
        texts = re.findall(">([^<>]+)</t(?:ext|span)>", self.download("#figure-svg"))
        figure = "".join(unescape("".join(texts)).split())
        for text in self.page.locator(".cards > [data-system] .text, .viewer > .notice p").all_text_contents():
            assert "".join(text.split()) in figure
        for title in self.page.locator("#folded h3").all_text_contents():
            assert f"{''.join(title.split())}:" not in figure

    def check_notes_export(self):
        self.open("note")
        rows = {row["pair"]: row for row in csv.DictReader(self.download("#export-notes").splitlines(keepends=True))}
        for column, typed in (("note", self.notes), ("tags", self.tags)):
            assert all(rows[pair][column].count(word) == 1 for pair, words in typed.items() for word in words)


@pytest.mark.usefixtures("own_home")
def test_a_random_walk_loses_nothing_and_misstates_nothing(visit, examples, few, tmp_path, monkeypatch):
    workspaces = []

    def restart():
        """A new workspace has forgotten all that was in memory."""
        workspaces[:] = [Local(datasets=[few], systems=["matcher", "dirl"]).workspace]

    restart()
    monkeypatch.setattr(server, "respond", lambda _, *request: respond(workspaces[-1], *request))
    with serving(workspaces[0]) as url:
        page = visit(f"{url}/?pair=0", ".viewer", viewport={"width": 1024, "height": 640})
        other = page.context.new_page()
        other.goto(page.url)
        other.wait_for_selector(".viewer")
        page.bring_to_front()
        walker = Walker(page, other, Random(SEED), examples, tmp_path, restart)
        actions = [name for name in dir(Walker) if name.startswith("do_")]
        every_one = walker.dice.sample(actions, len(actions))
        for number, action in enumerate([*every_one, *walker.dice.choices(actions, k=STEPS), "do_restart"]):
            print(number, action, page.url)
            getattr(walker, action)()
            walker.check()
            if STEPS or number % LINK_EVERY == 0:
                walker.check_link()
        for pair in {*walker.notes, *walker.tags, *walker.edits, *walker.reasons}:
            for panel in ("note", "edit", "verdict"):
                follow(page, f"?pair={pair}&panel={panel}")
                walker.check_nothing_is_lost()
        walker.check_notes_export()
