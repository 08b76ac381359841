"""Each system's habits, and the few facts about a split that most deserve attention.

Many rates are compared, so one counts only if it passes Bonferroni's correction for all of them.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cortex.analysis.judging import VERDICTS, judge_for
from cortex.analysis.results import FACETS, Results
from cortex.analysis.significance import Difference
from cortex.data.store import fingerprint

ALPHA, SHOWN = 0.05, 6
MIN_PAIRS = 8  # in a slice
FEW_CAPTIONS = 0.1  # distinct ones, as a share of the references' own variety
RATIO, GAP = 2.0, 0.08  # by which a topic's two rates must differ
WORSE_BY = 0.15


class Habit(NamedTuple):
    name: str
    captions: int
    distinct: int
    words: float
    commonest: list[tuple[str, str, int]]  # a key of `Findings.subsets`, the caption, and its count


class Finding(NamedTuple):
    key: str
    text: str
    ids: Sequence[str]  # the pairs that show it
    weight: float  # how much it matters, from 0 to about 1
    p: float | None = None  # None for a plain count, which needs no test


class Findings:
    def __init__(self, results: Results, against_floor: Sequence[Difference], title: Callable[[str], str]) -> None:
        self.results, self.table, self.title = results, results.table, title
        self.subsets: dict[str, tuple[str, Sequence[str]]] = {}  # by key: a label, and pair ids
        self.comparisons = 0
        self.references = {pair.id: list(filter(None, pair.references)) for pair in results.pairs}
        self.habits = [self._habit(system.name, system.captions) for system in results.systems]
        if firsts := {pair_id: texts[0] for pair_id, texts in self.references.items() if texts}:
            self.habits.append(self._habit("first references", firsts))
        kinds = (
            self._variety(),
            self._floor(against_floor),
            self._topics(),
            self._winner(),
            self._slices(),
            self._errors(),
        )
        found = [list(kind) for kind in kinds]
        sound = [[f for f in kind if f.p is None or f.p * self.comparisons < ALPHA] for kind in found]
        # A second finding of one kind counts for less, so that one habit does not fill the list.
        ranked = [(f.weight * 0.7**n, f) for kind in sound for n, f in enumerate(sorted(kind, key=lambda f: -f.weight))]
        self.items = [finding for _, finding in sorted(ranked, key=lambda item: -item[0])[:SHOWN]]
        self.subsets |= {f.key: (f.text, f.ids) for kind in sound for f in kind}

    def _habit(self, name: str, captions: dict[str, str]) -> Habit:
        plain = {pair_id: " ".join(caption.lower().split()).rstrip(" .") for pair_id, caption in captions.items()}
        counts, commonest = Counter(plain.values()), []
        for text, count in counts.most_common(3):
            key = f"says {fingerprint(name, text)[:8]}"
            self.subsets[key] = f"{self.title(name)}: “{text}”", [i for i, said in plain.items() if said == text]
            commonest.append((key, text, count))
        words = float(np.mean([len(text.split()) for text in plain.values()] or [0]))
        return Habit(name, len(captions), len(counts), words, commonest)

    def _variety(self) -> Iterator[Finding]:
        for habit in self.habits[: len(self.results.systems)]:
            usual = self.habits[-1].distinct * habit.captions / max(1, self.habits[-1].captions)
            if habit.captions >= 50 and habit.distinct < FEW_CAPTIONS * usual:
                key, _, count = habit.commonest[0]
                text = (
                    f"{self.title(habit.name)} has only {habit.distinct:,} distinct captions for {habit.captions:,} "
                    f"pairs, and gives one of them {count:,} times."
                )
                yield Finding(f"variety {habit.name}", text, self.subsets[key][1], 1.0)

    def _floor(self, differences: Sequence[Difference]) -> Iterator[Finding]:
        for difference in differences:
            name = difference.names[0]
            if level := [metric for metric in difference.by_metric if difference.leader(metric) != name]:
                text = (
                    f"{self.title(name)} does not clearly beat one constant caption on {', '.join(level)}, over "
                    f"{difference.pairs:,} pairs."
                )
                ids = list(self.results.systems[self.results.names.index(name)].captions)
                yield Finding(f"floor {name}", text, ids, 0.3 * len(level) * (difference.pairs >= 30))

    def _topics(self) -> Iterator[Finding]:
        if (judge := judge_for(self.results.dataset)) is None:
            return
        wanted = {i: Counter(t for text in texts for t in judge.topics(text)) for i, texts in self.references.items()}
        for system in self.results.systems:
            ids = [pair_id for pair_id in system.captions if self.references[pair_id]]
            said = [judge.topics(system.captions[pair_id]) for pair_id in ids]
            common = Counter(t for topics in (*said, *(wanted[i] for i in ids)) for t in topics).most_common(30)
            for topic, _ in common:
                mine = np.array([topic in topics for topics in said], float)
                theirs = np.array([wanted[i][topic] / len(self.references[i]) for i in ids])
                p, (low, high) = self._p_of_mean(mine - theirs), sorted((mine.mean(), theirs.mean()))
                if high - low >= GAP and high >= RATIO * low:
                    seldom = mine.mean() < theirs.mean()
                    shown = np.array(ids)[(mine == 0) & (theirs > 0) if seldom else (mine > 0) & (theirs == 0)]
                    text = (
                        f"{self.title(system.name)} speaks of {topic} too {'seldom' if seldom else 'often'}: in "
                        f"{int(mine.sum()):,} of {len(ids):,} pairs ({mine.mean():.1%}), against "
                        f"{theirs.mean():.0%} of the references."
                    )
                    yield Finding(
                        f"topic {system.name} {topic}", text, shown.tolist(), 0.5 + high - low - low / high / 2, p
                    )

    def _winner(self) -> Iterator[Finding]:
        only = [self.table["id"][self.table["group"] == group] for group in ("first", "second")]
        if total := len(only[0]) + len(only[1]):
            k = int(len(only[1]) > len(only[0]))
            self.comparisons += 1
            p = _tail(sum(math.comb(total, n) for n in range(len(only[1 - k]) + 1)), 2**total)  # McNemar's exact test
            better, worse = (self.title(self.results.names[n]) for n in (k, 1 - k))
            wins, losses = len(only[k]), len(only[1 - k])
            text = f"{better} is right on {wins:,} pairs that {worse} gets wrong; the reverse holds for {losses:,}."
            yield Finding("winner", text, only[k].tolist(), 0.6 + (wins - losses) / len(self.table), p)

    def _slices(self) -> Iterator[Finding]:
        for k, name in enumerate(self.results.names):
            judged = self.table[self.results.judged(k)]
            for facet in self.results.known_facets:
                known = judged[judged[facet] != ""]
                wrong = known[f"verdict {k}"] != "correct"
                for value, inside in wrong.groupby(known[facet]):
                    count, rest, missed = len(inside), len(known) - len(inside), int(inside.sum())
                    if min(count, rest) < MIN_PAIRS:
                        continue
                    self.comparisons += 1
                    elsewhere = (wrong.sum() - missed) / rest
                    if (gap := missed / count - elsewhere) >= WORSE_BY:
                        where = f"{FACETS[facet][0]}: {str(value).replace('_', ' ')}"
                        text = f"{self.title(name)} is wrong on {missed:,} of {count:,} pairs ({where}), "
                        text += f"against {elsewhere:.0%} of the rest."
                        ids, p = (
                            known["id"][inside.index[inside]].tolist(),
                            _fisher(missed, count, int(wrong.sum()), len(known)),
                        )
                        yield Finding(f"slice {name} {facet} {value}", text, ids, 0.3 + gap / 2, p)

    def _errors(self) -> Iterator[Finding]:
        for k, name in enumerate(self.results.names):
            verdicts = self.table[f"verdict {k}"][self.results.judged(k)]
            if len(errors := verdicts[verdicts != "correct"]) >= 3:
                verdict, count = next(iter(errors.value_counts().items()))
                whose = f"{self.title(name)}'s {len(errors):,} errors"
                text = f"In {count:,} of {whose}, its caption {VERDICTS[str(verdict)]}."
                ids = self.table["id"][errors.index[errors == verdict]].tolist()
                yield Finding(f"errors {name}", text, ids, 0.1 + count / len(verdicts) / 2)

    def _p_of_mean(self, differences: np.ndarray) -> float:
        """Of a mean of zero, by flipping signs: the normal approximation."""
        self.comparisons += 1
        return math.erfc(abs(differences.sum()) / math.sqrt(2 * max(float(differences @ differences), 1e-9)))


def _tail(favourable: int, possible: int) -> float:
    return min(1.0, 2 * favourable / possible)


def _fisher(hits: int, drawn: int, marked: int, total: int) -> float:
    """Fisher's exact test, two-sided by doubling."""

    def log_comb(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    more = range(hits, min(drawn, marked) + 1)
    logs = (log_comb(marked, n) + log_comb(total - marked, drawn - n) - log_comb(total, drawn) for n in more)
    return min(1.0, 2 * sum(map(math.exp, logs)))
