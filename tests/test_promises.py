"""What release 0.1 offered and stored still works."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import cortex
from cortex.analysis.notes import Note, Notes
from cortex.clevr.describer.scene_net import SceneNet
from cortex.cli import build_parser
from cortex.data.contents import Contents
from cortex.data.store import fingerprint
from cortex.files import bundled

RELEASED = Path(__file__).parent / "released"
FIRST_TRAINED = ["backbone.path=backbone", "text.path=text", "model.width=16", "model.feed_forward=16"]


@pytest.fixture
def old(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    for part in ("backbone", "text"):
        shutil.copytree(bundled("checkpoints") / part, tmp_path / part)
    (tmp_path / "data").mkdir()
    (tmp_path / "notes.sqlite").rename(tmp_path / "data/notes.sqlite")
    monkeypatch.setenv("CORTEX_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_every_command_keeps_its_flags():
    commands = build_parser()._subparsers._group_actions[0].choices
    for name, flags in json.loads((RELEASED / "flags.json").read_text()).items():
        assert set(flags) <= {flag for action in commands[name]._actions for flag in action.option_strings}, name


def test_the_parts_that_users_checkpoints_point_at_are_untouched():
    files = sorted(f for part in ("backbone", "text") for f in (bundled("checkpoints") / part).rglob("*.*"))
    assert (
        fingerprint(*(file.read_bytes().replace(b"\r\n", b"\n") for file in files))
        == "68939284cfb7eac11cb2f3e20014bfb4"
    )


def test_a_checkpoint_says_what_it_said_and_the_first_dirl_lives_on(old, pair):
    then = json.loads((old / "results.json").read_text())
    now = cortex.compare(pair.before, pair.after, {"run": old / "run", "dirl": "dirl-objects"}).to_dict()
    assert now["sentences"] == then["sentences"]
    for name, result in then["systems"].items():
        grid = now["systems"][name]["maps"]["change"]["before"]
        assert now["systems"][name]["caption"] == result["caption"]
        assert [np.argmax(grid), np.max(grid)] == pytest.approx(result["peak"], abs=1e-4)


def test_the_cache_is_still_read(old, cli, pair, monkeypatch):
    (old / "one.csv").write_text(f"before,after\n{pair.before},{pair.after}\n")
    monkeypatch.setattr(SceneNet, "forward", lambda *_: pytest.fail("the features were in the cache"))
    assert cli("predict", "one.csv", "--system", old / "run", "--out", "out.json").status == 0


def test_notes_are_migrated_whole_and_one_without_a_place_is_kept(old, cli, examples):
    result = cli("notes", "examples", "--out", "notes.csv")
    assert "1 note is kept for other pairs (gone x.png)" in result.err
    assert Notes().on(examples) == {
        "000000.png": Note(("Occlusion", "=cmd"), "first line\nnaïve"),
        "000001.png_n": Note(("occlusion",)),
    }
    assert Notes("visitor").on(examples) == {"000000.png": Note((), "another's")}
    cli("notes", "examples", "--all", "--out", "notes.csv")
    assert (old / "notes.csv").read_text("utf-8").splitlines()[::4] == [
        "dataset,pair,tags,note",
        "gone,x.png,,of a dataset that is not here",
    ]


def test_a_training_run_is_recognised_by_its_state(old, cli):
    schedule = ["model.word_width=8", "schedule.steps=3", "schedule.batch=4", "schedule.warmup=100"]
    flags = [part for setting in [*FIRST_TRAINED, *schedule] for part in ("--set", setting)]
    assert "was started with another model.fusion" in cli("train", "bundled/cortex", "--out", "run", *flags).err
    pooled = "--set", "model.fusion=pooled", "--set", "model.landmarks=false"
    assert cli("train", "bundled/cortex", "--out", "run", *flags, *pooled).status == 0


def test_the_config_still_opens():
    assert Contents.read(RELEASED / "cortex.yaml").systems == ["cortex", "dirl"]
