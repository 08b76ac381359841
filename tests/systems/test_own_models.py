"""Anyone's model as a system: a function, or a file of its results."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import write
from hypothesis import given
from hypothesis import strategies as st

import cortex
from cortex.data.inputs import InputPair
from cortex.data.predictions.files import read_predictions
from cortex.evaluation.compared import ComparedPair
from cortex.export.html.viewer import Viewer
from cortex.systems.adapters.prediction_file import PredictionFileSystem
from cortex.systems.runner import Runner


def with_map(grid):
    return lambda before, after: {"caption": "x", "maps": {"change": {"before": grid, "after": grid}}}


@pytest.mark.parametrize(
    "grid", [[[0, 1, 2]], np.array([[0.0, 1, 2]], np.float16), torch.arange(3.0, requires_grad=True)[None]]
)
def test_maps_may_be_lists_arrays_or_tensors(grid, pair):
    result = cortex.compare(pair.before, pair.after, {"mine": with_map(grid), "base": "dirl"}).to_dict()["systems"]
    assert result["mine"]["maps"]["change"]["after"] == [[0, 1, 2]] and list(result) == ["mine", "base"]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda a, b: 1 / 0, r"ZeroDivisionError: division by zero \(test_own_models.py, line"),
        (lambda a, b: exit(3), "SystemExit"),
        (lambda a, b: None, "got NoneType"),
        (lambda a, b: {"text": "x"}, r"got the keys \['text'\]"),
    ],
)
def test_a_failure_names_its_cause_and_leaves_the_others(function, cause, pair):
    with pytest.raises(cortex.CortexError, match=cause):
        cortex.compare(pair.before, pair.after, {"mine": function})
    result = cortex.compare(pair.before, pair.after, {"mine": function, "fine": lambda a, b: "x"})
    assert result.captions == {"fine": "x"} and list(result.to_dict()["errors"]) == ["mine"]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (with_map([[1, 2], [3]]), "maps.change.before has rows of unequal length"),
        (with_map([[float("nan")]]), "NaN"),
        (with_map("hot"), "other than numbers"),
        *(
            (with_map(np.ones(shape)), f"has the shape {shape}")
            for shape in [(196,), (1, 196), (196, 1), (1, 1, 197), (12, 196), (12, 14, 14), (14, 14, 3), (0, 0)]
        ),
        (lambda a, b: {"caption": "x", "maps": {"static": {"before": [[[1]]]}}}, "each of its 0 sentences"),
        (lambda a, b: {"caption": "x", "maps": {"words": {"after": np.ones((3, 4, 4))}}}, "each of its 1 word"),
        (lambda a, b: {"caption": "x", "maps": np.ones((4, 4))}, '"maps" is not of the form'),
    ],
)
def test_a_bad_map_is_named_and_never_costs_the_caption(function, cause, pair):
    result = cortex.compare(pair.before, pair.after, {"mine": function}).to_dict()
    assert result["systems"]["mine"] == {"caption": "x", "maps": {}} and cause in result["warnings"][0]


@pytest.mark.parametrize("shape", [(1, 1, 4, 6), (1, 4, 6), (4, 6, 1)])
@pytest.mark.parametrize("unit", [1, 4e-9, 1e30])
def test_a_map_keeps_its_form_under_axes_of_size_one_and_at_any_scale(shape, unit, pair):
    grid = unit * np.arange(24.0) / 23
    result = cortex.compare(pair.before, pair.after, {"mine": with_map(grid.reshape(shape))}).to_dict()
    np.testing.assert_allclose(result["systems"]["mine"]["maps"]["change"]["after"], grid.reshape(4, 6), rtol=1e-3)


def test_word_maps_come_from_a_function_and_back_from_its_file(examples, pair, tmp_path):
    grids = torch.eye(4).reshape(4, 1, 2, 2)
    grids[3] = torch.nan
    said = {"caption": "A well-lit  shed, built.", "maps": {"words": {"after": list(grids)}}}
    result = cortex.compare(pair.before, pair.after, {"mine": lambda a, b: said})
    assert result.warnings == ["maps.words.after[3] holds NaN or infinity, so it is left blank."]
    file = write(tmp_path / "run.json", [{"image_id": pair.id, **result.to_dict()["systems"]["mine"]}])
    system, inputs = PredictionFileSystem(read_predictions(file).match(examples)), InputPair.of(pair)
    viewer = Viewer.of(ComparedPair.of(inputs, Runner().outcomes({"run": system}, inputs)))
    steps = [(token.text, step) for token, step in viewer.words["run"] if token.text]
    assert steps == [("A", 0), ("well", 1), ("lit", 1), ("shed", 2), ("built", 3)]
    assert system.explain([inputs])[0].words[2].maps["after"].tolist() == [[0, 0], [1, 0]]


def test_a_function_cannot_spoil_the_images_for_the_next(pair):
    def vandal(before, after):
        before.paste(0, (0, 0, *before.size))
        return "x"

    systems = {"vandal": vandal, "witness": lambda before, _: str(before.getextrema()[0][1] > 0)}
    assert cortex.compare(pair.before, pair.after, systems).captions["witness"] == "True"


@pytest.mark.parametrize("spec", ["model.py:say", "model:say"])
def test_results_never_outlive_a_change_to_the_code(spec, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for word in ("one", "two"):  # of one length, and within one second
        write(tmp_path / "model.py", f"def say(before, after):\n    return '{word}'\n")
        assert cli("predict", "examples", "--system", spec, "--out", "out.json").status == 0
        assert {record["caption"] for record in json.loads((tmp_path / "out.json").read_text())} == {word}


@pytest.mark.parametrize(
    ("code", "name", "message"),
    [
        ("def f(:", "f", "SyntaxError"),
        ("import absent_package", "f", "absent_package"),
        ("", "f", "no function called f"),
    ],
)
def test_code_that_cannot_be_loaded_is_a_users_mistake(code, name, message, cli, pair, tmp_path):
    result = cli("compare", pair.before, pair.after, "--system", f"{write(tmp_path / 'm.py', code)}:{name}")
    assert result.status == 2 and message in result.err


def test_predicted_maps_come_back_and_a_damaged_one_costs_only_itself(cli, examples, tmp_path):
    pairs = examples.pairs[:3]
    table = write(tmp_path / "set.csv", "id,before,after\n" + "".join(f"{p.id},{p.before},{p.after}\n" for p in pairs))
    assert cli("predict", table, "--system", "cortex", "--maps", "--out", tmp_path / "out.json").status == 0
    records = json.loads((tmp_path / "out.json").read_text())
    records[1]["maps"]["change"]["after"][0][0] = float("nan")
    records[2]["maps"] = "none"
    file = PredictionFileSystem(read_predictions(write(tmp_path / "run.json", records)).match(examples))
    whole, holed, bare = file.explain(list(map(InputPair.of, pairs)))
    live = cortex.compare(pairs[0].before, pairs[0].after, "cortex").to_dict()["systems"]["cortex"]
    assert (whole.caption, whole.sentences) == (live["caption"], live["sentences"])
    np.testing.assert_allclose(whole.maps["static"]["after"], live["maps"]["static"]["after"], atol=2e-4)
    assert list(holed.maps["change"]) == ["before"] and "static" in holed.maps and "NaN" in holed.warnings[0]
    assert bare.caption == records[2]["caption"] and not bare.maps
    figure = "figure", "examples", "--predictions", tmp_path / "run.json", "--pair", 0, "--style", "itda"
    assert cli(*figure, "--out", tmp_path / "f.svg").status == 0 and "run" in (tmp_path / "f.svg").read_text()


LAYOUTS = [
    json.dumps,
    lambda records: json.dumps({"results": records}, indent=1),
    lambda records: "\ufeff" + json.dumps(records, indent=1),
    lambda records: "\r\n".join(map(json.dumps, records)),
    lambda records: "[" + ",\n".join(map(json.dumps, records)) + "]\n",
]


@given(st.lists(st.tuples(st.text('"maps:{}\\ ', max_size=12), st.booleans()), min_size=1), st.sampled_from(LAYOUTS))
def test_maps_are_set_aside_however_the_file_is_laid_out(tmp_path_factory, rows, layout):
    maps = [{"change": {"before": [[n, -np.inf]]}} if mapped else None for n, (_, mapped) in enumerate(rows)]
    records = [{"id": n, "caption": text, "maps": maps[n]} for n, (text, _) in enumerate(rows)]
    file = read_predictions(write(tmp_path_factory.getbasetemp() / "spans.json", layout(records)))
    assert [file.extras[str(n)]["maps"].read() if str(n) in file.extras else None for n in range(len(rows))] == maps


def test_a_python_that_transformers_does_not_support_is_named(cli, pair, monkeypatch):
    monkeypatch.setattr("cortex.encoders.hub.sys", SimpleNamespace(version_info=(3, 10)))
    assert "needs Python 3.11" in cli("compare", pair.before, pair.after, "--system", "vlm:me/it").err
