"""Sets a caption's claims against those of its references, which may each tell only part of what changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from cortex.data.changes import CHANGE_TYPES, NO_CHANGE, SOME_CHANGE
from cortex.data.dataset import Dataset, Pair
from cortex.evaluation.judges.free_text.claims import Claim, Detail, Strength
from cortex.evaluation.judges.free_text.details import CENTER
from cortex.evaluation.judges.free_text.reading import Reading, join_views, read
from cortex.evaluation.judges.free_text.sameness import Sameness
from cortex.evaluation.judges.free_text.things import ANYTHING, same_thing, with_article
from cortex.evaluation.judges.free_text.vocabulary import ADD, DROP, MOVE, OTHER
from cortex.evaluation.judges.judging import (
    Cue,
    Judge,
    Judgement,
    Scope,
    Truth,
    first_verdict,
    lower_words,
    unparsed,
)

NAME = "free-text rules"
HAPPENED = {ADD: "was added", DROP: "was removed", MOVE: "moved", OTHER: "changed"}
# People disagree about these, so one does not contradict the other.
CLOSE_VALUES = [{"gray", "white"}, {"cyan", "blue"}, {"cyan", "green"}, {"pink", "purple"}]
CLOSE_ASPECTS = [
    {"color", "light"},
    {"color", "saturation"},
    {"size", "framing"},
    {"state", "pose"},
    {"state", "light"},
]


class Evidence(NamedTuple):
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
        self.evidence = _evidence(self.readings)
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
        if pair.change_type == NO_CHANGE:
            self.evidence = []
        self.facets = self._facets(pair.change_type)
        self.true_type = self.facets.get("type", pair.change_type)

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
            unchecked = ("unsupported", "wrong_object", "wrong_value", "wrong_relation", "ambiguous")
            return Scope(NAME, unchecked, "which thing changed or where, because the dataset has no captions")
        limits = "counts, which of two similar things is meant, or colors and places that no reference states"
        return Scope(NAME, ("ambiguous",), limits)

    def judge(self, caption: str, truth: Truth) -> Judgement:
        references, said = References(truth.pair), read(caption)
        if said.unchanged:
            judgement = _judge_no_change(caption, said, references)
        elif said.main_claims:
            judgement = _judge_claims(caption, said, references)
        else:
            judgement = None
        judgement = judgement or _judge_unread(caption, references)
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


def _evidence(readings: dict[str, Reading]) -> list[Evidence]:
    """Two references may count a thing in one picture each: "six people in photo 1", "two people in photo 2"."""
    evidence = [Evidence(c, text) for text, reading in readings.items() if reading.main_claims for c in reading.claims]
    counted = [item for item in evidence if item.claim.quantity is not None]
    for before in counted:
        for after in counted:
            joined = join_views([before.claim, after.claim]) if before.reference != after.reference else []
            if (
                len(joined) == 1
                and before.claim.quantity != after.claim.quantity
                and before in evidence
                and after in evidence
            ):
                evidence.remove(before)
                evidence[evidence.index(after)] = Evidence(joined[0], f"{before.reference}; {after.reference}")
    return evidence


def _judge_unread(caption: str, references: References) -> Judgement:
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
    about_thing = [item for item in references.evidence if same_thing(item.claim.thing, claim.thing)]
    agreeing = [item for item in about_thing if _same_change(claim, item.claim)]
    if agreeing:
        other, reference = agreeing[0]
        reason = f"A reference says that {_in_words(other)}."
        cues = [Cue(claim.change_span, True, reason), Cue(claim.thing_span, True, reason)]
        faults = []
        for cue, source in _detail_cues(claim, agreeing):
            cues.append(cue)
            if cue.right is False:
                faults.append(cue.fault)
                reference = source
        return Check(first_verdict(faults), cues, reference)
    if about_thing:
        other, reference = about_thing[0]
        reason = f"A reference says that {_in_words(other)}."
        cues = [Cue(claim.change_span, False, reason, "wrong_type"), Cue(claim.thing_span, True, reason)]
        return Check("wrong_type", cues, reference)
    for text, reading in references.readings.items():
        if not reading.understood and claim.thing in reading.mentioned:
            return Check("unparsed", [Cue(claim.thing_span, None, "A reference names this, and cannot be read.")], text)
    reason = f"No reference says that {with_article(claim.thing)} changed."
    return Check("unsupported", [Cue(claim.thing_span, False, reason, "unsupported")])


def _same_change(claim: Claim, other: Claim) -> bool:
    aspects = {claim.aspect, other.aspect}
    if len(aspects) == 2 and "" not in aspects and aspects not in CLOSE_ASPECTS:
        return False
    return claim.kinds[0] in other.kinds or other.kinds[0] in claim.kinds


def _detail_cues(claim: Claim, agreeing: list[Evidence]) -> Iterator[tuple[Cue, str]]:
    """A detail is wrong if some reference states another, and none states this one."""
    # "The green mailbox" may name a repainted thing by either color.
    names = [(detail, item.reference) for item in agreeing for detail in item.claim.old]
    results = [(detail, item.reference) for item in agreeing for detail in item.claim.new]
    places = [(detail, item.reference) for item in agreeing for detail in item.claim.places]
    colors = [detail for detail in claim.old if detail.name == "color"]
    if claim.new or not any(detail[:2] == color[:2] for detail, _ in results for color in colors):
        yield from _compare(colors, names, "wrong_object", "A reference says that it is {}.")
    yield from _compare(claim.new, results, "wrong_value", "A reference gives the new {name} as {}.")
    yield from _compare(claim.places, places, "wrong_relation", "A reference gives the place as {}.")
    yield from _center_against_corner(claim.places, places)


def _compare(
    said: Sequence[Detail], known: list[tuple[Detail, str]], fault: str, reason: str
) -> Iterator[tuple[Cue, str]]:
    for name in dict.fromkeys(detail.name for detail in said):
        own = [detail for detail in said if detail.name == name and detail.value]
        stated = [(detail.value, reference) for detail, reference in known if detail.name == name and detail.value]
        if not stated:
            yield from ((Cue(detail.span, None, "No reference states this."), "") for detail in own)
            continue
        close = CLOSE_VALUES if fault == "wrong_object" else []
        matches = [(v, text) for v, text in stated for d in own if v == d.value or {v, d.value} in close]
        value, reference = (matches or stated)[0]
        for detail in own:
            yield Cue(detail.span, bool(matches), reason.format(value, name=name), fault), reference


def _center_against_corner(said: Sequence[Detail], known: list[tuple[Detail, str]]) -> Iterator[tuple[Cue, str]]:
    """The center may border on a side, but not on a corner."""
    corner = {"across", "height"}
    own, stated = {detail.name for detail in said}, {detail.name for detail, _ in known}
    if (own, stated) in ((corner, {CENTER}), ({CENTER}, corner)):
        place = " ".join(dict.fromkeys(detail.value for detail, _ in known))
        for detail in said:
            yield Cue(detail.span, False, f"A reference gives the place as {place}.", "wrong_relation"), known[0][1]


def _type_of(claim: Claim) -> str:
    return claim.aspect if claim.aspect in CHANGE_TYPES else claim.kinds[0]


def _in_words(claim: Claim) -> str:
    happened = f"changed in {claim.aspect}" if claim.aspect else HAPPENED[claim.kinds[0]]
    return f"{with_article(claim.thing)} {happened}"
