"""The Overview page: findings, scores and errors over a split, and the table of pairs that they all lead to."""

from __future__ import annotations

from typing import Any, Literal

from cortex.analysis import java
from cortex.analysis.distractors import DISTRACTORS
from cortex.analysis.notes import split_tags
from cortex.analysis.probes import MAP_TESTS
from cortex.analysis.results import FACETS
from cortex.errors import CortexError
from cortex.export.charts import probe_chart
from webapp.request import PageRequest, command
from webapp.split_results import TESTED, SplitResults, filter_in_words
from webapp.state import FRESH_PAIR, NO_FILTER
from webapp.tasks import BackgroundTask, at_once

ROWS = 12


def prepare(request: PageRequest) -> dict[str, dict[str, Any]]:
    split = SplitResults(request)
    cheap = any(system.info.cheap and system.info.live for system in split.systems.values())
    status = {"unready": split.unready, "pending": split.pending, "unrun": split.unrun, "reports": split.reports}
    runs = status | {"pairs": len(request.pairs), "has_results": bool(split.overview), "small": cheap}
    if (overview := split.overview) is None:
        return {"runs": runs}
    meteor = request.workspace.tasks.get(("meteor", overview))
    request.reply.waiting |= bool(meteor and meteor.running)
    members, grouped = split.groups()
    table, (notes, notes_problem) = split.table(), request.readable_notes()
    request.change(offset=min(request.state.offset, max(0, len(table) - 1) // ROWS * ROWS))
    rows = table[request.state.offset :][:ROWS].to_dict("records")
    for row in rows:
        pair = request.dataset.by_id[row["id"]]
        row["thumbnails"] = list(filter(None, map(request.workspace.thumbnail, (pair.before, pair.after))))
    tests = {
        test: {"able": list(split.able(test)), "tasks": split.tests(test)} for test in ("text", "maps", *DISTRACTORS)
    }
    results = {test: {name: t.result for name, t in tests[test]["tasks"].items() if t.result} for test in tests}  # type: ignore[attr-defined]
    return {
        "runs": runs,
        "scores": {
            "overview": overview,
            "meteor": meteor,
            "members": members,
            "grouped": grouped,
            "files": len(request.files),
        },
        "charts": {"overview": overview},
        "tests": {
            "tests": tests,
            "results": results,
            "charts": {test: probe_chart(test, results[test]) for test in DISTRACTORS if results[test]},
            "distractors": DISTRACTORS,
            "map_tests": MAP_TESTS,
            "limit": TESTED,
            "has_scenes": bool(request.dataset.scene(request.pairs[0])),
        },
        "table": {
            "overview": overview,
            "rows": rows,
            "total": len(table),
            "page": ROWS,
            "facets": {key: (FACETS[key][0], overview.results.values_of(key)) for key in overview.results.known_facets},
            "filter": filter_in_words(request),
            "notes": notes,
            "notes_problem": notes_problem,
            "tags": sorted(split_tags(",".join(tag for note in notes.values() for tag in note.tags)), key=str.casefold),
        },
        "takeaway": {"overview": overview},
    }


@command
def narrow(request: PageRequest, **filters: str) -> None:
    """Change some filters and keep the others. The Compare page moves to the first pair of the selection."""
    request.change(FRESH_PAIR, {"offset": 0}, {key: filters[key] for key in filters.keys() & NO_FILTER.keys()}, pair="")


@command
def select(request: PageRequest, **filters: str) -> None:
    request.change(NO_FILTER)
    narrow(request, **filters)


@command
def run_systems(request: PageRequest) -> None:
    SplitResults(request).start_runs()


@command
def cancel_runs(request: PageRequest) -> None:
    request.workspace.tasks.cancel(lambda _, task: task.owner == request.owner)


@command
def run_test(request: PageRequest, test: Literal["text", "maps", "light", "jpeg", "blur", "view"]) -> None:
    SplitResults(request).tests(test, start=True)


@command
def add_group(request: PageRequest, name: str, pattern: str) -> None:
    if not (name := name.replace("=", " ").strip()) or not pattern.strip():
        raise CortexError("Give the group a name, and a pattern for its files' names, such as mine-seed*.")
    others = [group for group in request.state.groups if group.partition("=")[0] != name]
    request.change(groups=[*others, f"{name}={pattern.strip()}"])


@command
def remove_group(request: PageRequest, name: str) -> None:
    request.change(groups=[group for group in request.state.groups if group.partition("=")[0] != name])


@command
def add_meteor(request: PageRequest) -> None:
    if not java.has_java():
        raise CortexError(f"METEOR {java.INSTALL}.")
    if overview := SplitResults(request).overview:
        task = BackgroundTask("Computing METEOR", lane="java")
        request.workspace.tasks.start(("meteor", overview), task, at_once(lambda: overview.add_metric("METEOR")))
