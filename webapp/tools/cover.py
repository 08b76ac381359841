"""Cover a region: a box of one image is painted over, and the systems run again."""

from __future__ import annotations

from contextlib import suppress
from typing import Annotated

from pydantic import Field

from cortex.data.inputs import SIDES
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.probes.one_pair import covered
from webapp.frame.request import PageRequest
from webapp.framework.state import InBrowser, InLink, Text, at_most
from webapp.pages.compare.on_screen import Keys, keeping, kept_for, keys_of, on_screen
from webapp.pages.compare.state import Side
from webapp.tools.tool import Panel, Tool, image_readers, rerun

Percent = Annotated[float, Field(ge=0, le=100)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Box = tuple[Side, Fraction, Fraction, Fraction, Fraction]  # left, top, right and bottom


class Cover(InLink, frozen=True):
    cover: Box | None = None


class Covers(InBrowser, frozen=True):
    covers: Annotated[dict[Text, Box], at_most(50, "At most {} pairs can have a cover. Remove some first.")] = {}


def answers(request: PageRequest, compared: ComparedPair) -> Panel:
    systems, pair, cover = image_readers(request, compared), compared.inputs, request.state[Cover].cover
    if cover is None:
        return Panel({"key": keys_of(pair)[0], "again": None})
    images = dict(zip(SIDES, pair.images, strict=True))
    images[cover[0]] = covered(images[cover[0]], cover[1:])
    run = rerun(request, compared, systems, pair.with_images(*images.values()), "a covered area")
    return Panel({"key": keys_of(pair)[0], "again": run}, run.compared)


def recall(request: PageRequest) -> None:
    """A cover stays on its image when the pair is swapped."""
    request.change(cover=None)
    if covers := request.state[Covers].covers:
        with suppress(CortexError):  # the viewer tells of an image that cannot be read
            request.change(cover=kept_for(covers, keys_of(on_screen(request)[0]), _turned))


def cover_region(
    request: PageRequest, side: Side, left: Percent, top: Percent, right: Percent, bottom: Percent
) -> None:
    left, right = sorted((left, right))
    top, bottom = sorted((top, bottom))
    _put(request, (side, left / 100, top / 100, right / 100, bottom / 100), "Covered a region.")


def remove_cover(request: PageRequest) -> None:
    _put(request, None, "Removed the cover.")


def restore_cover(request: PageRequest, keys: Keys, box: Box | None) -> None:
    request.change(covers=keeping(request.state[Covers].covers, keys, box))


def _put(request: PageRequest, box: Box | None, undo_label: str) -> None:
    """A first cover is a step too. Else the Undo of an earlier one's removal would overwrite it."""
    keys, old = keys_of(on_screen(request)[0]), request.state[Cover].cover
    request.change(cover=box, covers=keeping(request.state[Covers].covers, keys, box))
    if old != box:
        request.offer_undo(undo_label, restore_cover, keys=keys, box=old)


def _turned(box: Box) -> Box:
    return ("after" if box[0] == "before" else "before", *box[1:])


TOOL = Tool(
    name="cover",
    title="Cover a region",
    state=[Cover, Covers],
    commands=[cover_region, remove_cover, restore_cover],
    on_another_pair=recall,
    answers=answers,
)
