"""Reruns a system over a split under changed conditions: other sentences, another detector output, or a distractor."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any, NamedTuple

from cortex.annotations.overrides import Overrides
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.ids import TWIN
from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.metrics.per_pair import Scores
from cortex.evaluation.metrics.significance import wilson
from cortex.evaluation.probes.distractors import DISTRACTORS, can_render, distracted, view_method
from cortex.evaluation.probes.one_pair import with_true_sentences
from cortex.explanation import System, SystemInfo
from cortex.systems.runner import NO_SENTENCES, Runner
from cortex.systems.split_run import SplitRun

TESTS = ("text", "detector", *DISTRACTORS)
TEXT_CONDITIONS = {
    "as_is": "Its sentences, as they are",
    "removed": "No sentences",
    "other_pair": "Another pair's sentences",
    "true": "The true sentences (a diagnosis with labels, not a score)",
}
DETECTOR_CONDITIONS = {"as_is": "Its detector output, as it is", "other_pair": "Another pair's detector output"}
Alter = Callable[[InputPair, Truth], tuple[InputPair, Truth | None]]


class Condition(NamedTuple):
    about: dict[str, Any]  # goes into its result
    alter: Alter


def obstacle(info: SystemInfo, test: str) -> str:
    """Why a system cannot take a test, if it cannot."""
    if test == "text":
        return "" if info.reads_sentences else "reads no sentences"
    if test == "detector":
        return "" if info.has_detector else "has no change detector"
    return "" if info.live and info.needs_images else "does not look at the pixels"


@dataclass
class SplitProbe:
    runner: Runner
    system: System
    dataset: Dataset
    pairs: Sequence[Pair]
    test: str
    overrides: Overrides | None = None

    def __post_init__(self) -> None:
        self.pairs = [pair for pair in self.pairs if pair.has_images or not self.system.info.needs_images]
        if not self.pairs:
            raise CortexError(f"{self.dataset.name}: has no pair with both images.")
        of_inputs = {"text": self._text_conditions, "detector": self._detector_conditions}
        self.conditions = of_inputs.get(self.test, self._strengths)()

    @property
    def total(self) -> int:
        return len(self.pairs) * len(self.conditions)

    def steps(self) -> Generator[int, None, dict[str, Any]]:
        """Yields after each caption, and returns the result by condition. Captions are cached, so it can resume."""
        results: dict[str, Any] = {}
        usual: dict[str, str] = {}
        for key, (about, alter) in self.conditions.items():
            run = SplitRun(self.system, self.pairs, self.runner, partial(self._ask, alter))
            said: dict[str, tuple[str, Truth]] = {}
            for pair, answer in run.results():
                said |= {pair.id: answer} if answer else {}
                yield 1
            usual = usual or {pair_id: caption for pair_id, (caption, _) in said.items()}
            results[key] = about | _tally(said, usual) | ({"left_out": len(run.failures)} if run.failures else {})
        return results

    def _ask(self, alter: Alter, system: System, pairs: Sequence[InputPair]) -> list[tuple[str, Truth]]:
        truths = [Truth.of(self.dataset, self.dataset.by_id[str(pair.pair_id)], self.overrides) for pair in pairs]
        altered = [alter(pair, truth) for pair, truth in zip(pairs, truths, strict=True)]
        captions = self.runner.caption(system, [pair for pair, _ in altered])
        return [(caption, new or old) for caption, (_, new), old in zip(captions, altered, truths, strict=True)]

    def _strengths(self) -> dict[str, Condition]:
        rendered = can_render(Truth.of(self.dataset, self.pairs[0]))
        method = {"method": view_method(rendered)} if self.test == "view" else {}
        distractor = DISTRACTORS[self.test]
        conditions: dict[str, Condition] = {}
        for strength in distractor.strengths:
            label = f"{distractor.unit.split()[0]} {strength:g}" if conditions else "as it is"
            alter = partial(distracted, test=self.test, strength=strength)
            conditions[f"{strength:g}"] = Condition({"label": label, "strength": strength, **method}, alter)
        return conditions

    def _text_conditions(self) -> dict[str, Condition]:
        others = self._other_scenes()

        def removed(pair: InputPair, truth: Truth) -> tuple[InputPair, Truth]:
            return replace(pair, sentences=NO_SENTENCES), truth

        def of_another_pair(pair: InputPair, truth: Truth) -> tuple[InputPair, Truth]:
            return replace(pair, described_on=InputPair.of(others[truth.pair.id], self.runner.store)), truth

        def true(pair: InputPair, truth: Truth) -> tuple[InputPair, Truth]:
            return with_true_sentences(pair, truth.scene) if truth.scene else pair, truth

        alters: dict[str, Alter] = {"as_is": _unaltered, "removed": removed}
        if others:
            alters["other_pair"] = of_another_pair
        conditions = {key: Condition({"label": TEXT_CONDITIONS[key]}, alter) for key, alter in alters.items()}
        if self.dataset.scene(self.pairs[0]):
            conditions["true"] = Condition({"label": TEXT_CONDITIONS["true"], "uses_labels": True}, true)
        return conditions

    def _detector_conditions(self) -> dict[str, Condition]:
        """RTE and ITDA still read the pair's own images."""
        others = self._other_scenes()
        if not others:
            raise CortexError(f"{self.dataset.name}: the detector test needs pairs of at least two scenes.")

        def of_another_pair(pair: InputPair, truth: Truth) -> tuple[InputPair, Truth]:
            return replace(pair, detected_on=InputPair.of(others[truth.pair.id], self.runner.store)), truth

        alters: dict[str, Alter] = {"as_is": _unaltered, "other_pair": of_another_pair}
        return {key: Condition({"label": DETECTOR_CONDITIONS[key]}, alter) for key, alter in alters.items()}

    def _other_scenes(self) -> dict[str, Pair]:
        """For each pair, the next one of another scene in a fixed shuffle. Empty if there is only one scene."""
        order = Random(0).sample(list(self.pairs), len(self.pairs))
        if len({_scene_of(pair) for pair in order}) < 2:
            return {}
        others = {}
        for k, pair in enumerate(order):
            later = (order[(k + step) % len(order)] for step in range(1, len(order)))
            others[pair.id] = next(other for other in later if _scene_of(other) != _scene_of(pair))
        return others


def _unaltered(pair: InputPair, truth: Truth) -> tuple[InputPair, Truth]:
    return pair, truth


def _scene_of(pair: Pair) -> str:
    return pair.id.removesuffix(TWIN)


def _tally(said: dict[str, tuple[str, Truth]], usual: dict[str, str]) -> dict[str, Any]:
    """Percentages, each with Wilson's interval; None where there is nothing to count."""
    judged = []
    for caption, truth in said.values():
        judgement = truth.judge(caption) if truth.references or truth.scene else None
        # Where any reference can be read, a caption that cannot is a wrong answer and not a missing one.
        if judgement and (judgement.verdict != "unparsed" or judgement.true_type):
            judged.append((judgement, truth.pair.change_type or judgement.true_type))
    hits = {
        "right": [j.is_right for j, _ in judged],
        "changes_right": [j.is_right for j, kind in judged if kind != NO_CHANGE],
        "no_change_right": [j.is_right for j, kind in judged if kind == NO_CHANGE],
        "false_changes": [j.verdict == "hallucinated" for j, kind in judged if kind == NO_CHANGE],
        "captions_changed": [caption != usual[i] for i, (caption, _) in said.items() if i in usual],
    }
    shares = {name: wilson(sum(values), len(values)) for name, values in hits.items() if values}
    references = {pair_id: truth.references for pair_id, (_, truth) in said.items() if truth.references}
    captions = {pair_id: said[pair_id][0] for pair_id in references}
    return {
        "pairs": len(said),
        **{name: shares[name].value if name in shares else None for name in hits},
        "CIDEr": Scores(captions, references, use_java=False).compute(["CIDEr"]).corpus("CIDEr") if captions else None,
        "intervals": {name: [share.low, share.high] for name, share in shares.items()},
    }
