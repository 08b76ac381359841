"""A visitor's own verdict on a caption, in place of the judge's."""

from __future__ import annotations

from cortex.annotations.overrides import OverrideStore
from webapp.framework.request import PageRequest, command


@command
def overrule(request: PageRequest, pair: str, caption: str, verdict: str, reason: str = "") -> None:
    """The form names its own pair and caption, since the system may have been loaded again meanwhile."""
    OverrideStore(request.owner).save(request.dataset, request.dataset.find(pair), caption, verdict, reason)
    request.reply.message = "Saved your verdict. It counts on Overview and in exports."


@command
def take_back_verdict(request: PageRequest, pair: str, caption: str) -> None:
    OverrideStore(request.owner).remove(request.dataset, request.dataset.find(pair), caption)
