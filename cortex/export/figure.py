"""Figures in the paper's styles: pairs with their captions, with their sentences too, or a sentence's ITDA maps."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from PIL import Image

from cortex.analysis.compared import ComparedPair
from cortex.data.inputs import SIDES, InputImage
from cortex.errors import CortexError
from cortex.export.html import system_title
from cortex.export.page import INK, LINE, WIDTHS, Page, Piece, printing
from cortex.export.viewer import is_flat, mapped_system
from cortex.wording import counted

STYLES = ("captions", "sentences", "itda")
MAX_PAIRS = 12
GAP = 6  # points
COLORS = {True: "#0b5cc4", False: "#c81e1e", None: INK}
QUIET, ALONE = "#555555", "#8a5a00"


class Panel(NamedTuple):
    compared: ComparedPair
    reader: str = ""  # whose sentences
    map: str = ""  # whose change map
    sentence: str = ""  # as "before:2"


class Drawn(NamedTuple):
    content: bytes
    warnings: list[str]


def draw_figure(
    panels: Sequence[Panel], kind: str, maps: bool = False, style: str = "captions", columns: int = 2
) -> Drawn:
    if not 0 < len(panels) <= MAX_PAIRS:
        raise CortexError(f"A figure holds 1 to {MAX_PAIRS} pairs, not {len(panels)}.")
    with printing(kind, columns):
        page, top = Page(WIDTHS[columns]), 0.0
        for panel in panels:
            top = GAP + (_itda(page, panel, top) if style == "itda" else _pair(page, panel, top, maps, style))
        if style != "itda" and any(answer.judgement for p in panels for answer in p.compared.answers.values()):
            key = [Piece("right cue ", COLORS[True]), Piece("wrong cue ", COLORS[False], underlined=True)]
            page.paragraph(key + [Piece("in one image only", ALONE)] * (style == "sentences"), 0, top, page.width)
        content = page.save(kind)
    warnings = [f"{name}: {cause}" for panel in panels for name, cause in panel.compared.failures.items()]
    if page.undrawable:
        texts = counted(len(page.undrawable), "text is", "texts are")
        warnings.append(
            f"{texts} left out of the figure, in a script that its font cannot draw: {page.undrawable[0][:30]}"
        )
    return Drawn(content, list(dict.fromkeys(warnings)))


def _pair(page: Page, panel: Panel, top: float, with_maps: bool, style: str) -> float:
    compared, beside = panel.compared, page.width == WIDTHS[2]
    right = page.width * (0.52 if style == "captions" else 0.68) if beside else page.width
    name = mapped_system(compared, panel.map, panel.reader) if with_maps else None
    grids = compared.answers[name].explanation.maps["change"] if name else {}
    titles = [side.title() for side in SIDES]
    bottom = _images(page, compared, top, right, titles, grids, f"{system_title(name or '')} change map")
    if style == "sentences":
        start, half = bottom + 2, (right + GAP) / 2
        for k, side in enumerate(SIDES):
            y = start
            for row in compared.answers[_reader(panel)].sentences[side]:
                y = 1.5 + page.paragraph(
                    [Piece(row.text, ALONE if row.alone else QUIET)], k * half, y, (k + 1) * half - GAP
                )
            bottom = max(bottom, y)
    left, y = (right + GAP + 2, top + LINE) if beside else (0, bottom + 3)
    lines = [("Ground truth", [Piece(text)]) for text in (compared.truth.references[:1] if compared.truth else [])]
    for name, answer in compared.answers.items():
        marked = [(Piece(t.gap), Piece(t.text, COLORS[t.right], underlined=t.right is False)) for t in answer.tokens]
        lines.append((system_title(name) + " (label leak)" * answer.info.leak, [p for two in marked for p in two]))
    for label, pieces in lines:
        y = 3 + page.paragraph([Piece(f"{label}: ", bold=True), *pieces], left, y, page.width)
    return max(bottom, y)


def _itda(page: Page, panel: Panel, top: float) -> float:
    answer = panel.compared.answers[name := _reader(panel)]
    rows = {f"{side}:{n}": row for side in SIDES for n, row in enumerate(answer.sentences[side])}
    if panel.sentence and panel.sentence not in rows:
        raise CortexError(f'There is no sentence "{panel.sentence}". Name one as before:0 or after:2.')
    if not rows or "static" not in answer.explanation.maps:
        raise CortexError(f"{system_title(name)} gives no maps for sentences, so there is no ITDA figure.")
    chosen = panel.sentence or max(rows, key=lambda key: rows[key].alone)
    own, number = chosen.split(":")
    kinds = {side: "static" if side == own else "dynamic" for side in SIDES}
    maps = answer.explanation.maps
    grids = {side: maps[kind][side][int(number)] for side, kind in kinds.items() if side in maps.get(kind, {})}
    top = 2 + page.paragraph([Piece(f"{own.title()}: ", bold=True), Piece(rows[chosen].text)], 0, top, page.width)
    titles = [f"{side.title()}, {kind}" for side, kind in kinds.items()]
    return _images(page, panel.compared, top, page.width, titles, grids, f"{system_title(name)} ITDA")


def _reader(panel: Panel) -> str:
    if not (readers := panel.compared.with_sentences):
        raise CortexError("This figure needs a system with sentences, such as cortex.")
    return panel.reader if panel.reader in readers else readers[0]


def _images(
    page: Page,
    compared: ComparedPair,
    top: float,
    right: float,
    titles: list[str],
    grids: dict[str, np.ndarray],
    label: str,
) -> float:
    """Side by side, each under its title, with the maps' name and scale below. Returns the bottom."""
    width = (right - GAP) / 2
    low = min([0.0, *(float(grid.min()) for grid in grids.values())])
    peak = max((float(grid.max()) for grid in grids.values()), default=1)
    for k, (side, source) in enumerate(zip(SIDES, compared.inputs.images, strict=True)):
        flat = side in grids and bool(is_flat(grids[side]))
        left, note = k * (width + GAP), [Piece(" (flat map)", QUIET)] * flat
        page.paragraph([Piece(titles[k], bold=True), *note], left, top, left + width)
        shares = None if flat or side not in grids else (grids[side] - low) / (peak - low)
        page.axes(left, top + LINE + 1, width, width / 1.5, partial(_image, source, shares))
    bottom = top + LINE + 1 + width / 1.5
    if not grids:
        return bottom
    page.axes(right - 40, bottom + 4, 40, 5, lambda axes: axes.imshow([range(256)], cmap="plasma", aspect="auto"))
    return page.paragraph([Piece(f"{label}, from {low:.2g} to {peak:.2g}", QUIET)], 0, bottom + 1, right - 44)


def _image(source: InputImage, shares: np.ndarray | None, axes: Axes) -> None:
    try:
        extent = (0, source.image.width, source.image.height, 0)
    except CortexError:
        axes.text(0.5, 0.5, "no image", color="grey", ha="center")
        return
    axes.imshow(source.image, extent=extent)
    if shares is not None:
        smooth = np.asarray(Image.fromarray(shares.astype(np.float32)).resize((240, 160), Image.Resampling.BICUBIC))
        colors = mpl.colormaps["plasma"](smooth := smooth.clip(0, 1))
        colors[..., 3] = 0.8 * np.minimum(1, 1.25 * smooth**0.7)
        axes.imshow(colors, extent=extent)
