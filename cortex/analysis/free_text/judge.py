"""Sets a caption's claims against those of its references, which may each tell only part of what changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from cortex.analysis.free_text.claims import ADD, DROP, MOVE, OTHER, Claim, Reading, read
from cortex.analysis.judging import VERDICTS, Cue, Judge, Judgement, Scope, Truth, unparsed, words_of
from cortex.data.changes import NO_CHANGE, SOME_CHANGE
from cortex.data.dataset import Dataset, Pair

HAPPENED = {ADD: "was added", DROP: "was removed", MOVE: "moved", OTHER: "changed"}
MASSES = ("vegetation", "water", "ground")


class FreeTextJudge(Judge):
    def suits(self, dataset: Dataset) -> bool:
        return True

    def judge(self, caption: str, truth: Truth) -> Judgement:
        readings = {reference: read(reference) for reference in truth.references}
        told = [(claim, reference) for reference, reading in readings.items() for claim in reading.claims]
        stated = truth.pair.change_type
        unchanged = stated == NO_CHANGE if stated else not told and any(r.unchanged for r in readings.values())
        told, facets = [] if unchanged else told, {"type": NO_CHANGE} if unchanged else {}
        if told:
            (thing, kind), _ = Counter((claim.thing, claim.kinds[0]) for claim, _ in told).most_common(1)[0]
            facets = {"thing": thing} | ({"type": kind} if stated in (None, SOME_CHANGE) else {})
        true_type, said = facets.get("type", stated), read(caption)
        if not said.understood or not (told or unchanged or (stated and said.unchanged)):
            return replace(unparsed(caption, truth.references, true_type), facets=facets)
        first = told[0][1] if told else next(iter(readings), "")
        if said.unchanged or unchanged:
            right = said.unchanged == unchanged
            fault = "missed" if said.unchanged else "hallucinated"
            reason = (
                f"In truth, {'nothing changed' if unchanged else _phrase(told[0][0]) if told else 'something changed'}."
            )
            cues = [Cue((0, len(words_of(caption))), right, reason, fault)]
            kind = NO_CHANGE if said.unchanged else said.claims[0].kinds[0]
            return Judgement("correct" if right else fault, kind, true_type, cues, facets=facets, decided_by=first)
        checks = [_check(claim, told, readings) for claim in said.claims]
        verdict, _, reference, claim = min(checks, key=lambda check: list(VERDICTS).index(check[0]))
        cues = [cue for _, found, _, _ in checks for cue in found]
        return Judgement(verdict, claim.kinds[0], true_type, cues, facets=facets, decided_by=reference or first)

    def scope(self, dataset: Dataset) -> Scope:
        unchecked = ("wrong_object", "wrong_value", "wrong_relation", "ambiguous")
        return Scope("free-text rules", unchecked, "colors, counts or places, or which of two similar things is meant")

    def topics(self, text: str) -> set[str]:
        return set(map(_named, (reading := read(text)).mentioned)) | ({"no change"} if reading.unchanged else set())


def change_types(pairs: Sequence[Pair]) -> dict[str, str | None]:
    """By id, whether each pair changed, for a dataset that states no types. Empty if no pair is unchanged."""
    types: dict[str, str | None] = {}
    for pair in pairs:
        unchanged = sum(read(reference).unchanged for reference in pair.references)
        if pair.references:
            types[pair.id] = NO_CHANGE if 2 * unchanged > len(pair.references) else SOME_CHANGE
    return types if NO_CHANGE in types.values() else {}


def _check(
    claim: Claim, told: list[tuple[Claim, str]], readings: dict[str, Reading]
) -> tuple[str, list[Cue], str, Claim]:
    """The verdict on one claim, its cues, and the reference that decided it."""
    same_thing = [(other, reference) for other, reference in told if other.thing == claim.thing]
    agreeing = (pair for pair in same_thing if claim.kinds[0] in pair[0].kinds or pair[0].kinds[0] in claim.kinds)
    if same_thing:
        other, reference = next(agreeing, None) or same_thing[0]
        right = claim.kinds[0] in other.kinds or other.kinds[0] in claim.kinds
        reason = f"A reference says that {_phrase(other)}."
        cues = [Cue(claim.change_span, right, reason, "wrong_type"), Cue(claim.thing_span, True, reason)]
        return "correct" if right else "wrong_type", cues, reference, claim
    if unread := [
        text for text, reading in readings.items() if not reading.understood and claim.thing in reading.mentioned
    ]:
        return (
            "unparsed",
            [Cue(claim.thing_span, None, "A reference names this, and cannot be read.")],
            unread[0],
            claim,
        )
    reason = f"No reference says that {_named(claim.thing)} changed."
    return "unsupported", [Cue(claim.thing_span, False, reason, "unsupported")], "", claim


def _named(thing: str) -> str:
    return thing if thing in MASSES else f"{'an' if thing[0] in 'aeiou' else 'a'} {thing}"


def _phrase(claim: Claim) -> str:
    return f"{_named(claim.thing)} {HAPPENED[claim.kinds[0]]}"
