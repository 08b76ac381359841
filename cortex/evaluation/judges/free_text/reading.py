"""Reads a whole text: what it claims, or that nothing changed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from cortex.evaluation.judges.free_text import things
from cortex.evaluation.judges.free_text.claims import Claim, Strength
from cortex.evaluation.judges.free_text.clauses import JOINTS, clauses_of, subjects_of
from cortex.evaluation.judges.free_text.details import modifiers_of
from cortex.evaluation.judges.free_text.events import claims_of
from cortex.evaluation.judges.free_text.phrases import (
    AMOUNTS,
    CHANGES,
    FRAMES,
    PREDICATES,
    Phrase,
    Phrases,
    find,
    has,
    informative,
    phrases_of,
)
from cortex.evaluation.judges.free_text.places import DESTINATION, ORIGIN
from cortex.evaluation.judges.free_text.sameness import Sameness, without_sameness
from cortex.evaluation.judges.free_text.sentences import Sentence, sentences_of
from cortex.evaluation.judges.free_text.vocabulary import ADD, DROP, MOVE, OTHER, Role

MAX_CHARACTERS = 20_000  # of a text
MAX_PHRASES = 150  # of a sentence; a longer one is read in pieces
SEEN = (Strength.SEEN_BEFORE, Strength.SEEN_AFTER)


class Reading(NamedTuple):
    claims: tuple[Claim, ...] = ()
    sameness: Sameness = Sameness.NOTHING
    mentioned: frozenset[str] = frozenset()  # every thing of `things.CLASSES` that it names, landmarks too
    informative: tuple[Phrase, ...] = ()  # what a reference must also say, for all of the text to be confirmed

    @property
    def main_claims(self) -> tuple[Claim, ...]:
        """The strongest, which a caption is held to. Empty if it says that nothing changed."""
        strongest = max((claim.strength for claim in self.claims), default=None)
        if strongest is None or strongest <= _OUTWEIGHED.get(self.sameness, -1):
            return ()
        claims = tuple(claim for claim in self.claims if claim.strength == strongest)
        if strongest == Strength.DESCRIBED:  # "a boat" is news, and "the water" is not
            return tuple(claim for claim in claims if claim.kinds[0] == ADD) or claims
        return claims

    @property
    def unchanged(self) -> bool:
        return self.sameness in (Sameness.SOME_THINGS, Sameness.EVERYTHING) and not self.main_claims

    @property
    def understood(self) -> bool:
        return bool(self.main_claims) or self.unchanged


# By what a text says has stayed, the strongest claims that are then only description.
_OUTWEIGHED = {Sameness.EVERYTHING: Strength.SEEN_AFTER, Sameness.SOME_THINGS: Strength.CONDITION}


@lru_cache(maxsize=50_000)
def read(text: str) -> Reading:
    if len(text) > MAX_CHARACTERS:
        return Reading()
    reader = _Reader()
    for sentence in sentences_of(text):
        reader.add(sentence)
    return reader.reading()


class _Reader:
    def __init__(self) -> None:
        self.claims: list[Claim] = []
        self.sameness: set[Sameness] = set()
        self.mentioned: set[str] = set()
        self.informative: Phrases = []
        self.seen_before: set[str] = set()  # things of the sentences that describe the first picture
        self.topic: Phrases = []  # the last subject, with its adjectives: what "it" means

    def add(self, sentence: Sentence) -> None:
        phrases = phrases_of(sentence.body)
        if sentence.body.text.rstrip("*_ ").endswith(":") and not has(phrases, CHANGES - {Role.CHANGED} | {Role.NOT}):
            return  # "Here are the main differences between the two street scenes:"
        label = phrases_of(sentence.label)
        if label and _needs_label(phrases, label):
            phrases = label + phrases
        self.mentioned |= {phrase.meaning for phrase in phrases if phrase.role == Role.THING}
        for start in range(0, len(phrases), MAX_PHRASES):
            self._add_phrases(phrases[start : start + MAX_PHRASES], has(label, {Role.THING, Role.NOUN}))

    def reading(self) -> Reading:
        claims = [claim for claim in join_views(self.claims) if not self._is_seen_twice(claim)]
        added = {claim.thing for claim in claims if claim.kinds == (ADD,) and claim.strength == Strength.STATED}
        # "Cabins were built. They are larger than the sheds."
        claims = [c._replace(strength=Strength.DESCRIBED) if c.aspect and c.thing in added else c for c in claims]
        claims = [c._replace(strength=Strength.VAGUE) if _is_heading_for(c, claims) else c for c in claims]
        sameness = max(self.sameness, default=Sameness.NOTHING)
        return Reading(tuple(claims), sameness, frozenset(self.mentioned), tuple(self.informative))

    def _add_phrases(self, sentence: Phrases, is_about_one_thing: bool) -> None:
        phrases, sameness = without_sameness(sentence)
        self.informative += informative(sentence if sameness == {Sameness.DESCRIPTION} else phrases)
        if is_about_one_thing:  # "Roads: no change"
            sameness = {min(found, Sameness.SOME_THINGS) for found in sameness}
        if sameness and not self.topic:
            self._note_topic(sentence)
        claims: list[Claim] = []
        for clause in clauses_of(phrases):
            found = claims_of(self._with_topic(clause))
            if _is_contrast(clause, bool(sameness or self.sameness)) or (claims and has(clause, {Role.THERE_IS})):
                found = [_stated(claim) for claim in found]
            if clause[0].role == Role.EXCEPT and not found and sameness:
                sameness = {Sameness.THE_REST}  # something changed, which cannot be read
            claims += found
            self._note_topic(clause)
            if clause[0].role == Role.WHERE and has(clause, {Role.BEFORE, Role.THERE_WAS, Role.WAS}):
                earlier = len(claims) - len(found)  # "sheds stand where there was grass"
                claims[:earlier] = map(_stated, claims[:earlier])
        if has(sentence, {Role.BEFORE}) and not has(sentence, {Role.AFTER}):
            self.seen_before |= {phrase.meaning for phrase in sentence if phrase.role in (Role.THING, Role.NOUN)}
        self.claims += claims
        self.sameness |= sameness

    def _note_topic(self, clause: Phrases) -> None:
        subjects = subjects_of(clause)
        if subjects:
            self.topic = [*modifiers_of(clause, subjects[0]), clause[subjects[0]]]

    def _with_topic(self, clause: Phrases) -> Phrases:
        """With the last subject in place of "it"."""
        pronoun = find(clause, {Role.PRONOUN})
        if pronoun is None or not self.topic or subjects_of(clause) or has(clause[:pronoun], PREDICATES):
            return clause
        topic = [phrase for phrase in self.topic if phrase.role not in (Role.A, Role.NUMBER, *AMOUNTS)]
        article = Phrase(Role.THE, "the", topic[0].span)
        return [*clause[:pronoun], article, *map(replace, topic), *clause[pronoun + 1 :]]

    def _is_seen_twice(self, claim: Claim) -> bool:
        """ "The first picture shows a car by the gate. The second shows the gate." adds no gate."""
        return claim.strength == Strength.SEEN_AFTER and not claim.aspect and claim.thing in self.seen_before


def _is_heading_for(claim: Claim, claims: list[Claim]) -> bool:
    """As the first sentence in "The vegetation has changed. Trees were removed."."""
    if claim.kinds != (OTHER, MOVE) or claim.aspect:
        return False
    stated = (other for other in claims if other.strength == Strength.STATED and other.kinds != claim.kinds)
    return any(things.same_thing(other.thing, claim.thing) for other in stated)


def _needs_label(body: Phrases, label: Phrases) -> bool:
    """Whether the label says what the sentence does not: "Removed: two trees", "Trees: removed", "Before: a field"."""
    says_what = has(body, CHANGES | AMOUNTS | {Role.SAME, Role.COMPARATIVE})
    if has(label, {Role.THING, Role.NOUN}) and not has(label, {Role.CHANGED}) and not subjects_of(body):
        return body[0].text != "none" if body else False
    if has(label, {Role.NOT, Role.SAME, Role.BOTH}):
        return not says_what or not subjects_of(body)
    if has(label, FRAMES):
        return not has(body, FRAMES) and not says_what
    is_denied = bool(body) and body[0].role == Role.NOT
    return has(label, CHANGES - {Role.CHANGED} | AMOUNTS) and not says_what and not is_denied


def _is_contrast(clause: Phrases, after_sameness: bool) -> bool:
    """As in "the pictures are alike, but there is a man by the gate"."""
    opening = [phrase for phrase in clause[:2] if phrase.role in JOINTS]
    is_contrast = any(phrase.text in ("but", "however", "yet") for phrase in opening)
    return after_sameness and is_contrast and has(clause, FRAMES | {Role.THERE_IS})


def _stated(claim: Claim) -> Claim:
    is_plain = claim.strength in (Strength.DESCRIBED, *SEEN) and claim.thing not in (things.GROUND, *things.CONDITIONS)
    return claim._replace(strength=Strength.STATED) if is_plain else claim


def join_views(claims: Sequence[Claim]) -> list[Claim]:
    """What one sentence says of a thing in the first picture, and another in the second, is one claim."""
    joined = list(claims)
    for before in claims:
        if before.strength != Strength.SEEN_BEFORE or before.kinds[0] not in (DROP, OTHER):
            continue
        after = next((c for c in joined if c.thing == before.thing and c.strength == Strength.SEEN_AFTER), None)
        if after is not None:
            joined[joined.index(after)] = _compared(before, after)
            joined.remove(before)
    return joined


def _compared(before: Claim, after: Claim) -> Claim:
    stated = after._replace(strength=Strength.STATED, quantity=None)
    if before.quantity is not None and after.quantity is not None and before.quantity != after.quantity:
        return stated._replace(kinds=(ADD,) if after.quantity > before.quantity else (DROP,), old=())
    was = {detail.name: detail.value for detail in before.old}
    now = after.new or after.old
    changed = [detail.name for detail in now if was.get(detail.name, detail.value) != detail.value]
    if changed or after.aspect:
        aspect = changed[0] if changed else after.aspect
        return stated._replace(kinds=(OTHER,), aspect=aspect, old=before.old, new=now)
    origins = tuple(place._replace(stage=ORIGIN) for place in before.places)
    destinations = tuple(place._replace(stage=DESTINATION) for place in after.places)
    were, are = ({(place.value, place.landmark) for place in claim.places} for claim in (before, after))
    if were and are and were.isdisjoint(are):
        return stated._replace(kinds=(MOVE,), old=before.old, places=origins + destinations)
    return after._replace(kinds=(MOVE, OTHER), strength=Strength.DESCRIBED, places=())
