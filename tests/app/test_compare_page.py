"""The Compare page without a browser: the opening pair, own images, the tools, and what a checkpoint says of itself."""

import json
import re
import shutil
import threading
from dataclasses import replace
from html import unescape
from pathlib import Path

import pytest
from conftest import ROOT, Local, write
from PIL import Image
from test_app import card, downloaded, text_of

import cortex
from cortex.data import inputs
from cortex.data.inputs import SIDES, InputPair
from cortex.evaluation.same_scene import scene_warnings
from cortex.files import bundled
from cortex.systems.options import RunOptions
from webapp import warm_up
from webapp.hosting.uploads import as_upload, uploaded
from webapp.pages.compare import prefetch
from webapp.pages.compare.own_images import PHOTOS, in_order

pytestmark = pytest.mark.usefixtures("own_home")


def region(answer, name):
    return dict(answer["regions"])[name]


def images_in(answer):
    return re.findall(r'src="([^"]+)" alt="The (?:before|after) image', region(answer, "viewer"))


def uploads(pair):
    return [as_upload(Path(path)) for path in (pair.before, pair.after)]


def summary(answer, name):
    return text_of(re.search(rf'<ul class="rerun" id="{name}">.*?</ul>', answer["html"], re.DOTALL)[0])


def test_the_examples_open_on_the_named_pair_and_any_other_dataset_at_its_start(examples, few):
    visitor = Local(datasets=["examples", few], opening_pair="4")
    assert "This pair is not typical" in visitor.send("follow_link")["html"]
    assert visitor.state["pair"] == examples.find("4").id and visitor.state["sentence"]
    assert "not typical" not in visitor.send("step")["html"]
    assert "not typical" not in visitor.send("follow_link", query="?dataset=few")["html"]
    assert visitor.state["pair"] == examples.pairs[0].id


@pytest.mark.parametrize(
    "names",
    [
        ("photo1.jpg", "photo2.jpg"),
        ("1.png", "2.png"),
        ("0.png", "1.png"),
        ("t1.tif", "t2.tif"),
        ("day 9.jpg", "Day 10.jpg"),
        ("IMG_0099.JPG", "IMG_0100.JPG"),
        ("new plant.jpg", "plant removed.jpg"),
        ("room.jpg", "room (1).jpg"),
        ("z before.png", "a after.png"),
        ("oldTown 2.png", "newTown 1.png"),
        ("site_pre_disaster.png", "site_post_disaster.png"),
        ("CLEVR_default_000001.png", "CLEVR_nonsemantic_000001.png"),
    ],
)
def test_two_files_are_put_in_order_by_their_names(names):
    paths = [f"/z/{names[0]}", f"/a/{names[1]}"]
    assert in_order(paths) == in_order(paths[::-1]) == paths


def test_files_of_one_name_stay_as_they_came():
    assert in_order(paths := ["/z/image.png", "/a/image.png"]) == paths


def test_replace_changes_the_pair_in_place_and_can_be_undone_as_a_removal_can(examples):
    visitor, first = Local(), uploads(examples.pairs[0])
    visitor.send("add_images", paths=first)
    other = as_upload(Path(examples.pairs[1].after))
    visitor.send("add_images", paths=[other], side="after", keep_other=True)

    def files():
        return [{side: uploaded(path) for side, path in own["images"].items()} for own in visitor.state["own_pairs"]]

    assert files() == [{"before": uploaded(first[0]), "after": uploaded(other)}]
    visitor.send("remove_own_pair")
    assert not visitor.state["own_pairs"]
    for after in (other, first[1]):
        assert len(images_in(visitor.send("undo"))) == 2
        assert files() == [{"before": uploaded(first[0]), "after": uploaded(after)}]


def test_a_link_keeps_showing_what_it_showed(pair):
    visitor = Local(systems=["dirl"])
    plain = visitor.send("add_images", paths=uploads(pair))
    swapped = visitor.send("swap")
    assert images_in(swapped) == images_in(plain)[::-1]
    assert images_in(visitor.send("follow_link", query=plain["link"])) == images_in(plain)
    photo = visitor.send("open_photo", name="rocket")
    visitor.state = {}  # another browser
    again = visitor.send("follow_link", query=photo["link"])
    assert not again["error"] and images_in(again) == images_in(photo)
    visitor.settled()


@pytest.mark.parametrize("systems", [[], ["dirl"]])
def test_two_unrelated_scenes_get_a_warning(systems, examples, pair):
    visitor = Local(systems=systems)
    assert "different scenes" not in visitor.send("add_images", paths=uploads(pair))["html"]
    unrelated = as_upload(Path(examples.pairs[6].after))
    assert "different scenes" in visitor.send("add_images", paths=[unrelated], side="after", keep_other=True)["html"]
    assert "different scenes" in visitor.send("go", page="about")["html"]


def test_white_and_black_get_that_warning_and_no_true_pair_does(examples):
    result = cortex.compare(*(Image.new("RGB", (64, 64), color) for color in ("white", "black")), "dirl")
    assert any("different scenes" in warning for warning in result.warnings)
    for row in examples.pairs[::5]:
        assert not scene_warnings(InputPair.of(row), {side: examples.scene(row).sentences(side) for side in SIDES})


def test_an_edit_reaches_every_reader_and_the_diagnosis_stands_beside_it():
    visitor = Local()
    visitor.send("open_pair", pair="0")
    page = visitor.send("go", panel="edit")["html"]
    before, after = re.findall(r"<textarea[^>]*>(.*?)</textarea>", page, re.DOTALL)
    unchanged = visitor.send("edit_sentences", before=before, after=after)
    assert "never a score" not in unchanged["html"]
    lines = re.findall(r"still says .*? caption: ([\d.]+)% → ([\d.]+)%", summary(unchanged, "again"))
    assert len(lines) == 2 and all(float(old) == pytest.approx(float(new), abs=0.2) for old, new in lines)

    visitor.send("edit_sentences", before=before, after=after.replace("green", "cyan"))
    edits = visitor.state["edits"]
    both = visitor.send("go", diagnosis=True)
    assert re.search("now says “[^”]*cyan”", summary(both, "again")) and "cyan" not in summary(both, "diagnosis")
    assert visitor.state["edits"] == edits and "never a score" in region(both, "viewer")
    assert "What the model read (your edited sentences)" in visitor.send("go", diagnosis=False)["html"]


def test_influence_shows_each_readers_caption_for_the_edited_sentences():
    visitor = Local()
    visitor.send("open_pair", pair="0")
    visitor.send("edit_sentences", before="red cube\nblue ball", after="red cube")
    answer = visitor.send("go", panel="influence")
    panel = region(answer, "panels")
    assert re.findall(r'data-influence="(\w+)"', panel) == ["cortex", "matcher"]
    assert re.findall(r"<tr><td>\w+</td><td>([^<]+)", panel).count("red cube") == 4 and "your edited sentences" in panel
    for name, caption in zip(("cortex", "matcher"), re.findall("says “([^”]*)”", panel), strict=True):
        assert caption in card(answer["html"], name)


def test_a_cover_stays_with_its_pair_until_it_is_removed_and_applies_to_the_edited_sentences():
    visitor = Local(systems=["matcher"])
    visitor.send("open_pair", pair="0")
    visitor.send("edit_sentences", before="red cube", after="red cube")
    visitor.send("cover_region", side="after", left=50, top=0, right=10, bottom=40)
    viewer = region(visitor.send("go", panel="cover"), "viewer")
    assert re.findall(r'data-sentence="[^"]+">\s*<span>([^<]+)', viewer) == ["red cube"] * 2 and "covered" in viewer
    assert visitor.send("step")["state"]["cover"] is None
    assert visitor.send("step", back=True)["state"]["cover"] == ["after", 0.1, 0, 0.5, 0.4]
    assert visitor.send("swap")["state"]["cover"] == ["before", 0.1, 0, 0.5, 0.4]
    visitor.send("step")
    assert visitor.send("narrow", type="color")["state"]["cover"] == ["after", 0.1, 0, 0.5, 0.4]
    visitor.send("remove_cover")
    visitor.send("step")
    assert visitor.send("step", back=True)["state"]["cover"] is None


@pytest.mark.parametrize("swap", [False, True])
def test_undoing_a_reset_keeps_the_edits_that_were_made_since(swap):
    def fields():
        page = visitor.send("go", panel="edit")["html"]
        return [unescape(text) for text in re.findall(r"<textarea[^>]*>(.*?)</textarea>", page, re.DOTALL)]

    visitor = Local(systems=["matcher"])
    visitor.send("open_pair", pair="0")
    before, after = fields()
    visitor.send("edit_sentences", before=before, after=f"{after}\nA hut.")
    visitor.send("reset_sentences")
    later = [before.partition("\n")[2], f"{after}\nA barn."]
    if swap:
        visitor.send("swap")
    visitor.send("edit_sentences", **dict(zip(SIDES, later[:: -1 if swap else 1], strict=True)))
    assert "both edits are kept" in visitor.send("undo")["message"]
    assert fields() == [later[0], f"{after}\nA hut.\nA barn."] and len(visitor.state["edits"]) == 1


def test_undo_takes_back_covers_in_order_and_keeps_an_image_that_was_added_since(examples):
    visitor = Local(systems=["dirl"])
    visitor.send("open_pair", pair="0")
    visitor.send("cover_region", side="after", left=10, top=0, right=50, bottom=40)
    visitor.send("remove_cover")
    visitor.send("cover_region", side="after", left=20, top=0, right=50, bottom=40)
    assert [visitor.send("undo")["state"]["cover"] for _ in range(3)] == [None, ["after", 0.1, 0, 0.5, 0.4], None]

    (first, second), other = uploads(examples.pairs[0]), uploads(examples.pairs[4])[0]
    visitor.send("add_images", paths=[first])
    visitor.send("add_images", paths=[other], side="before", keep_other=True)
    assert not visitor.send("add_images", paths=[second])["undo"], "it replaced nothing"
    assert visitor.send("undo")["state"]["own_pairs"][0]["images"] == {"before": first, "after": second}


def test_an_upload_is_decoded_once(pair, monkeypatch):
    visitor, decoded, load = Local(systems=["dirl"]), [], inputs.load_image
    visitor.send("go")
    monkeypatch.setattr(inputs, "load_image", lambda source, *more: decoded.append(source) or load(source, *more))
    visitor.send("add_images", paths=uploads(pair))
    assert len(decoded) == 2


def test_an_edit_shows_wherever_its_pair_does(pair):
    visitor = Local(systems=["matcher", "dirl"])
    visitor.send("add_images", paths=uploads(pair))
    page = visitor.send("edit_sentences", before="A hut. A tree.", after="A barn.")["html"]
    assert re.search("A hut.*A tree.*A barn", text_of(page)) and 'data-system="dirl"' in page
    figure = downloaded(visitor.send("export_figure", format="svg", of="screen", style="sentences"))
    assert "barn" in figure and "edited" in figure
    about = visitor.send("go", page="about")["html"]
    assert "A barn." in about and "your edited sentences" in about
    blurred = region(visitor.send("go", page="compare", panel="distract", strength=2), "viewer")
    assert "A barn." in blurred and "your edited sentences and an altered after image" in blurred


def test_a_link_and_the_browsers_storage_of_release_0_3_open_whole():
    released = json.loads((ROOT / "tests/released/0.3.0/compare_view.json").read_text("utf-8"))
    visitor = Local()
    visitor.state = released["stored"]
    answer = visitor.send("follow_link", query=released["link"])
    assert not answer["error"] and set(answer["link"][1:].split("&")) == set(released["link"][1:].split("&"))
    assert {name: visitor.state[name] for name in released["stored"]} == released["stored"]
    assert re.search("A hut.*A barn", region(answer, "viewer"), re.DOTALL) and "★" in answer["html"]
    visitor.send("step")
    visitor.send("step", back=True)
    assert visitor.send("swap")["state"]["cover"] == ["after", 0.1, 0.2, 0.5, 0.6]


def test_the_next_pair_is_worked_out_before_it_is_asked_for(monkeypatch):
    visitor, runs = Local(systems=["dirl"], prefetch=True), []
    scheduler = visitor.workspace.runner.scheduler
    run = scheduler.run

    def recorded(system, method, pairs):
        runs.append((pairs[0].pair_id, threading.current_thread()))
        return run(system, method, pairs)

    monkeypatch.setattr(scheduler, "run", recorded)
    first = visitor.send("go")["state"]["pair"]
    with prefetch._busy:  # free again when that work has ended
        second = visitor.send("step")["state"]["pair"]
    assert [(pair_id, thread is threading.current_thread()) for pair_id, thread in runs] == [
        (first, True),
        (second, False),
    ]


def test_after_the_warm_up_overview_has_nothing_left_to_wait_for(few, monkeypatch):
    monkeypatch.setattr(warm_up, "HEAD_START", 0)
    visitor = Local(datasets=[few], systems=["dirl"])
    warm_up.warm_up(visitor.workspace)
    monkeypatch.setattr(visitor.workspace.tasks, "start", lambda key, *_: pytest.fail(f"{key} was left to do"))
    answer = visitor.send("go", page="overview")
    assert not answer["waiting"] and 'id="scores"' in answer["html"]


def test_after_the_warm_up_no_model_runs_for_an_example(few, monkeypatch):
    monkeypatch.setattr(warm_up, "HEAD_START", 0)
    visitor = Local(datasets=[few], systems=["dirl"])
    catalog = visitor.workspace.catalog
    monkeypatch.setattr(catalog, "examples", replace(catalog.datasets["few"], pairs=catalog.examples.pairs[:12]))
    warm_up.warm_up(visitor.workspace)
    monkeypatch.setattr(visitor.workspace.runner.scheduler, "run", lambda *_: pytest.fail("a model ran"))
    assert "Map" in card(visitor.send("open_pair", pair=catalog.examples.pairs[7].id)["html"], "dirl")


def test_a_card_that_is_still_working_offers_cancel_and_holds_back_a_figure(monkeypatch):
    release, visitor = threading.Event(), Local(systems=["dirl"])
    visitor.send("open_photo", name="rocket")
    assert "Try again" in card(visitor.settled()["html"], "spotter"), "its download failed"
    monkeypatch.setattr("cortex.extras.spotter.system.Spotter.explain", lambda *_: release.wait(60) and [])
    page = visitor.send("open_photo", name="coffee")["html"]
    error = visitor.send("export_figure", format="svg", of="screen")["error"]
    release.set()
    assert card(page, "spotter") == "Spotter Cancel Working on this pair…" and "still working" in error


def test_a_verdict_is_overruled_marked_exported_and_taken_back(tmp_path):
    visitor = Local(predictions=[str(write(tmp_path / "mine.json", {"0": "there is no change"}))])
    visitor.send("follow_link", query="?pair=0&panel=verdict")
    given = {"pair": "0", "caption": "there is no change"}
    page = visitor.send("overrule", **given, verdict="correct", reason="too <faint>")["html"]
    assert "correct · your verdict" in card(page, "mine") and "too <faint>" in card(page, "mine")
    assert "You judged 1 caption" in page
    visitor.send("toggle_star", pair="0")
    visitor.send("go", page="overview")
    visitor.settled()
    assert "correct · your verdict" in downloaded(visitor.send("export_report"))
    visitor.send("go", page="compare")
    taken_back = visitor.send("overrule", **given, verdict="", base_verdict="correct", base_reason="too <faint>")
    assert "missed" in card(taken_back["html"], "mine")
    assert "too <faint>" in card(visitor.send("undo")["html"], "mine")


def test_a_model_of_the_users_own_domain_says_so_and_keeps_the_spotter_away(tmp_path):
    shutil.copytree(bundled("checkpoints"), tmp_path, dirs_exist_ok=True)
    config = json.loads((tmp_path / "smart/config.json").read_text())
    config["about"] |= {"size": "custom", "trained_on": "my launch pads", "grounded": False}
    mine = shutil.copytree(tmp_path / "smart", tmp_path / "mine")
    write(mine / "config.json", config)
    visitor = Local(systems=[str(mine), "dirl"])
    visitor.send("add_images", paths=[as_upload(PHOTOS / f"rocket-edited-{side}.jpg") for side in SIDES])
    page = visitor.settled()["html"]
    assert "trained on my launch pads" in card(page, "mine") and "unreliable" not in card(page, "mine")
    assert 'data-system="spotter"' not in page and visitor.workspace.catalog.systems["spotter"].task is None
    assert "DIRL: not made for such images" in page and "Small demo models" not in page


def test_a_tables_sentences_show_and_can_be_given_to_a_reader(pair, tmp_path):
    row = {"before": pair.before, "after": pair.after, "sentences_before": ["A hut."], "sentences_after": ["A barn."]}
    visitor = Local(datasets=[str(write(tmp_path / "mine.json", [row]))], systems=["dirl"])
    assert re.search("The dataset's sentences .*A hut.*A barn", text_of(region(visitor.send("go"), "viewer")))
    assert re.search("A barn.*A hut", text_of(region(visitor.send("swap"), "viewer")))
    assert 'id="table-sentences"' in visitor.send("go", systems=["matcher"], panel="edit")["html"]
    assert re.search("What the model read .*A barn.*A hut", text_of(visitor.send("use_table_sentences")["html"]))


def test_a_system_that_reads_a_tables_sentences_takes_typed_ones_for_an_upload(pair):
    visitor = Local(systems=["matcher"], options=RunOptions(rte="table"))
    visitor.send("add_images", paths=uploads(pair))
    assert "Type sentences" in card(visitor.settled()["html"], "matcher")
    assert "Say what each image shows" in visitor.send("go", panel="edit")["html"]
    page = visitor.send("edit_sentences", before="A red cube. A blue ball.", after="A red cube.")
    assert summary(page, "again").startswith("Matcher says “") and region(page, "viewer").count("data-sentence=") == 3


def test_how_it_works_shows_the_open_pair_or_else_an_example():
    visitor = Local()
    compare = visitor.send("open_pair", pair="4")["html"]
    about = visitor.send("go", page="about")["html"]
    stages = re.findall(r'data-stage="(\w+)">([^<]+)', about)
    assert len(stages) == 3 and all(caption in card(compare, name) for name, caption in stages)
    assert about.count("data-heat") == 4 and "the pair that you have open" in about
    visitor.send("overrule", pair="4", caption=stages[0][1], verdict="ambiguous")
    assert "ambiguous · your verdict" in visitor.send("go")["html"]
    assert "an example pair" in visitor.send("go", own="photo-rocket")["html"]
