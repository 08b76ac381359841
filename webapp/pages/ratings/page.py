"""The Blind comparison page, where a visitor sets up a comparison and reads its results. Raters get webapp/rater/."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from cortex.annotations.overrides import OverrideStore
from cortex.annotations.ratings.files import Rating, ratings_csv
from cortex.annotations.ratings.statistics import summarize
from cortex.annotations.ratings.store import UNDO_DAYS, StudyStore
from cortex.annotations.ratings.studies import MAX_PAIRS, Study, with_overrides
from cortex.errors import CortexError
from cortex.export.tables.rating_tables import rating_tables
from cortex.export.tables.table import Table, format_tables
from cortex.plurals import counted
from cortex.systems.names import system_title
from webapp.frame.request import PageRequest
from webapp.framework.page import Page, Regions
from webapp.jobs.split_runs import SplitRuns
from webapp.rater.routes import ROUTE


class ShownStudy(NamedTuple):
    study: Study
    address: str  # relative to the app's
    progress: dict[str, int]  # ratings, by rater
    tables: list[Table]
    without_images: list[str]  # pairs that raters cannot be shown


def answers(request: PageRequest) -> Regions:
    runs = SplitRuns(request)
    try:
        studies = [_shown(request, study) for study in StudyStore().of_owner(request.owner)]
        deleted, problem = StudyStore().deleted_by(request.owner), ""
    except CortexError as error:
        studies, deleted, problem = [], [], str(error)
    values = {
        "runs": runs,
        "max_pairs": MAX_PAIRS,
        "studies": studies,
        "deleted": deleted,
        "undo_days": UNDO_DAYS,
        "shared_start": request.workspace.gate.policy.shared,
        "problem": problem,
    }
    return {"ratings": values}


def start_study(
    request: PageRequest, one: str, other: str, pairs: int, seed: int, among: Literal["all", "differing"] = "all"
) -> None:
    ready = {captions.name: captions for captions in SplitRuns(request).ready}
    for name in (one, other):
        if name not in ready:
            raise CortexError(f"{system_title(name[:80])} has no captions for this split yet.")
    systems = [ready[one], ready[other]]
    study = Study.sampled(request.dataset, request.chosen.split, systems, pairs, seed, among == "differing")
    if StudyStore().add(request.owner, study) is not study:
        request.reply.message = "You have this comparison already, and nobody has rated it yet. Use its link."
        return
    found = len(study.items)
    shortfall = f" Only {counted(found, 'pair')} could be chosen." if found < pairs else ""
    request.reply.message = f"The link for raters is ready.{shortfall}"


def export_study(request: PageRequest, key: str, format: Literal["csv", "latex"]) -> None:
    study = next((study for study in StudyStore().of_owner(request.owner) if study.key == key), None)
    if study is None:
        raise CortexError("You have no such comparison.")
    ratings = _ratings(request, study)
    if not ratings:
        raise CortexError("Nobody has rated yet.")
    if format == "csv":
        request.offer("ratings.csv", ratings_csv(ratings))
    else:
        request.offer("ratings.tex", format_tables(_tables(study, ratings), "latex", intervals=True).encode())


def delete_study(request: PageRequest, key: str) -> None:
    StudyStore().set_deleted(request.owner, key, True)
    request.offer_undo("Deleted the comparison and its ratings.", restore_study, key=key)


def restore_study(request: PageRequest, key: str) -> None:
    StudyStore().set_deleted(request.owner, key, False)


def _shown(request: PageRequest, study: Study) -> ShownStudy:
    ratings = _ratings(request, study)
    progress = dict(sorted(Counter(rating.rater for rating in ratings).items()))
    datasets = request.workspace.catalog.datasets.values()
    without_images = [item.pair.pair for item in study.items if item.find(datasets) is None]
    tables = _tables(study, ratings) if ratings else []
    return ShownStudy(study, f"{ROUTE}/{study.key}", progress, tables, without_images)


def _ratings(request: PageRequest, study: Study) -> list[Rating]:
    """With the visitor's own verdicts."""
    ratings = StudyStore().ratings(study)
    dataset = next(filter(study.items[0].pair.is_in, request.catalog.datasets.values()), study.stored_dataset)
    try:
        return with_overrides(ratings, OverrideStore(request.owner).on(dataset))
    except CortexError as error:  # a damaged file of verdicts must not keep the ratings from being exported
        request.reply.problems.append(f"Your own verdicts are not counted. {error}")
        return ratings


def _tables(study: Study, ratings: list[Rating]) -> list[Table]:
    among = "the pairs whose two captions differ" if study.only_differing else "all pairs"
    sample = f"The sample was drawn with seed {study.seed} from {among} of {study.dataset} ({study.split})."
    wins, *agreement = rating_tables(summarize(ratings), [sample])
    return [wins, *(replace(table, notes=[*table.notes, study.judge]) for table in agreement)]


RATINGS = Page(
    name="ratings",
    title="Blind comparison",
    folder=Path(__file__).parent,
    commands=[start_study, export_study, delete_study, restore_study],
    answers=answers,
)
