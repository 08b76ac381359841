"""Asks systems on behalf of one request. A slow system works in the background, and the page asks again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.explanation import Outcome, System
from cortex.storage.memory import MB
from webapp.catalog.offered import Pending
from webapp.framework.request import Request
from webapp.jobs.tasks import BackgroundTask, at_once
from webapp.workspace import Workspace

ANSWER_BYTES = 2 * MB  # roughly, with its maps
PATIENCE = 0.4  # seconds that a request waits for a task before it shows progress instead
Result = TypeVar("Result")


@dataclass(frozen=True)
class NoAnswer:
    """What stands in an answer's place: the system is still working, or it failed."""

    text: str
    working: bool = False


class Answers:
    def __init__(self, workspace: Workspace, request: Request, tab: str) -> None:
        self.pending: dict[str, Pending] = {}  # by system whose answer is a preview
        self.remedies: dict[str, str] = {}  # by system without a whole answer: "cancel" or "retry"
        self._runner, self._tasks, self._request, self._tab = workspace.runner, workspace.tasks, request, tab
        self._wanted: set[Hashable] = set()
        self._patience = PATIENCE

    def outcomes(
        self, systems: Mapping[str, System], pair: InputPair, also_without_sentences: bool = False
    ) -> dict[str, Outcome | str]:
        """A text says why that system has no outcome."""
        outcomes: dict[str, Outcome | str] = {}
        for name, system in sorted(systems.items(), key=lambda named: _may_wait_for_a_vlm(named[1])):
            given = pair if system.info.reads_sentences else replace(pair, sentences=None)
            for stage in [system.preview, system] if system.preview else [system]:
                work = partial(self._runner.outcome, stage, given, also_without_sentences)
                answer = self.ask(name, stage, (given, also_without_sentences), work)
                if not isinstance(answer, NoAnswer):
                    outcomes[name] = answer
                    continue
                if name in outcomes:
                    self.pending[name] = Pending("Naming what changed…" if answer.working else answer.text)
                outcomes.setdefault(name, answer.text)
                break
        return {name: outcomes[name] for name in systems}

    def ask(
        self, name: str, system: System, question: tuple[Any, ...], work: Callable[[], Result]
    ) -> Result | NoAnswer:
        """A cheap system answers now, and any other in the background. `question` tells `work` from other work."""
        try:
            if system.info.cheap:
                return work()
            key = ("answer", system.id, *(part.key if isinstance(part, InputPair) else part for part in question))
        except CortexError as error:
            return NoAnswer(str(error))
        self._wanted.add(key)
        task = self._tasks.get(key)
        if task is None:
            new = BackgroundTask(name, owner=self._tab, lane=system.id, nbytes=ANSWER_BYTES)
            task = self._tasks.start(key, new, at_once(work))
        result: Result | None = self.wait_for(task)
        if result is not None:
            return result
        if task.error or task.cancelled:
            self.remedies[name] = "retry"
            return NoAnswer(task.error or "Cancelled.")
        self.remedies[name] = "cancel"
        return NoAnswer("Working on this pair…", working=True)

    def wait_for(self, task: BackgroundTask) -> Any:
        """Its result, or None until it has one. A request waits a little for the first such task, and never again."""
        if task.running and not task.ended.wait(self._patience):
            self._patience = 0
        self._request.reply.waiting |= task.running
        return task.result

    def require_all(self) -> None:
        """For a download. Those asked for so far are worked out even if the visitor moves on."""
        if "cancel" in self.remedies.values():
            for task in filter(None, map(self._tasks.get, self._wanted)):
                task.owner = ""
            raise CortexError("A system is still working on these pairs. Try again in a moment.")

    def abandon_old(self) -> None:
        """Cancels those that this tab asked for earlier, and no longer shows."""

        def is_old(key: Any, task: BackgroundTask) -> bool:
            return key[0] == "answer" and task.owner == self._tab and task.running and key not in self._wanted

        self._tasks.cancel(is_old, forget=True)


def _may_wait_for_a_vlm(system: System) -> bool:
    """Such a system is asked last, because large models run one at a time."""
    return system.info.reads_sentences and not system.info.cheap
