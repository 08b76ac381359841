"""Sentence influence: each sentence is left out in turn."""

from __future__ import annotations

from functools import partial

from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.probes.one_pair import sentence_influence
from webapp.frame.request import PageRequest
from webapp.tools.tool import Panel, Tool, text_readers


def answers(request: PageRequest, compared: ComparedPair) -> Panel:
    influences = {}
    for name, system in text_readers(request, compared).items():
        work = partial(sentence_influence, request.workspace.runner, system, compared.inputs)
        influences[name] = request.answers.ask(name, system, ("influence", compared.inputs), work)
    return Panel({"influences": influences})


TOOL = Tool(name="influence", title="Sentence influence", answers=answers)
