"""Any text as LaTeX that pdflatex compiles with no package and no font encoding."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Sequence

from tabulate import LATEX_ESCAPE_RULES

# Brackets and stars would be read as part of the line break before them.
PUNCTUATION = {"[": "{[}", "]": "{]}", "*": "{*}", "|": r"\textbar{}", '"': "''", "`": "{`}"}
TYPOGRAPHY = {"\u2018": "{`}", "\u2019": "'", "“": "{``}", "”": "''", "\u2013": "--", "—": "---", "…": r"\dots{}"}
LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "\u0131": "i"}
MATH = {
    "±": r"\pm",
    "\u00d7": r"\times",
    "\u2212": "-",
    "·": r"\cdot",
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "→": r"\rightarrow",
    "∞": r"\infty",
    "°": r"^\circ",
    "†": r"\dagger",
}
GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau upsilon"
GREEK += " phi chi psi omega"  # in Unicode's order; LaTeX has no omicron
GREEK_CAPITALS = ("gamma", "delta", "theta", "lambda", "xi", "pi", "sigma", "upsilon", "phi", "psi", "omega")
ALPHA, CAPITAL_ALPHA = 0x3B1, 0x391
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
LONGEST_WORD = 20  # characters; a longer word may be broken, so that it cannot run into the margin


def _escapes() -> dict[str, str]:
    symbols = dict(MATH)
    for offset, name in enumerate(GREEK.split()):
        symbols[chr(ALPHA + offset)] = "o" if name == "-" else f"\\{name}"
        if name in GREEK_CAPITALS:
            symbols[chr(CAPITAL_ALPHA + offset)] = f"\\{name.title()}"
    escapes = LATEX_ESCAPE_RULES | PUNCTUATION | TYPOGRAPHY
    escapes |= {letter: f"{{\\{command}}}" for letter, command in LETTERS.items()}
    return escapes | {symbol: f"${command}$" for symbol, command in symbols.items()}


ESCAPES = _escapes()


def escaped(text: str) -> str:
    """A character that LaTeX's standard fonts lack is written as its code, such as [U+6A21]."""
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def paragraph(text: str) -> str:
    """Like `escaped`, with places to break long words."""

    def breakable(word: str) -> str:
        if len(word) <= LONGEST_WORD and all(character.isascii() or character in ESCAPES for character in word):
            return escaped(word)
        parts = re.findall(r"[ -~]{1,8}|.", unicodedata.normalize("NFC", word))
        return r"\allowbreak{}".join(map(escaped, parts))

    return " ".join(map(breakable, text.split()))


def wrapped(text: str, width: int) -> list[str]:
    """In lines of about `width` characters."""
    return list(map(escaped, textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=width > LONGEST_WORD)))


def stacked(text: str, width: int) -> str:
    """For a column's heading."""
    lines = wrapped(text, width)
    return r"\shortstack{" + r"\\".join(lines) + "}" if lines[1:] else "".join(lines)


def line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _character(character: str) -> str:
    if character in ESCAPES:
        return ESCAPES[character]
    if character.isascii():
        return character if character.isprintable() else " "
    parts = unicodedata.normalize("NFKD", character)
    if len(parts) == 2 and parts[0].isascii() and parts[0].isalpha() and parts[1] in ACCENTS:
        return f"\\{ACCENTS[parts[1]]}{{{parts[0]}}}"
    if parts != character and all(part.isascii() or part in ESCAPES for part in parts):
        return "".join(map(_character, parts))  # such as a ligature, or the micro sign
    return f"{{[}}U+{ord(character):04X}{{]}}"
