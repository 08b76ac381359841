"""Light, blur and view: a slider alters the after image, and the systems run again."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.probes.distractors import can_render, distracted, view_method
from cortex.evaluation.probes.names import DISTRACTORS
from webapp.frame.request import PageRequest
from webapp.framework.state import InLink
from webapp.tools.tool import Panel, Tool, image_readers, rerun


class Slider(InLink, frozen=True):
    distractor: Literal[tuple(DISTRACTORS)] = "light"  # type: ignore[valid-type]
    strength: Annotated[int, Field(ge=0, le=4)] = 0


def answers(request: PageRequest, compared: ComparedPair) -> Panel:
    systems, slider = image_readers(request, compared), request.state[Slider]
    method = view_method(can_render(compared.truth)) if slider.distractor == "view" else ""
    values = {"distractors": DISTRACTORS, "method": method, "again": None}
    if not slider.strength:
        return Panel(values)
    strength = DISTRACTORS[slider.distractor].strengths[slider.strength]
    pair, truth = distracted(compared.inputs, compared.truth, slider.distractor, strength)
    run = rerun(request, compared, systems, pair, "an altered after image", truth)
    return Panel({**values, "again": run}, run.compared)


TOOL = Tool(name="distract", title="Light, blur and view", state=[Slider], answers=answers)
