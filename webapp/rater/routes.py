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
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from cortex.annotations.ratings.files import CHOICES
from cortex.annotations.ratings.store import MAX_RATERS, StudyStore
from cortex.annotations.ratings.studies import Study, Turn, blinded, rater_name
from cortex.errors import CortexError
from cortex.export.html.templating import environment
from webapp.workspace import Workspace

ROUTE = "rate"
HERE = Path(__file__).parent
MAX_BODY = 2000  # bytes
HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Robots-Tag": "noindex"}
NO_SUCH_STUDY = "This link leads to no comparison. It may be incomplete, or the comparison was deleted."
STORE_FAILED = "The server could not read or save the ratings. Tell the person who sent you the link."


class Step(BaseModel):
    """What the page sends. With a choice, the answer is the next pair; without one, the pair before `position`."""

    rater: str
    position: int | None = None  # None for the first pair that this rater has not rated
    choice: str | None = None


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
                raise HTTPException(401, "Log in first.")
            sent = await _read_step(request)
            answer = await run_in_threadpool(_answer, workspace, request.path_params["key"], sent)
        except HTTPException as refusal:
            return JSONResponse({"error": refusal.detail}, refusal.status_code, HEADERS)
        except CortexError as error:  # it names a file, which is for the server's owner to see
            logging.getLogger(__name__).error("%s", error)
            return JSONResponse({"error": STORE_FAILED}, 503, HEADERS)
        return JSONResponse(answer, headers=HEADERS)

    path = f"/{ROUTE}/{{key}}"
    return [Route(path, page, methods=["GET"]), Route(path, step, methods=["POST"])]


@cache
def _page() -> str:
    css, script = ((HERE / name).read_text(encoding="utf-8") for name in ("rater.css", "rater.js"))
    return environment(HERE).get_template("rater.html").render(css=css, script=script)


async def _read_step(request: Request) -> Step:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise HTTPException(413, "That request is too large.")
    try:
        step = Step.model_validate_json(body)
        step.rater = rater_name(step.rater)
    except ValidationError as error:
        raise HTTPException(400, "The page sent something that the server cannot read. Reload it.") from error
    except CortexError as error:
        raise HTTPException(400, str(error)) from error
    return step


def _answer(workspace: Workspace, key: str, step: Step) -> dict[str, Any]:
    store = StudyStore()
    study = store.find(key)
    if study is None:
        raise HTTPException(404, NO_SUCH_STUDY)
    turns, position = study.turns(step.rater), step.position
    if position is not None and not 0 <= position < len(turns) + (step.choice is None):
        raise HTTPException(400, "This comparison has no such pair.")
    if step.choice is not None:
        if position is None or step.choice not in CHOICES:
            raise HTTPException(400, "A choice is first, second or tie, and belongs to a pair.")
        if not store.choose(study, step.rater, turns[position], step.choice):
            raise HTTPException(403, f"This comparison has its limit of {MAX_RATERS} raters.")
    choices = store.choices(study, step.rater)
    unrated = [k for k, turn in enumerate(turns) if turn.item not in choices]
    if position is None or step.choice is not None:
        order = sorted(unrated, key=lambda k: k < (position or 0))
    else:
        order = [*reversed(range(position)), *range(position, len(turns))]
    answer = {"rater": step.rater, "rated": len(choices), "total": len(turns), "position": len(turns)}
    for k in order:  # a pair whose images are gone or changed is passed over, so that a rater can always finish
        if shown := _shown(workspace, study, turns[k]):
            return answer | shown | {"position": k, "choice": choices.get(turns[k].item)}
    return answer


def _shown(workspace: Workspace, study: Study, turn: Turn) -> dict[str, Any] | None:
    pair = study.items[turn.item].find(workspace.catalog.datasets.values())
    uris = [workspace.picture(image).uri for image in workspace.inputs(pair).images] if pair else []
    if not uris or not all(uris):
        return None
    return {"images": uris, "captions": [blinded(entry.caption) for entry in study.shown(turn)]}
