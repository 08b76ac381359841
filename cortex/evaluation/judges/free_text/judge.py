"""Sets a caption's claims against those of its references, which may each tell only part of what changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

from cortex.data.changes import CHANGE_TYPES, NO_CHANGE, SOME_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.evaluation.judges.free_text.claims import Claim, Detail, Strength
from cortex.evaluation.judges.free_text.phrases import Phrase
from cortex.evaluation.judges.free_text.places import DESTINATION, check_place
from cortex.evaluation.judges.free_text.reading import Reading, join_views, read
from cortex.evaluation.judges.free_text.sameness import Sameness
from cortex.evaluation.judges.free_text.things import ANYTHING, CLOSE_COLORS, MEMBERS, same_thing, with_article
from cortex.evaluation.judges.free_text.vocabulary import ADD, DROP, MOVE, NUMBERS, OTHER, Role, expand
from cortex.evaluation.judges.judging import Cue, Judge, Judgement, Scope, Truth, first_verdict, lower_words, unparsed

NAME = "free-text rules"
HAPPENED = {ADD: "was added", DROP: "was removed", MOVE: "moved", OTHER: "changed"}
OPPOSITE = {ADD: DROP, DROP: ADD}
NOT_STATED = "No reference states this."
# People disagree about these, so one does not contradict the other.
CLOSE_ASPECTS = [set(pair) for pair in expand("color {light|saturation}, size framing, state {pose|light}")]


class Support(NamedTuple):
    claim: Claim
    reference: str


class Check(NamedTuple):
    """Of one claim."""

    verdict: str
    cues: list[Cue]
    reference: str = ""  # the one that decided


class References:
    """What a pair's references say together. Their order plays no part."""

    def __init__(self, pair: Pair) -> None:
        self.readings = {text: read(text) for text in sorted(pair.references) if text}
        self.evidence = [] if pair.change_type == NO_CHANGE else _evidence(self.readings)
        readings = [self.readings[text] for text in pair.references if text]
        self.no_change = next((text for text, reading in self.readings.items() if reading.unchanged), "")
        for_change = sum(bool(reading.main_claims) for reading in readings)
        against_change = sum(reading.unchanged and reading.sameness == Sameness.EVERYTHING for reading in readings)
        if pair.change_type:
            self.unchanged = pair.change_type == NO_CHANGE
        else:
            # People overlook a change more often than they invent one, so one "no change" does not outvote the rest.
            self.unchanged = bool(self.no_change) and against_change >= for_change
        self.changed = not self.unchanged and bool(for_change or pair.change_type)
        self.facets = self._facets(pair.change_type)
        self.true_type = self.facets.get("type", pair.change_type)

    def about(self, thing: str) -> list[Support]:
        return [item for item in self.evidence if same_thing(item.claim.thing, thing)]

    def agreeing_with(self, claim: Claim) -> list[Support]:
        return [item for item in self.about(claim.thing) if _same_change(claim, item.claim)]

    def _facets(self, stated_type: str | None) -> dict[str, str]:
        if self.unchanged:
            return {"type": NO_CHANGE}
        main = [claim for reading in self.readings.values() for claim in reading.main_claims]
        if not main:
            return {}
        (thing, kind), _ = Counter((claim.thing, _type_of(claim)) for claim in main).most_common(1)[0]
        return {"thing": thing, "type": kind} if stated_type in (None, SOME_CHANGE) else {"thing": thing}


class FreeTextJudge(Judge):
    def suits(self, dataset: Dataset) -> bool:
        return True

    def scope(self, dataset: Dataset) -> Scope:
        if not any(pair.references for pair in dataset.pairs):
            return Scope.without_captions(NAME)
        limits = "which of two similar things is meant, or details that no reference states"
        return Scope(NAME, ("ambiguous",), limits)

    def judge(self, caption: str, truth: Truth) -> Judgement:
        references, said = References(truth.pair), read(caption)
        judge = _judge_no_change if said.unchanged else _judge_claims
        judgement = judge(caption, said, references) if said.understood else None
        judgement = judgement or _judge_unparsed(caption, references)
        if judgement.verdict == "correct" and not _same_words(caption, references):
            agreeing = [item.reference for claim in said.main_claims for item in references.agreeing_with(claim)]
            checked = {cue.span[0] for cue in judgement.cues}
            unchecked = unchecked_cues(caption, agreeing or references.readings, checked)
            judgement = replace(judgement, cues=[*judgement.cues, *unchecked])
        return replace(judgement, true_type=references.true_type, facets=references.facets)

    def topics(self, text: str) -> set[str]:
        reading = read(text)
        topics = set(map(with_article, reading.mentioned))
        return topics | {"no change"} if reading.unchanged else topics


def change_types(pairs: Sequence[Pair]) -> dict[str, str | None]:
    """By id, whether each pair changed, for a dataset that states no types. Empty if no pair is unchanged."""
    types: dict[str, str | None] = {
        pair.id: NO_CHANGE if References(pair).unchanged else SOME_CHANGE for pair in pairs if pair.references
    }
    return types if NO_CHANGE in types.values() else {}


def unchecked_cues(caption: str, references: Collection[str], checked: Collection[int]) -> list[Cue]:
    """On each informative phrase that starts at no `checked` word, and that none of these references has."""
    stated = {_sense(phrase) for text in references for phrase in read(text).informative}
    stated |= {(claim.aspect, "") for text in references for claim in read(text).claims}
    phrases = [phrase for phrase in read(caption).informative if phrase.span[0] not in checked]
    return [Cue(phrase.span, None, NOT_STATED) for phrase in phrases if _sense(phrase) not in stated]


def destination_cues(caption: str, references: Collection[str]) -> list[Cue]:
    """On where a caption says that a thing moved to, for a judge that checks the rest itself."""
    known = References(Pair("", references=tuple(references)))
    cues = []
    for claim in read(caption).main_claims:
        claim = claim._replace(places=tuple(place for place in claim.places if place.stage == DESTINATION))
        cues += [cue for cue, _ in _place_cues(claim, known.agreeing_with(claim))]
    return cues


def _sense(phrase: Phrase) -> tuple[str, str]:
    """Equal for synonyms."""
    if phrase.role == Role.QUANTITY:
        return "", str(NUMBERS.get(phrase.text.split()[0], "several"))
    return (phrase.meaning, phrase.value) if phrase.meaning or phrase.value else (phrase.text, "")


def _evidence(readings: dict[str, Reading]) -> list[Support]:
    """Two references may count a thing in one picture each: "six people in photo 1", "two people in photo 2"."""
    evidence = [Support(c, text) for text, reading in readings.items() if reading.main_claims for c in reading.claims]
    counted = [item for item in evidence if item.claim.quantity is not None]
    for before, after in permutations(counted, 2):
        differ = before.reference != after.reference and before.claim.quantity != after.claim.quantity
        joined = join_views([before.claim, after.claim]) if differ else []
        if len(joined) == 1 and before in evidence and after in evidence:
            evidence.remove(before)
            evidence[evidence.index(after)] = Support(joined[0], f"{before.reference}; {after.reference}")
    return evidence


def _judge_unparsed(caption: str, references: References) -> Judgement:
    reference = _same_words(caption, references)
    if not reference:
        return unparsed(caption, list(references.readings))
    cue = Cue((0, len(lower_words(caption))), True, "A reference has the same words.")
    return Judgement("correct", cues=[cue], decided_by=reference)


def _same_words(caption: str, references: References) -> str:
    """The reference that the caption repeats, if there is one."""
    words = lower_words(caption)
    return next((text for text in references.readings if words and lower_words(text) == words), "")


def _judge_no_change(caption: str, said: Reading, references: References) -> Judgement | None:
    whole = (0, len(lower_words(caption)))
    if references.unchanged:
        cue = Cue(whole, True, "In truth, nothing changed.")
        return Judgement("correct", NO_CHANGE, cues=[cue], decided_by=references.no_change)
    for claim in said.claims:  # "the same scene, only darker", where that is the change
        check = _check(claim, references)
        if claim.strength == Strength.CONDITION and check.verdict == "correct":
            return Judgement("correct", _type_of(claim), cues=check.cues, decided_by=check.reference)
    if not references.changed:
        return None
    first = max(references.evidence, key=lambda item: item.claim.strength, default=None)
    reason = f"In truth, {_in_words(first.claim) if first else 'something changed'}."
    cue = Cue(whole, False, reason, "missed")
    return Judgement("missed", NO_CHANGE, cues=[cue], decided_by=first.reference if first else "")


def _judge_claims(caption: str, said: Reading, references: References) -> Judgement | None:
    claims = said.main_claims
    checks = [_check(claim, references) for claim in claims]
    verdict = first_verdict({check.verdict for check in checks})
    if verdict != "correct" and references.evidence and _same_words(caption, references):
        return None
    if references.unchanged and any(check.verdict in ("unsupported", "unparsed", "wrong_type") for check in checks):
        cue = Cue((0, len(lower_words(caption))), False, "In truth, nothing changed.", "hallucinated")
        return Judgement("hallucinated", _type_of(claims[0]), cues=[cue], decided_by=references.no_change)
    if not references.evidence:
        return _judge_by_type(claims, references.true_type)
    if verdict == "unsupported" and claims[0].strength == Strength.VAGUE:
        return None  # it does not say what changed
    deciding = next(index for index, check in enumerate(checks) if check.verdict == verdict)
    return Judgement(
        verdict,
        _type_of(claims[deciding]),
        cues=[cue for check in checks for cue in check.cues],
        vague=all(claim.thing == ANYTHING for claim in claims),
        decided_by=checks[deciding].reference or references.evidence[0].reference,
    )


def _judge_by_type(claims: Sequence[Claim], true_type: str | None) -> Judgement | None:
    """Where the dataset gives a pair's type, and no reference can be read."""
    if true_type not in CHANGE_TYPES:
        return None
    claim = claims[0]
    is_right = true_type in (*claim.kinds, claim.aspect)
    cue = Cue(claim.change_span, is_right, f"The dataset's type for this pair is {true_type}.", "wrong_type")
    return Judgement("correct" if is_right else "wrong_type", _type_of(claim), cues=[cue], vague=True)


def _check(claim: Claim, references: References) -> Check:
    about_thing, agreeing = references.about(claim.thing), references.agreeing_with(claim)
    if agreeing:
        other, reference = agreeing[0]
        reason = f"A reference says that {_in_words(other)}."
        cues = _agreement_cues(claim, [item.claim for item in agreeing], reason)
        faults = []
        for cue, source in _detail_cues(claim, agreeing):
            cues.append(cue)
            if cue.right is False:
                faults.append(cue.fault)
                reference = source
        return Check(first_verdict(faults), cues, reference)
    if about_thing:
        other, reference = max(about_thing, key=lambda item: item.claim.kinds[0] == OPPOSITE.get(claim.kinds[0]))
        reason = f"A reference says that {_in_words(other)}."
        cues = [Cue(claim.change_span, False, reason, "wrong_type"), Cue(claim.thing_span, True, reason)]
        return Check("wrong_type", cues, reference)
    for text, reading in references.readings.items():
        if not reading.understood and claim.thing in reading.mentioned:
            return Check("unparsed", [Cue(claim.thing_span, None, "A reference names this, and cannot be read.")], text)
    reason = f"No reference says that {with_article(claim.thing)} changed."
    return Check("unsupported", [Cue(claim.thing_span, False, reason, "unsupported")])


def _agreement_cues(claim: Claim, others: Sequence[Claim], reason: str) -> list[Cue]:
    """ "An animal has changed" confirms neither the dog nor the move in "the dog has moved"."""
    is_general = claim.thing == ANYTHING or claim.thing in MEMBERS
    knows_thing = is_general or any(other.thing == claim.thing for other in others)
    is_any_change = [each.kinds[0] == OTHER and not each.aspect for each in (claim, *others)]
    knows_change = is_any_change[0] or not all(is_any_change[1:])
    checks = {claim.change_span: knows_change, claim.thing_span: knows_thing}
    return [Cue(span, True, reason) if known else Cue(span, None, NOT_STATED) for span, known in checks.items()]


def _same_change(claim: Claim, other: Claim) -> bool:
    aspects = {claim.aspect, other.aspect}
    if len(aspects) == 2 and "" not in aspects and aspects not in CLOSE_ASPECTS:
        return False
    return claim.kinds[0] in other.kinds or other.kinds[0] in claim.kinds


def _detail_cues(claim: Claim, agreeing: list[Support]) -> Iterator[tuple[Cue, str]]:
    """A detail is wrong if some reference states another, and none states this one."""
    # "The green mailbox" may name a repainted thing by either color.
    names = [(detail, item.reference) for item in agreeing for detail in item.claim.old]
    results = [(detail, item.reference) for item in agreeing for detail in item.claim.new]
    colors = [detail for detail in claim.old if detail.name == "color"]
    if claim.new or not any(detail[:2] == color[:2] for detail, _ in results for color in colors):
        yield from _compare(colors, names, "wrong_object", "A reference says that it is {}.")
    yield from _compare(claim.new, results, "wrong_value", "A reference gives the new {name} as {}.")
    yield from _place_cues(claim, agreeing)


def _compare(
    said: Sequence[Detail], known: list[tuple[Detail, str]], fault: str, reason: str
) -> Iterator[tuple[Cue, str]]:
    for name in dict.fromkeys(detail.name for detail in said):
        own = [detail for detail in said if detail.name == name and detail.value]
        stated = [(detail.value, reference) for detail, reference in known if detail.name == name and detail.value]
        if not stated:
            yield from ((Cue(detail.span, None, NOT_STATED), "") for detail in own)
            continue
        close = CLOSE_COLORS if fault == "wrong_object" else []
        matches = [(v, text) for v, text in stated for d in own if v == d.value or {v, d.value} in close]
        value, reference = (matches or stated)[0]
        for detail in own:
            yield Cue(detail.span, bool(matches), reason.format(value, name=name), fault), reference


def _place_cues(claim: Claim, agreeing: Sequence[Support]) -> Iterator[tuple[Cue, str]]:
    for place in claim.places:
        is_right, deciding = check_place(place, claim.places, [item.claim.places for item in agreeing])
        if is_right is None:
            yield Cue(place.span, None, NOT_STATED), ""
            continue
        known, reference = agreeing[deciding]
        stated = [other for other in known.places if other.stage == place.stage] or known.places
        words = " ".join(dict.fromkeys(other.words for other in stated))
        reason = f"A reference gives the {stated[0].stage or 'place'} as {words}."
        yield Cue(place.span, is_right, reason, "wrong_relation"), reference


def _type_of(claim: Claim) -> str:
    return claim.aspect if claim.aspect in CHANGE_TYPES else claim.kinds[0]


def _in_words(claim: Claim) -> str:
    happened = f"changed in {claim.aspect}" if claim.aspect else HAPPENED[claim.kinds[0]]
    return f"{with_article(claim.thing)} {happened}"
