"""One request: a visitor's state, and what that state names on this server. Commands change it."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import ConfigDict, validate_call

from cortex.annotations.notes import LOCAL_OWNER, Note, Notes
from cortex.data.dataset import Dataset, Pair
from cortex.data.predictions.files import Predictions
from cortex.errors import CortexError
from cortex.explanation import System
from cortex.systems.adapters.prediction_file import PredictionFileSystem
from webapp.catalog.prediction_files import NamedFile, OwnFile
from webapp.framework.reply import Reply
from webapp.framework.state import Star, State
from webapp.jobs.answers import Answers
from webapp.jobs.tasks import BackgroundTask
from webapp.workspace import Workspace

SHORTEST_TOKEN = 24  # characters; a shorter one could be guessed
COMMANDS: dict[str, Callable[..., None]] = {}
Command = TypeVar("Command", bound=Callable[..., None])


def command(function: Command) -> Command:
    """Offers a function to the page, under its own name. Its arguments are checked against its annotations."""
    config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True, defer_build=True)
    COMMANDS[function.__name__] = validate_call(config=config)(function)
    return function


class PageRequest:
    def __init__(self, workspace: Workspace, state: State, token: str, tab: str = "") -> None:
        self.workspace, self.catalog, self.state = workspace, workspace.catalog, state
        self.token = token  # a secret of the visitor's browser
        self.tab = f"{token}/{tab}"
        self.reply = Reply()
        self.answers = Answers(workspace, self.reply, self.tab)
        self.also: list[str] = []  # systems that join the chosen ones for the pair on screen

    def change(self, *resets: Mapping[str, Any], **named: Any) -> None:
        """Set fields of the state: first those of `resets`, in their order, then the named ones."""
        changes = {name: value for group in (*resets, named) for name, value in group.items()}
        if any(getattr(self.state, name) != changes[name] for name in changes.keys() & State.model_fields.keys()):
            self.state = self.state.with_(changes)

    def offer(self, name: str, content: bytes) -> None:
        """A download travels in the answer, so that nothing of it stays on the server."""
        self.reply.download = {"name": name, "data": base64.b64encode(content).decode()}

    def result_of(self, task: BackgroundTask) -> Any:
        return self.reply.wait_for(task)

    def require_trust(self) -> None:
        if self.workspace.policy.hosted:
            raise CortexError("This server is shared, so only its owner can load paths and models.")

    @property
    def owner(self) -> str:
        if not self.workspace.policy.shared:
            return LOCAL_OWNER
        if len(self.token) < SHORTEST_TOKEN:
            raise CortexError("This browser sent no visitor key. Reload the page.")
        return hashlib.sha256(self.token.encode(errors="replace")).hexdigest()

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
    def dataset(self) -> Dataset:
        return self.catalog.datasets[self.state.dataset]

    @property
    def pairs(self) -> list[Pair]:
        return self.dataset.in_split(self.state.split)

    @property
    def stars(self) -> dict[str, Star]:
        return {star.key.pair: star for star in self.state.stars if star.key.is_in(self.dataset)}

    @property
    def all_files(self) -> dict[str, NamedFile | OwnFile]:
        """The prediction files of every dataset: this visitor's own, and the app's."""
        return {**{file.name: file for file in self.state.files}, **self.catalog.files}

    @property
    def files(self) -> dict[str, NamedFile | OwnFile]:
        """Those of this dataset."""
        return {name: file for name, file in self.all_files.items() if file.belongs_to(self.dataset)}

    def matched(self, name: str) -> Predictions:
        file = self.all_files[name]
        return file.matched if isinstance(file, NamedFile) else self.workspace.matched(file, self.dataset)

    def systems(self, stand_ins: bool = False) -> tuple[dict[str, System], dict[str, str]]:
        """The chosen systems that are ready, and why the others are not."""
        ready: dict[str, System] = {}
        reasons = {}
        for name in dict.fromkeys([*self.also, *self.state.systems]):
            offered = self.catalog.systems.get(name)
            try:
                ready[name] = offered.system if offered else PredictionFileSystem(self.matched(name))
            except CortexError as error:
                reasons[name] = str(error)
            if offered is None:
                continue
            if offered.can_retry:
                self.reply.remedies[name] = "retry"
            if name in reasons and not offered.failed:
                self.reply.waiting = True
                if stand_ins and (stand_in := offered.stand_in()):
                    ready[name], self.reply.pending[name] = stand_in
                    del reasons[name]
        return ready, reasons
