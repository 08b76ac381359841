"""All work that runs a system over a split again: reruns, the measures of its maps, and the causes of its errors.

Each gives a record of plain JSON, which is stored. A person's verdicts are counted in afterwards, with no rerun.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.evaluation.errors.causes import Causes, Diagnosis, find_causes
from cortex.evaluation.judges.judging import Override
from cortex.evaluation.probes.maps import MapProbe, MapResults
from cortex.evaluation.probes.names import CAUSES, MAPS, PROBES, RERUNS
from cortex.evaluation.probes.over_split import RerunProbe, tallied
from cortex.evaluation.probes.sampling import pairs_digest, result_key, sampled
from cortex.evaluation.results import Results
from cortex.explanation import System, SystemInfo
from cortex.storage.digests import fingerprint
from cortex.systems.runner import Runner

PROBED_PAIRS = 500  # a seeded sample of a split
CONTROL_PAIRS = 24  # right captions of changed pairs, whose maps are set beside those of the errors
Record = dict[str, Any]


class ProbePlan(NamedTuple):
    total: int
    steps: Callable[[], Generator[int, None, Record]]  # yields units done


def has_places(dataset: Dataset, pairs: Sequence[Pair]) -> bool:
    """Whether the dataset says where these pairs changed."""
    return any(dataset.scene(pair) for pair in pairs[:1]) or any(pair.has_region for pair in pairs)


def obstacle(info: SystemInfo, probe: str, places_are_known: bool) -> str:
    """Why a system cannot take a probe, if it cannot. It follows the system's name."""
    if probe == "text":
        return "" if info.reads_sentences else "reads no sentences"
    if probe == "detector":
        return "" if info.has_detector else "has no change detector"
    if probe in RERUNS:
        return "" if info.live and info.needs_images else "does not look at the pixels"
    if not info.has_maps:
        return "gives no maps"
    if places_are_known or (probe == MAPS and info.probabilities):
        return ""
    return "needs a dataset that says where each pair changed, in a scene graph, a box or a mask"


class SplitProber:
    def __init__(self, runner: Runner, systems: Mapping[str, System], results: Results, pairs: Sequence[Pair]) -> None:
        self.runner, self.results, self.pairs = runner, results, pairs
        self.systems = {name: system for name, system in systems.items() if name in results.names}
        self._digest = cache(lambda name: pairs_digest(self._sample(name)))

    @cached_property
    def has_places(self) -> bool:
        return has_places(self.results.dataset, self.results.pairs)

    def able(self, probe: str) -> list[str]:
        return [name for name in self.systems if probe in PROBES and not self.obstacle(name, probe)]

    def obstacle(self, name: str, probe: str) -> str:
        reason = obstacle(self.systems[name].info, probe, self.has_places)
        return reason or ("has no errors" if probe == CAUSES and not self.errors(name) else "")

    def errors(self, name: str) -> list[str]:
        return self.results.ids(self.results.wrong(self.results.place_of(name)))

    def key(self, name: str, probe: str) -> str:
        """For the work that `plan` gives."""
        return self._stored_as(name, probe) + (fingerprint(self.errors(name)) if probe == CAUSES else "")

    def plan(self, name: str, probe: str) -> ProbePlan:
        system, dataset = self.systems[name], self.results.dataset
        work: ProbePlan | MapProbe | RerunProbe
        if probe == CAUSES:
            work = self._plan_causes(name)
        elif probe == MAPS:
            work = MapProbe(self.runner, system, dataset, self._sample(name), self.pairs)
        else:
            work = RerunProbe(self.runner, system, dataset, self._sample(name), probe)
        key = self._stored_as(name, probe)

        def run_and_store() -> Generator[int, None, Record]:
            record = yield from work.steps()
            if self.runner.store and not system.info.user_code:  # which may change without our knowing
                self.runner.store.put({key: record})
            return record

        return ProbePlan(work.total, run_and_store)

    def kept(self, name: str, probe: str) -> Record | None:
        """What an earlier run of the plan gave. No model runs."""
        record = self._stored(name, probe)
        if record and probe == CAUSES and not record["by_pair"].keys() >= set(self.errors(name)):
            return None
        return record

    def result(self, name: str, probe: str, record: Record) -> Any:
        """`Causes`, `MapResults`, or a rerun's figures by condition."""
        if probe == CAUSES:
            found = record["by_pair"]
            return Causes({i: Diagnosis(*found[i]) for i in self.errors(name) if i in found}, record["controls"])
        if probe != MAPS:
            return tallied(record, self.results.overrides)
        said = {i: record["with_true_text"][i] for i in self.errors(name) if i in record["with_true_text"]}
        overrides = self.results.overrides
        verdicts = {i: (overrides.on(i, text) or Override(verdict)).verdict for i, (text, verdict) in said.items()}
        fixed = [i for i in said if verdicts[i] == "correct"]
        return MapResults(record["measures"], fixed, [i for i in said if i not in fixed])

    def _sample(self, name: str) -> list[Pair]:
        captions = self.results.systems[self.results.place_of(name)].captions
        return sampled([pair for pair in self.pairs if pair.id in captions], PROBED_PAIRS)

    def _plan_causes(self, name: str) -> ProbePlan:
        """Only the errors that have no diagnosis yet, such as one that a person has just found."""
        results, known = self.results, self._stored(name, CAUSES)
        wrong = [results.dataset.by_id[i] for i in self.errors(name) if not known or i not in known["by_pair"]]
        is_right = results.table[f"verdict {results.place_of(name)}"] == "correct"
        right = [results.dataset.by_id[i] for i in results.ids(is_right & (results.table["type"] != NO_CHANGE))]
        controls = [] if known else sampled(right, CONTROL_PAIRS)

        def steps() -> Generator[int, None, Record]:
            found = yield from find_causes(self.runner, self.systems[name], results.dataset, wrong, controls)
            earlier = known or {"by_pair": {}, "controls": found.controls}
            return earlier | {"by_pair": earlier["by_pair"] | found.by_pair}

        return ProbePlan(len(wrong) + len(controls), steps)

    def _stored_as(self, name: str, probe: str) -> str:
        return result_key(self.systems[name], probe, self._digest(name))

    def _stored(self, name: str, probe: str) -> Record | None:
        return self.runner.store.get(self._stored_as(name, probe)) if self.runner.store else None
