"""Makes the first pages before anyone asks for them."""

from __future__ import annotations

import secrets
import time
from typing import Any

from cortex.systems.scheduler import in_background
from webapp.jobs.tasks import traffic
from webapp.site import respond
from webapp.workspace import Workspace

HEAD_START = 1  # second for Gradio's own start, and for the first visitor's page
POLL_SECONDS = 0.5


def warm_up(workspace: Workspace) -> None:
    """Compare loads the models. Overview starts only its short runs, as it does for any visitor."""
    visitor = {"visitor": secrets.token_hex(16)}

    def send_when_quiet(command: str, **arguments: str) -> dict[str, Any]:
        while not traffic.is_quiet:
            time.sleep(POLL_SECONDS)
        return respond(workspace, visitor | {"command": command, "arguments": arguments})

    opening = respond(workspace, visitor | {"command": "follow_link"})["state"]
    time.sleep(HEAD_START)
    in_background.set(True)
    while send_when_quiet("go", page="overview")["waiting"]:
        time.sleep(POLL_SECONDS)
    examples = workspace.catalog.examples
    if opening and opening["dataset"] == examples.name:  # they are few, and every visitor meets them
        for pair in examples.pairs:
            send_when_quiet("open_pair", pair=pair.id)
