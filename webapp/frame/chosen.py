"""Choosing a dataset and systems. What a state names and this server lacks is replaced, with a message."""

from __future__ import annotations

from contextlib import suppress

from cortex.errors import CortexError
from cortex.evaluation.metrics.splits import scored_split
from cortex.systems.names import OPENING_SYSTEMS
from webapp.catalog.catalog import MAX_SYSTEMS
from webapp.catalog.prediction_files import location_of
from webapp.frame.request import PageRequest


def use_dataset(request: PageRequest, dataset: str = "", split: str = "") -> None:
    request.change(dataset=dataset or request.chosen.dataset, split=split)
    if dataset in request.catalog.datasets:  # its own files come along
        request.change(systems=list(dict.fromkeys([*request.files, *useful_systems(request)]))[:MAX_SYSTEMS])


def toggle_system(request: PageRequest, name: str) -> None:
    systems = request.chosen.systems
    if systems == [name]:
        raise CortexError("Keep at least one system.")
    request.change(systems=[other for other in systems if other != name] if name in systems else [*systems, name])


def useful_systems(request: PageRequest) -> list[str]:
    """Of the chosen ones. Models that cannot see this dataset's images would only be in the way of its files."""
    files = request.files
    with_models = not files or any(pair.has_images for pair in request.dataset.pairs)
    useful = [*files, *request.catalog.systems] if with_models else files
    return [name for name in request.chosen.systems if name in useful]


def validate_chosen(request: PageRequest) -> None:
    _validate_dataset(request)
    _validate_files(request)
    _validate_systems(request)
    if request.chosen.split not in (*request.dataset.splits, "all"):
        request.change(split=_likely_split(request))


def say_lacking(request: PageRequest, kind: str, name: str) -> None:
    request.reply.problems.append(f'This server has no {kind} "{name}", so it shows another.')


def _validate_dataset(request: PageRequest) -> None:
    wanted, catalog = request.chosen.dataset, request.catalog
    if wanted in catalog.datasets:
        return
    if renamed := [name for name, dataset in catalog.datasets.items() if wanted and dataset.former_name == wanted]:
        return request.change(dataset=renamed[0])  # as release 0.3 named it in links
    default = catalog.default_dataset
    request.change(dataset=default if default in catalog.datasets else next(iter(catalog.datasets)))
    if wanted:
        say_lacking(request, "dataset", wanted)


def _validate_files(request: PageRequest) -> None:
    """A visitor's file gives way to a system that has since taken its name."""
    files = [file for file in request.own_files if request.keep_uploads(file.paths)]
    for index, file in enumerate(files):
        name = request.catalog.free_name(file.name, [other.name for other in files if other is not file])
        location = location_of(request.dataset) if file.belongs_to(request.dataset) else file.location
        files[index] = file.model_copy(update={"name": name, "location": location})
    request.change(files=files)


def _validate_systems(request: PageRequest) -> None:
    catalog, chosen = request.catalog, request.chosen.systems
    if not chosen:
        request.change(groups=request.chosen.groups or catalog.groups)
    unknown = [name for name in chosen if name not in catalog.systems and name not in request.all_files]
    if unknown:
        say_lacking(request, "system", unknown[0])
    on_offer = {*catalog.systems, *request.files}
    for names in (chosen, catalog.default_systems, OPENING_SYSTEMS):
        if usable := [name for name in dict.fromkeys(names) if name in on_offer]:
            request.change(systems=usable)
            return


def _likely_split(request: PageRequest) -> str:
    """The one that the chosen files are scored on; for models alone, the usual one if it has images."""
    dataset, files = request.dataset, []
    for name in request.files.keys() & request.chosen.systems:
        with suppress(CortexError):
            files.append(request.matched(name))
    split = scored_split(dataset, files)
    with_images = {pair.split for pair in dataset.pairs if pair.has_images}
    return split if files or split in with_images or not with_images else "all"
