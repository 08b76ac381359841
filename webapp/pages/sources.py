"""The Models and data page: what is loaded, and ways to load more."""

from __future__ import annotations

from dataclasses import replace

from cortex.errors import CortexError
from cortex.wording import counted
from webapp.state import FRESH_PAIR, NO_FILTER
from webapp.uploads import uploaded
from webapp.visit import Arguments, Command, Regions, Visit

ABOUT_A_SYSTEM = dict.fromkeys(("group", "system", "verdict", "said", "cured", "sort", "sentence"), "")


def render(visit: Visit) -> Regions:
    visit.waiting |= any(slot.loading for slot in visit.workspace.slots.values())
    return {"loaded": visit.render("loaded.html"), "loaders": visit.render("loaders.html")}


def use_dataset(visit: Visit, arguments: Arguments) -> None:
    place = {"dataset": arguments.get("dataset", visit.state.dataset), "split": arguments.get("split", "")}
    chosen = visit.state.chosen if place["dataset"] == visit.state.dataset else []
    visit.change(FRESH_PAIR, NO_FILTER, place, pair="", chosen=chosen)


def toggle_system(visit: Visit, arguments: Arguments) -> None:
    name, systems = arguments.get("name"), visit.state.systems
    if systems == [name]:
        raise CortexError("Keep at least one system.")
    systems = [other for other in systems if other != name] if name in systems else [*systems, str(name)]
    visit.change(ABOUT_A_SYSTEM, systems=systems)


def load_dataset(visit: Visit, arguments: Arguments) -> None:
    visit.require_trust()
    name = visit.workspace.add_dataset(_typed(arguments, "location"))  # Gradio reserves the key "path"
    use_dataset(visit, {"dataset": name})
    visit.message = f"Opened {name}: {counted(len(visit.dataset.pairs), 'pair')}."


def load_system(visit: Visit, arguments: Arguments) -> None:
    visit.require_trust()
    given = {key: str(arguments[key]).strip() for key in ("rte", "vocab", "features", "prompt") if arguments.get(key)}
    name = visit.workspace.add_system(_typed(arguments, "spec"), replace(visit.workspace.options, **given))  # type: ignore[arg-type]
    visit.change(systems=list(dict.fromkeys([*visit.state.systems, name]))[-8:])


def load_predictions(visit: Visit, arguments: Arguments) -> None:
    for path in map(uploaded, arguments.get("paths", ())):
        visit.workspace.uploaded_file(path).match_some(visit.dataset)
        visit.change(files=list(dict.fromkeys([*visit.state.files, str(path)])))
        name = next(name for name, file in visit.files.items() if file.path == path)
        # Models that cannot see this dataset's images would only be in the way.
        kept = [n for n in visit.state.systems if n in visit.files or any(pair.has_images for pair in visit.pairs)]
        visit.change(systems=list(dict.fromkeys([name, *kept]))[:8], split="")
        visit.message = " ".join(visit.matched(name).report(visit.dataset))


def _typed(arguments: Arguments, key: str) -> str:
    if not (text := str(arguments.get(key, "")).strip().strip("\"'")):
        raise CortexError("Type a path or a name first.")
    return text


COMMANDS: dict[str, Command] = {
    "dataset": use_dataset,
    "system": toggle_system,
    "load_dataset": load_dataset,
    "load_system": load_system,
    "predictions": load_predictions,
}
