"""The floor under every score: what one caption gets by being given for every pair, with no look at the images."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from random import Random

import numpy as np

from cortex.data.dataset import Dataset, Pair
from cortex.data.predictions.files import Predictions
from cortex.evaluation.metrics import tokens
from cortex.evaluation.metrics.cider import Cider
from cortex.plurals import counted

FLOOR = "best constant caption"
SAMPLED_PAIRS = 400
ENOUGH_PAIRS = 30  # to choose a caption on
WHOLE_CANDIDATES = 12  # the commonest references
PHRASE_CANDIDATES = 8  # the commonest beginnings, and as many endings
PHRASE_WORDS = 4
MOST_CHARACTERS = 300  # of a candidate, where there are shorter ones


def constant_captions(dataset: Dataset, scored: Collection[str]) -> Predictions:
    """Never chosen on a pair that it is scored on. Its notes say how it was chosen, or why it has no captions."""
    described = [pair for pair in dataset.pairs if any(pair.references)]
    pairs = [pair for pair in described if pair.id in scored]
    others = [pair for pair in described if pair.id not in scored]
    if others and len(others) >= min(ENOUGH_PAIRS, len(pairs) / 2):
        caption = _best_constant(others)
        note = f"The {FLOOR} is “{caption}”. It was chosen on {counted(len(others), 'other pair')} of the dataset."
        return Predictions(FLOOR, dict.fromkeys(scored, caption), notes=[note])
    if len(pairs) < 2:
        return Predictions(FLOOR, notes=[f"There is no {FLOOR}: it needs a second pair, to be chosen on."])

    Random(0).shuffle(pairs)
    halves = pairs[::2], pairs[1::2]
    chosen = _best_constant(halves[1]), _best_constant(halves[0])
    captions = dict.fromkeys(scored, chosen[0]) | {pair.id: chosen[1] for pair in halves[1]}
    quoted = " or ".join(f"“{caption}”" for caption in dict.fromkeys(chosen))
    note = f"The {FLOOR} is {quoted}. Each half of the pairs gets the one that was chosen on the other half."
    return Predictions(FLOOR, captions, notes=[note])


def _best_constant(pairs: Sequence[Pair]) -> str:
    """Among the commonest references, and their commonest beginnings and endings joined, that with the best CIDEr."""
    counts = Counter(text for pair in pairs for text in pair.references if text)
    counts = Counter({text: count for text, count in counts.items() if len(text) <= MOST_CHARACTERS}) or counts
    by_character = tokens.lacks_word_breaks(list(counts))

    def words(texts: Sequence[str]) -> list[str]:
        return tokens.tokenize(list(map(tokens.spaced_out, texts)) if by_character else texts)

    sample = Random(0).sample(pairs, min(len(pairs), SAMPLED_PAIRS))
    cider = Cider([""] * len(sample), [words(pair.references) for pair in sample])

    def best_of(candidates: Sequence[str]) -> int:
        return int(np.argmax([cider.of([text] * len(sample)).scores().mean() for text in words(candidates)]))

    candidates = _commonest(counts, slice(None), WHOLE_CANDIDATES)
    if not by_character:
        beginnings = _commonest(counts, slice(PHRASE_WORDS), PHRASE_CANDIDATES)
        endings = _commonest(counts, slice(-PHRASE_WORDS, None), PHRASE_CANDIDATES)
        beginning = beginnings[best_of([f"{beginning} {endings[0]}" for beginning in beginnings])]
        candidates += [f"{beginning} {ending}" for ending in endings]
    return candidates[best_of(candidates)]


def _commonest(counts: Counter[str], words: slice, limit: int) -> list[str]:
    phrases: Counter[str] = Counter()
    for text, count in counts.items():
        phrases[" ".join(text.split()[words])] += count
    return [phrase for phrase, _ in phrases.most_common(limit)]
