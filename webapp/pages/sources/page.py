"""The Models and data page: what is loaded, and ways to load more."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cortex.errors import CortexError
from cortex.plurals import counted
from cortex.systems.names import role_of
from webapp.catalog.catalog import MAX_SYSTEMS
from webapp.catalog.prediction_files import OwnFile
from webapp.catalog.remembered import Addition
from webapp.frame.chosen import use_dataset
from webapp.frame.request import PageRequest
from webapp.framework.page import Page, Regions
from webapp.jobs.tasks import BackgroundTask
from webapp.pages.sources.uploaded_files import FILE_COMMANDS, warn_if_unsaved


class Listed(NamedTuple):
    kind: str
    name: str
    about: str
    lines: list[str]
    removable: bool
    task: BackgroundTask | None = None
    retry: bool = False


def answers(request: PageRequest) -> Regions:
    catalog = request.catalog
    try:
        orphan_notes, notes_problem = request.notes.elsewhere(catalog.datasets.values()), ""
    except CortexError as error:
        orphan_notes, notes_problem = [], str(error)
    index = request.dataset.index
    loose = {filed.dataset for filed in orphan_notes if filed.by_name_only and index.find(filed.key.pair)}
    files = request.files
    loaded = {
        "datasets": [_listed_dataset(request, name) for name in catalog.datasets],
        "systems": [_listed_system(request, name) for name in catalog.systems]
        + [_listed_file(request, name, in_use=True) for name in files],
        "other_files": [_listed_file(request, name, in_use=False) for name in request.all_files if name not in files],
        "lost": catalog.lost,
        "unsaved": catalog.unsaved,
        "orphan_notes": orphan_notes,
        "loose_names": sorted(loose),
        "notes_problem": notes_problem,
    }
    return {"loaded": loaded, "loaders": {}}


def _listed_dataset(request: PageRequest, name: str) -> Listed:
    dataset = request.catalog.datasets[name]
    about = f"{dataset.layout} layout · {counted(len(dataset.pairs), 'pair')}"
    return Listed("dataset", name, about, dataset.report(), _was_added(request, "dataset", name))


def _listed_system(request: PageRequest, name: str) -> Listed:
    offered = request.catalog.systems[name]
    request.reply.waiting |= offered.loading
    loaded = offered.task.result if offered.task else None
    about = role_of(name, loaded.info if loaded else None)
    return Listed("system", name, about, [], _was_added(request, "system", name), offered.task, offered.can_retry)


def _listed_file(request: PageRequest, name: str, in_use: bool) -> Listed:
    removable = isinstance(request.all_files[name], OwnFile)
    if not in_use:
        return Listed("file", name, "a prediction file of another dataset", [], removable)
    try:
        lines = request.matched(name).report(request.dataset)
    except CortexError as error:
        lines = [str(error)]
    return Listed("file", name, "prediction file", lines, removable)


def _was_added(request: PageRequest, kind: str, name: str) -> bool:
    return not request.policy.hosted and (kind, name) in request.catalog.added


def load_dataset(request: PageRequest, location: str) -> None:
    request.require_trust()
    name = request.catalog.add_dataset(_typed(location))
    use_dataset(request, name)
    request.reply.message = f"Opened {name}: {counted(len(request.dataset.pairs), 'pair')}."
    warn_if_unsaved(request)


def load_system(
    request: PageRequest,
    spec: str,
    rte: str = "",
    vocab: str = "",
    features: str = "",
    prompt: str = "",
    detail: Literal["", "low", "medium", "full"] = "",
) -> None:
    request.require_trust()
    catalog = request.catalog
    typed = {"rte": rte, "vocab": vocab, "features": features, "prompt": prompt, "detail": detail}
    given: dict[str, Any] = {option: value.strip() for option, value in typed.items() if value.strip()}
    name = catalog.add_system(_typed(spec), replace(catalog.options, **given))
    failed = {other for other, offered in catalog.systems.items() if offered.failed and other != name}
    systems = list(dict.fromkeys(other for other in [*request.chosen.systems, name] if other not in failed))
    if len(systems) <= MAX_SYSTEMS:
        request.change(systems=systems)
    else:
        request.reply.message = f"Added {name}. Untick another system to choose it."
    warn_if_unsaved(request)


def remove(request: PageRequest, kind: Literal["dataset", "system"], name: str) -> None:
    request.require_trust()
    entry = request.catalog.remove(kind, name)
    if kind == "system" and name not in request.catalog.systems:
        request.change(systems=[other for other in request.chosen.systems if other != name])
    elif name == request.chosen.dataset and name not in request.catalog.datasets:
        request.change(dataset="", split="")
    request.offer_undo(f"Removed {name}.", restore, kind=kind, name=entry.name, details=entry.details)


def restore(request: PageRequest, kind: Literal["dataset", "system"], name: str, details: dict[str, Any]) -> None:
    request.require_trust()
    request.catalog.restore(Addition(kind, name, details))


def _typed(text: str) -> str:
    bare = text.strip().strip("\"'")
    if not bare:
        raise CortexError("Type a path or a name first.")
    return bare


SOURCES = Page(
    name="sources",
    title="Models and data",
    folder=Path(__file__).parent,
    commands=[load_dataset, load_system, remove, restore, *FILE_COMMANDS],
    answers=answers,
)
