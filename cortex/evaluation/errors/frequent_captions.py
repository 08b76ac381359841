"""What each system tends to say, whether or not it is right: its commonest captions, and its topics."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from cortex.data.predictions.files import Predictions
from cortex.evaluation.judges.judging import judge_for
from cortex.evaluation.results import Results
from cortex.storage.digests import fingerprint

COMMONEST_CAPTIONS, COMMONEST_TOPICS = 3, 30
# A system has few captions if it has this share of the references' own variety, over at least so many pairs.
FEW_CAPTIONS, PAIRS_FOR_VARIETY = 0.1, 50
TOPIC_RATIO, TOPIC_GAP = 2.0, 0.08  # by which a topic's rates in captions and references must differ


class Finding(NamedTuple):
    key: str
    text: str
    ids: Sequence[str]  # the pairs that show it
    weight: float  # how much it matters, from 0 to about 1; it only orders the list
    p: float | None = None  # None for a plain count, which needs no test


class Subset(NamedTuple):
    label: str
    ids: Sequence[str]


class Variety(NamedTuple):
    name: str
    captions: int
    distinct: int
    words: float  # in a caption, on average
    commonest: list[tuple[str, str, int]]  # a key of `FrequentCaptions.subsets`, the caption, and its count


class FrequentCaptions:
    def __init__(self, results: Results, title: Callable[[str], str]) -> None:
        self._title = title
        self._references = {pair.id: list(filter(None, pair.references)) for pair in results.pairs}
        self.subsets: dict[str, Subset] = {}
        self.comparisons = 0  # of rates, for the correction of p
        self.rows = [self._variety(system.name, system.captions) for system in results.systems]
        self.too_few: list[Finding] = []
        first_references = {pair_id: texts[0] for pair_id, texts in self._references.items() if texts}
        if first_references:
            usual = self._variety("first references", first_references)
            self.too_few = [self._few_captions(variety) for variety in self.rows if _lacks_variety(variety, usual)]
            self.rows.append(usual)
        self.topics = list(self._topics(results))

    def _variety(self, name: str, captions: Mapping[str, str]) -> Variety:
        plain = {pair_id: " ".join(caption.lower().split()).rstrip(" .") for pair_id, caption in captions.items()}
        counts = Counter(plain.values())
        commonest = []
        for text, count in counts.most_common(COMMONEST_CAPTIONS):
            key = f"says {fingerprint(name, text)[:8]}"
            ids = [pair_id for pair_id, caption in plain.items() if caption == text]
            self.subsets[key] = Subset(f"{self._title(name)}: “{text}”", ids)
            commonest.append((key, text, count))
        words = fmean([len(text.split()) for text in plain.values()] or [0])
        return Variety(name, len(captions), len(counts), words, commonest)

    def _few_captions(self, variety: Variety) -> Finding:
        key, _, count = variety.commonest[0]
        text = (
            f"{self._title(variety.name)} has only {variety.distinct:,} distinct captions for {variety.captions:,} "
            f"pairs, and gives one of them {count:,} times."
        )
        return Finding(f"variety {variety.name}", text, self.subsets[key].ids, weight=1.0)

    def _topics(self, results: Results) -> Iterator[Finding]:
        judge = judge_for(results.dataset)
        # By pair, how many of its references speak of each topic.
        wanted = {
            pair_id: Counter(topic for text in texts for topic in judge.topics(text))
            for pair_id, texts in self._references.items()
        }
        for system in results.systems:
            ids = [pair_id for pair_id in system.captions if self._references[pair_id]]
            said = [tuple(judge.topics(system.captions[pair_id])) for pair_id in ids]
            counts = Counter(topic for topics in said for topic in topics)
            counts.update(topic for pair_id in ids for topic in wanted[pair_id])
            for topic, _ in counts.most_common(COMMONEST_TOPICS):
                in_captions = np.array([topic in topics for topics in said], float)
                in_references = np.array([wanted[pair_id][topic] / len(self._references[pair_id]) for pair_id in ids])
                self.comparisons += 1
                yield from self._topic(system, topic, ids, in_captions, in_references)

    def _topic(
        self, system: Predictions, topic: str, ids: Sequence[str], in_captions: np.ndarray, in_references: np.ndarray
    ) -> Iterator[Finding]:
        rate, usual = in_captions.mean(), in_references.mean()
        low, high = sorted((rate, usual))
        if high - low < TOPIC_GAP or high < TOPIC_RATIO * low:
            return
        if rate < usual:
            how, showing = "seldom", (in_captions == 0) & (in_references > 0)
        else:
            how, showing = "often", (in_captions > 0) & (in_references == 0)
        text = (
            f"{self._title(system.name)} speaks of {topic} too {how}: in {int(in_captions.sum()):,} of "
            f"{len(ids):,} pairs ({rate:.1%}), against {usual:.0%} of the references."
        )
        weight = 0.5 + (high - low) - 0.5 * low / high  # a wide gap and a large ratio both count
        shown = [ids[row] for row in np.flatnonzero(showing).tolist()]
        yield Finding(f"topic {system.name} {topic}", text, shown, weight, _p_of_zero_mean(in_captions - in_references))


def _lacks_variety(variety: Variety, references: Variety) -> bool:
    expected = references.distinct * variety.captions / references.captions
    return variety.captions >= PAIRS_FOR_VARIETY and variety.distinct < FEW_CAPTIONS * expected


def _p_of_zero_mean(differences: np.ndarray) -> float:
    """The sign-flipping test, by its normal approximation. Two-sided."""
    z = abs(differences.sum()) / math.sqrt(float(differences @ differences))
    return math.erfc(z / math.sqrt(2))
