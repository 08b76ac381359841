"""Reruns a system over a split under changed conditions: other sentences, another detector output, or a distractor."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from typing import Any, NamedTuple

from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import PARTLY_CHECKED, Overrides, Truth
from cortex.evaluation.metrics.bootstrap import ScoredRun
from cortex.evaluation.metrics.corpus import Corpus
from cortex.evaluation.metrics.significance import wilson
from cortex.evaluation.probes.distractors import can_render, distracted, view_method
from cortex.evaluation.probes.names import DISTRACTORS
from cortex.evaluation.probes.one_pair import with_true_sentences
from cortex.evaluation.probes.sampling import scene_of
from cortex.explanation import System
from cortex.systems.runner import NO_SENTENCES, Runner
from cortex.systems.split_run import SplitRun, usable_pairs

Alter = Callable[[InputPair, Truth], tuple[InputPair, Truth | None]]
Condition = tuple[dict[str, Any], Alter]  # what its result says of it, and what it does to a pair


class Said(NamedTuple):
    """A caption as the judge saw it."""

    caption: str
    outcome: str = ""  # empty where it could not be judged
    is_right: bool = False
    true_type: str | None = None


class RerunProbe:
    def __init__(self, runner: Runner, system: System, dataset: Dataset, pairs: Sequence[Pair], probe: str) -> None:
        self.runner, self.system, self.dataset = runner, system, dataset
        self.pairs = usable_pairs(system, pairs)
        if not self.pairs:
            raise CortexError(f"{dataset.name}: has no pair with both images.")
        if probe in DISTRACTORS:
            self.conditions = self._strengths(probe)
        else:
            self.conditions = self._text_conditions() if probe == "text" else self._detector_conditions()
        self.total = len(self.pairs) * len(self.conditions)

    def steps(self) -> Generator[int, None, dict[str, Any]]:
        """Yields after each caption, and returns a record for `tallied`. Captions are cached, so it can resume."""
        record = {}
        for key, (about, alter) in self.conditions.items():
            run = SplitRun(self.system, self.pairs, self.runner, partial(self._ask, alter))
            said: dict[str, tuple[str, Truth]] = {}
            for pair, answer in run.results():
                said |= {pair.id: answer} if answer else {}
                yield 1
            figures = {"pairs": len(said), "CIDEr": _cider(said)}
            figures |= {"left_out": len(run.failures)} if run.failures else {}
            record[key] = about | figures | {"said": {pair_id: _judged(*answer) for pair_id, answer in said.items()}}
        return record

    def _ask(self, alter: Alter, system: System, pairs: Sequence[InputPair]) -> list[tuple[str, Truth]]:
        truths = [Truth.of(self.dataset, self.dataset.by_id[str(pair.pair_id)]) for pair in pairs]
        altered = [alter(pair, truth) for pair, truth in zip(pairs, truths, strict=True)]
        captions = self.runner.caption(system, [pair for pair, _ in altered])
        return [(caption, new or old) for caption, (_, new), old in zip(captions, altered, truths, strict=True)]

    def _strengths(self, probe: str) -> dict[str, Condition]:
        rendered = can_render(Truth.of(self.dataset, self.pairs[0]))
        method = {"method": view_method(rendered)} if probe == "view" else {}
        conditions: dict[str, Condition] = {}
        for strength in DISTRACTORS[probe].strengths:
            label = f"{DISTRACTORS[probe].unit.split()[0]} {strength:g}" if conditions else "as it is"
            alter = partial(distracted, name=probe, strength=strength)
            conditions[f"{strength:g}"] = {"label": label, "strength": strength, **method}, alter
        return conditions

    def _text_conditions(self) -> dict[str, Condition]:
        conditions: dict[str, Condition] = {
            "as_is": ({"label": "Its sentences, as they are"}, _unaltered),
            "removed": ({"label": "No sentences"}, _without_sentences),
        }
        if alter := self._from_another_scene("described_on"):
            conditions["other_pair"] = {"label": "Another pair's sentences"}, alter
        if self.dataset.scene(self.pairs[0]):
            label = "The true sentences (a diagnosis with labels, not a score)"
            conditions["true"] = {"label": label, "uses_labels": True}, _with_true_sentences
        return conditions

    def _detector_conditions(self) -> dict[str, Condition]:
        """RTE and ITDA still read the pair's own images."""
        if not (alter := self._from_another_scene("detected_on")):
            raise CortexError(f"{self.dataset.name}: the detector probe needs pairs of at least two scenes.")
        return {
            "as_is": ({"label": "Its detector output, as it is"}, _unaltered),
            "other_pair": ({"label": "Another pair's detector output"}, alter),
        }

    def _from_another_scene(self, field: str) -> Alter | None:
        """Sets that field of a pair to the next pair of another scene, in a fixed shuffle. None for one scene."""
        order = Random(0).sample(self.pairs, len(self.pairs))
        places = {pair.id: place for place, pair in enumerate(order)}

        def alter(pair: InputPair, truth: Truth) -> tuple[InputPair, Truth]:
            later = (order[(places[truth.pair.id] + step) % len(order)] for step in range(len(order)))
            other: Any = InputPair.of(next(p for p in later if scene_of(p) != scene_of(truth.pair)), self.runner.store)
            return replace(pair, **{field: other}), truth

        return alter if len(set(map(scene_of, order))) > 1 else None


def _unaltered(pair: InputPair, truth: Truth) -> tuple[InputPair, Truth]:
    return pair, truth


def _without_sentences(pair: InputPair, truth: Truth) -> tuple[InputPair, Truth]:
    return replace(pair, sentences=NO_SENTENCES), truth


def _with_true_sentences(pair: InputPair, truth: Truth) -> tuple[InputPair, Truth]:
    return with_true_sentences(pair, truth.scene) if truth.scene else pair, truth


def _judged(caption: str, truth: Truth) -> Said:
    judgement = truth.judge(caption) if truth.references or truth.scene else None
    # Where any reference can be read, a caption that cannot is a wrong answer and not a missing one.
    if not judgement or (judgement.verdict == "unparsed" and not judgement.true_type):
        return Said(caption, true_type=truth.pair.change_type)
    is_right = judgement.is_right and judgement.confirmed
    return Said(caption, judgement.outcome, is_right, truth.pair.change_type or judgement.true_type)


def _cider(said: Mapping[str, tuple[str, Truth]]) -> float | None:
    references = {pair_id: truth.references for pair_id, (_, truth) in said.items() if truth.references}
    captions = {pair_id: said[pair_id][0] for pair_id in references}
    return ScoredRun.of(Corpus(captions, references), ["CIDEr"]).score("CIDEr") if captions else None


def tallied(record: Mapping[str, Mapping[str, Any]], overrides: Overrides) -> dict[str, dict[str, Any]]:
    """The figures of a rerun by condition, with a person's verdicts in place of the judge's."""
    results: dict[str, dict[str, Any]] = {}
    usual: dict[str, str] = {}
    for key, condition in record.items():
        said = {pair_id: Said(*fields) for pair_id, fields in condition["said"].items()}
        for pair_id, one in said.items():
            if given := overrides.on(pair_id, one.caption):
                said[pair_id] = one._replace(outcome=given.verdict, is_right=given.verdict == "correct")
        usual = usual or {pair_id: one.caption for pair_id, one in said.items()}
        results[key] = {name: value for name, value in condition.items() if name != "said"} | _shares(said, usual)
    return results


def _shares(said: Mapping[str, Said], usual: Mapping[str, str]) -> dict[str, Any]:
    """Percentages, each with Wilson's interval; None where there is nothing to count."""
    judged = [one for one in said.values() if one.outcome]
    unchanged = [one for one in judged if one.true_type == NO_CHANGE]
    hits = {
        "right": [one.is_right for one in judged],
        "partly_checked": [one.outcome == PARTLY_CHECKED for one in judged],
        "changes_right": [one.is_right for one in judged if one.true_type != NO_CHANGE],
        "no_change_right": [one.is_right for one in unchanged],
        "false_changes": [one.outcome == "hallucinated" for one in unchanged],
        "captions_changed": [one.caption != usual[pair_id] for pair_id, one in said.items() if pair_id in usual],
    }
    shares = {name: wilson(sum(values), len(values)) for name, values in hits.items() if values}
    return {
        **{name: shares[name].value if name in shares else None for name in hits},
        "intervals": {name: [share.low, share.high] for name, share in shares.items()},
    }
