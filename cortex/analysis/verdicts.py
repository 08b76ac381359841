"""Judges a caption's claims against the scene graph, or else against the references.

A claim that cannot be checked is neither right nor wrong.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Protocol

from cortex.clevr.claims import Claims, Relation, Span, Value, describing, parse_caption, parse_sentence, words_of
from cortex.clevr.graph import ATTRIBUTES, NO_CHANGE, PairGraph, Scene, SceneObject
from cortex.data.dataset import Dataset, Pair

VERDICTS = {
    "unparsed": "is outside the grammar, or the references are",
    "missed": "says nothing changed, and something did",
    "hallucinated": "reports a change, and there was none",
    "wrong_type": "names the wrong kind of change",
    "wrong_object": "gives the changed object an attribute that it does not have",
    "wrong_value": "gives the wrong new color or material",
    "wrong_relation": "has a false spatial relation or reference object",
    "ambiguous": "fits several objects of the scene",
    "correct": "contradicts nothing known",
}
HAPPENED = {
    "color": "a color changed",
    "material": "a material changed",
    NO_CHANGE: "nothing changed",
    "add": "an object was added",
    "drop": "an object was removed",
    "move": "an object moved",
}
OPPOSITE = {"left": "right", "right": "left", "front": "behind", "behind": "front"}


@dataclass(frozen=True)
class Cue:
    span: Span
    right: bool | None
    reason: str
    fault: str = ""  # the verdict that it earns when wrong


@dataclass(frozen=True)
class Judgement:
    verdict: str
    claims: Claims | None = None
    true_type: str | None = None
    true_size: str | None = None
    cues: list[Cue] = field(default_factory=list)
    overlap: float | None = None  # of words with the closest reference, for an unparsed caption

    @property
    def reasons(self) -> list[str]:
        return list(dict.fromkeys(cue.reason for cue in self.cues if cue.right is False))

    @property
    def is_right(self) -> bool:
        """The strict measure: correct, and for a change at least two attributes of the object."""
        if self.verdict != "correct" or self.claims is None:
            return False
        return self.claims.change == NO_CHANGE or len(describing(self.claims.subject)) >= 2


class Truth(Protocol):
    change: str
    before: dict[str, str]  # the changed object's known attributes, as a caption would name it
    new_value: str | None

    def holds(self, relation: Relation) -> bool | None: ...

    def fitting(self, claims: Claims) -> int:
        """How many objects the caption's subject could mean; 1 if that is not known."""


def judge(caption: str, references: Sequence[str] = (), graph: PairGraph | None = None) -> Judgement:
    claims = parse_caption(caption)
    stated = [] if graph else [parsed for reference in references if (parsed := parse_caption(reference))]
    truth: Truth | None = _GraphTruth(graph) if graph else _ReferenceTruth(stated) if stated else None
    if claims is None or truth is None:
        return unparsed(caption, references, truth.change if truth else None)

    fault = "missed" if claims.change == NO_CHANGE else "hallucinated" if truth.change == NO_CHANGE else "wrong_type"
    cues = [Cue(claims.change_span, claims.change == truth.change, f"In truth, {HAPPENED[truth.change]}.", fault)]
    if truth.change != NO_CHANGE:
        after = truth.before | ({truth.change: truth.new_value} if truth.new_value else {})
        cues += [_attribute_cue(value, truth.before, truth) for value in claims.subject]
        cues += [_result_cue(value, after, claims, truth) for value in claims.result]
        cues += [_relation_cue(relation, truth.holds(relation)) for relation in claims.relations]
    faults = {cue.fault for cue in cues if cue.right is False}
    if not faults and truth.change != NO_CHANGE and truth.fitting(claims) > 1:
        faults.add("ambiguous")
    verdict = next((verdict for verdict in VERDICTS if verdict in faults), "correct")
    return Judgement(verdict, claims, truth.change, truth.before.get("size"), cues)


def judge_pair(caption: str, dataset: Dataset, pair: Pair, graph: PairGraph | None) -> Judgement:
    """As `judge`, but a dataset of free text stays unparsed, though a few of its sentences fit the grammar."""
    if graph is None and _is_free_text(dataset):
        return unparsed(caption, pair.references)
    return judge(caption, pair.references, graph)


@lru_cache(maxsize=32)
def _is_free_text(dataset: Dataset) -> bool:
    captioned = [pair.references[0] for pair in dataset.pairs if pair.references]
    sample = captioned[:: len(captioned) // 200 + 1]
    return len(sample) >= 20 and 10 * sum(parse_caption(reference) is not None for reference in sample) < len(sample)


def unparsed(caption: str, references: Sequence[str], true_type: str | None = None) -> Judgement:
    overlap = max((word_overlap(caption, reference) for reference in references), default=None)
    return Judgement("unparsed", true_type=true_type, overlap=overlap)


def word_overlap(first: str, second: str) -> float:
    """The F1 of two texts' words."""
    a, b = (Counter(word[0].lower() for word in words_of(text)) for text in (first, second))
    return 2 * (a & b).total() / max(1, a.total() + b.total())


def sentence_is_true(sentence: str, scene: Scene) -> bool | None:
    """Whether some object fits a sentence about one image; None if the sentence cannot be read."""
    claims = parse_sentence(sentence)
    return None if claims is None else bool(objects_meant(claims, scene))


def objects_meant(claims: Claims, scene: Scene) -> list[SceneObject]:
    fitting = scene.matching(describing(claims.subject))
    return [item for item in fitting if all(_is_related(scene, item, relation) for relation in claims.relations)]


def _is_related(scene: Scene, item: SceneObject, relation: Relation) -> bool:
    reference = describing(relation.reference)
    if relation.kind in OPPOSITE:
        return scene.is_related(item, relation.kind, reference)
    name = relation.kind.removeprefix("same ")
    return any(other is not item and getattr(other, name) == getattr(item, name) for other in scene.matching(reference))


def _attribute_cue(value: Value, known: dict[str, str], truth: Truth) -> Cue:
    if value.name in known:
        reason = f"The changed object's {value.name} is {known[value.name]}."
        return Cue(value.span, value.value == known[value.name], reason, "wrong_object")
    if (value.name, value.value) == (truth.change, truth.new_value):
        return Cue(value.span, False, f"That is its {value.name} after the change, not before.", "wrong_object")
    return Cue(value.span, None, f"No reference gives the object's {value.name}.")


def _result_cue(value: Value, after: dict[str, str], claims: Claims, truth: Truth) -> Cue:
    if value.name != truth.change:
        cue = _attribute_cue(value, after, truth)
        return (
            Cue(cue.span, False, f"Its {value.name} did not change.", "wrong_type")
            if value is claims.new_value
            else cue
        )
    return Cue(value.span, value.value == truth.new_value, f"The new {value.name} is {truth.new_value}.", "wrong_value")


def _relation_cue(relation: Relation, holds: bool | None) -> Cue:
    reasons = {True: "This relation holds.", False: "This relation does not hold for the changed object."}
    span = (relation.span[0], max([relation.span[1], *(value.span[1] for value in relation.reference)]))
    return Cue(
        span, holds, "No reference speaks of this relation." if holds is None else reasons[holds], "wrong_relation"
    )


class _GraphTruth:
    def __init__(self, graph: PairGraph) -> None:
        self.graph, self.change, self.new_value = graph, graph.change, graph.new_value
        self.before = graph.subject.attributes if graph.subject else {}

    def holds(self, relation: Relation) -> bool | None:
        side = relation.view or self.graph.subject_side
        item = self.graph.changed(side)
        return item is not None and _is_related(self.graph.view(side), item, relation)

    def fitting(self, claims: Claims) -> int:
        side = self.graph.subject_side
        if any(relation.view not in (None, side) for relation in claims.relations):
            return 1
        return len(objects_meant(claims, self.graph.view(side)))


class _ReferenceTruth:
    def __init__(self, stated: list[Claims]) -> None:
        self.change = str(Counter(claims.change for claims in stated).most_common(1)[0][0])
        stated = [claims for claims in stated if claims.change == self.change]
        self.before = {value.name: value.value for claims in stated for value in claims.subject}
        self.new_value = stated[0].new_value.value if stated[0].new_value else None
        if self.change == "material":  # there are only two
            self.before.setdefault("material", next(m for m in ATTRIBUTES["material"] if m != self.new_value))
        self.relations = [relation for claims in stated for relation in claims.relations]

    def holds(self, relation: Relation) -> bool | None:
        said = describing(relation.reference)
        if relation.kind not in OPPOSITE:
            name = relation.kind.removeprefix("same ")
            if name in said and said[name] != self.before.get(name, said[name]):
                return False
        kinds = {known.kind for known in self.relations if known.view == relation.view and _same_object(said, known)}
        return True if relation.kind in kinds else False if OPPOSITE.get(relation.kind) in kinds else None

    def fitting(self, claims: Claims) -> int:
        return 1


def _same_object(said: dict[str, str], known: Relation) -> bool:
    """The phrases "the red cube" and "the large red cube" are one object; "the large cube" may be another."""
    other = describing(known.reference)
    return said == other or (bool(said and other) and (said.items() <= other.items() or other.items() <= said.items()))
