import io
import re

import pytest
from conftest import write
from PIL import Image

from cortex.analysis.results import Results, Selection
from cortex.data.predictions import Matched
from cortex.export.chart_figure import draw_chart
from cortex.export.charts import overview_charts


@pytest.fixture(scope="module")
def results(examples):
    """The first system misses every move; the second also invents a change in every other no-change pair."""
    first = {p.id: "nothing has changed" if p.change_type == "move" else p.references[0] for p in examples.pairs}
    second = first | {p.id: "the red cube moved" for p in examples.pairs[1::4]}
    return Results(examples, examples.pairs, [Matched("a", first), Matched("b", second)])


def test_groups_filters_search_and_sort(results):
    assert results.table["group"].value_counts().to_dict() == {"both": 78, "first": 30, "neither": 12}
    assert set(results.select(Selection(verdict="missed"))["type"]) == {"move"}
    assert len(results.select(Selection(system="b", said="move"))) == 30
    assert list(results.select(Selection(search="000004.PNG nothing", type="move"))["id"]) == ["000004.png"]
    assert results.select(Selection(sort="-verdict 1"))["verdict 1"].iloc[0] == "missed"


def test_every_bar_and_cell_leads_to_the_pairs_that_it_counts(results):
    charts = overview_charts(results)
    assert [len(section) for section in charts.values()] == [3, 5]
    for trace in (trace for section in charts.values() for chart in section for trace in chart.figure["data"]):
        if trace["type"] == "heatmap":
            shown = zip(sum(trace["customdata"], []), sum(trace["text"], []), strict=True)  # noqa: RUF017
        else:
            counts = [int(text.split()[2]) for text in trace["hovertext"]] if "hovertext" in trace else trace["x"]
            shown = zip(trace["customdata"], counts, strict=True)
        for selection, count in shown:
            assert len(results.select(Selection(**selection))) == int(count)


def test_a_figure_marks_cues_and_takes_any_text(cli, pair, tmp_path):
    said = write(
        tmp_path / "$\\bad{$.json",
        {"0": pair.references[0].replace("small", "big").replace("tiny", "big"), "1": "a $\\frac{ b"},
    )
    for name in ("f.svg", "f.pdf", "f.png"):
        assert (
            cli(
                "figure",
                "examples",
                "--pair",
                0,
                "--pair",
                1,
                "--predictions",
                said,
                "--system",
                "dirl",
                "--maps",
                "--out",
                tmp_path / name,
            ).status
            == 0
        )
    assert re.search(r"fill: #0b5cc4[^>]*>(?!right|cue)", (tmp_path / "f.svg").read_text())
    assert (tmp_path / "f.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(io.BytesIO((tmp_path / "f.png").read_bytes())).width == 2100
    assert "pdf, svg, png" in cli("figure", "examples", "--pair", 0, "--out", tmp_path / "f.doc").err


@pytest.mark.parametrize(("style", "columns", "text"), [("sentences", 2, ">sphere.<"), ("itda", 1, ">dynamic<")])
def test_the_papers_styles_come_at_both_widths_with_text_of_one_size(style, columns, text, cli, tmp_path):
    cli("figure", "examples", "--pair", 0, "--style", style, "--columns", columns, "--out", tmp_path / "f.svg")
    figure = (tmp_path / "f.svg").read_text()
    assert f'width="{(239, 504)[columns - 1]}pt"' in figure and text in figure
    assert set(re.findall(r"font(?:-size)?:[^;]*?([\d.]+)px", figure)) == {"8"}


def test_every_chart_can_be_saved_for_print(results):
    for chart in (chart for section in overview_charts(results).values() for chart in section):
        assert chart.title in draw_chart(chart, "svg").decode()


def test_a_report_is_one_file_that_fetches_nothing(cli, tmp_path):
    said = write(tmp_path / "mine.json", {"0": "<script>alert(1)</script>", "2": "the cube moved"})
    assert cli("report", "examples", "--predictions", said, "--pair", 0, "--out", tmp_path / "r.html").status == 0
    body = (tmp_path / "r.html").read_text().split("</main>")[0]
    assert "Pair 000000.png" in body and "<script" not in body
    assert not re.search(r'(src|href)="(?!data:)', body)
