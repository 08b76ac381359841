"""The font that draws a character in a figure: Matplotlib's own, or an installed one for East Asian scripts."""

from __future__ import annotations

import unicodedata
from functools import cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

FAMILY, SIZE = "DejaVu Sans", 8  # points, at either width, since a figure is drawn at its printed size


def family_for(character: str) -> str | None:
    """None if it cannot be drawn. Words are placed from the left, so right-to-left scripts cannot."""
    if unicodedata.bidirectional(character) in ("R", "AL"):
        return None
    if character.isspace() or ord(character) in _characters(font_manager.findfont(FAMILY)):
        return FAMILY
    installed = _installed_fonts() if is_wide(character) else []
    return next((_registered(path) for path in installed if ord(character) in _characters(path)), None)


def is_wide(character: str) -> bool:
    """Such characters need no shaping, and a line may break between any two."""
    return unicodedata.east_asian_width(character) in ("W", "F")


@cache
def character_width(character: str, bold: bool) -> float:
    if is_wide(character):
        return SIZE
    enlarged = 10  # widths at small sizes are rounded to whole pixels
    font = FontProperties(family=FAMILY, size=enlarged * SIZE, weight="bold" if bold else "normal")
    # Between two bars, because a space alone has no width of its own.
    around, bars = (text_to_path.get_text_width_height_descent(t, font, False)[0] for t in (f"|{character}|", "||"))
    return float(around - bars) / enlarged


@cache
def _installed_fonts() -> list[str]:
    """Matplotlib's own list is cached on disk, and lacks what was installed later."""
    return sorted(font_manager.findSystemFonts())


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        font = font_manager.get_font(path)
    except (OSError, RuntimeError):
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable else ())


@cache
def _registered(path: str) -> str:
    font_manager.fontManager.addfont(path)
    return str(font_manager.get_font(path).family_name)
