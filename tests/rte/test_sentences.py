"""From answers to sentences. smolvlm_answers.jsonl holds what SmolVLM-500M-Instruct said of What'sUp's photos."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortex.rte.sentences import usable_sentences
from cortex.rte.source import PROMPTS
from cortex.rte.splitting import repeats

REAL = [json.loads(line) for line in Path(__file__).with_name("smolvlm_answers.jsonl").read_text().splitlines()]


def test_real_answers_become_whole_sentences_that_name_their_things():
    for record in REAL:
        sentences = usable_sentences(record["answer"])
        assert sentences, record
        for sentence in sentences:
            assert re.fullmatch(r"[A-Z][^*#\n]+\.?\"?", sentence) and len(sentence.split()) >= 3, record
            assert not re.match(r"(It|Its|They) |\w+( \w+){0,2}:", sentence), record
        for thing in re.findall(r"(?:^|\d\. )[\w ]*?(\w+): \w", record["answer"], re.MULTILINE):
            assert thing.lower() in " ".join(sentences).lower(), record


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        ("1. Bowl: white, round. 2. Spoon: silver.", "The bowl is white, round. The spoon is silver."),
        ("Cans: Red, cylindrical.\nBean bag: Round.", "The cans are red, cylindrical. The bean bag is round."),
        ("Remote 1: Black, long. Remote 2: White.", "The remote is black, long. The remote is white."),
        ("1. Dog: The dog sits. It has a tail.", "The dog sits. The dog has a tail."),
        ("A white bowl is round. Its rim is blue.", "A white bowl is round. The white bowl's rim is blue."),
        ("1. Two cats sleep.\n2. White object: round", "Two cats sleep. The white object is round."),
        ("Book: Blue. Fragile: Yes.\nOpen: no\nColor: worn", "The book is blue, worn."),
        ("1. Book\n2. Red flower", "There is a book. There is a red flower."),
        ("Bowl\nColor: white\nShape: round\n\nSpoon\nColor: white", "The bowl is white, round. The spoon is white."),
        (
            "### Objects:\n1. **Book**:\n   - **Color**: Blue\n   - Cover: hard\n2. **Headphones**\n   - black\n"
            "   - They are left of the book.\n### Summary\nA book lies there.",
            "The book is blue. The book's cover is hard. The headphones are black. "
            "The headphones are left of the book. A book lies there.",
        ),
        ("Object 1: Bowl\n- Color: white\nObject: mug, Color: red, Size: N/A", "The bowl is white. The mug is red."),
        ("| Object | Color |\n|---|---|\n| Bowl | white |", "The bowl is white."),
        ("Sure! Here is a description:\n\n1. A cube.\n2) A ball.\n\nLet me know more.", "A cube. A ball."),
        ("一个立方体。一个球。", "一个立方体。 一个球。"),
    ],
)
def test_lists_headings_and_fragments(answer, text):
    assert " ".join(usable_sentences(answer)) == text


@pytest.mark.parametrize(
    "answer",
    [
        "",
        "1. 2. 3. 4.",
        "Answer:rometer.",
        "### Objects:",
        "Color: red\nShape: round",
        "I'm sorry, I cannot see the image.",
        "The image shows a" + " bowl and a" * 9,
        "The image shows a…",
        PROMPTS["compositional"],
    ],
)
def test_junk_gives_no_sentence(answer):
    assert usable_sentences(answer, PROMPTS["compositional"]) == []


def test_a_loop_is_told_from_things_that_are_alike():
    assert repeats("".join(f"{n}. The bowl is white and round.\n" for n in range(1, 5)))
    assert repeats("".join(f"{n}. " for n in range(1, 12)))
    things = ("cube", "ball", "cone")
    assert not repeats(
        "".join(f"- {thing}\n  - Color: red\n  - Size: small\n  - It is made of metal.\n" for thing in things)
    )


@given(
    st.lists(
        st.sampled_from(["Bowl", "Color", "It", "is", "The ", ":", ".", " ", "\n", "- ", "1. ", "**", "|", "#", "\\"])
    )
)
def test_any_answer_gives_distinct_single_lines(parts):
    sentences = usable_sentences("".join(parts))
    assert len(set(sentences)) == len(sentences)
    assert all(sentence == " ".join(sentence.split()) != "" for sentence in sentences)
