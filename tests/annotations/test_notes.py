import codecs
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import write
from hypothesis import example, given
from hypothesis import strategies as st

from cortex import CortexError
from cortex.annotations.note_files import import_notes, notes_csv, rows_elsewhere, rows_on
from cortex.annotations.notes import MAX_NOTE, Note, Notes
from cortex.data.layouts.folders import open_dataset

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
    assert import_notes(yours, write(tmp_path / "out.csv", exported.encode("utf-16")), [examples]) == (1, 0, [], ())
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
    assert import_notes(notes, rows, [examples]) == (1, 1, ["examples 999", "other 0"], ())
    assert notes.on(examples) == {pair.id: Note(("a", "b"), "old")}
    with pytest.raises(CortexError, match="100,000 characters"):
        import_notes(notes, write(tmp_path / "in.csv", f"pair,note\n2,fine\n3,x{'x' * MAX_NOTE}\n"), [examples])
    assert len(notes.all()) == 1


@pytest.mark.usefixtures("own_home")
@pytest.mark.parametrize(
    ("row", "outcome", "report"),
    [
        ("b,not right", Note(("a", "b"), "right\nnot right"), "Imported 1 note. 1 was merged"),
        (",", Note(("a",), "right"), "Imported 0 notes."),
        ('A,"right\nmore"', Note(("a",), "right\nmore"), "1 was merged"),
    ],
)
def test_an_import_loses_neither_side_and_repeats_nothing(row, outcome, report, cli, examples, pair, tmp_path):
    Notes().save(examples, pair, Note(("a",), "right"))
    file = write(tmp_path / "in.csv", f"pair,tags,note\n0,{row}\n")
    assert report in cli("notes", "examples", "--import", file).err
    assert cli("notes", "examples", "--import", file).status == 0
    assert Notes().on(examples) == {pair.id: outcome}


def test_the_command_needs_a_file_that_it_can_read(cli, tmp_path):
    assert "Name a file" in cli("notes", "examples").err
    result = cli("notes", "examples", "--import", write(tmp_path / "in.csv", "a,b\n1,2\n"))
    assert result.status == 2 and "in.csv: has no header" in result.err


@pytest.mark.usefixtures("own_home")
def test_an_export_opens_in_excel_and_never_replaces_its_input(cli, tmp_path):
    file = write(tmp_path / "in.csv", rows := "pair,note\n0,naïve\nnowhere,keep me\n")
    assert cli("notes", "examples", "--import", file, "--out", file).status == 2
    assert cli("notes", "examples", "--out", file).status == 2
    assert file.read_text(encoding="utf-8") == rows and Notes().all() == []
    for _ in range(2):
        assert cli("notes", "examples", "--import", file, "--out", tmp_path / "out.csv").status == 0
    assert (tmp_path / "out.csv").read_bytes().startswith(codecs.BOM_UTF8 + b"dataset,pair")


@pytest.mark.parametrize(("end", "last_row"), [("", ",,,\n"), (",", "")])
def test_a_two_line_note_survives_an_empty_row_or_column(end, last_row, notes, examples, pair, tmp_path):
    text = f'dataset,pair,tags,note{end}\nexamples ,0,,"check:\nred,blue"{end}\n{last_row}'
    assert import_notes(notes, write(tmp_path / "in.csv", text), [examples]).orphan_notes == []
    assert notes.on(examples) == {pair.id: Note((), "check:\nred,blue")}


AWKWARD = st.lists(st.sampled_from([*"\n\r\t\"',;#=-\x00\uffff a1é", "Ã©", "examples,0,"]) | st.characters()).map(
    "".join
)


@given(tags=AWKWARD, text=AWKWARD, encoding=st.sampled_from(["utf-8", "utf-8-sig"]))
@example(tags="", text="see:\nred,blue", encoding="utf-8")
@example(tags="", text="x" * 6000 + "\n" + "y" * 6000, encoding="utf-8")
def test_whatever_is_exported_is_imported(examples, pair, tags, text, encoding):
    with tempfile.TemporaryDirectory() as name:
        mine, yours = (Notes(owner, Path(name, "notes.sqlite")) for owner in ("me", "you"))
        mine.save(examples, pair, Note.typed(tags, text))
        file = write(Path(name, "out.csv"), notes_csv(rows_on(mine, [examples])).encode(encoding))
        assert import_notes(mine, file, [examples]).merges == 0
        import_notes(yours, file, [examples])
        assert yours.on(examples).get(pair.id, Note()) == Note.typed(tags, text)


def test_old_notes_under_an_ambiguous_name_are_tied_only_when_asked(cli, own_home, tmp_path):
    notes, site_b = Notes(), folder(tmp_path / "siteB/test", "b")
    write(notes.path, (Path(__file__).parents[1] / "released/0.1.0/notes.sqlite").read_bytes())
    with sqlite3.connect(notes.path) as database:
        database.execute("DELETE FROM notes")
        rows = [("test", "of A"), ("test 2", "of B")]
        database.executemany("INSERT INTO notes VALUES ('local', ?, '1.png', '', ?)", rows)
    database.close()
    stored = notes.path.read_bytes()
    assert "2 notes are kept for other pairs" in cli("notes", site_b.root, "--out", tmp_path / "out.csv").err
    assert notes.on(site_b) == {} and notes.path.read_bytes() == stored

    everything = write(tmp_path / "all.csv", notes_csv(rows_elsewhere(notes, [site_b])))
    assert import_notes(notes, everything, [site_b]).notes == 0
    assert notes.tie("test 2", site_b) == 1
    assert notes.on(site_b) == {"1.png": Note((), "of B")}
    assert [filed.note.text for filed in notes.elsewhere([site_b])] == ["of A"]
    copy = Notes(path=own_home / "data/notes.v1.sqlite")
    assert [(filed.dataset, filed.note.text) for filed in copy.all()] == rows


def test_notes_under_a_tables_former_name_still_show_and_import(notes, tmp_path):
    folder(tmp_path / "mine", "a")
    table = open_dataset(write(tmp_path / "mine/pairs.csv", "id,before,after\n1,before/1.png,after/1.png\n"))
    write(notes.path, (Path(__file__).parents[1] / "released/0.1.0/notes.sqlite").read_bytes())
    with sqlite3.connect(notes.path) as database:
        database.execute("INSERT INTO notes VALUES ('me', 'pairs', '1', '', 'stored')")
    database.close()
    assert (table.name, notes.on(table)) == ("mine", {"1": Note((), "stored")})
    import_notes(notes, write(tmp_path / "in.csv", "dataset,pair,note\npairs,1,exported\n"), [table])
    assert notes.on(table) == {"1": Note((), "stored\nexported")}


KILLED = """
import os, signal, sys
from pathlib import Path
from cortex.annotations.notes import Notes

with Notes("me", Path(sys.argv[1]))._transaction() as database:  # more than SQLite holds in memory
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
