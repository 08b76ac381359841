"""The floor under every score: what one caption gets by being given for every pair, with no look at the images."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cortex.data.dataset import Pair
from cortex.evaluation.metrics.cider import Cider
from cortex.evaluation.metrics.tokens import tokenize

FLOOR = "best constant caption"
FEWEST_PAIRS = 10
SAMPLED_PAIRS = 400
WHOLE_CANDIDATES = 12  # the commonest references
PHRASE_CANDIDATES = 8  # the commonest beginnings, and as many endings
PHRASE_WORDS = 4
MOST_WORDS, MOST_CHARACTERS = 39, 1000  # of a reference that may become a candidate


class Floor(NamedTuple):
    caption: str
    method: str


def best_constant(scored: Sequence[Pair]) -> Floor | None:
    """Chosen on the scored pairs: a training split may show other scenes, and would then give too low a floor."""
    pairs = [pair for pair in scored if any(pair.references)]
    counts = Counter(text for pair in pairs for text in pair.references if len(text) <= MOST_CHARACTERS)
    texts = {text: count for text, count in counts.items() if 1 < len(text.split()) <= MOST_WORDS}
    if len(pairs) < FEWEST_PAIRS or not texts:
        return None
    step = (len(pairs) // SAMPLED_PAIRS) | 1  # odd, since changed and unchanged pairs may alternate
    sample = pairs[::step]
    cider = Cider([""] * len(sample), [tokenize(pair.references) for pair in sample])

    def best_of(candidates: Sequence[str]) -> int:
        return int(np.argmax([cider.of([text] * len(sample)).scores().mean() for text in tokenize(candidates)]))

    beginnings = _commonest(texts.items(), slice(PHRASE_WORDS), PHRASE_CANDIDATES)
    endings = _commonest(texts.items(), slice(-PHRASE_WORDS, None), PHRASE_CANDIDATES)
    beginning = beginnings[best_of([f"{beginning} {endings[0]}" for beginning in beginnings])]
    candidates = _commonest(texts.items(), slice(None), WHOLE_CANDIDATES)
    candidates += [f"{beginning} {ending}" for ending in endings]
    caption = candidates[best_of(candidates)]
    method = (
        f"The {FLOOR} is “{caption}”. Among common references and their parts, it has the best CIDEr on "
        f"{len(sample):,} of the scored pairs, so its scores are a little too high."
    )
    return Floor(caption, method)


def _commonest(texts: Iterable[tuple[str, int]], words: slice, limit: int) -> list[str]:
    phrases: Counter[str] = Counter()
    for text, count in texts:
        phrases[" ".join(text.split()[words])] += count
    return [phrase for phrase, _ in phrases.most_common(limit)]
