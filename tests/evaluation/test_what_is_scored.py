"""A score says what it scored: its split, its systems and its pairs."""

import csv
import io
import json
from dataclasses import replace
from random import Random

import pytest
from conftest import write

from cortex.annotations.overrides import Overrides
from cortex.data.dataset import Dataset, Pair
from cortex.data.layouts.folders import open_dataset
from cortex.data.predictions.files import Predictions
from cortex.evaluation.metrics.bootstrap import Difference
from cortex.evaluation.metrics.floor import FLOOR, constant_captions
from cortex.evaluation.metrics.scores import RIGHT, SHUFFLED, SLICE_CIDER, Scoring
from cortex.evaluation.metrics.significance import Estimate
from cortex.evaluation.metrics.splits import scored_split
from cortex.export.tables.score_tables import conclusions, published_table, score_table
from cortex.export.tables.table import Cell

THINGS = ("barn", "road", "pond", "tree", "house", "fence", "bridge", "tower")
SPLITS = {str(n): "train" if n < 24 else "val" if n < 32 else "test" for n in range(40)}
TRUTH = {pair_id: f"a new {THINGS[int(pair_id) % 8]} was built here" for pair_id in SPLITS}


@pytest.fixture(autouse=True)
def no_java(monkeypatch):
    monkeypatch.setattr("cortex.evaluation.metrics.java.has_java", lambda: False)


@pytest.fixture
def table(tmp_path):
    rows = [{"id": pair_id, "caption": TRUTH[pair_id], "split": split} for pair_id, split in SPLITS.items()]
    return write(tmp_path / "farm.json", json.dumps(rows))


@pytest.fixture
def learnt_by_heart(tmp_path):
    said = {pair_id: "something" if SPLITS[pair_id] == "test" else text for pair_id, text in TRUTH.items()}
    return write(tmp_path / "mine.json", json.dumps(said))


def dataset_of(references, splits=None, layout="table", root=None):
    pairs = [Pair(i, references=(text,) if text else (), split=(splits or {}).get(i)) for i, text in references.items()]
    return Dataset("farm", layout, root, pairs)


def system(name, examples, accuracy, pairs=120):
    random = Random(accuracy)
    sources = [pair if random.random() < accuracy else random.choice(examples.pairs) for pair in examples.pairs]
    return Predictions(name, {examples.pairs[n].id: sources[n].references[0] for n in range(pairs)})


def bold_rows(scores):
    return {row.name for row in score_table(scores).rows if any(cell.bold for cell in row.cells)}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [((), ("test", 8, 0)), (("--split", "val"), ("val", 8, 100)), (("--split", "all"), ("all", 40, 80))],
)
def test_captions_of_several_splits_are_scored_on_the_test_split(cli, table, learnt_by_heart, flags, expected):
    found = cli("score", learnt_by_heart, "--references", table, "--json", *flags).json()["mine"]
    assert (found["split"], found["pairs"], round(found["ROUGE-L"])) == expected


@pytest.mark.parametrize("style", ["table", "csv", "latex", "markdown"])
def test_every_format_names_its_split_and_its_pairs(cli, table, learnt_by_heart, style):
    text = cli("score", learnt_by_heart, "--references", table, "--format", style).out
    words = text.replace(",", " ").split()
    assert "farm, test split" in text and "Pairs" in words and "8" in words


def test_the_split_follows_the_captions_and_the_references():
    def chosen(ids, references=TRUTH):
        return scored_split(dataset_of(references, SPLITS), [Predictions("a", {str(n): "" for n in ids})])

    assert [chosen(range(24)), chosen(range(24, 32)), chosen(range(32))] == ["train", "val", "val"]
    assert chosen(range(40), {i: "" if SPLITS[i] == "test" else text for i, text in TRUTH.items()}) == "val"
    assert scored_split(dataset_of(TRUTH)) == "all"


def test_a_split_that_is_unknown_or_uncovered_is_refused(cli, table, learnt_by_heart, tmp_path):
    assert "It has: test, train, val" in cli("score", learnt_by_heart, "--references", table, "--split", "dev").err
    only_val = write(tmp_path / "v.json", json.dumps({"24": "a barn", "25": "a road"}))
    result = cli("score", learnt_by_heart, only_val, "--references", table)
    assert result.status == 2 and "v: has no caption of the test split, only of val" in result.err


def test_ahead_and_bold_need_enough_shared_pairs(examples):
    full = system("full", examples, 0.4)
    few = Scoring(examples, [system("few", examples, 1, pairs=10), full]).scores()
    assert not bold_rows(few) and "they share 10 pairs" in conclusions(few)[0]
    many = Scoring(examples, [full, system("many", examples, 1, pairs=60)]).scores()
    assert bold_rows(many) == {"many"} and conclusions(many) == ["full against many: many is ahead on every metric."]


def test_the_highest_score_is_not_bold_by_chance(examples):
    first = system("first", examples, 0.5)
    second = Predictions("second", first.captions | {examples.pairs[0].id: ""})
    scores = Scoring(examples, [first, second]).judged_scores(Overrides())
    assert not bold_rows(scores) and "every interval includes zero" in conclusions(scores)[0]


def test_an_interval_that_is_printed_above_zero_is_a_lead():
    assert Difference(30, {"CIDEr": Estimate(2.7, 0.04, 5.45)}).lead("CIDEr") == 1
    assert Cell(2.7, (0.04, 5.45)).interval_text == "[0.04, 5.45]"
    assert Difference(30, {"CIDEr": Estimate(1e-9, 1e-10, 1e-8)}).lead("CIDEr") == 0


def test_a_paper_table_does_not_call_a_slices_own_idf_cider(examples):
    scores = Scoring(examples, [system("a", examples, 0.7)], metrics=["CIDEr"]).scores()
    table = score_table(scores)
    shown = {
        (column.group, column.name): cell.value for column, cell in zip(table.columns, table.rows[0].cells, strict=True)
    }
    values = scores.set_index(["slice", "metric"])["value"]
    assert shown == {
        ("", "Pairs"): 120,
        ("Total", "CIDEr"): values["total", "CIDEr"],
        ("Semantic Change", SLICE_CIDER): values["semantic change", SLICE_CIDER],
    }


def test_free_text_shows_the_share_that_is_right_when_shuffled():
    scores = Scoring(dataset_of(TRUTH), [Predictions("a", TRUTH)]).judged_scores(Overrides())
    total = scores[scores["slice"] == "total"].set_index("metric")["value"]
    assert total[RIGHT] == 100 and total[SHUFFLED] < 60


def test_the_floor_is_chosen_on_other_pairs():
    references = {i: "a barn was built" if split == "test" else "the pond is gone" for i, split in SPLITS.items()}
    scored = [i for i, split in SPLITS.items() if split == "test"]
    assert set(constant_captions(dataset_of(references, SPLITS), scored).captions.values()) == {"the pond is gone"}


@pytest.mark.parametrize("texts", [["one two", "three four", "five six"], ["房子建好了", "道路消失了"], ["a", "b"]])
def test_without_other_pairs_no_pair_gets_a_floor_from_its_own_reference(texts):
    references = {str(n): text for n, text in enumerate(texts)}
    floor = constant_captions(dataset_of(references), references)
    assert floor.captions.keys() == references.keys()
    assert all(references[pair_id] not in caption for pair_id, caption in floor.captions.items())


def test_the_floor_covers_the_pairs_whose_reference_is_empty_too():
    dataset = dataset_of(TRUTH)
    dataset.pairs[0] = Pair("0", references=("",))
    assert set(Scoring(dataset, [Predictions("a", TRUTH)], floor=True).scores().query("slice == 'total'")["pairs"]) == {
        40
    }


def test_a_floor_that_cannot_be_chosen_says_so(cli, tmp_path):
    path = write(tmp_path / "one.json", json.dumps({"7": "a barn was built"}))
    assert f"There is no {FLOOR}" in cli("score", path, "--references", path, "--floor").out


def test_published_scores_stand_only_beside_their_own_test_split(examples, tmp_path):
    ids = [str(n) for n in range(7970)]
    real = dataset_of(dict.fromkeys(ids, "x"), dict.fromkeys(ids, "test"), "CLEVR-Change", tmp_path)
    assert published_table(real, "test").rows[0].cells[0].value == 55.5
    assert published_table(real, "all") is None and published_table(replace(real, layout="table"), "test") is None
    assert published_table(examples, "test") is None


def test_the_real_spot_the_diff_has_published_scores(shared):
    assert "Spot-the-Diff" in published_table(open_dataset(shared / "captions/spot-the-diff"), "test").title


def test_a_csv_with_other_letters_has_the_mark_by_which_excel_knows_utf_8(cli, table, learnt_by_heart, tmp_path):
    path = learnt_by_heart.rename(tmp_path / "模型.json")
    text = cli("score", path, "--references", table, "--format", "csv").out
    assert (
        next(csv.DictReader(io.StringIO(text.encode().decode("utf-8-sig"))))["System"] == "模型" and text[0] == "\ufeff"
    )
    cli("report", "examples", "--predictions", write(tmp_path / "é.json", '{"7": "x"}'), "--out", tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().startswith(b"\xef\xbb\xbfTable,")


def test_report_and_predict_replace_only_their_own_output(cli, tmp_path):
    mine = write(tmp_path / "mine.csv", "id,caption\n7,the cube moved\n")
    notes = write(tmp_path / "notes.md", "mine")
    report = "report", "examples", "--predictions", mine, "--out"
    assert [cli(*report, out).status for out in (mine, notes, tmp_path / "t.md", tmp_path / "t.md")] == [2, 2, 0, 0]
    assert cli("predict", "examples", "--out", notes).status == 2
    assert mine.read_text().startswith("id,") and notes.read_text() == "mine"
