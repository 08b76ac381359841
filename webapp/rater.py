"""The rater's side of a blind comparison: a page of its own, outside the app, whose answers never name a system.

They carry no pair id either, because an id can tell whether the pair changed.
"""

from __future__ import annotations

import logging
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from cortex.annotations.ratings.files import CHOICES
from cortex.annotations.ratings.studies import MAX_RATERS, Study, StudyStore, Turn, rater_name
from cortex.errors import CortexError
from cortex.export.html.templating import environment
from webapp.workspace import Workspace

ROUTE = "rate"
HERE = Path(__file__).parent
MAX_BODY = 2000  # bytes
HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Robots-Tag": "noindex"}
NO_SUCH_STUDY = "This link leads to no comparison. It may be incomplete, or the comparison was deleted."
NO_IMAGES = "The images of this pair cannot be shown now. Tell the person who sent you the link."
STORE_FAILED = "The server could not read or save the ratings. Tell the person who sent you the link."


class Step(BaseModel):
    """What the page sends. With a choice, the answer is the next pair; without one, the pair at `position`."""

    rater: str
    position: int | None = None  # None for the first pair that this rater has not rated
    choice: str | None = None


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def rater_routes(workspace: Workspace) -> list[Route]:
    def page(request: Request) -> Response:
        """The page is the same for every study, so it needs no login."""
        with suppress(CortexError):  # the first step reports a store that cannot be read
            if StudyStore().find(request.path_params["key"]) is None:
                return PlainTextResponse(NO_SUCH_STUDY, 404, HEADERS)
        return HTMLResponse(_page(), headers=HEADERS)

    async def step(request: Request) -> Response:
        try:
            if not await request.app.is_authenticated(request):  # Gradio's own check of --login
                raise RefusedError(401, "Log in first.")
            sent = await _read_step(request)
            answer = await run_in_threadpool(_answer, workspace, request.path_params["key"], sent)
        except RefusedError as refusal:
            return JSONResponse({"error": str(refusal)}, refusal.status, HEADERS)
        except CortexError as error:  # it names a file, which is for the server's owner to see
            logging.getLogger(__name__).error("%s", error)
            return JSONResponse({"error": STORE_FAILED}, 503, HEADERS)
        return JSONResponse(answer, headers=HEADERS)

    path = f"/{ROUTE}/{{key}}"
    return [Route(path, page, methods=["GET"]), Route(path, step, methods=["POST"])]


@cache
def _page() -> str:
    css, script = ((HERE / "static" / name).read_text(encoding="utf-8") for name in ("rater.css", "rater.js"))
    return environment(HERE / "templates").get_template("rater.html").render(css=css, script=script)


async def _read_step(request: Request) -> Step:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise RefusedError(413, "That request is too large.")
    try:
        step = Step.model_validate_json(body)
        step.rater = rater_name(step.rater)
    except ValidationError as error:
        raise RefusedError(400, "The page sent something that the server cannot read. Reload it.") from error
    except CortexError as error:
        raise RefusedError(400, str(error)) from error
    return step


def _answer(workspace: Workspace, key: str, step: Step) -> dict[str, Any]:
    store = StudyStore()
    study = store.find(key)
    if study is None:
        raise RefusedError(404, NO_SUCH_STUDY)
    turns, position = study.turns(step.rater), step.position
    if position is not None and not 0 <= position < len(turns):
        raise RefusedError(400, "This comparison has no such pair.")
    if step.choice is not None:
        if position is None or step.choice not in CHOICES:
            raise RefusedError(400, "A choice is first, second or tie, and belongs to a pair.")
        if not store.choose(study, step.rater, turns[position], step.choice):
            raise RefusedError(403, f"This comparison has its limit of {MAX_RATERS} raters.")
    choices = store.choices(study, step.rater)
    if step.choice is not None or position is None:
        start = 0 if position is None else position + 1  # a pair that was skipped comes again at the end
        order = [*range(start, len(turns)), *range(start)]
        position = next((k for k in order if turns[k].item not in choices), len(turns))
    answer: dict[str, Any] = {"rater": step.rater, "rated": len(choices), "total": len(turns), "position": position}
    if position < len(turns):
        answer |= _shown(workspace, study, turns[position]) | {"choice": choices.get(turns[position].item)}
    return answer


def _shown(workspace: Workspace, study: Study, turn: Turn) -> dict[str, Any]:
    key = study.items[turn.item].pair
    dataset = next(filter(key.is_in, list(workspace.catalog.datasets.values())), None)
    images = workspace.inputs(dataset.by_id[key.pair]).images if dataset else ()
    uris = [workspace.picture(image).uri for image in images]
    if not uris or not all(uris):
        return {"problem": NO_IMAGES}
    captions = [entry.caption.encode(errors="replace").decode() for entry in study.shown(turn)]
    return {"images": uris, "captions": captions}
