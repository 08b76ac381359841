"""A figure in the style of the paper's Figure 4: each pair with its ground truth and captions, cues marked."""

from __future__ import annotations

import io
import threading
from collections.abc import Sequence

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from cortex.analysis.marks import Token, mark_caption
from cortex.data.views import SIDES
from cortex.errors import CortexError
from cortex.export.html import system_title
from cortex.export.pair_view import PairView

FORMATS = ("pdf", "svg", "png")
MAX_PAIRS = 12
# Lengths are points. The width is that of a two-column page.
WIDTH, IMAGE_WIDTH, IMAGE_HEIGHT, GAP, LINE, SIZE = 504, 126, 84, 6, 11, 8
TEXT_LEFT = 2 * (IMAGE_WIDTH + GAP) + 2
COLORS = {True: "#0b5cc4", False: "#c81e1e", None: "#111111"}
STYLE = {"font.family": "DejaVu Sans", "pdf.fonttype": 42, "svg.fonttype": "none", "text.parse_math": False}
_drawing = threading.Lock()  # Matplotlib's settings are global

Placed = tuple[float, float, str, bool | None, bool]  # x, y, text, right, bold


def draw_figure(views: Sequence[PairView], kind: str, maps: bool = False) -> bytes:
    if kind not in FORMATS:
        raise CortexError(f'A figure is one of {", ".join(FORMATS)}, not "{kind}".')
    if not 0 < len(views) <= MAX_PAIRS:
        raise CortexError(f"A figure holds 1 to {MAX_PAIRS} pairs, not {len(views)}.")
    with _drawing, mpl.rc_context(STYLE):  # type: ignore[arg-type]
        texts = [_lay_out(view) for view in views]
        heights = [max(IMAGE_HEIGHT, max((y for _, y, *_ in text), default=0) + 3) + GAP for text in texts]
        height = sum(heights) + 2 * LINE + 4
        figure = Figure((WIDTH / 72, height / 72))
        for k, side in enumerate(SIDES):
            _write(figure, (k * (IMAGE_WIDTH + GAP), SIZE + 1, side.title(), None, True))
        top = LINE + 2.0
        for view, text, row_height in zip(views, texts, heights, strict=True):
            _draw_images(figure, view, top, maps)
            for x, y, word, right, bold in text:
                _write(figure, (x, top + y, word, right, bold))
            top += row_height
        _write(figure, (TEXT_LEFT, top + SIZE, "right cue", True, False))
        _write(figure, (TEXT_LEFT + 46, top + SIZE, "wrong cue", False, False))
        file = io.BytesIO()
        figure.savefig(file, format=kind, dpi=300)
    return file.getvalue()


def _lay_out(view: PairView) -> list[Placed]:
    captions: list[tuple[str, list[Token]]] = [("Ground truth", mark_caption(text)) for text in view.references[:1]]
    captions += [(system_title(r.name) + " (label leak)" * r.info.leak, [t for t, _ in r.tokens]) for r in view.rows]
    placed: list[Placed] = []
    y = float(SIZE)
    for label, tokens in captions:
        placed.append((TEXT_LEFT, y, f"{label}:", None, True))
        x = TEXT_LEFT + _width(f"{label}: ", True)
        for token in tokens:
            if mark := token.gap.strip():
                placed.append((x, y, mark, None, False))
            x += _width(token.gap, False)
            if x + _width(token.text, False) > WIDTH - GAP:
                x, y = TEXT_LEFT, y + LINE
            placed.append((x, y, token.text, token.right, False))
            x += _width(token.text, False)
        y += LINE + 4
    return placed


def _width(text: str, bold: bool) -> float:
    font = FontProperties(size=SIZE, weight="bold" if bold else "normal")
    # Between two bars, because a space alone has no width of its own.
    outer, bars = (text_to_path.get_text_width_height_descent(f"|{t}|", font, False)[0] for t in (text, ""))
    return float(outer - bars)


def _write(figure: Figure, placed: Placed) -> None:
    x, y, text, right, bold = placed
    height = figure.get_figheight() * 72
    figure.text(x / WIDTH, 1 - y / height, text, size=SIZE, color=COLORS[right], weight="bold" if bold else "normal")
    if right is False:  # underlined, so that it also shows in grey print
        ends = [x / WIDTH, (x + _width(text, bold)) / WIDTH]
        figure.add_artist(Line2D(ends, [1 - (y + 2) / height] * 2, color=COLORS[False], linewidth=0.7))


def _draw_images(figure: Figure, view: PairView, top: float, maps: bool) -> None:
    height = figure.get_figheight() * 72
    change = next((result.maps["change"] for result in view.explanations.values() if result.maps), None)
    for k, (side, source) in enumerate(zip(SIDES, view.case.views, strict=True)):
        box = (
            k * (IMAGE_WIDTH + GAP) / WIDTH,
            1 - (top + IMAGE_HEIGHT) / height,
            IMAGE_WIDTH / WIDTH,
            IMAGE_HEIGHT / height,
        )
        axes = figure.add_axes(box)
        axes.set_axis_off()
        if not view.images[side]["uri"]:
            axes.text(0.5, 0.5, "no image", size=SIZE, color="grey", ha="center")
            continue
        extent = (0, source.image.width, source.image.height, 0)
        axes.imshow(source.image, extent=extent)
        if maps and change:
            weights = change[side] / max(*(grid.max() for grid in change.values()), 1e-9)
            colors = mpl.colormaps["plasma"](weights)
            colors[..., 3] = 0.85 * np.sqrt(weights)
            axes.imshow(colors, extent=extent, interpolation="bilinear")
