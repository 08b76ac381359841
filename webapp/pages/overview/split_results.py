"""The chosen systems' results over a whole split, with this visitor's own verdicts counted in."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TypeVar

from cortex.annotations.overrides import OverrideStore
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import Overrides
from cortex.evaluation.metrics.scores import Scoring
from cortex.evaluation.probes.names import PROBES
from cortex.evaluation.results import Results
from cortex.export.overview import Overview, ScoreCard
from cortex.export.tables.overview_tables import SplitView, without_causes
from cortex.systems.names import size_notes, system_title
from webapp.frame.request import PageRequest
from webapp.jobs.probe_runs import ProbeRuns
from webapp.jobs.split_runs import SplitRuns
from webapp.jobs.tasks import BackgroundTask, at_once
from webapp.pages.overview.state import Filter

BYTES_PER_SCORED_CAPTION, BYTES_PER_JUDGED_CAPTION = 3000, 300
T = TypeVar("T")


class SplitResults:
    def __init__(self, request: PageRequest) -> None:
        self.request, self.tasks = request, request.workspace.tasks
        self.runs = SplitRuns(request)
        self.pending = self.runs.pending
        self.overrides, self.overrides_problem = readable_overrides(request)
        self.before_overrides = self._judged() if self.runs.complete else None
        self.overview = self._overruled(self.before_overrides) if self.before_overrides else None

    def finished(self) -> Overview:
        if self.overview is None:
            raise CortexError("This needs results for the whole split. Run the systems on the Overview page first.")
        return self.overview

    @cached_property
    def probes(self) -> ProbeRuns:
        needed = {(self.filtered_system, probe) for probe in self.request.state[Filter].probes}
        return ProbeRuns(self.runs, self.finished().results, needed)

    @property
    def filtered_system(self) -> str:
        """Whose verdicts and causes the filter is about."""
        results = self.finished().results
        return results.names[results.place_of(self.request.state[Filter].system)]

    @property
    def caveats(self) -> list[str]:
        return size_notes({name: system.info for name, system in self.runs.systems.items()})

    def view(self) -> SplitView:
        """All that the page shows. The exports are made from the same record."""
        overview, groups = self.finished(), self.group_scores
        tasks = [*self.pending, *(task for probe in PROBES for task in self.probes[probe].tasks.values())]
        return SplitView(
            overview,
            self.caveats,
            self.runs.coverage,
            groups,
            found={probe: self.probes[probe].results for probe in PROBES},
            without_causes=without_causes(self.probes.prober),
            unfinished=[*(task.label for task in tasks), *(f"Loading {system_title(n)}" for n in self.runs.unready)],
        )

    @cached_property
    def group_members(self) -> dict[str, list[str]]:
        """The prediction files in each of the visitor's groups."""
        members = {}
        for group in self.request.chosen.groups:
            name, _, patterns = group.partition("=")
            members[name] = [
                file for file in self.request.files if any(fnmatchcase(file, part) for part in patterns.split("|"))
            ]
        return members

    @cached_property
    def group_scores(self) -> ScoreCard | None:
        request, overrides = self.request, self.overrides
        groups = {name: list(map(request.matched, files)) for name, files in self.group_members.items() if files}
        if not groups:
            return None
        dataset, split = request.dataset, request.chosen.split
        digests = tuple((name, *(run.digest for run in runs)) for name, runs in groups.items())
        size = BYTES_PER_SCORED_CAPTION * sum(len(run.captions) for runs in groups.values() for run in runs)
        key = ("groups", dataset, split, digests)
        scoring = self._computed(
            key, "Scoring the groups", size, lambda: Scoring(dataset, [], split, groups=groups, title=system_title)
        )
        if scoring is None:
            return None
        judged = (*key, overrides.digest)
        return self._computed(judged, "Judging the groups", 0, lambda: ScoreCard.of(scoring, overrides))

    def _judged(self) -> Overview | None:
        request, ready = self.request, self.runs.ready
        dataset, split, pairs = request.dataset, request.chosen.split, request.pairs
        key = ("overview", dataset, split, *((run.name, run.digest) for run in ready))
        size = BYTES_PER_SCORED_CAPTION * sum(len(run.captions) for run in ready)
        return self._computed(key, "Judging and scoring", size, lambda: Overview(Results(dataset, pairs, ready), split))

    def _overruled(self, judged: Overview) -> Overview | None:
        """With this visitor's own verdicts, and with any metric that was added since."""
        overrides = self.overrides
        metrics = judged.scoring.metrics if judged.scoring else []
        if not len(overrides) and (judged.scores is None or judged.scores.metrics == metrics):
            return judged
        key = ("overruled", judged, overrides.digest, *metrics)
        size = BYTES_PER_JUDGED_CAPTION * sum(len(run.captions) for run in self.runs.ready)
        # Overview waits for this short work, since a page that vanished for a moment would lose the visitor's place.
        wait = self.request.page == "overview"
        return self._computed(key, "Counting again", size, lambda: judged.overruled(overrides), wait)

    def _computed(self, key: Hashable, label: str, nbytes: int, work: Callable[[], T], wait: bool = False) -> T | None:
        """The result of work that runs no model. None until it is there."""
        task = self.tasks.get(key)
        if task is None:
            task = self.tasks.start(key, BackgroundTask(label, lane="scores", nbytes=nbytes), at_once(work))
        if wait:
            task.ended.wait()
        result: T | None = self.request.result_of(task)
        if result is None:
            self.pending.append(task)
        return result


def readable_overrides(request: PageRequest) -> tuple[Overrides, str]:
    """The visitor's own verdicts, or none and why: a damaged file of them blocks nothing else."""
    try:
        return OverrideStore(request.owner).on(request.dataset), ""
    except CortexError as error:
        return Overrides(), str(error)
