"""Pair ids in their usual spellings: 12, "000012", 000012.png and CLEVR_default_000012.png are one pair."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

TWIN = "_n"  # marks a CLEVR-Change scene's no-change pair
_STANDARD = {"": "", "CLEVR_default_": "", "CLEVR_semantic_": "", "CLEVR_nonsemantic_": TWIN}
_EXTENSION = r"\.(?:png|jpe?g|webp|tiff?|bmp|gif|hei[cf])"
_NUMBERED = re.compile(
    rf"(?:clevr_(default|semantic|nonsemantic)_)?(\d+)(?:\.0+)?(_n)?(?:{_EXTENSION})?(_n)?", re.ASCII
)
_NAMED = re.compile(rf"(.*?)(?:{_EXTENSION}(_n)?)?", re.DOTALL)


def canonical(spelling: object) -> str:
    if type(spelling) is int:
        return str(spelling)
    text = str(spelling)
    # A dataset has hundreds of thousands of ids in the standard spelling, so that one skips the patterns.
    if (twin := _STANDARD.get(text[:-10])) is not None and text[-4:] == ".png" and text[-10:-4].isdecimal():
        return f"{int(text[-10:-4])}{twin}"
    text = text.strip().lower()
    text = text[max(text.rfind("/"), text.rfind("\\")) + 1 :]
    if numbered := _NUMBERED.fullmatch(text):
        view, number, inner, outer = numbered.groups()
        return (number.lstrip("0") or "0") + (TWIN if inner or outer or view == "nonsemantic" else "")
    named = _NAMED.fullmatch(unicodedata.normalize("NFC", text))
    assert named is not None
    return named[1] + (named[2] or "")


class IdIndex:
    """Finds the known id that a spelling means. One that could mean two of them means neither."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._exact = set(ids)
        self._loose: dict[str, str | None] | None = None

    def find(self, spelling: object) -> str | None:
        if (text := str(spelling).strip()) in self._exact:
            return text
        if self._loose is None:
            loose: dict[str, str | None] = {}
            for known in self._exact:
                key = canonical(known)
                loose[key] = None if key in loose else known
            self._loose = loose
        return self._loose.get(canonical(text))
