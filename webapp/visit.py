"""One request: a visitor's state, resolved against what the server has."""

from __future__ import annotations

import base64
import hashlib
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from cortex.analysis.notes import Notes
from cortex.data.dataset import Dataset, Pair
from cortex.data.predictions import Matched, PredictionFile
from cortex.errors import CortexError
from cortex.explanation import System
from cortex.export.html import environment
from webapp.state import FRESH_PAIR, NO_FILTER, State
from webapp.uploads import uploaded
from webapp.workspace import Workspace

TEMPLATES = environment(Path(__file__).parent / "templates")
Arguments = Mapping[str, Any]
Command = Callable[["Visit", Arguments], None]
Regions = dict[str, str]  # HTML by name; the browser replaces only those that changed


@dataclass(eq=False)
class Visit:
    workspace: Workspace
    state: State
    token: str  # a secret of the visitor's browser
    message: str = ""
    download: dict[str, str] | None = None
    waiting: bool = False  # something is in progress, so the browser should ask again
    problems: list[str] = field(default_factory=list)

    def change(self, *resets: Arguments, **changes: Any) -> None:
        """Set fields of the state: first those of `resets`, in their order, then the named ones."""
        changes = dict(ChainMap(changes, *map(dict, reversed(resets))))
        if any(getattr(self.state, name) != changes[name] for name in changes.keys() & State.model_fields.keys()):
            self.state = self.state.with_(changes)
            for name in ("files", "pairs"):
                vars(self).pop(name, None)

    def settle(self) -> None:
        """Replace whatever the state names that this server does not have, and say so."""
        state, workspace = self.state, self.workspace
        if state.dataset not in workspace.datasets:
            self._lacks("dataset", state.dataset)
            self.change(dataset=next(iter(workspace.datasets)))
            if state.dataset:
                self.change(FRESH_PAIR, NO_FILTER, pair="")
        self.change(files=[path for path in state.files if self._still_there(path)])
        self.change(uploads={side: path for side, path in self.state.uploads.items() if self._still_there(path)})
        known = [name for name in dict.fromkeys(state.systems) if name in workspace.slots or name in self.files]
        self._lacks("system", next((name for name in state.systems if name not in known), ""))
        self.change(systems=known or workspace.default_systems)
        if state.split not in (*self.dataset.splits, "all"):
            self.change(split=self._likely_split())
        if self.state.pair and (found := self.dataset.index.find(self.state.pair)) != self.state.pair:
            self._lacks("pair", "" if found else self.state.pair)
            self.change(pair=found or "")

    def render(self, template: str, **values: Any) -> str:
        return TEMPLATES.get_template(template).render(visit=self, state=self.state, **values)

    def offer(self, name: str, content: bytes) -> None:
        """A download travels in the answer, so that nothing of it stays on the server."""
        self.download = {"name": name, "data": base64.b64encode(content).decode()}

    def require_trust(self) -> None:
        if self.workspace.policy.hosted:
            raise CortexError("This server is shared, so only its owner can load paths and models.")

    @property
    def owner(self) -> str:
        if not self.workspace.policy.shared:
            return "local"
        if len(self.token) < 24:
            raise CortexError("This browser sent no visitor key. Reload the page.")
        return hashlib.sha256(self.token.encode(errors="replace")).hexdigest()

    @property
    def notes(self) -> Notes:
        return Notes(self.workspace.notes_path, self.owner)

    @property
    def dataset(self) -> Dataset:
        return self.workspace.datasets[self.state.dataset]

    @cached_property
    def pairs(self) -> list[Pair]:
        return self.dataset.in_split(self.state.split)

    @cached_property
    def files(self) -> dict[str, PredictionFile]:
        """The owner's prediction files, and this visitor's own."""
        files = dict(self.workspace.files)
        for path in map(uploaded, self.state.files):
            files[self.workspace.free_name(path.stem, list(files))] = self.workspace.uploaded_file(path)
        return files

    def matched(self, name: str) -> Matched:
        return self.workspace.match(self.files[name], self.dataset, name)

    @property
    def quoted(self) -> list[Matched]:
        return [self.matched(name) for name in self.state.systems if name in self.files]

    def live(self) -> tuple[dict[str, System], dict[str, str]]:
        """The chosen systems that are ready, and why the others are not."""
        ready, reasons = {}, {}
        for name in self.state.systems:
            if slot := self.workspace.slots.get(name):
                self.waiting |= slot.loading
                try:
                    ready[name] = slot.system
                except CortexError as error:
                    reasons[name] = str(error)
        return ready, reasons

    def _likely_split(self) -> str:
        covered = {self.dataset.by_id[pair_id].split for file in self.quoted for pair_id in file.captions}
        if covered:
            return (covered.pop() or "all") if len(covered) == 1 else "all"
        default = self.dataset.default_split
        pictured = {pair.split for pair in self.dataset.pairs if pair.has_images}
        return default if default in pictured or not pictured else "all"

    def _still_there(self, path: str) -> bool:
        try:
            uploaded(path)
        except CortexError as error:
            self.problems.append(str(error))
            return False
        return True

    def _lacks(self, kind: str, name: str) -> None:
        if name:
            self.problems.append(f'This server has no {kind} "{name}", so it shows another.')
