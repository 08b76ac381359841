"""Whose captions a prediction file holds, and of which dataset."""

import json
from pathlib import Path
from random import Random

import pytest
from conftest import write

from cortex.data.layouts.folders import open_references
from cortex.data.predictions.files import PredictionFile, read_all_predictions, read_predictions
from cortex.errors import CortexError

TWO_MODELS = "id,model,caption\n7,baseline,a b\n8,baseline,c d\n7,ours,e f\n8,ours,g h\n"


def file_of(captions):
    return PredictionFile("mine", Path("mine.json"), list(captions.items()))


def test_each_system_of_a_file_has_its_own_name(tmp_path):
    first, second = (write(tmp_path / name, TWO_MODELS) for name in ("a.csv", "b.csv"))
    found = {file.name: file.entries for file in read_all_predictions([first])}
    assert found == {"baseline": [("7", "a b"), ("8", "c d")], "ours": [("7", "e f"), ("8", "g h")]}
    assert [file.name for file in read_all_predictions([first, f"{second}#ours"])] == ["baseline", "a/ours", "b/ours"]
    seeds = write(tmp_path / "c.csv", "id,model,seed,caption\n7,x,0,a b\n7,x,1,a b\n7,y,0,a b\n")
    assert [file.name for file in read_all_predictions([seeds])] == ["x 0", "x 1", "y 0"]


def test_a_group_never_pools_the_systems_of_a_file(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("cortex.evaluation.metrics.java.has_java", lambda: False)
    for name in ("seed0.csv", "seed1.csv"):
        write(tmp_path / name, TWO_MODELS)
    flags = "--references", "examples", "--json"
    assert "holds several systems (baseline, ours)" in cli("score", "--group", f"g={tmp_path}/seed*", *flags).err
    assert cli("score", "--group", f"g={tmp_path}/seed*#ours", *flags).json()["g"]["runs"] == 2


def test_duplicates_are_refused_where_they_differ(examples, tmp_path):
    lines = [{"id": 7, "caption": "the cube moved"}, {"id": "000007.png", "caption": "the cube  moved"}]
    path = write(tmp_path / "p.jsonl", "\n".join(map(json.dumps, lines)))
    assert read_predictions(path).match(examples).captions == {"000007.png": "the cube moved"}
    write(path, path.read_text() + '\n{"id": 7, "caption": "no change"}')
    with pytest.raises(CortexError, match=r"000007.png.*'the cube moved' and 'no change'"):
        read_predictions(path).match(examples)


def test_of_a_list_of_captions_the_first_is_scored(tmp_path):
    file = read_predictions(write(tmp_path / "p.json", '{"7": ["best guess", "second guess"]}'))
    assert file.entries == [("7", "best guess")] and "its first is scored" in file.notes[0]


def test_free_words_about_other_scenes_are_refused(examples):
    lacking = {}
    for pair in examples.pairs[:12]:
        graph = examples.scene(pair).graph
        present = {item.color for item in graph.before.objects + graph.after.objects if item.shape == "cube"}
        color = min({"red", "blue", "green", "brown", "purple", "cyan"} - present)
        lacking[pair.id] = f"Apparently the {color} cube went away, in picture {pair.id}."
    with pytest.raises(CortexError, match=r"another dataset than examples: 12 of the 12 .*000000.png has no \w+ cube"):
        file_of(lacking).match_some(examples)


@pytest.mark.parametrize("pairs", [4, 12, 60, 120])
@pytest.mark.parametrize("model", ["right", "wordy", "shuffled", "constant", "empty", "gibberish", "another subject"])
def test_right_files_and_weak_models_are_never_refused(examples, model, pairs):
    random = Random(pairs)
    say = {
        "right": lambda pair: pair.references[0],
        "wordy": lambda pair: f"It seems that {pair.references[0]}.",
        "shuffled": lambda _: random.choice(examples.pairs).references[0],
        "constant": lambda _: "Perhaps the small red cube vanished.",
        "empty": lambda _: "",
        "gibberish": lambda _: "".join(random.choices("abc ", k=20)),
        "another subject": lambda _: f"{random.randrange(99)} cars left the lot",
    }[model]
    assert len(file_of({pair.id: say(pair) for pair in examples.pairs[:pairs]}).match_some(examples).captions) == pairs


def test_a_clevr_model_may_caption_all_of_another_dataset(examples, tmp_path):
    photos = open_references(write(tmp_path / "r.json", {f"p{n}": [f"{n} cars left"] for n in range(10)}))
    said = {f"p{n}": pair.references[0] for n, pair in enumerate(examples.pairs[::2])}
    assert len(file_of(said).match_some(photos).captions) == 10


def test_a_clevr_dataset_without_references_refuses_only_a_file_with_every_sign(tmp_path):
    write(tmp_path / "split.json", {"train": list(range(80)), "test": list(range(80, 100))})
    dataset, scattered = open_references(tmp_path), range(1, 100, 5)
    cars = {str(n): f"{n} cars left" for n in scattered}
    with pytest.raises(CortexError, match=r"another dataset.*ignore the splits"):
        file_of(cars | {"100": "a van left"}).match_some(dataset)
    cubes = {str(n): f"the red cube moved {n} steps" for n in [*scattered, 100]}
    one_split = {str(n): f"{n} cars left" for n in [*range(80, 88), 100]}
    assert [len(file_of(said).match_some(dataset).captions) for said in (cars, cubes, one_split)] == [20, 20, 8]


def test_the_real_files_fit_their_own_datasets_only(shared, examples):
    folder = shared / "captions"
    datasets = {
        "examples": examples,
        "clevr-change": open_references(shared / "clevr-change"),
        "spot-the-diff": open_references(folder / "spot-the-diff"),
        "levir-cc": open_references(folder / "levir-cc/LevirCCcaptions.json"),
    }
    for path in [*folder.glob("*/predictions/*"), folder / "clevr-change/predictions"]:
        file = read_predictions(path)
        for name, dataset in datasets.items():
            if name == path.relative_to(folder).parts[0]:
                assert not file.match_some(dataset).unmatched
            else:
                with pytest.raises(CortexError, match=r"another dataset|none of its ids"):
                    file.match_some(dataset)
