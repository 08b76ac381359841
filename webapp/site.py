"""The app's pages and tools, put together."""

from __future__ import annotations

from typing import Any

from webapp.frame.frame import FRAME
from webapp.frame.request import PageRequest
from webapp.framework.site import Site
from webapp.hosting.access import Policy
from webapp.pages.about.page import ABOUT
from webapp.pages.compare.page import COMPARE
from webapp.pages.overview.page import OVERVIEW
from webapp.pages.ratings.page import RATINGS
from webapp.pages.sources.page import SOURCES
from webapp.tools.toolbar import TOOLS
from webapp.workspace import Workspace

PAGES = [COMPARE, OVERVIEW, RATINGS, SOURCES, ABOUT]
SITE = Site(FRAME, PAGES, TOOLS)


def respond(workspace: Workspace, sent: Any, policy: Policy | None = None) -> dict[str, Any]:
    """Without a `policy`, that of the app's start holds."""
    sent = sent if isinstance(sent, dict) else {}
    token, tab = str(sent.get("visitor", "")), str(sent.get("tab", ""))
    request = PageRequest(workspace, policy or workspace.gate.policy, SITE.empty_state, token, tab)
    answer = SITE.respond(request, sent)
    if answer["regions"]:
        request.answers.abandon_old()
    return answer
