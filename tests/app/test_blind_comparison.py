"""The Blind comparison page and the rater's, from making a link to reading the results."""

import base64
import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import AsyncMock

import httpx
from conftest import Local, follow, idle, serving, write
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.testclient import TestClient

from cortex.annotations.overrides import OverrideStore
from cortex.annotations.ratings.files import read_ratings
from cortex.annotations.ratings.statistics import summarize
from cortex.annotations.ratings.store import StudyStore
from webapp.hosting.access import Policy
from webapp.hosting.uploads import as_upload
from webapp.rater.routes import rater_routes

WRONG = "<b>the car</b> is gone"
SHARED = Policy(shared=True, hosted=True)
# The second press is made 200 ms after the first, and arrives when the next pair is shown, however slow the server is.
PRESS_TWICE = """async (key) => {
  const press = (time) =>
    Object.defineProperty(new KeyboardEvent("keydown", { key, bubbles: true }), "timeStamp", { value: time });
  for (const time of [0, 200]) {
    document.body.dispatchEvent(press(time));
    while (document.body.ariaBusy === "true") await new Promise((resolve) => setTimeout(resolve, 20));
  }
}"""


def owner_with_files(folder, examples, policy=None):
    good = write(folder / "zebra-net.json", {pair.id: pair.references[0] for pair in examples.pairs})
    bad = write(folder / "yak-net.json", {pair.id: WRONG for pair in examples.pairs})
    owner = Local(policy, predictions=[str(good), str(bad)])
    owner.send("go", page="ratings", systems=["zebra-net", "yak-net"])
    return owner


def started(owner, pairs):
    html = owner.send("start_study", one="zebra-net", other="yak-net", pairs=pairs, seed=0)["html"]
    return re.search(r'href="rate/(\w+)"', html)[1]


def test_raters_work_at_once_on_a_hosted_app_and_only_the_owner_sees_results(own_home, tmp_path, examples, cli):
    owner = owner_with_files(tmp_path, examples, SHARED)
    key = started(owner, 6)
    with serving(owner.workspace) as address, httpx.Client() as client:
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
        for step in ({"rater": " "}, {"rater": "x", "position": 7}, {"rater": "x", "position": 0, "choice": "a"}, []):
            assert client.post(link, json=step).status_code == 400
        assert client.post(link, content="x" * 5000).status_code == 413
        assert client.get(link[:-1]).status_code == client.post(link[:-1], json={"rater": "x"}).status_code == 404

    assert "Raters prefer zebra-net: 6 pairs for zebra-net, against 0 for yak-net" in owner.send("go")["html"]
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
    assert f"rate/{key}" not in owner.send("delete_study", key=key)["html"]


def study_won_by_zebra_net(owner):
    study = StudyStore().find(started(owner, 1))
    turn = study.turns("ann")[0]
    StudyStore().choose(study, "ann", turn, "second" if turn.swapped else "first")
    return study


def exported_agreement(owner, study, folder):
    exported = base64.b64decode(owner.send("export_study", key=study.key, format="csv")["download"]["data"])
    ratings, _ = read_ratings(write(folder / "ratings.csv", exported))
    return summarize(ratings).agreement


def test_a_persons_verdict_counts_in_the_agreement(own_home, tmp_path, examples):
    owner = owner_with_files(tmp_path, examples)
    study = study_won_by_zebra_net(owner)
    OverrideStore().save(examples, examples.by_id[study.items[0].pair.pair], WRONG, "wrong_type")
    assert exported_agreement(owner, study, tmp_path)["Verdict"] == (1, 1)


def three_pairs(folder, examples):
    """The dataset, and two files of captions for it."""
    for k, pair in enumerate(examples.pairs[:6:2]):
        for side in ("before", "after"):
            (folder / "mine" / side).mkdir(parents=True, exist_ok=True)
            shutil.copy(getattr(pair, side), folder / f"mine/{side}/{k}.png")
    captions = {"zebra-net": "A Cube moved.", "yak-net": WRONG}
    files = [write(folder / f"{name}.json", {f"{k}.png": text for k in range(3)}) for name, text in captions.items()]
    return str(folder / "mine"), list(map(str, files))


def owner_with_three_pairs(folder, examples):
    dataset, files = three_pairs(folder, examples)
    owner = Local()
    owner.send("load_dataset", location=dataset)
    owner.send("load_predictions", paths=[as_upload(Path(file)) for file in files])
    owner.send("go", page="ratings", systems=["zebra-net", "yak-net"])
    return owner


def test_a_persons_verdict_still_counts_when_the_dataset_is_closed(own_home, tmp_path, examples):
    owner = owner_with_three_pairs(tmp_path, examples)
    study, dataset = study_won_by_zebra_net(owner), owner.workspace.catalog.datasets["mine"]
    for caption, verdict in (("A Cube moved.", "correct"), (WRONG, "wrong_type")):
        OverrideStore().save(dataset, dataset.by_id[study.items[0].pair.pair], caption, verdict)
    owner.send("remove", kind="dataset", name="mine")
    assert exported_agreement(owner, study, tmp_path)["Verdict"] == (1, 1)


def test_raters_finish_though_the_dataset_is_removed_and_an_image_changes(own_home, tmp_path, examples):
    owner = owner_with_three_pairs(tmp_path, examples)
    key = started(owner, 3)
    assert started(owner, 3) == key and len(StudyStore().of_everyone()) == 1
    assert "Raters are not shown" not in owner.send("remove", kind="dataset", name="mine")["html"]
    shutil.copy(examples.pairs[9].after, tmp_path / "mine/after/1.png")
    assert re.search(r"Raters are not shown 1 pair,[^.]*: 1\.png", owner.send("go")["html"])

    rater = TestClient(Starlette(routes=rater_routes(owner.workspace)))
    rater.app.is_authenticated = AsyncMock(return_value=True)
    answer = rater.post(f"/rate/{key}", json={"rater": "ann"}).json()
    for _ in range(2):
        assert sorted(answer["captions"]) == [WRONG, "a cube moved"]
        answer = rater.post(
            f"/rate/{key}", json={"rater": "ann", "position": answer["position"], "choice": "tie"}
        ).json()
    assert (answer["position"], answer["rated"], answer["total"]) == (3, 2, 3)
    assert rater.post(f"/rate/{key}", json={"rater": "ann", "position": 3}).json()["choice"] == "tie"  # Previous pair


def test_made_locally_then_shared_then_rated_then_read(own_home, tmp_path, examples, visit):
    dataset, files = three_pairs(tmp_path, examples)
    local = Local(systems=["dirl"])
    local.send("load_dataset", location=dataset)
    with serving(local.workspace) as address:
        app = visit(f"{address}/?tab=sources&dataset=mine", "#pick-predictions-upload")
        app.set_input_files("#predictions-upload", files)
        app.click("#rename-yak-net summary")
        app.fill("#name-of-yak-net", "gnu-net")
        app.keyboard.press("Enter")
        app.get_by_title("Remove gnu-net").click()
        expect(app.locator("#cortex-toast")).to_contain_text("Removed gnu-net")
        app.click("#undo-that")
        app.wait_for_selector("#rename-gnu-net")
        app.get_by_title("Remove mine").click()
        idle(app)
        app.reload()
        app.click("#undo")
        expect(app.get_by_title("Remove mine")).to_be_visible()
        follow(app, "?tab=ratings&dataset=mine&systems=zebra-net&systems=gnu-net")
        app.dblclick("#start-study")
        idle(app)
        expect(app.locator(".study")).to_have_count(1)
        expect(app.locator("[data-address]")).to_have_value(re.compile(f"{address}/rate/"))
        link = app.input_value("[data-address]")

        page = visit(link, "#name")
        page.keyboard.type("Ann 1\n")
        expect(page.locator("#progress")).to_have_text("Pair 1 of 3")
        page.evaluate(PRESS_TWICE, "3")
        page.route("**/rate/*", lambda route: route.abort() if route.request.method == "POST" else route.fallback())
        page.reload()
        page.wait_for_selector("#retry")
        page.unroute("**/rate/*")
        page.click("#retry")
        expect(page.locator("#progress")).to_have_text("Pair 2 of 3")
        page.click("#back")
        expect(page.locator("[data-choice=tie]")).to_have_attribute("aria-pressed", "true")
        page.locator("[data-choice]", has_text=WRONG).click()
        expect(page.locator("#progress")).to_have_text("Pair 2 of 3")
        app.close()
    page.keyboard.press("3")
    expect(page.locator("#error")).to_contain_text("may not be saved")

    shared = Local(SHARED, systems=["dirl"]).workspace
    with serving(shared, auth=("me", "secret")) as address:
        link = f"{address}/rate/{link.rpartition('/')[2]}"
        assert httpx.post(link, json={"rater": "ann 1"}).status_code == 401
        phone = visit(link, "#name", viewport={"width": 390, "height": 760}, has_touch=True)
        phone.keyboard.type("ann 1\n")
        phone.fill("[name=username]", "me")
        phone.fill("[name=password]", "secret")
        phone.keyboard.press("Enter")
        phone.tap("#continue")
        for position in (2, 3):
            expect(phone.locator("#progress")).to_have_text(f"Pair {position} of 3")
            phone.wait_for_timeout(400)  # sooner would be a double tap
            phone.locator("[data-choice]", has_text=WRONG).tap()
        expect(phone.locator("#done")).to_be_visible()

        phone.goto(f"{address}/?tab=ratings")
        idle(phone)
        assert not phone.locator(".study").count()
        phone.goto(shared.gate.private_link(address) + "&tab=ratings")
        expect(phone.locator(".conclusion")).to_contain_text("3 pairs for gnu-net, against 0 for zebra-net")
        assert "owner=" not in phone.url
        phone.get_by_role("button", name="Delete", exact=True).click()
        expect(phone.locator(".study")).to_have_count(0)
        phone.click("#undo-that")
        expect(phone.locator(".conclusion")).to_contain_text("3 pairs for gnu-net")
