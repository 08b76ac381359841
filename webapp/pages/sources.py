"""The Models and data page: what is loaded, and ways to load more."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cortex.data.identity import PairKey
from cortex.errors import CortexError
from cortex.systems.spotter.namer import GIGABYTES
from cortex.wording import counted, some
from webapp.request import PageRequest, command
from webapp.state import FRESH_PAIR, MAX_SYSTEMS, NO_FILTER, OwnFile
from webapp.tasks import BackgroundTask
from webapp.uploads import uploaded

ABOUT_A_SYSTEM = dict.fromkeys(
    ("group", "system", "verdict", "said", "cured", "finding", "sort", "sentence", "word"), ""
)

ABOUT = {"bundled": "small bundled model", "spotter": f"for photos; first use downloads {GIGABYTES} GB"}


class Listed(NamedTuple):
    name: str
    about: str
    lines: list[str]
    removable: bool
    task: BackgroundTask | None = None


def prepare(request: PageRequest) -> dict[str, dict[str, Any]]:
    catalog, systems = request.catalog, []
    trusted = not request.workspace.policy.hosted
    for name, offered in catalog.systems.items():
        request.reply.waiting |= offered.loading
        info = offered.task and offered.task.result and offered.task.result.info
        about = " · ".join(filter(None, (info.size, info.trained_on))) if info else ""
        about = ABOUT.get(offered.kind, about)
        systems.append(Listed(name, about, [], trusted and ("system", name) in catalog.added, offered.task))
    for name, file in request.files.items():
        systems.append(
            Listed(name, "prediction file", request.matched(name).report(request.dataset), isinstance(file, OwnFile))
        )
    others = [file.name for file in request.state.files if file.name not in request.files]
    datasets = [
        Listed(
            name,
            f"{one.layout} layout · {counted(len(one.pairs), 'pair')}",
            one.report(),
            trusted and ("dataset", name) in catalog.added,
        )
        for name, one in catalog.datasets.items()
    ]
    try:
        strays, notes_problem = request.notes.elsewhere(catalog.datasets.values()), ""
    except CortexError as error:
        strays, notes_problem = [], str(error)
    loaded = {"datasets": datasets, "systems": systems, "other_files": others, "problems": catalog.problems}
    return {"loaded": loaded | {"strays": strays, "notes_problem": notes_problem}, "loaders": {}}


@command
def use_dataset(request: PageRequest, dataset: str = "", split: str = "") -> None:
    request.change(FRESH_PAIR, NO_FILTER, dataset=dataset or request.state.dataset, split=split, pair="")
    if dataset and dataset in request.catalog.datasets:  # its own files come along
        request.change(systems=list(dict.fromkeys([*request.files, *_useful(request)]))[:MAX_SYSTEMS])


@command
def toggle_system(request: PageRequest, name: str) -> None:
    systems = request.state.systems
    if systems == [name]:
        raise CortexError("Keep at least one system.")
    request.change(ABOUT_A_SYSTEM, systems=[n for n in systems if n != name] if name in systems else [*systems, name])


@command
def load_dataset(request: PageRequest, location: str) -> None:
    request.require_trust()
    use_dataset(request, name := request.catalog.add_dataset(_typed(location)))
    request.reply.message = f"Opened {name}: {counted(len(request.dataset.pairs), 'pair')}."


@command
def load_system(
    request: PageRequest, spec: str, rte: str = "", vocab: str = "", features: str = "", prompt: str = ""
) -> None:
    request.require_trust()
    catalog, given = request.catalog, {"rte": rte, "vocab": vocab, "features": features, "prompt": prompt}
    options = replace(catalog.options, **{key: value.strip() for key, value in given.items() if value.strip()})  # type: ignore[arg-type]
    name = catalog.add_system(_typed(spec), options)
    working = [
        n for n in request.state.systems if n != name and not (n in catalog.systems and catalog.systems[n].failed)
    ]
    if len(working) < MAX_SYSTEMS:
        request.change(systems=[*working, name])
    else:
        request.reply.message = f"Added {name}. Untick another system to choose it."


@command
def load_predictions(request: PageRequest, paths: list[str], id_field: str = "", caption_field: str = "") -> None:
    """A bad file costs only itself."""
    halves = sorted(
        (p for p in paths if Path(p).name in ("sc_results.json", "nsc_results.json")), key=lambda p: Path(p).name
    )
    together = [halves[::-1]] if len({Path(path).name for path in halves}) == len(halves) == 2 else []
    for group in together + [[path] for path in paths if not (together and path in halves)]:
        try:
            _add_file(request, group, id_field.strip(), caption_field.strip())
        except CortexError as error:
            request.reply.problems.append(str(error))


@command
def remove(request: PageRequest, kind: Literal["dataset", "system"], name: str) -> None:
    state = request.state
    if kind == "system" and name in (file.name for file in state.files):
        request.change(files=[file for file in state.files if file.name != name])
    else:
        request.require_trust()
        request.catalog.remove(kind, name)
    if kind == "system":
        request.change(ABOUT_A_SYSTEM, systems=[other for other in state.systems if other != name])
    elif name == state.dataset and name not in request.catalog.datasets:
        request.change(FRESH_PAIR, NO_FILTER, dataset="", split="", pair="")


def _add_file(request: PageRequest, paths: list[str], id_field: str, caption_field: str) -> None:
    dataset, state = request.dataset, request.state
    others = [file for file in state.files if not (file.paths == paths and file.name in request.files)]
    name = request.catalog.free_name(
        uploaded(paths[0]).stem if len(paths) == 1 else "results", [f.name for f in others]
    )
    file = OwnFile(paths=paths, name=name, key=PairKey("", "", ""), id_field=id_field, caption_field=caption_field)
    matched = request.workspace.matched(file, dataset)
    if not matched.belongs_to(dataset):
        raise CortexError(
            f"{name}: seems to be of another dataset than {dataset.name}: only {counted(len(matched.captions), 'id')} "
            f"of it match, and {some(matched.unmatched)} do not. Choose its dataset first."
        )
    file = file.model_copy(update={"key": PairKey.of(dataset, dataset.by_id[next(iter(matched.captions))])})
    request.change(files=[*others, file])
    chosen = list(dict.fromkeys([name, *_useful(request)]))
    request.change(ABOUT_A_SYSTEM, systems=chosen if len(chosen) <= MAX_SYSTEMS else state.systems, split="")
    request.reply.message = " ".join([request.reply.message, *matched.report(dataset)]).strip()


def _useful(request: PageRequest) -> list[str]:
    """Models that cannot see this dataset's images would only be in the way of its files."""
    pictured = any(pair.has_images for pair in request.dataset.pairs) or not request.files
    return [n for n in request.state.systems if n in request.files or (pictured and n in request.catalog.systems)]


def _typed(text: str) -> str:
    if not (text := text.strip().strip("\"'")):
        raise CortexError("Type a path or a name first.")
    return text
