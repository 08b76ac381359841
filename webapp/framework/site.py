"""The page's one call. A request runs its command, gets its answers, and then draws."""

from __future__ import annotations

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, create_model, validate_call

from cortex.errors import CortexError
from cortex.export.html.templating import environment
from cortex.storage.memory import MB, BoundedCache
from webapp.framework.page import Feature, Frame, Page, Regions, Values
from webapp.framework.request import Reply, Request, Undoable
from webapp.framework.state import InLink, State, in_plain_words

HERE = Path(__file__).parent
ARGUMENTS = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True, defer_build=True)


class Site:
    def __init__(self, frame: Frame, pages: Sequence[Page], more: Sequence[Feature] = ()) -> None:
        """The first page is the one that an empty link opens. Features are validated in the order given."""
        self.frame, self.pages = frame, {page.name: page for page in pages}
        self.features = [frame, *pages, *more]
        self.folders = list(dict.fromkeys(feature.folder for feature in self.features))
        self.templates = environment(*(folder / "templates" for folder in [*self.folders, HERE]))

        page_name: Any = Literal[tuple(self.pages)]
        navigation = create_model("Navigation", __base__=InLink, page=(page_name, pages[0].name))
        parts: list[type[BaseModel]] = [navigation, Undoable]
        parts += [part for feature in self.features for part in feature.state]
        _require_unique(name for part in parts for name in part.model_fields)
        self.empty_state = State(part() for part in parts)

        commands: list[Callable[..., None]] = [go, follow_link, self.undo]
        commands += [command for feature in self.features for command in feature.commands]
        _require_unique(command.__name__ for command in commands)
        self.commands = {command.__name__: validate_call(config=ARGUMENTS)(command) for command in commands}
        # By a press's random id. The browser sends a press again when its answer was lost on the way.
        self._carried_out = BoundedCache[tuple[str, Reply]](4 * MB, lambda outcome: len(outcome[0]))

    def respond(self, request: Request, sent: Mapping[str, Any]) -> dict[str, Any]:
        """A failed command leaves the state as it was, and the page with it."""
        regions, done = None, False
        try:
            state = sent.get("state", {})
            if not isinstance(state, dict):
                raise CortexError("The page sent something that this server cannot read. Reload it.")
            request.state = request.previous = self.empty_state.with_(state)
            self._validate(request)
            request.previous = request.state
            done = self._run_once(request, sent)
            page = self.pages[request.page]
            page.open(request)

            request.is_drawing = True
            answers: Regions = {name: {} for name in self.frame.regions} | page.answers(request)
            regions = [[name, request.for_visitor(html)] for name, html in self._draw(answers, self._shared(request))]
        except CortexError as error:
            request.reply.problems.append(str(error))
        except Exception:
            logging.getLogger(__name__).exception("A request failed")
            request.reply.problems.append("That failed, through a fault of ours. The server's log has the details.")
        reply = request.reply
        return {
            "done": done,
            "state": request.state.to_json() if regions else None,
            "link": request.state.link,
            "regions": regions,
            "message": request.for_visitor(reply.message),
            "error": request.for_visitor(" ".join(dict.fromkeys(reply.problems))),
            "download": reply.download,
            "waiting": reply.waiting,
            "undo": done and reply.undo,
        }

    def undo(self, request: Request) -> None:
        if not request.undo_steps:
            raise CortexError("There is nothing to undo.")
        *earlier, step = request.undo_steps
        if step.command != "undo" and self._run(request, step.command, step.arguments):
            follow_link(request, step.link)
            remark = "" if request.reply.undo else request.reply.message  # else it only names the undoing
            request.reply = Reply(f"Undone: {step.label} {remark}".strip(), request.reply.problems)
        request.change(undo_steps=earlier)

    def _run_once(self, request: Request, sent: Mapping[str, Any]) -> bool:
        press = str(sent.get("press", ""))[:100]
        if outcome := self._carried_out.get(press):
            request.state, request.reply = request.state.with_(json.loads(outcome[0])), outcome[1]
            return True
        done = self._run(request, str(sent.get("command")), sent.get("arguments", {}))
        if done and press and not request.reply.download:
            self._carried_out.put(press, (json.dumps(request.state.to_json()), request.reply))
        return done

    def _run(self, request: Request, name: str, arguments: object) -> bool:
        before = request.state
        try:
            if name not in self.commands or not isinstance(arguments, dict):
                raise CortexError("The page sent a command that this server does not know. Reload it.")
            self.commands[name](request, **arguments)
            self._validate(request)
            return True
        except ValidationError as error:
            request.reply.problems.append(in_plain_words(error))
        except CortexError as error:
            request.reply.problems.append(str(error))
        except OSError as error:
            request.reply.problems.append(f"{error.filename or 'That'}: cannot be read ({error.strerror}).")
        request.state = request.previous = before
        return False

    def _validate(self, request: Request) -> None:
        for feature in self.features:
            feature.validate(request)

    def _shared(self, request: Request) -> Values:
        titles = {name: page.title for name, page in self.pages.items()}
        own = {"state": request.state.values, "pages": titles, "undo_steps": request.undo_steps}
        return own | self.frame.values(request)

    def _draw(self, regions: Regions, shared: Values) -> list[tuple[str, str]]:
        template = self.templates.get_template
        return [(name, template(f"{name}.html").render(shared, **values)) for name, values in regions.items()]


def go(request: Request, **values: Any) -> None:
    """Sets fields of the link. With none, it only draws the page again."""
    request.change({name: values[name] for name in request.state.names(InLink) if name in values})


def follow_link(request: Request, query: str = "") -> None:
    try:
        request.state = request.state.at(query)
    except CortexError as error:
        request.state = request.state.at("")
        request.reply.problems.append(f"That link is damaged. {error}")
    request.previous = request.state


def _require_unique(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Declared twice: {', '.join(repeated)}")
