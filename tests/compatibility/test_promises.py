"""What earlier releases offered and stored still works."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import cortex
from cortex.annotations.notes import Note, Notes
from cortex.cli import build_parser
from cortex.data.app_config import AppConfig
from cortex.data.layouts.folders import open_dataset
from cortex.files import bundled
from cortex.storage.digests import fingerprint
from cortex.storage.disk_cache import DiskCache
from cortex.training.state import read_progress

RELEASED = Path(__file__).parents[1] / "released"
RELEASES = ["0.1.0", "0.2.0", "0.3.0"]
DROPPED = {"describe": {"--features", "--vocab", "--authors-protocol"}}  # it took them, and ignored them


@pytest.fixture
def old(tmp_path, monkeypatch):
    shutil.copytree(RELEASED / "0.1.0", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("unfinished"))
    for part in ("backbone", "text"):
        shutil.copytree(bundled("checkpoints") / part, tmp_path / part)
    (tmp_path / "data").mkdir()
    (tmp_path / "notes.sqlite").rename(tmp_path / "data/notes.sqlite")
    monkeypatch.setenv("CORTEX_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("release", RELEASES)
def test_every_command_keeps_its_flags(release):
    commands = build_parser()._subparsers._group_actions[0].choices
    for name, flags in json.loads((RELEASED / release / "flags.json").read_text()).items():
        offered = {flag for action in commands[name]._actions for flag in action.option_strings}
        assert set(flags) - DROPPED.get(name, set()) <= offered, name


@pytest.mark.parametrize(
    ("parts", "digest"),
    [
        (("backbone", "text"), "68939284cfb7eac11cb2f3e20014bfb4"),
        (("describer", "imitator"), "904c62b526e4cc32c35a16f240f11b02"),
    ],
)
def test_the_parts_that_users_checkpoints_point_at_are_untouched(parts, digest):
    files = sorted(f for part in parts for f in (bundled("checkpoints") / part).rglob("*.*"))
    assert fingerprint(*(file.read_bytes().replace(b"\r\n", b"\n") for file in files)) == digest


def test_a_checkpoint_says_what_it_said_and_the_first_dirl_lives_on(old, pair):
    then = json.loads((old / "results.json").read_text())
    now = cortex.compare(pair.before, pair.after, {"run": old / "run", "dirl": "dirl-objects"}).to_dict()
    assert now["sentences"] == then["sentences"]
    for name, result in then["systems"].items():
        grid = now["systems"][name]["maps"]["change"]["before"]
        assert now["systems"][name]["caption"] == result["caption"]
        assert [np.argmax(grid), np.max(grid)] == pytest.approx(result["peak"], abs=1e-4)


def test_notes_are_migrated_whole_and_one_without_a_place_is_kept(old, cli, examples):
    result = cli("notes", "examples", "--out", "notes.csv")
    assert "1 note is kept for other pairs (gone x.png)" in result.err
    assert Notes().on(examples) == {
        "000000.png": Note(("Occlusion", "=cmd"), "first line\nnaïve"),
        "000001.png_n": Note(("occlusion",)),
    }
    assert Notes("visitor").on(examples) == {"000000.png": Note((), "another's")}
    cli("notes", "examples", "--all", "--out", "notes.csv")
    assert (old / "notes.csv").read_text("utf-8-sig").splitlines()[::4] == [
        "dataset,pair,tags,note",
        "gone,x.png,,of a dataset that is not here",
    ]


@pytest.mark.parametrize("release", RELEASES)
def test_an_unfinished_run_says_what_it_said_and_resumes_with_its_own_command(release, old, cli, pair, scenes):
    run = shutil.copytree(RELEASED / release / "unfinished", old / "unfinished")
    shutil.copytree(scenes, old / "scenes")
    if release != "0.1.0":  # it had copied these into the run
        text = "text" if release == "0.2.0" else "text-encoder"
        for part, folder in {"backbone": "imitator", "rte": "describer", "text": text}.items():
            shutil.copytree(bundled("checkpoints") / folder, run / part)
    then, started = (json.loads((run / name).read_text()) for name in ("then.json", "config.json"))
    now = cortex.compare(pair.before, pair.after, run).to_dict()["systems"]["unfinished"]
    assert now["caption"] == then["caption"]
    np.testing.assert_allclose(now["maps"]["static"]["before"][0], then["static"], atol=1e-4)
    np.testing.assert_allclose(now["maps"]["change"]["after"], then["change"], atol=1e-4)

    assert "was started with another schedule.rate" in cli(*then["command"], "--set", "schedule.rate=0.5").err
    assert "another model.detector" in cli(*[word.replace("/cortex", "/smart") for word in then["command"]]).err
    resumed = cli(*then["command"])
    assert resumed.status == 0 and "3/6" in resumed.err and read_progress(run)["step"] == 6
    finished = json.loads((run / "config.json").read_text())
    assert finished["model"] == started["model"] and finished["text"] == started["text"]
    assert finished["recipe"]["grounding"] == (0.1 if release == "0.1.0" else 0.2)
    assert finished["recipe"]["schedule"]["optimizer"] == ("soap" if release == "0.3.0" else "adamw")


def test_a_finished_run_is_left_as_it_is(old, cli):
    before = (old / "run/model.safetensors").read_bytes()
    again = cli("train", "bundled/cortex", "--dataset", "examples", "--out", "run", "--set", "schedule.steps=3")
    assert again.status == 0, again.err
    assert (old / "run/model.safetensors").read_bytes() == before


def test_an_unfinished_fit_says_what_it_said_and_resumes_on_its_own_splits(cli, tmp_path, monkeypatch):
    folder = shutil.copytree(RELEASED / "0.3.0/fit", tmp_path / "fit")
    monkeypatch.chdir(folder)
    for file in folder.glob("out/**/*.json"):  # that release stored absolute paths
        file.write_text(file.read_text().replace("TMP", folder.as_posix()))
    then, splits = (json.loads(Path(name).read_text()) for name in ("then.json", "out/splits.json"))
    pair, sentences = open_dataset("out/pairs.json").pairs[0], {"before": ["A tug."], "after": ["A tug."]}
    (now,) = cortex.compare(pair.before, pair.after, "out/cortex", sentences=sentences).to_dict()["systems"].values()
    assert now["caption"] == then["caption"]
    np.testing.assert_allclose(now["maps"]["static"]["before"][0], then["static"], atol=1e-4)

    resumed = cli(*then["command"])
    assert resumed.status == 0 and "3/6" in resumed.err, resumed.err
    assert [pair.id for pair in open_dataset("out/pairs.json").in_split("test")] == splits["test"]
    assert read_progress(Path("out/cortex"))["step"] == read_progress(Path("out/dirl"))["step"] == 6
    with_text, without = (json.loads(Path("out", name, "config.json").read_text()) for name in ("cortex", "dirl"))
    assert with_text["model"]["width"] == without["model"]["width"] == 16
    assert with_text["recipe"]["losses"] == without["recipe"]["losses"] == {"dirl": 0.001, "ccr": 0.001}


def test_the_cache_opens_whole(tmp_path):
    shutil.copytree(RELEASED / "0.3.0/cache", tmp_path / "cache")
    with closing(sqlite3.connect(tmp_path / "cache/v2/cache.sqlite")) as database:
        keys = [key for (key,) in database.execute("SELECT key FROM entries")]
    cache = DiskCache(tmp_path / "cache")
    assert keys and all(cache.get(key) is not None for key in keys) and not cache.check()


@pytest.mark.parametrize(("release", "systems"), [("0.1.0", 2), ("0.3.0", 3)])
def test_the_config_still_opens(release, systems):
    assert AppConfig.read(RELEASED / release / "cortex.yaml").systems == ["cortex", "dirl", "matcher"][:systems]
