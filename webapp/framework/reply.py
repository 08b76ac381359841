"""What the browser is told, besides the page."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from webapp.catalog.offered import Pending
from webapp.jobs.tasks import BackgroundTask

PATIENCE = 0.4  # seconds that a request waits for a task before it shows progress instead


@dataclass
class Reply:
    message: str = ""
    problems: list[str] = field(default_factory=list)
    download: dict[str, str] | None = None
    waiting: bool = False  # something is in progress, so the browser should ask again
    pending: dict[str, Pending] = field(default_factory=dict)  # by system whose answer is a preview
    remedies: dict[str, str] = field(default_factory=dict)  # by system without a whole answer: "cancel" or "retry"
    _patience: float = PATIENCE

    def wait_for(self, task: BackgroundTask) -> Any:
        """Its result, or None until it has one. A request waits a little for the first such task, and never again."""
        if task.running and not task.ended.wait(self._patience):
            self._patience = 0
        self.waiting |= task.running
        return task.result
