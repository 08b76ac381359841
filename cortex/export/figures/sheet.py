"""A sheet for a paper: rows and columns of text and pictures, placed by Matplotlib's nested grids.

Lengths are in points. Matplotlib cannot wrap text of several colors, so a paragraph is broken into lines here.
Every height is then known. Constrained layout would only add a solver, which needs many seconds for four pairs.
"""

from __future__ import annotations

import io
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.gridspec import SubplotSpec
from matplotlib.textpath import text_to_path

from cortex.errors import CortexError
from cortex.export.figures.fonts import FAMILY, families_for, is_wide

FORMATS = ("pdf", "svg", "png")
WIDTHS = {1: 239, 2: 504}  # of one and two columns of a usual proceedings page
SIZE, LINE = 8, 10.5  # at either width, since a figure is drawn at its printed size
SIDE_PAD, END_PAD = 2.5, 1  # around each block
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


class Block(Protocol):
    def height(self, width: float) -> float: ...

    def draw(self, figure: Figure, place: SubplotSpec, width: float) -> None: ...


@dataclass
class Picture:
    ratio: float  # its width over its height
    paint: Callable[[Axes], object]

    def height(self, width: float) -> float:
        return (width - 2 * SIDE_PAD) / self.ratio + 2 * END_PAD

    def draw(self, figure: Figure, place: SubplotSpec, width: float) -> None:
        self.paint(_bare_axes(figure, place))


@dataclass
class Text:
    paragraphs: Sequence[Sequence[Piece]]

    def height(self, width: float) -> float:
        return LINE * len(self._lines(width)) + 2 * END_PAD

    def draw(self, figure: Figure, place: SubplotSpec, width: float) -> None:
        lines, axes = self._lines(width), _bare_axes(figure, place)
        axes.set(xlim=(0, width - 2 * SIDE_PAD), ylim=(LINE * len(lines), 0))
        for number, line in enumerate(lines):
            y = number * LINE + SIZE
            for x, piece in line:
                font = _font(piece.text, piece.bold, SIZE)
                axes.text(x, y, piece.text, color=piece.color, fontproperties=font, in_layout=False)
                if piece.underlined:
                    axes.plot([x, x + text_width(piece.text)], [y + 1.5] * 2, color=piece.color, linewidth=0.7)

    def _lines(self, width: float) -> list[list[tuple[float, Piece]]]:
        """Each piece with where it starts."""
        lines: list[list[tuple[float, Piece]]] = []
        room = width - 2 * SIDE_PAD
        for paragraph in self.paragraphs:
            x = room  # so that it starts a line
            for spaced, word in _words(paragraph, room):
                x += text_width(" ") if spaced else 0
                if not lines or x + sum(text_width(piece.text, piece.bold) for piece in word) > room:
                    lines.append([])
                    x = 0
                for piece in word:
                    _extend(lines[-1], x, piece, spaced)
                    spaced = False
                    x += text_width(piece.text, piece.bold)
        return lines


@dataclass
class Row:
    """Blocks side by side, from its top."""

    blocks: Sequence[Block]
    shares: Sequence[float]  # of its width

    def height(self, width: float) -> float:
        return max(block.height(share * width) for block, share in zip(self.blocks, self.shares, strict=False))

    def draw(self, figure: Figure, place: SubplotSpec, width: float) -> None:
        grid = place.subgridspec(1, len(self.shares), width_ratios=self.shares, wspace=0)
        for k, block in enumerate(self.blocks):
            Column([block], self.height(width)).draw(figure, grid[k], self.shares[k] * width)


@dataclass
class Column:
    blocks: Sequence[Block]
    at_least: float = 0  # high; the rest stays empty

    def height(self, width: float) -> float:
        return max(self.at_least, sum(block.height(width) for block in self.blocks))

    def draw(self, figure: Figure, place: SubplotSpec, width: float) -> None:
        heights = [block.height(width) for block in self.blocks]
        ratios = [*heights, max(0, self.at_least - sum(heights))]
        grid = place.subgridspec(len(ratios), 1, height_ratios=ratios, hspace=0)
        for k, block in enumerate(self.blocks):
            block.draw(figure, grid[k], width)


@contextmanager
def printing(kind: str, columns: int) -> Iterator[Sheet]:
    if kind not in FORMATS:
        raise CortexError(f'A figure is one of {", ".join(FORMATS)}, not "{kind}".')
    if columns not in WIDTHS:
        raise CortexError(f"A figure is 1 or 2 columns wide, not {columns}.")
    with _drawing, mpl.rc_context(STYLE):
        yield Sheet(WIDTHS[columns])


class Sheet:
    def __init__(self, width: float) -> None:
        self.width = width
        self.undrawable: list[str] = []

    def text(self, *paragraphs: Sequence[Piece]) -> Text:
        """A paragraph's bold pieces are its label. What no font can draw gets a stand-in."""
        drawable = []
        for pieces in paragraphs:
            label = self._drawable([piece for piece in pieces if piece.bold], Piece(f"{UNDRAWABLE} ", bold=True))
            body = self._drawable([piece for piece in pieces if not piece.bold], Piece(UNDRAWABLE, QUIET))
            drawable.append([*label, *body])
        return Text(drawable)

    def save(self, content: Block, kind: str) -> bytes:
        size = self.width / POINTS_PER_INCH, content.height(self.width) / POINTS_PER_INCH
        figure = Figure(size)
        content.draw(figure, figure.add_gridspec(left=0, right=1, bottom=0, top=1)[0], self.width)
        file = io.BytesIO()
        figure.savefig(file, format=kind, dpi=DPI)
        return file.getvalue()

    def _drawable(self, pieces: list[Piece], stand_in: Piece) -> list[Piece]:
        text = "".join(piece.text for piece in pieces)
        if families_for(text) is not None:
            return pieces
        self.undrawable.append(text)
        return [stand_in]


def _extend(line: list[tuple[float, Piece]], x: float, piece: Piece, spaced: bool) -> None:
    """Words of one style become one text, which is quicker to draw and easier to edit."""
    if line and line[-1][1]._replace(text="") == piece._replace(text=""):
        x, earlier = line.pop()
        piece = piece._replace(text=earlier.text + " " * spaced + piece.text)
    line.append((x, piece))


def _bare_axes(figure: Figure, place: SubplotSpec) -> Axes:
    width, height = figure.get_size_inches() * POINTS_PER_INCH
    axes = figure.add_axes(place.get_position(figure).padded(-SIDE_PAD / width, -END_PAD / height).bounds)
    axes.set_axis_off()
    return axes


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
