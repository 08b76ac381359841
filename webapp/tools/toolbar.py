"""The list of tools. One is open at a time, above the images, and may put its own run into the viewer."""

from __future__ import annotations

from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from webapp.frame.request import PageRequest
from webapp.framework.page import Values
from webapp.pages.compare.stars import stars_of
from webapp.pages.compare.state import OpenPair
from webapp.tools import cover, distract, edit, influence, note, overlay, share, verdict
from webapp.tools.tool import Panel, Tool

TOOLS = [edit.TOOL, note.TOOL, share.TOOL, verdict.TOOL, influence.TOOL, cover.TOOL, distract.TOOL, overlay.TOOL]


def open_tool(request: PageRequest) -> Tool | None:
    return next((tool for tool in TOOLS if tool.name == request.state[OpenPair].panel), None)


def open_panel(request: PageRequest, compared: ComparedPair) -> Panel:
    tool = open_tool(request)
    try:
        return tool.answers(request, compared) if tool else Panel()
    except CortexError as error:
        return Panel(problem=str(error))


def answers(request: PageRequest, compared: ComparedPair, panel: Panel) -> Values:
    return {
        "tools": TOOLS,
        "open_tool": open_tool(request),
        "compared": compared,
        "has_edits": bool(compared.altered),
        "stars": stars_of(request),
        "problem": panel.problem,
        **panel.values,
    }
