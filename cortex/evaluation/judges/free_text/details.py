"""The colors, materials, counts and places that a clause gives its subject."""

from __future__ import annotations

from cortex.evaluation.judges.free_text import things
from cortex.evaluation.judges.free_text.claims import Detail
from cortex.evaluation.judges.free_text.clauses import frame_near
from cortex.evaluation.judges.free_text.phrases import (
    ADJECTIVES,
    AUXILIARIES,
    CHANGES,
    FRAMES,
    MODIFIERS,
    NOUNS,
    Phrase,
    Phrases,
    at,
    find,
    has,
    noun_after,
    skip,
)
from cortex.evaluation.judges.free_text.vocabulary import Role

CENTER = "center"
AXIS_OF = {"left": "across", "right": "across", "top": "height", "bottom": "height"}
PLACE_WORDS = {
    "in front of": ("depth", "front"),
    "behind": ("depth", "back"),
    "foreground": ("depth", "front"),
    "background": ("depth", "back"),
    "above": ("height", "top"),
    "over": ("height", "top"),
    "on top of": ("height", "top"),
    "below": ("height", "bottom"),
    "under": ("height", "bottom"),
    "beneath": ("height", "bottom"),
    "underneath": ("height", "bottom"),
}
WHOLE_VIEW = (things.GROUND, "parking lot", "room")  # "the left of the lot" is the left of the picture
QUALITIES = frozenset({Role.VALUE, Role.COMPARATIVE})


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


def count_of(clause: Phrases, noun: int) -> int | None:
    for phrase in modifiers_of(clause, noun):
        if phrase.role == Role.NUMBER:
            return int(phrase.value)
    return None


def values_said(clause: Phrases, subject: int) -> tuple[list[Phrase], list[Phrase]]:
    """What the subject is said to have been, and to be: "changed from red to green", "is darker"."""
    said = [k for k in range(len(clause)) if clause[k].role in QUALITIES and _is_predicate(clause, k, subject)]
    old: list[Phrase] = []
    new: list[Phrase] = []
    for index in said:
        opener = at(clause, skip(clause, index - 1, ADJECTIVES | {Role.A, Role.IS}, step=-1))
        is_followed = any(clause[k].meaning == clause[index].meaning for k in said if k > index + 2)
        is_old = opener.text in ("from", "gone from", "went from", "goes from") or opener.role == Role.REPLACES
        if not is_old and opener.text not in ("to", "into") and opener.role not in CHANGES:
            is_old = frame_near(clause, index) == Role.BEFORE or (opener.role == Role.WAS and is_followed)
        (old if is_old else new).append(clause[index])
    return old, new


def _is_predicate(clause: Phrases, index: int, subject: int) -> bool:
    """False for the adjective of a landmark, and for "the man in black"."""
    end = index
    while at(clause, end + 1).role in ADJECTIVES or (end + 2 < len(clause) and _joins_values(clause, end + 1)):
        end += 1
    described = at(clause, end + 1)
    if described.role in NOUNS and described.text not in ("one", "ones", "surface", "look"):
        is_subject_again = end + 1 > subject and described.meaning == clause[subject].meaning
        opener = at(clause, skip(clause, index - 1, MODIFIERS, step=-1))
        return is_subject_again and (opener.role in (Role.BECAME, Role.CHANGED) or opener.text in ("into", "now", "is"))
    opener = at(clause, skip(clause, index - 1, MODIFIERS, step=-1))
    if opener.role in (Role.PREPOSITION, Role.WITH):
        return opener.text in ("from", "to", "into") or (
            opener.role == Role.WITH and has(clause[:index], {Role.REPLACES})
        )
    if opener.role == Role.AND and index > subject:
        return has(clause[subject:index], CHANGES | AUXILIARIES | FRAMES)
    if opener.role in NOUNS and clause[index].role == Role.VALUE:  # "paint the door red"
        return has(clause[:index], CHANGES)
    return index > subject or clause[index].role == Role.COMPARATIVE


def places_in(clause: Phrases, is_move: bool) -> tuple[Detail, ...]:
    """A place is on an axis, of the picture or of a landmark. Those of a move are where from, or where to."""
    places = []
    verb = find(clause, {Role.MOVED, Role.AFTER})
    for index, phrase in enumerate(clause):
        if phrase.text in ("sides", "everywhere", "throughout"):
            return ()
        directions = _directions(clause, index)
        if not directions:
            continue
        landmark = _landmark(clause, index)
        for axis, value in directions:
            name = f"{axis}, of {landmark}" if landmark else axis
            if is_move:
                name += ", before" if _is_origin(clause, index, verb) else ", after"
            places.append(Detail(name, value, phrase.span))
    return tuple(places)


def _directions(clause: Phrases, index: int) -> list[tuple[str, str]]:
    """The axes and values that a phrase names."""
    phrase = clause[index]
    if phrase.text in PLACE_WORDS and phrase.role in (Role.PREPOSITION, Role.POSITION):
        return [PLACE_WORDS[phrase.text]]
    if phrase.role != Role.DIRECTION:
        return []
    if phrase.text == "right" and at(clause, index + 1).role == Role.PREPOSITION and clause[index + 1].text != "of":
        is_adverb = at(clause, index - 1).role not in (Role.THE, Role.DIRECTION, Role.FILLER, Role.PREPOSITION)
        if is_adverb:  # "right next to the gate"
            return []
    if phrase.meaning == "corner":
        return [(AXIS_OF[value], value) for value in phrase.value.split()]
    return [(phrase.meaning, phrase.value)]


def _landmark(clause: Phrases, index: int) -> str:
    """What a direction is taken from; empty for the picture."""
    if clause[index].role != Role.PREPOSITION:
        index = skip(clause, index + 1, {Role.DIRECTION, Role.POSITION, Role.FILLER})
        if at(clause, index).text not in ("of", "part of", "section of", "area of"):
            return ""
    noun = noun_after(clause, index, MODIFIERS)
    if noun is None or clause[noun].role == Role.POSITION or clause[noun].meaning in WHOLE_VIEW:
        return ""
    return clause[noun].meaning


def _is_origin(clause: Phrases, index: int, verb: int | None) -> bool:
    opener = at(clause, skip(clause, index - 1, MODIFIERS, step=-1))
    if opener.text == "from":
        return True
    if opener.text in ("to", "toward", "towards") and verb is not None and index > verb:
        return False
    frame = frame_near(clause, index)
    if frame is not None and has(clause, {Role.BEFORE}):
        return frame == Role.BEFORE
    return verb is not None and index < verb
