"""Grounding from sentences: whose map is whose, and which images count against a sentence."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cortex.models.captioner import Inputs
from cortex.models.detectors.base import Cells
from cortex.models.itda import Text
from cortex.systems.checkpoints.networks import build_network
from cortex.training.captioner.arrays import TextArrays
from cortex.training.captioner.grounding import NO_SUBJECT, SubjectBatch, SubjectFinder, Subjects, novelty
from cortex.training.captioner.subjects import things_in
from cortex.training.config import load_config


@pytest.mark.parametrize(
    ("sentence", "subject", "others"),
    [
        ("The small red metal cube is left of the gray sphere.", "small red metal cube", ["gray sphere"]),
        ("Left of the blue mug lies a red knife.", "red knife", ["blue mug"]),
        ("In the top left corner, a yellow star floats near a cross.", "yellow star", ["cross"]),
        ("To the right of the can sits an orange.", "orange", ["can"]),
        ("The image shows a white bowl next to a remote.", "white bowl", ["remote"]),
        ("I can see a pair of scissors on the table.", "scissors", ["table"]),
        ("The color of the mug is white.", "white mug", []),
        ("a green square touches the purple diamond", "green square", ["purple diamond"]),
        ("Two red apples rest on a plate.", "red apples", ["plate"]),
        ("The main object in this image is a black mug, which is placed on a table.", "black mug", ["table"]),
        ("Not far from the cat hangs a flag.", "flag", ["cat"]),
        ("Adjacent to the gate, and half hidden, is a bin.", "bin", ["gate"]),
        ("Sitting on the table is a cat.", "cat", ["table"]),
        ("A red five glows west of the blue zero.", "red five", ["blue zero"]),
        ("红色的杯子在桌子上。", "红色的杯子在桌子上", []),
    ],
)
def test_the_subject_is_found_in_any_word_order(sentence, subject, others):
    assert things_in(sentence) == (subject, (subject, *others))


@given(st.text() | st.lists(st.sampled_from(["the", "of", "left", "is", "mug", "can", ",", "red"])).map(" ".join))
def test_a_subject_is_made_of_the_sentences_own_words(sentence):
    assert all(word in sentence.lower() for word in things_in(sentence).subject.split())


def test_an_image_that_names_a_thing_or_has_no_text_does_not_count_against_it():
    sentences = ["There is a mug.", "A knife lies by the white mug.", "There is a bowl.", "It is there."]
    text = TextArrays(sentences, [], torch.zeros(4, 2))
    encoder = SimpleNamespace(id="", channels=2, encode=lambda texts: np.zeros((len(texts), 2)))
    images = SimpleNamespace(array=lambda name, key, compute: compute())
    batch = Subjects.of(images, text, SimpleNamespace(text=encoder)).batch(text, [[0], [1], [2, 3], []])
    assert batch.subject_of.tolist() == [[0, NO_SUBJECT], [1, NO_SUBJECT], [2, NO_SUBJECT], [NO_SUBJECT] * 2]
    assert batch.named_in.tolist() == [[True, False, False], [True, True, False], [False, False, True], [True] * 3]


def test_a_cell_is_novel_unless_a_pair_without_the_subject_has_it_too():
    """Two pairs, of which the first names the mug in one image only. The cells are a wall, a lamp and the mug."""
    with_mug, without = [[0.0], [5.0], [9.0]], [[0.0], [5.0], [1.0]]
    features = torch.tensor([with_mug, without, with_mug, without])  # both before images, then both after images
    named_in = torch.tensor([[True, True], [False, True], [False, True], [False, True]])  # the mug, and the wall
    of_the_mug, of_the_wall = novelty(features, named_in, torch.tensor([[0, 1]] * 4))[0].tolist()
    assert of_the_mug == [0, 0, 1] and of_the_wall == [1, 1, 1]


def test_only_a_share_of_the_gradient_reaches_the_sentence_layer_and_all_of_it_reaches_itda():
    def gradients(share):
        config = load_config("own/small", {"sentence_layer_share": share})
        torch.manual_seed(0)
        model = build_network(
            config.model | {"feature_channels": 6, "text_channels": 5, "grid_rows": 4, "grid_cols": 4}
        )
        cells = [Cells(torch.randn(2, 16, 6), torch.arange(16).expand(2, -1)) for _ in range(2)]
        sentences = torch.randn(4, 1, 5)  # one of each image, and each about another thing
        inputs = Inputs(*cells, tuple(Text(half, torch.ones(2, 1, dtype=torch.bool)) for half in sentences.chunk(2)))
        batch = SubjectBatch(sentences, torch.randn(4, 5), torch.arange(4)[:, None], torch.eye(4, dtype=torch.bool))
        sum(SubjectFinder(model.config, config)(model, inputs, model.encode(inputs), batch).values()).backward()
        return model.sentence.weight.grad, [p.grad for p in model.itda.parameters() if p.grad is not None]

    (whole, of_itda), (quarter, still_of_itda) = gradients(1.0), gradients(0.25)
    assert whole.any() and of_itda
    torch.testing.assert_close(quarter, whole / 4)
    torch.testing.assert_close(still_of_itda, of_itda)
