"""Overrule a verdict: a visitor's own verdict on a caption, in place of the judge's."""

from __future__ import annotations

from cortex.annotations.overrides import Override, OverrideStore
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import caption_key, scope_of
from cortex.storage.digests import fingerprint
from webapp.frame.request import PageRequest
from webapp.pages.compare.on_screen import compare, on_screen
from webapp.pages.compare.state import OpenPair
from webapp.tools.tool import Panel, Tool


def answers(request: PageRequest, compared: ComparedPair) -> Panel:
    """Of the captions that Overview counts, which are those without edits."""
    plain = compare(request, *on_screen(request))
    if not can_overrule(request, plain):
        raise CortexError("Only a dataset's pair with references has verdicts to overrule, and only when not swapped.")
    dataset, pair_id = request.dataset, request.state[OpenPair].pair
    overrides = OverrideStore(request.owner).on(dataset)
    given = overrides.by_pair.get(pair_id, {})
    keys, seen = {}, {}
    for name, caption in plain.captions.items():
        keys[name] = fingerprint(dataset.name, pair_id, name, caption)
        seen[name] = given.get(caption_key(caption), Override(""))
    values = {"plain": plain, "keys": keys, "seen": seen, "scope": scope_of(dataset)}
    return Panel({**values, "agreement": overrides.agreement(dataset)}, plain)


def can_overrule(request: PageRequest, compared: ComparedPair) -> bool:
    return not request.state[OpenPair].swapped and any(answer.judgement for answer in compared.shown.values())


def overrule(request: PageRequest, pair: str, caption: str, verdict: str, reason: str = "") -> None:
    """The form names its own pair and caption, since the system may have been loaded again meanwhile."""
    OverrideStore(request.owner).save(request.dataset, request.dataset.find(pair), caption, verdict, reason)
    request.reply.message = "Saved your verdict. It counts on Overview and in exports."


def take_back_verdict(request: PageRequest, pair: str, caption: str) -> None:
    OverrideStore(request.owner).remove(request.dataset, request.dataset.find(pair), caption)


TOOL = Tool(name="verdict", title="Overrule a verdict", commands=[overrule, take_back_verdict], answers=answers)
