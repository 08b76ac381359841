"""The floor under every score: what one caption gets by being given for every pair, with no look at the images."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cortex.analysis.cider import Cider
from cortex.analysis.metrics import MAX_CAPTION
from cortex.analysis.tokens import tokenize
from cortex.data.dataset import Pair

FLOOR = "best constant caption"
WHOLE, PARTS, PHRASE, SAMPLE = 12, 8, 4, 400  # references; beginnings and endings; words in those; pairs


class Floor(NamedTuple):
    caption: str
    method: str


def best_constant(scored: Sequence[Pair]) -> Floor | None:
    """Chosen on the scored pairs: a training split may show other scenes, and would then give too low a floor."""
    source = [pair for pair in scored if any(pair.references)]
    if len(source) < 10:
        return None
    sample = source[:: (len(source) // SAMPLE) | 1]  # an odd step, since changed and unchanged pairs may alternate
    texts = [text.split() for pair in source for text in pair.references if " " in text[:MAX_CAPTION].strip()]
    if not (texts := [words for words in texts if len(words) < 40]):
        return None
    starts, ends = (_commonest([w[part] for w in texts], PARTS) for part in (slice(PHRASE), slice(-PHRASE, None)))
    cider = Cider([""] * len(sample), [tokenize(pair.references) for pair in sample])

    def best_of(candidates: Sequence[str]) -> int:
        return int(np.argmax([cider.of([text] * len(sample)).scores().mean() for text in tokenize(candidates)]))

    start = starts[best_of([f"{start} {ends[0]}" for start in starts])]
    candidates = [*_commonest(texts, WHOLE), *(f"{start} {end}" for end in ends)]
    best = best_of(candidates)
    where = "of the scored pairs, which flatters it a little"
    among = "of the commonest references, and their commonest beginnings and endings joined"
    method = f"{among}, it has the best CIDEr on {len(sample):,} {where}"
    return Floor(candidates[best], f"The {FLOOR} is “{candidates[best]}”: {method}.")


def _commonest(texts: Sequence[Sequence[str]], count: int) -> list[str]:
    return [text for text, _ in Counter(map(" ".join, texts)).most_common(count)]
