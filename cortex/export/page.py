"""A sheet for a paper: text and images placed in points from its top left, and saved as PDF, SVG or PNG."""

from __future__ import annotations

import io
import re
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from cortex.errors import CortexError

FORMATS = ("pdf", "svg", "png")
WIDTHS = {1: 239, 2: 504}  # of one and two columns of a usual proceedings page
SIZE, LINE = 8, 10.5  # at either width, since a figure is drawn at its printed size
INK = "#111111"
STYLE = {"font.family": "DejaVu Sans", "font.size": SIZE, "pdf.fonttype": 42, "svg.fonttype": "none"}
UNDRAWABLE = "[in a script that the figure's font cannot draw]"
_drawing = threading.Lock()  # Matplotlib's settings are global


class Piece(NamedTuple):
    text: str
    color: str = INK
    bold: bool = False
    underlined: bool = False


@contextmanager
def printing(kind: str, columns: int) -> Iterator[None]:
    if kind not in FORMATS:
        raise CortexError(f'A figure is one of {", ".join(FORMATS)}, not "{kind}".')
    if columns not in WIDTHS:
        raise CortexError(f"A figure is 1 or 2 columns wide, not {columns}.")
    with _drawing, mpl.rc_context({**STYLE, "text.parse_math": False}):  # type: ignore[arg-type, dict-item]
        yield


def saved(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=300)
    return file.getvalue()


class Page:
    """Its height is known only at the end, so drawing waits until `save`."""

    def __init__(self, width: float) -> None:
        self.width, self.height = width, 0.0
        self.undrawable: list[str] = []
        self._later: list[Callable[[Figure], object]] = []

    def paragraph(self, pieces: Sequence[Piece], left: float, top: float, right: float) -> float:
        """Wraps at spaces, and returns its bottom. Bold pieces are its label."""
        for bold in (True, False):
            if not _drawable(text := "".join(piece.text for piece in pieces if piece.bold == bold)):
                self.undrawable.append(text)
                others = [piece for piece in pieces if piece.bold != bold]
                pieces = (
                    [Piece(f"{UNDRAWABLE} ", bold=True), *others] if bold else [*others, Piece(UNDRAWABLE, "#777777")]
                )
        words: list[list[Piece]] = [[]]  # each is pieces with no space between them
        for piece in pieces:
            for part in filter(None, re.split(r"(\s+)", piece.text)):
                words += [[]] if part.isspace() else []
                words[-1] += [] if part.isspace() else [piece._replace(text=part)]
        x, y = left, top + SIZE
        for word in filter(None, words):
            if x > left and x + sum(_width(piece.text, piece.bold) for piece in word) > right:
                x, y = left, y + LINE
            for piece in word:
                self._write(x, y, piece)
                x += _width(piece.text, piece.bold)
            x += _width(" ", False)
        self.height = max(self.height, bottom := y + LINE - SIZE)
        return bottom

    def axes(self, left: float, top: float, width: float, height: float, draw: Callable[[Axes], Any]) -> None:
        def place(figure: Figure) -> None:
            box = left / self.width, 1 - (top + height) / self.height, width / self.width, height / self.height
            draw(axes := figure.add_axes(box))
            axes.set_axis_off()

        self.height = max(self.height, top + height)
        self._later.append(place)

    def save(self, kind: str) -> bytes:
        self.height += 1
        figure = Figure((self.width / 72, self.height / 72))
        for draw in self._later:
            draw(figure)
        return saved(figure, kind)

    def _write(self, x: float, y: float, piece: Piece) -> None:
        def write(figure: Figure) -> None:
            weight = "bold" if piece.bold else "normal"
            figure.text(x / self.width, 1 - y / self.height, piece.text, color=piece.color, weight=weight)
            if piece.underlined:
                ends = [x / self.width, (x + _width(piece.text, piece.bold)) / self.width]
                figure.add_artist(Line2D(ends, [1 - (y + 2) / self.height] * 2, color=piece.color, linewidth=0.7))

        self._later.append(write)


def _drawable(text: str) -> bool:
    """Words are placed one by one from the left, so right-to-left scripts would come out in the wrong order."""
    font = get_font(findfont(FontProperties()))
    return all(
        c.isspace() or (font.get_char_index(ord(c)) and unicodedata.bidirectional(c) not in ("R", "AL")) for c in text
    )


@cache
def _width(text: str, bold: bool) -> float:
    font = FontProperties(size=10 * SIZE, weight="bold" if bold else "normal")
    # Between two bars, because a space alone has no width of its own.
    outer, bars = (text_to_path.get_text_width_height_descent(f"|{t}|", font, False)[0] for t in (text, ""))
    return float(outer - bars) / 10
