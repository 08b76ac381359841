"""The tests over a split as background tasks: which of them this visitor has asked for, and which start unasked."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from cortex.evaluation.probes.suite import CAUSES, MAPS, SplitTester
from cortex.evaluation.results import Results
from cortex.export.html.templating import system_title
from webapp.jobs import split_runs
from webapp.jobs.split_runs import SplitRuns
from webapp.jobs.tasks import BackgroundTask


class SplitTestRuns:
    def __init__(self, runs: SplitRuns, results: Results) -> None:
        self.request, self.work = runs.request, runs.work
        self.tester = SplitTester(runs.runner, runs.systems, results, runs.request.pairs)
        self.able = self.tester.able
        self._found: dict[str, dict[str, Any]] = {}

    def start(self, test: str) -> None:
        for name in self.able(test):
            self._start(name, test)

    def tasks(self, test: str, needed_of: str = "") -> dict[str, BackgroundTask]:
        """By system, as far as this visitor has asked. The test of the system `needed_of` starts by itself, once."""
        found = {}
        for name in self.able(test):
            key = self._key(name, test)
            if self.work.never_asked(key) and (name == needed_of or self._starts_unasked(name, test)):
                self._start(name, test)
            task = self.work.seen(key)
            if task:
                self.request.reply.waiting |= task.running
                found[name] = task
        return found

    def results_of(self, test: str) -> dict[str, Any]:
        """By system. Read once for each request, so that all parts of a page agree."""
        if test not in self._found:
            tasks = self.tasks(test)
            self._found[test] = {name: task.result for name, task in tasks.items() if task.result}
            self.request.reply.waiting |= any(name not in self._found[test] and not tasks[name].error for name in tasks)
        return self._found[test]

    def _starts_unasked(self, name: str, test: str) -> bool:
        system = self.tester.systems[name]
        if test == CAUSES:
            return system.info.cheap and len(self.tester.errors(name)) <= split_runs.RUN_UNASKED
        # A person's new verdict changes a finished test. Its captions are kept, so it is quickly counted again.
        same_test, visitor = self._key(name, test)[:-1], self.request.owner

        def was_finished(key: Any, task: BackgroundTask) -> bool:
            return key[:-1] == same_test and task.result is not None and visitor in task.wanted_by

        return self.tester.runner.keeps_captions(system) and bool(self.work.tasks.matching(was_finished))

    def _key(self, name: str, test: str) -> tuple[Hashable, ...]:
        """It ends with what the result takes from a person's verdicts."""
        system = self.tester.systems[name]
        if test == CAUSES:
            return self.work.key(test, system, hash(tuple(self.tester.errors(name))))
        return self.work.key(test, system, None if test == MAPS else self.tester.results.overrides.digest)

    def _start(self, name: str, test: str) -> None:
        title, plan = system_title(name), self.tester.plan(name, test)
        label = f"Finding the causes of {title}'s errors" if test == CAUSES else f"Testing {title} ({test})"
        self.work.start(self._key(name, test), name, self.tester.systems[name], label, plan.total, plan.steps)
