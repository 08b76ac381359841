"""Cuts a sentence into clauses, and finds what each is about. A thing that only says where is no subject."""

from __future__ import annotations

from cortex.evaluation.judges.free_text import things
from cortex.evaluation.judges.free_text.phrases import (
    AMOUNTS,
    AUXILIARIES,
    CHANGES,
    EVENTS,
    EXISTENTIALS,
    FRAMES,
    MODIFIERS,
    NOUNS,
    PREDICATES,
    TIME_ADVERBS,
    Phrases,
    at,
    before,
    find,
    has,
    skip,
)
from cortex.evaluation.judges.free_text.vocabulary import Role

JOINTS = frozenset({Role.AND, Role.BUT, Role.WHERE, Role.EXCEPT})
# After these a preposition leads to the subject: "the position of the car", "a change in the people".
ABOUT_THE_NEXT_NOUN = frozenset({Role.MOVED, Role.CHANGED, Role.REMOVED, Role.ASPECT, Role.REBUILT, *AMOUNTS})
ARTICLES = frozenset({Role.THE, Role.A, Role.NUMBER})
COMINGS_AND_GOINGS = EVENTS - {Role.REBUILT}


def clauses_of(phrases: Phrases) -> list[Phrases]:
    """Cut at "and" and "but" where both sides can stand alone. A part without a subject goes on about the last one."""
    phrases, history = _split_off_history(phrases)
    parts = _parts(phrases)
    clauses = parts[:1]
    for index in range(1, len(parts)):
        if _stands_alone(parts[index], clauses[-1], parts[index + 1 :]):
            clauses.append(parts[index])
        else:
            clauses[-1] = clauses[-1] + parts[index]
    return [history, *clauses] if history else clauses


def _split_off_history(phrases: Phrases) -> tuple[Phrases, Phrases]:
    """ "The land where a house used to be is now bare" tells of the land, and of the house."""
    land = find(phrases, NOUNS)
    if land is None or phrases[land].meaning != things.GROUND or has(phrases[:land], PREDICATES):
        return phrases, []
    opener = at(phrases, land + 1)
    past = next((k for k in range(land, len(phrases)) if phrases[k].text in TIME_ADVERBS), None)
    if past is None or not (opener.role in (Role.WHERE, Role.RELATIVE) or past == land + 1):
        return phrases, []
    for end, verb in enumerate(phrases[past + 1 :], past + 1):
        if verb.text in ("is", "are", "has", "have", "now") or (verb.role == Role.HAS and end > past + 1):
            return phrases[: land + 1] + phrases[end:], phrases[land + 1 : end]
    return phrases, []


def _parts(phrases: Phrases) -> list[Phrases]:
    parts: list[Phrases] = []
    in_comment = False
    for index, phrase in enumerate(phrases):
        if phrase.role == Role.COMMENT and has(phrases[:index], PREDICATES):
            in_comment = True
        elif phrase.role in (Role.BUT, Role.EXCEPT) or (phrase.role == Role.AND and at(phrases, index - 1).text == ","):
            in_comment = False
        if in_comment:
            continue
        is_joint = phrase.role in JOINTS and not (parts and len(parts[-1]) == 1 and parts[-1][0].role == Role.AND)
        if not parts or is_joint or _starts_new_statement(phrases, index, parts[-1]):
            parts.append([])
        parts[-1].append(phrase)
    return parts


def _starts_new_statement(phrases: Phrases, index: int, part: Phrases) -> bool:
    """Without a joint: "the car is gone there is a man", "trees were cut down to build houses"."""
    phrase = phrases[index]
    is_purpose = phrase.text in ("build", "add") and at(phrases, index - 1).text == "to"
    is_appended = phrase.role == Role.WITH and has(part, COMINGS_AND_GOINGS) and _event_follows(phrases, index)
    return (phrase.role in EXISTENTIALS or is_purpose or is_appended) and is_whole(part) and bool(subjects_of(part))


def _event_follows(phrases: Phrases, index: int) -> bool:
    """As in "with several trees removed"."""
    noun = skip(phrases, index + 1, MODIFIERS)
    verb = skip(phrases, noun + 1, AUXILIARIES)
    return at(phrases, noun).role in NOUNS and at(phrases, verb).role in (Role.ADDED, Role.REMOVED)


def _stands_alone(part: Phrases, last: Phrases, later: list[Phrases]) -> bool:
    if part[0].role == Role.EXCEPT or (at(part, 1).role == Role.PRONOUN and part[1].text in ("some", "others")):
        return True
    own, earlier = _things_of(part), _things_of(last)
    if not own and not _is_about_the_picture(part):
        return False
    is_framed, last_is_framed = has(part, FRAMES), has(last, FRAMES)
    if own and own <= earlier and is_framed and last_is_framed and not has(last + part, COMINGS_AND_GOINGS):
        return False  # "a man in the first picture, but no man in the second" is one claim
    if not (is_whole(last) or (last_is_framed and earlier)):
        return False
    if is_whole(part) or is_framed:
        return has(part, PREDICATES) or not _ends_in_open_list(last, Role.DEVELOPED)
    return any(map(is_whole, later)) and not _ends_in_open_list(last) and not has(later[0][:2], {Role.RELATIVE})


def _is_about_the_picture(part: Phrases) -> bool:
    """As in "and the lighting is darker"."""
    subject = skip(part, 0, JOINTS | MODIFIERS - AMOUNTS)
    is_subject = at(part, subject).role in (Role.ASPECT, Role.POSITION) and at(part, subject - 1).text != "its"
    is_subject &= at(part, subject).text not in ("one", "ones", "color")
    return is_subject and has(part, CHANGES | {Role.COMPARATIVE})


def _ends_in_open_list(clause: Phrases, *also: Role) -> bool:
    """Whether things after "and" still belong to its verb: "there is a road and ...", "replaced by a road and ..."."""
    for phrase in reversed(clause):
        if phrase.role in COMINGS_AND_GOINGS or phrase.role == Role.IS:
            return False
        if phrase.role in (*EXISTENTIALS, Role.BECAME, Role.REPLACES, Role.BETWEEN, Role.HAS, *also):
            return True
    return False


def _things_of(clause: Phrases) -> set[str]:
    return {clause[index].meaning for index in subjects_of(clause)}


def is_whole(clause: Phrases) -> bool:
    """Whether it says something of its subject."""
    if has(clause, PREDICATES | AMOUNTS | {Role.NOBODY}) or (clause and clause[0].role == Role.EXCEPT):
        return True
    denial = find(clause, {Role.NOT})
    if denial is not None and has(clause[denial:], {Role.THING}):
        return True
    return any(p.role == Role.THING and at(clause, k + 1).role == Role.VERB for k, p in enumerate(clause))


def subjects_of(clause: Phrases) -> list[int]:
    """The first noun that no preposition governs, and the nouns that are joined to it."""
    found: list[int] = []
    is_free = True  # no preposition governs the next noun
    in_between = False  # "between the car and the van"
    for index, phrase in enumerate(clause):
        role = phrase.role
        if role in NOUNS or role == Role.NOBODY:
            if is_free and role != Role.POSITION and (role != Role.NOUN or _may_be_subject(clause, index, found)):
                found.append(index)
            ends_landmark = at(clause, index + 1).role not in (Role.PREPOSITION, Role.VERB) and index + 1 < len(clause)
            is_free = not found and (is_free or ends_landmark)
        elif role in (Role.PREPOSITION, Role.BETWEEN):
            is_free = not found and _leads_to_subject(clause, index)
            in_between = role == Role.BETWEEN
        elif role == Role.WITH:
            is_free = clause[found[-1]].meaning in things.BUILT if found else at(clause, index - 1).role not in NOUNS
        elif role in JOINTS or role == Role.OR:
            is_free = not found or not (in_between or _is_after_landmark(clause[:index]))
            in_between = False
        elif role in EXISTENTIALS or role in AUXILIARIES or role in FRAMES or role == Role.HAS:
            is_free = is_free or not found
        elif role in (Role.BECAME, Role.REPLACES):
            is_instruction = index <= 1 and any(word.text in ("with", "by", "for", ",") for word in clause[index:])
            if found or not is_instruction:  # "replace the cat with a dog"
                break
        elif role == Role.PRONOUN and not found and is_free and not has(clause[:index], CHANGES):
            break
    known = [index for index in found if clause[index].role != Role.NOUN]
    if not known:
        return found
    # An unknown noun beside known things is often a detail, as in "houses and landscaping", or no noun at all.
    return known + [k for k in found if k not in known and before(clause, k, MODIFIERS - ARTICLES).role in ARTICLES]


def _may_be_subject(clause: Phrases, index: int, found: list[int]) -> bool:
    """An unknown noun joins a list only directly: not "a helmet" in "the man in a vest and a helmet"."""
    if not found:
        return True
    since_last = clause[found[-1] + 1 : index]
    return has(since_last, {Role.AND, Role.OR}) and all(p.role in MODIFIERS | {Role.AND, Role.OR} for p in since_last)


def _leads_to_subject(clause: Phrases, index: int) -> bool:
    previous = at(clause, index - 1)
    if previous.role == Role.ASPECT:
        return clause[index].text in ("of", "on")
    return previous.role in ABOUT_THE_NEXT_NOUN and (previous.role != Role.REMOVED or clause[index].text == "of")


def _is_after_landmark(start: Phrases) -> bool:
    """After "a house appears by the road", "and the river" is one more landmark."""
    verb = find(start, PREDICATES)
    if verb is None:
        return False
    opener = next((p.role for p in reversed(start[verb:]) if p.role in (Role.PREPOSITION, Role.WITH)), None)
    last_verb = next((p.role for p in reversed(start) if p.role in EXISTENTIALS or p.role in COMINGS_AND_GOINGS), None)
    return opener == Role.PREPOSITION and last_verb not in EXISTENTIALS


def frame_near(clause: Phrases, index: int) -> Role | None:
    """Which picture is spoken of around a phrase: the next that is named in the same part, or else the last."""
    cuts = JOINTS | {Role.RELATIVE}
    start = next((k + 1 for k in range(index - 1, -1, -1) if clause[k].role in cuts), 0)
    end = find(clause, cuts, index + 1)
    if at(clause, start).role in FRAMES and at(clause, start + 1).role in AUXILIARIES | EXISTENTIALS | {Role.HAS}:
        return clause[start].role  # "the first picture shows ..."
    opening = [at(clause, start - 2)] if at(clause, start - 1).text == "," else []  # "in the first picture, ..."
    nearest_first = [*clause[index:end], *reversed(clause[start:index]), *opening]
    return next((phrase.role for phrase in nearest_first if phrase.role in FRAMES), None)
