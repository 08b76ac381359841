"""A figure with its 95% interval, and Wilson's interval for a share."""

from __future__ import annotations

import math
from typing import NamedTuple

Z_95 = 1.96


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def wilson(hits: int, count: int) -> Estimate:
    """In percent. Wilson (1927), "Probable inference, the law of succession, and statistical inference"."""
    if not count:
        return Estimate(math.nan, math.nan, math.nan)
    share = hits / count
    correction = Z_95**2 / count
    middle = (share + correction / 2) / (1 + correction)
    margin = math.sqrt(correction * share * (1 - share) + correction**2 / 4) / (1 + correction)
    return Estimate(100 * share, 100 * max(0, middle - margin), 100 * min(1, middle + margin))
