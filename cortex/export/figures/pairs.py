"""Figures in the papers' styles: pairs with captions, with sentences, with each system's map, or with ITDA maps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from cortex.data.dataset import Point
from cortex.data.inputs import MAX_SENTENCES, SIDES
from cortex.errors import CortexError
from cortex.evaluation.compared import Answer, ComparedPair
from cortex.evaluation.judges.judging import Judgement
from cortex.evaluation.true_change import corners_of
from cortex.export.figures.overlays import FOUND_BOX, MAP_KEY, TRUE_BOX, on_one_scale, paint_image
from cortex.export.figures.sheet import INK, QUIET, Drawn, Piece, Row, SheetCell, printing
from cortex.export.html.viewer import IN_SIGHT, SentenceList, map_origin, mapped_system, match_note
from cortex.systems.names import size_notes, system_title

MAX_PAIRS = 12
PAGE_HEIGHT = 648  # points: the text of a usual proceedings page
CUE_COLORS = {True: "#0b5cc4", False: "#c81e1e", None: INK}
AMBER = "#8a5a00"
VERDICT_COLORS = {"correct": CUE_COLORS[True], "partly_checked": QUIET, "unparsed": QUIET, "unsupported": AMBER}
IMAGE_SHARE = 0.27  # of two columns, beside the captions
GAP = SheetCell(shape=0.003)  # below each pair
MAPS_IN_A_ROW = {1: 3, 2: 5}  # by the number of columns


class FigurePair(NamedTuple):
    compared: ComparedPair
    reader: str = ""  # whose sentences
    map: str = ""  # whose change map
    sentence: str = ""  # as "before:2"
    outline: bool = False  # of the true change


def draw_figure(
    panels: Sequence[FigurePair], kind: str, maps: bool = False, style: str = "captions", columns: int = 2
) -> Drawn:
    """`style` is captions, sentences, maps or itda. `maps` lays a change map over the images of the first two."""
    if not 0 < len(panels) <= MAX_PAIRS:
        raise CortexError(f"A figure holds 1 to {MAX_PAIRS} pairs, not {len(panels)}.")
    if style == "maps":
        panels = [panel._replace(outline=True) for panel in panels]
    warnings = [f"{name}: {cause}" for panel in panels for name, cause in panel.compared.failures.items()]
    with printing(kind, columns) as sheet:
        for in_sight in (MAX_SENTENCES, IN_SIGHT, 1):  # sentences give way until the figure fits on a page
            rows = _rows(panels, maps, style, columns, in_sight)
            if sum(map(sheet.height_of, rows)) <= PAGE_HEIGHT:
                break
        else:
            warnings.append("The figure is taller than a page. Choose fewer pairs, or two columns.")
        return sheet.save(sheet.figure_of(rows), warnings)


def _rows(panels: Sequence[FigurePair], with_map: bool, style: str, columns: int, in_sight: int) -> list[Row]:
    rows: list[Row] = []
    for letter, panel in zip(ascii_lowercase, panels, strict=False):
        rows.append([SheetCell(1, _heading(panel.compared, letter if len(panels) > 1 else ""))])
        captions = _captions(panel.compared)
        sentences = [_sentences(panel, in_sight)] if style == "sentences" else []
        if style == "itda":
            rows += _itda(panel)
        elif style == "maps":
            rows += [*_maps(panel, MAPS_IN_A_ROW[columns]), [SheetCell(1, captions)]]
        elif columns == 2:
            rows += [[*_images(panel, with_map, IMAGE_SHARE), SheetCell(1 - 2 * IMAGE_SHARE, captions)], *sentences]
        else:
            rows += [_images(panel, with_map, 1 / 2), *sentences, [SheetCell(1, captions)]]
        rows.append([GAP])
    rows.append([SheetCell(1, _key(panels, style, with_map or style in ("maps", "itda")))])
    return [row for row in rows if any(cell.shape or any(cell.paragraphs) for cell in row)]


def _images(panel: FigurePair, with_map: bool, share: float) -> Row:
    name = mapped_system(panel.compared, panel.map, panel.reader) if with_map else None
    grids = panel.compared.answers[name].explanation.maps["change"] if name else {}
    return _side_by_side(panel, share, ["Before", "After"], grids, f"{system_title(name or '')} change map")


def _side_by_side(
    panel: FigurePair, share: float, titles: Sequence[str], grids: Mapping[str, np.ndarray], name: str
) -> Row:
    """Each image under its title. The maps' name and range stand below."""
    shares, span = on_one_scale(grids)
    cells = []
    for side, title, label in zip(SIDES, titles, (name, span), strict=True):
        is_flat = side in grids and side not in shares
        picture = _picture(panel, side, share, shares.get(side))
        cells.append(picture._replace(title=title + " (flat map)" * is_flat, label=label if grids else ""))
    return cells


def _maps(panel: FigurePair, most_in_a_row: int) -> list[Row]:
    """A column of clean images, then a column for each system's change map."""
    columns: list[tuple[str, dict[str, np.ndarray], str]] = [("Before, after", {}, "")]
    for name, answer in panel.compared.shown.items():
        if "change" in answer.explanation.maps:
            columns.append((system_title(name), *on_one_scale(answer.explanation.maps["change"])))
    if len(columns) == 1:
        raise CortexError("This figure needs a system with a change map, such as cortex or dirl.")
    across = min(max(len(columns), 3), most_in_a_row)
    if len(columns) % across == 1 and len(columns) > across:
        across -= 1  # so that no column stands alone
    upper, lower = [], []
    for title, shares, span in columns:
        before, after = (_picture(panel, side, 1 / across, shares.get(side), not span) for side in SIDES)
        upper.append(before._replace(title=title))
        lower.append(after._replace(label=span))
    blanks = [SheetCell(1 / across)] * (-len(columns) % across)
    return [[*cells, *blanks][k : k + across] for k in range(0, len(columns), across) for cells in (upper, lower)]


def _itda(panel: FigurePair) -> list[Row]:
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
    titles = [f"{side.title()}, {kind}" for side, kind in kinds.items()]
    sentence = [Piece(f"{own_side.title()}: ", bold=True), Piece(rows[chosen].text)]
    return [[SheetCell(1, [sentence])], _side_by_side(panel, 1 / 2, titles, grids, f"{system_title(name)} ITDA")]


def _sentences(panel: FigurePair, at_least: int) -> Row:
    cells = []
    for side, sentences in panel.compared.answers[_reader(panel)].sentences.items():
        in_sight, folded = SentenceList.of(sentences, at_least)
        lines = [
            [Piece(row.text, AMBER if row.alone else QUIET), Piece(" (false)" * row.false, CUE_COLORS[False])]
            for _, row in in_sight
        ] or [[Piece("None.", QUIET)]]
        lines[0].insert(0, Piece(f"{side.title()}: ", bold=True))
        if folded:
            lines[-1].append(Piece(f" (and {len(folded)} more)", QUIET))
        cells.append(SheetCell(1 / 2, lines))
    return cells


def _key(panels: Sequence[FigurePair], style: str, has_maps: bool) -> list[list[Piece]]:
    answers = [(name, answer) for panel in panels for name, answer in panel.compared.shown.items()]
    marks = []
    if style != "itda" and any(answer.judgement for _, answer in answers):
        marks += [Piece("right cue ", CUE_COLORS[True]), Piece("wrong cue ", CUE_COLORS[False], underlined=True)]
    if style == "sentences":
        marks.append(Piece("in one image only ", AMBER))
    if any(panel.outline and panel.compared.true_change for panel in panels):
        marks.append(Piece("□ true change ", TRUE_BOX))
    if any(answer.explanation.changes for _, answer in answers):
        marks.append(Piece("□ change that was found", FOUND_BOX))
    notes = [MAP_KEY] if has_maps and any(answer.explanation.maps for _, answer in answers) else []
    notes += size_notes({name: answer.info for name, answer in answers})
    if style == "itda":
        compared, name = panels[0].compared, _reader(panels[0])
        info = compared.answers[name].info
        notes += [match_note(compared, name), map_origin(info)] if info.itda else []
    return [marks, [Piece(f"{note} ", QUIET) for note in notes if note]]


def _heading(compared: ComparedPair, letter: str) -> list[list[Piece]]:
    """The row's letter, the pair's id, and the warnings that the page shows above the images."""
    title = [Piece(f"({letter}) ", bold=True)] if letter else []
    if compared.truth:
        title.append(Piece(f"Pair {compared.truth.pair.id}{', swapped' * compared.is_swapped} ", QUIET))
    if compared.altered:
        title.append(Piece(f"Run with {compared.altered}.", AMBER))
    return [title, *([Piece("Warning: ", AMBER, bold=True), Piece(text, AMBER)] for text in compared.warnings_on_show)]


def _captions(compared: ComparedPair) -> list[list[Piece]]:
    references = compared.truth.references[:1] if compared.truth else []
    lines = [[Piece("Ground truth: ", bold=True), Piece(reference)] for reference in references]
    lines += [_caption(name, answer) for name, answer in compared.shown.items()]
    return lines or [[Piece("No system gave a caption.", QUIET)]]


def _caption(name: str, answer: Answer) -> list[Piece]:
    explanation = answer.explanation
    badges = {
        "label leak": answer.info.leak,
        "unreliable": explanation.unfamiliar,
        "less sure": explanation.method == "features",
    }
    label = system_title(name) + "".join(f" ({badge})" for badge, applies in badges.items() if applies)
    pieces = [Piece(f"{label}: ", bold=True)]
    for token in answer.tokens:
        pieces += [Piece(token.gap), Piece(token.text, CUE_COLORS[token.right], underlined=token.right is False)]
    return [*pieces, _verdict(answer.judgement)] if answer.judgement else pieces


def _verdict(judgement: Judgement) -> Piece:
    text = judgement.outcome.replace("_", " ")
    if judgement.by_person:
        text = f"a person's verdict: {text}" + (f"; {judgement.reason}" if judgement.reason else "")
    if judgement.unchecked:
        text += f"; not checked: {' '.join(judgement.unchecked)}"
    return Piece(f" [{text}]", VERDICT_COLORS.get(judgement.outcome, CUE_COLORS[False]))


def _reader(panel: FigurePair) -> str:
    readers = panel.compared.with_sentences
    if not readers:
        raise CortexError("This figure needs a system with sentences, such as cortex, and images that it knows.")
    return panel.reader if panel.reader in readers else readers[0]


def _picture(panel: FigurePair, side: str, share: float, heat: np.ndarray | None, boxed: bool = True) -> SheetCell:
    """`heat` is a map from 0 to 1. The boxes are around the changes that were found, and the true one."""
    compared = panel.compared
    boxes: dict[str, Sequence[Sequence[Point]]] = {}
    if boxed:
        found = [change for answer in compared.shown.values() for change in answer.explanation.changes or ()]
        boxes[FOUND_BOX] = [corners_of(change.areas[side]) for change in found]
        if panel.outline and compared.true_change:
            boxes[TRUE_BOX] = compared.true_change.outlines.get(side, [])
    try:
        image = getattr(compared.inputs, side).image
    except CortexError:
        return SheetCell(share, [[Piece("no image", QUIET)]])
    return SheetCell(share, paint=partial(paint_image, image, heat, boxes), shape=min(image.height / image.width, 1))
