"""The chosen systems' results over a whole split, and the pairs that a visitor's filter selects from them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import pandas as pd

from cortex.annotations.overrides import Overrides, OverrideStore
from cortex.data.dataset import Pair
from cortex.errors import CortexError
from cortex.evaluation.errors.causes import CAUSES as CAUSE_LABELS
from cortex.evaluation.probes.over_split import TESTS as PROBES
from cortex.evaluation.probes.suite import CAUSES, MAPS
from cortex.evaluation.results import FACETS, Results
from cortex.export.html.templating import size_notes, spaced, system_title
from cortex.export.overview import Overview, ShownScores, group_labels, group_scoreboard, split_heading
from cortex.export.tables.overview_tables import SplitView
from webapp.frame.request import PageRequest
from webapp.jobs.probe_runs import SplitTestRuns
from webapp.jobs.split_runs import SplitRuns
from webapp.jobs.tasks import BackgroundTask, at_once
from webapp.pages.compare.stars import stars_of
from webapp.pages.overview.state import Filter

WITHOUT_RESULTS = {"tag", "marked"}  # filters that need no system's captions
FILTER_TESTS = {"cured": MAPS, "cause": CAUSES}  # filters that need a test's result
BYTES_PER_SCORED_CAPTION, BYTES_PER_JUDGED_CAPTION = 3000, 300


class SplitResults:
    def __init__(self, request: PageRequest) -> None:
        self.request, self.tasks = request, request.workspace.tasks
        self.runs = SplitRuns(request)
        self.pending = self.runs.pending
        self.overrides, self.overrides_problem = _readable_overrides(request)
        self.unruled = self._unruled() if self.runs.complete else None  # with the judge's verdicts alone
        self.overview = self._overruled(self.unruled) if self.unruled else None

    def finished(self) -> Overview:
        if self.overview is None:
            raise CortexError("This needs results for the whole split. Run the systems on the Overview page first.")
        return self.overview

    @cached_property
    def tests(self) -> SplitTestRuns:
        return SplitTestRuns(self.runs, self.finished().results)

    @property
    def heading(self) -> str:
        return split_heading(self.request.dataset, self.request.chosen.split)

    @property
    def caveats(self) -> list[str]:
        return size_notes({name: system.info for name, system in self.runs.systems.items()})

    def view(self) -> SplitView:
        """All that the page shows. The exports are made from the same record."""
        probes = {test: self.tests.results_of(test) for test in PROBES}
        return SplitView(
            self.finished(),
            self.heading,
            self.caveats,
            self.runs.coverage,
            self.group_scores,
            causes=self.tests.results_of(CAUSES),
            probes={test: found for test, found in probes.items() if found},
            maps=self.tests.results_of(MAPS),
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
    def group_scores(self) -> ShownScores | None:
        request, overrides = self.request, self.overrides
        groups = {name: list(map(request.matched, files)) for name, files in self.group_members.items() if files}
        if not groups:
            return None
        dataset, pairs = request.dataset, request.pairs
        digests = tuple((name, *(run.digest for run in runs)) for name, runs in groups.items())
        size = BYTES_PER_SCORED_CAPTION * sum(len(run.captions) for runs in groups.values() for run in runs)
        key = ("groups", dataset, request.chosen.split, digests)
        board = self._computed(key, "Scoring the groups", size, lambda: group_scoreboard(dataset, pairs, groups))
        if board is None:
            return None
        scores: ShownScores | None = self._computed(
            (*key, overrides.digest), "Judging the groups", 0, lambda: ShownScores(board, overrides)
        )
        return scores

    def selected(self) -> pd.DataFrame:
        """The rows of the results that the visitor's filter selects."""
        request, overview = self.request, self.finished()
        state, notes = request.state[Filter], request.readable_notes()[0]
        note_texts = {pair_id: " ".join([*note.tags, note.text]) for pair_id, note in notes.items()}
        table = overview.results.select(state.selection, note_texts)
        limits = [_marked(request), *map(self._found_by_test, FILTER_TESTS)]
        if state.finding:
            limits.append(overview.subsets[state.finding].ids if state.finding in overview.subsets else ())
        for ids in limits:
            if ids is not None:
                table = table[table["id"].isin(ids)]
        return table

    @property
    def filtered_system(self) -> str:
        """Whose verdicts and causes the filter is about."""
        results = self.finished().results
        return results.names[results.place_of(self.request.state[Filter].system)]

    def awaited_tests(self) -> dict[str, BackgroundTask | None]:
        """The unfinished tests that the filter needs. None stands for one that was cancelled."""
        awaited = {}
        for name, test in FILTER_TESTS.items():
            if getattr(self.request.state[Filter], name) and self.filtered_system in self.tests.able(test):
                task = self.tests.tasks(test, needed_of=self.filtered_system).get(self.filtered_system)
                if self.filtered_system not in self.tests.results_of(test):
                    awaited[test] = task
        return awaited

    def cured(self, name: str) -> dict[str, list[str]]:
        """A system's errors, by whether the true sentences cure them. One that a person called right is no error."""
        tests, results = self.tests.results_of(MAPS).get(name), self.finished().results
        errors = set(results.ids(results.wrong(results.place_of(name))))
        found = {"yes": tests.cured, "no": tests.uncured} if tests else {"yes": [], "no": []}
        return {answer: [pair_id for pair_id in ids if pair_id in errors] for answer, ids in found.items()}

    def _found_by_test(self, filter_name: str) -> Collection[str] | None:
        value = getattr(self.request.state[Filter], filter_name)
        if not value:
            return None
        if filter_name == "cured":
            return self.cured(self.filtered_system)[value]
        causes = self.tests.results_of(CAUSES).get(self.filtered_system)
        return causes.pairs_with(value) if causes else ()

    def _unruled(self) -> Overview | None:
        dataset, pairs, ready = self.request.dataset, self.request.pairs, self.runs.ready
        key = ("overview", dataset, self.request.chosen.split, *((run.name, run.digest) for run in ready))
        size = BYTES_PER_SCORED_CAPTION * sum(len(run.captions) for run in ready)
        overview: Overview | None = self._computed(
            key, "Judging and scoring", size, lambda: Overview(Results(dataset, pairs, ready))
        )
        return overview

    def _overruled(self, unruled: Overview) -> Overview | None:
        """With this visitor's own verdicts, and with any metric that was added since."""
        overrides = self.overrides
        metrics = unruled.board.metrics if unruled.board else []
        if not len(overrides) and (unruled.scores is None or unruled.scores.metrics == metrics):
            return unruled
        key = ("overruled", unruled, overrides.digest, *metrics)
        size = BYTES_PER_JUDGED_CAPTION * sum(len(run.captions) for run in self.runs.ready)
        overview: Overview | None = self._computed(key, "Counting again", size, lambda: unruled.overruled(overrides))
        return overview

    def _computed(self, key: Hashable, label: str, nbytes: int, compute: Callable[[], Any]) -> Any:
        """The result of work that runs no model. None until it is there."""
        task = self.tasks.get(key)
        if task is None:
            task = self.tasks.start(key, BackgroundTask(label, lane="scores", nbytes=nbytes), at_once(compute))
        if self.request.result_of(task) is None:
            self.pending.append(task)
        return task.result


def selected_pairs(request: PageRequest) -> list[Pair] | None:
    """What previous and next walk through. None while the results that the filter needs are worked out."""
    state, pairs = request.state[Filter], request.pairs
    if state.filters.keys() - WITHOUT_RESULTS or state.sort:
        split = SplitResults(request)
        awaited = list(split.awaited_tests().values()) if split.overview else split.pending
        if split.overview and not awaited:
            return [request.dataset.by_id[pair_id] for pair_id in split.selected()["id"].tolist()]
        if any(task and task.running for task in awaited):
            return None
        request.reply.problems.append("The filter needs results for the whole split. Run them on Overview.")
    marked = _marked(request)
    if marked is not None:
        pairs = [pair for pair in pairs if pair.id in marked]
    return [pair for pair in pairs if pair.change_type == state.type] if state.type else pairs


def filter_in_words(request: PageRequest, overview: Overview | None = None) -> str:
    state = request.state[Filter]
    if state.finding and overview is None:
        overview = SplitResults(request).overview
    subsets = overview.subsets if overview else {}
    system = system_title(state.system or request.chosen.systems[0])
    words = {
        "group": group_labels(request.chosen.systems).get(state.group, state.group),
        "verdict": f"{system}: {spaced(state.verdict)}",
        "said": f"{system} said {spaced(state.said)}",
        "search": f"“{state.search}”",
        "tag": f"tagged {state.tag}",
        "marked": "starred" if state.marked == "starred" else "with a note",
        "cured": f"{system}: {'cured' if state.cured == 'yes' else 'not cured'} by true sentences",
        "cause": f"{system}'s errors: {CAUSE_LABELS.get(state.cause, state.cause).lower()}",
        "finding": subsets[state.finding].label if state.finding in subsets else "a finding",
    }
    return ", ".join(words.get(name) or f"{FACETS[name][0]}: {value}" for name, value in state.filters.items())


def _marked(request: PageRequest) -> set[str] | None:
    """The pairs with the wanted star, note or tag. None if the filter asks for none of these."""
    state = request.state[Filter]
    if not (state.tag or state.marked):
        return None
    notes = request.readable_notes()[0]
    marked = set(stars_of(request)) if state.marked == "starred" else set(notes)
    if state.tag:
        return {pair_id for pair_id in marked & notes.keys() if notes[pair_id].has_tag(state.tag)}
    return marked


def _readable_overrides(request: PageRequest) -> tuple[Overrides, str]:
    """The visitor's own verdicts, or none and why: a damaged file of them blocks nothing else."""
    try:
        return OverrideStore(request.owner).on(request.dataset), ""
    except CortexError as error:
        return Overrides(), str(error)
