"""A sheet for a paper. Constrained layout places rows of pictures and text on it. Lengths are in points.

Matplotlib cannot wrap text of several colors, nor choose a figure's height, so both are worked out here.
"""

from __future__ import annotations

import io
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D, ScaledTranslation

from cortex.errors import CortexError
from cortex.export.figures.fonts import FAMILY, SIZE, character_width, family_for, is_wide

FORMATS = ("pdf", "svg", "png")
WIDTHS = {1: 239, 2: 504}  # of one and two columns of a usual proceedings page
LINE, PAD = 10.5, 2  # from one line of text to the next, and around each cell
POINTS_PER_INCH, DPI = 72, 300
INK, QUIET = "#111111", "#555555"
STYLE: dict[Any, Any] = {
    "font.family": [FAMILY],
    "font.size": SIZE,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "svg.fonttype": "none",
    "text.hinting": "none",  # so that text is as wide as it was measured, at any resolution
    "text.parse_math": False,
}
FONT_ADVICE = ". For Chinese, Japanese or Korean, install a font such as Noto Sans CJK."
_drawing = threading.Lock()  # Matplotlib's settings are global


class Piece(NamedTuple):
    text: str
    color: str = INK
    bold: bool = False
    underlined: bool = False

    @property
    def width(self) -> float:
        return sum(character_width(character, self.bold) for character in self.text)


class SheetCell(NamedTuple):
    """Paragraphs of text, or a picture with a title above it and a label below."""

    share: float = 1  # of the sheet's width
    paragraphs: Sequence[Sequence[Piece]] = ()
    paint: Callable[[Axes], object] | None = None
    shape: float = 0  # the picture's height over its width
    title: str = ""
    label: str = ""


Row = Sequence[SheetCell]


class Drawn(NamedTuple):
    content: bytes
    warnings: list[str]


@contextmanager
def printing(kind: str, columns: int) -> Iterator[Sheet]:
    if kind not in FORMATS:
        raise CortexError(f'A figure is one of {", ".join(FORMATS)}, not "{kind}".')
    with _drawing, mpl.rc_context(STYLE):
        yield Sheet(kind, WIDTHS[columns])


class Sheet:
    def __init__(self, kind: str, width: float) -> None:
        self.kind, self.width = kind, width
        self.undrawable: list[str] = []  # words that got a stand-in

    def legible(self, text: str, stand_in: str = "[?]") -> str:
        """With a stand-in for each word that no font can draw. The fonts that the others need join the sheet's."""

        def checked(word: re.Match[str]) -> str:
            families = list(map(family_for, word[0]))
            if all(families):
                mpl.rcParams["font.family"] = list(dict.fromkeys([*mpl.rcParams["font.family"], *families]))
                return word[0]
            self.undrawable.append(word[0])
            return stand_in

        return re.sub(r"\S+", checked, re.sub(r"\s+", " ", text))

    def lines(self, paragraph: Sequence[Piece], width: float) -> list[list[Piece]]:
        """Characters of one style become one piece, which is quicker to draw and easier to edit."""
        characters = [piece._replace(text=character) for piece in paragraph for character in self.legible(piece.text)]
        lines, start, end, used = [], 0, 0, 0.0  # `end` is the last place where this line may break
        for k, character in enumerate(characters):
            used += character.width
            if character.text == " " or is_wide(character.text):
                end = k + (character.text == " ")
            if used > width and character.text != " ":
                end = end if end > start else k
                lines.append(characters[start:end])
                start, used = end, sum(piece.width for piece in characters[end : k + 1])
        return [_joined(line) for line in (*lines, characters[start:]) if line]

    def wrapped(self, text: str, width: float, bold: bool = False) -> str:
        return "\n".join(line.text.strip() for (line,) in self.lines([Piece(text, bold=bold)], width))

    def height_of(self, row: Row) -> float:
        titles, bodies, labels = [], [], []
        for cell in row:
            title, lines, label = self._texts(cell)
            titles.append(len(title.splitlines()))
            bodies.append(max(LINE * len(lines), cell.shape * self._room(cell)))
            labels.append(len(label.splitlines()))
        return LINE * (max(titles) + max(labels)) + max(bodies) + 2 * PAD

    def figure_of(self, rows: Sequence[Row]) -> Figure:
        heights = list(map(self.height_of, rows))
        figure, pad = Figure((self.width / POINTS_PER_INCH, sum(heights) / POINTS_PER_INCH)), PAD / POINTS_PER_INCH
        figure.set_layout_engine("constrained", w_pad=pad, h_pad=pad, wspace=0, hspace=0)
        strips = figure.subfigures(len(rows), squeeze=False, height_ratios=heights)
        for row, (strip,) in zip(rows, strips, strict=True):
            (places,) = strip.subplots(1, len(row), squeeze=False, width_ratios=[cell.share for cell in row])
            for cell, axes in zip(row, places, strict=True):
                self._draw(cell, axes)
        return figure

    def save(self, figure: Figure, warnings: Iterable[str] = ()) -> Drawn:
        file = io.BytesIO()
        figure.savefig(file, format=self.kind, dpi=DPI)
        if words := " ".join(dict.fromkeys(self.undrawable)):
            advice = FONT_ADVICE if any(map(is_wide, words)) else ""
            warnings = [*warnings, f"Text that no font here can draw is left out of the figure: {words[:30]}{advice}"]
        return Drawn(file.getvalue(), list(dict.fromkeys(warnings)))

    def _room(self, cell: SheetCell) -> float:
        return cell.share * self.width - 2 * PAD

    def _texts(self, cell: SheetCell) -> tuple[str, list[list[Piece]], str]:
        room = self._room(cell)
        lines = [line for paragraph in cell.paragraphs for line in self.lines(paragraph, room)]
        return self.wrapped(cell.title, room, bold=True), lines, self.wrapped(cell.label, room)

    def _draw(self, cell: SheetCell, axes: Axes) -> None:
        title, lines, label = self._texts(cell)
        axes.set(xticks=[], yticks=[], frame_on=False, anchor="NW")
        axes.set_title(title, loc="left", y=1, pad=3, size=SIZE, weight="bold", color=INK)
        axes.set_xlabel(label, loc="left", labelpad=2, color=QUIET)
        if cell.paint:
            cell.paint(axes)
        in_points = Affine2D().scale(1 / POINTS_PER_INCH) + axes.figure.dpi_scale_trans
        from_corner = ScaledTranslation(0, 1, axes.transAxes)  # type: ignore[arg-type]
        place: dict[str, Any] = {"transform": in_points + from_corner, "in_layout": False}
        for number, line in enumerate(lines):
            x, y = 0.0, -number * LINE - SIZE
            for piece in line:
                text = piece.text.rstrip()
                axes.text(x, y, text, color=piece.color, weight="bold" if piece.bold else "normal", **place)
                if piece.underlined:
                    ends = [x, x + Piece(text).width]
                    axes.plot(ends, [y - 1.5] * 2, color=piece.color, linewidth=0.7, clip_on=False, **place)
                x += piece.width


def _joined(characters: Sequence[Piece]) -> list[Piece]:
    """A space takes the style before it."""
    pieces: list[Piece] = []
    for piece in characters:
        if pieces and (piece.text == " " or piece[1:] == pieces[-1][1:]):
            pieces[-1] = pieces[-1]._replace(text=pieces[-1].text + piece.text)
        else:
            pieces.append(piece)
    return pieces
