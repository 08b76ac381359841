"""Changes that no verb states: they follow from which picture a thing is said to be in, or from two counts."""

from __future__ import annotations

from cortex.evaluation.judges.free_text.claims import Event, Strength
from cortex.evaluation.judges.free_text.clauses import COMINGS_AND_GOINGS, JOINTS, frame_near
from cortex.evaluation.judges.free_text.details import modifiers_of
from cortex.evaluation.judges.free_text.phrases import AMOUNTS, FRAMES, NOUNS, Phrases, at, find, has
from cortex.evaluation.judges.free_text.vocabulary import ADD, DROP, MOVE, OTHER, Role

COUNTED_WITHIN = 3  # phrases from a number to its noun


def by_count(clause: Phrases) -> Event | None:
    """ "Six people in the first picture, and two in the second", "two people instead of six", "from six to two"."""
    numbers = [index for index, phrase in enumerate(clause) if phrase.role == Role.NUMBER]
    if len(numbers) != 2 or has(clause, COMINGS_AND_GOINGS | {Role.NOT}):
        return None
    first, second = numbers
    difference = int(clause[second].value) - int(clause[first].value)
    counted = [*clause[first : first + COUNTED_WITHIN], *clause[second : second + COUNTED_WITHIN]]
    if not difference or len({phrase.meaning for phrase in counted if phrase.role in (Role.THING, Role.NOUN)}) > 1:
        return None
    if at(clause, first - 1).text.endswith("from") and at(clause, second - 1).text == "to":
        return Event((ADD,) if difference > 0 else (DROP,), second)
    between = clause[first:second]
    frames = frame_near(clause, first), frame_near(clause, second)
    if has(clause, AMOUNTS) or not has(between, JOINTS | {Role.REPLACES}):
        return None
    if has(between, {Role.AND}) and not has(between, {Role.BUT}) and frames == (None, None):
        return None
    first_is_before = frames[0] == Role.BEFORE or (frames[0] is None and frames[1] == Role.AFTER)
    first_is_before |= frames[0] is None and has(clause[:first], {Role.THERE_WAS})
    return Event((ADD,) if (difference > 0) == first_is_before else (DROP,), second)


def by_presence(clause: Phrases, subject: int) -> Event | None:
    """None where the clause says nothing of the subject."""
    denial = find(clause, {Role.NOT, Role.NOBODY})
    if denial is not None:
        return _by_absence(clause, subject, denial)
    remains = find(clause, {Role.BOTH})
    if remains is not None and has(clause[:subject], {Role.ONLY}):  # "only one tree remains"
        return Event((DROP,), remains)
    modifiers = modifiers_of(clause, subject)
    is_few = has(clause[:subject], {Role.ONLY}) and has(modifiers, {Role.NUMBER})
    if is_few and has(clause, {Role.BEFORE}) and not has(clause, {Role.AFTER}):  # "only two people before"
        return Event((ADD,), subject, Strength.SEEN_BEFORE)
    frames = {phrase.role for phrase in clause if phrase.role in FRAMES}
    frame = find(clause, FRAMES)
    is_definite = has(modifiers, {Role.THE})
    if frame is not None and len(frames) == 2:
        return Event((MOVE, OTHER), frame)
    is_exclusive = frame is not None and has(clause, {Role.ONLY}) and not has(clause[:subject], {Role.ONLY})
    if frames == {Role.BEFORE} or has(clause, {Role.THERE_WAS}):
        said_by = find(clause, {Role.BEFORE, Role.THERE_WAS})
        return Event((DROP,), said_by or 0, Strength.STATED if is_exclusive else Strength.SEEN_BEFORE)
    if len(clause) == 1:
        return None

    is_now = any(phrase.text == "now" for phrase in clause)
    is_counted = has(modifiers, {Role.NUMBER}) and has(clause, {Role.THERE_IS})  # may be all of them
    has_happened = any(_is_perfect(clause, index) for index in range(subject, len(clause)))
    if has_happened or (not is_counted and (is_exclusive or (is_now and not is_definite))):
        strength = Strength.STATED
    else:
        strength = Strength.SEEN_AFTER if frames else Strength.DESCRIBED
    verb = find(clause, {Role.THERE_IS, Role.IS, Role.VERB, Role.HAS})
    said_by = next(index for index in (frame, verb, subject) if index is not None)
    if is_definite and not is_exclusive:
        is_placed = bool(frames) or has(clause[subject:], {Role.IS, Role.VERB})
        is_seen = any(phrase.text in ("visible", "present", "seen") for phrase in clause[subject:])
        return Event((MOVE, ADD) if is_placed and not is_seen else (ADD, MOVE), said_by, strength)
    may_have_moved = has(clause[subject:], {Role.VERB}) and not frames and not has(clause, {Role.THERE_IS})
    return Event((ADD, MOVE) if may_have_moved else (ADD,), said_by, strength)


def _is_perfect(clause: Phrases, index: int) -> bool:
    """As in "has docked" and "has been moored"."""
    verb = at(clause, index + 2 if at(clause, index + 1).text == "been" else index + 1)
    return clause[index].text in ("has", "have") and verb.role == Role.VERB and verb.text.endswith("ed")


def _by_absence(clause: Phrases, subject: int, denial: int) -> Event:
    """From the picture that the thing is said not to be in."""
    frames = [phrase.role for phrase in clause if phrase.role in FRAMES]
    part_end = find(clause, JOINTS | {Role.RELATIVE}, denial)
    # In "the man in the first picture is not there", the picture describes the man, and is not the denied one.
    describes_subject = (
        has(clause[subject:denial], FRAMES)
        and not has(clause[denial:part_end], FRAMES)
        and not has(clause[:denial], JOINTS)
    )
    frame = None if describes_subject else frame_near(clause, denial)
    if frame is None and frames:
        frame = Role.BEFORE if frames[0] == Role.AFTER else Role.AFTER
    if frame is not None:
        return Event((ADD,) if frame == Role.BEFORE else (DROP,), denial)

    verb = find(clause[:denial], {Role.IS})
    affirmed = [] if verb is None else clause[verb:denial]
    is_placed = has(affirmed, JOINTS) and has(affirmed, NOUNS | {Role.DIRECTION})
    if is_placed and has(modifiers_of(clause, subject), {Role.THE}):
        return Event((MOVE,), denial)  # "the man is by the car, and not in the middle"
    strength = Strength.DESCRIBED if denial <= subject else Strength.STATED  # "there are no cars"
    return Event((ADD,) if _is_past(clause[: denial + 1]) else (DROP,), denial, strength)


def _is_past(start: Phrases) -> bool:
    """As in "who was not there" and "there were no cars"."""
    for index in range(len(start) - 1, -1, -1):
        phrase = start[index]
        if phrase.role == Role.THERE_WAS:
            return True
        if phrase.role == Role.WAS or phrase.text.startswith(("wasn", "weren")):
            return has(start[:index], {Role.RELATIVE})
        if phrase.role in (Role.IS, Role.THERE_IS):
            return False
    return False
