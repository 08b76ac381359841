"""Callers who wait for one model are answered together, each with their own answers."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.explanation import Explanation, System, SystemInfo
from cortex.systems.runner import Runner
from cortex.systems.scheduler import Batcher, is_cancelled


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


class Counting(System):
    id = "counting"

    def __init__(self, answers=1, **abilities):
        self.info, self.answers, self.calls = SystemInfo("custom", **abilities), answers, 0

    def explain(self, pairs):
        self.calls += 1
        return [Explanation("a caption")] * self.answers


def test_too_few_answers_are_an_error_and_block_no_later_call(pair):
    runner, system = Runner(serving=True), Counting(answers=0, cheap=True)
    with pytest.raises(CortexError, match="0 answers for 1 pairs"):
        runner.outcome(system, InputPair.of(pair))
    system.answers = 1
    assert runner.outcome(system, InputPair.of(pair)).explanation.caption == "a caption"


def test_a_call_that_is_cancelled_while_it_waits_never_runs(pair):
    runner, system, cancelled = Runner(), Counting(exclusive=True), threading.Event()

    def call():
        is_cancelled.set(cancelled.is_set)
        runner.outcome(system, InputPair.of(pair))

    with ThreadPoolExecutor(1) as pool, runner.scheduler.running("another", system.info):
        waiting = pool.submit(call)
        assert not wait([waiting], timeout=0.2).done
        cancelled.set()
    assert "Cancelled" in str(waiting.exception()) and not system.calls
