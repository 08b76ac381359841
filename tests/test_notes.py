import shutil
import sqlite3
import subprocess
import sys

import pytest
from conftest import write

from cortex import CortexError
from cortex.analysis.notes import Note, Notes, notes_csv
from cortex.data.layouts import open_dataset

ODD = Note(("=cmd", "naïve"), "-first line\n'second'; DROP TABLE notes, \"quoted\"")


def folder(root, content, names=("1.png",)):
    for name in names:
        for side in ("before", "after"):
            write(root / side / name, f"{content} {name} {side}")
    return open_dataset(root)


@pytest.fixture
def notes(tmp_path):
    return Notes("me", tmp_path / "notes.sqlite")


def test_notes_survive_export_and_import_and_stay_their_owners(notes, examples, pair, tmp_path):
    yours = Notes("you", notes.path)
    notes.save(examples, pair, ODD)
    exported = notes_csv([("examples", pair.id, ODD)])
    assert yours.all() == [] and "'=cmd" in exported
    assert yours.import_csv(write(tmp_path / "out.csv", exported.encode("utf-16")), [examples]) == (1, [])
    notes.save(examples, pair, Note())
    assert (notes.all(), yours.on(examples)) == ([], {pair.id: ODD})


def test_notes_follow_their_dataset_and_never_show_on_another(notes, tmp_path):
    first = folder(tmp_path / "A/data", "a")
    notes.save(first, first.pairs[0], ODD)
    other = folder(tmp_path / "B/data", "b")
    assert notes.on(other) == {} and [filed.note for filed in notes.elsewhere([other])] == [ODD]
    shutil.move(tmp_path / "A/data", tmp_path / "renamed")
    assert notes.on(folder(tmp_path / "renamed", "more", ["0.png"])) == {"1.png": ODD}


@pytest.mark.parametrize(
    ("second", "outcome"),
    [
        (Note(("old", "b"), "text"), Note(("b", "a"), "theirs")),
        (Note(("old",), "mine"), Note(("a",), "theirs\nmine")),
    ],
)
def test_two_writers_keep_each_others_edits(second, outcome, notes, examples, pair):
    base = notes.save(examples, pair, Note(("old",), "text"))
    notes.save(examples, pair, Note(("a",), "theirs"), base)
    assert notes.save(examples, pair, second, base) == outcome


def test_an_import_is_applied_counts_only_what_fits_and_a_bad_one_changes_nothing(notes, examples, pair, tmp_path):
    notes.save(examples, pair, Note(("a",), "old"))
    rows = write(tmp_path / "in.csv", "Dataset;Pair;Tags\nEXAMPLES;0.0;b, B\nexamples;999;c\nother;0;d\n")
    assert notes.import_csv(rows, [examples]) == (1, ["examples 999", "other 0"])
    assert notes.on(examples) == {pair.id: Note(("b",), "old")}
    with pytest.raises(CortexError, match="10,000 characters"):
        notes.import_csv(write(tmp_path / "in.csv", f"pair,note\n2,fine\n3,{'x' * 10_001}\n"), [examples])
    assert len(notes.all()) == 1


KILLED = """
import os, signal, sys
from pathlib import Path
from cortex.analysis.notes import Notes

with Notes("me", Path(sys.argv[1]))._transaction(write=True) as database:  # more than SQLite holds in memory
    database.executemany("INSERT INTO notes VALUES ('me', '', '', '', '', '', ?)", [("x" * 9000,)] * 900)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_kill_in_mid_write_leaves_the_earlier_notes(notes, examples, pair):
    notes.save(examples, pair, ODD)
    assert subprocess.run([sys.executable, "-c", KILLED, notes.path]).returncode == -9
    assert [filed.note for filed in notes.all()] == [ODD]


def test_a_newer_file_is_left_alone(notes, examples, pair):
    sqlite3.connect(notes.path).execute("PRAGMA user_version = 3").connection.close()
    with pytest.raises(CortexError, match="format version 3"):
        notes.save(examples, pair, ODD)
