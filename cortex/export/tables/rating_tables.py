"""The results of a blind comparison, as tables and one sentence. The app and `cortex ratings` show the same."""

from __future__ import annotations

from collections.abc import Sequence

from cortex.annotations.ratings.files import TIE
from cortex.annotations.ratings.statistics import RatingSummary
from cortex.export.tables.table import Cell, Table
from cortex.plurals import counted, decimal
from cortex.systems.names import system_title

SMALLEST_P = 0.001


def conclusion(summary: RatingSummary) -> str:
    pairs_won, p = summary.sign_test
    if p is None:
        return "Raters prefer neither system on any pair."
    ahead, behind = sorted(summary.systems, key=lambda system: -pairs_won[system])
    test = f"p < {SMALLEST_P}" if p < SMALLEST_P else f"p = {p:.3f}"
    lead = f"Raters prefer {system_title(ahead)}" if summary.winner else "No clear preference"
    return (
        f"{lead}: {counted(pairs_won[ahead], 'pair')} for {system_title(ahead)}, against {pairs_won[behind]:,} for "
        f"{system_title(behind)} (sign test, {test})."
    )


def rating_tables(summary: RatingSummary, notes: Sequence[str] = ()) -> list[Table]:
    """`notes` go under the table of wins."""
    return [_wins(summary, notes), _agreement(summary)] if summary.agreement else [_wins(summary, notes)]


def _wins(summary: RatingSummary, notes: Sequence[str]) -> Table:
    pairs_won = summary.sign_test.pairs_won
    pairs_won = pairs_won | {TIE: summary.pairs - sum(pairs_won.values())}
    lines: list[list[object]] = [["Preferred", "Ratings", "% of ratings", "Pairs won"]]
    for outcome, count in summary.wins.items():
        share = Cell(summary.shares[outcome], summary.intervals[outcome], bold=outcome == summary.winner)
        lines.append(["Tie" if outcome == TIE else system_title(outcome), count, share, pairs_won[outcome]])
    sizes = counted(summary.ratings, "rating"), counted(summary.pairs, "pair"), counted(summary.raters, "rater")
    own_notes = [
        conclusion(summary),
        "A system wins a pair if more raters chose it than the other.",
        _alpha_note(summary.alpha),
        "Intervals (95%) count pairs, and not ratings.",
    ]
    if summary.first_chosen is not None:
        own_notes.append(f"The caption shown first got {summary.first_chosen:.0f}% of the choices that were no tie.")
    return Table.of("Blind comparison: {} of {} by {}.".format(*sizes), lines, [*own_notes, *notes])


def _alpha_note(alpha: float | None) -> str:
    if alpha is None:
        return "Krippendorff's alpha is n/a: it needs pairs with two raters, and more than one kind of answer."
    return f"Agreement between raters (Krippendorff's alpha) is {decimal(alpha, places=2)}; 1 is full, 0 is chance."


def _agreement(summary: RatingSummary) -> Table:
    lines: list[list[object]] = [["Measure", "Pairs", "Same choice", "% same"]]
    for measure, (pairs, agreed) in summary.agreement.items():
        lines.append([measure, pairs, agreed, 100 * agreed / pairs if pairs else None])
    note = (
        "Only pairs count on which the raters and the measure both prefer a system, so chance is 50%. "
        "The verdict prefers a correct caption to a wrong one."
    )
    return Table.of("Agreement of each measure with the raters.", lines, [note])
