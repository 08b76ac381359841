"""A caption is confirmed only where the judge checked all that it says."""

from collections import Counter
from pathlib import Path

import pytest
from conftest import write

from benchmarks.relations import outcomes
from cortex.data.dataset import Dataset, Pair
from cortex.evaluation.judges.control import shuffled_captions
from cortex.evaluation.judges.judging import Override, Truth

pytestmark = pytest.mark.usefixtures("own_home")


def judged(caption, *references):
    pair = Pair("1", references=references)
    return Truth.of(Dataset("set", "table", Path(), [pair]), pair).judge(caption)


@pytest.mark.parametrize(
    ("reference", "same", "other"),
    [
        ("Move the fork to the left of the tape", "the fork is now left of the tape", "move the fork left of the fork"),
        ("Move the hat on the stool", "the hat was moved onto the stool", "move the hat under the stool"),
        ("Put the pear in the bowl", "a pear was added inside the bowl", "put the pear next to the bowl"),
        ("the car moved to the left", "the car moved left", "the car moved up"),
        ("the man moved closer to the van", "the man moved toward the van", "the man moved away from the van"),
        ("the cup moved from the desk to the shelf", "the cup moved to the shelf", "the cup moved to the desk"),
        ("a lamp appeared left of the sofa", "a lamp was added by the couch", "a lamp appeared behind the sofa"),
        ("a vase appeared next to the lamp", "a vase was added near the lamp", "a vase appeared next to the sofa"),
        ("the man by the red car is gone", "the man near the car is gone", "the man by the blue car is gone"),
        ("the red cube moved to the left", "the red block shifted to the left", "the red cube moved to the right"),
        ("the cube moved behind the red ball", "the cube was moved behind the ball", "the cube moved left of the ball"),
    ],
)
def test_another_direction_destination_or_landmark_is_wrong(reference, same, other):
    assert judged(same, reference).confirmed
    assert judged(other, reference).verdict == "wrong_relation"


@pytest.mark.parametrize(
    ("reference", "caption", "unchecked"),
    [
        ("the man is gone", "The tall man is gone, and the moon exploded.", "tall moon exploded"),
        ("a house was built", "Three houses were built by the lake", "Three by the lake"),
        ("an animal has appeared", "a dog has appeared", "dog"),
        ("the car is different", "the car has moved", "moved"),
        ("a pool is built behind the house", "a pool was built in the yard", "in the yard"),
        ("the red cube is missing", "the large red cube behind the ball is gone", "large behind the ball"),
        ("the red cube moved", "the red cube moved to the left", "left"),
        ("the red cube moved", "In the second image the red cube has moved, as if kicked.", "kicked"),
        ("the chair was removed", "The only difference between the two images is that the chair is gone.", ""),
        ("there is no difference", "No buildings or roads were added.", ""),
    ],
)
def test_words_that_no_reference_supports_are_unchecked(reference, caption, unchecked):
    judgement = judged(caption, reference)
    assert (judgement.verdict, " ".join(judgement.unchecked)) == ("correct", unchecked)
    assert judgement.confirmed == (not unchecked) and judgement.overruled(Override("correct")).confirmed


def test_a_count_is_not_confirmed_by_a_reference_about_another_thing():
    assert judged("two cars are gone", "a car is gone", "two people appeared").unchecked == ("two",)


def test_an_exception_to_sameness_is_a_change_and_the_opposite_reference_decides():
    assert judged("no change", "the images are identical outside of a bin that has moved").verdict == "missed"
    judgement = judged("there are more people", "a man has moved", "there are less people now")
    assert judgement.decided_by == "there are less people now"


def test_real_relations_are_confirmed_and_reversed_ones_are_wrong(shared):
    assert Counter(outcomes(shared, "as a statement")) == Counter(outcomes(shared, "unaltered")) == {"correct": 50}
    for alteration in ("reversed", "every other relation", "another landmark"):
        assert set(outcomes(shared, alteration)) == {"wrong_relation"}


def test_errors_counts_the_test_split_apart_and_beside_the_shuffled_control(cli, tmp_path):
    rows = "id,split,caption\n1,test,a car is gone\n2,test,a man appeared\n3,train,a tree is gone\n"
    said = {"1": "a red car is gone", "2": "a man has appeared", "3": "a tree is gone"}
    command = "errors", write(tmp_path / "said.json", said), "--references", write(tmp_path / "set.csv", rows)
    found = cli(*command, "--json").json()
    assert {key: pair.get("unchecked") for key, pair in found["pairs"].items()} == {"1": ["red"], "2": None}
    assert (found["split"], found["counts"]["correct"], found["confirmed"]) == ("test", 2, 1)
    assert found["shuffled"]["counts"]["unsupported"] == 2
    title, *lines = cli(*command).out.splitlines()
    assert "test split, 2 pairs" in title
    assert [line.split()[-2:] for line in lines if line.startswith(("partly", "correct"))] == [["50.0%", "0.0%"]] * 2
    assert len(cli(*command, "--split", "all", "--json").json()["pairs"]) == 3


def test_clevr_has_no_shuffled_control(examples):
    assert shuffled_captions(examples, {pair.id: pair.references[0] for pair in examples.pairs}) == {}
