"""A call that fails or is cancelled leaves the scheduler in order."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.explanation import Explanation, System, SystemInfo
from cortex.systems.runner import Runner
from cortex.systems.scheduler import is_cancelled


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
