"""Reruns a system over a split under changed conditions: other sentences, or a distractor at rising strengths."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from cortex.analysis.distractors import DISTRACTORS, can_render, distracted, view_method
from cortex.analysis.judging import Truth
from cortex.analysis.metrics import Scores
from cortex.analysis.probes import with_true_sentences
from cortex.analysis.significance import wilson
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.data.ids import TWIN
from cortex.data.inputs import InputPair
from cortex.errors import CortexError
from cortex.explanation import System, SystemInfo
from cortex.systems.runner import NO_SENTENCES, Runner
from cortex.systems.split_run import SplitRun

TESTS = ("text", *DISTRACTORS)
TEXT_CONDITIONS = {
    "as_is": "Its sentences, as they are",
    "removed": "No sentences",
    "other_pair": "Another pair's sentences",
    "true": "The true sentences (a diagnosis with labels, not a score)",
}
Alter = Callable[[InputPair, Truth], tuple[InputPair, Truth | None]]


def obstacle(info: SystemInfo, test: str) -> str:
    """Why a system cannot take a test, if it cannot."""
    if test == "text":
        return "" if info.reads_sentences else "reads no sentences"
    return "" if info.live and info.needs_images else "does not look at the pixels"


@dataclass
class SplitProbe:
    runner: Runner
    system: System
    dataset: Dataset
    pairs: Sequence[Pair]
    test: str

    def __post_init__(self) -> None:
        self.pairs = [pair for pair in self.pairs if pair.has_images or not self.system.info.needs_images]
        if not self.pairs:
            raise CortexError(f"{self.dataset.name}: has no pair with both images.")
        self.conditions = self._text_conditions() if self.test == "text" else self._strengths()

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

    def _ask(self, alter: Alter, system: System, cases: Sequence[InputPair]) -> list[tuple[str, Truth]]:
        truths = [Truth.of(self.dataset, self.dataset.by_id[str(case.pair_id)]) for case in cases]
        altered = [alter(case, truth) for case, truth in zip(cases, truths, strict=True)]
        captions = self.runner.caption(system, [case for case, _ in altered])
        return [(caption, new or old) for caption, (_, new), old in zip(captions, altered, truths, strict=True)]

    def _strengths(self) -> dict[str, tuple[dict[str, Any], Alter]]:
        rendered = can_render(Truth.of(self.dataset, self.pairs[0]))
        about = {"method": view_method(rendered)} if self.test == "view" else {}
        distractor = DISTRACTORS[self.test]
        return {
            f"{strength:g}": (
                {
                    "label": f"{distractor.unit.split()[0]} {strength:g}" if k else "as it is",
                    "strength": strength,
                    **about,
                },
                partial(distracted, test=self.test, strength=strength),
            )
            for k, strength in enumerate(distractor.strengths)
        }

    def _text_conditions(self) -> dict[str, tuple[dict[str, Any], Alter]]:
        others, store = _other_scenes(self.pairs), self.runner.store
        alters: dict[str, Callable[[InputPair, Truth], InputPair]] = {
            "as_is": lambda case, _: case,
            "removed": lambda case, _: replace(case, sentences=NO_SENTENCES),
        }
        if others:
            alters["other_pair"] = lambda case, t: replace(case, told_of=InputPair.of(others[t.pair.id], store))
        if self.dataset.scene(self.pairs[0]):
            alters["true"] = lambda case, t: with_true_sentences(case, t.scene) if t.scene else case
        return {
            key: (
                {"label": TEXT_CONDITIONS[key], **({"uses_labels": True} if key == "true" else {})},
                lambda case, truth, alter=alter: (alter(case, truth), truth),  # type: ignore[misc]
            )
            for key, alter in alters.items()
        }


def _other_scenes(pairs: Sequence[Pair]) -> dict[str, Pair]:
    """For each pair, one of another scene, taken in a fixed shuffle. Empty if there is only one scene."""
    from random import Random

    order, others = Random(0).sample(list(pairs), len(pairs)), {}
    for k, pair in enumerate(order):
        later = (order[(k + step) % len(order)] for step in range(1, len(order)))
        if (other := next((p for p in later if p.id.removesuffix(TWIN) != pair.id.removesuffix(TWIN)), None)) is None:
            return {}
        others[pair.id] = other
    return others


def _tally(said: dict[str, tuple[str, Truth]], usual: dict[str, str]) -> dict[str, Any]:
    """Percentages, each with Wilson's interval; None where there is nothing to count."""
    judged = [(t.judge(caption), t) for caption, t in said.values() if t.references or t.scene]
    # Where any reference can be read, a caption that cannot is a wrong answer and not a missing one.
    judged = [(j, t.pair.change_type or j.true_type) for j, t in judged if j.verdict != "unparsed" or j.true_type]  # type: ignore[misc]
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
