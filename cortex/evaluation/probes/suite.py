"""All work that runs a system over a split again: the probes, the tests of its maps, and the causes of its errors."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Pair
from cortex.evaluation.errors.causes import find_causes
from cortex.evaluation.probes.one_pair import MapTests
from cortex.evaluation.probes.over_split import TESTS as PROBES
from cortex.evaluation.probes.over_split import SplitProbe, obstacle
from cortex.evaluation.results import Results
from cortex.explanation import System
from cortex.systems.adapters.prediction_file import PredictionFileSystem
from cortex.systems.runner import Runner

MAPS, CAUSES = "maps", "causes"
TESTS = (*PROBES, MAPS, CAUSES)
TESTED_PAIRS = 500  # the first of a split
CONTROL_PAIRS = 24  # right captions of changed pairs, whose maps are set beside those of the errors


class Plan(NamedTuple):
    total: int
    steps: Callable[[], Generator[int, None, Any]]  # yields units done, and returns the result


class SplitTester:
    def __init__(self, runner: Runner, systems: Mapping[str, System], results: Results, pairs: Sequence[Pair]) -> None:
        self.runner, self.results, self.pairs = runner, results, pairs
        self.systems = {name: system for name, system in systems.items() if name in results.names}

    @cached_property
    def has_scenes(self) -> bool:
        return self.results.dataset.scene(self.results.pairs[0]) is not None

    def able(self, test: str) -> list[str]:
        return [name for name in self.systems if test in TESTS and self._can_take(name, test)]

    def errors(self, name: str) -> list[str]:
        return self.results.ids(self.results.wrong(self.results.place_of(name)))

    def plan(self, name: str, test: str) -> Plan:
        system, dataset = self.systems[name], self.results.dataset
        if test == CAUSES:
            wrong = [dataset.by_id[pair_id] for pair_id in self.errors(name)]
            right = [dataset.by_id[pair_id] for pair_id in self._controls(name)]
            return Plan(len(wrong) + len(right), partial(find_causes, self.runner, system, dataset, wrong, right))
        captions = self.results.systems[self.results.place_of(name)].captions
        pairs = [pair for pair in self.pairs if pair.id in captions][:TESTED_PAIRS]
        if test == MAPS:
            return Plan(len(pairs), partial(self._test_maps, system, pairs))
        probe = SplitProbe(self.runner, system, dataset, pairs, test, self.results.overrides)
        return Plan(probe.total, probe.steps)

    def _can_take(self, name: str, test: str) -> bool:
        system = self.systems[name]
        # Only its answers tell whether another's model gives sentences and maps.
        may_give_more = bool(system.file.extras) if isinstance(system, PredictionFileSystem) else system.info.user_code
        if test == MAPS:
            return system.info.probabilities or may_give_more
        if test == CAUSES:
            return (system.info.reads_sentences or may_give_more) and self.has_scenes and bool(self.errors(name))
        return not obstacle(system.info, test)

    def _test_maps(self, system: System, pairs: Sequence[Pair]) -> Generator[int, None, MapTests]:
        tests = MapTests()
        yield from tests.run(self.runner, system, self.results.dataset, pairs)
        return tests

    def _controls(self, name: str) -> list[str]:
        table = self.results.table
        right = table[f"verdict {self.results.place_of(name)}"] == "correct"
        return self.results.ids(right & (table["type"] != NO_CHANGE))[:CONTROL_PAIRS]
