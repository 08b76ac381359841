"""A cached result is what a fresh run would give, and a cache that does not work says what to do."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import write
from tiny_vlm import save_tiny_vlm

from cortex.files import bundled
from cortex.storage import digests
from cortex.storage.disk_cache import DiskCache
from cortex.storage.memory import BoundedCache
from cortex.systems.options import RunOptions
from cortex.systems.trained import TrainedSystem

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture
def predict(cli, pair, tmp_path, own_home):
    """The caption of one pair."""
    table = write(tmp_path / "one.csv", f"before,after\n{pair.before},{pair.after}\n")

    def run(system, *flags):
        run.result = cli("predict", table, "--system", system, "--out", tmp_path / "out.json", *flags)
        assert run.result.status == 0, run.result.err
        return json.loads((tmp_path / "out.json").read_text())[0]["caption"]

    run.table = table
    return run


@pytest.fixture
def edited_source(tmp_path, monkeypatch):
    """Edits a file in a copy of the package, which the digests then read."""
    shutil.copytree(digests.SOURCE_ROOT / "cortex", tmp_path / "cortex", ignore=shutil.ignore_patterns("*.safetensors"))

    def forget():
        digests.code_digest.cache_clear()
        digests._module_file.cache_clear()

    def edit(name):
        with (tmp_path / name).open("a") as file:
            file.write("EDITED = True\n")
        monkeypatch.setattr(digests, "SOURCE_ROOT", tmp_path)
        forget()

    yield edit
    forget()


def test_a_caption_is_kept_until_the_code_changes_or_the_user_says_so(predict, monkeypatch, edited_source):
    first = predict("dirl")
    monkeypatch.setattr(TrainedSystem, "caption", lambda *_: ["second"])
    assert predict("dirl") == first
    edited_source("cortex/models/decoder.py")
    assert predict("dirl") == "second"
    monkeypatch.setattr(TrainedSystem, "caption", lambda *_: ["third"])
    assert [predict("dirl"), predict("dirl", "--no-cache"), predict("dirl")] == ["second", "third", "third"]


def test_a_modules_digest_follows_what_it_imports_and_nothing_else(edited_source):
    first = digests.code_digest("cortex.data.inputs")
    edited_source("cortex/models/decoder.py")
    assert digests.code_digest("cortex.data.inputs") == first
    edited_source("cortex/data/images/rasters.py")
    assert digests.code_digest("cortex.data.inputs") != first


def test_an_edited_config_is_followed(predict, cli, tmp_path):
    from cortex.publishing import assemble_system

    assemble_system(str(bundled("checkpoints") / "dirl"), tmp_path / "mine")
    first = predict(tmp_path / "mine")
    config = json.loads((tmp_path / "mine/config.json").read_text())
    config["vocabulary"] = [word.upper() if word.isalpha() else word for word in config["vocabulary"]]
    write(tmp_path / "mine/config.json", config)
    assert predict(tmp_path / "mine") == first.upper()


def test_a_vlm_that_is_tuned_in_place_is_followed(predict, tmp_path):
    folder = save_tiny_vlm(tmp_path / "vlm", "The lamp left.")
    assert predict(f"vlm:{folder}") == "The lamp left."
    save_tiny_vlm(folder, "The desk left.")
    assert predict(f"vlm:{folder}") == "The desk left."


def test_every_command_that_runs_a_system_takes_no_cache():
    from cortex.cli import build_parser

    for name, command in build_parser()._subparsers._group_actions[0].choices.items():
        flags = {flag for action in command._actions for flag in action.option_strings}
        assert "--no-cache" in flags or not flags & {"--system", "--rte", "--judge"}, name


@pytest.mark.parametrize("release", ["0.1.0/cache", "0.2.0/cache"])
def test_an_old_cache_stays_whole_and_unused_until_it_is_emptied(release, predict, cli, own_home):
    shutil.copytree(RELEASED / release, own_home / "cache")
    old = own_home / "cache/v1/cache.sqlite"
    database = sqlite3.connect(old)
    with database:
        assert database.execute("UPDATE entries SET kind = 'json', value = '\"stale\"'").rowcount
    database.close()
    content, mine = old.read_bytes(), write(own_home / "cache/v1/notes.txt", "mine")
    assert predict("dirl-objects") != "stale" and "Warning" not in predict.result.err
    assert old.read_bytes() == content and "from other releases" in cli("doctor").out
    assert "(0.0 MB)" in cli("doctor", "--clear-cache").out
    assert mine.exists() and not old.exists()


@pytest.mark.parametrize("fault", ["no folder", "damaged", "fills up"])
def test_extract_fails_with_a_cache_that_predict_can_do_without(fault, predict, cli, own_home, monkeypatch):
    if fault == "fills up":
        monkeypatch.setattr(
            "cortex.storage.disk_cache.SCHEMA", f"{sys.modules[DiskCache.__module__].SCHEMA}; PRAGMA max_page_count=4"
        )
    else:
        write(own_home / ("cache" if fault == "no folder" else "cache/v2/cache.sqlite"), "x" * 4096)
    result = cli("extract", predict.table, "--system", "dirl")
    assert (result.status, result.out) == (2, "") and "CORTEX_CACHE" in result.err
    assert predict("dirl")
    monkeypatch.undo()
    monkeypatch.setenv("CORTEX_CACHE", str(own_home / "elsewhere"))
    assert "elsewhere" in cli("extract", predict.table, "--system", "dirl").out


def test_many_writers_share_a_new_cache_without_a_write_ahead_log(tmp_path):
    def fill(folder, number):
        store = DiskCache(folder)
        store.put({str(number): number})
        return store.get(str(number)), store.fault

    with ThreadPoolExecutor(4) as pool:
        for attempt in range(15):
            folder = tmp_path / str(attempt)
            assert list(pool.map(fill, [folder] * 4, range(4))) == [(number, "") for number in range(4)]
    assert sqlite3.connect(folder / "v2/cache.sqlite").execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_killed_predict_leaves_nothing_and_a_rerun_removes_what_older_releases_left(predict, tmp_path):
    code = write(tmp_path / "code/die.py", "import os\ndef now(*_): os._exit(9)\n")
    command = ["predict", predict.table, "--system", f"{code}:now", "--out", tmp_path / "out.json"]
    assert subprocess.run([sys.executable, "-m", "cortex", *command], capture_output=True).returncode == 9
    assert not list(tmp_path.glob(".*"))
    dead, alive = (write(tmp_path / f".out.json.{mark * 8}.part", "[") for mark in "ab")
    os.utime(dead, (0, 0))
    predict("dirl")
    assert list(tmp_path.glob(".*")) == [alive]


def test_the_memory_cache_keeps_the_latest_within_its_limit_and_sees_values_grow():
    cache = BoundedCache(10, len)
    for key in "abc":
        cache.put(key, [0] * 4)
    assert [bool(cache.get(key)) for key in "abc"] == [False, True, True]
    cache.get("c").extend([0] * 4)
    assert cache.get("c") and cache.get("b") is None


def test_no_cache_computes_once_for_all_the_stores_of_one_run(own_home):
    DiskCache().put({"old": 1, "new": 1})
    run = RunOptions(no_cache=True)
    run.open_store().put({"new": 2})
    assert [run.open_store().get(key) for key in ("old", "new")] == [None, 2]
    assert RunOptions(no_cache=True).open_store().get("new") is None
