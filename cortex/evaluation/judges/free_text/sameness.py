"""Takes out the parts of a sentence that deny a change, or that describe both pictures."""

from __future__ import annotations

from enum import IntEnum

from cortex.evaluation.judges.free_text import things
from cortex.evaluation.judges.free_text.phrases import (
    ADJECTIVES,
    AMOUNTS,
    AUXILIARIES,
    CHANGES,
    DETERMINERS,
    FRAMES,
    NOUNS,
    PREDICATES,
    Phrase,
    Phrases,
    at,
    find,
    has,
    noun_after,
)
from cortex.evaluation.judges.free_text.vocabulary import Role

JOINTS = (Role.AND, Role.BUT, Role.EXCEPT)
# "The same street" says that nothing changed only with these nouns; "from the same height" only describes.
WHOLE_SCENE = {*things.PICTURE_NOUNS, "layout", "arrangement", "state", "content", "configuration", things.ANYTHING}
# "Does not appear" and "is no longer" are about presence, and so report a change.
PRESENCE_WORDS = {"appear", "appears", "appearing", "show up", "anymore", "any more", "no longer", "presence of"}
WITHIN_DENIAL = NOUNS | ADJECTIVES | DETERMINERS | AUXILIARIES | {Role.VERB, Role.ASPECT, Role.OR, Role.THERE_IS}
ONLY_PRESENCE = NOUNS | FRAMES | {Role.AND, Role.THE, Role.IS, Role.FILLER, Role.RELATIVE, Role.QUANTITY}


class Sameness(IntEnum):
    """What a text says has stayed. A later member says more."""

    NOTHING = 0
    DESCRIPTION = 1  # "both images show a canal"
    SOME_THINGS = 2  # "the canal is unchanged"
    THE_REST = 3  # "everything else is the same", which implies a change
    EVERYTHING = 4


def without_sameness(phrases: Phrases) -> tuple[Phrases, set[Sameness]]:
    """What is left of a sentence, and what the parts that were taken out say."""
    kept: list[Phrases] = []
    found: set[Sameness] = set()
    continues = False  # the part before was taken out, and a list in it may go on
    for part in _parts(phrases):
        if continues and part[0].role == Role.AND and not _says_something(part):
            continue
        start, sameness = _sameness_in(part)
        continues = sameness != Sameness.NOTHING
        if not continues:
            kept.append(part)
            continue
        if start:
            kept.append(part[:start])
        elif kept and [phrase.role for phrase in kept[-1]] == [Role.REST]:  # "otherwise, no changes"
            sameness = Sameness.THE_REST
        elif _subjects_began_earlier(part, kept):  # "the car and everything else" leaves no rest
            sameness = Sameness.EVERYTHING if sameness == Sameness.THE_REST else min(sameness, Sameness.SOME_THINGS)
        found.add(sameness)
    return [phrase for part in kept for phrase in part], found


def _parts(phrases: Phrases) -> list[Phrases]:
    """Cut before each joint. A denied list stays whole: "no sheds, lanes or trees were added"."""
    parts: list[Phrases] = []
    list_end = -1
    for index, phrase in enumerate(phrases):
        if phrase.role == Role.NOT or phrase.text in ("no other", "nothing else"):
            list_end = max(list_end, _end_of_denied_list(phrases, index))
        if not parts or (phrase.role in JOINTS and index > list_end):
            parts.append([])
        parts[-1].append(phrase)
    return parts


def _end_of_denied_list(phrases: Phrases, start: int) -> int:
    for index in range(start, len(phrases)):
        phrase = phrases[index]
        if phrase.role == Role.OR:
            return index
        if phrase.role in (Role.BUT, Role.EXCEPT, *FRAMES) or (phrase.role == Role.AND and phrase.text == "and"):
            break
    return -1


def _says_something(part: Phrases) -> bool:
    if all(phrase.role == Role.AND or phrase.text.startswith(("position", "location")) for phrase in part):
        return False
    return has(part, PREDICATES | AMOUNTS | FRAMES | {Role.SAME, Role.REST, Role.NOT})


def _subjects_began_earlier(part: Phrases, kept: list[Phrases]) -> bool:
    """Takes "the cabins, the lanes" off `kept` when `part` is "and the trees are unchanged"."""
    began = False
    while part[0].role == Role.AND and kept and not _says_something(kept[-1]) and kept[-1][0].role != Role.EXCEPT:
        part = kept.pop()
        began |= has(part, {Role.THING, Role.NOUN})
    return began


def _sameness_in(part: Phrases) -> tuple[int, Sameness]:
    """From which phrase on the part says that something stayed, and what."""
    for index, phrase in enumerate(part):
        if _is_denial(part, index) or _is_same(part, index):
            if has(part[:index], CHANGES - {Role.CHANGED}) and not _is_denied_afterwards(part, index):
                # "A car appeared with no other changes", or "houses were built where the road is unchanged".
                return _start_of_remark(part, index), _extent(part[index:])
            return 0, _extent(part)
        if phrase.role == Role.SAME and phrase.text != "as before" and at(part, index - 1).role == Role.NOT:
            phrase.role, part[index - 1].role = Role.CHANGED, Role.FILLER
    reports = has(part, CHANGES | AMOUNTS | {Role.COMPARATIVE, Role.NOT, Role.ONLY})
    is_in_both = has(part, {Role.BEFORE}) and has(part, {Role.AFTER})
    if is_in_both and all(phrase.role in ONLY_PRESENCE for phrase in part) and has(part, {Role.IS}):
        return 0, Sameness.SOME_THINGS  # "every road of the first picture is present in the second"
    if not reports and has(part, {Role.BOTH, Role.SAME}) and not has(part, FRAMES):
        stays = any(phrase.text.startswith(("remain", "stay")) for phrase in part)
        return 0, min(_extent(part), Sameness.THE_REST) if stays and has(part, {Role.REST}) else Sameness.DESCRIPTION
    if has(part, {Role.NOT}) and any("either" in phrase.text.split() for phrase in part):
        return 0, Sameness.DESCRIPTION
    return 0, Sameness.NOTHING


def _is_denied_afterwards(part: Phrases, index: int) -> bool:
    """As in "the positions are the same" and "new buildings: none"."""
    before = [phrase for phrase in part[:index] if phrase.role in CHANGES]
    return all(phrase.text.startswith(("position", "location", "difference")) for phrase in before)


def _start_of_remark(part: Phrases, index: int) -> int:
    openers = [k for k in range(1, index) if part[k].role in (Role.WITH, Role.COMMENT, Role.WHERE, Role.RELATIVE)]
    return openers[-1] if openers and not has(part[openers[-1] : index], CHANGES) else index


def _is_same(part: Phrases, index: int) -> bool:
    phrase = part[index]
    if phrase.role != Role.SAME or has(part[max(index - 2, 0) : index], {Role.NOT}):
        return False
    if at(part, index - 1).text == "no longer":
        return False
    if phrase.text.endswith((" its", " their")):  # "keep their color"
        return True
    described = noun_after(part, index)
    if described is None and at(part, index + 1).role != Role.ASPECT:
        # "A car is in the same spot as the man was" is about a new car.
        return not (phrase.text.endswith(("spot", "place", "location")) and at(part, index + 1).text in ("as", "where"))
    if has(part, CHANGES | AMOUNTS):  # "an identical car has appeared"
        return False
    return described is not None and (part[described].meaning in WHOLE_SCENE or phrase.text != "the same")


def _is_denial(part: Phrases, index: int) -> bool:
    """Whether a "no" or "not" here denies a change, as in "no cabins were added" and "I see no differences"."""
    phrase = part[index]
    if phrase.role not in (Role.NOT, Role.NOBODY) and not phrase.text.startswith(("no other", "no further", "nothing")):
        return False
    content = [word for word in part if word.role not in (Role.AND, Role.FILLER)]
    if phrase.text in ("none", "nothing") and not has(content, NOUNS | FRAMES | {Role.PREPOSITION}):
        return content[-1] is phrase or has(part, CHANGES | AMOUNTS)  # "None.", or "there are none"
    is_event_denied = phrase.text in ("no", "nothing", "neither", "none of", "no other")
    for word in part[index + 1 :]:
        if word.role in CHANGES or word.role == Role.MORE or word.text == "construction":
            return word.role != Role.REPLACES and (
                word.text not in PRESENCE_WORDS or _is_new(word, is_event_denied, part)
            )
        if word.role not in WITHIN_DENIAL and word.text not in (",", "of", "to", "in", "that"):
            return False
        if word.text in ("there", "present", "visible", "seen") and at(part, index + 1) is word and phrase.text != "no":
            return False  # "is not there"
    return False


def _is_new(word: Phrase, is_event_denied: bool, part: Phrases) -> bool:
    """ "No houses appear" denies a change, and "no car appears in the second picture" reports one."""
    return is_event_denied and word.role == Role.ADDED and not has(part, FRAMES)


def _extent(part: Phrases) -> Sameness:
    if has(part, {Role.REST}):
        return Sameness.THE_REST
    subject = find(part, {Role.THING, Role.NOUN, Role.ASPECT, Role.PRONOUN})
    if subject is None or part[subject].meaning in (*WHOLE_SCENE, things.GROUND) or part[subject].role == Role.PRONOUN:
        return Sameness.EVERYTHING
    is_general = at(part, subject - 1).text not in ("the", "this") or has(part[:subject], {Role.CHANGED})
    is_general &= has(part[:subject], {Role.NOT}) and part[subject].meaning not in things.CONDITIONS
    return Sameness.EVERYTHING if is_general else Sameness.SOME_THINGS
