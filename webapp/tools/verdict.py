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


def overrule(
    request: PageRequest,
    pair: str,
    caption: str,
    verdict: str,
    reason: str = "",
    base_verdict: str = "",
    base_reason: str = "",
) -> None:
    """The form names its own pair and caption, and the verdict that it started from: another tab may have saved since.

    An empty verdict takes that one back.
    """
    seen = Override(base_verdict, base_reason.strip()) if base_verdict else None
    row = request.dataset.find(pair)
    before, after = OverrideStore(request.owner).save(request.dataset, row, caption, verdict, reason, seen)
    if verdict:
        request.reply.message = "Saved your verdict. It counts on Overview and in exports."
    if before not in (None, seen) and after != (verdict, reason.strip()):
        request.reply.message = "The verdict was also changed elsewhere, so that one is kept too."
    if before and before != after:
        label = "Replaced your verdict." if after else "Took back your verdict."
        where = {"source": request.chosen.dataset, "pair": pair, "caption": caption}
        request.offer_undo(label, restore_verdict, **where, override=before, seen=after)


def restore_verdict(
    request: PageRequest, source: str, pair: str, caption: str, override: Override, seen: Override | None
) -> None:
    dataset = request.catalog.datasets.get(source)
    if dataset is None:
        raise CortexError(f"{source} is no longer open.")
    OverrideStore(request.owner).save(dataset, dataset.find(pair), caption, *override, seen=seen)


TOOL = Tool(name="verdict", title="Overrule a verdict", commands=[overrule, restore_verdict], answers=answers)
