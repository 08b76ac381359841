"""What ratings say: who wins, how sure that is, and how well raters agree with each other and with the metrics.

Ratings of one pair are not independent, so the interval and the test count pairs.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cortex.annotations.ratings.files import TIE, RatedCaption, Rating
from cortex.evaluation.metrics.registry import METRICS

RESAMPLES, RESAMPLES_AT_ONCE = 2000, 100
SIGNIFICANT = 0.05
SCORE_PLACES = 4  # BLEU-4 of two captions that match nothing differs only past these
VERDICT = "Verdict"


class SignTest(NamedTuple):
    pairs_won: dict[str, int]  # by system: the pairs on which it has more ratings than the other
    p: float | None  # two-sided; None if every pair is tied


class MeasureAgreement(NamedTuple):
    """On the pairs where the raters and the measure both prefer a system."""

    pairs: int
    agreed: int


class RatingSummary(NamedTuple):
    systems: tuple[str, str]
    ratings: int
    pairs: int
    raters: int
    wins: dict[str, int]  # ratings, by system and for TIE
    shares: dict[str, float]  # the same, in percent
    intervals: dict[str, tuple[float, float] | None]
    sign_test: SignTest
    alpha: float | None  # None unless some pair has two ratings, and those ratings are not all the same
    first_chosen: float | None  # percent of the ratings that are no tie
    agreement: dict[str, MeasureAgreement]  # by metric, and for VERDICT

    @property
    def winner(self) -> str | None:
        pairs_won, p = self.sign_test
        return max(self.systems, key=pairs_won.__getitem__) if p is not None and p < SIGNIFICANT else None

    def to_dict(self) -> dict[str, Any]:
        agreement = {measure: found._asdict() for measure, found in self.agreement.items()}
        return self._asdict() | {"sign_test": self.sign_test._asdict(), "agreement": agreement, "winner": self.winner}


def summarize(ratings: Sequence[Rating]) -> RatingSummary:
    """Of at least one rating. All are of the same two systems."""
    one, other = sorted((ratings[0].first.system, ratings[0].second.system))
    outcomes = (one, other, TIE)
    by_pair: dict[str, list[Rating]] = defaultdict(list)
    for rating in sorted(ratings, key=lambda rating: rating.pair):  # so that the order of rows changes no interval
        by_pair[rating.pair].append(rating)
    votes = [Counter(rating.winner for rating in group) for group in by_pair.values()]
    counts = np.array([[vote[outcome] for outcome in outcomes] for vote in votes])  # (pairs, outcomes)
    wins = dict(zip(outcomes, counts.sum(0).tolist(), strict=True))
    preferred = [_higher({one: vote[one], other: vote[other]}) for vote in votes]
    decided = len(ratings) - wins[TIE]
    first_chosen = sum(rating.choice == "first" for rating in ratings)
    return RatingSummary(
        systems=(one, other),
        ratings=len(ratings),
        pairs=len(by_pair),
        raters=len({rating.rater for rating in ratings}),
        wins=wins,
        shares={outcome: 100 * count / len(ratings) for outcome, count in wins.items()},
        intervals={outcome: _interval(counts[:, k], counts.sum(1)) for k, outcome in enumerate(outcomes)},
        sign_test=_sign_test({system: preferred.count(system) for system in (one, other)}),
        alpha=_alpha([rating for group in by_pair.values() if len(group) > 1 for rating in group]),
        first_chosen=100 * first_chosen / decided if decided else None,
        agreement=_agreement([group[0] for group in by_pair.values()], preferred),
    )


def _higher(values: dict[str, float]) -> str | None:
    """The key with the higher of two values."""
    return max(values, key=values.__getitem__) if len(set(values.values())) == 2 else None


def _interval(won: np.ndarray, rated: np.ndarray) -> tuple[float, float] | None:
    """95%, of the share of ratings won, by a bootstrap over pairs."""
    from scipy import stats

    if len(won) < 2:
        return None
    if np.ptp(won / rated) == 0:  # every resample would be the same, which would claim certainty
        ends = stats.binomtest(round(won[0] / rated[0] * len(won)), len(won)).proportion_ci()
        return 100 * float(ends.low), 100 * float(ends.high)

    def share(won: np.ndarray, rated: np.ndarray, axis: int) -> np.ndarray:
        return np.asarray(100 * won.sum(axis) / rated.sum(axis))

    ends = stats.bootstrap(
        (won, rated),
        share,
        paired=True,
        n_resamples=RESAMPLES,
        batch=RESAMPLES_AT_ONCE,
        method="percentile",
        random_state=np.random.default_rng(0),
    ).confidence_interval
    return float(ends.low), float(ends.high)


def _sign_test(pairs_won: dict[str, int]) -> SignTest:
    from scipy.stats import binomtest

    decided = sum(pairs_won.values())
    return SignTest(pairs_won, float(binomtest(max(pairs_won.values()), decided).pvalue) if decided else None)


def _alpha(ratings: Sequence[Rating]) -> float | None:
    """Krippendorff's nominal alpha, over the winning system or a tie."""
    from nltk.metrics.agreement import AnnotationTask

    if len({rating.winner for rating in ratings}) < 2:
        return None
    return float(AnnotationTask([(rating.rater, rating.pair, rating.winner) for rating in ratings]).alpha())


def _agreement(one_per_pair: Sequence[Rating], preferred: Sequence[str | None]) -> dict[str, MeasureAgreement]:
    found: dict[str, list[bool]] = {}
    for rating, by_raters in zip(one_per_pair, preferred, strict=True):
        first, second = _measures(rating.first), _measures(rating.second)
        for measure in first.keys() & second.keys():
            by_measure = _higher({rating.first.system: first[measure], rating.second.system: second[measure]})
            hits = found.setdefault(measure, [])
            if by_raters and by_measure:
                hits.append(by_raters == by_measure)
    order = [measure for measure in (VERDICT, *METRICS) if measure in found]
    return {measure: MeasureAgreement(len(found[measure]), sum(found[measure])) for measure in order}


def _measures(entry: RatedCaption) -> dict[str, float]:
    measures = {metric: round(score, SCORE_PLACES) for metric, score in entry.scores.items()}
    if entry.verdict not in ("", "unparsed"):
        measures[VERDICT] = float(entry.verdict == "correct")
    return measures
