"""What a figure of pairs shows is true, and is what the page shows."""

import html
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from conftest import write
from PIL import Image

from cortex.data.inputs import SIDES, InputPair
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import Judgement, Override, Truth
from cortex.explanation import Change, Explanation, Outcome, SystemInfo
from cortex.export.figures.overlays import CLEAR_FROM, FOUND_BOX, TRUE_BOX, on_one_scale
from cortex.export.figures.pairs import PAGE_HEIGHT, FigurePair, draw_figure
from cortex.export.figures.sheet import Piece, printing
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


def compared(examples, pair, **explanations):
    outcomes = {name: Outcome(SystemInfo(), said) for name, said in explanations.items()}
    return ComparedPair.of(InputPair.of(pair), outcomes, Truth.of(examples, pair))


def text_of(svg):
    return html.unescape(" ".join(" ".join(re.findall(r"<text[^>]*>([^<]*)", svg)).split()))


def svg_of(panels, **options):
    return draw_figure(panels, "svg", **options).content.decode()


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
    usual = compared(examples, pair, mine=Explanation("it moved", warnings=["The camera moved."]))
    answers = {"mine": replace(usual.answers["mine"], judgement=judgement)}
    edited = replace(usual, answers=answers, altered="your edited sentences")
    for text in (text_of(svg_of([FigurePair(edited)])), html.unescape(notebook_html(edited))):
        assert all(part in text for part in [*shown, "The camera moved.", "with your edited sentences"])


def test_three_pairs_with_sentences_fit_on_a_page_and_keep_those_that_differ(examples):
    panels = []
    for pair in examples.pairs[0:6:2]:
        sentences = {side: list(examples.scene(pair).sentences(side)) for side in SIDES}
        sentences["after"].append("Zebras graze.")
        panels.append(FigurePair(compared(examples, pair, mine=Explanation(pair.references[0], sentences))))
    svg = svg_of(panels, style="sentences")
    text = text_of(svg)
    assert float(re.search(r'height="([\d.]+)pt"', svg)[1]) <= PAGE_HEIGHT
    assert text.count("Zebras graze.") == 3 and "more)" in text


def peaked_at(box):
    grid = np.zeros((10, 15))
    grid[int(5 * (box[1] + box[3])), int(7.5 * (box[0] + box[2]))] = 1
    return grid


def test_maps_stand_side_by_side_with_letters_ids_and_the_true_change(examples):
    panels = []
    for pair in examples.pairs[0:4:2]:
        grids = {side: peaked_at(box) for side, box in examples.scene(pair).boxes_of_change().items()}
        said = Explanation("the cube moved", maps={"change": grids})
        panels.append(FigurePair(compared(examples, pair, one=said, two=said)))
    svg = svg_of(panels, style="maps")
    assert "(a) Pair 000000.png Before, after one two from 0 to 1 from 0 to 1" in text_of(svg)
    assert "(b) Pair 000001.png" in text_of(svg)
    assert svg.count(f"stroke: {TRUE_BOX}") == 4


def test_a_map_leaves_the_object_that_it_points_at_as_it_is(examples, pair):
    box = examples.scene(pair).boxes_of_change()["before"]

    def drawn(grid):
        panels = [
            FigurePair(compared(examples, pair, one=Explanation("x", maps={"change": dict.fromkeys(SIDES, grid)})))
        ]
        return np.asarray(Image.open(io.BytesIO(draw_figure(panels, "png", True, columns=1).content)).convert("RGB"))

    clean, mapped = drawn(np.zeros((10, 15))).astype(float), drawn(peaked_at(box)).astype(float)
    top, left, width = (int(points * 300 / 72) for points in (27, 2, 115.5))  # of the before image, in pixels
    row, column = np.unravel_index(peaked_at(box).argmax(), (10, 15))
    y, x = top + int((row + 0.5) / 10 * width / 1.5), left + int((column + 0.5) / 15 * width)
    on_object = np.s_[y - 5 : y + 5, x - 5 : x + 5]
    assert np.abs(mapped[on_object] - clean[on_object]).max() < 12
    assert mapped[top + 20, 20].sum() > 1.2 * clean[top + 20, 20].sum()


def test_a_photos_figure_has_the_boxes_and_warnings_and_no_folded_caption(pair):
    found = Change("drop", "plant", [0, 0, 9, 9], "the plant is gone", dict.fromkeys(SIDES, (0.1, 0.1, 0.4, 0.5)))
    spotted = Explanation("the plant is gone", changes=[found], warnings=["The camera moved."])
    nonsense = Explanation("the red cube moved", {side: ["A cube."] for side in SIDES}, unfamiliar=True)
    outcomes = {"spotter": Outcome(SystemInfo(), spotted), "cortex": Outcome(SystemInfo(bundled=True), nonsense)}
    panels = [FigurePair(ComparedPair.of(InputPair.of(pair), outcomes))]
    svg = svg_of(panels)
    assert "Warning: The camera moved." in text_of(svg) and svg.count(f"stroke: {FOUND_BOX}") == 2
    assert "cube" not in text_of(svg)
    with pytest.raises(ValueError, match="needs a system with sentences"):
        draw_figure(panels, "svg", style="sentences")


def test_a_figure_marks_cues_and_takes_any_text(cli, pair, tmp_path):
    wrong = pair.references[0].replace("small", "big").replace("tiny", "big")
    said = write(tmp_path / "$\\bad{$.json", {"0": wrong, "1": "a $\\frac{ b"})
    figure = "figure", "examples", "--pair", 0, "--pair", 1, "--predictions", said
    for name in ("f.svg", "f.pdf", "f.png"):
        assert cli(*figure, "--out", tmp_path / name).status == 0
    assert re.search(r"fill: #0b5cc4[^>]*>(?!right|cue)", (tmp_path / "f.svg").read_text())
    assert (tmp_path / "f.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(tmp_path / "f.png").width == 2100
    assert "pdf, svg, png" in cli(*figure, "--out", tmp_path / "f.doc").err
    assert "needs a system with a change map" in cli(*figure, "--style", "maps", "--out", tmp_path / "f.svg").err


@pytest.mark.parametrize(("style", "columns", "text"), [("sentences", 2, "sphere"), ("itda", 1, "dynamic")])
def test_the_papers_styles_come_at_both_widths_with_text_of_one_size(style, columns, text, cli, tmp_path):
    options = "--style", style, "--columns", columns, "--maps", "--system", "cortex"
    cli("figure", "examples", "--pair", 0, *options, "--out", tmp_path / "f.svg")
    figure = (tmp_path / "f.svg").read_text()
    assert f'width="{(239, 504)[columns - 1]}pt"' in figure and text in text_of(figure)
    assert "not the paper's" in text_of(figure)
    assert set(re.findall(r"font(?:-size)?:[^;]*?([\d.]+)px", figure)) == {"8"}


def test_any_text_is_wrapped_whole_within_its_cell():
    paragraph = [Piece("A name: ", bold=True), Piece("word " * 30 + "x" * 90), Piece(" wrong", underlined=True)]
    with printing("png", 1) as sheet:
        lines = sheet.lines(paragraph, 100)
    assert all(sum(piece._replace(text=piece.text.rstrip()).width for piece in line) <= 100 for line in lines)
    assert "".join(piece.text for line in lines for piece in line) == "".join(piece.text for piece in paragraph)
    assert lines[1][0].text.startswith("word ") and lines[-1][-1] == Piece("wrong", underlined=True)
