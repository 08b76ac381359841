"""Uploading, renaming and removing prediction files. The catalog lists the owner's, and a visitor's browser theirs."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from cortex.data.identity import PairKey
from cortex.data.predictions.files import PredictionFile
from cortex.errors import CortexError
from webapp.catalog.catalog import MAX_SYSTEMS
from webapp.catalog.prediction_files import OwnFile, location_of
from webapp.frame.chosen import useful_systems
from webapp.frame.request import PageRequest

HALVES = ("sc_results.json", "nsc_results.json")  # one system's captions, as the DUDA family writes them
MAX_NAME = 60  # characters
MAX_IN_ONE_FILE = 24  # systems


def load_predictions(request: PageRequest, paths: list[str], id_field: str = "", caption_field: str = "") -> None:
    """A bad file costs only itself."""
    halves = [path for name in HALVES for path in paths if Path(path).name == name]
    if tuple(Path(path).name for path in halves) == HALVES:
        groups = [halves, *([path] for path in paths if path not in halves)]
    else:
        groups = [[path] for path in paths]
    columns = {"id_field": id_field.strip(), "caption_field": caption_field.strip()}
    for group in groups:
        upload = OwnFile(paths=group, name="", key=PairKey("", "", ""), **columns)
        try:
            systems = upload.read()
            if len(systems) > MAX_IN_ONE_FILE:
                raise CortexError(f"{upload.path.name}: has {len(systems)} systems; the limit is {MAX_IN_ONE_FILE}.")
            for system in reversed(systems):  # each is put first
                _choose(request, _open_already(request, system) or _add(request, upload, system))
        except CortexError as error:
            request.reply.problems.append(str(error))
    warn_if_unsaved(request)


def rename_file(request: PageRequest, name: str, new_name: str) -> None:
    file, new_name = request.all_files.get(name), " ".join(new_name.split())
    if not isinstance(file, OwnFile):
        raise CortexError(f"You have no uploaded file called {name[:MAX_NAME]}.")
    if not 0 < len(new_name) <= MAX_NAME or not new_name.isprintable():
        raise CortexError(f"Type a name of 1 to {MAX_NAME} characters.")
    if request.catalog.free_name(new_name, request.all_files, but=name) != new_name:
        raise CortexError(f"Another system is called {new_name}.")
    if file in request.own_files:
        renamed = file.model_copy(update={"name": new_name})
        request.change(files=[renamed if other == file else other for other in request.own_files])
    else:
        request.catalog.rename_file(name, new_name)
    request.change(systems=[new_name if other == name else other for other in request.chosen.systems])
    request.offer_undo(f"Renamed {name} to {new_name}.", rename_file, name=new_name, new_name=name)


def remove_file(request: PageRequest, name: str) -> None:
    if file := next((file for file in request.own_files if file.name == name), None):
        request.change(files=[other for other in request.own_files if other != file])
    elif request.policy.shared:
        raise CortexError(f"You have no uploaded file called {name[:MAX_NAME]}.")
    else:
        entry = request.catalog.remove("file", name)
        file = OwnFile(name=entry.name, **entry.details)
    if name not in (*request.all_files, *request.catalog.systems):
        request.change(systems=[other for other in request.chosen.systems if other != name])
    request.offer_undo(f"Removed {name}.", restore_file, file=file)


def restore_file(request: PageRequest, file: OwnFile) -> None:
    file.on_disk()  # says so if it has expired
    if file not in request.all_files.values():
        _store(request, file.model_copy(update={"name": request.catalog.free_name(file.name, request.all_files)}))


def warn_if_unsaved(request: PageRequest) -> None:
    if request.catalog.unsaved:
        request.reply.problems.append(f"The app will not remember this after a restart. {request.catalog.unsaved}")


def _open_already(request: PageRequest, system: PredictionFile) -> str | None:
    """The name of this dataset's file with the same name and content, read from the same columns."""
    for name, file in request.files.items():
        with suppress(CortexError):
            if file.path.name == system.path.name and request.matched(name).digest == system.digest:
                return name
    return None


def _add(request: PageRequest, upload: OwnFile, system: PredictionFile) -> str:
    name = system.system or (upload.path.stem if len(upload.paths) == 1 else "results")
    if name in request.all_files and upload.caption_field:
        name = f"{name} ({upload.caption_field})"
    name = request.catalog.free_name(name[:MAX_NAME], request.all_files)
    file, dataset = upload.model_copy(update={"name": name, "system": system.system}), request.dataset
    first_pair = dataset.by_id[next(iter(request.workspace.matched(file, dataset).captions))]
    _store(request, file.model_copy(update={"key": PairKey.of(dataset, first_pair), "location": location_of(dataset)}))
    return name


def _store(request: PageRequest, file: OwnFile) -> None:
    if request.policy.shared:
        request.change(files=[*request.own_files, file])
    else:
        request.catalog.add_file(file)


def _choose(request: PageRequest, name: str) -> None:
    chosen = list(dict.fromkeys([name, *useful_systems(request)]))
    request.change(systems=chosen if len(chosen) <= MAX_SYSTEMS else request.chosen.systems, split="")
    report = request.matched(name).report(request.dataset)
    request.reply.message = " ".join([request.reply.message, *report]).strip()


FILE_COMMANDS = (load_predictions, rename_file, remove_file, restore_file)
