"""People's choices between two systems' captions, and the CSV file that holds them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cortex.data.readers.fields import plain_name
from cortex.data.readers.spreadsheets import format_csv, read_spreadsheet
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import VERDICTS
from cortex.evaluation.metrics.registry import METRICS
from cortex.plurals import counted, some

TIE = "tie"
SIDES = ("first", "second")
CHOICES = (*SIDES, TIE)
COLUMNS = ("pair", "rater", "first", "second", "choice")
MTURK_AFFIX = re.compile(r"^(input|answer)\.|\.label$", re.IGNORECASE)  # around the name of a task's own field
MTURK_RATER = "workerid"


class RatedCaption(NamedTuple):
    """One system's caption for a pair, with what the judge and the metrics made of it."""

    system: str
    caption: str = ""
    verdict: str = ""
    scores: Mapping[str, float] = {}  # by metric


class Rating(NamedTuple):
    pair: str
    rater: str
    first: RatedCaption  # in the order shown
    second: RatedCaption
    choice: str

    @property
    def winner(self) -> str:
        """A system, or TIE."""
        return {"first": self.first.system, "second": self.second.system, TIE: TIE}[self.choice]


def ratings_csv(ratings: Sequence[Rating]) -> bytes:
    """The columns after `choice` let `cortex ratings` compare the raters with the verdicts and the metrics."""
    metrics = [metric for metric in METRICS if any(metric in rating.first.scores for rating in ratings)]
    header = [*COLUMNS, *(f"{side}_{name}" for name in ("caption", "verdict", *metrics) for side in SIDES)]
    rows: list[Sequence[object]] = [header]
    for pair, rater, first, second, choice in ratings:
        scores = [entry.scores.get(metric, "") for metric in metrics for entry in (first, second)]
        texts = [first.caption, second.caption, first.verdict, second.verdict]
        rows.append([pair, rater, first.system, second.system, choice, *texts, *scores])
    return format_csv(rows).encode("utf-8-sig", errors="replace")  # Excel knows UTF-8 by its mark


def rater_key(name: str) -> str:
    """Neither spaces nor capitals make a new rater."""
    return " ".join(name.lower().split())


def read_ratings(path: str | Path) -> tuple[list[Rating], list[str]]:
    """The ratings of a file that compares two systems, and warnings."""
    table = read_spreadsheet(Path(path), lambda header, _: set(COLUMNS) <= _named(dict.fromkeys(header, "")).keys())
    if table is None:
        raise CortexError(f"{path}: has no header that names the columns {', '.join(COLUMNS)}.")
    ratings: dict[tuple[str, str], Rating] = {}
    repeated = unrated = 0
    for number, record in enumerate(table.rows, 1):
        cells = _named(record)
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
    warnings = [f"{path}: {note}." for note in table.notes]
    if unrated:
        warnings.append(f"{path}: {counted(unrated, 'row has', 'rows have')} no choice, and are left out.")
    if repeated:
        warnings.append(f"{path}: {counted(repeated, 'row repeats', 'rows repeat')} a rating, which counts once.")
    return list(ratings.values()), warnings


def _named(record: Mapping[str, str]) -> dict[str, str]:
    """Under plain names: `first CIDEr` and `Input.first_cider` are both `firstcider`."""
    cells = {plain_name(MTURK_AFFIX.sub("", column)): value for column, value in record.items()}
    return {"rater": cells[MTURK_RATER]} | cells if MTURK_RATER in cells else cells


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
    return Rating(cells["pair"], rater_key(cells["rater"]), first, second, choice)


def _entry(cells: Mapping[str, str], side: str, where: str) -> RatedCaption:
    def cell(name: str) -> str:
        return cells.get(plain_name(side + name)) or cells.get(plain_name(name + side), "")

    verdict = "_".join(cell("verdict").lower().split())
    if verdict and verdict not in VERDICTS:
        raise CortexError(f'{where}: "{verdict[:40]}" is not a verdict.')
    scores = {}
    for metric in METRICS:
        if text := cell(metric):
            scores[metric] = _number(text, f"{where}: its {side}_{metric}")
    return RatedCaption(cells[side], cell("caption"), verdict, scores)


def _number(text: str, what: str) -> float:
    try:
        number = float(text.replace(",", "."))  # a spreadsheet may save a decimal comma
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise CortexError(f'{what}, "{text[:40]}", is not a number.')
    return number
