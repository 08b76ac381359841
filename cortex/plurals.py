"""Counts and lists, as messages put them."""

from __future__ import annotations

from collections.abc import Sequence


def counted(count: int, singular: str, plural: str = "") -> str:
    """As in "1 pair" and "1,200 pairs". Give `plural` where more changes than an s."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def some(names: Sequence[str], shown: int = 3) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")


def decimal(value: float | None, signed: bool = False, places: int = 1) -> str:
    """Never "-0.0"."""
    if value is None:
        return "n/a"
    rounded = round(value, places) + 0.0
    sign = "+" if signed and rounded > 0 else ""
    return f"{sign}{rounded:.{places}f}"
