"""The list of tools. One is open at a time, above the images, and may put its own run into the viewer."""

from __future__ import annotations

from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from webapp.frame.request import PageRequest
from webapp.pages.compare.stars import stars_of
from webapp.pages.compare.state import OpenPair
from webapp.tools import cover, distract, edit, influence, note, overlay, share, verdict
from webapp.tools.tool import Panel

TOOLS = [edit.TOOL, note.TOOL, share.TOOL, verdict.TOOL, influence.TOOL, cover.TOOL, distract.TOOL, overlay.TOOL]


def answers(request: PageRequest, compared: ComparedPair) -> Panel:
    """The open tool's panel, with the values of the row of tools."""
    tool = next((tool for tool in TOOLS if tool.name == request.state[OpenPair].panel), None)
    values = {"tools": TOOLS, "open_tool": tool, "compared": compared, "stars": stars_of(request), "problem": ""}
    try:
        panel = tool.answers(request, compared) if tool else Panel()
    except CortexError as error:
        panel = Panel({"problem": str(error)})
    return Panel(values | panel.values, panel.shown)
