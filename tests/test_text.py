"""CORTEX reads its sentences, and the probes show it."""

import pytest

import cortex
from cortex.clevr.judge import judge
from cortex.clevr.truth import graph_of
from cortex.files import bundled_systems


@pytest.mark.parametrize("name", [name for name in bundled_systems() if name.startswith("cortex")])
def test_a_bundled_cortex_needs_its_sentences(name, cli):
    found = cli("probe", "examples", "--system", name, "--test", "text", "--limit", 40, "--json").json()[name]["text"]
    usual = found["as_is"]["changes_right"]
    assert usual >= 70 and found["true"]["uses_labels"]
    assert usual - found["other_pair"]["changes_right"] >= 30 and usual - found["removed"]["changes_right"] >= 30


def test_the_caption_follows_a_color_edited_into_the_sentences(examples):
    followed = []
    for pair in (pair for pair in examples.pairs if pair.change_type == "color"):
        graph, sentences = graph_of(examples, pair), cortex.compare(pair.before, pair.after, "cortex").sentences
        other = next(
            color for color in ("cyan", "brown", "blue") if color not in (graph.new_value, graph.subject.color)
        )
        name = " ".join(graph.changed("after").attributes.values())
        after = [text.replace(name, name.replace(graph.new_value, other)) for text in sentences["after"]]
        edited = cortex.compare(pair.before, pair.after, "cortex", sentences={**sentences, "after": after})
        assert edited.sentences["after"] == after
        followed.append(edited.captions["cortex"].endswith(f"changed to {other}"))
    assert sum(followed) >= len(followed) / 2 == 6


def test_the_order_of_the_sentences_means_nothing(examples, pair):
    usual = cortex.compare(pair.before, pair.after, "cortex")
    turned = {side: texts[::-1] for side, texts in usual.sentences.items()}
    assert cortex.compare(pair.before, pair.after, "cortex", sentences=turned).captions == usual.captions
    assert judge(usual.captions["cortex"], graph=graph_of(examples, pair)).is_right


def test_a_word_attends_to_the_changed_objects_sentence(pair):
    compared = cortex.compare(pair.before, pair.after, "cortex").compared
    side, number = compared.weightiest_sentence.split(":")
    assert compared.answers["cortex"].sentences[side][int(number)].alone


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
