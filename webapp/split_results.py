"""The chosen systems over a whole split: their runs, their results, and the pairs that a filter selects."""

from __future__ import annotations

from collections.abc import Generator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from cortex.analysis.metrics import WITHOUT_JAVA
from cortex.analysis.probes import MapTests
from cortex.analysis.results import FACETS, Results
from cortex.analysis.scoring import ScoreSheet
from cortex.analysis.split_probes import SplitProbe, obstacle
from cortex.data.dataset import Pair
from cortex.data.predictions import Matched
from cortex.errors import CortexError
from cortex.explanation import System
from cortex.export.html import spaced, system_title
from cortex.export.overview import Overview, group_labels
from cortex.systems.split_run import CaptionRun
from webapp.request import PageRequest
from webapp.tasks import BackgroundTask, at_once

RUN_UNASKED = 300  # cheap systems caption this many pairs in a few seconds
TESTED = 500  # the first pairs of a split
WITHOUT_RESULTS = {"tag", "marked"}  # filters that need no system's captions


class SplitResults:
    def __init__(self, request: PageRequest) -> None:
        self.request, self.tasks, self.runner = request, request.workspace.tasks, request.workspace.runner
        self.systems, self.unready = request.systems()
        self.scope = (request.dataset, request.state.split)
        self.pending: list[BackgroundTask] = []  # unfinished or failed
        self.unrun: list[str] = []  # never run, cancelled, or stopped by a failure
        self.reports: list[str] = []
        self.overview = self._overview()

    def finished(self) -> Overview:
        if self.overview is None:
            raise CortexError("This needs results for the whole split. Run the systems on the Overview page first.")
        return self.overview

    def start_runs(self) -> None:
        for name in self.unrun:
            self._start_run(name, self.systems[name])

    def able(self, test: str) -> dict[str, System]:
        if test != "maps":
            return {name: system for name, system in self.systems.items() if not obstacle(system.info, test)}
        mapped = {n for n in self.request.state.systems if n in self.request.files and self.request.matched(n).extras}
        return {n: s for n, s in self.systems.items() if s.info.probabilities or s.info.foreign or n in mapped}

    def tests(self, test: str, start: bool = False) -> dict[str, BackgroundTask]:
        """One of the probes, or "maps", by system, as far as anyone has asked for it."""
        dataset, found = self.request.dataset, {}
        for name, system in self.able(test).items():
            key = (test, system.id, *self.scope)
            if start:
                self._allow(name, system)
                pairs = [pair for pair in self.request.pairs if pair.has_images or not system.info.needs_images][
                    :TESTED
                ]
                probe = None if test == "maps" else SplitProbe(self.runner, system, dataset, pairs, test)
                task = self._task(f"Testing {system_title(name)}", probe.total if probe else len(pairs), system)
                self.tasks.start(key, task, probe.steps if probe else partial(self._test_maps, system, pairs))
            if (known := self.tasks.get(key)) and not known.cancelled:
                self.request.reply.waiting |= known.running
                found[name] = known
        return found

    def groups(self) -> tuple[dict[str, list[str]], BackgroundTask | None]:
        """The prediction files in each of the visitor's groups, and the task that scores them."""
        request = self.request
        patterns = dict(group.partition("=")[::2] for group in request.state.groups)
        members = {
            name: [f for f in request.files if any(fnmatchcase(f, part) for part in pattern.split("|"))]
            for name, pattern in patterns.items()
        }
        if not (found := {name: list(map(request.matched, files)) for name, files in members.items() if files}):
            return members, None
        key = ("groups", request.dataset, *((name, *(run.digest for run in runs)) for name, runs in found.items()))
        dataset = request.dataset
        work = at_once(lambda: ScoreSheet.of(dataset, [], WITHOUT_JAVA, False, found).summary())
        task = self.tasks.get(key) or self.tasks.start(key, BackgroundTask("Scoring the groups", lane="scores"), work)
        request.result_of(task)
        return members, task

    def table(self) -> Any:
        """The rows of the results that the visitor's filter selects."""
        request, overview = self.request, self.finished()
        state, notes = request.state, request.readable_notes()[0]
        table = overview.results.select(state.selection, {i: " ".join([*n.tags, n.text]) for i, n in notes.items()})
        if (marked := _marked(request)) is not None:
            table = table[table["id"].isin(marked)]
        if state.finding:
            table = table[table["id"].isin(overview.subsets.get(state.finding, ("", ()))[1])]
        if state.cured:
            task = self.tests("maps", start=True).get(state.system)
            found = task.result if task and task.result else MapTests()
            table = table[table["id"].isin(found.cured if state.cured == "yes" else found.uncured)]
        return table

    def _overview(self) -> Overview | None:
        request = self.request
        ready = [
            found for name, system in self.systems.items() if (found := self._captions(name, system)) and found.captions
        ]
        if not ready or any(task.running for task in self.pending) or (self.unrun and not self.pending):
            return None
        dataset, pairs = request.dataset, request.pairs
        key = ("overview", *self.scope, *((one.name, one.digest) for one in ready))
        size = sum(one.nbytes + 6000 * len(one.captions) for one in ready)
        task = BackgroundTask("Judging and scoring", lane="scores", nbytes=size)
        build = at_once(lambda: Overview(Results(dataset, pairs, ready)))
        return self._result(self.tasks.get(key) or self.tasks.start(key, task, build))  # type: ignore[no-any-return]

    def _captions(self, name: str, system: System) -> Matched | None:
        if not system.info.live:
            self.reports += (matched := self.request.matched(name)).report(self.request.dataset)
            return matched
        task = self.tasks.get(("run", name, system.id, *self.scope))
        if task is None and system.info.cheap and len(self.request.pairs) <= RUN_UNASKED:
            task = self._start_run(name, system)
        run = self._result(task) if task and not task.cancelled else None
        if task is None or task.cancelled or task.error:
            self.unrun.append(name)
        self.reports += run.report(name) if run else []
        return run.captions if run else None

    def _start_run(self, name: str, system: System) -> BackgroundTask:
        self._allow(name, system)
        run = CaptionRun(name, system, self.request.pairs, self.runner)

        def work() -> Generator[int, None, CaptionRun]:
            if not run.pairs:
                raise CortexError(f"{system_title(name)} needs images, and these pairs have none.")
            yield from run.steps()
            return run

        task = self._task(f"Running {system_title(name)}", len(run.pairs), system)
        return self.tasks.start(("run", name, system.id, *self.scope), task, work)

    def _test_maps(self, system: System, pairs: list[Pair]) -> Generator[int, None, MapTests]:
        tests = MapTests()
        yield from tests.run(self.runner, system, self.scope[0], pairs)
        return tests

    def _task(self, label: str, total: int, system: System) -> BackgroundTask:
        return BackgroundTask(label, total, self.request.owner, f"split/{system.id}", 300 * total)

    def _allow(self, name: str, system: System) -> None:
        if self.request.workspace.policy.hosted and not system.info.cheap:
            raise CortexError(f"On a shared server only bundled systems run over a whole split. Deselect {name}.")

    def _result(self, task: BackgroundTask) -> Any:
        if (result := self.request.result_of(task)) is None:
            self.pending.append(task)
        return result


def selected_pairs(request: PageRequest) -> list[Pair] | None:
    """What previous and next walk through; None while the results that the filter needs are worked out."""
    state, pairs = request.state, request.pairs
    if state.filters.keys() - WITHOUT_RESULTS or state.sort:
        results = SplitResults(request)
        if results.overview:
            return [request.dataset.by_id[pair_id] for pair_id in results.table()["id"]]
        if any(task.running for task in results.pending):
            return None
        request.reply.problems.append("The filter needs results for the whole split. Run the systems on Overview.")
    if (marked := _marked(request)) is not None:
        pairs = [pair for pair in pairs if pair.id in marked]
    return [pair for pair in pairs if pair.change_type == state.type] if state.type else pairs


def filter_in_words(request: PageRequest) -> str:
    state = request.state
    system = system_title(state.system or state.systems[0])
    overview = SplitResults(request).overview if state.finding else None
    words = {
        "group": group_labels(state.systems).get(state.group, state.group),
        "verdict": f"{system}: {spaced(state.verdict)}",
        "said": f"{system} said {spaced(state.said)}",
        "search": f"“{state.search}”",
        "tag": f"tagged {state.tag}",
        "marked": "starred" if state.marked == "starred" else "with a note",
        "cured": f"{system}: {'cured' if state.cured == 'yes' else 'not cured'} by true sentences",
        "finding": overview.subsets.get(state.finding, ("a finding",))[0] if overview else "a finding",
    }
    return ", ".join(words.get(name) or f"{FACETS[name][0]}: {value}" for name, value in state.filters.items())


def _marked(request: PageRequest) -> set[str] | None:
    state = request.state
    if not (state.tag or state.marked):
        return None
    notes = request.readable_notes()[0]
    wanted = set(request.stars) if state.marked == "starred" else set(notes)
    return {i for i in wanted if not state.tag or (i in notes and notes[i].has_tag(state.tag))}
