"""The page's framework on a site of its own, and the recipe of its manual."""

import re
import runpy
from dataclasses import replace

import pytest
from conftest import ROOT, Local, write

from cortex.errors import CortexError
from webapp import site as app
from webapp.framework.page import Frame, Page
from webapp.framework.request import Request
from webapp.framework.site import Site
from webapp.framework.state import InLink
from webapp.tools import toolbar


class Counter(InLink, frozen=True):
    count: int = 0


@pytest.fixture
def counting(tmp_path):
    """Sends one request to a site that counts, and gives the answer. `calls` has each run of its command."""

    def add(request, amount: int):
        send.calls.append(amount)
        request.change(count=request.state[Counter].count + amount)
        request.offer_undo("Added.", add, amount=-amount)
        if amount == 13:
            raise CortexError("Unlucky.")

    def answers(request):
        if request.state[Counter].count == 99:
            request.change(count=0)
        return {"count": {}}

    def send(command, state=None, press="", **arguments):
        sent = {"command": command, "state": state or {}, "press": press, "arguments": arguments}
        return site.respond(Request(site.empty_state), sent)

    write(tmp_path / "templates/count.html", "{{ state.count }}")
    page = Page(name="count", title="Count", folder=tmp_path, state=[Counter], commands=[add], answers=answers)
    site = Site(Frame(folder=tmp_path, regions=[], values=lambda _: {}), [page])
    send.calls, send.site = [], site
    return send


def test_a_press_that_is_sent_again_runs_once(counting):
    first, again = (counting("add", press="a", amount=2) for _ in range(2))
    assert first == again and first["regions"] == [["count", "2"]] and counting.calls == [2]


def test_a_failed_command_changes_nothing_and_undo_goes_back_step_by_step(counting):
    state = counting("add", counting("add", amount=1)["state"], amount=2)["state"]
    failed = counting("add", state, amount=13)
    assert failed["state"] == state and failed["error"] == "Unlucky." and not failed["undo"]
    for link in ("?count=1", "?"):
        state = (answer := counting("undo", state))["state"]
        assert answer["link"] == link
    assert counting.calls[-2:] == [-2, -1] and "nothing to undo" in counting("undo", state)["error"]


def test_drawing_cannot_change_the_state(counting, caplog):
    assert counting("go", count=99)["regions"] is None and "never in `answers`" in caplog.text


def test_two_pages_cannot_declare_one_name(counting):
    page = counting.site.pages["count"]
    with pytest.raises(ValueError, match="Declared twice: count"):
        Site(counting.site.frame, [page, replace(page, name="other")])


def test_the_framework_knows_no_page():
    files = [path for kind in ("*.py", "static/*.*", "templates/*") for path in (ROOT / "webapp/framework").glob(kind)]
    source = "".join(path.read_text("utf-8") for path in files)
    names = [command.__name__ for feature in app.SITE.features for command in feature.commands]
    assert "open_pair" in names and not [name for name in names if f'"{name}"' in source]
    assert not re.findall(r"from webapp\.(?!framework)\w+", source)


@pytest.mark.usefixtures("own_home")
def test_the_recipe_for_a_new_tool(tmp_path, monkeypatch):
    recipe = (ROOT / "docs/the-page.md").read_text("utf-8").partition("## A new tool on Compare")[2]
    code, template = re.findall(r"```\w+\n(.*?)```", recipe, re.DOTALL)
    write(tmp_path / "templates/mirror.html", template)
    tool = replace(runpy.run_path(write(tmp_path / "mirror.py", code))["TOOL"], folder=tmp_path)
    monkeypatch.setattr(toolbar, "TOOLS", [*toolbar.TOOLS, tool])
    monkeypatch.setattr(app, "SITE", Site(app.FRAME, app.PAGES, toolbar.TOOLS))

    visitor = Local(systems=["dirl"])
    plain = visitor.send("go", panel="mirror")["html"]
    mirrored = visitor.send("toggle_mirror")
    assert 'data-rerun="dirl"' in mirrored["html"] and "the run with mirrored images" in mirrored["html"]
    images = [set(re.findall(r'src="([^"]+)" alt="The \w+ image', html)) for html in (plain, mirrored["html"])]
    assert len(images[0] | images[1]) == 4
    assert visitor.send("follow_link", query=mirrored["link"])["html"] == mirrored["html"]
