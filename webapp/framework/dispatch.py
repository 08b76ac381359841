"""The app's one private call: run a command on the visitor's state, prepare their page, and draw it."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cortex.errors import CortexError
from cortex.export.html.templating import environment
from cortex.export.html.viewer import BUNDLED_ROLES, KINDS
from cortex.systems.loading import SPOTTER
from webapp import downloads, note_commands, own_images, verdict_commands  # noqa: F401  (they offer commands)
from webapp.framework.request import COMMANDS, PageRequest, command
from webapp.framework.state import Place, State, in_plain_words, place_in
from webapp.framework.validation import settle
from webapp.hosting.uploads import without_upload_folder
from webapp.pages import about, compare, overview, ratings, sources
from webapp.workspace import Workspace

TEMPLATES = environment(Path(__file__).parents[1] / "templates")
Regions = dict[str, dict[str, Any]]  # by template, the values that it shows
PAGES: dict[str, tuple[str, Callable[[PageRequest], Regions]]] = {
    "compare": ("Compare", compare.prepare),
    "overview": ("Overview", overview.prepare),
    "ratings": ("Blind comparison", ratings.prepare),
    "sources": ("Models and data", sources.prepare),
    "about": ("How it works", about.prepare),
}
FOLDED_SYSTEMS = {
    "SCORER and SMART": ("cortex-scorer", "scorer", "cortex-smart", "smart"),
    "Controls": ("cortex-plain", "dirl-objects"),
}


@command
def follow_link(request: PageRequest, query: str = "") -> None:
    place = place_in(query)
    try:
        request.change(place)
    except CortexError as error:
        request.change(dict(Place()))
        request.reply.problems.append(f"That link is damaged. {error}")
    if not request.state.systems:
        request.change(groups=request.state.groups or request.catalog.groups)
    settle(request)
    state = request.state
    if state.page == "compare" and not (state.pair or state.own or state.filters):
        compare.go_to_opening_pair(request)


@command
def go(request: PageRequest, **place: Any) -> None:
    request.change({name: value for name, value in place.items() if name in Place.model_fields})


def respond(workspace: Workspace, sent: Any) -> dict[str, Any]:
    """A failed command leaves the state as it was, and the page with it."""
    workspace.last_request = time.monotonic()
    sent = sent if isinstance(sent, dict) else {}
    request = PageRequest(workspace, State(), str(sent.get("visitor", "")), str(sent.get("tab", "")))
    reply, regions, done = request.reply, None, False

    def tidy(text: str) -> str:
        return workspace.without_paths(without_upload_folder(text)).encode(errors="replace").decode()

    try:
        request.state = State.checked(sent.get("state", {}))
        settle(request)
        done = _run(request, str(sent.get("command")), sent.get("arguments", {}))
        _, prepare = PAGES[request.state.page]
        prepared = prepare(request)
        request.answers.abandon_old()
        regions = [[name, tidy(html)] for name, html in _draw({"header": {}, **prepared}, _frame(request))]
    except CortexError as error:
        reply.problems.append(str(error))
    except Exception:
        logging.getLogger(__name__).exception("A request failed")
        reply.problems.append("That failed, through a fault of ours. The server's log has the details.")
    return {
        "done": done,
        "state": request.state.model_dump(mode="json") if regions else None,
        "link": request.state.link,
        "regions": regions,
        "message": tidy(reply.message),
        "error": tidy(" ".join(dict.fromkeys(reply.problems))),
        "download": reply.download,
        "waiting": reply.waiting,
    }


def _run(request: PageRequest, name: str, arguments: object) -> bool:
    before = request.state
    try:
        if name not in COMMANDS or not isinstance(arguments, dict):
            raise CortexError("The page sent a command that this server does not know. Reload it.")
        COMMANDS[name](request, **arguments)
        settle(request)
        return True
    except ValidationError as error:
        request.reply.problems.append(in_plain_words(error))
    except CortexError as error:
        request.reply.problems.append(str(error))
    except OSError as error:
        request.reply.problems.append(f"{error.filename or 'That'}: cannot be read ({error.strerror}).")
    request.state = before
    return False


def _frame(request: PageRequest) -> dict[str, Any]:
    """What every template is given."""
    return {
        "state": request.state,
        "policy": request.workspace.policy,
        "pages": {key: title for key, (title, _) in PAGES.items()},
        "dataset": request.dataset,
        "dataset_names": list(request.catalog.datasets),
        "system_groups": system_groups([*request.catalog.systems, *request.files]),
        "roles": BUNDLED_ROLES | {SPOTTER: KINDS[SPOTTER]},
        "stars": request.stars,
        "pending": request.reply.pending,
        "remedies": request.reply.remedies,
    }


def system_groups(names: list[str]) -> dict[str, list[str]]:
    """For the systems menu, by heading. Those under no heading are always in sight."""
    folded = {heading: [name for name in group if name in names] for heading, group in FOLDED_SYSTEMS.items()}
    in_sight = [name for name in names if not any(name in group for group in folded.values())]
    return {"": in_sight, **folded}


def _draw(regions: Regions, frame: dict[str, Any]) -> list[tuple[str, str]]:
    return [(name, TEMPLATES.get_template(f"{name}.html").render(frame, **values)) for name, values in regions.items()]
