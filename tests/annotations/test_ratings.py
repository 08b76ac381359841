"""Blind comparisons: the statistics, the file of ratings, the owner's page and the rater's."""

import base64
import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from conftest import Local, idle, serving, write
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from cortex.annotations.overrides import OverrideStore
from cortex.annotations.ratings.files import Entry, Rating, read_ratings
from cortex.annotations.ratings.statistics import summarize
from cortex.annotations.ratings.studies import Study, StudyStore
from cortex.data.predictions.files import Predictions
from cortex.errors import CortexError
from webapp.rater import rater_routes
from webapp.workspace import Policy

HEADER = "pair,rater,first,second,choice\n"
WRONG = "<b>the car</b> is gone"


def rated(pair, rater, winner, shown=("a", "b")):
    choice = "tie" if winner == "tie" else ("first", "second")[shown.index(winner)]
    return Rating(str(pair), str(rater), Entry(shown[0]), Entry(shown[1]), choice)


def alpha_by_definition(units):
    """From the coincidence matrix."""
    units = [unit for unit in units if len(unit) > 1]
    values = [value for unit in units for value in unit]
    observed = sum(sum(a != b for a in unit for b in unit) / (len(unit) - 1) for unit in units)
    expected = sum(a != b for a in values for b in values) / max(len(values) - 1, 1)
    return 1 - observed / expected if expected else None


@given(st.lists(st.lists(st.sampled_from(["a", "b", "tie"]), min_size=1, max_size=4), min_size=1, max_size=6))
def test_alpha_is_over_the_winning_system_and_allows_gaps(units):
    orders = ("a", "b"), ("b", "a")
    ratings = [rated(p, r, won, orders[(p + r) % 2]) for p, unit in enumerate(units) for r, won in enumerate(unit)]
    assert summarize(ratings).alpha == pytest.approx(alpha_by_definition(units))


def test_the_interval_and_the_sign_test_count_pairs():
    winners = ["a"] * 9 + ["b"] + ["tie"] * 2
    alone = summarize([rated(pair, 0, winner) for pair, winner in enumerate(winners)])
    echoed = summarize([rated(pair, rater, winner) for pair, winner in enumerate(winners) for rater in range(10)])
    assert echoed.wins == {"a": 90, "b": 10, "tie": 20} and echoed.winner == "a"
    assert alone.sign_test == echoed.sign_test == ({"a": 9, "b": 1}, pytest.approx(22 / 1024))
    assert alone.intervals["a"] == pytest.approx(echoed.intervals["a"]) and 40 < alone.intervals["a"][0] < 60
    unanimous = summarize([rated(pair, 0, "a") for pair in range(4)])
    assert unanimous.intervals["a"] == pytest.approx((39.8, 100), abs=0.1) and unanimous.winner is None


def test_a_file_as_a_spreadsheet_saves_it(cli, tmp_path):
    rows = ["Choice;Pair;Rater;First;Second", "First;1;x;λ_1;b", "second;1;y;b;λ_1", "TIE;2;x;b;λ_1", ";3;x;b;λ_1"]
    path = write(tmp_path / "r.csv", "\r\n".join([*rows, rows[1]]).encode("utf-8-sig"))
    result = cli("ratings", path, "--json")
    assert result.json()["wins"] == {"b": 0, "λ_1": 2, "tie": 1} and result.json()["alpha"] is None
    assert "no choice" in result.err and "repeats a rating" in result.err
    assert "No clear preference" in cli("ratings", path).out
    assert r"\_1" in cli("ratings", path, "--format", "latex").out


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("pair,rater,choice\n1,x,first", "no header that names"),
        (HEADER, "has no ratings"),
        (HEADER + "1,x,a,b,left", 'rating 1: the choice "left"'),
        (HEADER + "1,,a,b,tie", "its rater is empty"),
        (HEADER + "1,x,a,a,tie", "with itself"),
        (HEADER + "1,x,a,tie,tie", 'named "tie"'),
        (HEADER + "1,x,a,b,first\n1,x,b,a,first", "rating 2: x rated pair 1 before"),
        (HEADER + "1,x,a,b,first\n2,x,a,c,first", "names 3 systems"),
        (HEADER.strip() + ",first_CIDEr\n1,x,a,b,tie,nan", "is not a number"),
    ],
)
def test_unreadable_ratings_name_the_cause(cli, tmp_path, content, cause):
    result = cli("ratings", write(tmp_path / "r.csv", content))
    assert result.status == 2 and cause in result.err and "r.csv" in result.err


@pytest.fixture
def systems(examples):
    good = Predictions("zebra-net", {pair.id: pair.references[0] for pair in examples.pairs})
    return [good, Predictions("yak-net", dict.fromkeys(good.captions, "the pink cube moved"))]


def test_a_seed_fixes_the_sample_and_each_rater_has_a_balanced_order(examples, systems):
    first, again, other = (Study.sampled(examples, "all", systems, 10, seed, False) for seed in (1, 1, 2))
    assert first.items == again.items != other.items and first.key != again.key
    assert first.turns("x") == first.turns("x") != first.turns("y")
    assert sorted(turn.item for turn in first.turns("x")) == list(range(10))
    assert sum(turn.swapped for turn in first.turns("x")) == 5
    with pytest.raises(CortexError, match="same caption for every pair"):
        Study.sampled(examples, "all", [systems[0], Predictions("copy", systems[0].captions)], 10, 0, True)


def test_a_damaged_or_newer_file_is_named_and_left_as_it_is(tmp_path, examples, systems):
    study = Study.sampled(examples, "all", systems, 2, 0, False)
    damaged = write(tmp_path / "damaged.sqlite", b"not a database" * 100)
    with pytest.raises(CortexError, match=r"damaged\.sqlite: the ratings cannot be read"):
        StudyStore(damaged).add("me", study)
    assert damaged.read_bytes() == b"not a database" * 100
    sqlite3.connect(tmp_path / "newer.sqlite").execute("PRAGMA user_version = 9").connection.close()
    with pytest.raises(CortexError, match="Upgrade CORTEX"):
        StudyStore(tmp_path / "newer.sqlite").find(study.key)


def owner_with_files(folder, examples, policy=None):
    good = write(folder / "zebra-net.json", {pair.id: pair.references[0] for pair in examples.pairs})
    bad = write(folder / "yak-net.json", {pair.id: WRONG for pair in examples.pairs})
    owner = Local(policy, predictions=[str(good), str(bad)])
    owner.send("go", page="ratings", systems=["zebra-net", "yak-net"])
    return owner


def started(owner, pairs):
    html = owner.send("start_study", one="zebra-net", other="yak-net", pairs=pairs, seed=0)["html"]
    return re.search(r'href="rate/(\w+)"', html)[1]


def launched(owner, **options):
    return serving(owner.workspace, app_kwargs={"routes": rater_routes(owner.workspace)}, **options)


def test_raters_work_at_once_on_a_hosted_app_and_only_the_owner_sees_results(own_home, tmp_path, examples, cli):
    owner = owner_with_files(tmp_path, examples, Policy(shared=True, hosted=True))
    key = started(owner, 6)
    with launched(owner) as address, httpx.Client() as client:
        link = f"{address}/rate/{key}"

        def rate(name):
            received = [client.get(link).text]
            answer = client.post(link, json={"rater": name}).json()
            while "captions" in answer:
                received.append(json.dumps(answer | {"images": []}))
                choice = "second" if answer["captions"][0] == WRONG else "first"
                answer = client.post(
                    link, json={"rater": name, "position": answer["position"], "choice": choice}
                ).json()
            return "".join(received)

        with ThreadPoolExecutor(3) as pool:
            received = "".join(pool.map(rate, ["ann", "bo", "=cy"]))
        assert not re.search(r"zebra|yak-|cortex|dirl|\.png", received, re.IGNORECASE)
        for step in ({"rater": " "}, {"rater": "x", "position": 6}, {"rater": "x", "position": 0, "choice": "a"}, []):
            assert client.post(link, json=step).status_code == 400
        assert client.post(link, content="x" * 5000).status_code == 413
        assert client.get(link[:-1]).status_code == client.post(link[:-1], json={"rater": "x"}).status_code == 404

    assert "Raters prefer zebra-net: zebra-net wins 6 pairs and yak-net 0" in owner.send("go")["html"]
    exported = base64.b64decode(owner.send("export_study", key=key, format="csv")["download"]["data"])
    found = cli("ratings", write(tmp_path / "ratings.csv", exported), "--json").json()
    assert found["wins"] == {"yak-net": 0, "zebra-net": 18, "tie": 0} and b",'=cy," in exported
    assert found["agreement"]["ROUGE-L"] == {"pairs": 6, "agreed": 6} and found["first_chosen"] == 50
    assert b"toprule" in base64.b64decode(owner.send("export_study", key=key, format="latex")["download"]["data"])

    owner.token = "y" * 32
    assert key not in owner.send("go")["html"]
    assert "no such comparison" in owner.send("export_study", key=key, format="csv")["error"]
    assert "no such comparison" in owner.send("delete_study", key=key)["error"]
    owner.token = "x" * 32
    assert key not in owner.send("delete_study", key=key)["html"]


def test_a_persons_verdict_counts_in_the_agreement(own_home, tmp_path, examples):
    owner = owner_with_files(tmp_path, examples)
    study = StudyStore().find(started(owner, 1))
    turn = study.turns("ann")[0]
    StudyStore().choose(study, "ann", turn, "second" if turn.swapped else "first")
    OverrideStore().save(examples, examples.by_id[study.items[0].pair.pair], WRONG, "wrong_type")
    exported = base64.b64decode(owner.send("export_study", key=study.key, format="csv")["download"]["data"])
    ratings, _ = read_ratings(write(tmp_path / "ratings.csv", exported))
    assert summarize(ratings).agreement["Verdict"] == (1, 1)


def test_a_rater_in_a_browser_keeps_their_place_through_a_reload_and_a_restart(own_home, tmp_path, examples, visit):
    owner = owner_with_files(tmp_path, examples)
    with launched(owner) as address:
        app = visit(f"{address}/?tab=ratings&systems=zebra-net&systems=yak-net", "#new-study")
        app.fill("#study-pairs", "4")
        app.click("#start-study")
        expect(app.locator("[data-address]")).to_have_value(re.compile(f"{address}/rate/"))
        link = app.input_value("[data-address]")
        page = visit(link, "#name")
        page.keyboard.type("Ann 1\n")
        expect(page.locator("#progress")).to_have_text("Pair 1 of 4")
        assert WRONG in page.locator(".caption").all_text_contents()
        page.keyboard.press("3")
        expect(page.locator("#progress")).to_have_text("Pair 2 of 4")
        page.reload()
        expect(page.locator("#progress")).to_have_text("Pair 2 of 4")
        page.click("#back")
        expect(page.locator("[data-choice=tie]")).to_have_attribute("aria-pressed", "true")
        page.locator("[data-choice]", has_text=WRONG).click()
        expect(page.locator("#progress")).to_have_text("Pair 2 of 4")
        app.get_by_text("Refresh").click()
        idle(app)
        expect(app.locator(".conclusion")).to_contain_text("yak-net wins 1 pair and zebra-net 0")
        app.close()
    page.keyboard.press("1")
    expect(page.locator("#error")).to_contain_text("may not be saved")

    with launched(Local(), auth=("me", "secret")) as address:  # without the two files, and with --login
        link = f"{address}/rate/{link.rpartition('/')[2]}"
        assert httpx.post(link, json={"rater": "ann 1"}).status_code == 401
        phone = visit(link, "#name", viewport={"width": 390, "height": 760}, has_touch=True)
        phone.keyboard.type("ann 1\n")
        phone.fill("[name=username]", "me")
        phone.fill("[name=password]", "secret")
        phone.keyboard.press("Enter")
        phone.tap("#continue")
        for position in (2, 3, 4):
            expect(phone.locator("#progress")).to_have_text(f"Pair {position} of 4")
            phone.tap(f"[data-choice={('first', 'second')[position % 2]}]")
        expect(phone.locator("#done")).to_be_visible()
