"""Files as the field writes them. Each folder of cases/ holds a command, and what it must give."""

import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from conftest import write

import cortex
from cortex.data.images.loading import load_image
from cortex.data.inputs import InputPair
from cortex.data.layouts.folders import open_dataset

CASES = Path(__file__).parents[1] / "cases"
USUAL, ONE_REFERENCE, CHINESE = (4, 74.43, 87.94, 424.16), (4, 70.44, 87.94, 728.36), (3, 74.43, 80.26, 453.51)
CANAL = (4, 79.30, 89.25, 412.07)
# Pairs, BLEU-4, ROUGE-L and CIDEr, and what the user must be told.
SCORED = {
    "chinese-unsegmented": (CHINESE, "split by character"),
    "cider-no-corpus": ((1, 100, 100, None), "one pair is no corpus"),
    "coco-file-name": (USUAL, ""),
    "empty-reference": ((2, 100, 100, None), ""),
    "finetune-output": (ONE_REFERENCE, "read from 'predict'"),
    "gbk-csv": (CHINESE, ""),
    "image-name-column": (USUAL, "read from 'prediction', not from 'captions'"),
    "karpathy-imgid": (USUAL, ""),
    "levir-layout-other-name": (USUAL, ""),
    "list-in-cell": (USUAL, ""),
    "llava-answers": (USUAL, ""),
    "lmms-eval-samples": (USUAL, ""),
    "milebench-pred": ((4, 72.70, 89.25, 754.66), ""),
    "one-text-file-a-pair": (CANAL, "without the suffix '_cap'"),
    "parquet": (USUAL, ""),
    "plain-lines": (ONE_REFERENCE, "matched by row number"),
    "pre-post-columns": (ONE_REFERENCE, ""),
    "prefixed-ids": (CANAL, "without the prefix 'demo-cc_'"),
    "row-number-collision": (USUAL, "exactly 0 to 3"),
    "row-number-ids": (USUAL, "of the test split"),
    "special-tokens": (USUAL, "markers such as <start> were removed"),
    "split-first-layout": (USUAL, ""),
    "think-block": (USUAL, "reasoning blocks were removed"),
    "wrong-column": (USUAL, "read from 'generated_caption'"),
}
# Exit status, and what stdout and stderr must hold between them.
TOLD = {
    "figure-text": (0, "left out of the figure"),
    "half-emoji": (0, "Wrote report.html"),
    "hf-imagefolder": (0, "Wrote 4 captions"),
    "internvl2-hint": (2, "OpenGVLab/InternVL3-8B-hf"),
    "tsv-quote": (2, "the quote that opens on line 2"),
    "tiff-16bit-dark": (0, "stretched from"),
    "tiff-float-negative": (0, "stretched from -2"),
    "tiff-multiband": (0, "has 13 bands; bands 4, 3, 2"),
}


@pytest.fixture
def case(cli, tmp_path, monkeypatch):
    def run(name, *more):
        monkeypatch.chdir(shutil.copytree(CASES / name, tmp_path / name))
        words = shlex.split(Path("cmd").read_text().split("<")[0])
        return cli(*words[words.index("cortex") + 1 :], *more)

    return run


@pytest.mark.parametrize("name", SCORED)
def test_scores(name, case, monkeypatch):
    if name not in ("chinese-unsegmented", "coco-file-name"):
        monkeypatch.setattr(
            "cortex.evaluation.metrics.java.has_java", lambda: False
        )  # starting Java takes most of the time
    result, (figures, note) = case(name, "--json"), SCORED[name]
    assert result.status == 0 and note in result.err, result.err
    (entry,) = result.json().values()
    assert tuple(entry.get(key) for key in ("pairs", "BLEU-4", "ROUGE-L", "CIDEr")) == pytest.approx(figures, abs=0.01)


@pytest.mark.parametrize("name", TOLD)
def test_messages(name, case):
    result = case(name)
    assert result.status == TOLD[name][0] and TOLD[name][1] in result.out + result.err, result.err


def test_each_system_of_one_table_can_be_named(cli, monkeypatch):
    monkeypatch.setattr("cortex.evaluation.metrics.java.has_java", lambda: False)
    monkeypatch.chdir(CASES / "several-models-one-table")
    flags = "--references", "refs.json", "--metrics", "cider", "--json"
    for files in (["scores.csv"], ["scores.csv#alpha", "scores.csv#beta"]):
        scores = cli("score", *files, *flags).json()
        assert [scores[name]["CIDEr"] for name in ("alpha", "beta")] == pytest.approx([7.31, 412.07], abs=0.01)
    assert "It has: alpha, beta" in cli("score", "scores.csv#gamma", *flags).err


def test_changeflag_says_which_pairs_changed(case):
    counts = case("levir-missed", "--json").json()["counts"]
    assert {verdict: n for verdict, n in counts.items() if n} == {"missed": 3, "hallucinated": 1, "correct": 1}


def test_a_split_first_layout_takes_the_photographs():
    assert all("rgb" in path for pair in open_dataset(CASES / "split-first-layout/data").pairs for path in pair[1:3])


@pytest.mark.parametrize("path", sorted(CASES.glob("tiff-*/*.tif")), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_deep_tiff_shows_its_ramp(path):
    profile = np.asarray(load_image(path).image).mean((0, 2))
    assert profile[-1] > 128 > 2 * profile[0] and (np.diff(profile) >= 0).all()


def test_planar_and_interleaved_are_the_same_picture():
    planar, interleaved = (load_image(CASES / "tiff-planar-16bit" / n).image for n in ("scene.tif", "interleaved.tif"))
    assert planar.tobytes() == interleaved.tobytes()


def test_both_images_of_a_pair_get_the_same_stretch(tmp_path):
    before = np.tile(np.linspace(300, 1500, 64), (64, 1)).astype(np.uint16)
    after = before.copy()
    after[:16] = 3000
    for name, values in (("a.tif", before), ("b.tif", after)):
        tifffile.imwrite(tmp_path / name, values, compression="lzw")
    first, second = (np.asarray(one.image) for one in InputPair.checked(tmp_path / "a.tif", tmp_path / "b.tif").images)
    assert (first[16:] == second[16:]).all() and first.max() < 128 < second.max()
    assert (
        "the same for both images" in cortex.compare(tmp_path / "a.tif", tmp_path / "b.tif", lambda *_: "x").warnings[0]
    )


REFERENCES = {"a.png": ["the shed is gone"], "b.png": ["a road was built"]}


@pytest.mark.parametrize(
    "rows",
    [
        [{"sample_id": "a", "gt_caption": "x y", "model_output": "the shed is gone", "prompt": "what changed?"}],
        [{"img_path": "test/A/a.png", "answer": "x y", "response": "<answer>the shed is gone</answer><|im_end|>"}],
        [{"pair_name": "a.png", "label": "x y", "generated_text": "hmm</think> the shed is gone"}],
        {"a": {"caption": "the shed is gone", "score": 0.3}},
    ],
)
def test_columns_are_found_by_the_words_in_their_names(rows, cli, tmp_path):
    files = write(tmp_path / "p.json", rows), "--references", write(tmp_path / "r.json", REFERENCES)
    assert [entry["caption"] for entry in cli("errors", *files, "--json").json()["pairs"].values()] == [
        "the shed is gone"
    ]


def test_when_unsure_it_names_the_candidates_and_takes_a_choice(cli, tmp_path):
    rows = [{"which": "a", "greedy_output": "the shed is gone", "beam_output": "a shed has appeared"}]
    files = write(tmp_path / "p.json", rows), "--references", write(tmp_path / "r.json", REFERENCES)
    assert "'greedy_output' or 'beam_output'. Say which with --caption-field" in cli("errors", *files).err
    assert "no column 'nope'" in cli("errors", *files, "--caption-field", "nope").err
    assert "row number only" in cli("errors", *files, "--caption-field", "beam_output").err
    chosen = cli("errors", *files, "--caption-field", "beam_output", "--id-field", "which", "--json")
    assert chosen.json()["pairs"]["a"]["verdict"] == "wrong_type"


def test_row_numbers_are_not_matched_by_chance(cli, tmp_path):
    references = write(tmp_path / "r.json", {f"{n}.png": ["a car is gone"] for n in (1, 2, 5, 7, 9)})
    result = cli("errors", write(tmp_path / "p.json", dict.fromkeys("012", "x")), "--references", references)
    assert result.status == 2 and "row number" in result.err


@pytest.mark.parametrize(
    "content",
    [
        "id,caption\na,the café is gone\nb,x".encode() + b"\x92\n",
        "id,caption\na,the cafe\u0301 is gone\n".encode(),
        "id,caption\na,the café is gone\n".encode("cp1252"),
    ],
)
def test_accents_survive_a_stray_byte_and_either_composition(content, cli, tmp_path):
    files = write(tmp_path / "p.csv", content), "--references", write(tmp_path / "r.json", json.dumps(REFERENCES))
    assert cli("errors", *files, "--json").json()["pairs"]["a"]["caption"] == "the café is gone"
