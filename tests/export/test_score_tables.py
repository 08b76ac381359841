import re

import pytest
from conftest import write
from hypothesis import given
from hypothesis import strategies as st

from cortex.data.predictions.files import Predictions
from cortex.evaluation.judges.judging import Overrides
from cortex.evaluation.metrics.scores import Scoring
from cortex.export.tables import latex
from cortex.export.tables.score_tables import score_table
from cortex.export.tables.table import Cell, Column, Row, Table, format_tables


@pytest.fixture(scope="module")
def captions(examples):
    """a misses every move. b also invents a change in every other no-change pair. c covers no-change pairs only."""
    a = {p.id: "nothing has changed" if p.change_type == "move" else p.references[0] for p in examples.pairs}
    b = a | {p.id: "the red cube moved" for p in examples.pairs[1::4]}
    return {"a": a, "b": b, "c": {p.id: b[p.id] for p in examples.pairs if p.change_type == "no_change"}}


def latex_rows(text):
    body = text.split("\\midrule\n")[1].split("\\bottomrule")[0]
    return [line.removesuffix(r" \\").split(" & ") for line in body.splitlines()]


def test_scores_are_set_as_papers_set_them(examples, captions):
    systems = [Predictions(name, said) for name, said in captions.items()]
    scores = Scoring(examples, systems, floor=True).judged_scores(Overrides())
    text = format_tables([score_table(scores)], "latex")
    assert r"\multicolumn{4}{c}{Total} & \multicolumn{4}{c}{Semantic Change}" in text
    assert [row[:3] for row in latex_rows(text)] == [
        ["a", "120", r"\textbf{90.0}"],
        ["b", "120", "65.0"],
        ["c", "60", "50.0"],
        ["best constant caption", "120", "50.0"],
    ]
    assert all(words in text for words in ("(examples, test split)", "Judge: CLEVR", "CIDEr-D"))
    assert "scriptsize" not in text
    with_intervals = format_tables([score_table(scores, intervals=True)], "latex", intervals=True)
    assert "scriptsize" in with_intervals and "a $-$ b" in with_intervals


def test_a_groups_mean_and_deviation_are_bold_together(cli, captions, tmp_path, monkeypatch):
    monkeypatch.setattr("cortex.evaluation.metrics.java.has_java", lambda: False)
    write(tmp_path / "seed0.json", captions["a"])
    write(tmp_path / "seed1.json", captions["a"] | {"000001.png_n": "the red cube moved"})
    score = "score", "--references", "examples", "--metrics", "rouge", "--group", f"a_b={tmp_path}/seed*"
    score += (write(tmp_path / "other.json", captions["b"]), "--format")
    assert latex_rows(cli(*score, "latex").out)[0][:3] == [r"a\_b (2 runs)", "120", r"\textbf{89.6 $\pm$ 0.6}"]
    assert "**89.6 ± 0.6**" in cli(*score, "markdown").out


def test_a_long_name_goes_on_in_indented_lines_of_its_own():
    rows = [Row("CORTEX", [Cell(1.0)], "with the sentences of another scene"), Row("DIRL", [Cell(2.0)])]
    assert latex_rows(format_tables([Table("t", [Column("x")], rows)], "latex")) == [
        ["CORTEX: with the sentences", "1.0"],
        [r"\quad of another scene", ""],
        ["DIRL", "2.0"],
    ]


@given(st.text())
def test_any_text_becomes_plain_latex_with_balanced_braces(text):
    escaped = latex.paragraph(text)
    unescaped = re.sub(r"\\.", "", escaped)
    assert escaped.isascii() and unescaped.count("{") == unescaped.count("}")
    assert not set("%&#_") & set(unescaped) and unescaped.count("$") % 2 == 0
