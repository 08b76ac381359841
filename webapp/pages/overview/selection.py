"""The pairs that a visitor's filter selects. Overview lists them, and Compare steps through them.

A verdict, a note or a star can take a pair out of a selection while the visitor reviews it. So the pairs are held as
they were when the filter was set, until the visitor refreshes them.
"""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

from cortex.data.dataset import Pair
from cortex.evaluation.errors.causes import CAUSES as CAUSE_LABELS
from cortex.evaluation.probes.names import CAUSES
from cortex.evaluation.results import FACETS
from cortex.export.overview import group_labels
from cortex.export.tables.table import spaced
from cortex.storage.digests import fingerprint
from cortex.storage.memory import MB, BoundedCache
from cortex.systems.names import system_title
from webapp.frame.request import PageRequest
from webapp.jobs.tasks import BackgroundTask
from webapp.pages.compare.stars import stars_of
from webapp.pages.overview.split_results import SplitResults, readable_overrides
from webapp.pages.overview.state import Filter

WITHOUT_RESULTS = {"tag", "marked"}  # filters that need no system's captions
STAMP_LENGTH = 6
_held = BoundedCache[list[str]](8 * MB, lambda ids: 200 + 8 * len(ids))  # the ids themselves are the dataset's


class SelectedPairs:
    def __init__(self, request: PageRequest, split: SplitResults | None = None) -> None:
        self.request, self.filter = request, request.state[Filter]
        self.needs_results = bool(self.filter.filters.keys() - WITHOUT_RESULTS or self.filter.sort)
        self._split = split

    @cached_property
    def split(self) -> SplitResults:
        return self._split or SplitResults(self.request)

    @cached_property
    def ids(self) -> list[str] | None:
        """None until the results that the filter needs are there."""
        request = self.request
        if not self.filter.can_hold:
            return self._now
        key, is_current = self._key, self.filter.as_of == stamp(request)
        held = None if is_current else self._earlier(key)
        if held is None and self._now is not None:
            _held.put(key, self._now)
        return self._now if held is None else [pair_id for pair_id in held if pair_id in request.dataset.by_id]

    @property
    def pairs(self) -> list[Pair] | None:
        """What previous and next walk through. None while it is being worked out."""
        request = self.request
        if self.ids is None:
            waiting_for = self.awaited.values() if self.split.overview else self.split.pending
            if any(task and task.running for task in waiting_for):
                return None
            request.reply.problems.append("The filter needs results for the whole split. Run them on Overview.")
        return [request.dataset.by_id[pair_id] for pair_id in (self._without_results if self.ids is None else self.ids)]

    @property
    def is_outdated(self) -> bool:
        return self._now is not None and self._now != self.ids

    @cached_property
    def awaited(self) -> dict[str, BackgroundTask | None]:
        """The unfinished probes that the filter needs. None stands for one that was cancelled."""
        name = self.split.filtered_system
        states = {probe: self.split.probes[probe] for probe in self.filter.probes}
        return {probe: one.tasks.get(name) for probe, one in states.items() if name in {*one.able} - {*one.results}}

    @property
    def in_words(self) -> str:
        chosen, names = self.filter, self.request.chosen.systems
        system = system_title(chosen.system or names[0])
        overview = self.split.overview if chosen.finding else None
        subset = overview.findings.subsets.get(chosen.finding) if overview else None
        words = {
            "group": group_labels(names).get(chosen.group, chosen.group),
            "verdict": f"{system}: {spaced(chosen.verdict)}",
            "said": f"{system} said {spaced(chosen.said)}",
            "search": f"“{chosen.search}”",
            "tag": f"tagged {chosen.tag}",
            "marked": "starred" if chosen.marked == "starred" else "with a note",
            "fixed_by_true_text": f"{system}: {'not ' * (chosen.fixed_by_true_text == 'no')}fixed by true sentences",
            "cause": f"{system}'s errors: {CAUSE_LABELS.get(chosen.cause, chosen.cause).lower()}",
            "finding": subset.label if subset else "an earlier finding",
        }
        return ", ".join(words.get(name) or f"{FACETS[name][0]}: {value}" for name, value in chosen.filters.items())

    @cached_property
    def _now(self) -> list[str] | None:
        """The pairs that fit the filter at this moment."""
        if not self.needs_results:
            return self._without_results
        overview = self.split.overview
        if overview is None or self.awaited:
            return None
        notes = {i: " ".join([*note.tags, note.text]) for i, note in self.request.readable_notes()[0].items()}
        allowed = {pair.id for pair in self._marked}.intersection(*map(self._found_by, self.filter.probes))
        if self.filter.finding:
            subset = overview.findings.subsets.get(self.filter.finding)
            allowed &= set(subset.ids if subset else ())
        return [i for i in overview.results.select(self.filter.selection, notes)["id"].tolist() if i in allowed]

    @property
    def _without_results(self) -> list[str]:
        return [pair.id for pair in self._marked if self.filter.type in ("", pair.change_type)]

    @cached_property
    def _marked(self) -> list[Pair]:
        """The pairs with the wanted star, note and tag."""
        request, chosen, pairs = self.request, self.filter, self.request.pairs
        notes = request.readable_notes()[0] if chosen.tag or chosen.marked else {}
        if chosen.marked:
            marked = stars_of(request) if chosen.marked == "starred" else notes
            pairs = [pair for pair in pairs if pair.id in marked]
        if chosen.tag:
            pairs = [pair for pair in pairs if pair.id in notes and notes[pair.id].has_tag(chosen.tag)]
        return pairs

    def _found_by(self, probe: str) -> Collection[str]:
        found = self.split.probes[probe].results.get(self.split.filtered_system)
        if found is None:
            return ()
        if probe == CAUSES:
            return list(found.pairs_with(self.filter.cause))
        return list(found.fixed_by_true_text if self.filter.fixed_by_true_text == "yes" else found.not_fixed)

    @property
    def _key(self) -> str:
        request, chosen = self.request, self.request.chosen
        systems = chosen.systems[:2] if self.filter.group else [self.filter.system or chosen.systems[0]]
        filters = self.filter.model_dump(exclude={"offset", "system"})
        return f"selection/{fingerprint(request.token, chosen.dataset, chosen.split, systems, filters)}"

    def _earlier(self, key: str) -> list[str] | None:
        """From here on the pairs cannot be worked out again, so the disk cache keeps them over a restart."""
        store, held = self.request.workspace.runner.store, _held.get(key)
        if store is None or self.request.policy.hosted:
            return held
        stored: list[str] | None = store.get(key)
        if held is not None and held != stored:
            store.put({key: held})
        return stored if held is None else held


def stamp(request: PageRequest) -> str:
    """Of the visitor's verdicts, notes and stars. Empty if there are none."""
    overrides, notes, stars = readable_overrides(request)[0], request.readable_notes()[0], sorted(stars_of(request))
    texts = sorted((pair_id, note.tags, note.text) for pair_id, note in notes.items())
    return fingerprint(overrides.digest, texts, stars)[:STAMP_LENGTH] if len(overrides) or notes or stars else ""
