"""Blind comparisons: the statistics, the file of ratings, and the store."""

import codecs
import shutil
import sqlite3
import time
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT, write
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from cortex.annotations.notes import LOCAL_OWNER
from cortex.annotations.overrides import OverrideStore
from cortex.annotations.ratings.files import RatedCaption, Rating, read_ratings
from cortex.annotations.ratings.statistics import summarize
from cortex.annotations.ratings.store import StudyStore
from cortex.annotations.ratings.studies import Study, blinded
from cortex.data.predictions.files import Predictions
from cortex.errors import CortexError

HEADER = "pair,rater,first,second,choice\n"


def rated(pair, rater, winner, shown=("a", "b")):
    choice = "tie" if winner == "tie" else ("first", "second")[shown.index(winner)]
    return Rating(str(pair), str(rater), RatedCaption(shown[0]), RatedCaption(shown[1]), choice)


def alpha_by_definition(units):
    """From the coincidence matrix."""
    units = [unit for unit in units if len(unit) > 1]
    values = [value for unit in units for value in unit]
    observed = sum(sum(a != b for a in unit for b in unit) / (len(unit) - 1) for unit in units)
    expected = sum(a != b for a in values for b in values) / max(len(values) - 1, 1)
    return 1 - observed / expected if expected else None


@given(st.lists(st.lists(st.sampled_from(["a", "b", "tie"]), min_size=1, max_size=4), min_size=1, max_size=6))
def test_alpha_is_over_the_winning_system_and_allows_gaps(units):
    orders = ("a", "b"), ("b", "a")
    ratings = [rated(p, r, won, orders[(p + r) % 2]) for p, unit in enumerate(units) for r, won in enumerate(unit)]
    assert summarize(ratings).alpha == pytest.approx(alpha_by_definition(units))


def test_the_interval_and_the_sign_test_count_pairs():
    winners = ["a"] * 9 + ["b"] + ["tie"] * 2
    alone = summarize([rated(pair, 0, winner) for pair, winner in enumerate(winners)])
    echoed = summarize([rated(pair, rater, winner) for pair, winner in enumerate(winners) for rater in range(10)])
    assert echoed.wins == {"a": 90, "b": 10, "tie": 20} and echoed.winner == "a"
    assert alone.sign_test == echoed.sign_test == ({"a": 9, "b": 1}, pytest.approx(22 / 1024))
    exact = pytest.approx([100 * wins / 12 for wins in binom.interval(0.95, 12, 9 / 12)])  # of endless resamples
    assert alone.intervals["a"] == exact and echoed.intervals["a"] == exact
    unanimous = summarize([rated(pair, 0, "a") for pair in range(4)])
    assert unanimous.intervals["a"] == pytest.approx((39.8, 100), abs=0.1) and unanimous.winner is None


def test_a_file_as_a_spreadsheet_saves_it(cli, tmp_path):
    rows = ["Choice;Pair;Rater;First;Second", "First;1;x;λ_1;b", "second;1;y;b;λ_1", "TIE;2;x;b;λ_1", ";3;x;b;λ_1"]
    path = write(tmp_path / "r.csv", "\r\n".join([*rows, rows[1]]).encode("utf-8-sig"))
    result = cli("ratings", path, "--json")
    assert result.json()["wins"] == {"b": 0, "λ_1": 2, "tie": 1} and result.json()["alpha"] is None
    assert "no choice" in result.err and "repeats a rating" in result.err
    assert "No clear preference" in cli("ratings", path).out
    assert r"\_1" in cli("ratings", path, "--format", "latex").out


def test_a_batch_of_mturk_without_its_rejected_rows(cli):
    result = cli("ratings", Path(__file__).with_name("mturk-batch.csv"), "--json")
    assert result.json()["wins"] == {"base": 2, "ours": 8, "tie": 2} and result.json()["raters"] == 3
    assert "1 rejected row" in result.err


def test_a_workbook_with_names_and_headings_as_people_type_them(tmp_path):
    header = ["Pair", "Rater", "First", "Second", "Choice", "first CIDEr", "CIDEr (second)", "First verdict"]
    rows = [[1, "Anna", "a", "b", "first", 2.5, 1, "Wrong type"], [2, "anna ", "b", "a", "second", 1, 3, ""]]
    pd.DataFrame(rows, columns=header).to_excel(tmp_path / "r.xlsx", index=False)
    ratings, _ = read_ratings(tmp_path / "r.xlsx")
    assert summarize(ratings).raters == 1 and summarize(ratings).agreement == {"CIDEr": (2, 2)}
    assert ratings[0].first.verdict == "wrong_type"


@given(st.lists(st.text("abcé2", min_size=1), min_size=1, max_size=4))
def test_a_systems_habits_of_writing_do_not_reach_raters(words):
    plain = ", ".join(words)
    assert blinded(f"{plain.capitalize()}.") == blinded(f" {' , '.join(words)} .") == blinded(plain.upper()) == plain


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("pair,rater,choice\n1,x,first", "no header that names"),
        (HEADER, "has no ratings"),
        (HEADER + "1,x,a,b,left", 'rating 1: the choice "left"'),
        (HEADER + "1,,a,b,tie", "its rater is empty"),
        (HEADER + "1,x,a,a,tie", "with itself"),
        (HEADER + "1,x,a,tie,tie", 'named "tie"'),
        (HEADER + "1,x,a,b,first\n1,x,b,a,first", "rating 2: x rated pair 1 before"),
        (HEADER + "1,x,a,b,first\n2,x,a,c,first", "names 3 systems"),
        (HEADER.strip() + ",first_CIDEr\n1,x,a,b,tie,nan", "is not a number"),
    ],
)
def test_unreadable_ratings_name_the_cause(cli, tmp_path, content, cause):
    result = cli("ratings", write(tmp_path / "r.csv", content))
    assert result.status == 2 and cause in result.err and "r.csv" in result.err


@pytest.fixture
def systems(examples):
    good = Predictions("zebra-net", {pair.id: pair.references[0] for pair in examples.pairs})
    return [good, Predictions("yak-net", dict.fromkeys(good.captions, "the pink cube moved"))]


def test_a_seed_fixes_the_sample_and_each_rater_has_a_balanced_order(examples, systems):
    first, again, other = (Study.sampled(examples, "all", systems, 10, seed, False) for seed in (1, 1, 2))
    assert first.items == again.items != other.items and first.key != again.key
    assert first.turns("x") == first.turns("x") != first.turns("y")
    assert sorted(turn.item for turn in first.turns("x")) == list(range(10))
    assert sum(turn.swapped for turn in first.turns("x")) == 5
    dressed = {pair_id: f"{caption.capitalize()}." for pair_id, caption in systems[0].captions.items()}
    with pytest.raises(CortexError, match="same caption for every pair"):
        Study.sampled(examples, "all", [systems[0], Predictions("copy", dressed)], 10, 0, True)


def test_a_damaged_or_newer_file_is_named_and_left_as_it_is(tmp_path, examples, systems):
    study = Study.sampled(examples, "all", systems, 2, 0, False)
    damaged = write(tmp_path / "damaged.sqlite", b"not a database" * 100)
    with pytest.raises(CortexError, match=r"damaged\.sqlite: the ratings cannot be read"):
        StudyStore(damaged).add("me", study)
    assert damaged.read_bytes() == b"not a database" * 100
    sqlite3.connect(tmp_path / "newer.sqlite").execute("PRAGMA user_version = 9").connection.close()
    with pytest.raises(CortexError, match="Upgrade CORTEX"):
        StudyStore(tmp_path / "newer.sqlite").find(study.key)


def test_the_command_counts_a_persons_own_verdicts(cli, own_home, tmp_path, examples, systems):
    study = Study.sampled(examples, "all", systems, 1, 0, False)
    StudyStore().add(LOCAL_OWNER, study)
    StudyStore().choose(study, "ann", study.turns("ann")[0], "tie")
    OverrideStore().save(examples, examples.by_id[study.items[0].pair.pair], "the pink cube moved", "ambiguous")
    assert cli("ratings", "--comparison", study.key, "--out", tmp_path / "out.csv").status == 0
    assert "ambiguous" in (tmp_path / "out.csv").read_text()


def test_a_deleted_comparison_can_be_restored_for_a_month(tmp_path, examples, systems, monkeypatch):
    store, study = StudyStore(tmp_path / "ratings.sqlite"), Study.sampled(examples, "all", systems, 2, 0, False)
    store.add("me", study)
    store.choose(study, "ann", study.turns("ann")[0], "tie")
    store.set_deleted("me", study.key, True)
    assert store.find(study.key) is None and store.deleted_by("me") == [study] and store.deleted_by("you") == []
    store.set_deleted("me", study.key, False)
    assert len(store.ratings(store.find(study.key))) == 1
    store.set_deleted("me", study.key, True)
    later = time.time() + 31 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    store.add("me", Study.sampled(examples, "all", systems, 3, 0, False))
    assert store.deleted_by("me") == [] and store.ratings(study) == []


def test_the_command_lists_and_exports_what_release_0_3_stored(own_home, tmp_path, cli):
    """One comparison was made on a local start, and the other in a browser on a shared one."""
    shutil.copytree(ROOT / "tests/released/0.3.0/blind-comparison/data", own_home / "data")
    listed = cli("ratings", "--json").json()["comparisons"]
    assert [(found["by"], found["pairs"], found["ratings"]) for found in listed] == [("visitor", 3, 2), ("owner", 3, 4)]
    assert listed[0]["key"] in cli("ratings").out
    stored = cli("ratings", "--comparison", listed[0]["key"], "--out", tmp_path / "out.csv", "--json").json()
    assert stored["wins"] == {"base": 0, "ours": 2, "tie": 0}
    assert (tmp_path / "out.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert cli("ratings", tmp_path / "out.csv", "--json").json() == stored
    theirs = write(tmp_path / "theirs.csv", "my work")
    assert cli("ratings", "--comparison", listed[0]["key"], "--out", theirs).status == 2
    assert theirs.read_text() == "my work" and "fits 0 comparisons" in cli("ratings", "--comparison", "zz").err
