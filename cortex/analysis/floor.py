"""The floor under every score: what one caption gets by being given for every pair, with no look at the images."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cortex.analysis.cider import Cider
from cortex.analysis.metrics import MAX_CAPTION
from cortex.analysis.tokens import tokenize
from cortex.data.dataset import Dataset, Pair

FLOOR = "best constant caption"
CANDIDATES, SAMPLE = 25, 400


class Floor(NamedTuple):
    caption: str
    method: str


def best_constant(dataset: Dataset, scored: Sequence[Pair]) -> Floor | None:
    """Chosen on the training split where it has references and is not itself scored."""
    train = [pair for pair in dataset.pairs if pair.split == "train" and any(pair.references)]
    apart = bool(train) and not any(pair.split == "train" for pair in scored)
    source = train if apart else [pair for pair in scored if any(pair.references)]
    if len(source) < 10:
        return None
    sample = source[:: (len(source) // SAMPLE) | 1]  # an odd step, since changed and unchanged pairs may alternate
    common = Counter(
        " ".join(text.split()) for pair in source for text in pair.references if 0 < len(text) < MAX_CAPTION
    )
    candidates = [text for text, _ in common.most_common(CANDIDATES)]
    cider = Cider([""] * len(sample), [tokenize(pair.references) for pair in sample])
    best = int(np.argmax([cider.of([text] * len(sample)).scores().mean() for text in tokenize(candidates)]))
    where = "training pairs" if apart else "of the scored pairs themselves, which flatters it a little"
    method = f"of the {len(candidates)} commonest references, it has the best CIDEr on {len(sample):,} {where}"
    return Floor(candidates[best], f"The {FLOOR} is “{candidates[best]}”: {method}.")
