from random import Random

import pytest
from conftest import write
from hypothesis import given
from hypothesis import strategies as st
from test_scenes import pairs

from cortex.clevr import grammar
from cortex.clevr.captions import write_caption
from cortex.clevr.claims import OPPOSITE, describing, parse_caption
from cortex.clevr.graph import ATTRIBUTES, PairGraph, Scene, SceneObject
from cortex.clevr.judge import judge
from cortex.evaluation.marks import mark_caption, without_counterpart

REFERENCES = ["the small red cube that is left of the blue ball turned green", "the tiny metal block became green"]


@pytest.mark.parametrize(
    ("caption", "verdict"),
    [
        ("The tiny red shiny block changed to green.", "correct"),
        ("the thing became green", "correct"),
        ("the red cube behind the gray cylinder became green", "correct"),
        ("the red cube change to green", "correct"),
        ("the red cube has changed to a green metallic cube", "correct"),
        ("the red cube has changed to a green sphere", "wrong_object"),
        ("nothing has changed", "missed"),
        ("the red cube changed its location", "wrong_type"),
        ("the red cube became rubber", "wrong_type"),
        ("the big red cube became blue", "wrong_object"),
        ("the red cube became blue", "wrong_value"),
        ("the red cube on the right side of the blue sphere became green", "wrong_relation"),
        ("the red cube the same color as the blue ball became green", "wrong_relation"),
        ("the car is gone", "unparsed"),
        ("the red cube became", "unparsed"),
        ("", "unparsed"),
    ],
)
def test_verdicts_against_references(caption, verdict):
    assert judge(caption, REFERENCES).verdict == verdict


def test_references_that_disagree_each_count_in_any_order():
    references = ["the red cube turned blue", "the red cube turned green", "there is no change", "the cube became blue"]
    for ordered in (references, references[::-1]):
        captions = "the cube turned green", "the cube turned gray", "nothing has changed"
        assert [judge(caption, ordered).verdict for caption in captions] == ["correct", "wrong_value", "missed"]


def test_a_caption_that_names_no_new_color_is_not_strictly_right():
    judgement = judge("The small red cube has a different color.", REFERENCES)
    assert judgement.verdict == "correct" and not judgement.is_right


def test_a_claim_that_cannot_be_checked_is_neither_right_nor_wrong():
    caption = "the large red ball behind the cube is gone"
    tokens = mark_caption(caption, judge(caption, ["the red cube is missing"]))
    assert [token.right for token in tokens] == [None, None, True, False, None, None, None, True, True]


def test_only_a_scene_graph_can_show_ambiguity():
    cubes = [SceneObject("small", "red", "metal", "cube", 0, y) for y in (-2, 2)]
    ball = SceneObject("large", "blue", "metal", "sphere", 0, 0)
    graph = PairGraph(Scene((*cubes, ball), (10, 0, 5)), Scene((cubes[1], ball), (10, 0, 5)), "drop", 0)
    verdicts = {
        phrase: judge(f"the red cube {phrase} is gone", graph=graph).verdict
        for phrase in ("", "left of the ball", "right of the ball", "left of the cylinder")
    }
    assert list(verdicts.values()) == ["ambiguous", "correct", "wrong_relation", "wrong_relation"]


@pytest.mark.parametrize(
    ("caption", "change", "subject", "relation"),
    [
        ("the other small cube the same color as the big ball moved", "move", "small cube", "same color"),
        ("the ball left of the red cube in the after image has been newly placed", "add", "sphere", "left"),
        ("The scene remains the same; there is no change.", "no_change", "", None),
        ("A golden ball has been moved to the back of the scene", "move", "yellow sphere", None),
        ("the turquoise block that was previously missing has been added", "add", "cyan cube", None),
        ("the red ball changed its appearance to a matte rubber surface", "material", "red sphere", None),
        ("the cylinder is no longer there", "drop", "cylinder", None),
    ],
)
def test_wider_wording(caption, change, subject, relation):
    claims = parse_caption(caption)
    assert (claims.change, " ".join(describing(claims.subject).values())) == (change, subject)
    assert [found.kind for found in claims.relations] == ([relation] if relation else [])


@given(pairs, st.integers())
def test_one_falsified_claim_gets_that_claims_verdict(drawn, seed):
    (graph, unchanged), random = drawn, Random(seed)
    caption = write_caption(graph, random)
    claims, words = parse_caption(caption), caption.split()

    def falsified(span, text):
        return " ".join([*words[: span[0]], text, *words[span[1] :]])

    def other(value):
        return random.choice([v for v in ATTRIBUTES[value.name] if v != value.value])

    attribute = random.choice(claims.subject)
    cases = {
        "missed": random.choice(grammar.NO_CHANGE_CAPTIONS),
        "wrong_object": falsified(attribute.span, other(attribute)),
        "wrong_type": falsified((claims.change_span[0], 99), "is gone" if graph.change == "move" else "moved"),
    }
    if claims.new_value:
        cases["wrong_value"] = falsified(claims.new_value.span, other(claims.new_value))
    for relation in claims.relations:
        cases["wrong_relation"] = falsified(relation.span, grammar.RELATION_PHRASES[OPPOSITE[relation.kind]][0])
    for verdict, wrong in cases.items():
        assert judge(wrong, graph=graph).verdict == judge(wrong, [caption]).verdict == verdict, wrong
    assert judge(caption, graph=unchanged).verdict == "hallucinated"


@given(st.text(max_size=60) | st.lists(st.sampled_from(grammar.WORDS), max_size=14).map(" ".join))
def test_marking_any_text_keeps_it_whole(text):
    tokens = mark_caption(text, judge(text, REFERENCES), ["the cube"])
    assert "".join(token.gap + token.text for token in tokens) == text


def test_synonyms_do_not_differ():
    tokens = mark_caption("the tiny red block moved", None, ["the small blue cube moved"])
    assert [token.text for token in tokens if token.differs] == ["red"]


def test_a_sentence_pairs_off_once_whatever_its_relation():
    before = [
        "The red cube is left of the blue ball.",
        "The red cube is behind the blue ball.",
        "A dog sleeps on a mat.",
    ]
    after = ["The red block is behind the blue ball.", "A dog sleeps on the mat.", "There is a gray cylinder."]
    assert without_counterpart(before, after) == ([True, False, False], [False, False, True])


def test_errors_command_keeps_the_files_own_ids(cli, tmp_path):
    references = write(tmp_path / "references.json", {"000001.png": REFERENCES, "000001.png_n": ["no change was made"]})
    said = write(tmp_path / "said.json", {"1": "the red cube became blue", "1_n": "the red cube moved"})
    pairs = cli("errors", said, "--references", references, "--json").json()["pairs"]
    assert {key: pair["verdict"] for key, pair in pairs.items()} == {"1": "wrong_value", "1_n": "hallucinated"}


def test_real_predictions_are_read_in_the_grammar_and_in_free_text(cli, shared):
    from cortex.data.predictions.files import read_predictions

    real = read_predictions(shared / "captions/clevr-change/predictions")
    assert [parse_caption(caption).change for _, caption in real.entries] == [
        *("move", "color", "add", "color", "color", "color"),
        *("drop", "no_change", "move", "no_change", "add", "material"),
    ]
    spot = shared / "captions/spot-the-diff"
    found = cli("errors", spot / "predictions/ddla_rerun_predfile.json", "--references", spot, "--json").json()
    assert found["counts"]["unparsed"] < 100 and found["counts"]["correct"] > 300
