"""The Overview page: a summary of the chosen systems over a split, and beside it the pairs that a count selects."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from cortex.annotations.notes import split_tags
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import VERDICTS
from cortex.evaluation.metrics import java
from cortex.evaluation.probes.distractors import DISTRACTORS
from cortex.evaluation.probes.suite import CAUSES, TESTED_PAIRS, TESTS
from cortex.evaluation.results import ANY_ERROR, BY_PERSON, FACETS
from cortex.export.tables.overview_tables import TABLE_KINDS, SplitView
from webapp.frame.frame import LIBRARY
from webapp.frame.request import PageRequest
from webapp.framework.page import Page, Regions
from webapp.jobs.split_runs import SplitRuns
from webapp.jobs.tasks import BackgroundTask, at_once
from webapp.pages.compare.stars import stars_of
from webapp.pages.compare.state import FRESH_PAIR
from webapp.pages.overview import downloads
from webapp.pages.overview.split_results import SplitResults, filter_in_words
from webapp.pages.overview.state import ABOUT_A_SYSTEM, NO_FILTER, Filter

ROWS = 12


def validate(request: PageRequest) -> None:
    if request.changed("dataset", "split"):
        request.change(NO_FILTER)
    elif request.changed("systems"):
        request.change(ABOUT_A_SYSTEM)


def answers(request: PageRequest) -> Regions:
    split = SplitResults(request)
    groups = {"scores": split.group_scores, "members": split.group_members}
    regions: Regions = {"runs": _runs(request, split)}
    if groups["members"]:
        regions["groups"] = groups
    if split.overview is None:
        return regions
    awaited = split.awaited_tests()  # first, since it may start a test that the summary shows too
    view = split.view()
    return regions | {"summary": _summary(request, split, view), "table": _table(request, split, view, awaited)}


def _runs(request: PageRequest, split: SplitResults) -> dict[str, Any]:
    return {
        "heading": split.heading,
        "pairs": len(request.pairs),
        "unready": split.runs.unready,
        "tasks": split.pending,
        "unrun": split.runs.unrun,
        "notes": [*split.caveats, *split.runs.coverage],
        "problem": split.overrides_problem,
        "has_results": split.overview is not None,
    }


def _summary(request: PageRequest, split: SplitResults, view: SplitView) -> dict[str, Any]:
    meteor = request.workspace.tasks.get(("meteor", split.unruled))
    # It may also have finished since this request took its scores.
    lacks_meteor = view.overview.scores is not None and "METEOR" not in view.overview.scores.metrics
    request.reply.waiting |= bool(meteor and lacks_meteor and not meteor.error)
    return {
        "view": view,
        "meteor": meteor,
        "stars": stars_of(request),
        "files": len(request.files),
        "tests": {test: {"able": split.tests.able(test), "tasks": split.tests.tasks(test)} for test in TESTS},
        "cured": {name: split.cured(name) for name in view.maps},
        "distractors": DISTRACTORS,
        "limit": TESTED_PAIRS,
        "has_scenes": split.tests.tester.has_scenes,
        "has_images": any(pair.has_images for pair in request.pairs),
        "table_kinds": [kind for kind in TABLE_KINDS if view.tables(kind)],
    }


def _table(
    request: PageRequest, split: SplitResults, view: SplitView, awaited: dict[str, BackgroundTask | None]
) -> dict[str, Any]:
    overview, selected = view.overview, split.selected()
    results = overview.results
    notes, notes_problem = request.readable_notes()
    last_page = max(0, len(selected) - 1) // ROWS
    offset = min(request.state[Filter].offset, last_page * ROWS)
    rows = selected[offset:][:ROWS].to_dict("records")
    for row in rows:
        pair = request.dataset.by_id[row["id"]]
        row["thumbnails"] = list(filter(None, map(request.workspace.thumbnail, (pair.before, pair.after))))
    given = {verdict for k in range(len(results.names)) for verdict in results.table[f"verdict {k}"].unique()}
    verdicts = [ANY_ERROR, *(verdict for verdict in VERDICTS if results.scope.shows(verdict, verdict in given))]
    if any(overview.by_person.values()):
        verdicts.append(BY_PERSON)
    all_tags = ",".join(tag for note in notes.values() for tag in note.tags)
    return {
        "overview": overview,
        "rows": rows,
        "total": len(selected),
        "page": ROWS,
        "offset": offset,
        "stars": stars_of(request),
        "awaited": awaited,
        "facets": {key: (FACETS[key][0], results.values_of(key)) for key in results.known_facets},
        "verdicts": verdicts,
        "causes": view.causes,
        "can_find_causes": bool(split.tests.able(CAUSES)),
        "filter": filter_in_words(request, overview),
        "notes": notes,
        "notes_problem": notes_problem,
        "tags": sorted(split_tags(all_tags), key=str.casefold),
    }


def narrow(request: PageRequest, **filters: str) -> None:
    """Change some filters and keep the others. The Compare page moves to the first pair of the selection."""
    known = {key: value for key, value in filters.items() if key in NO_FILTER}
    request.change(FRESH_PAIR, {"offset": 0}, known, pair="")


def select(request: PageRequest, **filters: str) -> None:
    request.change(NO_FILTER)
    narrow(request, **filters)


def run_systems(request: PageRequest) -> None:
    SplitRuns(request).start()


def cancel_task(request: PageRequest, task: str) -> None:
    for found in request.workspace.tasks.matching(lambda _, other: other.id == task):
        found.leave(request.owner)


def run_test(request: PageRequest, test: str) -> None:
    if test not in TESTS:
        raise CortexError(f'There is no test "{test[:40]}".')
    SplitResults(request).tests.start(test)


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
    overview = SplitResults(request).unruled
    board = overview.board if overview else None
    if board:
        task = BackgroundTask("Computing METEOR", lane="java")
        request.workspace.tasks.start(("meteor", overview), task, at_once(lambda: board.add_metric("METEOR")))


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
