import csv
import io
import json
import os
import shlex
from pathlib import Path
from random import Random

import numpy as np
import pytest
from conftest import write
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from cortex.evaluation.metrics import java as java_tools
from cortex.evaluation.metrics import tokens
from cortex.evaluation.metrics.bootstrap import ScoredRun, paired_difference
from cortex.evaluation.metrics.corpus import Corpus, Tokenizer
from cortex.evaluation.metrics.registry import METRICS, QUICK, Metric, metrics_named, with_count
from cortex.evaluation.metrics.significance import Estimate, wilson

CASES = Path(__file__).parents[1] / "cases"
REFERENCE_FILES = (
    "references/ddla_rerun_gtfile.json",
    "annotations/test.json",
    "references/clip4idc/spot_total_change_captions_reformat.json",
    "references/finer-mllm/spot_test_change_captions_reformat.json",
    "predictions/trans_gru_generate_result.txt",
)


@pytest.fixture(scope="module")
def references(examples):
    return {pair.id: list(pair.references) for pair in examples.pairs}


def guesses(examples, accuracy):
    random = Random(accuracy)
    return {
        p.id: random.choice((p if random.random() < accuracy else random.choice(examples.pairs)).references)
        for p in examples.pairs
    }


def scored(captions, references, metrics, tokenizer=None):
    return ScoredRun.of(Corpus(captions, references, tokenizer), metrics)


def by_pair(run, metric):
    return list(run.per_pair(metric).values())


@pytest.fixture
def no_java(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(java_tools.Meteor, "_process", None)


def test_corpus_pairs_and_slices_equal_pycocoevalcap(examples, references):
    said = guesses(examples, 0.5) | {"000000.png": ""}
    bleus = metrics_named("bleu")
    whole = scored(said, references, [*bleus, *QUICK])
    half = set(whole.ids[::2])
    for run in (whole, whole.on(half, alone=True)):
        wanted, got = {i: references[i] for i in run.ids}, {i: [said[i]] for i in run.ids}
        bleu, each = Bleu(4).compute_score(wanted, got, verbose=0)
        assert list(map(run.score, bleus)) == pytest.approx(100 * np.array(bleu))
        assert by_pair(run, "BLEU-4") == pytest.approx(100 * np.array(each[3]))
        assert run.score("ROUGE-L") == pytest.approx(100 * Rouge().compute_score(wanted, got)[0])
        assert by_pair(run, "CIDEr") == pytest.approx(100 * Cider().compute_score(wanted, got)[1])
    assert whole.on(half).score("CIDEr") == pytest.approx(np.mean(by_pair(whole, "CIDEr")[::2]))
    assert whole.on(half).score("CIDEr") != pytest.approx(whole.on(half, alone=True).score("CIDEr"))
    assert whole.on(set()).score("CIDEr") is None


def test_meteor_equals_its_own_evaluation_under_a_decimal_comma(java, examples, references, monkeypatch):
    java_tools.Meteor.stop()
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    scores = scored(guesses(examples, 0.5), references, ["METEOR"], Tokenizer(use_java=True))
    counts = java_tools.Meteor.statistics(scores.corpus.candidates, scores.corpus.references)
    process = java_tools.Meteor._started()
    print("EVAL ||| " + " ||| ".join(" ".join(map(str, row)) for row in counts), file=process.stdin, flush=True)
    *each, corpus = (100 * float(process.stdout.readline()) for _ in range(len(counts) + 1))
    assert by_pair(scores, "METEOR") == pytest.approx(each)
    assert scores.score("METEOR") == pytest.approx(corpus)


def test_line_breaks_and_bars_shift_nothing(java):
    odd = {
        str(n): f"red{gap}cube number {n} moved"
        for n, gap in enumerate(["\r", "\v", "\f", "\u2028", "\u2029", "\n", "\x85", " ||| "])
    }
    scores = scored(odd, {key: [caption] for key, caption in odd.items()}, ["METEOR"], Tokenizer(use_java=True))
    assert scores.corpus.candidates == [f"red cube number {n} moved" for n in range(8)]
    assert by_pair(scores, "METEOR") == pytest.approx([100] * 8)


def test_nothing_is_written_into_the_installed_package(java):
    def listing():
        return {folder: os.stat(folder).st_mtime_ns for folder, _, _ in os.walk(java_tools.JARS)}

    before = listing()
    scored({"1": "A cube."}, {"1": ["a cube"]}, ["METEOR", "SPICE"], tokenizer := Tokenizer(use_java=True))
    assert tokenizer.name == "java" and listing() == before


def test_the_python_tokenizer_agrees_with_javas(java):
    captions = [
        "The man's car isn't there; it cannot be.",
        'A "red" left-hand cube (3.5 m), and/or 1,000 balls...',
        "<UNK> café!",
    ]
    assert tokens.tokenize(captions) == java_tools.tokenize(captions)


@pytest.mark.parametrize("with_java", [True, False])
def test_the_real_runs_get_their_expected_scores(with_java, shared, cli, request):
    request.getfixturevalue("java" if with_java else "no_java")
    folder = shared / "captions"
    for run in json.loads((folder / "expected-scores.json").read_text()):
        for references in REFERENCE_FILES[: 1 if with_java else None]:
            result = cli(
                "score", folder / run["predictions"], "--references", folder / "spot-the-diff" / references, "--json"
            )
            (found,) = result.json().values()
            assert found["pairs"] == run["pairs"]
            for metric, expected in run["scores"].items():
                assert found[metric] == (pytest.approx(expected, abs=0.01) if with_java or metric != "METEOR" else None)


def test_metrics_that_cannot_run_fail_alone_and_say_what_to_install(cli, examples, tmp_path, no_java):
    path = write(tmp_path / "mine.json", guesses(examples, 0.5))
    result = cli("score", path, "--references", "examples", "--metrics", "bleu,meteor,spice", "--json")
    found = result.json()["mine"]
    assert (found["METEOR"], found["SPICE"]) == (None, None) and found["BLEU-4"] > 0
    assert "METEOR needs Java" in result.err and "default-jre-headless" in result.err


def test_a_java_that_does_not_run_counts_as_absent(tmp_path, monkeypatch, no_java):
    write(tmp_path / "java", "#!/bin/sh\necho 'Unable to locate a Java Runtime.' >&2\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    scores = scored({"1": "a cube"}, {"1": ["a cube"]}, ["METEOR"], tokenizer := Tokenizer(use_java=True))
    assert tokenizer.name == "python" and "METEOR needs Java" in scores.unavailable["METEOR"]


def test_cider_is_not_a_number_where_all_pairs_have_the_same_references():
    said = dict.fromkeys("123", "there is no change")
    scores = scored(said, dict.fromkeys(said, ("there is no change",)), ["CIDEr"])
    assert scores.score("CIDEr") is None and "the same references" in scores.unavailable["CIDEr"]


@pytest.mark.parametrize(
    ("name", "figures", "note"),
    [
        ("bleu-1-to-3", {"BLEU-1": 92.59, "BLEU-2": 89.73, "BLEU-3": 84.03, "BLEU-4": 79.30}, ""),
        ("cider-d-name", {"CIDEr": 412.07}, "CIDEr is CIDEr-D"),
        ("control-characters", {"ROUGE-L": 0}, "4 of 4 captions hold no word"),
        ("no-changeflag", {"CIDEr": 412.07}, "semantic change"),
        ("one-runaway-answer", {"BLEU-4": 3.06, "ROUGE-L": 70.18, "CIDEr": 321.90}, ""),
    ],
)
def test_cases(cli, monkeypatch, no_java, name, figures, note):
    monkeypatch.chdir(CASES / name)
    command = shlex.split(Path("cmd").read_text())[1:]
    (found,) = cli(*command, "--json").json().values()
    assert {metric: found[metric] for metric in figures} == pytest.approx(figures, abs=0.01)
    table = cli(*command)
    assert note in table.out + table.err


def test_an_endless_caption_is_cut_and_named():
    scores = Corpus({"7": "and so on " * 5000}, {"7": ["a cube"]})
    assert scores.warnings == ["Only the first 10,000 characters of 1 caption are scored: 7."]


def test_similarity_is_the_cosine_with_the_closest_reference(tmp_path, monkeypatch):
    from tiny_models import save_text_model

    save_text_model(tmp_path, ["a", "cube", "ball", "moved"], pooling={"pooling_mode_mean_tokens": True})
    monkeypatch.setattr("cortex.encoders.text_encoders.MINI_LM", str(tmp_path))

    def similarity(*references):
        return scored({"1": "a cube"}, {"1": references}, ["Similarity"]).score("Similarity")

    assert similarity("a ball", "a cube") == pytest.approx(100, abs=0.001) and similarity("a ball") < 99
    assert similarity("a ball", "moved " * 30) == pytest.approx(similarity("a ball"), abs=0.001), "padding is masked"


@pytest.mark.download
def test_the_real_embedding_puts_a_paraphrase_above_shared_words():
    said = {"1": "an automobile departed", "2": "the soup is gone"}
    scores = scored(said, dict.fromkeys(said, ("the car is gone",)), ["Similarity"])
    paraphrase, other = by_pair(scores, "Similarity")
    assert paraphrase > other


def test_spice_failing_in_java_fails_alone(java, tmp_path, monkeypatch):
    write(tmp_path / "spice/lib/stanford-corenlp-3.6.0-models.jar", b"")
    monkeypatch.setattr(java_tools, "JARS", tmp_path)
    monkeypatch.setattr(java_tools, "version", lambda: 'openjdk version "17.0.1"')
    assert "this is Java 17" in scored({"1": "a"}, {"1": ["a"]}, ["SPICE"]).unavailable["SPICE"]
    monkeypatch.setattr(java_tools, "version", lambda: 'java version "1.8.0"')
    scores = scored({"1": "a cube"}, {"1": ["a cube"]}, ["SPICE", "ROUGE-L"])
    assert "SPICE failed in Java" in scores.unavailable["SPICE"] and scores.score("ROUGE-L") == pytest.approx(100)


def test_slices_have_counts_and_an_empty_one_is_not_a_number(cli, examples, tmp_path, no_java):
    said = {i: caption for i, caption in guesses(examples, 0.9).items() if examples.by_id[i].change_type != "move"}
    slices = cli("score", write(tmp_path / "a.json", said), "--references", "examples", "--json").json()["a"]["slices"]
    assert {name: part["pairs"] for name, part in slices.items()} == {
        "semantic change": 48,
        "color": 12,
        "material": 12,
        "add": 12,
        "drop": 12,
        "move": 0,
        "no_change": 60,
    }
    assert slices["move"]["CIDEr"] is None


def test_the_bootstrap_is_paired(examples, references):
    good, bad = (scored(guesses(examples, share), references, QUICK) for share in (0.95, 0.2))
    assert [paired_difference([bad], [good]).lead(metric) for metric in QUICK] == [-1, -1, -1]
    assert set(paired_difference([good], [good]).by_metric.values()) == {Estimate(0, 0, 0)}
    assert wilson(8, 10) == pytest.approx((80, 49.02, 94.33), abs=0.01)


def test_a_new_metric_is_one_record(cli, examples, tmp_path, no_java, monkeypatch):
    def length(corpus):
        return with_count(np.array([len(text.split()) / 100 for text in corpus.candidates]))

    monkeypatch.setitem(METRICS, "Length", Metric("L", length, note="Length counts words."))
    path = write(tmp_path / "a.json", dict.fromkeys(examples.by_id, "there is no change"))
    command = "score", path, "--references", "examples", "--metrics", "bleu,length"
    found = cli(*command, "--json").json()["a"]
    assert [found["Length"], found["slices"]["move"]["Length"], *found["intervals"]["Length"]] == pytest.approx([4] * 4)
    latex = cli(*command, "--format", "latex").out
    assert "L: Length" in latex and "Length counts words." in latex


def test_names_stay_text_in_csv_and_latex(cli, examples, tmp_path, no_java):
    path = write(tmp_path / "=cmd_50%\\input{x}.json", guesses(examples, 0.5))
    rows = list(csv.reader(io.StringIO(cli("score", path, "--references", "examples", "--format", "csv").out)))
    assert rows[1][0] == "'=cmd_50%\\input{x}" and "BLEU-4 x100" in rows[0]
    latex = cli("score", path, "--references", "examples", "--format", "latex").out
    assert r"=cmd\_50\%\textbackslash{}input\{x\} " in latex
