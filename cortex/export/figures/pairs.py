"""Figures in the papers' styles: pairs with captions, with sentences, with each system's map, or with ITDA maps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke
from PIL import Image

from cortex.data.inputs import SIDES, InputImage
from cortex.errors import CortexError
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.probes.pointing import is_flat
from cortex.export.figures.fonts import FONT_ADVICE, is_wide
from cortex.export.figures.sheet import INK, QUIET, WIDTHS, Page, Piece, printing
from cortex.export.html.templating import size_notes, system_title
from cortex.export.html.viewer import mapped_system
from cortex.plurals import counted

MAX_PAIRS = 12
GAP = 6  # points
CUE_COLORS = {True: "#0b5cc4", False: "#c81e1e", None: INK}
AMBER, TRUE_BOX, FOUND_BOX, MAP_LINE = "#8a5a00", "#00a651", "#ff8c00", "#d4007f"
IMAGES_SHARE = {"captions": 0.52, "sentences": 0.68}  # of a two-column figure; the captions get the rest
MAPS_IN_A_ROW = {WIDTHS[1]: 3, WIDTHS[2]: 5}
USUAL_RATIO, NARROWEST_RATIO = 1.5, 1.0  # an image's width over its height
# A map fades what it does not point at, so that it never covers the object that it does point at.
FADED = 0.55  # the opacity of the white veil where the map is zero
CLEAR_FROM = 0.2  # of the map's peak; a line marks this level
SMOOTH_SIZE = (240, 160)


class Panel(NamedTuple):
    compared: ComparedPair
    reader: str = ""  # whose sentences
    map: str = ""  # whose change map
    sentence: str = ""  # as "before:2"
    outline: bool = False  # box the true change


class Drawn(NamedTuple):
    content: bytes
    warnings: list[str]


class _Overlay(NamedTuple):
    """What is drawn over one image."""

    shares: np.ndarray | None = None  # a map, from 0 to 1
    boxes: Sequence[tuple[Sequence[float], str]] = ()  # each with its color


def draw_figure(
    panels: Sequence[Panel], kind: str, maps: bool = False, style: str = "captions", columns: int = 2
) -> Drawn:
    """`style` is captions, sentences, maps or itda. `maps` lays a change map over the images of the first two."""
    if not 0 < len(panels) <= MAX_PAIRS:
        raise CortexError(f"A figure holds 1 to {MAX_PAIRS} pairs, not {len(panels)}.")
    if style == "maps":
        panels = [panel._replace(outline=True) for panel in panels]
    with printing(kind, columns) as page:
        top = 0.0
        for letter, panel in zip(ascii_lowercase, panels, strict=False):
            top = _heading(page, panel.compared, letter if len(panels) > 1 else "", top)
            if style == "itda":
                top = _itda(page, panel, top) + GAP
            elif style == "maps":
                top = _maps(page, panel, top) + GAP
            else:
                top = _pair(page, panel, top, maps, style) + GAP
        _key(page, panels, top, style, with_maps=maps or style in ("maps", "itda"))
        content = page.save(kind)
    warnings = [f"{name}: {cause}" for panel in panels for name, cause in panel.compared.failures.items()]
    if page.undrawable:
        texts = counted(len(page.undrawable), "text is", "texts are")
        example = page.undrawable[0][:30]
        warnings.append(f"{texts} left out of the figure, in a script that its font cannot draw: {example}")
        if any(map(is_wide, "".join(page.undrawable))):
            warnings.append(FONT_ADVICE)
    return Drawn(content, list(dict.fromkeys(warnings)))


def _heading(page: Page, compared: ComparedPair, letter: str, top: float) -> float:
    """The row's letter, the pair's id, and the warnings that the page shows above the images."""
    pieces = [Piece(f"({letter}) ", bold=True)] if letter else []
    if compared.truth:
        pieces.append(Piece(f"Pair {compared.truth.pair.id}", QUIET))
    if pieces:
        top = page.paragraph(pieces, 0, top, page.width)
    for warning in compared.warnings_on_show:
        top = page.paragraph([Piece("Warning: ", AMBER, bold=True), Piece(warning, AMBER)], 0, top, page.width)
    return top


def _pair(page: Page, panel: Panel, top: float, with_map: bool, style: str) -> float:
    compared, beside = panel.compared, page.width == WIDTHS[2]
    right = page.width * IMAGES_SHARE[style] if beside else page.width
    name = mapped_system(compared, panel.map, panel.reader) if with_map else None
    grids = compared.answers[name].explanation.maps["change"] if name else {}
    titles = [side.title() for side in SIDES]
    bottom = _two_images(page, panel, top, right, titles, grids, f"{system_title(name or '')} change map")
    if style == "sentences":
        bottom = _sentences(page, panel, bottom + 2, right)
    if beside:
        return max(bottom, _captions(page, compared, right + GAP + 2, top + 2 * GAP))
    return _captions(page, compared, 0, bottom + 3)


def _maps(page: Page, panel: Panel, top: float) -> float:
    """A column of clean images, then a column for each system's change map."""
    compared = panel.compared
    columns = [("Before, after", _overlays(panel, {}))]
    for name, answer in compared.shown.items():
        grids = answer.explanation.maps.get("change")
        if grids:
            flat = " (flat map)" if all(map(is_flat, grids.values())) else ""
            columns.append((system_title(name) + flat, _overlays(panel, grids, boxed=False)))
    if len(columns) == 1:
        raise CortexError("This figure needs a system with a change map, such as cortex or dirl.")
    in_a_row = min(max(len(columns), 3), MAPS_IN_A_ROW[int(page.width)])
    if len(columns) % in_a_row == 1 and len(columns) > in_a_row:
        in_a_row -= 1  # so that no column stands alone
    width = (page.width - GAP * (in_a_row - 1)) / in_a_row
    height = width / _ratio(compared)
    for start in range(0, len(columns), in_a_row):
        row = [(k * (width + GAP), *column) for k, column in enumerate(columns[start : start + in_a_row])]
        top = 1 + max(page.paragraph([Piece(title, bold=True)], left, top, left + width) for left, title, _ in row)
        for side, image in zip(SIDES, compared.inputs.images, strict=True):
            for left, _, overlays in row:
                page.axes(left, top, width, height, partial(_image, image, overlays[side]))
            top += height + 2
    return _captions(page, compared, 0, top + 1)


def _itda(page: Page, panel: Panel, top: float) -> float:
    name = _reader(panel)
    answer = panel.compared.answers[name]
    maps = answer.explanation.maps
    rows = {f"{side}:{n}": row for side in SIDES for n, row in enumerate(answer.sentences[side])}
    if panel.sentence and panel.sentence not in rows:
        raise CortexError(f'There is no sentence "{panel.sentence}". Name one as before:0 or after:2.')
    if not rows or "static" not in maps:
        raise CortexError(f"{system_title(name)} gives no maps for sentences, so there is no ITDA figure.")
    chosen = panel.sentence or max(rows, key=lambda key: rows[key].alone)
    own_side, number = chosen.split(":")
    kinds = {side: "static" if side == own_side else "dynamic" for side in SIDES}
    grids = {side: maps[kind][side][int(number)] for side, kind in kinds.items() if side in maps.get(kind, {})}
    top = 2 + page.paragraph([Piece(f"{own_side.title()}: ", bold=True), Piece(rows[chosen].text)], 0, top, page.width)
    titles = [f"{side.title()}, {kind}" for side, kind in kinds.items()]
    return _two_images(page, panel, top, page.width, titles, grids, f"{system_title(name)} ITDA")


def _sentences(page: Page, panel: Panel, top: float, right: float) -> float:
    sentences, half = panel.compared.answers[_reader(panel)].sentences, (right + GAP) / 2
    bottom = top
    for k, side in enumerate(SIDES):
        y = top
        for row in sentences[side]:
            pieces = [Piece(row.text, AMBER if row.alone else QUIET)]
            if row.false:
                pieces.append(Piece(" (false)", CUE_COLORS[False]))
            y = 1.5 + page.paragraph(pieces, k * half, y, (k + 1) * half - GAP)
        bottom = max(bottom, y)
    return bottom


def _captions(page: Page, compared: ComparedPair, left: float, top: float) -> float:
    references = compared.truth.references[:1] if compared.truth else []
    lines = [("Ground truth", [Piece(reference)]) for reference in references]
    for name, answer in compared.shown.items():
        label = system_title(name)
        if answer.info.leak:
            label += " (label leak)"
        if answer.explanation.unfamiliar:
            label += " (unreliable)"
        pieces = []
        for token in answer.tokens:
            pieces += [Piece(token.gap), Piece(token.text, CUE_COLORS[token.right], underlined=token.right is False)]
        if answer.judgement and answer.judgement.by_person:
            pieces.append(Piece(f" (a person's verdict: {answer.judgement.verdict.replace('_', ' ')})", QUIET))
        lines.append((label, pieces))
    for label, pieces in lines:
        top = 2 + page.paragraph([Piece(f"{label}: ", bold=True), *pieces], left, top, page.width)
    return top


def _key(page: Page, panels: Sequence[Panel], top: float, style: str, with_maps: bool) -> None:
    answers = [(name, answer) for panel in panels for name, answer in panel.compared.shown.items()]
    pieces = []
    if style != "itda" and any(answer.judgement for _, answer in answers):
        pieces += [Piece("right cue ", CUE_COLORS[True]), Piece("wrong cue", CUE_COLORS[False], underlined=True)]
    if style == "sentences":
        pieces.append(Piece(" in one image only", AMBER))
    if any(map(_true_boxes, panels)):
        pieces.append(Piece(" □\u00a0true change", TRUE_BOX))
    if any(answer.explanation.changes for _, answer in answers):
        pieces.append(Piece(" □\u00a0change that was found", FOUND_BOX))
    if pieces:
        top = page.paragraph(pieces, 0, top, page.width)
    notes = size_notes({name: answer.info for name, answer in answers})
    if with_maps and any(answer.explanation.maps for _, answer in answers):
        notes.insert(
            0, f"Inside the line, a map is above {CLEAR_FROM:.0%} of its peak. Where it is lower, the image fades."
        )
    if notes:
        page.paragraph([Piece(" ".join(notes), QUIET)], 0, top, page.width)


def _reader(panel: Panel) -> str:
    readers = panel.compared.with_sentences
    if not readers:
        raise CortexError("This figure needs a system with sentences, such as cortex, and images that it knows.")
    return panel.reader if panel.reader in readers else readers[0]


def _two_images(
    page: Page,
    panel: Panel,
    top: float,
    right: float,
    titles: Sequence[str],
    grids: Mapping[str, np.ndarray],
    label: str,
) -> float:
    """Side by side, each under its title, with the maps' name and range below. Returns the bottom."""
    width = (right - GAP) / 2
    height, overlays, bottom = width / _ratio(panel.compared), _overlays(panel, grids), top
    for k, (side, image) in enumerate(zip(SIDES, panel.compared.inputs.images, strict=True)):
        left, title = k * (width + GAP), [Piece(titles[k], bold=True)]
        if side in grids and is_flat(grids[side]):
            title.append(Piece(" (flat map)", QUIET))
        image_top = page.paragraph(title, left, top, left + width) + 1
        page.axes(left, image_top, width, height, partial(_image, image, overlays[side]))
        bottom = max(bottom, image_top + height)
    if not grids:
        return bottom
    low, peak = _range(grids)
    return page.paragraph([Piece(f"{label}, from {low:.2g} to {peak:.2g}", QUIET)], 0, bottom + 1, right)


def _overlays(panel: Panel, grids: Mapping[str, np.ndarray], boxed: bool = True) -> dict[str, _Overlay]:
    """By side. Both images' maps share one scale, and a flat map is not drawn."""
    low, peak = _range(grids)
    true_boxes = _true_boxes(panel)
    found = [change for answer in panel.compared.shown.values() for change in answer.explanation.changes or ()]
    overlays = {}
    for side in SIDES:
        shares = (grids[side] - low) / (peak - low) if side in grids and not is_flat(grids[side]) else None
        boxes: list[tuple[Sequence[float], str]] = [(change.areas[side], FOUND_BOX) for change in found]
        if side in true_boxes:
            boxes.append((true_boxes[side], TRUE_BOX))
        overlays[side] = _Overlay(shares, boxes if boxed else ())
    return overlays


def _true_boxes(panel: Panel) -> Mapping[str, Sequence[float]]:
    truth = panel.compared.truth
    return truth.scene.boxes_of_change() if panel.outline and truth and truth.scene else {}


def _range(grids: Mapping[str, np.ndarray]) -> tuple[float, float]:
    low = min([0.0, *(float(grid.min()) for grid in grids.values())])
    return low, max((float(grid.max()) for grid in grids.values()), default=1)


def _ratio(compared: ComparedPair) -> float:
    try:
        image = compared.inputs.before.image
    except CortexError:
        return USUAL_RATIO
    return max(image.width / image.height, NARROWEST_RATIO)


def _image(source: InputImage, overlay: _Overlay, axes: Axes) -> None:
    axes.set_axis_off()
    try:
        width, height = source.image.size
    except CortexError:
        axes.text(0.5, 0.5, "no image", color="grey", ha="center")
        return
    extent = (0, width, height, 0)
    axes.imshow(source.image, extent=extent)
    if overlay.shares is not None:
        smooth = Image.fromarray(overlay.shares.astype(np.float32)).resize(SMOOTH_SIZE, Image.Resampling.BICUBIC)
        shares = np.asarray(smooth).clip(0, 1)
        veil = np.ones((*shares.shape, 4))
        veil[..., 3] = FADED * (1 - shares / CLEAR_FROM).clip(0, 1)
        axes.imshow(veil, extent=extent)
        if shares.min() < CLEAR_FROM < shares.max():
            axes.contour(shares, [CLEAR_FROM], colors=MAP_LINE, linewidths=0.6, extent=extent, origin="upper")
    for (left, top, right, bottom), color in overlay.boxes:
        corner, size = (left * width, top * height), ((right - left) * width, (bottom - top) * height)
        halo = [withStroke(linewidth=2, foreground="white")]
        axes.add_patch(Rectangle(corner, *size, fill=False, edgecolor=color, linewidth=1, path_effects=halo))
    axes.set(xlim=(0, width), ylim=(height, 0))
