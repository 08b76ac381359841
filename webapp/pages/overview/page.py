"""The Overview page: a summary of the chosen systems over a split, and beside it the pairs that a count selects."""

from __future__ import annotations

from pathlib import Path

from cortex.annotations.notes import split_tags
from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import OUTCOMES
from cortex.evaluation.metrics import java
from cortex.evaluation.metrics.splits import split_heading
from cortex.evaluation.probes.names import CAUSES, DISTRACTORS, PROBES
from cortex.evaluation.probes.suite import PROBED_PAIRS
from cortex.evaluation.results import ANY_ERROR, BY_PERSON
from cortex.export.tables.overview_tables import SplitView
from webapp.frame.frame import LIBRARY
from webapp.frame.request import PageRequest
from webapp.frame.state import Chosen
from webapp.framework.page import Page, Regions, Values
from webapp.jobs.split_runs import SplitRuns
from webapp.jobs.tasks import BackgroundTask, at_once
from webapp.pages.compare.on_screen import edits_of
from webapp.pages.compare.stars import stars_of
from webapp.pages.compare.state import FRESH_PAIR, OpenPair
from webapp.pages.overview import downloads
from webapp.pages.overview.selection import SelectedPairs, stamp
from webapp.pages.overview.split_results import SplitResults
from webapp.pages.overview.state import ABOUT_A_SYSTEM, NO_FILTER, Filter

ROWS = 12


def validate(request: PageRequest) -> None:
    if cured := request.state[Filter].cured:
        request.change(fixed_by_true_text=cured, cured="")
    if request.changed("dataset", "split"):
        request.change(NO_FILTER)
    elif request.changed("systems"):
        _follow_systems(request, request.previous[Chosen].systems, request.chosen.systems)


def _follow_systems(request: PageRequest, before: list[str], now: list[str]) -> None:
    """Only the filters that were about a system which has left are cleared."""
    chosen = request.state[Filter]
    subject = chosen.system or before[0]
    if subject not in now:
        request.change(ABOUT_A_SYSTEM)
    elif subject != now[0] and chosen.filters.keys() & ABOUT_A_SYSTEM.keys():
        request.change(system=subject)
    if before[:2] != now[:2]:
        request.change(group="", finding="" if chosen.finding == "winner" else chosen.finding)
    if any(f" {name} " in f"{chosen.finding} " for name in before if name not in now):
        request.change(finding="")
    column, _, k = chosen.sort.partition(" ")
    if sorted_by := dict(zip(map(str, range(len(before))), before, strict=True)).get(k):
        request.change(sort=f"{column} {now.index(sorted_by)}" if sorted_by in now else "")


def answers(request: PageRequest) -> Regions:
    split = SplitResults(request)
    heading = split_heading(request.dataset, request.chosen.split)
    regions: Regions = {"runs": {"heading": heading, "pairs": request.pairs, "split": split}}
    if split.group_members:
        regions["groups"] = {"scores": split.group_scores, "members": split.group_members}
    if split.overview is None:
        return regions
    view = split.view()
    return regions | {"summary": _summary(request, split, view), "table": _table(request, split, view)}


def _summary(request: PageRequest, split: SplitResults, view: SplitView) -> Values:
    meteor = request.workspace.tasks.get(("meteor", split.before_overrides))
    # It may also have finished since this request took its scores.
    lacks_meteor = view.overview.scores is not None and "METEOR" not in view.overview.scores.metrics
    request.reply.waiting |= bool(meteor and lacks_meteor and not meteor.error)
    return {
        "view": view,
        "meteor": meteor,
        "stars": stars_of(request),
        "files": len(request.files),
        "probes": {probe: split.probes[probe] for probe in PROBES},
        "prober": split.probes.prober,
        "distractors": DISTRACTORS,
        "limit": PROBED_PAIRS,
        "has_images": any(pair.has_images for pair in request.pairs),
    }


def _table(request: PageRequest, split: SplitResults, view: SplitView) -> Values:
    overview, selected = view.overview, SelectedPairs(request, split)
    results = overview.results
    ids = [pair_id for pair_id in selected.ids or () if pair_id in results.row_of]
    last_page = max(0, len(ids) - 1) // ROWS
    offset = min(request.state[Filter].offset, last_page * ROWS)
    rows = results.table.iloc[[results.row_of[pair_id] for pair_id in ids[offset:][:ROWS]]].to_dict("records")
    for row in rows:
        pair = request.dataset.by_id[row["id"]]
        row["edited"] = edits_of(request, InputPair.of(pair)) is not None
        row["thumbnails"] = list(filter(None, map(request.workspace.thumbnail, (pair.before, pair.after))))
    given = {outcome for outcomes in overview.outcomes.values() for outcome in outcomes}
    verdicts = [ANY_ERROR, *(outcome for outcome in OUTCOMES if results.scope.shows(outcome, outcome in given))]
    if any(overview.by_person.values()):
        verdicts.append(BY_PERSON)
    notes, notes_problem = request.readable_notes()
    all_tags = ",".join(tag for note in notes.values() for tag in note.tags)
    return {
        "overview": overview,
        "rows": rows,
        "total": len(ids),
        "page": ROWS,
        "offset": offset,
        "stars": stars_of(request),
        "filter": selected.in_words,
        "is_outdated": selected.is_outdated,
        "awaited": selected.awaited if selected.ids is None else {},
        "verdicts": verdicts,
        "causes": view.causes,
        "can_find_causes": bool(split.probes[CAUSES].able),
        "notes": notes,
        "notes_problem": notes_problem,
        "tags": sorted(split_tags(all_tags), key=str.casefold),
    }


def narrow(request: PageRequest, **filters: str) -> None:
    """Changes some filters and keeps the others. With none, it refreshes the selection."""
    known = {key: value for key, value in filters.items() if key in NO_FILTER}
    request.change({"offset": 0}, known)
    request.change(as_of=stamp(request) if request.state[Filter].can_hold else "")
    if request.page != "compare" or request.state[OpenPair].pair not in (SelectedPairs(request).ids or ()):
        request.change(FRESH_PAIR, pair="")  # Compare then opens the selection's first


def select(request: PageRequest, **filters: str) -> None:
    request.change(NO_FILTER)
    narrow(request, **filters)


def run_systems(request: PageRequest) -> None:
    SplitRuns(request).start()


def cancel_task(request: PageRequest, task: str) -> None:
    for found in request.workspace.tasks.matching(lambda _, other: other.id == task):
        found.leave(request.owner)


def run_test(request: PageRequest, test: str) -> None:
    if test not in PROBES:
        raise CortexError(f'There is no test "{test[:40]}".')
    SplitResults(request).probes.start(test)


def add_group(request: PageRequest, name: str, pattern: str) -> None:
    name, pattern = name.replace("=", " ").strip(), pattern.strip()
    if not name or not pattern:
        raise CortexError("Give the group a name, and a pattern for its files' names, such as mine-seed*.")
    request.change(groups=[*_other_groups(request, name), f"{name}={pattern}"])


def remove_group(request: PageRequest, name: str) -> None:
    request.change(groups=_other_groups(request, name))


def add_meteor(request: PageRequest) -> None:
    if not java.has_java():
        raise CortexError(f"METEOR {java.INSTALL}.")
    overview = SplitResults(request).before_overrides
    scoring = overview.scoring if overview else None
    if scoring:
        task = BackgroundTask("Computing METEOR", lane="java")
        request.workspace.tasks.start(("meteor", overview), task, at_once(lambda: scoring.add_metric("METEOR")))


def _other_groups(request: PageRequest, name: str) -> list[str]:
    return [group for group in request.chosen.groups if group.partition("=")[0] != name]


OVERVIEW = Page(
    name="overview",
    title="Overview",
    folder=Path(__file__).parent,
    libraries=[LIBRARY / "overview.css", LIBRARY / "chart.js"],
    state=[Filter],
    commands=[
        narrow,
        select,
        run_systems,
        cancel_task,
        run_test,
        add_group,
        remove_group,
        add_meteor,
        downloads.export_chart,
        downloads.export_report,
        downloads.export_scores,
        downloads.export_tables,
    ],
    validate=validate,
    answers=answers,
)
