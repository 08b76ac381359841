"""Asks systems on behalf of one request. A slow system works in the background, and the page asks again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, TypeVar

from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.explanation import Outcome, System
from cortex.storage.memory import MB
from webapp.catalog.offered import Pending
from webapp.framework.reply import Reply
from webapp.jobs.tasks import BackgroundTask, at_once
from webapp.workspace import Workspace

ANSWER_BYTES = 2 * MB  # roughly, with its maps
Result = TypeVar("Result")


class Answers:
    def __init__(self, workspace: Workspace, reply: Reply, tab: str) -> None:
        self._runner, self._tasks, self._reply, self._tab = workspace.runner, workspace.tasks, reply, tab
        self._wanted: set[Hashable] = set()

    def outcomes(
        self, systems: Mapping[str, System], pair: InputPair, also_without_sentences: bool = False
    ) -> dict[str, Outcome | str]:
        """A failure, or a wait, stays in its own system's place."""
        question = pair.key, also_without_sentences
        outcomes: dict[str, Outcome | str] = {}
        for name, system in systems.items():
            stages = [system.preview, system] if system.preview else [system]
            try:
                for stage in stages:
                    work = partial(self._runner.outcome, stage, pair, also_without_sentences)
                    outcomes[name] = self.ask(name, stage, question, work)
            except CortexError as error:
                if name not in outcomes:
                    outcomes[name] = str(error)
                elif self._reply.remedies.get(name) == "cancel":
                    self._reply.pending[name] = Pending("Naming what changed…")
                else:
                    self._reply.pending[name] = Pending(str(error))
        return outcomes

    def ask(self, name: str, system: System, question: Hashable, work: Callable[[], Result]) -> Result:
        """A cheap system answers now. Any other works in the background, and until then this raises."""
        if system.info.cheap:
            return work()
        key = ("answer", system.id, question)
        self._wanted.add(key)
        task = self._tasks.get(key)
        if task is None:
            new = BackgroundTask(name, owner=self._tab, lane=system.id, nbytes=ANSWER_BYTES)
            task = self._tasks.start(key, new, at_once(work))
        result: Result | None = self._reply.wait_for(task)
        if result is not None:
            return result
        self._reply.remedies[name] = "cancel" if task.running else "retry"
        raise CortexError(task.error or ("Cancelled." if task.cancelled else "Working on this pair…"))

    def keep(self) -> None:
        """Those asked for so far are worked out even if the visitor moves on."""
        for task in filter(None, map(self._tasks.get, self._wanted)):
            task.owner = ""

    def abandon_old(self) -> None:
        """Cancels those that this tab asked for earlier, and no longer shows."""

        def is_old(key: Any, task: BackgroundTask) -> bool:
            return key[0] == "answer" and task.owner == self._tab and task.running and key not in self._wanted

        self._tasks.cancel(is_old, forget=True)
