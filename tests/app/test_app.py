"""The app's commands and pages, without a browser: identity, failures, and what is remembered."""

import base64
import json
import re
import shutil
import threading
from dataclasses import replace
from html import unescape
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from conftest import Local, stand_in_server, write

from cortex.files import bundled, data_dir
from cortex.storage.memory import BoundedCache
from webapp.hosting.uploads import as_upload
from webapp.workspace import Policy

pytestmark = pytest.mark.usefixtures("own_home")


def completion(text):
    return 200, {"choices": [{"message": {"content": text}}]}


def one_pair(root, pair):
    for side in ("before", "after"):
        write(root / side / "one.png", Path(getattr(pair, side)).read_bytes())
    return str(root)


def text_of(html):
    without_tips = re.sub('<span class="tip".*?</span>', "", html, flags=re.DOTALL)
    return " ".join(unescape(re.sub("<[^>]+>", "", without_tips)).split())


def card(html, name):
    found = re.search(rf'data-system="{re.escape(name)}".*?</section>', html, re.DOTALL)[0]
    return text_of(found.partition(">")[2])


def downloaded(answer):
    assert answer["download"], answer["error"]
    return base64.b64decode(answer["download"]["data"]).decode()


def test_what_was_added_is_remembered_once_and_can_be_removed(pair, tmp_path):
    shutil.copytree(bundled("checkpoints"), tmp_path / "copy")
    first, folder = Local(), one_pair(tmp_path / "mine", pair)
    for location in (folder, f"{folder}/../mine/"):
        first.send("load_dataset", location=location)
    first.send("load_system", spec=str(tmp_path / "copy/smart"))
    again = Local()
    assert (
        list(again.workspace.catalog.datasets) == ["examples", "mine"] and "smart 2" in again.workspace.catalog.systems
    )
    shutil.rmtree(folder)
    assert "mine could not be opened again" in (third := Local()).send("go", page="sources")["html"]
    assert (
        not third.send("remove", kind="dataset", name="mine")["error"]
        + third.send("remove", kind="system", name="smart 2")["error"]
    )
    assert json.loads((data_dir() / "added.json").read_text())["added"] == []
    assert "was not added on this page" in third.send("remove", kind="dataset", name="examples")["error"]


def test_new_weights_and_new_pixels_give_new_results(examples, tmp_path):
    shutil.copytree(bundled("checkpoints"), tmp_path, dirs_exist_ok=True)
    mine = shutil.copytree(tmp_path / "dirl", tmp_path / "mine")
    visitor = Local(datasets=[one_pair(tmp_path / "set", examples.pairs[0])], systems=[str(mine)])
    assert "Without its sentences" not in card(visitor.settled()["html"], "mine")
    shutil.copytree(tmp_path / "matcher", mine, dirs_exist_ok=True)
    assert "changed to green" in card(before := visitor.settled()["html"], "mine") and "Without its" in card(
        before, "mine"
    )
    shutil.copy(examples.pairs[1].after, tmp_path / "set/after/one.png")
    after = visitor.settled()["html"]
    assert "changed to green" not in card(after, "mine").split("Without")[0]
    assert set(re.findall('src="([^"]+)" alt="The after', before)).isdisjoint(re.findall('src="([^"]+)"', after))


def test_two_servers_keep_their_own_results_and_their_models_name(examples, tmp_path):
    with stand_in_server(lambda _: completion("A.")) as (a, _), stand_in_server(lambda _: completion("B.")) as (b, _):
        visitor = Local(datasets=[one_pair(tmp_path / "set", examples.pairs[0])], systems=[f"vlm:{a}#m", f"vlm:{b}#m"])
        visitor.settled()
        visitor.send("go", page="overview")
        visitor.send("run_systems")
        cells = re.findall(r'<td data-label="(m|m 2)">\s*(\w)\.', visitor.settled()["html"])
    assert cells == [("m", "A"), ("m 2", "B")]


def test_a_server_that_hangs_holds_up_only_its_own_card():
    release = threading.Event()
    with stand_in_server(lambda _: release.wait(60) and completion("A cube left.")) as (url, requests):
        visitor = Local(systems=[f"vlm:{url}#m", "dirl"])
        visitor.workspace.catalog.systems["m"].task.ended.wait(60)
        for _ in range(5):
            page = visitor.send("step")["html"]
            assert "Working on this pair" in card(page, "m") and "Map" in card(page, "dirl")
        assert "Cancelled" in card(visitor.send("cancel_answer", name="m")["html"], "m") and len(requests) <= 2
        release.set()
        visitor.send("retry", name="m")
        assert "A cube left." in card(visitor.settled()["html"], "m")


def test_a_large_baseline_does_not_wait_for_a_large_models_sentences(monkeypatch):
    visitor, release = Local(systems=["cortex", "dirl"]), threading.Event()
    systems = {name: visitor.workspace.catalog.systems[name].awaited() for name in ("cortex", "dirl")}
    for system in systems.values():
        monkeypatch.setattr(system, "info", replace(system.info, cheap=False, exclusive=True))
    explain = systems["cortex"].explain
    monkeypatch.setattr(systems["cortex"], "explain", lambda pairs: release.wait(60) and explain(pairs))
    monkeypatch.setattr("webapp.jobs.answers.PATIENCE", 2)
    page = visitor.send("go")["html"]
    release.set()
    assert "Working on this pair" in card(page, "cortex") and "Map" in card(page, "dirl")
    page = visitor.settled()["html"]
    assert page.index('data-system="cortex"') < page.index('data-system="dirl"')


def test_a_run_that_fails_part_way_says_why_and_carries_on():
    working = [1 + 48]  # the first request asks which model the server has now

    def answer(_):
        working[0] -= 1
        return completion("There is no change.") if working[0] >= 0 else (401, b"key revoked")

    with stand_in_server(answer) as (url, requests):
        visitor = Local(systems=[f"vlm:{url}#m"])
        visitor.state["page"] = "overview"
        visitor.settled()
        visitor.send("run_systems")
        page = visitor.settled()["html"]
        assert "key revoked" in page and "stopped with 48 of 120 pairs done" in page and 'id="run"' in page
        assert len(requests) <= 1 + 48 + 8 + 5
        working[0] = 72
        visitor.send("run_systems")
        assert "120 selected" in visitor.settled()["html"]


def test_damaged_notes_or_a_damaged_cache_block_nothing_else(cli, own_home, tmp_path):
    write(data_dir() / "notes.sqlite", b"SQLite format 3\0 and no more")
    write(own_home / "cache/v2/cache.sqlite", b"no database" * 200)
    visitor = Local(systems=["dirl"], predictions=[str(write(tmp_path / "f.json", {"0": "there is no change"}))])
    assert "Map" in card(visitor.send("go")["html"], "dirl")
    visitor.send("go", page="overview", systems=["f"])
    page = visitor.settled()["html"]
    assert "1 selected" in page and "the notes cannot be read" in page
    assert "the cache cannot be used" in cli("doctor").out


def test_a_file_belongs_to_its_dataset_and_a_bad_one_costs_only_itself(tmp_path):
    spot = write(
        tmp_path / "spot/annotations/test.json",
        [{"img_id": str(n), "sentences": ["a van left"]} for n in range(55, 99)],
    )
    good = as_upload(write(tmp_path / "run.json", {str(n): "a van is gone" for n in range(55, 99)}))
    visitor = Local(datasets=[str(spot.parents[1])])
    answer = visitor.send("load_predictions", paths=[as_upload(write(tmp_path / "bad.json", "{")), good])
    assert "bad.json: is not valid JSON" in answer["error"] and visitor.state["systems"] == ["run"]
    assert not visitor.send("use_dataset", dataset="examples")["error"] and "run" not in visitor.state["systems"]
    assert "seems to be made for another dataset" in visitor.send("load_predictions", paths=[good])["error"]
    halves = [as_upload(write(tmp_path / f"{n}_results.json", {i: "x"})) for n, i in (("nsc", "0_n"), ("sc", "0"))]
    assert "results: covers 2 of 120" in visitor.send("load_predictions", paths=halves)["message"]


def test_a_damaged_tiff_costs_only_itself(tmp_path):
    tifffile.imwrite(good := tmp_path / "before.tif", np.arange(64 * 64, dtype=np.uint16).reshape(64, 64))
    paths = [as_upload(good), as_upload(write(tmp_path / "after.tif", good.read_bytes()[:3000]))]
    answer = (visitor := Local()).send("add_images", paths=paths)
    assert answer["error"].startswith("after.tif") and "before.tif" not in answer["error"]
    assert visitor.state["own_pairs"][0]["images"] == {"before": paths[0]}


def test_a_function_gets_a_card_but_only_from_whoever_starts_the_app(tmp_path):
    code = write(
        tmp_path / "m.py", "def ok(a, b):\n    return 'the red cube moved'\ndef bad(a, b):\n    return a.nope\n"
    )
    visitor = Local(systems=[f"{code}:ok", f"{code}:bad"])
    page = visitor.settled()["html"]
    assert "wrong type" in card(page, "ok") and "m.py, line 4" in card(page, "bad")
    visitor.send("cover_region", side="after", left=0, top=0, right=50, bottom=50)
    visitor.send("go", panel="cover")
    assert "still says “the red cube moved”" in visitor.settled()["html"]
    visitor.send("go", panel="")
    write(code, "def ok(a, b):\n    return 'there is no change'\n")
    assert "missed" in card(visitor.settled()["html"], "ok")

    trap = write(tmp_path / "trap.py", f"open({str(tmp_path / 'ran')!r}, 'w')\ndef f(a, b): ...\n")
    assert "only when it is named at the start" in visitor.send("load_system", spec=f"{trap}:f")["error"]
    assert "has no system" in visitor.send("follow_link", query=f"?systems={trap}:f")["error"]
    with pytest.raises(ValueError, match="a hosted app runs nobody's own code"):
        Local(Policy(True, True), systems=[f"{trap}:f"])
    assert not (tmp_path / "ran").exists()


def test_a_large_system_has_every_core_after_a_small_one(tmp_path):
    code = write(
        tmp_path / "m.py", "import torch\ndef threads(a, b):\n    return f'{torch.get_num_threads()} threads'\n"
    )
    usual = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert "2 threads" in card(Local(systems=["dirl", f"{code}:threads"]).settled()["html"], "threads")
    finally:
        torch.set_num_threads(usual)


def test_a_figure_is_of_what_is_on_screen(examples):
    visitor = Local()
    visitor.send("open_pair", pair=next(pair.id for pair in examples.pairs if pair.change_type == "add"))
    visitor.send("swap")
    visitor.send("toggle_star", pair=visitor.state["pair"])
    visitor.send("step")
    visitor.send("go", map="dirl")
    words = re.findall(
        ">([^<>]+)</text>", downloaded(visitor.send("export_figure", format="svg", of="stars", maps=True))
    )
    assert "DIRL change map" in words and "from 0 to" in " ".join(words)
    assert re.search("missing|disappeared|gone|longer", words[words.index("Ground truth:") + 1])


@pytest.mark.parametrize(
    ("command", "arguments", "message"),
    [
        ("go", {"systems": list("abcdefghi")}, "At most 8 systems"),
        ("load_dataset", {"location": "~nouser/x"}, "no such file or folder"),
        ("load_system", {"spec": "~nouser/x.pt"}, "no such system"),
        (
            "cover_region",
            {"side": "after", "left": "x", "top": 0, "right": 1, "bottom": 1},
            '"x" is not a valid value for left',
        ),
        ("follow_link", {"query": "?tab=no"}, "That link is damaged"),
        ("nothing", {}, "does not know"),
    ],
)
def test_messages_speak_the_users_language(command, arguments, message):
    assert message in Local().send(command, **arguments)["error"]


def test_two_folders_may_have_a_space_after_the_comma_and_must_hold_images(pair, tmp_path):
    root, visitor = one_pair(tmp_path, pair), Local()
    assert "1 pair" in visitor.send("load_dataset", location=f"{root}/before, {root}/after")["message"]
    for file in list(tmp_path.glob("*/one.png")):
        file.unlink()
    assert "hold no images" in visitor.send("load_dataset", location=f"{root}/before,{root}/after")["error"]


def test_memory_is_bounded_in_bytes():
    cache, made = BoundedCache(100, len), []
    for key in (1, 2, 3, 3, 1):
        cache.get_or_make(key, lambda key=key: made.append(key) or b"x" * 40)
    assert made == [1, 2, 3, 1]


def test_no_template_line_is_too_long_to_read():
    templates = [*bundled("webapp").rglob("*.html"), *bundled("cortex").rglob("*.html")]
    assert templates and not [f.name for f in templates if max(map(len, f.read_text("utf-8").splitlines())) > 120]
