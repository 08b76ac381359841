"""One request: the visitor's state, which a command may change, and what the browser is told besides the page."""

from __future__ import annotations

import base64
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

from webapp.framework.state import MAX_LINK, InBrowser, State, Text

UNDO_STEPS, UNDO_SECONDS = 10, 3600


class UndoStep(BaseModel, frozen=True):
    label: Text
    command: Text
    arguments: dict[str, Any]
    link: Annotated[str, Field(max_length=MAX_LINK)]  # where it was done
    time: float


class Undoable(InBrowser, frozen=True):
    undo_steps: list[UndoStep] = []


@dataclass
class Reply:
    message: str = ""
    problems: list[str] = field(default_factory=list)
    download: dict[str, str] | None = None
    waiting: bool = False  # something is in progress, so the browser should ask again
    undo: bool = False  # the message has an Undo button


class Request:
    def __init__(self, state: State) -> None:
        self.state = state
        self.previous = state  # before the command; a link is a fresh start, so after that
        self.reply = Reply()
        self.is_drawing = False

    @property
    def page(self) -> str:
        return str(self.state.values["page"])

    def change(self, *groups: Mapping[str, Any], **named: Any) -> None:
        """Sets fields of the state: first those of `groups`, in their order, then the named ones."""
        if self.is_drawing:
            raise RuntimeError("The state changes in a command, `validate` or `open`, and never in `answers`.")
        changes = {name: value for group in (*groups, named) for name, value in group.items()}
        if any(self.state.values[name] != value for name, value in changes.items()):
            self.state = self.state.with_(changes)

    def changed(self, *names: str) -> bool:
        """Whether one of these fields had a value before the command, and has another now."""
        before, now = self.previous.values, self.state.values
        return any(before[name] and before[name] != now[name] for name in names)

    def offer(self, name: str, content: bytes) -> None:
        """A download travels in the answer, so that nothing of it stays on the server."""
        self.reply.download = {"name": name, "data": base64.b64encode(content).decode()}

    def offer_undo(self, label: str, command: Callable[..., None], /, **arguments: Any) -> None:
        """`label` says what was done, as in "Removed the pair." Undo runs `command`, and returns to this view."""
        step = UndoStep(
            label=label,
            command=command.__name__,
            arguments=to_jsonable_python(arguments),
            link=self.previous.link[:MAX_LINK],
            time=time.time(),
        )
        self.change(undo_steps=[*self.undo_steps, step][-UNDO_STEPS:])
        self.reply.message = self.reply.message or label
        self.reply.undo = True

    @property
    def undo_steps(self) -> list[UndoStep]:
        return [step for step in self.state[Undoable].undo_steps if time.time() - step.time < UNDO_SECONDS]

    def for_visitor(self, text: str) -> str:
        """All HTML and every message pass through here on their way out."""
        return text
