"""Wipe and blink: the two images lie over each other."""

from __future__ import annotations

from cortex.evaluation.compared import ComparedPair
from webapp.frame.request import PageRequest
from webapp.tools.tool import Panel, Tool, require_images


def answers(request: PageRequest, compared: ComparedPair) -> Panel:
    require_images(request, compared)
    after, lined_up = request.workspace.overlay(compared.inputs)
    return Panel({"before": request.workspace.picture(compared.inputs.before), "after": after, "lined_up": lined_up})


TOOL = Tool(name="overlay", title="Wipe and blink", answers=answers)
