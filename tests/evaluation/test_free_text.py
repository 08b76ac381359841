"""The free-text judge, findings, groups of runs, and their tables."""

import json
import statistics
from pathlib import Path
from random import Random

import pytest
from conftest import write
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.free_text_answers import Answer, answers
from cortex.data.dataset import Dataset, Pair
from cortex.data.layouts.folders import open_dataset
from cortex.data.predictions.files import Predictions, read_predictions
from cortex.evaluation.judges.free_text.reading import read
from cortex.evaluation.judges.judging import Truth, words_of
from cortex.evaluation.results import Results
from cortex.export.overview import Overview


def judged(caption, *references, change_type=None):
    pair = Pair("1", references=references, change_type=change_type)
    return Truth.of(Dataset("set", "table", Path(), [pair]), pair).judge(caption)


@pytest.mark.parametrize(
    ("sentence", "claims"),
    [
        ("There are fewer people by the red car", "person drop"),
        ("a man is on the path in the first picture only", "person drop"),
        ("the lorry beside the gate is no longer there", "vehicle drop"),
        ("a cyclist is at the kerb who was not there before", "person add"),
        ("the taxi is missing in the first photo", "vehicle add"),
        ("the light blue van has dissapeard", "vehicle drop"),
        ("five people in the first image and only one in the second", "person drop"),
        ("the woman by the bus has moved, and a jeep has arrived", "person move, vehicle add"),
        ("the orchard is replaced by two villas and a lane", "building add, road add"),
        ("a street with cottages was built near the pond", "road add, building add"),
        ("the umbrella near the man is gone", "umbrella drop"),
        ("the car has not moved", ""),
        ("12", ""),
    ],
)
def test_claims(sentence, claims):
    assert ", ".join(f"{claim.thing} {claim.kinds[0]}" for claim in read(sentence).main_claims) == claims


@pytest.mark.parametrize(
    ("caption", "verdict"),
    [
        ("a pedestrian has left", "correct"),
        ("a man has appeared", "wrong_type"),
        ("the car is gone", "unsupported"),
        ("the man is gone and a truck has appeared", "unsupported"),
        ("the two scenes seem identical", "missed"),
        ("hmm", "unparsed"),
    ],
)
def test_verdicts(caption, verdict):
    assert judged(caption, "a shed has been built", "there are fewer people by the red car").verdict == verdict


def test_the_words_are_marked_and_the_deciding_reference_is_named():
    judgement = judged("a man has appeared", "a shed has been built", "the boy is gone")
    assert judgement.decided_by == "the boy is gone"
    assert {cue.span: cue.right for cue in judgement.cues} == {(1, 2): True, (3, 4): False}
    assert judged("a road is built", "almost nothing has changed").verdict == "hallucinated"
    assert judged("no change has occurred", "?!", change_type="change").verdict == "missed"


def test_wordy_answers():
    samples = map(json.loads, (Path(__file__).parents[1] / "cases/verdicts.jsonl").read_text().splitlines())
    given = [Answer("", s["kind"], s["judge"], tuple(s["references"]), s["caption"], s["verdict"]) for s in samples]
    given += [answer for answer in answers() if answer.part == "tuning"]
    assert {answer.caption for answer in given if answer.verdict != answer.due} == {
        "The lot has been surfaced with asphalt and marked for parking.",
        "The site has been built up with new blocks.",
    }


def test_the_order_of_the_references_changes_nothing():
    for answer in answers():
        if len(answer.references) > 2:
            assert judged(answer.caption, *answer.references) == judged(answer.caption, *answer.references[::-1])


def test_a_wrong_color_and_a_wrong_place_are_marked_in_markdown():
    caption = "## Changes\n1. **Cars**: the blue van on the right is gone"
    judgement = judged(caption, "the red van on the left has left")
    words = [word[0] for word in words_of(caption)]
    assert [words[cue.span[0]] for cue in judgement.cues if cue.right is False] == ["blue", "right"]
    assert judgement.reasons == ["A reference says that it is red.", "A reference gives the place as left."]


WORDS = """the a car man is not no gone before after in first picture and but by of replaced fewer 2 six , . that with
    same except it red to from changed now area developed previously where has new left : - else was only give"""


@given(st.text(max_size=40) | st.lists(st.sampled_from(WORDS.split()), max_size=14).map(" ".join))
def test_any_text_is_read_within_its_own_words_and_agrees_with_itself(text):
    reading = read(text)
    assert all(0 <= start <= end <= len(words_of(text)) for claim in reading.claims for start, end in claim[2:4])
    assert judged(text, text).verdict == ("correct" if words_of(text) else "unparsed")


def test_the_findings_on_the_real_runs(shared):
    dataset = open_dataset(shared / "captions/spot-the-diff")
    files = sorted((shared / "captions/spot-the-diff/predictions").iterdir())
    overview = Overview(Results(dataset, dataset.in_split("test"), [read_predictions(f).match(dataset) for f in files]))
    text = "\n".join(finding.text for finding in overview.findings.items)
    assert "only 19 distinct captions" in text and "speaks of a vehicle too seldom" in text
    assert "ddla_rerun_predfile is not ahead of one constant caption" in text
    assert "there is a person in the parking lot" in overview.scoring.floor_notes[0]  # chosen on the other splits
    assert {"type", "thing"} <= set(overview.results.known_facets)
    assert all(
        finding.ids and overview.findings.subsets[finding.key][1] == finding.ids for finding in overview.findings.items
    )


def test_a_planted_weakness_is_found_and_noise_is_not(examples):
    def slices(wrong):
        said = {p.id: "the red cube is missing" if wrong(p) else p.references[0] for p in examples.pairs}
        findings = Overview(Results(examples, examples.pairs, [Predictions("a", said)])).findings.items
        return [finding for finding in findings if finding.key.startswith("slice")]

    assert len(slices(lambda pair: pair.change_type == "move")[0].ids) == 12
    assert not [found for seed in range(5) for found in slices(lambda pair: Random(f"{seed}{pair.id}").random() < 0.3)]  # noqa: B023


def test_groups_count_the_variation_between_seeds(cli, examples, tmp_path):
    for name, shares in {"a_b": (0.95, 0.9, 0.2), "base": (0.5, 0.5, 0.5)}.items():
        for seed, share in enumerate(shares):
            dice = Random(seed)
            said = {p.id: p.references[0] if dice.random() < share else "a dog" for p in examples.pairs}
            write(tmp_path / f"{name}-{seed}.json", said)
    score = "score", "--references", "examples", "--metrics", "rouge"
    groups = "--group", f"a_b={tmp_path}/a_b-*.json", "--group", f"base={tmp_path}/base-*.json"
    alone = [entry["ROUGE-L"] for entry in cli(*score, *sorted(tmp_path.glob("a_b*")), "--json").json().values()]
    found = cli(*score, *groups, "--json").json()["a_b"]
    assert (found["runs"], found["ROUGE-L"], found["sd"]["ROUGE-L"]) == pytest.approx(
        (3, statistics.mean(alone), statistics.stdev(alone))
    )
    gap = found["differences"]["base"]["ROUGE-L"]
    assert gap["value"] > 10 and gap["low"] < 0, "over pairs alone, this lead would be clear"
    assert "no file matches" in cli(*score, "--group", "x=nowhere*").err
