"""The probes of a split as background tasks. The cache keeps each finished one, so it outlasts a restart."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from cortex.evaluation.probes.names import CAUSES
from cortex.evaluation.probes.suite import Record, SplitProber
from cortex.evaluation.results import Results
from cortex.systems.names import system_title
from webapp.jobs import split_runs
from webapp.jobs.split_runs import SplitRuns
from webapp.jobs.tasks import BackgroundTask

FEW_ERRORS = 5  # that a person has found since; even a slow system diagnoses these without being asked


@dataclass
class ProbeState:
    """One probe as this visitor sees it. All is by system."""

    able: list[str]
    results: dict[str, Any] = field(default_factory=dict)
    tasks: dict[str, BackgroundTask] = field(default_factory=dict)  # running or failed

    @property
    def to_start(self) -> list[str]:
        begun = {*self.results, *(name for name, task in self.tasks.items() if not task.error)}
        return [name for name in self.able if name not in begun]


class ProbeRuns:
    def __init__(self, runs: SplitRuns, results: Results, needed: set[tuple[str, str]]) -> None:
        """`needed` holds the system and the probe that the visitor's filter waits for. They start by themselves."""
        self.request, self.work, self.needed = runs.request, runs.work, needed
        self.prober = SplitProber(runs.runner, runs.systems, results, runs.request.pairs)
        self._states: dict[str, ProbeState] = {}

    def __getitem__(self, probe: str) -> ProbeState:
        """Read once for each request, so that all parts of a page agree."""
        if probe not in self._states:
            self._states[probe] = state = ProbeState(self.prober.able(probe))
            for name in state.able:
                self._look_up(name, probe, state)
        return self._states[probe]

    def start(self, probe: str) -> None:
        for name in self[probe].to_start:
            self._start(name, probe)

    def _look_up(self, name: str, probe: str, state: ProbeState) -> None:
        key = self._key(name, probe)
        task = self.work.seen(key)
        record = (task and task.result) or self.prober.kept(name, probe) or self._earlier_causes(name, probe)
        if not record and self.work.never_asked(key) and self._starts_by_itself(name, probe):
            task = self._start(name, probe)
            record = self.request.result_of(task) if task.total <= FEW_ERRORS else None
        if record:
            state.results[name] = self.prober.result(name, probe, record)
        elif task:
            state.tasks[name] = task
            self.request.reply.waiting |= not task.error

    def _earlier_causes(self, name: str, probe: str) -> Record | None:
        """The cache keeps nothing of a user's function. Its causes from before a new verdict may still do."""
        if probe != CAUSES or not self.prober.systems[name].info.user_code:
            return None
        same_work, errors = self._key(name, probe)[:-1], set(self.prober.errors(name))
        earlier = self.work.tasks.matching(lambda key, task: key[:-1] == same_work and task.result is not None)
        return next((task.result for task in earlier if task.result["by_pair"].keys() >= errors), None)

    def _starts_by_itself(self, name: str, probe: str) -> bool:
        system = self.prober.systems[name]
        if not self.work.may_run(system):
            return False
        if (name, probe) in self.needed:
            return True
        allowed = split_runs.SHORT_RUN if system.info.cheap else FEW_ERRORS
        return probe == CAUSES and self.prober.plan(name, probe).total <= allowed

    def _key(self, name: str, probe: str) -> tuple[Hashable, ...]:
        return probe, self.prober.systems[name].id, self.request.dataset, self.prober.key(name, probe)

    def _start(self, name: str, probe: str) -> BackgroundTask:
        title, plan = system_title(name), self.prober.plan(name, probe)
        label = f"Finding the causes of {title}'s errors" if probe == CAUSES else f"Testing {title} ({probe})"
        return self.work.start(self._key(name, probe), name, self.prober.systems[name], label, plan.total, plan.steps)
