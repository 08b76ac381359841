"""What the bundled systems need of their sentences and their detector."""

import pytest

import cortex
from benchmarks.reliance import conditions, edits_followed, labelled_pairs
from cortex.clevr.judge import judge
from cortex.clevr.training.evaluation import evaluate
from cortex.clevr.truth import graph_of
from cortex.storage.disk_cache import DiskCache
from cortex.systems.loading import load_system
from cortex.systems.names import bundled_systems

CORTEXES = [name for name in bundled_systems() if name.startswith("cortex")]


@pytest.fixture(scope="module")
def changed_pairs(examples):
    return labelled_pairs(examples, DiskCache(), changed=True)


@pytest.mark.parametrize("name", CORTEXES)
def test_a_bundled_cortex_needs_both_inputs_and_no_particular_wording(name, changed_pairs):
    right = conditions(load_system(name), changed_pairs)
    lost = {condition: right["As it is"] - percent for condition, percent in right.items()}
    assert lost["Another pair's sentences"] >= (10 if name == "cortex-smart" else 20)  # it loses 13 on these 60 pairs
    assert lost["Another pair's detector output"] >= 70
    assert lost["Reworded"] <= 5
    assert right["No sentences"] >= 65


def test_the_matcher_needs_its_sentences_in_any_wording_and_follows_edits(changed_pairs):
    matcher = load_system("matcher")
    right = conditions(matcher, changed_pairs)
    assert min(right["As it is"], right["Reworded"]) >= 93 and right["Another pair's sentences"] <= 10
    assert min(edits_followed(matcher, [pair for pair, _ in changed_pairs]).values()) >= 95


def test_the_probes_report_both_dependences(cli):
    flags = "--system", "cortex", "--test", "text", "--test", "detector", "--limit", 16, "--json"
    found = cli("probe", "examples", *flags).json()["cortex"]
    assert found["text"]["true"]["uses_labels"]
    assert found["detector"]["other_pair"]["changes_right"] < found["detector"]["as_is"]["changes_right"] - 50


def test_the_papers_objective_alone_does_not_place_the_maps(examples):
    names = "cortex", "cortex-plain"
    pointing = {name: evaluate(load_system(name), examples).pointing["static"][0] for name in names}
    assert pointing["cortex"] > 0.88 and pointing["cortex-plain"] < 0.15


def test_the_matchers_caption_follows_a_color_edited_into_the_sentences(examples):
    followed = []
    for pair in (pair for pair in examples.pairs if pair.change_type == "color"):
        graph, sentences = graph_of(examples, pair), cortex.compare(pair.before, pair.after, "matcher").sentences
        other = next(
            color for color in ("cyan", "brown", "blue") if color not in (graph.new_value, graph.subject.color)
        )
        name = " ".join(graph.changed("after").attributes.values())
        after = [text.replace(name, name.replace(graph.new_value, other)) for text in sentences["after"]]
        edited = cortex.compare(pair.before, pair.after, "matcher", sentences={**sentences, "after": after})
        assert edited.sentences["after"] == after
        followed.append(edited.captions["matcher"].endswith(f"changed to {other}"))
    assert len(followed) == 12 and sum(followed) >= 11


def test_the_order_of_the_sentences_means_nothing(examples, pair):
    usual = cortex.compare(pair.before, pair.after, "cortex")
    turned = {side: texts[::-1] for side, texts in usual.sentences.items()}
    assert cortex.compare(pair.before, pair.after, "cortex", sentences=turned).captions == usual.captions
    assert judge(usual.captions["cortex"], graph=graph_of(examples, pair)).is_right


def test_a_word_of_the_matcher_attends_to_the_changed_objects_sentence(pair):
    compared = cortex.compare(pair.before, pair.after, "matcher").compared
    side, number = compared.weightiest_sentence.split(":")
    assert compared.answers["matcher"].sentences[side][int(number)].alone


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        (["a cube"], "not list"),
        ({"before": ["a cube"]}, r"not the keys \['before'\]"),
        ({"before": "a cube", "after": []}, '"before" must be a list'),
        ({"before": [], "after": ["a cube", 3]}, "after sentence 2 is int"),
        ({"before": [" "], "after": []}, "before sentence 1 is blank"),
        ({"before": ["a"] * 61, "after": []}, "the limit is 60"),
    ],
)
def test_malformed_sentences_are_refused(sentences, message, pair):
    with pytest.raises(cortex.CortexError, match=message):
        cortex.compare(pair.before, pair.after, sentences=sentences)


def test_sentences_need_a_reader_and_unknown_words_are_named(pair):
    sentences = {"before": ["a fluffy red cube"], "after": []}
    with pytest.raises(cortex.CortexError, match="none of these systems reads any"):
        cortex.compare(pair.before, pair.after, "dirl", sentences=sentences)
    assert any("fluffy" in text for text in cortex.compare(pair.before, pair.after, sentences=sentences).warnings)


def test_a_system_without_text_is_told_so(cli):
    result = cli("probe", "examples", "--system", "dirl", "--test", "text")
    assert result.status == 2 and "dirl reads no sentences" in result.err


def test_distractors_reach_the_system_at_rising_strength(cli, tmp_path):
    (tmp_path / "meter.py").write_text(
        "import numpy as np\n"
        "def fooled(a, b):\n"
        "    return 'the cube moved' if np.mean(b) < 0.7 * np.mean(a) else 'there is no change'\n"
    )
    flags = "--system", f"{tmp_path}/meter.py:fooled", "--limit", 2, "--plot", tmp_path / "p.pdf", "--json"
    found = cli("probe", "examples", *flags, "--test", "light", "--test", "view").json()["fooled"]
    assert [row["false_changes"] for row in found["light"].values()] == [0, 0, 100, 100, 100]
    assert "rendered again" in found["view"]["45"]["method"] and (tmp_path / "p-light.pdf").read_bytes()[:4] == b"%PDF"
