import json
import sys
import time

import pytest
from conftest import stand_in_server
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cortex import CortexError
from cortex.rte.server import ServerVlm
from cortex.rte.source import PROMPTS
from cortex.rte.splitting import split_sentences
from cortex.systems.assembly import build_source
from cortex.systems.loading import RunOptions


def completion(text):
    return 200, {"choices": [{"message": {"content": text}}]}


@pytest.mark.parametrize(
    ("answer", "sentences"),
    [
        ("", []),
        (
            "Sure! Here is a description:\n\n1. A cube.\n2) A ball.\n\nLet me know if you need more.",
            ["A cube.", "A ball."],
        ),
        (
            "### Objects\n- **Red cube**: It is small. It shines.\n* A *blue* ball\n---",
            ["Red cube: It is small.", "It shines.", "A blue ball"],
        ),
        (
            "1. **Red Cube:**\n   - It is left of the ball.\n2. A ball.",
            ["Red Cube: It is left of the ball.", "A ball."],
        ),
        ("The objects are: 1. A cube. 2. A ball.", ["A cube.", "A ball."]),
        (
            "A cube is 2.5 cm wide, e.g. like a die. A ball\nrolls.",
            ["A cube is 2.5 cm wide, e.g. like a die.", "A ball rolls."],
        ),
        ("A red cube. A ball. a red cube. A ball. A red", ["A red cube.", "A ball."]),
        ("<think>hmm.</think>A cube.", ["A cube."]),
    ],
)
def test_splitting(answer, sentences):
    assert split_sentences(answer) == sentences


@given(st.text("ab .!:\n*#-1)", max_size=80))
def test_split_sentences_are_distinct_single_lines(answer):
    sentences = split_sentences(answer)
    assert len(set(sentences)) == len(sentences)
    assert all(sentence == " ".join(sentence.split()) != "" for sentence in sentences)


def test_a_server_describes_each_image_alone_and_extract_caches_by_content_model_and_prompt(
    cli, examples, tmp_path, monkeypatch
):
    monkeypatch.setenv("CORTEX_HOME", str(tmp_path))
    monkeypatch.setenv("CORTEX_API_KEY", "secret")
    table = tmp_path / "set.csv"
    table.write_text("before,after\n" + "".join(f"{p.before},{p.after}\n" for p in examples.pairs[:2]))
    with stand_in_server(lambda _: completion("1. The red cube is left of the ball.")) as (url, requests):

        def asked(*options):
            requests.clear()
            assert cli("extract", table, *options).status == 0
            return len({request.body for request in requests})

        assert asked("--rte", f"{url}/v1#one") == 3
        content = json.loads(requests[0].body)["messages"][0]["content"]
        assert [part["type"] for part in content] == ["image_url", "text"] and content[1]["text"] == PROMPTS[
            "compositional"
        ]
        assert (requests[0].path, requests[0].headers["authorization"]) == ("/v1/chat/completions", "Bearer secret")
        assert asked("--rte", f"{url}/v1#one") == 0
        assert asked("--rte", f"{url}/v1#two") == asked("--rte", f"{url}/v1#one", "--prompt", "generic") == 3
        (record,) = cli("describe", examples.pairs[0].before, "--rte", f"{url}/v1#one", "--json").json()
    assert record["sentences"] == ["The red cube is left of the ball."] and "objects" not in record


@pytest.mark.parametrize(
    ("answers", "outcome", "tries"),
    [
        ([(503, b""), (429, b"", {"Retry-After": "0.1"}), completion("A cube.")], "A cube.", 3),
        ([(500, b"boom")] * 9, "HTTP 500: boom", 3),
        ([(401, b"no key")] * 9, "refused the request (HTTP 401: no key)", 1),
        ([(200, b"<html>")] * 9, "did not answer with a chat completion", 1),
        ([(200, {"choices": [{"message": {"content": ""}, "finish_reason": "length"}]})], "on reasoning", 1),
        ([(400, b"Unsupported: 'max_tokens'"), (400, b"'temperature' must be 1"), completion("A cube.")], "A cube.", 3),
        ([None] * 9, "no answer within 0.5 s", 3),
    ],
)
def test_retries_are_bounded(answers, outcome, tries):
    stream = iter(answers)
    with stand_in_server(lambda _: next(stream) or time.sleep(2) or (200, b"")) as (url, requests):
        try:
            (said,) = ServerVlm(url, "m", timeout=0.5).ask([[Image.new("RGB", (8, 8))]], "?", 5)
        except CortexError as error:
            said = str(error)
    assert outcome in said and len(requests) == tries


def test_a_vlm_shown_both_images_is_a_system_like_any_other(cli, pair):
    with stand_in_server(lambda _: completion("Sure! The lamp is gone. Also more.")) as (url, requests):
        systems = cli(
            "compare", pair.before, pair.after, "--system", f"vlm:{url}#m", "--system", "dirl", "--json"
        ).json()["systems"]
    assert systems["vlm"] == {"caption": "The lamp is gone.", "maps": {}} and "dirl" in systems
    assert requests[0].body.count(b"data:image/jpeg") == 2


def test_a_key_for_openai_is_not_sent_to_another_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    with stand_in_server(lambda _: completion("x")) as (url, requests):
        ServerVlm(url, "m").ask([[Image.new("RGB", (8, 8))]], "?", 5)
    assert "authorization" not in requests[0].headers


def test_a_checkpoint_cannot_send_images_to_a_server():
    with stand_in_server(lambda _: completion("x")) as (url, requests), pytest.raises(CortexError, match="--rte"):
        build_source({"kind": "vlm", "model": f"{url}#m"}, RunOptions())
    assert not requests


def test_a_missing_extra_is_named_with_its_command(cli, pair, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    result = cli("describe", pair.before, "--rte", "some/model")
    assert result.status == 2 and f'"{sys.executable}" -m pip install' in result.err and "[paper]" in result.err
