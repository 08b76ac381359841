"""Replaces whatever a visitor's state names that this server does not have, and says so."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from cortex.errors import CortexError
from webapp.catalog.catalog import OPENING_SYSTEMS
from webapp.catalog.prediction_files import location_of
from webapp.framework.request import PageRequest
from webapp.framework.state import FRESH_PAIR, NO_FILTER
from webapp.hosting.uploads import uploaded
from webapp.own_images import own_files


def settle(request: PageRequest) -> None:
    _settle_dataset(request)
    _settle_own_pairs(request)
    _settle_files(request)
    _settle_systems(request)
    if request.state.split not in (*request.dataset.splits, "all"):
        request.change(split=_likely_split(request))
    if wanted := request.state.pair:
        found = request.dataset.index.find(wanted)
        if found is None:
            _say_lacking(request, "pair", wanted)
        request.change(pair=found or "")


def _settle_dataset(request: PageRequest) -> None:
    state, catalog = request.state, request.catalog
    if state.dataset in catalog.datasets:
        return
    default = catalog.default_dataset
    request.change(dataset=default if default in catalog.datasets else next(iter(catalog.datasets)))
    if state.dataset:
        _say_lacking(request, "dataset", state.dataset)
        request.change(FRESH_PAIR, NO_FILTER, pair="", own=state.own)


def _settle_own_pairs(request: PageRequest) -> None:
    request.change(own_pairs=[own for own in request.state.own_pairs if _still_there(request, own.images.values())])
    if request.state.own and own_files(request) is None:
        if not request.reply.problems:
            request.reply.problems.append("That view showed uploaded images, which this browser does not have.")
        request.change(FRESH_PAIR)


def _settle_files(request: PageRequest) -> None:
    """A visitor's file gives way to a system that has since taken its name."""
    files = [file for file in request.state.files if _still_there(request, file.paths)]
    for index, file in enumerate(files):
        name = request.catalog.free_name(file.name, [other.name for other in files if other is not file])
        location = location_of(request.dataset) if file.belongs_to(request.dataset) else file.location
        files[index] = file.model_copy(update={"name": name, "location": location})
    request.change(files=files)


def _settle_systems(request: PageRequest) -> None:
    catalog, chosen = request.catalog, request.state.systems
    unknown = [name for name in chosen if name not in catalog.systems and name not in request.all_files]
    if unknown:
        _say_lacking(request, "system", unknown[0])
    on_offer = {*catalog.systems, *request.files}
    for names in (chosen, catalog.default_systems, OPENING_SYSTEMS):
        if usable := [name for name in dict.fromkeys(names) if name in on_offer]:
            request.change(systems=usable)
            return


def _likely_split(request: PageRequest) -> str:
    """The one that the chosen files cover, or else the usual one if it has images."""
    dataset, covered = request.dataset, set[str | None]()
    for name in request.files.keys() & request.state.systems:
        with suppress(CortexError):
            pair_ids = request.matched(name).captions.keys() & dataset.by_id.keys()
            covered |= {dataset.by_id[pair_id].split for pair_id in pair_ids}
    if covered:
        return (covered.pop() or "all") if len(covered) == 1 else "all"
    with_images = {pair.split for pair in dataset.pairs if pair.has_images}
    return dataset.default_split if dataset.default_split in with_images or not with_images else "all"


def _still_there(request: PageRequest, paths: Iterable[str]) -> bool:
    paths = list(paths)
    try:
        for path in paths:
            uploaded(path)
    except CortexError as error:
        request.reply.problems.append(str(error))
        return False
    request.workspace.senders.hold(paths, request.token)
    return True


def _say_lacking(request: PageRequest, kind: str, name: str) -> None:
    request.reply.problems.append(f'This server has no {kind} "{name}", so it shows another.')
