"""Pairs that no dataset holds: the visitor's own images, which stay until they are removed, and the photo examples."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from cortex.data.inputs import SIDES, other_side
from cortex.data.readers.fields import words_in
from cortex.errors import CortexError
from webapp.frame.request import PageRequest
from webapp.hosting.uploads import as_upload, release, uploaded
from webapp.pages.compare.state import FRESH_PAIR, Kept, OpenPair, OwnPair, Side

PHOTOS = Path(__file__).parent / "photos"
PHOTO_PREFIX = "photo-"  # of `OpenPair.own`, for an example
BEFORE_WORDS = {"before", "bef", "pre", "old", "earlier", "first", "left", "source", "original", "default"}
AFTER_WORDS = {"after", "aft", "post", "new", "later", "second", "right", "target", "edited", "semantic", "nonsemantic"}


def own_pair(request: PageRequest) -> OwnPair | None:
    """The uploaded pair on screen, if one is."""
    return next((own for own in request.state[Kept].own_pairs if own.id == request.state[OpenPair].own), None)


def own_files(request: PageRequest) -> dict[str, Path] | None:
    """The files of the uploaded pair or photo example on screen, by the side on which they show."""
    photo = request.state[OpenPair].own.removeprefix(PHOTO_PREFIX)
    if own := own_pair(request):
        files = _files(own.images)
    elif photo in photo_examples():
        files = {side: PHOTOS / f"{photo}-edited-{side}.jpg" for side in SIDES}
    else:
        return None
    return _swapped(files) if request.state[OpenPair].swapped else files


@cache
def photo_examples() -> list[str]:
    return sorted(path.name.partition("-")[0] for path in PHOTOS.glob("*-before.jpg"))


def validate(request: PageRequest) -> None:
    pairs = request.state[Kept].own_pairs
    request.change(own_pairs=[own for own in pairs if request.keep_uploads(own.images.values())])
    if request.state[OpenPair].own and own_files(request) is None:
        if not request.reply.problems:
            request.reply.problems.append("That view showed uploaded images, which this browser does not have.")
        request.change(FRESH_PAIR)


def open_photo(request: PageRequest, name: str) -> None:
    if name not in photo_examples():
        raise CortexError(f"There is no photo example called {name[:40]}.")
    request.change(FRESH_PAIR, page="compare", own=PHOTO_PREFIX + name)


def add_images(request: PageRequest, paths: list[str], side: Side | None = None, keep_other: bool = False) -> None:
    """Two files are a pair. One waits for the second, unless it is to replace one image of the pair on screen."""
    if not 1 <= len(paths) <= len(SIDES):
        raise CortexError(f"Choose one image or two, not {len(paths)}.")
    try:
        if request.keep_uploads(paths):  # first, so that they are decoded once, at the place where they stay
            _add_images(request, paths, side, keep_other)
    finally:
        _release_unused(request, paths)


def _add_images(request: PageRequest, paths: list[str], side: Side | None, keep_other: bool) -> None:
    own, kept = own_pair(request), {}
    if len(paths) == len(SIDES):
        given = dict(zip(SIDES, in_order(paths), strict=True))
    else:
        if keep_other or (own and len(own.images) == 1):
            kept = _files_on_screen(request)
        given = {side or ("after" if "before" in kept else "before"): paths[0]}
    if readable := _readable(request, given):
        others = {side: str(file) if own else as_upload(file) for side, file in kept.items() if side not in readable}
        _show_images(request, others | readable, own if kept else None)


def remove_own_pair(request: PageRequest) -> None:
    if own := own_pair(request):
        request.change(FRESH_PAIR, own_pairs=[other for other in request.state[Kept].own_pairs if other != own])
        request.offer_undo("Removed the pair.", restore_own_pair, own=own)
        _release_unused(request, own.images.values())


def restore_own_pair(request: PageRequest, own: OwnPair) -> None:
    """Undoes a removal or a replacement. A second image that was added since stays."""
    now = next((other.images for other in request.state[Kept].own_pairs if other.id == own.id), {})
    put_own_pair(request, own.model_copy(update={"images": now | own.images}))
    _release_unused(request, now.values())


def put_own_pair(request: PageRequest, own: OwnPair) -> None:
    """In place of the one with its id, or else as the last."""
    by_id = {other.id: other for other in request.state[Kept].own_pairs} | {own.id: own}
    request.change(own_pairs=list(by_id.values()))


def in_order(paths: list[str]) -> list[str]:
    """Before and then after. Words decide where both names agree, as "old" and "new" do; else the natural order."""
    stems = {path: re.split(r"[/\\]", path)[-1].rpartition(".")[0] for path in paths}
    first, second = (set(words_in(stems[path])) for path in paths)
    only_first, only_second = first - second, second - first
    forwards = bool(only_first & BEFORE_WORDS and only_second & AFTER_WORDS)
    backwards = bool(only_first & AFTER_WORDS and only_second & BEFORE_WORDS)
    if forwards != backwards:
        return paths if forwards else paths[::-1]
    return sorted(paths, key=lambda path: _natural(stems[path]))


def _natural(name: str) -> list[str | int]:
    """Sorts "day 9" before "day 10". Text and numbers alternate, so equal places hold equal types."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _files(images: Mapping[Any, str]) -> dict[str, Path]:
    """Uploads are compared by these, because a file moves and so has several paths."""
    return {side: uploaded(path) for side, path in images.items()}


def _swapped(files: dict[str, Path]) -> dict[str, Path]:
    return {other_side(side): file for side, file in files.items()}


def _files_on_screen(request: PageRequest) -> dict[str, Path]:
    if (files := own_files(request)) is not None:
        return files
    if (pair := request.dataset.by_id.get(request.state[OpenPair].pair)) is None:
        return {}
    files = {side: Path(path) for side, path in zip(SIDES, (pair.before, pair.after), strict=True) if path}
    return _swapped(files) if request.state[OpenPair].swapped else files


def _show_images(request: PageRequest, images: dict[str, str], replacing: OwnPair | None) -> None:
    """Images that are open already are not added again."""
    pairs = request.state[Kept].own_pairs
    same = next((own for own in pairs if _files(own.images) == _files(images)), None)
    shown = same or OwnPair.model_validate(
        {"id": replacing.id if replacing else uuid.uuid4().hex[:8], "images": images}
    )
    put_own_pair(request, shown)
    if same:
        request.change(own_pairs=[own for own in pairs if own == same or own != replacing])
    request.change(FRESH_PAIR, page="compare", own=shown.id)
    if replacing and not set(_files(replacing.images).values()) <= set(_files(images).values()):
        request.offer_undo("Replaced the image.", restore_own_pair, own=replacing)
        _release_unused(request, replacing.images.values())


def _release_unused(request: PageRequest, paths: Iterable[str]) -> None:
    """Only the owner's. A visitor's expire by themselves, and another person may have sent the same file."""
    if request.policy.shared:
        return
    used = {uploaded(path) for own in request.state[Kept].own_pairs for path in own.images.values()}
    used |= {path for file in request.own_files for path in file.on_disk()}
    for path in paths:
        with suppress(CortexError):  # it is gone already
            if uploaded(path) not in used:
                release([path])


def _readable(request: PageRequest, given: dict[str, str]) -> dict[str, str]:
    files, readable = _files(given), {}
    for side, file in files.items():
        try:
            request.workspace.uploaded_image(file, files.get(other_side(side))).checked()
            readable[side] = given[side]
        except CortexError as error:
            request.reply.problems.append(str(error))
    return readable
