"""Judges a caption's claims against the scene graph, or else against the references.

A claim that cannot be checked is neither right nor wrong.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from cortex.analysis.judging import VERDICTS, Cue, Judge, Judgement, Scope, Truth, unparsed
from cortex.clevr.claims import (
    OPPOSITE,
    VALUES,
    Claims,
    Relation,
    Value,
    describing,
    is_related,
    objects_meant,
    parse_caption,
    parse_sentence,
)
from cortex.clevr.graph import ATTRIBUTES, PairGraph
from cortex.clevr.truth import GraphScene
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset

TOPICS = {"color": "a new color", "material": "a new material", NO_CHANGE: "no change"}
TOPICS |= {"add": "an addition", "drop": "a removal", "move": "a move"}
HAPPENED = {
    "color": "a color changed",
    "material": "a material changed",
    NO_CHANGE: "nothing changed",
    "add": "an object was added",
    "drop": "an object was removed",
    "move": "an object moved",
}


class GrammarJudge(Judge):
    def suits(self, dataset: Dataset) -> bool:
        """By the references to a change: free text has the same ways of saying that there is none."""
        captioned = [pair.references[0] for pair in dataset.pairs if pair.references]
        sample = map(parse_caption, captioned[:: (len(captioned) // 200) | 1])
        changes = [claims for claims in sample if claims is None or claims.change != NO_CHANGE]
        if not changes:
            return dataset.layout.startswith("CLEVR") or dataset.scene(dataset.pairs[0]) is not None
        return 5 * sum(claims is not None for claims in changes) >= len(changes)

    def judge(self, caption: str, truth: Truth) -> Judgement:
        return judge(caption, truth.references, truth.scene.graph if isinstance(truth.scene, GraphScene) else None)

    def scope(self, dataset: Dataset) -> Scope:
        if dataset.pairs and dataset.scene(dataset.pairs[0]):
            return Scope("CLEVR rules, with scene graphs", ("unsupported",), "where an object moved to")
        limits = "where an object moved to, whether a caption fits several objects, or details that no reference states"
        return Scope("CLEVR rules", ("unsupported", "ambiguous"), limits)

    def topics(self, text: str) -> set[str]:
        claims = parse_caption(text)
        return {TOPICS[str(claims.change)]} if claims else set()


class Lexicon:
    @staticmethod
    def meaning(word: str) -> str:
        return VALUES[word][1] if word in VALUES else word

    @staticmethod
    def subject(sentence: str) -> object:
        """Equal for sentences about the same kind of object; None if the sentence cannot be read."""
        return (claims := parse_sentence(sentence)) and describing(claims.subject)


class Facts(Protocol):
    change: str
    before: dict[str, str]  # the changed object's known attributes, as a caption would name it
    new_value: str | None

    def holds(self, relation: Relation) -> bool | None: ...

    def fitting(self, claims: Claims) -> int:
        """How many objects the caption's subject could mean; 1 if that is not known."""


def judge(caption: str, references: Sequence[str] = (), graph: PairGraph | None = None) -> Judgement:
    claims = parse_caption(caption)
    stated = [] if graph else [parsed for reference in references if (parsed := parse_caption(reference))]
    truth: Facts | None = _GraphFacts(graph) if graph else _ReferenceFacts(stated) if stated else None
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
    vague = claims.change != NO_CHANGE and len(describing(claims.subject)) < 2
    facets = {"size": truth.before["size"]} if "size" in truth.before else {}
    return Judgement(verdict, str(claims.change), truth.change, cues, vague, facets)


def _attribute_cue(value: Value, known: dict[str, str], truth: Facts) -> Cue:
    if value.name in known:
        reason = f"The changed object's {value.name} is {known[value.name]}."
        return Cue(value.span, value.value == known[value.name], reason, "wrong_object")
    if (value.name, value.value) == (truth.change, truth.new_value):
        return Cue(value.span, False, f"That is its {value.name} after the change, not before.", "wrong_object")
    return Cue(value.span, None, f"No reference gives the object's {value.name}.")


def _result_cue(value: Value, after: dict[str, str], claims: Claims, truth: Facts) -> Cue:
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


class _GraphFacts:
    def __init__(self, graph: PairGraph) -> None:
        self.graph, self.change, self.new_value = graph, graph.change, graph.new_value
        self.before = graph.subject.attributes if graph.subject else {}

    def holds(self, relation: Relation) -> bool | None:
        side = relation.view or self.graph.subject_side
        item = self.graph.changed(side)
        return item is not None and is_related(self.graph.view(side), item, relation)

    def fitting(self, claims: Claims) -> int:
        side = self.graph.subject_side
        if any(relation.view not in (None, side) for relation in claims.relations):
            return 1
        return len(objects_meant(claims, self.graph.view(side)))


class _ReferenceFacts:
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
