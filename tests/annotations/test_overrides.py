"""A person's verdicts: two tabs, undoing, and images that were saved again."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from cortex.annotations.notes import Note, Notes
from cortex.annotations.overrides import OverrideStore
from cortex.data.layouts.folders import open_dataset
from cortex.evaluation.judges.judging import Override

RELEASED = Path(__file__).parents[1] / "released/0.3.0/annotated"
CAPTION = "a car is gone"
THE_VAN = Override("wrong_object", "It is a van.")


@pytest.fixture
def street(own_home, tmp_path):
    """A dataset with the note and the verdict that release 0.3.0 stored on it."""
    shutil.copytree(RELEASED, own_home / "data", ignore=shutil.ignore_patterns("street"))
    return open_dataset(shutil.copytree(RELEASED / "street", tmp_path / "street"))


def stored(dataset):
    return OverrideStore().on(dataset).by_pair.get("1.png", {}).get(CAPTION)


def test_released_notes_and_verdicts_stay_with_the_same_pixels_and_with_no_others(street):
    kept = {"1.png": Note(("shadow", "naïve"), "check:\nred,blue")}, THE_VAN
    assert (Notes().on(street), stored(street)) == kept
    path = Path(street.pairs[0].after)
    original = path.read_bytes()
    Image.open(path).convert("RGBA").save(path, compress_level=0)
    assert path.read_bytes() != original
    assert (Notes().on(street), stored(street)) == kept
    Image.new("RGB", (24, 16), "green").save(path)
    assert (Notes().on(street), stored(street)) == ({}, None)


def test_a_second_tab_keeps_the_first_verdict_and_a_double_press_saves_once(street):
    for _ in range(2):
        OverrideStore().save(street, street.pairs[0], CAPTION, "correct", "Looks right.", seen=None)
        assert stored(street) == Override("correct", "Looks right. (Earlier verdict: wrong object. It is a van.)")


def test_a_tab_takes_back_only_the_verdict_that_it_shows(street):
    OverrideStore().save(street, street.pairs[0], CAPTION, "", seen=Override("missed"))
    assert stored(street) == THE_VAN


@pytest.mark.parametrize(("verdict", "outcome"), [("missed", Override("missed")), ("", None)])
def test_an_edit_can_be_undone(street, verdict, outcome):
    edit = OverrideStore().save(street, street.pairs[0], CAPTION, verdict, seen=THE_VAN)
    assert stored(street) == outcome
    for _ in range(2):
        OverrideStore().save(street, street.pairs[0], CAPTION, *edit.before, seen=edit.after)
        assert stored(street) == THE_VAN


def test_one_owner_can_give_all_to_another(street):
    Notes("new").save(street, street.pairs[0], Note((), "mine"))
    Notes().give_to("new")
    OverrideStore().give_to("new")
    assert set(Notes("new").on(street)["1.png"].text.splitlines()) == {"check:", "red,blue", "mine"}
    assert len(OverrideStore("new").on(street)) == 1 and stored(street) is None
