"""A VLM's sentences over many images: junk, loops, slow servers, the cache, and what a trained system records."""

import base64
import io
import json
import shutil
import threading
import time
import weakref

import pytest
import torch
from conftest import stand_in_server, write
from model_server import completion, model_server
from PIL import Image
from tiny_vlm import save_tiny_vlm

from cortex import CortexError
from cortex.data.inputs import InputImage
from cortex.encoders.batches import HalvingBatch
from cortex.files import bundled
from cortex.rte.server import ServerVlm
from cortex.rte.vlm import SECOND_PROMPT, VlmSource
from cortex.storage.disk_cache import DiskCache
from cortex.systems.checkpoints.assembly import build_parts, build_source, source_record
from cortex.systems.failures import failures_in_words
from cortex.systems.options import RunOptions
from cortex.systems.split_run import BatchedRun

COUNT = 12  # images, each told from the others by its width


@pytest.fixture
def photos(tmp_path, own_home):
    paths = [tmp_path / f"{width}.png" for width in range(20, 20 + COUNT)]
    for path in paths:
        Image.new("RGB", (int(path.stem), 20), "gray").save(path)
    return paths


@pytest.fixture
def table(photos, tmp_path):
    rows = [f"p{before.stem},{before},{after}\n" for before, after in zip(photos[::2], photos[1::2], strict=True)]
    return write(tmp_path / "set.csv", "id,before,after\n" + "".join(rows))


def asked(request):
    """The image's width, and the prompt."""
    image, text = json.loads(request.body)["messages"][0]["content"]
    return Image.open(io.BytesIO(base64.b64decode(image["image_url"]["url"].split(",")[1]))).width, text["text"]


def by_width(request):
    return completion(f"A box is {asked(request)[0]} wide.")


def test_junk_is_asked_again_and_then_reported_and_a_loop_costs_nothing(cli, table, photos):
    def answer(request):
        width, prompt = asked(request)
        if width == 20 or (width == 21 and prompt != SECOND_PROMPT):
            return completion("1. 2. 3. 4.")
        return completion("A box is gray. " * 40 + "A bo", "length") if width in (30, 31) else by_width(request)

    with model_server(answer) as (url, requests):
        done = cli("extract", table, "--rte", f"{url}#m")
        records = cli("describe", *photos, "--rte", f"{url}#m", "--json").json()
        alone = cli("describe", photos[0], "--rte", f"{url}#m")
    assert done.status == 0 and len(requests) == COUNT + 2
    assert "A box is 22 wide." in done.err and "the other 4 images will take about" in done.err
    assert "1 of 12 images failed" in done.err and "20.png" in done.err and "'1. 2. 3. 4.'" in done.err
    assert "1 of 6 changed pairs got the same text for both images (p30)" in done.err
    assert [records[k]["sentences"] for k in (0, 1, -1)] == [[], ["A box is 21 wide."], ["A box is gray."]]
    assert "has no sentences" in records[0]["warnings"][0] and alone.status == 2


def test_a_first_answer_that_loops_is_not_given_more_tokens(photos):
    with model_server(lambda _: completion("A box is gray. " * 40 + "A bo", "length")) as (url, requests):
        [description] = VlmSource(ServerVlm(url, "m"), {}).describe([InputImage(photos[0])])
    assert description.sentences == ["A box is gray."] and len(requests) == 1


def test_every_answer_is_kept_though_another_fails_and_serves_at_another_place(cli, table, photos, own_home, tmp_path):
    with model_server(lambda request: (403, b"no") if asked(request)[0] == 31 else by_width(request)) as (url, _):
        assert cli("describe", *photos, "--rte", f"{url}#m").status == 2
    for path in photos:
        shutil.copy(path, write(tmp_path / "moved" / f"new-{path.name}", b""))
    with model_server(by_width) as (url, requests):
        assert cli("describe", *(tmp_path / "moved").iterdir(), "--rte", f"{url}#m").status == 0
        assert cli("predict", table, "--rte", f"{url}#m", "--out", tmp_path / "said.json").status == 0
    assert [asked(request)[0] for request in requests] == [31]


def test_a_servers_new_model_is_noticed(cli, table, photos, tmp_path):
    def said():
        assert cli("predict", table, "--system", f"vlm:{url}#m", "--out", tmp_path / "said.json").status == 0
        (record,) = cli("describe", photos[0], "--rte", f"{url}#m", "--json").json()
        return json.loads((tmp_path / "said.json").read_text())[0]["caption"], *record["sentences"]

    with stand_in_server(lambda _: completion(text)) as (url, _):
        for text in ("The lamp left.", "The desk left."):
            assert said() == (text, text)


def test_a_server_that_answers_at_random_keeps_its_cache(own_home):
    with stand_in_server(lambda _: completion(f"Try {len(requests)}.")) as (url, requests):
        first, second = (ServerVlm(url, "m").revision(DiskCache()) for _ in range(2))
    assert first == second != ""


@pytest.mark.parametrize("refuses", [False, True])
def test_a_server_may_answer_one_request_at_a_time(refuses, photos):
    turn, timeouts = threading.Lock(), []

    def answer(request):
        if not turn.acquire(blocking=not refuses):
            return 503, b"busy"
        timeouts.append(float(request.headers["x-stainless-read-timeout"]))
        time.sleep(0.02)
        turn.release()
        return by_width(request)

    with model_server(answer) as (url, _):
        descriptions = VlmSource(ServerVlm(url, "m", retries=0), {}).describe([InputImage(path) for path in photos])
    assert [one.sentences for one in descriptions] == [[f"A box is {path.stem} wide."] for path in photos]
    assert refuses or min(timeouts) == 8 * 120


def test_a_system_reads_with_what_it_recorded_or_says_why_not(tmp_path, own_home):
    vlm = save_tiny_vlm(tmp_path / "vlm", "A tug floats.")
    options = RunOptions(rte=str(vlm), prompt="generic", detail="medium")
    trained_on = build_source({}, options)
    record = json.loads(json.dumps(source_record(trained_on, {}, options)))
    assert build_source(record, RunOptions()).id == trained_on.id != build_source({}, RunOptions(rte=str(vlm))).id
    save_tiny_vlm(vlm, "A raft floats.")
    with pytest.raises(CortexError, match="has changed since this system was trained"):
        build_source(record, RunOptions())
    shutil.rmtree(vlm)
    with pytest.raises(CortexError, match="neither a folder on this machine"):
        build_source(record, RunOptions())


def test_a_system_of_release_0_3_reads_as_it_did(tmp_path, pair, own_home):
    config = json.loads((bundled("checkpoints") / "cortex/config.json").read_text())
    config["rte"] = {"kind": "vlm", "model": str(save_tiny_vlm(tmp_path, "Bowl: white, round."))}

    def sentences(**options):
        source = build_parts(config, bundled("checkpoints") / "cortex", RunOptions(**options)).rte
        return source.describe([InputImage(pair.before)])[0].sentences, source.asking.detail.tiles

    assert sentences() == (["Bowl: white, round."], None)
    assert sentences(detail="low") == (["The bowl is white, round."], 1)


def test_running_out_of_memory_halves_the_batch_once_the_failed_one_is_freed(examples):
    held, sizes = weakref.WeakSet(), []

    @failures_in_words()
    def on_a_card_for_three(pairs):
        tensors = [torch.zeros(1) for _ in pairs]
        held.update(tensors)
        sizes.append(len(pairs))
        if len(held) > 3:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return [pair.pair_id for pair in pairs]

    run = BatchedRun(examples.pairs[:9], on_a_card_for_three, None)
    assert [result for _, result in run.results()] == [pair.id for pair in examples.pairs[:9]]
    assert sizes == [8, 4, 2, 2, 2, 2, 1]
    with pytest.raises(CortexError, match="ran out of memory"):
        HalvingBatch(4).fitting(lambda _: torch.empty(2**60, dtype=torch.uint8))


def test_the_judge_asks_for_structure_and_fails_when_it_judged_nothing(cli, tmp_path, own_home):
    def plain_only(request):
        return (400, b"response_format is unavailable") if b"json_schema" in request.body else completion("correct")

    files = (
        write(tmp_path / "said.json", {"1": "a car left"}),
        write(tmp_path / "true.json", {"1": ["the car is gone"]}),
    )
    with model_server(lambda request: completion(request.body.decode()[-40:])) as (url, requests):
        echoed = cli("errors", files[0], "--references", files[1], "--judge", f"{url}#echo")
    assert echoed.status == 2 and "judged no caption" in echoed.err
    assert json.loads(requests[0].body)["response_format"]["type"] == "json_schema"
    with model_server(plain_only) as (url, _):
        judged = cli("errors", files[0], "--references", files[1], "--judge", f"{url}#plain", "--json")
    assert judged.json()["pairs"]["1"]["verdict"] == "correct"
