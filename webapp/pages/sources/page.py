"""The Models and data page: what is loaded, and ways to load more."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cortex.data.identity import PairKey
from cortex.errors import CortexError
from cortex.export.html.viewer import BUNDLED_ROLES, label_of
from cortex.extras.spotter.namer import GIGABYTES
from cortex.plurals import counted
from webapp.catalog.catalog import MAX_SYSTEMS
from webapp.catalog.prediction_files import KeptFile, OwnFile, location_of, require_fit
from webapp.frame.chosen import use_dataset, useful_systems
from webapp.frame.request import PageRequest
from webapp.framework.page import Page, Regions
from webapp.hosting.uploads import uploaded
from webapp.jobs.tasks import BackgroundTask

HALVES = ("sc_results.json", "nsc_results.json")  # one system's captions, as the DUDA family writes them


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
        strays, notes_problem = request.notes.elsewhere(catalog.datasets.values()), ""
    except CortexError as error:
        strays, notes_problem = [], str(error)
    loose = {filed.dataset for filed in strays if filed.by_name_only and request.dataset.index.find(filed.key.pair)}
    files = request.files
    loaded = {
        "datasets": [_listed_dataset(request, name) for name in catalog.datasets],
        "systems": [_listed_system(request, name) for name in catalog.systems]
        + [_listed_file(request, name, in_use=True) for name in files],
        "other_files": [_listed_file(request, name, in_use=False) for name in request.all_files if name not in files],
        "lost": catalog.lost,
        "unsaved": catalog.unsaved,
        "strays": strays,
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
    if offered.kind == "spotter":
        about = f"ours, for photos; its first use downloads {GIGABYTES} GB"
    elif offered.task and offered.task.result:
        about = label_of(name, offered.task.result.info)
    else:
        about = BUNDLED_ROLES.get(name, "")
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
    _warn_if_unsaved(request)


def load_system(
    request: PageRequest, spec: str, rte: str = "", vocab: str = "", features: str = "", prompt: str = ""
) -> None:
    request.require_trust()
    catalog = request.catalog
    typed = {"rte": rte, "vocab": vocab, "features": features, "prompt": prompt}
    given: dict[str, Any] = {option: value.strip() for option, value in typed.items() if value.strip()}
    name = catalog.add_system(_typed(spec), replace(catalog.options, **given))
    failed = {other for other, offered in catalog.systems.items() if offered.failed and other != name}
    systems = list(dict.fromkeys(other for other in [*request.chosen.systems, name] if other not in failed))
    if len(systems) <= MAX_SYSTEMS:
        request.change(systems=systems)
    else:
        request.reply.message = f"Added {name}. Untick another system to choose it."
    _warn_if_unsaved(request)


def load_predictions(request: PageRequest, paths: list[str], id_field: str = "", caption_field: str = "") -> None:
    """A bad file costs only itself."""
    halves = [path for name in HALVES for path in paths if Path(path).name == name]
    if tuple(Path(path).name for path in halves) == HALVES:
        groups = [halves, *([path] for path in paths if path not in halves)]
    else:
        groups = [[path] for path in paths]
    for group in groups:
        try:
            _add_file(request, group, id_field.strip(), caption_field.strip())
        except CortexError as error:
            request.reply.problems.append(str(error))
    _warn_if_unsaved(request)


def remove(request: PageRequest, kind: Literal["dataset", "system", "file"], name: str) -> None:
    chosen = request.chosen
    own = next((file for file in request.own_files if kind == "file" and file.name == name), None)
    if own:
        request.change(files=[file for file in request.own_files if file != own])
        used = {path for file in request.own_files for path in file.paths}
        request.release_uploads(set(own.paths) - used)
    else:
        request.require_trust()
        request.catalog.remove(kind, name)
    if kind != "dataset" and name not in (*request.catalog.systems, *request.all_files):
        request.change(systems=[other for other in chosen.systems if other != name])
    elif name == chosen.dataset and name not in request.catalog.datasets:
        request.change(dataset="", split="")


def _add_file(request: PageRequest, paths: list[str], id_field: str, caption_field: str) -> None:
    dataset, uploads = request.dataset, list(map(uploaded, paths))
    name = _uploaded_before(request, uploads)
    if name is None:
        name = request.catalog.free_name(uploads[0].stem if len(uploads) == 1 else "results", request.all_files)
    file = OwnFile(paths=paths, name=name, key=PairKey("", "", ""), id_field=id_field, caption_field=caption_field)
    matched = request.workspace.matched(file, dataset)
    require_fit(matched, dataset, "Choose its dataset first.")
    first_pair = dataset.by_id[next(iter(matched.captions))]
    file = file.model_copy(update={"key": PairKey.of(dataset, first_pair), "location": location_of(dataset)})

    others = [other for other in request.own_files if other.name != name]
    if request.catalog.remembered:
        request.catalog.add_file(KeptFile.copy_of(file))
        request.change(files=others)
    else:
        request.change(files=[*others, file])
    chosen = list(dict.fromkeys([name, *useful_systems(request)]))
    request.change(systems=chosen if len(chosen) <= MAX_SYSTEMS else request.chosen.systems, split="")
    request.reply.message = " ".join([request.reply.message, *matched.report(dataset)]).strip()


def _uploaded_before(request: PageRequest, uploads: list[Path]) -> str | None:
    """The name of this dataset's file with the same content: a file's folder is named by a hash of that."""
    wanted = [path.parts[-2:] for path in uploads]
    for name, file in request.files.items():
        if isinstance(file, OwnFile) and [path.parts[-2:] for path in file.on_disk()] == wanted:
            return name
    return None


def _warn_if_unsaved(request: PageRequest) -> None:
    if request.catalog.unsaved:
        request.reply.problems.append(f"The app will not remember this after a restart. {request.catalog.unsaved}")


def _typed(text: str) -> str:
    bare = text.strip().strip("\"'")
    if not bare:
        raise CortexError("Type a path or a name first.")
    return bare


SOURCES = Page(
    name="sources",
    title="Models and data",
    folder=Path(__file__).parent,
    commands=[load_dataset, load_system, load_predictions, remove],
    answers=answers,
)
