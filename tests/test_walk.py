"""A seeded random walk through the app. After each step nothing typed or saved is lost, and the link gives the screen.

CORTEX_WALK=SEED,STEPS makes it another walk, or a longer one.
"""

import os
from dataclasses import dataclass, field
from random import Random

import pytest
from conftest import idle
from playwright.sync_api import expect

from benchmarks.common import running
from webapp.own_images import photo_examples

SEED, STEPS = map(int, os.environ.get("CORTEX_WALK", "1,13").split(","))
# What a person would compare between two windows.
SCREEN = """() => [...document.querySelectorAll(
  `nav [aria-current], .position, .viewer .text, .viewer [aria-pressed=true], [data-label]:not(td), .panel, #pairs,
   .pairs .open, #selection, #swap[aria-pressed=true]`
)].map((element) => element.getAttribute("aria-label") ?? element.textContent.trim())"""


@dataclass
class Walker:
    page: object
    other: object  # a second tab
    dice: Random
    examples: object
    notes: dict = field(default_factory=dict)  # by pair: what its note must hold
    tags: dict = field(default_factory=dict)
    edits: dict = field(default_factory=dict)  # by pair: what is typed into Edit sentences
    stars: set = field(default_factory=set)
    uploads: set = field(default_factory=set)

    def click(self, selector):
        self.page.click(selector)
        idle(self.page)

    def pair(self):
        """That of the dataset on screen, if one is."""
        return self.page.locator("#pair-id").count() and self.page.input_value("#pair-id")

    def open(self, panel):
        if not self.page.locator("#pair-id").count():
            self.click("#page-compare")
        if not self.pair():
            self.click(
                ".thumbnail:not(.own) >> nth=0" if self.page.locator(".thumbnail:not(.own)").count() else "#swap"
            )
        if self.page.get_attribute(f"#panel-{panel}", "aria-expanded") == "false":
            self.click(f"#panel-{panel}")
        return self.pair()

    def word(self):
        return f"w{self.dice.randrange(10**6)}x"

    def type_into(self, page, selector, text):
        page.focus(selector)
        page.keyboard.press("Control+End")
        page.keyboard.type(text)

    def do_note(self):
        if pair := self.open("note"):
            self.type_into(self.page, "#note-text", f" {(word := self.word())}")
            self.notes.setdefault(pair, []).append(word)

    def do_tag(self):
        if pair := self.open("note"):
            for _ in range(2):  # typing on while the first is saved
                self.type_into(self.page, "#note-tags", f", {(word := self.word())}\n")
                self.tags.setdefault(pair, []).append(word)

    def do_edit(self):
        if (pair := self.open("edit")) and "swapped" not in self.page.url:
            self.type_into(self.page, "#edit-after", f" {(word := self.word())}")
            self.edits.setdefault(pair, []).append(word)
            if self.dice.random() < 0.3:
                self.click("#run-edits")

    def do_other_tab(self):
        if pair := self.open("note"):
            self.other.goto(self.page.url)
            self.other.wait_for_selector("#note-tags")
            self.type_into(self.other, "#note-tags", f", {(word := self.word())}\n")
            idle(self.other)
            self.tags.setdefault(pair, []).append(word)
            self.do_note()
            self.click("#save-note")

    def do_star(self):
        if pair := self.open(self.dice.choice(["note", "edit", "share"])):
            self.click("#star")
            self.stars ^= {pair}

    def do_step(self):
        self.open(self.dice.choice(["note", "edit", "influence", "distract"]))
        self.click(self.dice.choice(["#next", "#previous", "#swap"]))

    def do_choose(self):
        self.open("share")
        choosers = self.page.locator("[data-region=viewer] :is([data-sentence], [data-word], [data-change])")
        choosers.nth(self.dice.randrange(choosers.count())).click()

    def do_upload(self):
        pair = self.dice.choice(self.examples.pairs[:8])
        self.open("share")
        self.page.set_input_files("#images-file", [pair.after, pair.before])
        self.page.wait_for_selector("#remove-own")
        self.uploads.add(pair.id)

    def do_photo(self):
        self.open(self.dice.choice(["share", "overlay"]))
        self.click("#photos summary")
        self.click(f"#photo-{(name := self.dice.choice(photo_examples()))}")
        expect(self.page.locator("[data-system=spotter] .text")).to_contain_text("something")
        self.uploads.add(name)

    def do_systems(self):
        self.open(self.dice.choice(["note", "edit"]))
        self.click("#systems-menu")
        self.click(f"#systems label:has-text('{self.dice.choice(['CORTEX (SMART)', 'DIRL (objects)'])}')")
        self.page.keyboard.press("Escape")

    def do_filter(self):
        self.click("#page-overview")
        self.page.wait_for_selector("#select-type", timeout=120_000)
        self.page.select_option("#select-type", self.dice.choice(["", "add", "color"]))
        idle(self.page)
        if self.dice.random() < 0.5:
            self.click(self.dice.choice(["#sort-id", "button.group >> nth=0", ".findings .link >> nth=0"]))
            self.click("#clear-filter") if not self.page.locator(".pairs .open").count() else None

    def do_reload(self):
        self.page.reload()

    def do_back(self):
        if self.page.evaluate("navigation.canGoBack"):
            self.page.go_back()

    def do_offline(self):
        if pair := self.open("note"):
            self.page.context.set_offline(True)
            self.type_into(self.page, "#note-text", f" {(word := self.word())}")
            self.notes.setdefault(pair, []).append(word)
            self.page.click("#save-note")
            expect(self.page.locator("#cortex-toast")).to_contain_text("Nothing is lost")
            self.page.context.set_offline(False)

    def check(self):
        page = self.page
        idle(page)
        if pair := self.pair():
            fields = {"#note-text": self.notes, "#note-tags": self.tags, "#edit-after": self.edits}
            for selector, typed in fields.items():
                if page.locator(selector).count() and not (typed is self.edits and "swapped" in page.url):
                    assert all(page.input_value(selector).count(word) == 1 for word in typed.get(pair, ())), selector
            assert (page.get_attribute("#star", "aria-pressed") == "true") == (pair in self.stars)
        if page.locator("#pair-id").count():
            assert page.locator(".thumbnail.own").count() >= len(self.uploads)
        # A link is followed in place, which is what a new tab does first, without loading Gradio again.
        self.other.evaluate(
            "(url) => { history.replaceState(null, '', url); dispatchEvent(new PopStateEvent('popstate')) }", page.url
        )
        idle(self.other)
        for one in (page, self.other):
            one.mouse.move(0, 0)
        assert self.other.evaluate(SCREEN) == page.evaluate(SCREEN)


@pytest.mark.usefixtures("own_home")
def test_a_random_walk_loses_nothing(visit, examples):
    with running() as (url, _):
        page = visit(url)
        walker = Walker(page, page.context.new_page(), Random(SEED), examples)
        walker.other.goto(url)
        actions = [name for name in dir(Walker) if name.startswith("do_")]
        walk = walker.dice.sample(actions, len(actions)) + walker.dice.choices(actions, k=max(0, STEPS - len(actions)))
        for number, action in enumerate(walk):
            print(number, action, page.url)
            getattr(walker, action)()
            walker.check()
        for pair in {*walker.notes, *walker.tags, *walker.edits}:
            for panel in ("note", "edit"):
                page.goto(f"{url}/?pair={pair}&panel={panel}")
                walker.check()
