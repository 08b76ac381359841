"""A system that the app offers. It may still be loading, or have failed to load."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from cortex.errors import CortexError
from cortex.explanation import System
from cortex.extensions import extension
from cortex.systems.loading import files_state, load_system, loaded_system
from cortex.systems.options import RunOptions
from webapp.jobs.tasks import BackgroundTask, at_once

QUICK_LOAD = 0.5  # seconds that a request waits for a system whose files have changed
LONGEST_LOAD = 900  # seconds, for a caller who cannot ask again


class Pending(NamedTuple):
    """Why an answer on show is not yet the whole one."""

    text: str
    share: float | None = None  # done


@dataclass(eq=False)
class OfferedSystem:
    """A bundled one loads on first use. Any other loads in a task, so that no page waits for it."""

    spec: str
    options: RunOptions
    kind: str = "bundled"
    task: BackgroundTask | None = None
    _tried_with: object = None  # the state of its files at the last load

    @property
    def system(self) -> System:
        """Raises while it is loading, or if that failed."""
        if self.task is None:
            return loaded_system(self.spec, self.options, self.kind) or load_system(self.spec, self.options)
        if not self.loading and self._is_out_of_date():
            self.load()
            self.task.ended.wait(QUICK_LOAD)
        task = self.task
        system: System | None = task.result
        if system is None:
            raise CortexError(task.error or "Loading. A first download can take minutes.")
        return system

    def awaited(self) -> System:
        with suppress(CortexError):
            return self.system
        if self.task:
            self.task.ended.wait(LONGEST_LOAD)
        return self.system

    def stand_in(self) -> tuple[System, Pending] | None:
        """What answers while it is loading."""
        return None

    @property
    def loading(self) -> bool:
        return self.task is not None and self.task.running

    @property
    def failed(self) -> bool:
        return self.task is not None and bool(self.task.error)

    @property
    def can_retry(self) -> bool:
        return self.failed

    def load(self, here: bool = False, again: bool = False) -> None:
        """With `here`, in this thread. With `again`, even if it is loaded and its files are the same."""
        self._tried_with = self._files_state()
        self.task = BackgroundTask(f"Loading {self.spec}")
        work = at_once(partial(load_system, self.spec, self.options, allow_code=self.kind == "function", again=again))
        if here:
            self.task.run(work)
        else:
            self.task.start(work)

    def _is_out_of_date(self) -> bool:
        if self.failed:
            return self._files_state() != self._tried_with
        try:
            return loaded_system(self.spec, self.options, self.kind) is None
        except (CortexError, OSError):
            return True  # loading will say what is wrong

    def _files_state(self) -> object:
        try:
            return files_state(self.spec, self.kind, self.options)
        except (CortexError, OSError):
            return None


class OfferedExtra(OfferedSystem):
    """A system from the table of extensions. It loads when it is first wanted, and has a stand-in until then."""

    @property
    def system(self) -> System:
        if self.task is None:
            self.load()
        return super().system

    @property
    def can_retry(self) -> bool:
        system = self.task and self.task.result
        return self.failed or getattr(system, "incomplete", False)

    def stand_in(self) -> tuple[System, Pending]:
        system, text, share = extension("system", self.kind).stand_in()
        return system, Pending(text, share)

    def _is_out_of_date(self) -> bool:
        return False  # none of its files is the user's
