"""What a figure of pairs shows is true, and is what the page shows."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest

from cortex.data.inputs import SIDES, InputPair
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import Judgement, Override, Truth
from cortex.explanation import Explanation, Outcome, SystemInfo
from cortex.export.figures.overlays import CLEAR_FROM, on_one_scale
from cortex.export.figures.pairs import PAGE_HEIGHT, Panel, draw_figure
from cortex.export.html.report import notebook_html

ROWS, COLUMNS = np.indices((14, 14))
SHED, ELSEWHERE = (np.exp(-((ROWS - row) ** 2 + (COLUMNS - column) ** 2) / 3) for row, column in ((3, 10), (10, 3)))
NOISE = np.random.default_rng(0).uniform(-1, 1, (14, 14))
MAPS = {
    "signed": SHED - 0.9 * ELSEWHERE,
    "mostly negative": 0.2 * SHED - ELSEWHERE,
    "high floor": 0.3 + 0.64 * SHED + 0.05 * NOISE,
    "very high floor": 0.9 + 0.09 * SHED + 0.002 * NOISE,
    "logits": 12 * SHED - 9,
    "log probabilities": 5 * SHED - 9,
    "tiny": 1e-60 * SHED,
}


def compared(examples, pair, explanation):
    return ComparedPair.of(InputPair.of(pair), {"mine": Outcome(SystemInfo(), explanation)}, Truth.of(examples, pair))


def text_in(panels, **options):
    svg = draw_figure(panels, "svg", **options).content.decode()
    return html.unescape(" ".join(re.findall(r"<text[^>]*>([^<]*)", svg))), svg


@pytest.mark.parametrize("kind", MAPS)
def test_only_the_place_that_a_map_points_at_is_marked(kind):
    shares, span = on_one_scale({"before": np.zeros((14, 14)), "after": MAPS[kind]})
    marked = shares["after"] > CLEAR_FROM
    assert list(shares) == ["after"] and marked[3, 10] and (SHED[marked] > 0.05).all()
    assert ("negative values are not marked" in span) == (kind in ("signed", "mostly negative"))


@pytest.mark.parametrize("grid", [0 * SHED, 0.005 + 0.0005 * NOISE, 1 + 1e-7 * SHED, -ELSEWHERE])
def test_a_map_without_a_peak_is_called_flat(grid):
    assert on_one_scale({"after": grid}) == ({}, "flat")


@pytest.mark.parametrize(
    ("judgement", "shown"),
    [
        (Judgement("ambiguous"), ["ambiguous"]),
        (Judgement("correct", unchecked=("very", "quickly")), ["partly checked", "very quickly"]),
        (Judgement("missed").overruled(Override("correct", "The label is wrong.")), ["verdict", "The label is wrong."]),
    ],
)
def test_figure_and_report_show_the_verdict_the_warning_and_the_edit(judgement, shown, examples, pair):
    usual = compared(examples, pair, Explanation("it moved", warnings=["The camera moved."]))
    answers = {"mine": replace(usual.answers["mine"], judgement=judgement)}
    edited = replace(usual, answers=answers, altered="your edited sentences")
    for text in (text_in([Panel(edited)])[0], html.unescape(notebook_html(edited))):
        assert all(part in text for part in [*shown, "The camera moved.", "with your edited sentences"])


def test_three_pairs_with_sentences_fit_on_a_page_and_keep_those_that_differ(examples):
    panels = []
    for pair in examples.pairs[0:6:2]:
        sentences = {side: list(examples.scene(pair).sentences(side)) for side in SIDES}
        sentences["after"].append("Zebras graze.")
        panels.append(Panel(compared(examples, pair, Explanation(pair.references[0], sentences))))
    text, svg = text_in(panels, style="sentences")
    assert float(re.search(r'height="([\d.]+)pt"', svg)[1]) <= PAGE_HEIGHT
    assert text.count("Zebras graze.") == 3 and "more)" in text
