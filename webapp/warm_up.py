"""Makes the first pages before anyone asks for them."""

from __future__ import annotations

import secrets
import time

from cortex.systems.scheduler import in_background
from webapp.jobs.tasks import traffic
from webapp.site import respond
from webapp.workspace import Workspace

HEAD_START = 1  # second for Gradio's own start, and for the first visitor's page
POLL_SECONDS = 0.5


def warm_up(workspace: Workspace) -> None:
    """Compare loads the models. Overview starts only its short runs, as it does for any visitor."""
    visitor = {"visitor": secrets.token_hex(16)}
    overview = visitor | {"command": "go", "arguments": {"page": "overview"}}
    respond(workspace, visitor | {"command": "follow_link"})
    time.sleep(HEAD_START)
    in_background.set(True)
    while not traffic.is_quiet or respond(workspace, overview)["waiting"]:
        time.sleep(POLL_SECONDS)
