"""Long work of a system over a whole split, as one visitor sees it. Captioning the split is the first such work."""

from __future__ import annotations

import time
from collections.abc import Generator, Hashable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from cortex.data.dataset import Dataset, Pair
from cortex.data.inputs import InputPair
from cortex.data.predictions.files import Predictions
from cortex.errors import CortexError
from cortex.explanation import System
from cortex.storage.digests import file_state
from cortex.systems.names import system_title
from cortex.systems.split_run import CaptionRun
from webapp.frame.request import PageRequest
from webapp.jobs.tasks import BackgroundTask, Work, at_once

SHORT_RUN = 300  # pairs, which a cheap system captions in a few seconds; it starts by itself
BYTES_PER_PAIR = 300
CHECKED_PER_SECOND = 2000  # pairs; a larger split's files are not looked at for every request
FIRST_LOOK = 50  # if none of a split's first pairs is in the cache, no run was begun


class Unrun(NamedTuple):
    """A system that waits for the visitor's Run."""

    name: str
    kept: int  # captions that a run would not make again
    pairs: int


class SharedWork:
    """Visitors who want the same work share one task. Each sees, and can cancel, only what they asked for."""

    def __init__(self, request: PageRequest) -> None:
        self.request, self.tasks = request, request.workspace.tasks

    def key(self, kind: str, system: System, *more: Hashable) -> tuple[Hashable, ...]:
        images = self._images_state if system.info.live else None
        return kind, system.id, self.request.dataset, self.request.chosen.split, images, *more

    def seen(self, key: Hashable) -> BackgroundTask | None:
        """A result is everyone's. Progress and failures are shown to those who asked."""
        task = self.tasks.get(key)
        if task is None or task.result is not None:
            return task
        return task if not task.cancelled and task.wanted_by.get(self.request.owner) else None

    def never_asked(self, key: Hashable) -> bool:
        """Only such work may start by itself. What the visitor cancelled stays cancelled."""
        task = self.tasks.get(key)
        return task is None or (task.result is None and self.request.owner not in task.wanted_by)

    def may_run(self, system: System) -> bool:
        return system.info.cheap or not self.request.policy.hosted

    def start(self, key: Hashable, name: str, system: System, label: str, total: int, work: Work) -> BackgroundTask:
        if not self.may_run(system):
            raise CortexError(f"On a shared server only bundled systems run over a whole split. Deselect {name}.")
        new = BackgroundTask(label, total, lane=f"split/{system.id}", nbytes=BYTES_PER_PAIR * total)
        task = self.tasks.start(key, new, work)
        task.wanted_by[self.request.owner] = True
        return task

    def pairs_for(self, system: System) -> list[Pair]:
        return [pair for pair in self.request.pairs if pair.has_images or not system.info.needs_images]

    @cached_property
    def _images_state(self) -> int:
        """Changes when an image of the split does, so that no result outlives the pixels that it came from."""
        seconds = len(self.request.pairs) // CHECKED_PER_SECOND
        moment = time.monotonic() // seconds if seconds else time.monotonic()
        return _images_state(self.request.dataset, self.request.chosen.split, moment)


class SplitRuns:
    """The chosen systems' captions for the split, as far as they are there."""

    def __init__(self, request: PageRequest) -> None:
        self.request, self.work, self.runner = request, SharedWork(request), request.workspace.runner
        self.systems, self.unready = request.systems()
        self.pending: list[BackgroundTask] = []  # unfinished or failed
        self.unrun: list[Unrun] = []  # never run, cancelled, or stopped by a failure
        self.coverage: list[str] = []
        found = [self._captions(name, system) for name, system in self.systems.items()]
        self.ready = [captions for captions in found if captions and captions.captions]

    @property
    def complete(self) -> bool:
        """Whether results can be shown. A system that failed does not hold up the others."""
        failed = sum(bool(task.error) for task in self.pending)
        return bool(self.ready) and failed == len(self.pending) and len(self.unrun) <= failed

    def start(self) -> None:
        for unrun in self.unrun:
            self._start(unrun.name, self.systems[unrun.name])

    def _captions(self, name: str, system: System) -> Predictions | None:
        if not system.info.live:
            matched = self.request.matched(name)
            self.coverage += _coverage(matched, self.request.dataset)
            return matched
        key = self.work.key("run", system, name)
        if self.work.never_asked(key) and not self._start_by_itself(name, system):
            return None
        task = self.work.seen(key)
        run = self.request.result_of(task) if task else None
        if run:
            self.coverage += run.report(name)
            return run.captions  # type: ignore[no-any-return]
        if task:
            self.pending.append(task)
        if task is None or task.error:
            self.unrun.append(Unrun(name, len(self._unfinished(key)), len(self.work.pairs_for(system))))
        return None

    def _start_by_itself(self, name: str, system: System) -> bool:
        """A run starts by itself if it is short, or if the cache holds so much of it that the rest is."""
        pairs = self.work.pairs_for(system)
        allowed = SHORT_RUN if system.info.cheap else 0
        kept = self._kept(name, system, pairs) if len(pairs) > allowed else 0
        if kept is None:
            return False
        if len(pairs) - kept > allowed or not self.work.may_run(system):
            self.unrun.append(Unrun(name, kept, len(pairs)))
            return False
        self._start(name, system)
        return True

    def _kept(self, name: str, system: System, pairs: Sequence[Pair]) -> int | None:
        """How many captions the disk cache has. None while they are being counted."""
        runner = self.runner
        if not runner.keeps_captions(system):
            return 0

        def count_among(some_pairs: Sequence[Pair]) -> int:
            count = 0
            for pair in some_pairs:
                try:
                    count += runner.kept_captions(system, [InputPair.of(pair, runner.store)]) != [None]
                except CortexError:
                    continue  # an unreadable image, which the run itself reports
            return count

        key = self.work.key("kept", system)
        new = BackgroundTask(f"Looking for {system_title(name)}'s earlier captions", lane="kept")
        count = at_once(lambda: count_among(pairs) if count_among(pairs[:FIRST_LOOK]) else 0)
        task = self.work.tasks.get(key) or self.work.tasks.start(key, new, count)
        if self.request.result_of(task) is None and task.running:
            self.pending.append(task)
            return None
        return task.result or 0

    def _start(self, name: str, system: System) -> None:
        key, pairs = self.work.key("run", system, name), self.work.pairs_for(system)
        earlier = self._unfinished(key)  # the cache does not keep a function's captions, so they are passed on here
        run = CaptionRun(name, system, [pair for pair in pairs if pair.id not in earlier], self.runner)
        run.captions.captions.update(earlier)

        def work() -> Generator[int, None, CaptionRun]:
            if not pairs:
                raise CortexError("It needs images, and these pairs have none.")
            yield len(earlier)
            yield from run.steps()
            return run

        task = self.work.start(key, name, system, f"Running {system_title(name)}", len(pairs), work)
        if task.partial_result is None:
            task.partial_result = run.captions.captions

    def _unfinished(self, key: Hashable) -> dict[str, str]:
        task = self.work.tasks.get(key)
        return dict(task.partial_result or {}) if task else {}


@lru_cache(maxsize=8)
def _images_state(dataset: Dataset, split: str, _moment: float) -> int:
    return hash(tuple(hash((file_state(pair.before), file_state(pair.after))) for pair in dataset.in_split(split)))


@lru_cache(maxsize=8)
def _coverage(matched: Predictions, dataset: Dataset) -> list[str]:
    return matched.report(dataset)
