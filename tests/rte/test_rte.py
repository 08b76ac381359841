import json
import sys
import threading
import time

import pytest
from conftest import stand_in_server
from hypothesis import given
from hypothesis import strategies as st
from model_server import completion, model_server
from PIL import Image
from tiny_vlm import save_tiny_vlm

from cortex import CortexError
from cortex.rte.asking import Asking, DetailLevel
from cortex.rte.server import REQUESTS_AT_ONCE, ServerVlm
from cortex.rte.source import PROMPTS
from cortex.rte.splitting import split_sentences
from cortex.rte.vlm import load_vlm
from cortex.systems.checkpoints.assembly import build_source
from cortex.systems.options import RunOptions

IMAGE = Image.new("RGB", (8, 8))
THOUGHT = "".join(f"Got it, so I look at part {letter} again. " for letter in "abcdefghijklmnopqr")
ANSWER = "The lamp is gone."


def ask(vlm, max_tokens, images=(IMAGE,)):
    """Each image's answer, or why it has none."""
    answers = vlm.answers([[image] for image in images], Asking("?", DetailLevel(1, 512, max_tokens)))
    return [answer.text or answer.failure for _, answer in answers]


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
        ("Got it, let's look.\n</think>\n\n<answer>A cube.</answer>", ["A cube."]),
        ("<think>Got it. A cu", []),
        ("一个立方体。一个球。", ["一个立方体。", "一个球。"]),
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
    with model_server(lambda _: completion("1. The red cube is left of the ball.")) as (url, requests):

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
        ([(200, {"choices": [{"message": {"content": ""}, "finish_reason": "length"}]})] * 9, "on reasoning", 2),
        ([(400, b"Bad image")] * 9, "HTTP 400: Bad image", 2),
        ([(400, b"Unsupported: 'max_tokens'"), (400, b"'temperature' must be 1"), completion("A cube.")], "A cube.", 3),
        ([None] * 9, "no answer within 0.5 s", 3),
    ],
)
def test_retries_are_bounded(answers, outcome, tries):
    stream = iter(answers)
    with stand_in_server(lambda _: next(stream) or time.sleep(2) or (200, b"")) as (url, requests):
        try:
            (said,) = ask(ServerVlm(url, "m", timeout=0.5), 5)
        except CortexError as error:
            said = str(error)
    assert outcome in said and len(requests) == tries


def thinking_server(kind, context=32_000):
    """A word is a token. vLLM leaves the reasoning in the content unless it was started with a reasoning parser."""

    def answer(request):
        asked = json.loads(request.body)
        if kind == "old vllm" and asked.get("reasoning_effort", "low") not in ("low", "medium", "high"):
            reason = f"[{{'loc': ('body', 'reasoning_effort'), 'msg': \"Input should be 'low'\", 'input': {asked}}}]"
            return 400, {"object": "error", "message": reason, "code": 400}
        if kind == "openai":
            for name in asked.keys() & {"chat_template_kwargs", "max_tokens", "temperature", "reasoning_effort"}:
                error = {"message": f"Unsupported parameter: '{name}'.", "param": name, "code": "unsupported_parameter"}
                return 400, {"error": error}
        limit = asked.get("max_tokens") or asked.get("max_completion_tokens") or context
        if limit > context or len(request.body) > 5000:
            reason = f"'max_tokens' or 'max_completion_tokens' is too large: {limit}. This model's maximum context"
            return 400, {"error": {"message": f"{reason} length is {context} tokens.", "code": 400}}
        hybrid_off = asked.get("chat_template_kwargs") == {"enable_thinking": False}
        off = {"ollama": asked.get("reasoning_effort") == "none", "vllm": hybrid_off, "old vllm": hybrid_off}.get(kind)
        words = (ANSWER if off else f"{THOUGHT}</think> {ANSWER}").split()
        message = {"content": " ".join(words[:limit])}
        if kind in ("ollama", "parser", "openai") and not off:
            reasoning, _, content = message["content"].partition("</think>")
            message = {"reasoning": reasoning, "content": content or None}
        return 200, {"choices": [{"message": message, "finish_reason": "length" if len(words) > limit else "stop"}]}

    return stand_in_server(answer)


@pytest.mark.parametrize(
    ("kind", "context", "requests_each"),
    [
        ("ollama", 32_000, 1),
        ("vllm", 32_000, 1),
        ("old vllm", 32_000, 1),
        ("openai", 32_000, 1),
        ("always thinks", 32_000, 2),
        ("parser", 32_000, 2),
        ("always thinks", 2048, 3),
    ],
)
def test_a_thinking_model_gives_its_answer_alone(kind, context, requests_each):
    with thinking_server(kind, context) as (url, requests):
        vlm = ServerVlm(url, "m")
        assert ask(vlm, 48) == [ANSWER]
        requests.clear()
        assert vlm.chat([{"role": "user", "content": "?"}], 48) == ANSWER
    assert len(requests) == requests_each


@pytest.mark.parametrize(("kind", "context"), [("always thinks", 100), ("parser", 100), ("always thinks", 165)])
def test_a_cut_off_answer_is_never_taken_as_whole(kind, context):
    with thinking_server(kind, context) as (url, _):
        assert ServerVlm(url, "m").chat([{"role": "user", "content": "?"}], 48) == ""
        (said,) = ask(ServerVlm(url, "m"), 48)
    assert "tokens on reasoning" in said


def test_a_full_context_fails_its_own_request_only():
    with thinking_server("vllm") as (url, requests):
        vlm = ServerVlm(url, "m")
        with pytest.raises(CortexError, match="maximum context"):
            ask(vlm, 48, [Image.effect_noise((200, 200), 50).convert("RGB")])
        assert ask(vlm, 48) == [ANSWER]
    assert [json.loads(request.body)["max_tokens"] for request in requests] == [48, 48]


def test_a_server_gets_several_requests_at_once():
    together = threading.Barrier(REQUESTS_AT_ONCE, timeout=60)
    with stand_in_server(lambda _: completion(str(together.wait()))) as (url, _):
        assert len(set(ask(ServerVlm(url, "m"), 5, [IMAGE] * REQUESTS_AT_ONCE))) == REQUESTS_AT_ONCE


@pytest.mark.parametrize(
    ("model", "outcome"),
    [
        ({"says": "Let me look at both images. </think> It left.", "opening": "<think>"}, "It left."),
        ({"says": "It left. A very", "ends": False}, "It left."),
        ({"says": "It is very", "ends": False}, "It is very very very…"),
        ({"says": "Got it. Hmm", "ends": False, "opening": "<think>"}, "tokens on reasoning"),
    ],
)
def test_a_local_model_gives_no_reasoning_and_no_half_sentence(model, outcome, tmp_path, monkeypatch):
    monkeypatch.setattr("cortex.rte.local.THINKING_ROOM", 10)
    (said,) = ask(load_vlm(str(save_tiny_vlm(tmp_path, **model)), "cpu"), 5)
    assert said == outcome or ("reasoning" in outcome and outcome in said)


def test_extract_names_a_bad_pair_and_keeps_the_others(cli, examples, tmp_path, own_home):
    (tmp_path / "bad.png").write_text("no image")
    rows = [(pair.id, pair.before, pair.after) for pair in examples.pairs[:4:2]]
    rows.insert(1, ("broken", "bad.png", "bad.png"))
    (tmp_path / "set.csv").write_text("id,before,after\n" + "".join(",".join(row) + "\n" for row in rows))
    with model_server(lambda _: completion("A cube.")) as (url, requests):
        for _ in range(2):
            result = cli("extract", tmp_path / "set.csv", "--rte", f"{url}#m")
            assert result.status == 2 and "left out (broken)" in result.err and "The other 2 are in" in result.err
    assert len(requests) == 4 and "Describing: 100%" in result.err


def test_a_vlm_shown_both_images_is_a_system_like_any_other(cli, pair):
    with model_server(lambda _: completion("Sure! The lamp is gone. Also more.")) as (url, requests):
        systems = cli(
            "compare", pair.before, pair.after, "--system", f"vlm:{url}#m", "--system", "dirl", "--json"
        ).json()["systems"]
    assert systems["vlm"] == {"caption": "The lamp is gone.", "maps": {}} and "dirl" in systems
    assert requests[0].body.count(b"data:image/jpeg") == 2


def test_a_key_for_openai_is_not_sent_to_another_server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    with stand_in_server(lambda _: completion("x")) as (url, requests):
        ask(ServerVlm(url, "m"), 5)
    assert "authorization" not in requests[0].headers


def test_a_checkpoint_cannot_send_images_to_a_server():
    with stand_in_server(lambda _: completion("x")) as (url, requests), pytest.raises(CortexError, match="--rte"):
        build_source({"kind": "vlm", "model": f"{url}#m"}, RunOptions())
    assert not requests


def test_a_missing_extra_is_named_with_its_command(cli, pair, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    result = cli("describe", pair.before, "--rte", "some/model")
    assert result.status == 2 and f'"{sys.executable}" -m pip install' in result.err and "[paper]" in result.err
