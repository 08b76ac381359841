"""Where a clause says that its subject is, or went, and whether another clause agrees."""

from __future__ import annotations

from collections.abc import Sequence

from cortex.evaluation.judges.free_text import things
from cortex.evaluation.judges.free_text.claims import Place
from cortex.evaluation.judges.free_text.clauses import COMINGS_AND_GOINGS, frame_near
from cortex.evaluation.judges.free_text.details import attributes_of
from cortex.evaluation.judges.free_text.phrases import MODIFIERS, Phrases, at, before, find, has, noun_after, skip
from cortex.evaluation.judges.free_text.vocabulary import Role

ORIGIN, DESTINATION = "origin", "destination"
ACROSS, HEIGHT, DEPTH, CENTER, DISTANCE = "across", "height", "depth", "center", "distance"
NEAR, FAR, AT = "near", "away from", "at"  # "at" leaves open on which side, and how near
LOCATED = {"on", "inside", AT}
AXIS_OF = {"left": ACROSS, "right": ACROSS, "top": HEIGHT, "bottom": HEIGHT}
PREPOSITIONS = {
    (DEPTH, "front"): "in front of, foreground",
    (DEPTH, "back"): "behind, background",
    (HEIGHT, "top"): "above, over",
    (HEIGHT, "on"): "on, onto, on top of, atop, upon",
    (HEIGHT, "bottom"): "below, under, beneath, underneath",
    (DISTANCE, "inside"): "in, into, inside, within",
    (DISTANCE, "outside"): "outside",
    (DISTANCE, NEAR): "next to, close to, adjacent to, near, nearby, by, beside, alongside, along, around, against",
    (DISTANCE, AT): "at, to, toward, towards, from",
}
PLACE_WORDS = {word: place for place, words in PREPOSITIONS.items() for word in words.split(", ")}
# These name a direction only for a move, and without a landmark: "moved up", but not "moved up the street".
ADVERBS = {"up": (HEIGHT, "top"), "higher": (HEIGHT, "top"), "down": (HEIGHT, "bottom")}
ADVERBS |= dict.fromkeys(("closer", "nearer", "together"), (DISTANCE, NEAR))
ADVERBS |= dict.fromkeys(("away", "apart"), (DISTANCE, FAR))
WHOLE_VIEW = (things.GROUND, "parking lot", "room")  # "the left of the lot" is the left of the picture
SURFACES = ("road", "sidewalk", "paving", "vegetation", "water")  # "in the street" is "on the street"


def places_in(clause: Phrases, is_move: bool) -> tuple[Place, ...]:
    """Those of a move are where from, or where to."""
    if any(phrase.text in ("sides", "everywhere", "throughout") for phrase in clause):
        return ()
    places = []
    for index, phrase in enumerate(clause):
        noun = _landmark(clause, index)
        for axis, value in _relations(clause, index, noun, is_move):
            stage = "" if not is_move else ORIGIN if value != FAR and _is_origin(clause, index) else DESTINATION
            if noun is None:
                places.append(Place(axis, value, phrase.span, phrase.text, stage))
                continue
            color = next((each.value for each in attributes_of(clause, noun) if each.name == "color"), "")
            span = (phrase.span[0], clause[noun].span[1])
            words = " ".join(each.text for each in clause[index : noun + 1])
            words = f"{FAR} {words.removeprefix('from ')}" if value == FAR else words
            places.append(Place(axis, value, span, words, stage, clause[noun].meaning, color))
    return tuple(places)


def _relations(clause: Phrases, index: int, noun: int | None, is_move: bool) -> list[tuple[str, str]]:
    """The axes and values that a phrase names."""
    phrase, previous, following = clause[index], at(clause, index - 1), at(clause, index + 1)
    if phrase.role == Role.DIRECTION:
        is_adverb = phrase.text in ("right", "back") and following.role == Role.PREPOSITION and following.text != "of"
        if is_adverb and previous.role not in (Role.THE, Role.DIRECTION, Role.FILLER, Role.PREPOSITION):
            return []  # "right next to the gate"
        if phrase.meaning == "corner":
            return [(AXIS_OF[value], value) for value in phrase.value.split()]
        return [(phrase.meaning, phrase.value)]
    if is_move and phrase.text in ADVERBS:
        has_landmark = noun_after(clause, index, MODIFIERS) is not None
        leads_on = ADVERBS[phrase.text][0] == DISTANCE and following.text in ("to", "from")
        return [] if has_landmark or leads_on else [ADVERBS[phrase.text]]
    if phrase.text not in PLACE_WORDS or phrase.role not in (Role.PREPOSITION, Role.POSITION):
        return []
    axis, value = PLACE_WORDS[phrase.text]
    if noun is None:
        return [(axis, value)] if axis != DISTANCE and value != "on" else []
    if phrase.text == "from" and previous.text in ("away", "further", "farther"):
        return [(DISTANCE, FAR)]
    if phrase.text in ("to", "into", "from") and not (is_move or has(clause, COMINGS_AND_GOINGS)):
        return []  # "changed from a stool to a bench"
    if value == "inside" and previous.meaning == "person" and clause[noun].role == Role.NOUN:
        return []  # "the man in a red vest"
    if value in ("on", "inside") and clause[noun].meaning in SURFACES:
        return [(DISTANCE, AT)]
    return [(axis, value)]


def _landmark(clause: Phrases, index: int) -> int | None:
    """The noun that a relation is taken from; None for the picture."""
    if clause[index].role != Role.PREPOSITION or clause[index].text == "outside":
        end = skip(clause, index + 1, {Role.DIRECTION, Role.POSITION, Role.FILLER})
        if at(clause, end).text in ("of", "part of", "section of", "area of"):
            index = end
        elif clause[index].role != Role.PREPOSITION:
            return None
    noun = noun_after(clause, index, MODIFIERS | {Role.ADDED})
    if noun is None or clause[noun].role == Role.POSITION or clause[noun].meaning in WHOLE_VIEW:
        return None
    return noun


def _is_origin(clause: Phrases, index: int) -> bool:
    verb = find(clause, {Role.MOVED, Role.AFTER})
    opener = clause[index]
    if opener.text not in ("from", "to", "toward", "towards"):
        opener = before(clause, index)
    if opener.text == "from":
        return True
    if opener.text in ("to", "toward", "towards") and verb is not None and index > verb:
        return False
    frame = frame_near(clause, index)
    if frame is not None and has(clause, {Role.BEFORE}):
        return frame == Role.BEFORE
    return verb is not None and index < verb


def check_place(place: Place, said: Sequence[Place], stated: Sequence[Sequence[Place]]) -> tuple[bool | None, int]:
    """Whether one of a claim's places is right, by the places of each reference; and which reference decides.

    It is wrong if no reference confirms it, and one gives its opposite, or each that gives a place gives another.
    """
    for reference, known in enumerate(stated):
        if any(_confirms(other, place) for other in known):
            return True, reference
    disagree = {}
    for reference, known in enumerate(stated):
        # In "left of the van and behind the gate", what the claim also says is no alternative to `place`.
        others = [other for other in known if not any(_confirms(other, own) or _confirms(own, other) for own in said)]
        if any(_is_opposite(other, place) for other in others):
            return False, reference
        if known:
            disagree[reference] = any(_is_another(other, place, said, known) for other in others)
    return (False, min(disagree)) if disagree and all(disagree.values()) else (None, 0)


def _same_landmark(first: Place, second: Place) -> bool:
    colors = {first.color, second.color} - {""}
    return first.landmark == second.landmark and (len(colors) < 2 or colors in things.CLOSE_COLORS)


def _confirms(known: Place, said: Place) -> bool:
    if known.stage != said.stage or not _same_landmark(known, said):
        return False
    if said.value == AT:
        return known.value != FAR
    if known.value == AT and known.landmark not in SURFACES:  # "added to the shelf"
        return said.value in LOCATED
    if said.value == NEAR and said.landmark:
        return known.axis in (ACROSS, DEPTH) or known.value in (NEAR, "outside")
    return known.value == said.value


def _is_opposite(known: Place, said: Place) -> bool:
    is_comparable = known.stage == said.stage and known.axis == said.axis and _same_landmark(known, said)
    return is_comparable and (known.axis != DISTANCE or FAR in (known.value, said.value))


def _is_another(known: Place, said: Place, all_said: Sequence[Place], all_known: Sequence[Place]) -> bool:
    if known.stage != said.stage:  # "moved to the gate", against "moved from the gate"
        is_reversed = said.stage == DESTINATION and all(place.stage == ORIGIN for place in all_known)
        return is_reversed and _confirms(known._replace(stage=DESTINATION), said)
    if known.landmark and said.landmark:
        if _same_landmark(known, said):
            return known.value != AT
        return said.stage == DESTINATION or not _may_both_hold(known, said)
    if known.landmark or said.landmark:
        return False
    # In the picture, "left" and "top" may both be true of a place, but the center borders on no corner.
    axes = [{place.axis for place in places if not place.landmark} for places in (all_said, all_known)]
    is_other_way = said.stage == DESTINATION and {said.axis, known.axis} == {ACROSS, HEIGHT}
    return is_other_way or ({CENTER} in axes and {ACROSS, HEIGHT} in axes)


def _may_both_hold(first: Place, second: Place) -> bool:
    """Of two landmarks. A thing in the yard may be behind the house, and a road runs past many things."""
    if any(place.landmark == "road" and place.value in (NEAR, AT) for place in (first, second)):
        return True
    return bool({first.value, second.value} & LOCATED) and (first.value != second.value or first.value == AT)
