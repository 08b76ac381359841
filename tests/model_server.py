"""A stand-in for an OpenAI-compatible server, on loopback."""

from contextlib import contextmanager

from conftest import stand_in_server

from cortex.rte.server import TEST_QUESTION


def completion(text, finish_reason="stop"):
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text}}
    return 200, {"choices": [choice]}, {"Content-Type": "application/json"}


@contextmanager
def model_server(answer):
    """As `stand_in_server`. The question that tells models apart always gets the same answer, and is not listed."""
    requests = []

    def reply(request):
        if TEST_QUESTION.encode() in request.body:
            return completion("She kept the light.")
        requests.append(request)
        return answer(request)

    with stand_in_server(reply) as (url, _):
        yield url, requests
