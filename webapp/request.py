"""One request: a visitor's state, resolved against what the server has. Commands change it; drawing never sees it."""

from __future__ import annotations

import base64
import hashlib
from collections import ChainMap
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import ConfigDict, validate_call

from cortex.analysis.notes import LOCAL_OWNER, Note, Notes
from cortex.data.dataset import Dataset, Pair
from cortex.data.inputs import InputPair
from cortex.data.predictions import Matched
from cortex.errors import CortexError
from cortex.explanation import Outcome, System
from cortex.systems.quoted import QuotedSystem
from webapp.catalog import Pending
from webapp.state import FRESH_PAIR, NO_FILTER, OwnFile, Star, State
from webapp.tasks import BackgroundTask, at_once
from webapp.uploads import uploaded
from webapp.workspace import Workspace

PATIENCE = 0.4  # seconds that a request waits for a task before it shows progress instead
COMMANDS: dict[str, Callable[..., None]] = {}
Command = TypeVar("Command", bound=Callable[..., None])
Result = TypeVar("Result")


def command(function: Command) -> Command:
    """Offers a function to the page, under its own name. Its arguments are checked against its annotations."""
    config = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True, defer_build=True)
    COMMANDS[function.__name__] = validate_call(config=config)(function)
    return function


class PageRequest:
    def __init__(self, workspace: Workspace, state: State, token: str) -> None:
        self.workspace, self.catalog, self.state = workspace, workspace.catalog, state
        self.token = token  # a secret of the visitor's browser
        self.reply = Reply()
        self.also: list[str] = []  # systems that join the chosen ones for the pair on screen
        self._patience = PATIENCE
        self._wanted: set[Hashable] = set()

    def change(self, *resets: Mapping[str, Any], **changes: Any) -> None:
        """Set fields of the state: first those of `resets`, in their order, then the named ones."""
        changes = dict(ChainMap(changes, *map(dict, reversed(resets))))
        if any(getattr(self.state, name) != changes[name] for name in changes.keys() & State.model_fields.keys()):
            self.state = self.state.with_(changes)

    def settle(self) -> None:
        """Replace whatever the state names that this server does not have, and say so."""
        state = self.state
        if state.dataset not in self.catalog.datasets:
            self._lacks("dataset", state.dataset)
            self.change(dataset=next(iter(self.catalog.datasets)))
            if state.dataset:
                self.change(FRESH_PAIR, NO_FILTER, pair="", own=state.own)
        self.change(
            files=[file for file in state.files if all(map(self._still_there, file.paths))],
            own_pairs=[own for own in state.own_pairs if all(map(self._still_there, own.images.values()))],
        )
        if state.own and state.own not in (own.id for own in self.state.own_pairs):
            if not self.reply.problems:
                self.reply.problems.append("That view showed uploaded images, which this browser does not have.")
            self.change(FRESH_PAIR)
        offered = {*self.catalog.systems, *self.files}
        elsewhere = {*self.catalog.files, *(file.name for file in state.files)}  # they belong to another dataset
        self._lacks("system", next((name for name in state.systems if name not in offered | elsewhere), ""))
        wanted = (
            [n for n in dict.fromkeys(names) if n in offered] for names in (state.systems, self.catalog.default_systems)
        )
        self.change(systems=next(filter(None, wanted), list(self.catalog.systems)[:2]))
        if state.split not in (*self.dataset.splits, "all"):
            self.change(split=self._likely_split())
        if self.state.pair and (found := self.dataset.index.find(self.state.pair)) != self.state.pair:
            self._lacks("pair", "" if found else self.state.pair)
            self.change(pair=found or "")

    def offer(self, name: str, content: bytes) -> None:
        """A download travels in the answer, so that nothing of it stays on the server."""
        self.reply.download = {"name": name, "data": base64.b64encode(content).decode()}

    def require_trust(self) -> None:
        if self.workspace.policy.hosted:
            raise CortexError("This server is shared, so only its owner can load paths and models.")

    @property
    def owner(self) -> str:
        if not self.workspace.policy.shared:
            return LOCAL_OWNER
        if len(self.token) < 24:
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
    def files(self) -> dict[str, Matched | OwnFile]:
        """The prediction files of this dataset: the owner's, and this visitor's own."""
        given = {
            name: file for name, (dataset, file) in self.catalog.files.items() if dataset.name == self.state.dataset
        }
        return {**{file.name: file for file in self.state.files if file.key.is_in(self.dataset)}, **given}

    def matched(self, name: str) -> Matched:
        file = self.files[name]
        return self.workspace.matched(file, self.dataset) if isinstance(file, OwnFile) else file

    def systems(self, stand_ins: bool = False) -> tuple[dict[str, System], dict[str, str]]:
        """The chosen systems that are ready, and why the others are not."""
        ready: dict[str, System] = {}
        reasons = {}
        for name in dict.fromkeys([*self.also, *self.state.systems]):
            offered = self.catalog.systems.get(name)
            try:
                ready[name] = offered.system if offered else QuotedSystem(self.matched(name))
            except CortexError as error:
                reasons[name] = str(error)
                if offered:
                    self.reply.waiting |= offered.loading
                    self.reply.remedies[name] = "retry" * offered.failed
                    if stand_ins and offered.loading and (meanwhile := offered.stand_in()):
                        ready[name], self.reply.pending[name] = meanwhile
                        del reasons[name]
        return ready, reasons

    def outcomes(
        self, systems: Mapping[str, System], case: InputPair, unread: bool = False
    ) -> dict[str, Outcome | str]:
        """A failure, or a wait, stays in its own system's place."""
        runner, outcomes = self.workspace.runner, dict[str, Outcome | str]()
        for name, system in systems.items():
            try:
                for stage in filter(None, (system.preview, system)):
                    outcomes[name] = self.answer(
                        name, stage, (case.key, unread), lambda s: runner.outcome(s, case, unread)
                    )
            except CortexError as error:
                if name in outcomes:
                    working = self.reply.remedies.get(name) == "cancel"
                    self.reply.pending[name] = Pending("Naming what changed…" if working else str(error))
                outcomes.setdefault(name, str(error))
        return outcomes

    def answer(self, name: str, system: System, question: Hashable, ask: Callable[[System], Result]) -> Result:
        """A cheap system answers now. Any other works in the background, and until then this raises."""
        if system.info.cheap:
            return ask(system)
        tasks, key = self.workspace.tasks, ("answer", system.id, question)
        self._wanted.add(key)
        fresh = BackgroundTask(name, owner=self.tab, lane=system.id, nbytes=2**21)
        task = tasks.get(key) or tasks.start(key, fresh, at_once(lambda: ask(system)))
        if (result := self.result_of(task)) is not None:
            return result  # type: ignore[no-any-return]
        self.reply.remedies[name] = "cancel" if task.running else "retry"
        raise CortexError(task.error or ("Cancelled." if task.cancelled else "Working on this pair…"))

    def result_of(self, task: BackgroundTask) -> Any:
        """None until it has one. A request waits a little for the first such task, and never again."""
        if task.running and not task.ended.wait(self._patience):
            self._patience = 0
        self.reply.waiting |= task.running
        return task.result

    def keep_answers(self) -> None:
        """Those asked for so far are worked out even if the visitor steps away."""
        for task in filter(None, map(self.workspace.tasks.get, self._wanted)):
            task.owner = self.owner

    def abandon_old_answers(self) -> None:
        """Those that this tab asked for and has since stepped away from."""

        def is_old(key: Any, task: BackgroundTask) -> bool:
            return key[0] == "answer" and task.owner == self.tab and task.running and key not in self._wanted

        self.workspace.tasks.cancel(is_old, forget=True)

    @property
    def tab(self) -> str:
        return f"{self.token}/{self.reply.tab}"

    def _likely_split(self) -> str:
        files = [self.matched(name) for name in self.state.systems if name in self.files]
        if covered := {self.dataset.by_id[pair_id].split for file in files for pair_id in file.captions}:
            return (covered.pop() or "all") if len(covered) == 1 else "all"
        default = self.dataset.default_split
        pictured = {pair.split for pair in self.dataset.pairs if pair.has_images}
        return default if default in pictured or not pictured else "all"

    def _still_there(self, path: str) -> bool:
        try:
            uploaded(path)
        except CortexError as error:
            self.reply.problems.append(str(error))
            return False
        return True

    def _lacks(self, kind: str, name: str) -> None:
        if name:
            self.reply.problems.append(f'This server has no {kind} "{name}", so it shows another.')


@dataclass
class Reply:
    """What the browser is told, besides the page."""

    tab: str = ""
    message: str = ""
    problems: list[str] = field(default_factory=list)
    download: dict[str, str] | None = None
    waiting: bool = False  # something is in progress, so the browser should ask again
    pending: dict[str, Pending] = field(default_factory=dict)  # by system whose answer is a preview
    remedies: dict[str, str] = field(default_factory=dict)  # by system without an answer: "cancel" or "retry"
