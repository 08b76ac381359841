"""The Models and data page: what is loaded, and ways to load more."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from cortex.errors import CortexError
from cortex.plurals import counted
from webapp.catalog.catalog import MAX_SYSTEMS
from webapp.catalog.prediction_files import OwnFile
from webapp.catalog.remembered import Addition
from webapp.frame.chosen import use_dataset
from webapp.frame.request import PageRequest
from webapp.framework.page import Page, Regions
from webapp.pages.sources.uploaded_files import FILE_COMMANDS, warn_if_unsaved


def answers(request: PageRequest) -> Regions:
    catalog = request.catalog
    try:
        orphan_notes, notes_problem = request.notes.elsewhere(catalog.datasets.values()), ""
    except CortexError as error:
        orphan_notes, notes_problem = [], str(error)
    index = request.dataset.index
    loose = {filed.dataset for filed in orphan_notes if filed.by_name_only and index.find(filed.key.pair)}
    request.reply.waiting |= any(offered.loading for offered in catalog.systems.values())
    loaded = {
        "catalog": catalog,
        "files": {name: _report(request, name) for name in request.files},
        "other_files": [name for name in request.all_files if name not in request.files],
        "uploads": [name for name, file in request.all_files.items() if isinstance(file, OwnFile)],
        "orphan_notes": orphan_notes,
        "loose_names": sorted(loose),
        "notes_problem": notes_problem,
    }
    return {"loaded": loaded, "loaders": {}}


def _report(request: PageRequest, file: str) -> list[str]:
    try:
        return request.matched(file).report(request.dataset)
    except CortexError as error:
        return [str(error)]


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
