"""Judges a caption's claims against the scene graph, or else against the references.

A claim that cannot be checked is neither right nor wrong.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from cortex.clevr.claims import (
    OPPOSITE,
    VALUES,
    Claims,
    Relation,
    describing,
    is_related,
    objects_meant,
    parse_caption,
    parse_sentence,
    quick_type,
    speaks_clevr,
)
from cortex.clevr.free_claims import parse_sentences, read_caption
from cortex.clevr.graph import ATTRIBUTES, PairGraph
from cortex.clevr.truth import GraphScene
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Dataset
from cortex.evaluation.judges.free_text.claims import Detail
from cortex.evaluation.judges.free_text.judge import destination_cues, unchecked_cues
from cortex.evaluation.judges.judging import VERDICTS, Cue, Judge, Judgement, Scope, Truth, first_verdict, unparsed

NAME = "CLEVR rules"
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
        is_clevr_layout = dataset.layout.startswith("CLEVR") or _has_scenes(dataset)
        return speaks_clevr((pair.references for pair in dataset.pairs), otherwise=is_clevr_layout)

    def judge(self, caption: str, truth: Truth) -> Judgement:
        graph = truth.scene.graph if isinstance(truth.scene, GraphScene) else None
        return judge(caption, truth.references, graph, truth.pair.change_type)

    def scope(self, dataset: Dataset) -> Scope:
        if _has_scenes(dataset):
            return Scope(f"{NAME}, with scene graphs", ("unsupported",), "where an object moved to")
        if not any(pair.references for pair in dataset.pairs):
            return Scope.without_captions(NAME)
        limits = "whether a caption fits several objects, or details that no reference states"
        return Scope(NAME, ("unsupported", "ambiguous"), limits)

    def topics(self, text: str) -> set[str]:
        return {TOPICS[str(claims.change)] for claims in read_caption(text)}


def _has_scenes(dataset: Dataset) -> bool:
    return bool(dataset.pairs) and dataset.scene(dataset.pairs[0]) is not None


class Lexicon:
    @staticmethod
    def meaning(word: str) -> str:
        return VALUES[word][1] if word in VALUES else word

    @staticmethod
    def subject(sentence: str) -> object:
        """Equal for sentences about the same kind of object; None if the sentence cannot be read."""
        claims = parse_sentence(sentence)
        return describing(claims.subject) if claims else None


Known = Mapping[str, set[str]]  # by attribute, its value; several where references disagree


class Facts(Protocol):
    change: str
    before: Known  # the changed object, as a caption would name it
    new_value: str | None

    def holds(self, relation: Relation) -> bool | None: ...

    def fitting(self, claims: Claims) -> int:
        """How many objects the caption's subject could mean; 1 if that is not known."""


def judge(
    caption: str, references: Sequence[str] = (), graph: PairGraph | None = None, change_type: str | None = None
) -> Judgement:
    """Where references disagree, a caption needs to agree with one account of the change."""
    accounts: Sequence[Facts] = [_GraphFacts(graph)] if graph else _accounts(references, change_type)
    said = read_caption(caption)
    if not said or not accounts:
        return unparsed(caption, references, accounts[0].change if accounts else None)
    by_account = [_worst([_judge_claims(claims, facts) for claims in said]) for facts in accounts]
    judgement = next((judgement for judgement in by_account if judgement.verdict == "correct"), by_account[0])
    return _beyond_the_grammar(judgement, caption, references) if judgement.verdict == "correct" else judgement


def _beyond_the_grammar(judgement: Judgement, caption: str, references: Sequence[str]) -> Judgement:
    """The free-text rules check where a thing moved to, and find the words that no claim covers."""
    cues = list(judgement.cues)
    if judgement.said == "move" and not quick_type(caption):
        cues += destination_cues(caption, references)
    if not parse_caption(caption):
        read_words = {word for cue in cues for word in range(*cue.span)} if judgement.said != NO_CHANGE else set()
        cues += unchecked_cues(caption, references, read_words)
    return replace(judgement, verdict=first_verdict({cue.fault for cue in cues if cue.right is False}), cues=cues)


def _worst(judgements: list[Judgement]) -> Judgement:
    """Of a caption that claims several changes."""
    worst = min(judgements, key=lambda judgement: list(VERDICTS).index(judgement.verdict))
    cues = [cue for judgement in judgements for cue in judgement.cues]
    return replace(worst, cues=cues, vague=all(judgement.vague for judgement in judgements))


def _accounts(references: Sequence[str], change_type: str | None) -> list[_ReferenceFacts]:
    """The references that tell of the same change are one account. The one with the most comes first."""
    groups: dict[tuple[str, str], list[Claims]] = {}
    for reference in references:
        for claims in parse_sentences(reference) or read_caption(reference):
            new_value = claims.new_value.value if claims.new_value else ""
            groups.setdefault((str(claims.change), new_value), []).append(claims)
    if not groups:
        return [_ReferenceFacts(str(change_type), None, [])] if change_type in HAPPENED else []
    for change, new_value in list(groups):  # "the cube changed color" adds to an account that names the new color
        fuller = [key for key in groups if key[0] == change and key[1]]
        if fuller and not new_value:
            vaguer = groups.pop((change, new_value))
            for key in fuller:
                groups[key] += vaguer
    keys = sorted(groups, key=lambda key: (-len(groups[key]), key[0] != NO_CHANGE, key))
    # People overlook a change more often than they invent one, so one "no change" does not outvote the rest.
    keys = keys[:1] + [key for key in keys[1:] if key[0] != NO_CHANGE]
    return [_ReferenceFacts(change, new_value or None, groups[change, new_value]) for change, new_value in keys]


def _judge_claims(claims: Claims, facts: Facts) -> Judgement:
    reason = f"In truth, {HAPPENED[facts.change]}."
    fault = "missed" if claims.change == NO_CHANGE else "hallucinated" if facts.change == NO_CHANGE else "wrong_type"
    cues = [Cue(claims.change_span, claims.change == facts.change, reason, fault)]
    if facts.change != NO_CHANGE:
        cues += [_attribute_cue(value, facts) for value in claims.subject]
        cues += [_result_cue(value, claims, facts) for value in claims.result]
        cues += [_relation_cue(relation, facts.holds(relation)) for relation in claims.relations]
    faults = {cue.fault for cue in cues if cue.right is False}
    if not faults and facts.change != NO_CHANGE and facts.fitting(claims) > 1:
        faults.add("ambiguous")
    lacks_value = claims.change in ("color", "material") and claims.new_value is None
    vague = claims.change != NO_CHANGE and (len(describing(claims.subject)) < 2 or lacks_value)
    facets = {"size": min(facts.before["size"])} if "size" in facts.before else {}
    return Judgement(first_verdict(faults), str(claims.change), facts.change, cues, vague, facets)


def _attribute_cue(value: Detail, facts: Facts) -> Cue:
    if value.name in facts.before:
        known = facts.before[value.name]
        reason = f"The changed object's {value.name} is {' or '.join(sorted(known))}."
        return Cue(value.span, value.value in known, reason, "wrong_object")
    if (value.name, value.value) == (facts.change, facts.new_value):
        return Cue(value.span, False, f"That is its {value.name} after the change, not before.", "wrong_object")
    return Cue(value.span, None, f"No reference gives the object's {value.name}.")


def _result_cue(value: Detail, claims: Claims, facts: Facts) -> Cue:
    if value.name != facts.change:
        if value is claims.new_value:
            return Cue(value.span, False, f"Its {value.name} did not change.", "wrong_type")
        return _attribute_cue(value, facts)
    if facts.new_value is None:
        return Cue(value.span, None, f"No reference gives the new {value.name}.")
    return Cue(value.span, value.value == facts.new_value, f"The new {value.name} is {facts.new_value}.", "wrong_value")


def _relation_cue(relation: Relation, holds: bool | None) -> Cue:
    reasons = {
        True: "This relation holds.",
        False: "This relation does not hold for the changed object.",
        None: "No reference speaks of this relation.",
    }
    end = max([relation.span[1], *(value.span[1] for value in relation.reference)])
    return Cue((relation.span[0], end), holds, reasons[holds], "wrong_relation")


class _GraphFacts:
    def __init__(self, graph: PairGraph) -> None:
        self.graph, self.change, self.new_value = graph, graph.change, graph.new_value
        attributes = graph.subject.attributes if graph.subject else {}
        self.before: Known = {name: {value} for name, value in attributes.items()}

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
    def __init__(self, change: str, new_value: str | None, stated: list[Claims]) -> None:
        self.change, self.new_value = change, new_value
        before: dict[str, set[str]] = {}
        for claims in stated:
            for value in claims.subject:
                before.setdefault(value.name, set()).add(value.value)
        if change == "material" and new_value:  # there are only two
            before.setdefault("material", set(ATTRIBUTES["material"]) - {new_value})
        self.before: Known = before
        self.relations = [relation for claims in stated for relation in claims.relations]

    def holds(self, relation: Relation) -> bool | None:
        said = describing(relation.reference)
        if relation.kind not in OPPOSITE:
            name = relation.kind.removeprefix("same ")
            if name in said and name in self.before and said[name] not in self.before[name]:
                return False
        kinds = {known.kind for known in self.relations if known.view == relation.view and _same_object(said, known)}
        if relation.kind in kinds:
            return True
        return False if OPPOSITE.get(relation.kind) in kinds else None

    def fitting(self, claims: Claims) -> int:
        return 1


def _same_object(said: dict[str, str], known: Relation) -> bool:
    """The phrases "the red cube" and "the large red cube" are one object; "the large cube" may be another."""
    other = describing(known.reference)
    if not said or not other:
        return said == other
    return said.items() <= other.items() or other.items() <= said.items()
