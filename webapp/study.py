"""The chosen systems over a whole split: their runs, their results, and the pairs that a filter selects."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import replace
from typing import Any

from cortex.analysis.results import Results, Selection
from cortex.data.dataset import Pair
from cortex.data.predictions import Matched
from cortex.errors import CortexError
from cortex.explanation import System
from cortex.export.html import system_title
from cortex.export.overview import Overview
from cortex.probes import Diagnosis
from cortex.runs import Run
from cortex.systems.trained import TrainedSystem
from webapp.jobs import Job, at_once
from webapp.visit import Visit

RUN_UNASKED = 300  # bundled systems caption this many pairs in a few seconds
DIAGNOSED = 500  # the first pairs of a split
PATIENCE = 0.4  # seconds that a request waits before it shows progress instead


class Study:
    def __init__(self, visit: Visit) -> None:
        self.visit, self.jobs = visit, visit.workspace.jobs
        self.systems, self.unready = visit.live()
        self.scope = (visit.dataset, visit.state.split)
        self.pending: list[Job] = []  # unfinished or failed
        self.running = False
        self.unrun: list[str] = []
        self.reports: list[str] = []
        self.overview = self._overview()

    def finished(self) -> Overview:
        if self.overview is None:
            raise CortexError("This needs results for the whole split. Run the systems on the Overview page first.")
        return self.overview

    def start_runs(self) -> None:
        for name in self.unrun:
            self._start_run(name, self.systems[name])

    def diagnoses(self, start: bool = False) -> dict[str, Job]:
        """Map tests and the true-sentence diagnosis, by system, as far as anyone has asked for them."""
        visit, jobs = self.visit, {}
        dataset, store = visit.dataset, visit.workspace.store
        for name, system in self.probeable.items():
            key = ("diagnosis", system.id, *self.scope)
            if start:
                self._allow(name, system)
                pairs = [pair for pair in visit.pairs if pair.has_images][:DIAGNOSED]

                def work(system: TrainedSystem = system, pairs: list[Pair] = pairs) -> Generator[int, None, Diagnosis]:
                    diagnosis = Diagnosis()
                    yield from diagnosis.run(system, dataset, pairs, store)
                    return diagnosis

                self.jobs.start(key, f"Testing the maps of {system_title(name)}", work, len(pairs), visit.owner)
            if (job := self.jobs.get(key)) and not job.cancelled:
                visit.waiting |= job.running
                jobs[name] = job
        return jobs

    @property
    def probeable(self) -> dict[str, TrainedSystem]:
        return {name: system for name, system in self.systems.items() if isinstance(system, TrainedSystem)}

    def table(self) -> Any:
        """The rows of the results that the visitor's filter selects."""
        visit = self.visit
        table = self.finished().results.select(visit.state.selection)
        if visit.state.tag:
            table = table[table["id"].isin(_tagged(visit))]
        if visit.state.cured:
            job = self.diagnoses(start=True).get(visit.state.system)
            found = job.result if job and job.result else Diagnosis()
            table = table[table["id"].isin(found.cured if visit.state.cured == "yes" else found.uncured)]
        return table

    def _overview(self) -> Overview | None:
        visit = self.visit
        found = [self._captions(name) for name in visit.state.systems if name not in self.unready]
        ready = [captions for captions in found if captions and captions.captions]
        if not ready or self.unrun or self.running:
            return None
        dataset, pairs, key = visit.dataset, visit.pairs, ("overview", *self.scope, *ready)
        build = at_once(lambda: Overview(Results(dataset, pairs, ready)))
        overview: Overview | None = self._result(
            self.jobs.get(key) or self.jobs.start(key, "Judging and scoring", build)
        )
        return overview

    def _captions(self, name: str) -> Matched | None:
        if name in self.visit.files:
            matched = self.visit.matched(name)
            self.reports += matched.report(self.visit.dataset)
            return matched
        system = self.systems[name]
        job = self.jobs.get(("run", name, system.id, *self.scope))
        if job is None and system.info.size == "bundled" and len(self.visit.pairs) <= RUN_UNASKED:
            job = self._start_run(name, system)
        if job is None or job.cancelled:
            self.unrun.append(name)
            return None
        if (run := self._result(job)) is None:
            return None
        self.reports += run.report()
        return run.result  # type: ignore[no-any-return]

    def _start_run(self, name: str, system: System) -> Job:
        self._allow(name, system)
        run = Run(name, system, self.visit.pairs, self.visit.workspace.store)

        def work() -> Generator[int, None, Run]:
            if not run.pairs:
                raise CortexError(f"{system_title(name)} needs images, and these pairs have none.")
            yield from run.batches()
            return run

        key = ("run", name, system.id, *self.scope)
        return self.jobs.start(key, f"Running {system_title(name)}", work, len(run.pairs), self.visit.owner)

    def _allow(self, name: str, system: System) -> None:
        if self.visit.workspace.policy.hosted and system.info.size != "bundled":
            raise CortexError(f"On a shared server only bundled systems run over a whole split. Deselect {name}.")

    def _result(self, job: Job) -> Any:
        ended = job.ended.wait(0 if self.pending else PATIENCE)
        result = job.result if ended else None
        if result is None:
            self.pending.append(job)
            self.running |= not ended
            self.visit.waiting |= not ended
        return result


def selected_pairs(visit: Visit) -> list[Pair]:
    """What previous and next walk through. Filters on type and tag need no results."""
    state, pairs = visit.state, visit.pairs
    if state.cured or replace(state.selection, type="", system="") != Selection():
        study = Study(visit)
        if study.overview:
            return [visit.dataset.by_id[pair_id] for pair_id in study.table()["id"]]
        if not visit.waiting:
            visit.problems.append("The filter needs results for the whole split. Run the systems on the Overview page.")
    if state.tag:
        tagged = _tagged(visit)
        pairs = [pair for pair in pairs if pair.id in tagged]
    return [pair for pair in pairs if pair.change_type == state.type] if state.type else pairs


def _tagged(visit: Visit) -> set[str]:
    return {pair for pair, note in visit.notes.of(visit.state.dataset).items() if visit.state.tag in note.tags}
