"""Pair ids in their usual spellings: 12, "000012", 000012.png and a dataset's own prefix to that are one pair."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

from cortex.extensions import extensions

TWIN = "_n"  # marks a scene's no-change pair, where a dataset has one beside the changed pair
_SEPARATOR = re.compile(r"[-_:.# ]")
MAX_AFFIXES = 8
_EXTENSION = r"\.(?:png|jpe?g|webp|tiff?|bmp|gif|hei[cf])"
_NUMBERED = re.compile(rf"([a-z_]*)(\d+)(?:\.0+)?(_n)?(?:{_EXTENSION})?(_n)?", re.ASCII)
_NAMED = re.compile(rf"(.*?)(?:{_EXTENSION}(_n)?)?", re.DOTALL)


@cache
def _prefixes() -> dict[str, str]:
    """What may stand before a number, as written and in lower case -> what the id then ends with."""
    known = {prefix: ending for table in extensions("id prefix") for prefix, ending in table.items()}
    return {"": "", **known, **{prefix.lower(): ending for prefix, ending in known.items()}}


def canonical(spelling: object) -> str:
    if type(spelling) is int:
        return str(spelling)
    text = str(spelling)
    # A dataset has hundreds of thousands of ids in the standard spelling, so that one skips the patterns.
    prefix, digits, extension = text[:-10], text[-10:-4], text[-4:]
    if extension == ".png" and digits.isdecimal() and prefix in _prefixes():
        return f"{int(digits)}{_prefixes()[prefix]}"
    text = text.strip().lower()
    text = text[max(text.rfind("/"), text.rfind("\\")) + 1 :]
    numbered = _NUMBERED.fullmatch(text)
    if numbered and numbered[1] in _prefixes():
        prefix, number, inner, outer = numbered.groups()
        return (number.lstrip("0") or "0") + (TWIN if inner or outer else _prefixes()[prefix])
    named = _NAMED.fullmatch(unicodedata.normalize("NFC", text))
    assert named is not None
    return named[1] + (named[2] or "")


class Affixes(NamedTuple):
    prefix: str
    suffix: str

    def removed_from(self, ids: Sequence[str]) -> list[str]:
        """The mark of a no-change pair is never taken off: that would make it another pair."""
        shorter = {name: name.removeprefix(self.prefix).removesuffix(self.suffix) for name in ids}
        return [name if _is_marked(name) and not _is_marked(shorter[name]) else shorter[name] for name in ids]

    def __str__(self) -> str:
        return " and ".join(f"the {kind} {text!r}" for kind, text in self._asdict().items() if text)


def common_affixes(ids: Sequence[str]) -> list[Affixes]:
    """The beginnings and endings that all these ids share, cut at a separator; the shortest first."""
    prefix = os.path.commonprefix(ids)  # noqa: RUF071  (ids are no paths)
    suffix = os.path.commonprefix([name[::-1] for name in ids])[::-1]  # noqa: RUF071
    prefixes = ["", *(prefix[: found.end()] for found in _SEPARATOR.finditer(prefix))]
    suffixes = ["", *(suffix[found.start() :] for found in _SEPARATOR.finditer(suffix))]
    affixes = sorted(product(prefixes[:MAX_AFFIXES], suffixes[:MAX_AFFIXES]), key=lambda both: len("".join(both)))
    return [Affixes(*both) for both in affixes[1:]]


class IdIndex:
    """Finds the id that a spelling means. One that could mean two ids means neither."""

    def __init__(self, ids: Collection[str], names: Collection[str] | None = None) -> None:
        """With `names`, one for each id, a spelling is of those. A name may be several, with tabs between."""
        self._ids, self._names = ids, names or ids
        self._exact = self._by(str)

    def find(self, spelling: object) -> str | None:
        text = str(spelling).strip()
        return self._exact.get(text) or self._loose.get(_each_canonical(text))

    @cached_property
    def _loose(self) -> dict[str, str | None]:
        return self._by(_each_canonical)

    def _by(self, key: Callable[[str], str]) -> dict[str, str | None]:
        by_key: dict[str, str | None] = {}
        for name, pair_id in zip(map(key, self._names), self._ids, strict=True):
            by_key[name] = None if name in by_key else pair_id
        return by_key


def _is_marked(name: str) -> bool:
    return canonical(name).endswith(TWIN)


def _each_canonical(names: str) -> str:
    return "\t".join(map(canonical, names.split("\t")))
