"""A request to this app: who asks, and what their state names on this server."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from cortex.annotations.notes import LOCAL_OWNER, Note, Notes
from cortex.data.dataset import Dataset, Pair
from cortex.data.predictions.files import Predictions
from cortex.errors import CortexError
from cortex.explanation import System
from cortex.systems.adapters.prediction_file import PredictionFileSystem
from webapp.catalog.prediction_files import NamedFile, OwnFile
from webapp.frame.state import Chosen, OwnFiles
from webapp.framework.request import Request
from webapp.framework.state import State
from webapp.hosting.access import Policy, browser_id
from webapp.hosting.uploads import keep
from webapp.jobs.answers import Answers
from webapp.jobs.tasks import BackgroundTask
from webapp.workspace import Workspace


class PageRequest(Request):
    def __init__(self, workspace: Workspace, policy: Policy, state: State, token: str, tab: str = "") -> None:
        super().__init__(state)
        self.workspace, self.catalog, self.policy = workspace, workspace.catalog_for(policy), policy
        self.token = token  # a secret of the visitor's browser
        self.tab = f"{token}/{tab}"
        self.answers = Answers(workspace, self, self.tab)
        self._kept_uploads: set[str] = set()

    def for_visitor(self, text: str) -> str:
        return self.workspace.without_paths(text, self.policy).encode(errors="replace").decode()

    def result_of(self, task: BackgroundTask) -> Any:
        return self.answers.wait_for(task)

    def require_trust(self) -> None:
        if self.policy.hosted:
            raise CortexError("This server is shared, so only its owner can load paths and models.")

    def keep_uploads(self, paths: Collection[str]) -> bool:
        """For those that the state names. False, with a message, if one is no longer there."""
        try:
            keep(set(paths) - self._kept_uploads, for_owner=not self.policy.shared)
        except CortexError as error:
            self.reply.problems.append(str(error))
            return False
        self._kept_uploads.update(paths)
        return True

    @property
    def owner(self) -> str:
        return browser_id(self.token) if self.policy.shared else LOCAL_OWNER

    @property
    def notes(self) -> Notes:
        return Notes(self.owner)

    def readable_notes(self) -> tuple[dict[str, Note], str]:
        """Those on this dataset, or none and why: a damaged file of notes blocks nothing else."""
        try:
            return self.notes.on(self.dataset), ""
        except CortexError as error:
            return {}, str(error)

    @property
    def chosen(self) -> Chosen:
        return self.state[Chosen]

    @property
    def dataset(self) -> Dataset:
        return self.catalog.datasets[self.chosen.dataset]

    @property
    def pairs(self) -> list[Pair]:
        return self.dataset.in_split(self.chosen.split)

    @property
    def own_files(self) -> list[OwnFile]:
        return self.state[OwnFiles].files

    @property
    def all_files(self) -> dict[str, NamedFile | OwnFile]:
        """The prediction files of every dataset: this visitor's own, and the app's."""
        listed = self.catalog.named_files if self.policy.shared else self.catalog.files
        return {**{file.name: file for file in self.own_files}, **listed}

    @property
    def files(self) -> dict[str, NamedFile | OwnFile]:
        """Those of this dataset."""
        return {name: file for name, file in self.all_files.items() if file.belongs_to(self.dataset)}

    def matched(self, name: str) -> Predictions:
        file = self.all_files[name]
        return file.matched if isinstance(file, NamedFile) else self.workspace.matched(file, self.dataset)

    def systems(
        self, names: Iterable[str] | None = None, stand_ins: bool = False
    ) -> tuple[dict[str, System], dict[str, str]]:
        """Of the chosen systems, or of `names`: those that are ready, and why the others are not."""
        ready: dict[str, System] = {}
        reasons = {}
        for name in self.chosen.systems if names is None else names:
            offered = self.catalog.systems.get(name)
            try:
                ready[name] = offered.system if offered else PredictionFileSystem(self.matched(name))
            except CortexError as error:
                reasons[name] = str(error)
            if offered is None:
                continue
            if offered.can_retry:
                self.answers.remedies.setdefault(name, "retry")  # unless it is still working on a pair
            if name in reasons and not offered.failed:
                self.reply.waiting = True
                if stand_ins and (stand_in := offered.stand_in()):
                    ready[name], self.answers.pending[name] = stand_in
                    del reasons[name]
        return ready, reasons
