import sqlite3
import subprocess
import sys

import pytest
from conftest import write

from cortex import CortexError
from cortex.analysis.notes import Note, Notes
from cortex.data.ids import IdIndex

ODD = Note("set", "000012.png", ("=cmd", "naïve"), "-first line\n'second'; DROP TABLE notes, \"quoted\"")


def test_notes_survive_export_and_import_and_stay_their_owners(tmp_path):
    mine, yours = Notes(tmp_path / "notes.sqlite", "me"), Notes(tmp_path / "notes.sqlite", "you")
    mine.save([ODD])
    assert yours.all() == [] and "'=cmd" in mine.export_csv()
    assert yours.import_csv(write(tmp_path / "out.csv", mine.export_csv().encode("utf-16")), "other") == 1
    assert yours.all() == [ODD]
    mine.save([Note("set", "000012.png")])
    assert (mine.all(), yours.all()) == ([], [ODD])


def test_an_import_keeps_both_sides_and_a_bad_one_changes_nothing(tmp_path):
    notes = Notes(tmp_path / "notes.sqlite", "me")
    notes.save([Note("set", "1", ("a",), "old")])
    notes.import_csv(write(tmp_path / "in.csv", "Dataset;Pair;Tags;Note\nSET;1.0;b;new\n"), "set", IdIndex(["1"]))
    assert notes.all() == [Note("set", "1", ("a", "b"), "old\nnew")]
    with pytest.raises(CortexError, match="10,000 characters"):
        notes.import_csv(write(tmp_path / "in.csv", f"pair,note\n2,fine\n3,{'x' * 10_001}\n"), "set")
    assert len(notes.all()) == 1


KILLED = """
import os, signal, sys
from pathlib import Path
from cortex.analysis.notes import Note, Notes

def notes():
    yield from (Note("set", str(n), (), "x" * 9000) for n in range(900))  # more than SQLite holds in memory
    os.kill(os.getpid(), signal.SIGKILL)

Notes(Path(sys.argv[1]), "me").save(notes())
"""


def test_a_kill_in_mid_write_leaves_the_earlier_notes(tmp_path):
    notes = Notes(tmp_path / "notes.sqlite", "me")
    notes.save([Note("set", "1", (), "kept")])
    assert subprocess.run([sys.executable, "-c", KILLED, notes.path]).returncode == -9
    assert notes.all() == [Note("set", "1", (), "kept")]


def test_a_newer_file_is_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "notes.sqlite").execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(CortexError, match="format version 2"):
        Notes(tmp_path / "notes.sqlite", "me").save([ODD])
