"""What a visitor can leave with: figures, reports, scores and notes."""

from __future__ import annotations

from cortex.errors import CortexError
from cortex.export.pair_view import PairView
from cortex.export.report import report_html, telling_pairs
from cortex.export.tables import format_scores
from cortex.wording import counted
from webapp.pages.compare import pair_view
from webapp.state import FRESH_PAIR
from webapp.study import Study
from webapp.uploads import uploaded
from webapp.visit import Arguments, Command, Visit


def toggle_chosen(visit: Visit, arguments: Arguments) -> None:
    pair, chosen = visit.dataset.find(arguments.get("pair")).id, visit.state.chosen
    visit.change(chosen=[other for other in chosen if other != pair] if pair in chosen else [*chosen, pair])


def export_figure(visit: Visit, arguments: Arguments) -> None:
    """Of the chosen pairs, or else of the one on screen."""
    from cortex.export.figure import draw_figure

    if not visit.state.chosen and visit.state.page != "compare":
        raise CortexError("Choose pairs for the figure first, with the ☆ in the table.")
    views = _views(visit, visit.state.chosen) or [pair_view(visit, visit.dataset.find(visit.state.pair))]
    kind = str(arguments.get("format"))
    visit.offer(f"cortex-figure.{kind}", draw_figure(views, kind, bool(arguments.get("maps"))))


def export_report(visit: Visit, _: Arguments) -> None:
    results = Study(visit).finished().results
    views = _views(visit, visit.state.chosen or [pair.id for pair in telling_pairs(results)])
    visit.offer("cortex-report.html", report_html(results, views).encode())


def export_scores(visit: Visit, arguments: Arguments) -> None:
    overview, latex = Study(visit).finished(), arguments.get("format") == "latex"
    text = format_scores(overview.scores, overview.metrics, "latex" if latex else "csv")
    visit.offer(f"cortex-scores.{'tex' if latex else 'csv'}", text.encode())


def export_notes(visit: Visit, _: Arguments) -> None:
    visit.offer("cortex-notes.csv", visit.notes.export_csv().encode("utf-8-sig"))  # the mark tells Excel the encoding


def import_notes(visit: Visit, arguments: Arguments) -> None:
    count = sum(
        visit.notes.import_csv(uploaded(path), visit.state.dataset, visit.dataset.index)
        for path in arguments.get("paths", ())
    )
    visit.message = f"Imported {counted(count, 'note')}."


def _views(visit: Visit, pair_ids: list[str]) -> list[PairView]:
    plain = Visit(visit.workspace, visit.state.with_(FRESH_PAIR), visit.token)
    return [pair_view(plain, visit.dataset.find(pair_id)) for pair_id in pair_ids]


COMMANDS: dict[str, Command] = {
    "choose": toggle_chosen,
    "figure": export_figure,
    "report": export_report,
    "scores": export_scores,
    "export_notes": export_notes,
    "import_notes": import_notes,
}
