"""A sheet for a paper: text and images placed in points from its top left, and saved as PDF, SVG or PNG."""

from __future__ import annotations

import io
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from cortex.errors import CortexError
from cortex.export.figures.fonts import FAMILY, families_for, is_wide

FORMATS = ("pdf", "svg", "png")
WIDTHS = {1: 239, 2: 504}  # of one and two columns of a usual proceedings page
SIZE, LINE = 8, 10.5  # at either width, since a figure is drawn at its printed size
POINTS_PER_INCH, DPI = 72, 300
INK, QUIET = "#111111", "#555555"
STYLE: dict[Any, Any] = {
    "font.family": FAMILY,
    "font.size": SIZE,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "svg.fonttype": "none",
    "text.parse_math": False,
}
UNDRAWABLE = "[in a script that the figure's font cannot draw]"
_drawing = threading.Lock()  # Matplotlib's settings are global


class Piece(NamedTuple):
    text: str
    color: str = INK
    bold: bool = False
    underlined: bool = False


@contextmanager
def printing(kind: str, columns: int) -> Iterator[Page]:
    if kind not in FORMATS:
        raise CortexError(f'A figure is one of {", ".join(FORMATS)}, not "{kind}".')
    if columns not in WIDTHS:
        raise CortexError(f"A figure is 1 or 2 columns wide, not {columns}.")
    with _drawing, mpl.rc_context(STYLE):
        yield Page(WIDTHS[columns])


class Page:
    """Its height is known only at the end, so drawing waits until `save`."""

    def __init__(self, width: float) -> None:
        self.width, self.height = width, 0.0
        self.undrawable: list[str] = []
        self._later: list[Callable[[Figure], object]] = []

    def paragraph(self, pieces: Sequence[Piece], left: float, top: float, right: float) -> float:
        """Wraps at spaces, and returns its bottom. Bold pieces are its label."""
        label = [piece for piece in pieces if piece.bold]
        body = [piece for piece in pieces if not piece.bold]
        if not self._can_draw(label):
            label = [Piece(f"{UNDRAWABLE} ", bold=True)]
        if not self._can_draw(body):
            body = [Piece(UNDRAWABLE, QUIET)]
        x, y = left, top + SIZE
        for spaced, word in _words([*label, *body], right - left):
            if spaced and x > left:
                x += text_width(" ")
            if x > left and x + sum(text_width(piece.text, piece.bold) for piece in word) > right:
                x, y = left, y + LINE
            for piece in word:
                self._write(x, y, piece)
                x += text_width(piece.text, piece.bold)
        bottom = y + LINE - SIZE
        self.height = max(self.height, bottom)
        return bottom

    def axes(self, left: float, top: float, width: float, height: float, draw: Callable[[Axes], Any]) -> None:
        def place(figure: Figure) -> None:
            box = left / self.width, 1 - (top + height) / self.height, width / self.width, height / self.height
            draw(figure.add_axes(box))

        self.height = max(self.height, top + height)
        self._later.append(place)

    def save(self, kind: str) -> bytes:
        self.height += 1
        figure = Figure((self.width / POINTS_PER_INCH, self.height / POINTS_PER_INCH))
        for draw in self._later:
            draw(figure)
        file = io.BytesIO()
        figure.savefig(file, format=kind, dpi=DPI)
        return file.getvalue()

    def _can_draw(self, pieces: Sequence[Piece]) -> bool:
        text = "".join(piece.text for piece in pieces)
        if families_for(text) is None:
            self.undrawable.append(text)
            return False
        return True

    def _write(self, x: float, y: float, piece: Piece) -> None:
        def write(figure: Figure) -> None:
            font = _font(piece.text, piece.bold, SIZE)
            figure.text(x / self.width, 1 - y / self.height, piece.text, color=piece.color, fontproperties=font)
            if piece.underlined:
                ends = [x / self.width, (x + text_width(piece.text, piece.bold)) / self.width]
                below = 1 - (y + 2) / self.height
                figure.add_artist(Line2D(ends, [below, below], color=piece.color, linewidth=0.7))

        self._later.append(write)


@lru_cache(maxsize=10_000)
def text_width(text: str, bold: bool = False) -> float:
    enlarged = 10  # widths at small sizes are rounded to whole pixels
    font = _font(text, bold, enlarged * SIZE)
    # Between two bars, because a space alone has no width of its own.
    with_text, bars = (text_to_path.get_text_width_height_descent(t, font, False)[0] for t in (f"|{text}|", "||"))
    return float(with_text - bars) / enlarged


def _font(text: str, bold: bool, size: float) -> FontProperties:
    families = families_for(text) or [FAMILY]
    weight = "bold" if bold and families == [FAMILY] else "normal"  # a fallback font may have no bold
    return FontProperties(family=families, size=size, weight=weight)


def _words(pieces: Sequence[Piece], width: float) -> Iterator[tuple[bool, list[Piece]]]:
    """What is kept together on a line, and whether a space stands before it."""
    word: list[Piece] = []
    spaced = False
    for piece in pieces:
        for part in filter(None, re.split(r"(\s+)", piece.text)):
            breakable = any(map(is_wide, part)) or text_width(part, piece.bold) > width
            if word and (part.isspace() or breakable):
                yield spaced, word
                word, spaced = [], False
            if part.isspace():
                spaced = True
            elif breakable:
                for character in part:
                    yield spaced, [piece._replace(text=character)]
                    spaced = False
            else:
                word.append(piece._replace(text=part))
    if word:
        yield spaced, word
