"""Figures in the papers' styles: pairs with captions, with sentences, with each system's map, or with ITDA maps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np

from cortex.data.inputs import MAX_SENTENCES, SIDES
from cortex.errors import CortexError
from cortex.evaluation.compared import Answer, ComparedPair
from cortex.evaluation.judges.judging import Judgement
from cortex.evaluation.true_change import corners_of
from cortex.export.figures.fonts import FONT_ADVICE, is_wide
from cortex.export.figures.overlays import FOUND_BOX, MAP_KEY, TRUE_BOX, Overlay, on_one_scale, paint_image
from cortex.export.figures.sheet import INK, QUIET, WIDTHS, Block, Column, Picture, Piece, Row, Sheet, printing
from cortex.export.html.viewer import IN_SIGHT, SentenceList, map_origin, mapped_system, match_note
from cortex.plurals import counted
from cortex.systems.names import size_notes, system_title

MAX_PAIRS = 12
PAGE_HEIGHT, GAP = 648, 4  # points: the text of a usual proceedings page, and between two pairs
CUE_COLORS = {True: "#0b5cc4", False: "#c81e1e", None: INK}
AMBER = "#8a5a00"
VERDICT_COLORS = {"correct": CUE_COLORS[True], "partly_checked": QUIET, "unparsed": QUIET, "unsupported": AMBER}
BESIDE, HALVES = (0.54, 0.46), (0.5, 0.5)  # the images and the captions; the two images
MAPS_IN_A_ROW = {WIDTHS[1]: 3, WIDTHS[2]: 5}
USUAL_RATIO, NARROWEST_RATIO = 1.5, 1.0  # an image's width over its height


class Panel(NamedTuple):
    compared: ComparedPair
    reader: str = ""  # whose sentences
    map: str = ""  # whose change map
    sentence: str = ""  # as "before:2"
    outline: bool = False  # of the true change


class Drawn(NamedTuple):
    content: bytes
    warnings: list[str]


def draw_figure(
    panels: Sequence[Panel], kind: str, maps: bool = False, style: str = "captions", columns: int = 2
) -> Drawn:
    """`style` is captions, sentences, maps or itda. `maps` lays a change map over the images of the first two."""
    if not 0 < len(panels) <= MAX_PAIRS:
        raise CortexError(f"A figure holds 1 to {MAX_PAIRS} pairs, not {len(panels)}.")
    if style == "maps":
        panels = [panel._replace(outline=True) for panel in panels]
    with printing(kind, columns) as sheet:
        for in_sight in (MAX_SENTENCES, IN_SIGHT, 1):  # sentences give way until the figure fits on a page
            figure = _Layout(sheet, style, maps, in_sight).figure(panels)
            if figure.height(sheet.width) <= PAGE_HEIGHT:
                break
        warnings = [f"{name}: {cause}" for panel in panels for name, cause in panel.compared.failures.items()]
        if figure.height(sheet.width) > PAGE_HEIGHT:
            warnings.append("The figure is taller than a page. Choose fewer pairs, or two columns.")
        content = sheet.save(figure, kind)
    if lost := list(dict.fromkeys(sheet.undrawable)):
        texts = counted(len(lost), "text is", "texts are")
        warnings.append(f"{texts} left out of the figure, in a script that its font cannot draw: {lost[0][:30]}")
        if any(map(is_wide, "".join(lost))):
            warnings.append(FONT_ADVICE)
    return Drawn(content, list(dict.fromkeys(warnings)))


@dataclass
class _Layout:
    sheet: Sheet
    style: str
    with_map: bool
    in_sight: int  # sentences of each image, beside those without a counterpart

    def figure(self, panels: Sequence[Panel]) -> Block:
        body = {"itda": self._itda, "maps": self._maps}.get(self.style, self._pair)
        blocks: list[Block] = []
        for letter, panel in zip(ascii_lowercase, panels, strict=False):
            heading = _heading(panel.compared, letter if len(panels) > 1 else "")
            block = Column([*([self.sheet.text(*heading)] if heading else []), *body(panel)])
            blocks.append(replace(block, at_least=block.height(self.sheet.width) + GAP))
        key = self._key(panels)
        return Column([*blocks, self.sheet.text(*key)] if key else blocks)

    def _pair(self, panel: Panel) -> list[Block]:
        compared = panel.compared
        name = mapped_system(compared, panel.map, panel.reader) if self.with_map else None
        grids = compared.answers[name].explanation.maps["change"] if name else {}
        titles = [side.title() for side in SIDES]
        images = self._two_images(panel, titles, grids, f"{system_title(name or '')} change map")
        sentences = [self._sentences(panel)] if self.style == "sentences" else []
        if self.sheet.width == WIDTHS[2]:
            return [Row([images, self._captions(compared)], BESIDE), *sentences]
        return [images, *sentences, self._captions(compared)]

    def _maps(self, panel: Panel) -> list[Block]:
        """A column of clean images, then a column for each system's change map."""
        compared = panel.compared
        columns = [([Piece("Before, after", bold=True)], _overlays(panel, {}))]
        for name, answer in compared.shown.items():
            if "change" in answer.explanation.maps:
                shares, span = on_one_scale(answer.explanation.maps["change"])
                title = [Piece(system_title(name), bold=True), Piece(f" ({span})", QUIET)]
                columns.append((title, {side: Overlay(shares.get(side)) for side in SIDES}))
        if len(columns) == 1:
            raise CortexError("This figure needs a system with a change map, such as cortex or dirl.")
        in_a_row = min(max(len(columns), 3), MAPS_IN_A_ROW[int(self.sheet.width)])
        if len(columns) % in_a_row == 1 and len(columns) > in_a_row:
            in_a_row -= 1  # so that no column stands alone
        rows: list[Block] = []
        widths = [1 / in_a_row] * in_a_row
        for start in range(0, len(columns), in_a_row):
            titles, overlays = zip(*columns[start : start + in_a_row], strict=True)
            rows.append(Row([self.sheet.text(title) for title in titles], widths))
            rows.append(Row([Column(_pictures(compared, by_side)) for by_side in overlays], widths))
        return [*rows, self._captions(compared)]

    def _itda(self, panel: Panel) -> list[Block]:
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
        sentence = self.sheet.text([Piece(f"{own_side.title()}: ", bold=True), Piece(rows[chosen].text)])
        return [sentence, self._two_images(panel, titles, grids, f"{system_title(name)} ITDA")]

    def _two_images(self, panel: Panel, titles: Sequence[str], grids: Mapping[str, np.ndarray], label: str) -> Block:
        """Side by side, each under its title, with the maps' name and range below."""
        shares, span = on_one_scale(grids)
        headings = []
        for side, title in zip(SIDES, titles, strict=True):
            is_flat = side in grids and side not in shares
            headings.append(self.sheet.text([Piece(title, bold=True), Piece(" (flat map)" if is_flat else "", QUIET)]))
        rows: list[Block] = [Row(headings, HALVES), Row(_pictures(panel.compared, _overlays(panel, shares)), HALVES)]
        return Column([*rows, self.sheet.text([Piece(f"{label}, {span}", QUIET)])] if grids else rows)

    def _sentences(self, panel: Panel) -> Block:
        lists = []
        for side, sentences in panel.compared.answers[_reader(panel)].sentences.items():
            in_sight, folded = SentenceList.of(sentences, self.in_sight)
            lines = [
                [Piece(row.text, AMBER if row.alone else QUIET), Piece(" (false)" * row.false, CUE_COLORS[False])]
                for _, row in in_sight
            ] or [[Piece("None.", QUIET)]]
            lines[0].insert(0, Piece(f"{side.title()}: ", bold=True))
            if folded:
                lines[-1].append(Piece(f" (and {len(folded)} more)", QUIET))
            lists.append(self.sheet.text(*lines))
        return Row(lists, HALVES)

    def _captions(self, compared: ComparedPair) -> Block:
        references = compared.truth.references[:1] if compared.truth else []
        lines = [[Piece("Ground truth: ", bold=True), Piece(reference)] for reference in references]
        lines += [_caption(name, answer) for name, answer in compared.shown.items()]
        return self.sheet.text(*lines or [[Piece("No system gave a caption.", QUIET)]])

    def _key(self, panels: Sequence[Panel]) -> list[list[Piece]]:
        answers = [(name, answer) for panel in panels for name, answer in panel.compared.shown.items()]
        marks = []
        if self.style != "itda" and any(answer.judgement for _, answer in answers):
            marks += [Piece("right cue ", CUE_COLORS[True]), Piece("wrong cue", CUE_COLORS[False], underlined=True)]
        if self.style == "sentences":
            marks.append(Piece(" in one image only", AMBER))
        if any(panel.outline and panel.compared.true_change for panel in panels):
            marks.append(Piece(" □\u00a0true change", TRUE_BOX))
        if any(answer.explanation.changes for _, answer in answers):
            marks.append(Piece(" □\u00a0change that was found", FOUND_BOX))
        notes = size_notes({name: answer.info for name, answer in answers})
        if self.style == "itda":
            compared, name = panels[0].compared, _reader(panels[0])
            info = compared.answers[name].info
            notes += [match_note(compared, name), map_origin(info)] if info.itda else []
        if (self.with_map or self.style in ("maps", "itda")) and any(answer.explanation.maps for _, answer in answers):
            notes.insert(0, MAP_KEY)
        return [line for line in (marks, [Piece(f"{note} ", QUIET) for note in notes]) if line]


def _heading(compared: ComparedPair, letter: str) -> list[list[Piece]]:
    """The row's letter, the pair's id, and the warnings that the page shows above the images."""
    title = [Piece(f"({letter}) ", bold=True)] if letter else []
    if compared.truth:
        title.append(Piece(f"Pair {compared.truth.pair.id}{', swapped' * compared.is_swapped} ", QUIET))
    if compared.altered:
        title.append(Piece(f"Run with {compared.altered}.", AMBER))
    warnings = [[Piece("Warning: ", AMBER, bold=True), Piece(text, AMBER)] for text in compared.warnings_on_show]
    return [title, *warnings] if title else warnings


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


def _reader(panel: Panel) -> str:
    readers = panel.compared.with_sentences
    if not readers:
        raise CortexError("This figure needs a system with sentences, such as cortex, and images that it knows.")
    return panel.reader if panel.reader in readers else readers[0]


def _overlays(panel: Panel, shares: Mapping[str, np.ndarray]) -> dict[str, Overlay]:
    """By side, with the changes that were found and the true one."""
    true_change = panel.compared.true_change if panel.outline else None
    found = [change for answer in panel.compared.shown.values() for change in answer.explanation.changes or ()]
    overlays = {}
    for side in SIDES:
        true_lines = true_change.outlines.get(side, []) if true_change else []
        found_lines = [corners_of(change.areas[side]) for change in found]
        overlays[side] = Overlay(shares.get(side), [(found_lines, FOUND_BOX), (true_lines, TRUE_BOX)])
    return overlays


def _pictures(compared: ComparedPair, overlays: Mapping[str, Overlay]) -> list[Picture]:
    try:
        width, height = compared.inputs.before.size
        ratio = max(width / height, NARROWEST_RATIO)
    except CortexError:
        ratio = USUAL_RATIO
    images = zip(SIDES, compared.inputs.images, strict=True)
    return [Picture(ratio, partial(paint_image, image, overlays[side])) for side, image in images]
