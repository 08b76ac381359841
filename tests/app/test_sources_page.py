"""What is added to the app stays, keeps its own name, and stays with its dataset."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import Local, write
from test_app import card, one_pair

from cortex import CortexError
from cortex.annotations.notes import Note, Notes
from cortex.data.layouts.folders import open_dataset
from cortex.files import bundled, data_dir
from webapp.hosting.uploads import as_upload
from webapp.workspace import Policy

pytestmark = pytest.mark.usefixtures("own_home")
RELEASED = Path(__file__).parents[1] / "released/0.2.0"


def test_an_uploaded_file_outlasts_the_browser_and_the_temp_folder(tmp_path):
    upload = as_upload(write(tmp_path / "run.json", {"0": "a kept caption"}))
    for _ in range(2):
        Local().send("load_predictions", paths=[upload])
    Path(upload).unlink()
    visitor = Local()
    assert list(visitor.workspace.catalog.files) == ["run"]
    assert "a kept caption" in card(visitor.send("follow_link", query="?systems=run&pair=0")["html"], "run")
    visitor.send("remove_file", name="run")
    assert not Local().workspace.catalog.files and not list(data_dir().rglob("run.json"))


@pytest.mark.parametrize("policy", [Policy(), Policy(shared=True)])
def test_a_file_stays_attached_when_an_image_is_overwritten(policy, examples, tmp_path):
    folder = one_pair(tmp_path / "set", examples.pairs[0])
    visitor = Local(policy, datasets=[folder], systems=["dirl"])
    visitor.send("load_predictions", paths=[as_upload(write(tmp_path / "run.json", {"one.png": "my caption"}))])
    shutil.copy(examples.pairs[1].after, tmp_path / "set/after/one.png")
    assert "my caption" in card(visitor.send("load_dataset", location=folder)["html"], "run")


def test_removing_the_warning_of_a_moved_folder_keeps_its_new_place(pair, tmp_path):
    Local().send("load_dataset", location=one_pair(tmp_path / "old/mine", pair))
    shutil.move(tmp_path / "old", tmp_path / "new")
    visitor = Local()
    visitor.send("load_dataset", location=str(tmp_path / "new/mine"))
    assert "mine (earlier) could not be opened" in visitor.send("go", page="sources")["html"]
    visitor.send("remove", kind="dataset", name="mine (earlier)")
    catalog = Local().workspace.catalog
    assert catalog.datasets["mine"].root == tmp_path / "new/mine" and not catalog.lost


def test_a_damaged_list_is_set_aside_and_a_newer_one_is_left_alone(pair, tmp_path):
    folder, added = one_pair(tmp_path / "mine", pair), write(data_dir() / "added.json", '{"version": 1, "add')
    visitor = Local()
    assert "is damaged" in visitor.send("go", page="sources")["html"]
    assert not visitor.send("load_dataset", location=folder)["error"]
    assert "mine" in Local().workspace.catalog.datasets
    assert (data_dir() / "added.damaged.json").read_text() == '{"version": 1, "add'
    write(added, {"version": 99})
    assert "will not remember this" in Local().send("load_dataset", location=folder)["error"]
    assert json.loads(added.read_text()) == {"version": 99}


def test_a_named_file_goes_to_the_dataset_that_fits_and_a_poor_fit_is_refused(tmp_path):
    ids = [str(number) for number in range(56, 400)]
    write(tmp_path / "spot/annotations/test.json", [{"img_id": id_, "sentences": ["a van left"]} for id_ in ids])
    file = str(write(tmp_path / "run.json", dict.fromkeys(ids, "a van is gone")))
    with pytest.raises(CortexError, match="made for another dataset than examples"):
        Local(predictions=[file])
    Local().send("load_dataset", location=str(tmp_path / "spot"))
    state = Local(predictions=[file]).send("follow_link")["state"]
    assert (state["dataset"], state["systems"]) == ("spot", ["run"])


@pytest.mark.parametrize("policy", [Policy(), Policy(shared=True)])
def test_no_two_systems_share_a_name_or_a_label(policy, tmp_path):
    shutil.copytree(bundled("checkpoints"), tmp_path, dirs_exist_ok=True)
    (tmp_path / "smart").rename(tmp_path / "run1")
    visitor = Local(policy, systems=["dirl"])
    files = [as_upload(write(tmp_path / name, {"0": "from the file"})) for name in ("run1.json", "DIRL.json")]
    visitor.send("load_predictions", paths=files)
    visitor.send("load_system", spec="CORTEX")
    visitor.send("load_system", spec=str(tmp_path / "run1"))
    visitor.settled()
    catalog = visitor.workspace.catalog
    names = [*catalog.systems, *catalog.files, *(file["name"] for file in visitor.state["files"])]
    assert len({name.casefold() for name in names}) == len(names) and "DIRL (file)" in names
    assert sum(name.startswith("run1") for name in names) == 2 and "cortex" in visitor.state["systems"]


def test_a_load_that_failed_can_be_tried_again(tmp_path):
    visitor = Local(systems=[str(write(tmp_path / "run.pt", "nonsense"))])
    visitor.send("go", page="sources")
    assert "Try again" in visitor.settled()["html"]
    failed = visitor.workspace.catalog.systems["run"].task
    visitor.send("retry", name="run")
    assert visitor.workspace.catalog.systems["run"].task is not failed


def test_what_release_0_2_stored_still_opens(pair, tmp_path):
    """Its added.json and its browser's storage, with TMP for the folder that they were written in."""

    def stored(name):
        return (RELEASED / name).read_text().replace("TMP", tmp_path.as_posix())

    one_pair(tmp_path / "mine", pair)
    shutil.copytree(bundled("checkpoints"), tmp_path / "copy")
    write(data_dir() / "added.json", stored("added.json"))
    visitor = Local()
    assert "mine" in visitor.workspace.catalog.datasets and "smart 2" in visitor.workspace.catalog.systems
    upload = Path(as_upload(write(tmp_path / "run.json", {"0": "an old caption"})))
    visitor.state = json.loads(stored("browser.json").replace("UPLOAD", upload.as_posix()))
    page = visitor.send("follow_link", query="?pair=0&systems=run&systems=matcher")["html"]
    assert "an old caption" in card(page, "run") and "★" in page
    assert ">an old edit</textarea>" in visitor.send("go", panel="edit")["html"]


@pytest.mark.parametrize("policy", [Policy(), Policy(shared=True, hosted=True)])
def test_another_column_is_another_system_and_renaming_and_removing_can_be_undone(policy, tmp_path):
    visitor = Local(policy, systems=["dirl"])
    visitor.send("go", page="sources")
    upload = as_upload(write(tmp_path / "runs.csv", "id,a,b\n0,the cube moved,the ball is gone\n"))
    error = visitor.send("load_predictions", paths=[upload])["error"]
    assert "“Column of captions”" in error and "--" not in error
    for column in "aba":
        visitor.send("load_predictions", paths=[upload], caption_field=column)
    assert visitor.state["systems"] == ["runs", "runs (b)", "dirl"]
    assert "Another system" in visitor.send("rename_file", name="runs", new_name="DIRL")["error"]
    visitor.send("rename_file", name="runs", new_name="Runs")
    visitor.send("remove_file", name="runs (b)")
    assert visitor.state["systems"] == ["Runs", "dirl"]
    visitor.workspace = Local(policy).workspace
    for _ in range(2):
        assert not visitor.send("undo")["error"]
    page = visitor.send("go", page="compare", pair="0")["html"]
    assert "the cube moved" in card(page, "runs") and "the ball is gone" in card(page, "runs (b)")


def test_each_system_of_an_upload_has_its_own_name(tmp_path):
    table = write(tmp_path / "all.csv", "id,model,caption\n0,base,the cube moved\n0,ours,the ball is gone\n")
    Local().send("load_predictions", paths=[as_upload(table)])
    page = Local().send("follow_link", query="?pair=0&systems=base&systems=ours")["html"]
    assert "the cube moved" in card(page, "base") and "the ball is gone" in card(page, "ours")
    named = Local(predictions=[str(table)], groups={"both": [str(table)], "one": [f"{table}#ours"]}).workspace.catalog
    assert list(named.files) == ["base", "ours"] and named.groups == ["both=base|ours", "one=ours"]


def test_a_file_that_is_both_uploaded_and_named_is_listed_once(tmp_path):
    file = write(tmp_path / "run.json", {"0": "the cube moved"})
    Local().send("load_predictions", paths=[as_upload(file)])
    both = Local(predictions=[str(file)])
    both.send("load_predictions", paths=[as_upload(file)])
    assert list(both.workspace.catalog.files) == list(Local().workspace.catalog.files) == ["run"]


def test_a_table_called_pairs_takes_its_folders_name_and_keeps_its_notes_and_links(tmp_path):
    table = write(tmp_path / "harbour/pairs.csv", "id,before,after\np1,gone.png,lost.png\np2,a.png,b.png\n")
    as_it_was = replace(open_dataset(table), name="pairs", former_name="")
    Notes().save(as_it_was, as_it_was.pairs[0], Note.typed("", "stored"))  # with no image or caption to know it by
    visitor = Local(datasets=["examples", str(table)])
    answer = visitor.send("follow_link", query="?dataset=pairs&tab=sources")
    assert visitor.state["dataset"] == "harbour" and not answer["error"]
    exported = write(tmp_path / "notes.csv", "dataset,pair,tags,note\npairs,p2,,exported\n")
    visitor.send("import_notes", paths=[as_upload(exported)])
    notes = Notes().on(visitor.workspace.catalog.datasets["harbour"])
    assert {pair_id: note.text for pair_id, note in notes.items()} == {"p1": "stored", "p2": "exported"}
