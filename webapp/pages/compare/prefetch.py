"""Works out the next pair while the visitor looks at this one."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from cortex.data.dataset import Pair
from cortex.explanation import System
from webapp.jobs.tasks import traffic
from webapp.workspace import Workspace

DELAY = 0.1  # seconds, in which the current answer is sent and painted
_busy = threading.Lock()


def prefetch(workspace: Workspace, systems: Sequence[System], upcoming: Sequence[Pair]) -> None:
    """Results and pictures for the first of `upcoming`, and thumbnails for all. Skipped unless the server is idle."""

    def work() -> None:
        try:
            if traffic.open_requests:
                return  # the server has real work to do
            pair = workspace.inputs(upcoming[0])
            cheap = {system.id: system for system in systems if system.info.cheap}
            workspace.runner.outcomes(cheap, pair, also_without_sentences=True)
            for image in pair.images:
                workspace.picture(image)
            for row in upcoming:
                workspace.thumbnail(row.after or row.before)
        finally:
            _busy.release()

    if workspace.prefetching and upcoming and _busy.acquire(blocking=False):
        threading.Timer(DELAY, work).start()
