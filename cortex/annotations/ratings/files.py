"""People's choices between two systems' captions, and the CSV file that holds them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cortex.data.readers.spreadsheets import format_csv, parse_table
from cortex.data.text import read_text
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import VERDICTS
from cortex.evaluation.metrics.per_pair import METRICS
from cortex.plurals import counted, some

TIE = "tie"
SIDES = ("first", "second")
CHOICES = (*SIDES, TIE)
COLUMNS = ("pair", "rater", "first", "second", "choice")


class Entry(NamedTuple):
    """One system's caption for a pair, with what the judge and the metrics made of it."""

    system: str
    caption: str = ""
    verdict: str = ""
    scores: Mapping[str, float] = {}  # by metric


class Rating(NamedTuple):
    pair: str
    rater: str
    first: Entry  # in the order shown
    second: Entry
    choice: str

    @property
    def winner(self) -> str:
        """A system, or TIE."""
        return {"first": self.first.system, "second": self.second.system, TIE: TIE}[self.choice]


def ratings_csv(ratings: Sequence[Rating]) -> str:
    """The columns after `choice` let `cortex ratings` compare the raters with the verdicts and the metrics."""
    metrics = [metric for metric in METRICS.values() if any(metric in rating.first.scores for rating in ratings)]
    header = [*COLUMNS, *(f"{side}_{name}" for name in ("caption", "verdict", *metrics) for side in SIDES)]
    rows: list[Sequence[object]] = [header]
    for pair, rater, first, second, choice in ratings:
        scores = [entry.scores.get(metric, "") for metric in metrics for entry in (first, second)]
        texts = [first.caption, second.caption, first.verdict, second.verdict]
        rows.append([pair, rater, first.system, second.system, choice, *texts, *scores])
    return format_csv(rows)


def read_ratings(path: str | Path) -> tuple[list[Rating], list[str]]:
    """The ratings of a file that compares two systems, and warnings."""
    records = parse_table(path, read_text(path), lambda cells, _: set(COLUMNS) <= set(map(str.casefold, cells)))
    if records is None:
        raise CortexError(f"{path}: has no header that names the columns {', '.join(COLUMNS)}.")
    ratings: dict[tuple[str, str], Rating] = {}
    repeated = unrated = 0
    for number, record in enumerate(records, 1):
        cells = {column.casefold(): value for column, value in record.items()}
        if not cells["choice"]:
            unrated += 1
            continue
        rating = _rating(cells, f"{path}: rating {number}")
        earlier = ratings.setdefault((rating.pair, rating.rater), rating)
        if earlier is not rating:
            repeated += 1
            if earlier.winner != rating.winner or _systems([earlier]) != _systems([rating]):
                who = f"{rating.rater[:40]} rated pair {rating.pair[:60]}"
                raise CortexError(f"{path}: rating {number}: {who} before, in another way. Keep one of the two.")
    if not ratings:
        raise CortexError(f"{path}: has no ratings.")
    systems = _systems(list(ratings.values()))
    if len(systems) > 2:
        raise CortexError(f"{path}: names {len(systems)} systems ({some(systems, 5)}). One file compares two.")
    warnings = []
    if unrated:
        warnings.append(f"{path}: {counted(unrated, 'row has', 'rows have')} no choice, and are left out.")
    if repeated:
        warnings.append(f"{path}: {counted(repeated, 'row repeats', 'rows repeat')} a rating, which counts once.")
    return list(ratings.values()), warnings


def _systems(ratings: Sequence[Rating]) -> list[str]:
    return sorted({entry.system for rating in ratings for entry in (rating.first, rating.second)})


def _rating(cells: Mapping[str, str], where: str) -> Rating:
    for column in COLUMNS:
        if not cells[column]:
            raise CortexError(f"{where}: its {column} is empty.")
    choice = cells["choice"].casefold()
    if choice not in CHOICES:
        raise CortexError(f'{where}: the choice "{cells["choice"][:40]}" is not first, second or tie.')
    if cells["first"] == cells["second"]:
        raise CortexError(f"{where}: compares {cells['first'][:40]} with itself.")
    if TIE in (cells["first"], cells["second"]):
        raise CortexError(f'{where}: a system is named "{TIE}", which also names a choice. Rename it.')
    first, second = (_entry(cells, side, where) for side in SIDES)
    return Rating(cells["pair"], cells["rater"], first, second, choice)


def _entry(cells: Mapping[str, str], side: str, where: str) -> Entry:
    verdict = cells.get(f"{side}_verdict", "")
    if verdict and verdict not in VERDICTS:
        raise CortexError(f'{where}: "{verdict[:40]}" is not a verdict.')
    scores = {}
    for metric in METRICS.values():
        text = cells.get(f"{side}_{metric}".casefold())
        if text:
            scores[metric] = _number(text, f"{where}: its {side}_{metric}")
    return Entry(cells[side], cells.get(f"{side}_caption", ""), verdict, scores)


def _number(text: str, what: str) -> float:
    try:
        number = float(text.replace(",", "."))  # a spreadsheet may save a decimal comma
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise CortexError(f'{what}, "{text[:40]}", is not a number.')
    return number
