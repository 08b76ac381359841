"""The colors, materials and other qualities that a clause gives its subject."""

from __future__ import annotations

from cortex.evaluation.judges.free_text.claims import Detail
from cortex.evaluation.judges.free_text.clauses import frame_near
from cortex.evaluation.judges.free_text.phrases import (
    ADJECTIVES,
    AUXILIARIES,
    CHANGES,
    FRAMES,
    MODIFIERS,
    NOUNS,
    QUALITIES,
    Phrase,
    Phrases,
    at,
    before,
    has,
    skip,
)
from cortex.evaluation.judges.free_text.vocabulary import Role


def detail(phrase: Phrase) -> Detail:
    return Detail(phrase.meaning, phrase.value, phrase.span)


def modifiers_of(clause: Phrases, noun: int) -> Phrases:
    """The words before a noun that describe it. Those of an owner do not: "the red car's door"."""
    start = noun
    while at(clause, start - 1).text != "s" and (
        at(clause, start - 1).role in MODIFIERS or _joins_values(clause, start - 1)
    ):
        start -= 1
    return clause[start:noun]


def _joins_values(clause: Phrases, index: int) -> bool:
    """As in "a small, red cube" and "a red and white van"."""
    neighbours = at(clause, index - 1).role, at(clause, index + 1).role
    return index > 0 and clause[index].role in (Role.AND, Role.OR) and neighbours == (Role.VALUE, Role.VALUE)


def attributes_of(clause: Phrases, noun: int) -> tuple[Detail, ...]:
    """A person is also known by their clothes: "the man in a red vest"."""
    found = [phrase for phrase in modifiers_of(clause, noun) if phrase.role == Role.VALUE]
    if clause[noun].meaning == "person" and at(clause, noun + 1).text in ("in", "wearing", "with"):
        end = skip(clause, noun + 2, MODIFIERS | {Role.NOUN, Role.AND})
        if at(clause, end).role != Role.THING:
            found += [phrase for phrase in clause[noun:end] if phrase.role == Role.VALUE and phrase.meaning == "color"]
    return tuple(map(detail, found))


def values_said(clause: Phrases, subject: int) -> tuple[tuple[Detail, ...], tuple[Detail, ...]]:
    """What the subject is said to have been, and to be: "changed from red to green", "is darker"."""
    said = [k for k in range(len(clause)) if clause[k].role in QUALITIES and _is_predicate(clause, k, subject)]
    old: list[Detail] = []
    new: list[Detail] = []
    for index in said:
        opener = before(clause, index, ADJECTIVES | {Role.A, Role.IS})
        is_followed = any(clause[k].meaning == clause[index].meaning for k in said if k > index + 2)
        is_old = opener.text in ("from", "gone from", "went from", "goes from") or opener.role == Role.REPLACES
        if not is_old and opener.text not in ("to", "into") and opener.role not in CHANGES:
            is_old = frame_near(clause, index) == Role.BEFORE or (opener.role == Role.WAS and is_followed)
        (old if is_old else new).append(detail(clause[index]))
    return tuple(old), tuple(new)


def _is_predicate(clause: Phrases, index: int, subject: int) -> bool:
    """False for the adjective of a landmark, and for "the man in black"."""
    end = index
    while at(clause, end + 1).role in ADJECTIVES or (end + 2 < len(clause) and _joins_values(clause, end + 1)):
        end += 1
    opener, described = before(clause, index), at(clause, end + 1)
    if described.role in NOUNS and described.text not in ("one", "ones", "surface", "look"):
        is_subject_again = end + 1 > subject and described.meaning == clause[subject].meaning
        return is_subject_again and (opener.role in (Role.BECAME, Role.CHANGED) or opener.text in ("into", "now", "is"))
    if opener.role in (Role.PREPOSITION, Role.WITH):
        is_replaced = opener.role == Role.WITH and has(clause[:index], {Role.REPLACES})
        return is_replaced or opener.text in ("from", "to", "into")
    if opener.role == Role.AND and index > subject:
        return has(clause[subject:index], CHANGES | AUXILIARIES | FRAMES)
    if opener.role in NOUNS and clause[index].role == Role.VALUE:  # "paint the door red"
        return has(clause[:index], CHANGES)
    return index > subject or clause[index].role == Role.COMPARATIVE
