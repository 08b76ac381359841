"""Can a system's maps be believed? Its measures over a split, and which of its errors true sentences fix."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.inputs import SIDES, InputPair
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.probes.one_pair import deletion, with_true_sentences
from cortex.evaluation.probes.pointing import Trial, change_pointing, static_pointing
from cortex.evaluation.probes.sentence_match import CHANCE, SentenceCheck
from cortex.evaluation.true_change import TrueChange
from cortex.explanation import Explanation, System
from cortex.systems.runner import Runner
from cortex.systems.split_run import SplitRun, left_out, usable_pairs

MAP_MEASURES = {
    "change": "Change map peaks on the true change",
    "static": "Static ITDA map peaks on its sentence's object",
    "sentences": "A sentence scores higher on its own image than on another",
    "deletion": "Fall in the caption's log-probability without the map's top cells",
}
POINTING_NOTE = (
    "A peak counts if its cell lies on the object of the scene graph, or in the dataset's box or mask. "
    "Chance draws from the cells that the system reads."
)


class MapResults(NamedTuple):
    measures: Mapping[str, Mapping[str, Any]]  # each with its value, chance, trials and pairs
    fixed_by_true_text: Sequence[str] = ()  # ids of errors
    not_fixed: Sequence[str] = ()

    def to_dict(self) -> dict[str, dict[str, float]]:
        """Shares are in percent."""
        record = {}
        for name, one in self.measures.items():
            key, unit = ("fall", 1) if name == "deletion" else ("right", 100)
            figures = {key: unit * one["value"], "chance": unit * one["chance"]}
            record[name] = {"pairs": one["pairs"], **figures, "trials": one["trials"]}
        return record


class MapProbe:
    def __init__(
        self, runner: Runner, system: System, dataset: Dataset, pairs: Sequence[Pair], split: Sequence[Pair] = ()
    ) -> None:
        """Where `pairs` are a sample, the check of sentences draws its own from `split`, as the viewer's does."""
        self.runner, self.system, self.dataset = runner, system, dataset
        self.pairs = usable_pairs(system, pairs)
        self.check = SentenceCheck(runner, system, dataset, split or pairs) if system.info.itda else None
        self.total = len(self.pairs) + (len(self.check.pairs) if self.check else 0)
        self._rng = np.random.default_rng(0)

    def steps(self) -> Generator[int, None, dict[str, Any]]:
        """Yields after each pair. Returns the measures, and by pair the caption and verdict with true sentences."""
        trials: dict[str, list[list[Trial]]] = defaultdict(list)
        with_true_text, unmapped = {}, {}
        run = SplitRun(self.system, self.pairs, self.runner, self.runner.explain)
        for row, explanation in run.results():
            if explanation:
                if explanation.warnings and "change" not in explanation.maps:
                    unmapped[row.id] = explanation.warnings[0]
                pair, truth = InputPair.of(row, self.runner.store), Truth.of(self.dataset, row)
                for measure, found in self._trials(pair, truth, explanation):
                    trials[measure] += [found] if found else []
                if truth.scene and self.system.info.reads_sentences:
                    (caption,) = self.runner.caption(self.system, [with_true_sentences(pair, truth.scene)])
                    with_true_text[row.id] = [caption, truth.judge(caption).verdict]
            yield 1
        measures = {measure: _mean(by_pair) for measure, by_pair in trials.items() if by_pair}
        if self.check:
            share, sentences, pairs = yield from self.check.steps()
            if sentences:
                measures["sentences"] = {"value": share, "chance": CHANCE, "trials": sentences, "pairs": pairs}
        in_order = {measure: measures[measure] for measure in MAP_MEASURES if measure in measures}
        warnings = [left_out(causes) for causes in (run.failures, unmapped) if causes]
        return {"measures": in_order, "with_true_text": with_true_text, "warnings": warnings}

    def _trials(self, pair: InputPair, truth: Truth, explanation: Explanation) -> Iterator[tuple[str, list[Trial]]]:
        yield "change", list(change_pointing(explanation, TrueChange.of(truth)))
        if truth.scene:
            yield "static", [trial for side in SIDES for trial in static_pointing(explanation, side, truth.scene)]
        if self.system.info.probabilities and truth.pair.change_type != NO_CHANGE:
            yield "deletion", [deletion(self.runner, self.system, pair, explanation, self._rng)]


def _mean(by_pair: Sequence[Sequence[Trial]]) -> dict[str, Any]:
    trials = [trial for found in by_pair for trial in found]
    value, chance = np.mean(trials, 0).tolist()
    return {"value": value, "chance": chance, "trials": len(trials), "pairs": len(by_pair)}
