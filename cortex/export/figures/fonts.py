"""The fonts that can draw a text in a figure: Matplotlib's own, and an installed one for East Asian scripts."""

from __future__ import annotations

import unicodedata
from functools import cache

from matplotlib import font_manager

FAMILY = "DejaVu Sans"
FONT_ADVICE = "For Chinese, Japanese or Korean, install a font such as Noto Sans CJK."


def families_for(text: str) -> list[str] | None:
    """None if some of it cannot be drawn. Words are placed from the left, so right-to-left scripts cannot."""
    families = [FAMILY]
    for character in set(text):
        if unicodedata.bidirectional(character) in ("R", "AL"):
            return None
        if character.isspace() or ord(character) in _characters(font_manager.findfont(FAMILY)):
            continue
        family = _installed_family(character) if is_wide(character) else None
        if family is None:
            return None
        if family not in families:
            families.append(family)
    return families


def is_wide(character: str) -> bool:
    """Such characters need no shaping, and a line may break between any two."""
    return unicodedata.east_asian_width(character) in ("W", "F")


def _installed_family(character: str) -> str | None:
    path = next((path for path in _installed_fonts() if ord(character) in _characters(path)), None)
    return _registered(path) if path else None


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
