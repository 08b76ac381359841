"""Export: a figure of the pair on screen or of the starred ones, and a link to this view."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from webapp.frame.request import PageRequest
from webapp.pages.compare.on_screen import compare_on_screen
from webapp.pages.compare.stars import compare_starred, stars_of
from webapp.pages.compare.state import Maps
from webapp.tools.tool import Panel, Tool

Columns = Annotated[int, Field(ge=1, le=2)]
PictureFormat = Literal["pdf", "svg", "png"]


def export_figure(
    request: PageRequest,
    format: PictureFormat,
    of: Literal["screen", "stars"],
    style: Literal["captions", "sentences", "maps", "itda"] = "captions",
    columns: Columns = 2,
    maps: bool = False,
) -> None:
    from cortex.export.figures import pairs

    chosen, stars = request.state[Maps], stars_of(request).values()
    if of == "screen":
        shown = [(compare_on_screen(request), chosen.sentence)]
    elif 0 < len(stars) <= pairs.MAX_PAIRS:
        shown = [(compare_starred(request, star), star.sentence) for star in stars]
    else:
        raise CortexError(f"A figure holds 1 to {pairs.MAX_PAIRS} starred pairs, and {len(stars)} are starred.")
    request.answers.require_all()
    panels = [
        pairs.FigurePair(compared, chosen.focus, chosen.map, _if_there(compared, sentence), chosen.outline)
        for compared, sentence in shown
    ]
    drawn = pairs.draw_figure(panels, format, maps, style, columns)
    request.reply.message = " ".join(drawn.warnings)
    request.offer(f"cortex-figure.{format}", drawn.content)


def _if_there(compared: ComparedPair, sentence: str) -> str:
    """It may have been chosen among other sentences, such as those of a covered image."""
    side, _, number = sentence.partition(":")
    counts = [len(compared.answers[name].sentences.get(side, ())) for name in compared.with_sentences]
    return sentence if number.isdecimal() and int(number) < min(counts, default=0) else ""


TOOL = Tool(name="share", title="Export", in_sight=True, commands=[export_figure], answers=lambda *_: Panel())
