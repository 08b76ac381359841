"""The Overview page: scores and errors over a split, and the table of pairs that every chart leads to."""

from __future__ import annotations

from cortex.analysis import java
from cortex.analysis.results import FACETS
from cortex.analysis.verdicts import VERDICTS
from cortex.clevr.graph import PAIR_TYPES
from cortex.errors import CortexError
from cortex.probes import MAP_TESTS
from webapp.jobs import at_once
from webapp.state import FRESH_PAIR, NO_FILTER
from webapp.study import DIAGNOSED, Study
from webapp.visit import Arguments, Command, Regions, Visit

ROWS = 12


def render(visit: Visit) -> Regions:
    study = Study(visit)
    regions = {"runs": visit.render("runs.html", study=study)}
    if overview := study.overview:
        meteor = visit.workspace.jobs.get(("meteor", overview))
        visit.waiting |= bool(meteor and meteor.running)
        table = study.table()
        offset = min(visit.state.offset, max(0, len(table) - 1) // ROWS * ROWS)
        rows = table[offset : offset + ROWS].to_dict("records")
        choices = {"facets": FACETS, "verdicts": VERDICTS, "types": PAIR_TYPES}
        notes = visit.notes.of(visit.state.dataset)
        paging = {"rows": rows, "total": len(table), "offset": offset, "page": ROWS}
        regions |= {
            "scores": visit.render("scores.html", overview=overview, meteor=meteor),
            "charts": visit.render("charts.html", overview=overview),
            "maps": visit.render(
                "map_tests.html", study=study, jobs=study.diagnoses(), tests=MAP_TESTS, limit=DIAGNOSED
            ),
            "table": visit.render("table.html", overview=overview, notes=notes, **paging, **choices),
            "takeaway": visit.render("takeaway.html", overview=overview),
        }
    return regions


def narrow(visit: Visit, arguments: Arguments) -> None:
    """Change some filters and keep the others. The Compare page moves to the first pair of the selection."""
    filters = {key: value for key, value in arguments.items() if key in NO_FILTER}
    visit.change(FRESH_PAIR, {"offset": 0}, filters, pair="")


def select(visit: Visit, arguments: Arguments) -> None:
    narrow(visit, {**NO_FILTER, **arguments})


def run_systems(visit: Visit, _: Arguments) -> None:
    Study(visit).start_runs()


def cancel(visit: Visit, _: Arguments) -> None:
    visit.workspace.jobs.cancel(visit.owner)


def test_maps(visit: Visit, _: Arguments) -> None:
    Study(visit).diagnoses(start=True)


def add_meteor(visit: Visit, _: Arguments) -> None:
    if not java.has_java():
        raise CortexError(f"METEOR {java.INSTALL}.")
    if overview := Study(visit).overview:
        visit.workspace.jobs.start(
            ("meteor", overview), "Computing METEOR", at_once(lambda: overview.add_metric("METEOR"))
        )


COMMANDS: dict[str, Command] = {
    "narrow": narrow,
    "select": select,
    "run": run_systems,
    "cancel": cancel,
    "test_maps": test_maps,
    "meteor": add_meteor,
}
