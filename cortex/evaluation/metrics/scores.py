"""Scores of several systems on one split. They leave here as one DataFrame, with a row for each figure.

`system`, `slice` and `metric` say what a row is, and `value` is its score, times 100, over `pairs` pairs. The other
columns are those of `Score`. `attrs` has "heading" (the dataset and the split) and "notes" (what a reader must know).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import chain
from math import isnan, nan
from statistics import fmean, stdev
from typing import NamedTuple

import pandas as pd

from cortex.data.dataset import Dataset
from cortex.data.predictions.files import Predictions
from cortex.errors import CortexError
from cortex.evaluation.judges.control import CONTROL_NOTE, shuffled_control
from cortex.evaluation.judges.judging import PARTLY_CHECKED, Judge, Overrides, Truth, scope_of
from cortex.evaluation.metrics.bootstrap import Difference, Method, ScoredRun, intervals, paired_difference
from cortex.evaluation.metrics.corpus import Corpus, Tokenizer
from cortex.evaluation.metrics.floor import FLOOR, constant_captions
from cortex.evaluation.metrics.registry import METRICS, QUICK
from cortex.evaluation.metrics.splits import SEMANTIC, TOTAL, on_split, scored_split, slices, split_heading
from cortex.plurals import counted

RIGHT, PARTLY, SHUFFLED = "Right %", "Partly checked %", "Right % if shuffled"
SLICE_CIDER = "CIDEr (slice IDF)"
Outcomes = Mapping[str, str]  # by pair: Judgement.outcome


class Score(NamedTuple):
    """A row of the DataFrame. A figure that does not exist is NaN."""

    system: str
    slice: str  # TOTAL, SEMANTIC or a type of change
    metric: str
    pairs: int
    value: float  # of a group: the mean of its runs
    sd: float = nan  # between a group's runs
    low: float = nan  # the 95% interval
    high: float = nan
    versus: str = ""  # where not empty, the row is `system` minus this one, on the pairs that both cover
    leader: str = ""  # who is ahead: of those two, or else of all systems
    runs: int = 1
    leak: bool = False


class Scoring:
    """Does the slow work once. `groups` are methods of several runs, and `floor` adds the best constant caption.

    `outcomes` are the judge's on `systems`, by name, where they are known already. `title` names systems in notes.
    """

    def __init__(
        self,
        dataset: Dataset,
        systems: Sequence[Predictions],
        split: str | None = None,
        metrics: Sequence[str] = QUICK,
        *,
        groups: Mapping[str, Sequence[Predictions]] | None = None,
        floor: bool = False,
        use_java: bool = False,
        judge: Judge | None = None,
        outcomes: Mapping[str, Outcomes] | None = None,
        title: Callable[[str], str] = str,
    ) -> None:
        methods = dict(groups or {})
        for system in systems:
            if system.name in methods:
                raise CortexError(f"{system.name}: is the name of a group and of a file. Give the group another.")
            methods[system.name] = [system]
        self.dataset, self.metrics, self.judge, self.title = dataset, list(metrics), judge, title
        self.split = scored_split(dataset, list(chain(*methods.values())), split)
        self.methods = {name: [on_split(run, dataset, self.split) for run in runs] for name, runs in methods.items()}
        self.tokenizer = Tokenizer(use_java)
        self.corpora = {name: [self._corpus(run) for run in runs] for name, runs in self.methods.items()}
        self.floor_notes: list[str] = []
        if floor:
            widest = max(chain(*self.corpora.values()), key=lambda corpus: len(corpus.ids))
            constant = constant_captions(dataset, set(widest.ids))
            self.floor_notes = constant.notes
            if constant.captions:
                self.methods[FLOOR] = [on_split(constant, dataset, self.split)]
                self.corpora[FLOOR] = [self._corpus(constant)]
        self.runs = self._scored(metrics)
        self._outcomes = {name: [known] for name, known in (outcomes or {}).items()}

    @property
    def notes(self) -> list[str]:
        """About the captions, and the metrics that could not run."""
        notes = []
        for name, corpora in self.corpora.items():
            if any(corpus.by_character for corpus in corpora):
                notes.append("The captions have no word breaks, so they are split by character.")
            if any(corpus.ids != corpora[0].ids for corpus in corpora):
                notes.append(f"The runs of {name} cover different pairs; its intervals are of those that all cover.")
            notes += [f"{self.title(name)}: {warning}" for corpus in corpora for warning in corpus.warnings]
            notes += [reason for run in self.runs[name] for reason in run.unavailable.values()]
        return list(dict.fromkeys(notes))

    def scores(self) -> pd.DataFrame:
        """The caption metrics alone."""
        return self._frame(self._metric_rows, [])

    def judged_scores(self, overrides: Overrides) -> pd.DataFrame:
        """With the percentage that is right as well. A person's verdicts stand in for the judge's."""
        outcomes, by_person = self._overruled(overrides)
        counts = {name: sum((Counter(run.values()) for run in runs), Counter()) for name, runs in outcomes.items()}
        if all(count.keys() <= {"unparsed"} for name, count in counts.items() if name != FLOOR):
            note = "The judge cannot read these captions or their references, so no percentage is right or wrong."
            return self._frame(self._metric_rows, [note])

        rows = list(self._rows(_shares(outcomes, RIGHT, "correct"), [RIGHT]))
        notes = [scope_of(self.dataset, self.judge).note]
        if any(count[PARTLY_CHECKED] for count in counts.values()):
            rows += self._rows(_shares(outcomes, PARTLY, PARTLY_CHECKED), [PARTLY], compare=False)
            notes.append(f"{RIGHT} leaves out the partly checked captions, which say more than the judge can check.")
        if self._shuffled_rows:
            rows += self._shuffled_rows
            notes.append(CONTROL_NOTE)
        unparsed = [
            f"{count['unparsed']:,} of {self.title(name)}" for name, count in counts.items() if count["unparsed"]
        ]
        if unparsed:
            notes.append(f"{RIGHT} is of the captions that the judge can read. It cannot read {', '.join(unparsed)}.")
        if by_person:
            notes.append(f"A person gave {counted(by_person, 'verdict')} in its place.")
        return self._frame([*rows, *self._metric_rows], notes)

    def per_pair(self) -> pd.DataFrame:
        """A row for each (system, pair), and a column for each metric. Groups and the floor are left out."""
        single = {name: runs[0] for name, runs in self.runs.items() if len(runs) == 1 and name != FLOOR}
        tables = {name: pd.DataFrame({m: run.per_pair(m) for m in run.statistics}) for name, run in single.items()}
        return pd.concat(tables) if tables else pd.DataFrame()

    def add_metric(self, metric: str) -> None:
        """For one that waits for Java, and so comes later."""
        metrics = [label for label in METRICS if label in (*self.metrics, metric)]
        runs = self._scored(metrics)
        if reasons := [run.unavailable[metric] for run in chain(*runs.values()) if metric in run.unavailable]:
            raise CortexError(reasons[0])
        self.runs, self._metric_rows = runs, list(self._rows(runs, metrics))
        self.metrics = metrics  # last, since a page that sees it expects the rows

    @cached_property
    def shuffled(self) -> dict[str, list[Counter[str]]]:
        """By method and run, the outcomes when its captions are shuffled among the pairs."""
        return {
            name: [shuffled_control(self.dataset, run.captions, self.judge) for run in runs]
            for name, runs in self.methods.items()
            if name != FLOOR
        }

    def _corpus(self, run: Predictions) -> Corpus:
        references = {pair.id: pair.references for pair in self.dataset.in_split(self.split)}
        try:
            return Corpus(run.captions, references, self.tokenizer)
        except CortexError as error:
            raise CortexError(f"{run.name}: {error}") from error

    def _scored(self, metrics: Sequence[str]) -> dict[str, Method]:
        return {name: [ScoredRun.of(corpus, metrics) for corpus in corpora] for name, corpora in self.corpora.items()}

    def _frame(self, rows: Sequence[Score], judge_notes: Sequence[str]) -> pd.DataFrame:
        scores = pd.DataFrame(rows)
        scores["runs"] = scores["system"].map({name: len(runs) for name, runs in self.methods.items()})
        scores["leak"] = scores["system"].map({name: any(r.leak for r in runs) for name, runs in self.methods.items()})
        notes = [*judge_notes, *self.notes, *self.floor_notes]
        scores.attrs = {"heading": split_heading(self.dataset, self.split), "notes": notes}
        return scores

    @cached_property
    def _slices(self) -> dict[str, set[str]]:
        captioned = {pair_id for runs in self.methods.values() for run in runs for pair_id in run.captions}
        return slices(self.dataset, [pair for pair in self.dataset.pairs if pair.id in captioned])

    @cached_property
    def _metric_rows(self) -> list[Score]:
        return list(self._rows(self.runs, self.metrics))

    @cached_property
    def _shuffled_rows(self) -> list[Score]:
        rows = []
        for name, controls in self.shuffled.items():
            read = [control.total() - control["unparsed"] for control in controls]
            if all(read):
                shares = [100 * control["correct"] / count for control, count in zip(controls, read, strict=True)]
                rows.append(Score(name, TOTAL, SHUFFLED, min(read), fmean(shares)))
        return rows

    def _rows(self, methods: Mapping[str, Method], metrics: Sequence[str], compare: bool = True) -> Iterator[Score]:
        yield from _totals(methods, metrics, compare)
        for part, ids in self._slices.items():
            inside = {name: [run.on(ids) for run in runs] for name, runs in methods.items()}
            yield from _means(part, inside, metrics, compare and part == SEMANTIC)
            if "CIDEr" in metrics:
                alone = {name: [run.on(ids, alone=True) for run in runs] for name, runs in methods.items()}
                rows = _means(part, alone, ["CIDEr"], part == SEMANTIC)
                yield from (row._replace(metric=SLICE_CIDER) for row in rows)

    def _overruled(self, overrides: Overrides) -> tuple[dict[str, list[Outcomes]], int]:
        """The outcomes by method and run, and how many of them a person gave."""
        found: dict[str, list[Outcomes]] = {}
        by_person = 0
        for name, runs in self.methods.items():
            if name == FLOOR and self.judge:  # a language model was asked beforehand, and has not seen this caption
                continue
            if name not in self._outcomes:
                self._outcomes[name] = [
                    {pair_id: self._truth(pair_id).judge(caption).outcome for pair_id, caption in run.captions.items()}
                    for run in runs
                ]
            for run, known in zip(runs, self._outcomes[name], strict=True):
                outcomes = {pair_id: known[pair_id] for pair_id in run.captions}
                for pair_id in overrides.by_pair.keys() & outcomes.keys():
                    judgement = self._truth(pair_id, overrides).judge(run.captions[pair_id])
                    outcomes[pair_id] = judgement.outcome
                    by_person += judgement.by_person and name != FLOOR
                found.setdefault(name, []).append(outcomes)
        return found, by_person

    def _truth(self, pair_id: str, overrides: Overrides | None = None) -> Truth:
        return Truth.of(self.dataset, self.dataset.by_id[pair_id], overrides, self.judge)


def _shares(outcomes: Mapping[str, Sequence[Outcomes]], name: str, outcome: str) -> dict[str, Method]:
    """Of the captions that the judge can read."""

    def share(run: Outcomes) -> ScoredRun:
        return ScoredRun.of_hits(name, {pair_id: got == outcome for pair_id, got in run.items() if got != "unparsed"})

    return {method: list(map(share, runs)) for method, runs in outcomes.items()}


def _totals(methods: Mapping[str, Method], metrics: Sequence[str], compare: bool) -> Iterator[Score]:
    """With intervals. The first method is compared with each other, and each with the floor."""
    estimates = {name: intervals(runs) for name, runs in methods.items()}
    for row in _means(TOTAL, methods, metrics, compare):
        estimate = estimates[row.system].get(row.metric)
        yield row._replace(low=estimate.low, high=estimate.high) if estimate else row
    first, *others = [name for name in methods if name != FLOOR]
    compared = [(first, other) for other in others] + [(name, FLOOR) for name in (first, *others) if FLOOR in methods]
    for name, other in compared if compare else ():
        difference = paired_difference(methods[name], methods[other])
        for metric, (value, low, high) in difference.by_metric.items():
            leader = {1: name, 0: "", -1: other}[difference.lead(metric)]
            yield Score(name, TOTAL, metric, difference.pairs, value, low=low, high=high, versus=other, leader=leader)


def _means(part: str, methods: Mapping[str, Method], metrics: Sequence[str], find_leader: bool) -> Iterator[Score]:
    """The leader has the highest score, and is ahead of every other method."""

    @cache
    def difference(name: str, other: str) -> Difference:
        return paired_difference(methods[name], methods[other])

    for metric in metrics:
        rows = [_mean(name, part, metric, runs) for name, runs in methods.items()]
        values = {row.system: row.value for row in rows if not isnan(row.value)}
        leader = ""
        if find_leader and len(values) > 1:
            highest = max(values, key=values.__getitem__)
            if all(difference(highest, other).lead(metric) == 1 for other in values if other != highest):
                leader = highest
        yield from (row._replace(leader=leader) for row in rows)


def _mean(name: str, part: str, metric: str, runs: Method) -> Score:
    pairs = min(len(run.ids) for run in runs)
    scores = [score for run in runs if (score := run.score(metric)) is not None]
    if len(scores) < len(runs):
        return Score(name, part, metric, pairs, nan)
    return Score(name, part, metric, pairs, fmean(scores), stdev(scores) if len(runs) > 1 else nan)
