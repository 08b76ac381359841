"""The app's one private event: run a command on the visitor's state, then draw their page."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from typing import Any

from cortex.errors import CortexError
from webapp import takeaway
from webapp.pages import about, compare, depth, overview, sources
from webapp.state import FRESH_PAIR, State
from webapp.uploads import without_upload_folder
from webapp.visit import Arguments, Command, Regions, Visit
from webapp.workspace import Workspace

PAGES: dict[str, tuple[str, Callable[[Visit], Regions]]] = {
    "compare": ("Compare", compare.render),
    "overview": ("Overview", overview.render),
    "sources": ("Models and data", sources.render),
    "about": ("How it works", about.render),
}


def follow_link(visit: Visit, arguments: Arguments) -> None:
    visit.change(FRESH_PAIR, State.from_link(str(arguments.get("query", ""))))


COMMANDS: dict[str, Command] = {
    "link": follow_link,
    "set": lambda visit, arguments: visit.change(arguments),
    **compare.COMMANDS,
    **depth.COMMANDS,
    **overview.COMMANDS,
    **sources.COMMANDS,
    **takeaway.COMMANDS,
}


def respond(workspace: Workspace, request: Any) -> dict[str, Any]:
    """A failed command leaves the state as it was, and the page with it."""
    workspace.last_request = time.monotonic()
    request = request if isinstance(request, dict) else {}
    visit, regions = Visit(workspace, State(), str(request.get("visitor", ""))), None
    try:
        visit.state = State.checked(request.get("state", {}))
        visit.settle()
        _run(visit, str(request.get("command")), request.get("arguments", {}))
        regions = PAGES[visit.state.page][1](visit)
        regions = {"header": visit.render("header.html", pages=PAGES), **regions}
    except CortexError as error:
        visit.problems.append(str(error))
    except Exception as error:
        logging.getLogger(__name__).exception("A request failed")
        visit.problems.append(f"That failed with {type(error).__name__}. The server's log has the details.")

    def tidy(text: str) -> str:
        return workspace.without_paths(without_upload_folder(text))

    return {
        "id": request.get("id"),
        "state": visit.state.model_dump() if regions else None,
        "link": visit.state.link,
        "regions": regions and [[name, tidy(html)] for name, html in regions.items()],
        "message": visit.message,
        "error": tidy(" ".join(dict.fromkeys(visit.problems))),
        "download": visit.download,
        "waiting": visit.waiting,
    }


def _run(visit: Visit, command: str, arguments: object) -> None:
    before = visit.state
    try:
        if command not in COMMANDS or not isinstance(arguments, dict):
            raise CortexError("The page sent a command that this server does not know. Reload it.")
        COMMANDS[command](visit, arguments)
        visit.settle()
    except CortexError as error:
        visit.change(before.model_dump())
        visit.problems.append(str(error))
