import base64
import csv
import html
import io
import re
import shutil
import threading
from random import Random

import pytest
from conftest import Local, write
from told import WRONG, about_the_change, given, told_files

import cortex
from cortex.annotations.overrides import OverrideStore
from cortex.data.inputs import SIDES
from cortex.data.predictions.files import Predictions
from cortex.evaluation.errors.causes import diagnose
from cortex.evaluation.probes import suite
from cortex.evaluation.results import Results
from cortex.explanation import Explanation
from cortex.export.overview import Overview
from cortex.storage.memory import MB, BoundedCache
from webapp.jobs import split_runs
from webapp.jobs.tasks import BackgroundTask, Tasks, at_once
from webapp.pages.overview import selection
from webapp.workspace import Policy

FUNCTION = """
from pathlib import Path
import time
HERE = Path(__file__).parent
def mine(before, after):
    with (HERE / "calls").open("a") as calls:
        calls.write("x")
    while (HERE / "hold").exists() and len((HERE / "calls").read_text()) > 3:
        time.sleep(0.02)
    return f"brightness {after.getpixel((0, 0))[0]}"
def broken(before, after):
    return before.nope
"""


def words(answer):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", answer["html"])).split())


def downloaded(answer):
    return base64.b64decode(answer["download"]["data"]).decode("utf-8-sig")


def task_ids(answer):
    return list(dict.fromkeys(re.findall(r'"task":"(\w+)"', answer["html"])))


def opened(query="", policy=None, **contents):
    visitor = Local(policy, **contents)
    visitor.send("follow_link", query=f"?tab=overview&{query}")
    return visitor


@pytest.fixture(scope="module")
def files(examples, tmp_path_factory):
    return told_files(examples, tmp_path_factory.mktemp("files"))


@pytest.fixture
def small(examples, tmp_path):
    """A table of six pairs, with images of its own."""
    rows = ["id,before,after,caption"]
    for n, pair in enumerate(examples.pairs[0:12:2]):
        shutil.copy(pair.before, tmp_path / f"{n}a.png")
        shutil.copy(pair.after, tmp_path / f"{n}b.png")
        rows.append(f"p{n},{n}a.png,{n}b.png,{pair.references[0]}")
    return str(write(tmp_path / "small.csv", "\n".join(rows)))


def test_an_error_is_laid_to_the_first_stage_that_failed(examples, pair):
    scene = examples.scene(pair)
    true = list(scene.sentences("before"))
    others = [text for text in true if text != about_the_change(scene)]
    invented = "There is a large purple rubber cylinder."
    assert scene.holds(invented, "before") is False and scene.holds(invented, "after") is False

    def cause(sentences=None, look="at it"):
        return diagnose(given(scene, sentences, look), scene).cause

    assert (cause(), cause(look="elsewhere"), cause(look="nowhere")) == ("said", "looked", "unknown")
    assert cause({"before": others}, look="elsewhere") == "sentences"
    assert invented in diagnose(given(scene, {"before": [*true, invented]}), scene).evidence
    assert cause({side: [*scene.sentences(side), invented] for side in SIDES}) == "said", "both images share the slip"
    assert cause({"before": [*others, "Lovely weather today."]}) == "unknown"
    assert diagnose(given(scene), None).cause == diagnose(Explanation(WRONG), scene).cause == "unknown"

    unchanged = examples.scene(examples.pairs[1])
    assert diagnose(given(unchanged), unchanged).cause == "unknown"
    assert diagnose(given(unchanged, {"after": list(unchanged.sentences("after"))[1:]}), unchanged).cause == "sentences"


def test_causes_are_counted_listed_exported_and_follow_a_persons_verdict(files, examples, own_home):
    visitor = opened("system=told&cause=looked", predictions=files)
    page = words(visitor.settled())
    assert "Unknown told 6 1 2 3 0" in page and "in 24 of 24 pairs" in page
    assert "2 selected" in page and page.count("peaks away from the true change") == 2
    rows = csv.DictReader(io.StringIO(downloaded(visitor.send("export_tables", format="csv", kind="causes"))))
    assert [row["Value"] for row in rows if row["Row"] == "told"] == ["6", "1", "2", "3", "0"]

    looked_elsewhere = [pair for pair in examples.pairs if pair.change_type == "color"][1]
    OverrideStore().save(examples, looked_elsewhere, WRONG, "correct")
    page = words(visitor.settled())
    assert "Unknown told 5 1 1 3 0" in page and "1 selected" in words(visitor.send("narrow"))
    assert "You judged 1 caption" in page and "61 Both right" in page
    visitor.send("select", verdict="by_you")
    assert "your verdict" in words(visitor.settled())


def test_the_report_has_the_split_the_tests_and_the_size_of_the_models(small):
    visitor = opened("systems=cortex", datasets=[small])
    for test in ("text", "detector", "maps"):
        assert f'id="test-{test}"' in visitor.settled()["html"]
        visitor.send("run_test", test=test)
    page = visitor.settled()
    report = {"html": downloaded(visitor.send("export_report")).split("<main")[1].split("</main>")[0]}
    tables = downloaded(visitor.send("export_tables", format="markdown", kind="tests"))
    for text in ("small bundled models", "No sentences", "Another pair's detector output", "log-probability"):
        assert text in words(page) and text in words(report) and text in tables
    assert "CORTEX on small" in words(report)


def test_finished_tests_outlast_a_restart_and_follow_a_verdict_without_running_again(small, own_home):
    first = opened("systems=cortex", datasets=[small])
    first.settled()
    for test in ("text", "detector"):
        first.send("run_test", test=test)
    first.settled()

    def right_as_is(visitor):
        table = downloaded(visitor.send("export_tables", format="csv", kind="tests"))
        rows = [row for row in csv.DictReader(io.StringIO(table)) if row["Column"] == "Right %"]
        return float(rows[0]["Value"]), len(rows), "A person gave 6 verdicts" in table

    visitor = opened("systems=cortex", datasets=[small])
    assert 'id="test-text"' not in visitor.settled()["html"] and right_as_is(visitor) == right_as_is(first)
    dataset = visitor.workspace.catalog.datasets[visitor.state["dataset"]]
    for pair in dataset.pairs:
        caption = cortex.compare(pair.before, pair.after, "cortex").captions["cortex"]
        OverrideStore().save(dataset, pair, caption, "wrong_value")
    assert right_as_is(visitor) == (0, right_as_is(first)[1], True)
    assert not visitor.workspace.tasks.matching(lambda _, task: task.label.startswith("Testing"))


def test_a_system_without_causes_is_named_with_the_reason(files):
    assert "constant: gives no maps." in words(opened(predictions=files).settled())


def test_a_selection_is_held_over_stars_verdicts_and_a_restart(files, examples, own_home, monkeypatch):
    visitor = opened(predictions=files)
    visitor.settled()
    assert "54 selected" in words(visitor.send("select", group="first"))
    pair = next(pair for pair in examples.pairs if pair.change_type == "move")
    OverrideStore().save(examples, pair, WRONG, "correct")
    assert "54 selected" in words(visitor.settled())

    monkeypatch.setattr(selection, "_held", BoundedCache(MB, len))
    restarted = Local(predictions=files)
    restarted.state = visitor.state
    assert "54 selected" in words(answer := restarted.settled()) and "refresh-selection" in answer["html"]
    assert "53 selected" in words(answer := restarted.send("narrow")) and "refresh-selection" not in answer["html"]

    assert "Stars stay in the browser" in words(visitor.send("select", marked="starred"))
    visitor.send("toggle_star", pair=pair.id)
    visitor.send("narrow")
    assert "1 selected" in words(visitor.send("toggle_star", pair=pair.id))


def test_only_filters_about_a_system_leave_with_it(files, tmp_path):
    third = write(tmp_path / "third.json", {"0": WRONG})
    systems = "systems=told&systems=constant&systems=third"

    def after_unticking(name, query):
        visitor.send("follow_link", query=f"?tab=overview&{systems}&{query}")
        visitor.send("toggle_system", name=name)
        return {key: visitor.state[key] for key in ("group", "system", "verdict", "sort") if visitor.state[key]}

    visitor = opened(predictions=[*files, str(third)])
    assert after_unticking("third", "group=first&verdict=missed") == {"group": "first", "verdict": "missed"}
    assert after_unticking("told", "group=first&verdict=missed&sort=-verdict+2") == {"sort": "-verdict 1"}
    assert after_unticking("told", "system=third&verdict=missed") == {"system": "third", "verdict": "missed"}
    assert "fixed_by_true_text=yes" in visitor.send("follow_link", query="?tab=overview&cured=yes")["link"]


@pytest.mark.parametrize(
    ("reference", "shown"), [("", "No scores"), ("le bateau est parti", "No verdicts"), ("a van left", "not checked")]
)
def test_a_dataset_that_lacks_something_says_so(reference, shown, small, tmp_path):
    rows = [f"p{n},{n}a.png,{n}b.png,{reference}" for n in range(6)]
    table = write(tmp_path / "other.csv", "\n".join(["id,before,after,caption", *rows]))
    said = write(tmp_path / "said.json", {f"p{n}": "a tree is gone" for n in range(6)})
    visitor = opened(datasets=[str(table)], predictions=[str(said)])
    page = words(visitor.settled())
    tables = visitor.send("export_tables", format="latex")
    assert "6 selected" in page and shown in page + (downloaded(tables) if tables["download"] else "")
    assert visitor.send("export_report")["download"]


def test_findings_need_three_pairs(examples):
    def findings(errors):
        said = {pair.id: pair.references[0] for pair in examples.pairs[:20]}
        said |= {pair.id: WRONG for pair in examples.pairs[: 2 * errors : 2]}
        overview = Overview(Results(examples, examples.pairs, [Predictions("a", said)]))
        return [finding.key for finding in overview.findings.items]

    assert findings(2) == [] and findings(3) == ["errors a"]


def test_groups_of_seeds_are_judged_and_no_interval_passes_100(examples, tmp_path):
    groups = {}
    for name, shares in {"cortex": (1.0, 0.8), "dirl": (0.1, 0.12)}.items():
        for seed, share in enumerate(shares):
            dice = Random(seed)
            said = {p.id: p.references[0] if dice.random() < share else "the red cube moved" for p in examples.pairs}
            groups.setdefault(name, []).append(str(write(tmp_path / f"{name}-{seed}.json", said)))
    visitor = opened(predictions=[*groups["cortex"], *groups["dirl"]], groups=groups)
    card = dict(visitor.settled()["regions"])["groups"]
    assert "Right %" in card and "CORTEX \u2212 DIRL" in card and "Judge: CLEVR" in card
    table = csv.DictReader(io.StringIO(downloaded(visitor.send("export_scores", format="csv", groups=True))))
    rows = {row["Slice"]: row for row in table if row["System"] == "cortex (2 runs)"}
    assert 85 < float(rows["total"]["Right %"]) < 95 and float(rows["total, sd"]["Right %"]) > 5
    assert float(rows["total, 95% high"]["Right %"]) == float(rows["total, 95% high"]["ROUGE-L x100"]) == 100


def test_the_floor_gets_a_metric_that_is_added(examples):
    said = {pair.id: "a dog" for pair in examples.pairs}
    overview = Overview(Results(examples, examples.pairs, [Predictions("a", said)]))
    overview.scoring.add_metric("BLEU-1")
    scores = overview.overruled(overview.results.overrides).scores.frame
    assert scores.query("metric == 'BLEU-1' and versus != ''").value.item() < 0


def test_a_new_image_gets_a_new_caption_and_a_restart_keeps_the_run(small, tmp_path, own_home, monkeypatch):
    monkeypatch.setattr(split_runs, "SHORT_RUN", 0)
    visitor = opened("systems=dirl", datasets=[small])
    assert "DIRL must caption this split first" in words(visitor.settled())
    visitor.send("run_systems")
    before = dict(visitor.settled()["regions"])["table"]
    assert "6 selected" in words(opened("systems=dirl", datasets=[small]).settled()), "after a restart"

    shutil.copy(tmp_path / "0a.png", tmp_path / "0b.png")
    assert "DIRL has captions for 5 of 6 pairs" in words(visitor.settled())
    visitor.send("run_systems")
    after = dict(visitor.settled()["regions"])["table"]
    assert after.count(">missed<") == before.count(">missed<") + 1


def test_a_functions_cancelled_run_carries_on_and_a_failed_one_is_named(small, tmp_path):
    code, hold = write(tmp_path / "m.py", FUNCTION), write(tmp_path / "hold", "")
    visitor = opened(datasets=[small], systems=[f"{code}:mine", f"{code}:broken"])
    visitor.send("run_systems")
    while "3 of 6" not in words(answer := visitor.send("go")):
        threading.Event().wait(0.02)
    task = visitor.workspace.tasks.matching(lambda _, task: task.label == "Running mine")[0]
    assert task.id in task_ids(answer)
    assert "mine has captions for 3 of 6 pairs" in words(visitor.send("cancel_task", task=task.id))
    hold.unlink()
    task.ended.wait(30)
    visitor.send("run_systems")
    page = words(visitor.settled())
    assert "6 selected" in page and len((tmp_path / "calls").read_text()) == 6
    assert "Running broken: AttributeError" in page


@pytest.fixture
def endless_tests(monkeypatch):
    over = threading.Event()

    def steps():
        while not over.wait(0.02):
            yield 0

    monkeypatch.setattr(suite.SplitProber, "plan", lambda *_: suite.ProbePlan(9, steps))
    yield
    over.set()


def test_exports_name_running_tests_and_cancel_stops_only_the_visitors_own(files, endless_tests, own_home):
    from webapp.site import respond

    visitor = opened(policy=Policy(shared=True, hosted=True), predictions=files)
    while not task_ids(answer := visitor.send("go")):
        pass
    (causes,) = task_ids(answer)
    (maps,) = set(task_ids(visitor.send("run_test", test="maps"))) - {causes}

    def other(command, **arguments):
        sent = {"visitor": "y" * 32, "state": visitor.state, "command": command, "arguments": arguments}
        return task_ids({"html": str(respond(visitor.workspace, sent)["regions"])})

    report = visitor.send("export_report")
    assert "Testing told (maps)" in report["message"]
    assert report["message"] in html.unescape(downloaded(report).split("</main>")[0])
    assert report["message"] in downloaded(visitor.send("export_tables", format="csv"))
    assert other("go") == [causes] and set(other("run_test", test="maps")) == {causes, maps}
    assert other("cancel_task", task=maps) == [causes]
    assert set(task_ids(visitor.send("go"))) == {causes, maps}
    assert task_ids(visitor.send("cancel_task", task=maps)) == [causes]
    assert [task.id for task in visitor.workspace.tasks.matching(lambda _, task: task.running)] == [causes]

    waiting = visitor.send("select", system="told", cause="said")
    assert "No pair fits" not in words(waiting) and "Finding the causes" in dict(waiting["regions"])["table"]
    cancelled = visitor.send("cancel_task", task=causes)
    assert "needs a test that has not finished" in words(cancelled) and not cancelled["waiting"]


def test_finished_tasks_are_kept_up_to_a_size():
    tasks = Tasks()
    for key in range(4):
        tasks.start(key, BackgroundTask("large", nbytes=2**30), at_once(lambda: "done")).ended.wait()
        threading.Event().wait(0.05)
    assert [tasks.get(key) is not None for key in range(4)] == [False, False, True, True]
