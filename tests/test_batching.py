"""Callers who wait for one model are answered together, each with their own answers."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from cortex.systems.batching import Batcher


def ask_while_busy(questions):
    """The calls that the model got, and each later caller's future."""
    batcher, calls, started, go_on = Batcher(), [], threading.Event(), threading.Event()

    def work(asked):
        calls.append(sorted(asked))
        started.set()
        go_on.wait(60)
        return [10 // number for number in asked]

    with ThreadPoolExecutor(8) as pool:
        pool.submit(batcher.ask, [10], work)
        started.wait(60)
        futures = [pool.submit(batcher.ask, asked, work) for asked in questions]
        while len(batcher._waiting) < len(questions):
            go_on.wait(0.01)
        go_on.set()
    return calls, futures


def test_those_who_waited_share_one_call():
    calls, futures = ask_while_busy([[1, 2], [5], [3]])
    assert calls == [[10], [1, 2, 3, 5]]
    assert [future.result() for future in futures] == [[10, 5], [2], [3]]


def test_a_bad_question_fails_its_own_caller_only():
    _, (good, bad) = ask_while_busy([[2], [0]])
    assert good.result() == [5]
    with pytest.raises(ZeroDivisionError):
        bad.result()
