"""Pairs of the visitor's own images. Each stays in the strip until it is removed."""

from __future__ import annotations

import re
import uuid
from contextlib import suppress
from pathlib import Path

from cortex.data.fields import SIDE_WORDS, words_in
from cortex.data.inputs import SIDES, InputImage
from cortex.errors import CortexError
from webapp.request import PageRequest, command
from webapp.state import FRESH_PAIR, OwnPair, Side
from webapp.uploads import as_upload, uploaded

PHOTOS = Path(__file__).parent / "static" / "photos"


def own_pair(request: PageRequest) -> OwnPair | None:
    return next((own for own in request.state.own_pairs if own.id == request.state.own), None)


def put_own_pair(request: PageRequest, images: dict[str, str], replacing: OwnPair | None = None) -> None:
    same = next((own for own in request.state.own_pairs if own.images == images), None)
    new = OwnPair.model_validate(
        {"id": old.id if (old := same or replacing) else uuid.uuid4().hex[:8], "images": images}
    )
    pairs = [new if own.id == new.id else own for own in request.state.own_pairs if own is not replacing or not same]
    request.change(FRESH_PAIR, page="compare", own=new.id, own_pairs=pairs if new in pairs else [*pairs, new])


@command
def add_images(request: PageRequest, paths: list[str], side: Side | None = None, keep_other: bool = False) -> None:
    """Two files are a pair. One waits for the second, unless it is to replace one image of the pair on screen."""
    if not 1 <= len(paths) <= len(SIDES):
        raise CortexError(f"Choose one image or two, not {len(paths)}.")
    given: dict[str, str] = dict(zip(SIDES, in_order(paths), strict=True)) if len(paths) == 2 else {}
    own = own_pair(request)
    waiting = own if own and len(own.images) == 1 and not given else None
    if not given:
        given = {side or ("after" if waiting and "before" in waiting.images else "before"): paths[0]}
    given = _readable(request, given)
    if given:
        kept: dict[str, str] = {}
        if own and (waiting or keep_other):
            kept = {str(name): path for name, path in own.images.items()}
        elif keep_other:
            pair = request.dataset.find(request.state.pair)
            files = (pair.after, pair.before) if request.state.swapped else (pair.before, pair.after)
            kept = {name: as_upload(Path(file)) for name, file in zip(SIDES, files, strict=True) if file}
        put_own_pair(request, kept | given, waiting)


def _readable(request: PageRequest, given: dict[str, str]) -> dict[str, str]:
    """Two files are first tried as the pair that the page will show, so that they are decoded once."""
    if len(given) == len(SIDES):
        with suppress(CortexError):
            for image in request.workspace.uploaded_inputs(*(uploaded(given[side]) for side in SIDES)).images:
                image.checked()
            return given
    good = {}
    for side, path in given.items():
        try:
            InputImage(uploaded(path)).checked()
            good[side] = path
        except CortexError as error:
            request.reply.problems.append(str(error))
    return good


def photo_examples() -> list[str]:
    return sorted(path.name.partition("-")[0] for path in PHOTOS.glob("*-before.jpg"))


@command
def open_photo(request: PageRequest, name: str) -> None:
    if name not in photo_examples():
        raise CortexError(f"There is no photo example called {name[:40]}.")
    put_own_pair(request, {side: as_upload(PHOTOS / f"{name}-edited-{side}.jpg") for side in SIDES})


@command
def remove_own_pair(request: PageRequest) -> None:
    request.change(FRESH_PAIR, own_pairs=[own for own in request.state.own_pairs if own.id != request.state.own])


def in_order(paths: list[str]) -> list[str]:
    """Before and then after, where the files' names say which is which; else as they came."""
    first, second = (words_in(re.split(r"[/\\]", path)[-1].rpartition(".")[0]) for path in paths)
    only_first, only_second = set(first) - set(second), set(second) - set(first)
    for before, after in (*SIDE_WORDS, ("default", "semantic"), ("default", "nonsemantic")):
        if before in only_second or after in only_first:
            return paths[::-1]
        if before in only_first or after in only_second:
            break
    return paths
