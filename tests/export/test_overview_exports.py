"""Overview's counts, charts, tables and report."""

import csv
import io
import re
import shutil
import subprocess

import plotly.graph_objects as go
import pytest
from conftest import lacking, stand_in_server, write
from matplotlib.backends.backend_agg import FigureCanvasAgg

from cortex.data.layouts.folders import open_dataset
from cortex.data.predictions.files import Predictions
from cortex.evaluation.judges.judging import Override, Overrides
from cortex.evaluation.results import Results, Selection
from cortex.export.figures import chart_figure, fonts
from cortex.export.figures.charts import probe_chart
from cortex.export.figures.sheet import printing
from cortex.export.html.plots import plotly_figure
from cortex.export.html.report import report_html
from cortex.export.overview import Overview
from cortex.export.tables import latex
from cortex.export.tables.overview_tables import TABLE_KINDS, SplitView
from cortex.export.tables.table import format_tables

PROBED = {"right": 80.0, "false_changes": 5.0, "pairs": 20, "intervals": {"right": [70, 90], "false_changes": [0, 9]}}
HARD_NAMES = ["λ=0.1", "[a]_50%_&_#1 $x^2$ ~ \\input{x} ± é 模型 " + "very-long-name_" * 6]


@pytest.fixture(scope="module")
def overview(examples):
    """a misses every move. b also invents a change in every other no-change pair. c covers no-change pairs only."""
    a = {p.id: "nothing has changed" if p.change_type == "move" else p.references[0] for p in examples.pairs}
    b = a | {p.id: "the red cube moved" for p in examples.pairs[1::4]}
    c = {p.id: b[p.id] for p in examples.pairs if p.change_type == "no_change"}
    return Overview(Results(examples, examples.pairs, [Predictions("a", a), Predictions("b", b), Predictions("c", c)]))


def text_of(svg):
    return " ".join(re.findall(">([^<>]+)</text>", svg.decode() if isinstance(svg, bytes) else svg))


def right(overview, part="total"):
    return overview.scores.frame.query("system == 'a' and metric == 'Right %' and slice == @part").value.iloc[0]


def chart_named(overview, title):
    return next(chart for chart in overview.charts if chart.title == title)


def test_groups_filters_search_and_sort(overview):
    results = overview.results
    assert results.table["group"].value_counts().to_dict() == {"both": 78, "first": 30, "neither": 12}
    assert set(results.select(Selection(verdict="missed"))["type"]) == {"move"}
    assert len(results.select(Selection(system="b", said="move"))) == 30
    assert len(results.select(Selection(system="b", verdict="any_error"))) == 42
    assert list(results.select(Selection(search="000004.PNG nothing", type="move"))["id"]) == ["000004.png"]
    assert results.select(Selection(sort="-verdict 1"))["verdict 1"].iloc[0] == "missed"


def test_every_bar_and_cell_says_how_many_pairs_it_counts_and_leads_to_them(overview):
    assert len(overview.charts) == 9
    marks = [mark for chart in overview.charts for series in chart.series for mark in series.marks if mark]
    for mark in marks:
        assert len(overview.results.select(Selection(**mark.selection))) == mark.pairs == int(mark.text.split()[-1])


def test_page_and_print_put_a_partial_systems_bar_under_the_same_label(overview):
    chart = chart_named(overview, "By change type")
    figure = go.Figure(plotly_figure(chart))
    labels = figure.layout.yaxis.ticktext
    on_page = [
        (labels[row], round(value, 2), text)
        for track, bar in zip(figure.data[::2], figure.data[1::2], strict=True)
        for row, value, text in zip(bar.y, bar.x, track.text, strict=True)
    ]
    assert on_page[-1] == ("no change", 50.0, "30 of 60") and len(on_page) == 13

    with printing("png", 2) as sheet:
        (axes,) = chart_figure._figure(chart, sheet).axes
    labels = [label.get_text() for label in axes.get_yticklabels()]
    in_print = [
        (labels[round(bar.get_center()[1])], round(bar.get_width(), 2), text.get_text())
        for bar, text in zip(axes.patches, axes.texts, strict=True)
    ]
    assert in_print == on_page


@pytest.mark.parametrize("columns", [1, 2])
def test_no_text_of_a_printed_chart_is_cut(columns, overview):
    chart = chart_named(overview, "By change type")
    first = chart.series[0]
    marks = [mark._replace(text="12,345 of 15,940") for mark in first.marks]
    chart = chart._replace(series=[first._replace(name="W" * 90, marks=marks)], notes=["A long note. " * 20])
    with printing("png", columns) as sheet:
        figure = chart_figure._figure(chart, sheet)
        FigureCanvasAgg(figure).draw()
        drawn = figure.get_tightbbox()
    assert drawn.min.min() >= 0 and (drawn.max <= figure.get_size_inches()).all()


def test_plotly_takes_every_kind_of_chart_and_reads_no_tag_in_a_name(overview):
    lines = probe_chart("blur", {'<a href="x">y</a>': {"0": PROBED, "1": PROBED}})
    for chart in (overview.main_charts[0], overview.confusion_charts[0]):
        kinds = {trace.type for trace in go.Figure(plotly_figure(chart)).data}
        assert kinds == {"bar"}, "the app's small build of Plotly has no heatmap"
    trace = go.Figure(plotly_figure(lines)).data[0]
    assert (
        trace.hovertext[0].startswith('&lt;a href="x"&gt;y&lt;/a&gt;') and "80.0% (70.0 to 90.0)" in trace.hovertext[0]
    )


def test_every_kind_of_chart_is_saved_with_its_whole_legend(overview, monkeypatch):
    name = "a system whose name is much longer than thirty-one characters, and than a column"
    lines = probe_chart("blur", {name: {"0": PROBED, "1": PROBED}})
    for chart in (overview.main_charts[0], overview.confusion_charts[0], lines):
        words = text_of(chart_figure.print_chart(chart, "svg").content)
        assert chart.title in words and all(series.name in words for series in chart.series)

    chinese = probe_chart("blur", {"模型": {"0": PROBED}})
    if fonts.family_for("模"):
        drawn = chart_figure.print_chart(chinese, "svg")
        assert "模型" in text_of(drawn.content) and not drawn.warnings
    monkeypatch.setattr(fonts, "_installed_fonts", list)
    drawn = chart_figure.print_chart(chinese, "svg")
    assert "Series 1" in text_of(drawn.content) and "install a font" in drawn.warnings[0]


def test_what_the_judge_does_not_check_is_never_a_zero(overview):
    rows = csv.DictReader(io.StringIO(format_tables(SplitView(overview).tables("verdicts"), "csv")))
    values = {row["Column"]: row["Value"] for row in rows if row["Row"] == "a"}
    assert (values["Correct"], values["Missed"], values["Wrong type"]) == ("108", "12", "0")
    assert values["Unsupported"] == "not checked"


def test_captions_that_the_judge_cannot_read_are_no_errors_and_leave_no_empty_bars(examples):
    said = {pair.id: "zxq" if pair.change_type == "move" else pair.references[0] for pair in examples.pairs}
    errors, by_type = Overview(Results(examples, examples.pairs, [Predictions("a", said)])).main_charts
    assert errors.categories == ["unparsed"] and "is no error" in errors.notes[0]
    assert by_type.categories == ["color", "material", "add", "drop", "no change"]


def test_a_persons_verdicts_count_everywhere(overview, examples):
    moves = [pair.id for pair in examples.pairs if pair.change_type == "move"]
    given = {pair_id: {"nothing has changed": Override("correct", "It barely moved.")} for pair_id in moves[:6]}
    overruled = overview.overruled(Overrides(given))
    assert list(overruled.groups.values()) == [84, 30, 0, 6]
    assert (right(overruled), right(overruled, "move")) == pytest.approx((95, 50))
    assert list(overruled.results.select(Selection(search="barely"))["id"]) == moves[:6]
    assert chart_named(overruled, "By change type").series[0].marks[4].text == "6 of 12"
    assert list(overruled.results.select(Selection(verdict="by_you"))["id"]) == moves[:6]
    assert (overruled.agreement.captions, overruled.agreement.same_verdict) == (6, 0)
    for kind in ("scores", "verdicts", "slices"):
        assert "A person gave 12" in format_tables(SplitView(overruled).tables(kind), "markdown")
    assert right(overview) == pytest.approx(90), "other visitors keep the judge's counts"


def test_partly_checked_captions_stand_apart_and_free_text_has_its_shuffled_control(tmp_path):
    things = ["van", "boat", "tree", "house"]
    rows = [f"p{n},a.png,b.png,the {thing} is gone" for n, thing in enumerate(things)]
    dataset = open_dataset(write(tmp_path / "free.csv", "\n".join(["id,before,after,caption", *rows])))
    exact = {pair.id: pair.references[0] for pair in dataset.pairs}
    systems = [Predictions("a", exact | {"p0": "the van behind the fence is gone"}), Predictions("b", exact)]
    view = SplitView(Overview(Results(dataset, dataset.pairs, systems)))
    assert list(view.overview.groups.values()) == [3, 0, 0, 0] and view.overview.undecided == 1
    (verdicts,) = view.tables("verdicts")
    counts = {row.label: [cell.value for cell in row.cells[:3]] for row in verdicts.rows}
    assert counts == {"a": [4, 3, 1], "a: shuffled": [4, 0, 0], "b": [4, 4, 0], "b: shuffled": [4, 0, 0]}
    for kind in ("scores", "slices"):
        text = format_tables(view.tables(kind), "markdown").lower()
        assert "shuffled" in text and "partly checked" in text and "free, all pairs" in text
    report = " ".join(report_html(view, []).split("</main>")[0].split())
    assert "1 pair in none of the four counts" in report and "b, shuffled" in report and "Published" not in report


@pytest.mark.download
@pytest.mark.parametrize("columns", ["onecolumn", "twocolumn"])
def test_pdflatex_compiles_every_table_with_no_overfull_box(columns, overview, cli, examples, tmp_path):
    if not shutil.which("pdflatex"):
        lacking("pdflatex is absent. Install it with: apt install texlive-latex-base texlive-latex-recommended")
    every_escape = " ".join([*latex.ESCAPES, *(f"a{accent}" for accent in latex.ACCENTS), "µ ﬁ ё 😀"])
    systems = [Predictions(name, s.captions) for name, s in zip(HARD_NAMES, overview.results.systems, strict=False)]
    view = SplitView(Overview(Results(examples, examples.pairs, systems)), [every_escape])
    parts = [
        format_tables(view.tables(kind, intervals), "latex", intervals)
        for kind in TABLE_KINDS
        for intervals in (False, True)
    ]
    for seed, system in enumerate(systems):
        write(tmp_path / f"seed{seed}.json", system.captions)
    score = "score", "--references", "examples", "--metrics", "bleu,rouge,cider", "--format", "latex", "--intervals"
    parts.append(cli(*score, "--group", f"λ=0.1={tmp_path}/seed*".replace("=", "≈", 1), tmp_path / "seed0.json").out)
    start = rf"\documentclass[{columns}]{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}"
    write(tmp_path / "paper.tex", "\n".join([start, "Text.\n\\clearpage\n".join(parts), r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-3000:]
    assert r"$\lambda$=0.1" in parts[0] and "2 runs" in parts[-1]


def test_a_report_is_one_file_that_fetches_nothing(cli, tmp_path):
    said = write(tmp_path / "mine.json", {"0": "<script>alert(1)</script>", "2": "the cube moved"})
    report = "report", "examples", "--predictions", said, "--pair", 0, "--out"
    assert cli(*report, tmp_path / "r.html").status == cli(*report, tmp_path / "r.tex").status == 0
    body = (tmp_path / "r.html").read_text().split("</main>")[0]
    assert "mine on examples, test" in body and "covers 2 of 120" in body
    assert "Pair 000000.png" in body and "<script" not in body
    assert not re.search(r'(src|href)="(?!data:)', body)
    assert r"\caption{Verdicts (examples, test split, 2 pairs)}" in (tmp_path / "r.tex").read_text()


def test_a_report_names_the_language_model_that_judged_it(cli, tmp_path):
    said = write(tmp_path / "mine.json", {"0": "something is off", "2": "hard to say"})
    answer = {"choices": [{"message": {"content": '{"verdict": "correct"}'}}]}
    with stand_in_server(lambda _: (200, answer)) as (url, requests):
        done = cli("report", "examples", "--predictions", said, "--judge", f"{url}#tiny", "--out", tmp_path / "r.md")
    tables = (tmp_path / "r.md").read_text()
    asked = [request for request in requests if re.search(b"something is off|hard to say", request.body)]
    assert done.status == 0 and len(asked) == 2 and "100.0" in tables
    assert tables.count("Judge:") == len(re.findall("Judge:[^.]*tiny", tables)) > 2
