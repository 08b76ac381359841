"""Reads one clause into claims: what happened to its subjects, and to the things that its verb brings in."""

from __future__ import annotations

from dataclasses import replace

from cortex.evaluation.judges.free_text import details, things
from cortex.evaluation.judges.free_text.claims import Claim, Detail, Event, Kinds, Strength
from cortex.evaluation.judges.free_text.clauses import COMINGS_AND_GOINGS, frame_near, subjects_of
from cortex.evaluation.judges.free_text.phrases import (
    ADJECTIVES,
    AMOUNTS,
    AUXILIARIES,
    CHANGES,
    DETERMINERS,
    EVENTS,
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
    noun_after,
    skip,
)
from cortex.evaluation.judges.free_text.places import places_in
from cortex.evaluation.judges.free_text.presence import by_count, by_presence
from cortex.evaluation.judges.free_text.vocabulary import ADD, DOWN, DROP, MOVE, OTHER, UP, Role, expand

KINDS = {Role.ADDED: (ADD,), Role.REMOVED: (DROP,), Role.MOVED: (MOVE,), Role.REBUILT: (OTHER, ADD)}
ANY_KIND = (OTHER, MOVE, ADD, DROP)
# Verbs whose object is what changed: "someone removed the chair", "the site has lost its trees".
_TRANSITIVE = """add{s|ed}, remove{s|d}, builds, built, constructed, erected, demolished, planted, cleared, laid, dug,
    installed, lost, loses, lacks, gain{s|ed}, painted, repainted, open{s|ed}, close{s|d}, changed, missing, replaced,
    put up, {cleared|stripped|emptied|devoid} of, cut down, took {away|out|down}, turned {on|off}"""
TRANSITIVE = set(map(" ".join, expand(_TRANSITIVE)))
POSTURES = {"sitting", "seated", "standing", "lying", "kneeling", "crouching", "leaning", "bending", "smiling"}
HEADINGS = {"facing", "faces", "looking", "pointing", "points"}
WIDENINGS = ("widen", "extend", "expan", "broaden", "lengthen", "exten")
COVERINGS = ("covered", "occupied", "filled", "dotted", "lined", "home", "flanked", "packed", "crowded", "full")
CLEARINGS = ("cleared", "bulldozed", "razed", "emptied", "leveled", "levelled")
SHIFTS = ("shift", "shifts", "shifted", "switched")
COMPARED_AMOUNTS = ("more", "fewer", "less", "extra", "another", "additional", "not as many")
GRADED = ("size", "light", "contrast", "saturation", "sharpness")


def claims_of(clause: Phrases) -> list[Claim]:
    clause = _without_history(clause)
    if not clause:
        return []
    claims = _of_development(clause) or _of_object(clause) or _of_replacement(clause) or _of_subjects(clause)
    if claims and clause[0].role == Role.WHERE:  # "where trees used to be" mostly says where
        claims = [claim._replace(strength=min(claim.strength, Strength.SEEN_BEFORE)) for claim in claims]
    return claims + _of_new_landmarks(clause, claims)


def _without_history(clause: Phrases) -> Phrases:
    """Without what a landmark once was: "cabins stand on land that was previously pasture"."""
    for index, phrase in enumerate(clause):
        if phrase.role not in (Role.RELATIVE, Role.WHERE) or index < 2:
            continue
        rest = clause[index + 1 :]
        is_past = at(rest, 0).role in (Role.WAS, Role.THERE_WAS) or any(word.text in TIME_ADVERBS for word in rest[:3])
        follows_verb = has(clause[:index], PREDICATES | {Role.AFTER, Role.VERB})
        noun = index - 2 if clause[index - 1].text == "," else index - 1
        about_landmark = phrase.text in ("what", "where") or _is_governed(clause, noun)
        about_landmark &= clause[noun].role not in (Role.REPLACES, Role.BECAME)
        if is_past and follows_verb and about_landmark and not has(rest, {Role.NOT, Role.AFTER, Role.REMOVED}):
            return clause[:index]
    return clause


def _is_governed(clause: Phrases, noun: int) -> bool:
    return before(clause, noun, MODIFIERS | {Role.ADDED, Role.REMOVED}).role in (Role.PREPOSITION, Role.BETWEEN)


def _claim(clause: Phrases, noun: int, event: Event) -> Claim:
    phrase, strength = clause[noun], event.strength
    thing = "person" if phrase.role == Role.NOBODY else phrase.meaning
    if event.aspect == "light" and thing in ("room", things.GROUND):
        thing = things.SCENE
    if thing in things.CONDITIONS:
        strength = min(strength, Strength.CONDITION)
    elif thing == things.GROUND and clause[event.phrase].role != Role.ADDED:
        strength = min(strength, Strength.VAGUE if event.kinds[0] != DROP else Strength.DESCRIBED)
    return Claim(
        thing,
        event.kinds,
        phrase.span,
        clause[event.phrase].span,
        strength,
        event.aspect,
        old=details.attributes_of(clause, noun) + event.old,
        new=event.new,
        places=places_in(clause, is_move=event.kinds[0] == MOVE),
        quantity=next((int(p.value) for p in details.modifiers_of(clause, noun) if p.role == Role.NUMBER), None),
    )


def _objects(clause: Phrases, verb: int) -> list[int]:
    """The things that follow a verb, as subjects of their own."""
    return [verb + 1 + index for index in subjects_of(clause[verb + 1 :])]


def _of_development(clause: Phrases) -> list[Claim]:
    """ "The site was developed with cabins": the verb or what follows it names the change, and not the subject."""
    subjects = subjects_of(clause)
    subject = clause[subjects[0]] if subjects else None
    verb = find(clause, {Role.DEVELOPED})
    if verb is None:
        cleared = next((k for k, phrase in enumerate(clause) if phrase.text in CLEARINGS), None)
        if cleared is None or subject is None or subject.meaning != things.GROUND or has(clause, {Role.BECAME}):
            return []
        claim = _claim(clause, subjects[0], Event((DROP,), cleared))
        return [claim._replace(thing="land cover", strength=Strength.IMPLIED)]
    thing, kind = clause[verb].meaning, clause[verb].value
    if subject is not None and subject.meaning not in things.LAND_COVER:  # "a kiosk was built in the development"
        is_acted_on = subject.role != Role.NOUN and subjects[0] < verb and has(clause, COMINGS_AND_GOINGS)
        if is_acted_on or has(clause[:verb], {Role.ADDED}):
            return []
    if subject is not None and subjects[0] < verb and things.same_thing(subject.meaning, thing):
        kinds = (OTHER, ADD) if thing == "paving" else (kind,)
        return [_claim(clause, index, Event(kinds, verb)) for index in subjects]
    claims = [_claim(clause, verb, Event((kind,), verb, Strength.IMPLIED))._replace(old=())]
    if subject is not None and subject.meaning == "vegetation" and kind == ADD:
        claims.append(_claim(clause, subjects[0], Event((DROP, OTHER), verb, Strength.SEEN_BEFORE)))
    lead = next((k for k in range(verb, len(clause)) if _leads_to_result(clause, k)), None)
    if lead is None:
        return claims
    if has(clause[lead + 1 :], COMINGS_AND_GOINGS):
        return claims + claims_of(clause[lead + 1 :])
    return claims + [_claim(clause, index, Event((ADD,), verb)) for index in _objects(clause, lead)]


def _leads_to_result(clause: Phrases, index: int) -> bool:
    phrase = clause[index]
    if phrase.text in ("to", "of", "for", "as"):
        return at(clause, index - 1).role == Role.DEVELOPED
    return phrase.role in (Role.WITH, Role.BECAME, Role.HAS) or phrase.text in ("into", "including", "such as")


def _of_object(clause: Phrases) -> list[Claim]:
    """ "The table now has a vase", "someone removed the chair": the object is what changed."""
    if clause[0].text == "give":  # "give the man a hat"
        receiver = find(clause, NOUNS | {Role.PRONOUN}) or 0
        return _of_subjects([clause[0], *clause[receiver + 1 :]])
    for verb, phrase in enumerate(clause):
        is_passive = at(clause, verb - 1).text in ("been", "was", "were", "is", "are")
        is_passive &= not phrase.text.endswith((" of", "missing"))
        acts = phrase.text in TRANSITIVE and not is_passive and has(clause[:verb], NOUNS | {Role.PRONOUN})
        acts &= at(clause, verb - 1).role not in (*DETERMINERS, Role.PREPOSITION, Role.AND, Role.MORE)
        acts &= phrase.text != "missing" or at(clause, verb + 1).role in DETERMINERS
        acts |= phrase.text == "moved" and at(clause, verb - 1).text in ("someone", "somebody")
        if not (acts or phrase.role == Role.HAS):
            continue
        noun = noun_after(clause, verb, MODIFIERS | {Role.NOT, Role.ONLY})
        earlier = [word for word in clause[:verb] if word.text not in ("no longer", "let", "make", "have")]
        is_relative = has(clause[max(verb - 2, 0) : verb], {Role.RELATIVE})
        if noun is None or clause[noun].role == Role.POSITION or has(earlier, CHANGES | AMOUNTS) or is_relative:
            continue
        if clause[noun].text in ("surface", "look", "shape") or clause[noun].meaning == things.GROUND:
            continue
        if any(word.role in NOUNS and word.meaning == clause[noun].meaning for word in clause[:verb]):
            continue  # "no people in the first picture, and the second has people"
        context = [word for word in clause[:verb] if word.role in (*FRAMES, Role.NOT, Role.REMOVED, Role.EXCEPT)]
        if has(context, {Role.AFTER}):  # "the area that was once forest now has houses"
            context = [word for word in context if word.role != Role.BEFORE]
        rest = context + clause[verb:]
        if clause[0].text in ("let", "make", "have") and verb:  # "let the man wear a hat"
            rest = [replace(phrase, role=Role.ADDED), *clause[verb + 1 :]]
        return _of_replacement(rest) or _of_subjects(rest)
    return []


def _of_replacement(clause: Phrases) -> list[Claim]:
    """One thing gives way to another."""
    sides = None if by_count(clause) else _sides_of_replacement(clause)
    if sides is None:
        return []
    verb, old, new = sides
    is_covered = clause[verb].text.startswith(COVERINGS)
    if is_covered and frame_near(clause, verb) == Role.BEFORE:  # "was previously occupied by buildings"
        return [_claim(clause, index, Event((DROP,), verb, Strength.SEEN_BEFORE)) for index in new]
    if old and new and clause[old[0]].meaning == clause[new[0]].meaning:
        was = {value[:2] for value in details.attributes_of(clause, old[0])}
        after = details.attributes_of(clause, new[0])
        changed = [value for value in after if value[:2] not in was and value.name in ("color", "material")]
        if changed:  # "the red cube was replaced by a blue cube"
            return [_claim(clause, old[0], Event((OTHER, DROP, ADD), verb, aspect=changed[0].name, new=after))]
    added = [_claim(clause, index, Event((ADD,), verb)) for index in new]
    event = find(clause[:verb], COMINGS_AND_GOINGS)
    if event is not None and clause[verb].role == Role.BECAME:  # "the trees were removed and replaced by a road"
        return [*(_claim(clause, index, Event(KINDS[clause[event].role], event)) for index in old), *added]
    builds = any(claim.thing not in things.LAND_COVER for claim in added)
    removed = []
    for index in old:
        is_cover = clause[index].meaning in things.LAND_COVER  # which anything that is built takes away
        if is_cover or not is_covered:
            strength = Strength.SEEN_BEFORE if is_cover and builds else Strength.STATED
            removed.append(_claim(clause, index, Event((DROP, OTHER), verb, strength)))
    is_state = is_covered and at(clause, verb - 1).text in ("is", "are") and not has(clause, FRAMES)
    if is_state and not any(claim.thing in things.BUILT for claim in added):  # "the street is lined with trees"
        return [claim._replace(strength=Strength.DESCRIBED) for claim in added]
    return removed + added if clause[verb].role != Role.REPLACES else added + removed


def _sides_of_replacement(clause: Phrases) -> tuple[int, list[int], list[int]] | None:
    """The verb, the old things and the new ones."""
    subjects = subjects_of(clause)
    for verb, phrase in enumerate(clause):
        earlier = [index for index in subjects if index < verb]
        if phrase.role in (Role.REPLACES, Role.CHANGED) and not has(clause[verb:], COMINGS_AND_GOINGS):
            # "Replace the cat with a dog", "changed from a stool to a bench"
            start = verb + 1 if at(clause, verb + 1).text == "from" else verb
            leads = ("with", "by", "for") if phrase.role == Role.REPLACES else ("to", "into")
            lead = next((k for k in range(start + 1, len(clause)) if clause[k].text in leads), None)
            is_instruction = not earlier or start > verb or phrase.text.endswith("from")
            if lead is not None and is_instruction and _objects(clause, lead) and not has(clause, {Role.ASPECT}):
                old = _objects(clause[:lead], start)
                if old and phrase.text not in ("difference", "differences", "make"):
                    return verb, old, _objects(clause, lead)
        if phrase.role == Role.REPLACES and earlier:
            old = _objects(clause, verb)
            if old:
                return verb, old, earlier
            if phrase.text == "replaced":  # "the sign was replaced"
                return verb, earlier, earlier
        is_now = phrase.text == "now" and at(clause, verb - 1).text in ("is", "are") and _names_new_thing(clause, verb)
        if phrase.role == Role.BECAME or (is_now and earlier):
            new = [index for index in _objects(clause, verb) if clause[index].text not in ("surface", "look")]
            if new:
                return verb, earlier, new
            is_gone = phrase.text.startswith(("replaced", "turn"))
            if is_gone and earlier and not details.values_said(clause, earlier[0])[1]:
                return verb, earlier, []
    return None


def _names_new_thing(clause: Phrases, index: int) -> bool:
    """As in "is now a car park"."""
    noun = noun_after(clause, index, MODIFIERS - AMOUNTS - {Role.THE, Role.NUMBER})
    return noun is not None and (clause[noun].role == Role.THING or at(clause, index + 1).role == Role.A)


def _of_subjects(clause: Phrases) -> list[Claim]:
    subjects = subjects_of(clause)
    if not subjects:
        return _of_the_picture(clause)
    first = subjects[0]
    if counted := by_count(clause):
        return [_claim(clause, first, counted)]
    event = _by_verb(clause, first)
    if (event is None or clause[event.phrase].role == Role.REBUILT) and (quality := _by_quality(clause, first)):
        return [_claim(clause, index, quality) for index in subjects]
    event = event or _by_amount(clause, first) or _by_any_change(clause) or by_presence(clause, first)
    if clause[0].role == Role.EXCEPT and (event is None or event.strength < Strength.STATED):
        has_verb = event is not None and has(clause, PREDICATES | FRAMES | {Role.A})
        event = event._replace(strength=Strength.STATED) if event and has_verb else Event(ANY_KIND, first)
    if event is None or (clause[first].role == Role.NOUN and event.phrase == first and event.kinds != ANY_KIND):
        return []  # also for a noun that we do not know, of which nothing is said
    return [_claim(clause, index, event) for index in subjects]


def _of_the_picture(clause: Phrases) -> list[Claim]:
    """A clause without a thing: "the photo is brighter", "increase the contrast", "the background turned white"."""
    free = [k for k, p in enumerate(clause) if p.role == Role.POSITION and not _is_governed_position(clause, k)]
    subject = free[0] if free else find(clause, {Role.ASPECT, Role.ALTERED, Role.COMPARATIVE, Role.CHANGED})
    if subject is None:
        return []
    name = clause[subject].meaning if free else things.SCENE
    event = _by_verb(clause, subject)
    is_object = event is not None and name in things.PICTURE_NOUNS - {"scene", "view", "shot", "image"}
    if is_object or name in ("background", "backdrop", "foreground"):
        thing = things.SYNONYM_OF.get(name, name)
    elif name in things.PICTURE_NOUNS:
        thing = things.SCENE
    else:
        return []
    event = event if is_object else _by_quality(clause, subject) or event or _by_any_change(clause)
    if event is None:
        return []
    claim = _claim(clause, subject, event)._replace(thing=thing)
    if thing == things.SCENE:
        strength = min(claim.strength, Strength.CONDITION) if claim.aspect else Strength.VAGUE
        return [claim._replace(strength=strength, places=())]
    return [claim._replace(places=claim.places if is_object else ())]


def _is_governed_position(clause: Phrases, noun: int) -> bool:
    opener = skip(clause, noun - 1, MODIFIERS, step=-1)
    return at(clause, opener).role == Role.PREPOSITION and at(clause, opener - 1).role != Role.ASPECT


def _of_new_landmarks(clause: Phrases, claims: list[Claim]) -> list[Claim]:
    """ "Cabins stand along a new lane" also tells of the lane."""
    claimed = {claim.thing_span for claim in claims}
    return [
        _claim(clause, index, Event((ADD,), index - 1, Strength.SEEN_BEFORE if claims else Strength.STATED))
        for index, phrase in enumerate(clause)
        if phrase.role == Role.THING and phrase.span not in claimed
        if before(clause, index, ADJECTIVES | {Role.ADDED}).text in ("new", "newly")
    ]


def _describes_landmark(clause: Phrases, index: int, subject: int) -> bool:
    """As in "on cleared land" and "along the newly built road"."""
    noun = noun_after(clause, index)
    opener = at(clause, index - 1)
    is_adjective = opener.role in (*DETERMINERS, Role.PREPOSITION, Role.MORE) or opener.text == "recently"
    return noun is not None and noun != subject and is_adjective and _is_governed(clause, noun)


def _by_verb(clause: Phrases, subject: int) -> Event | None:
    verbs = [k for k, p in enumerate(clause) if p.role in EVENTS and not _describes_landmark(clause, k, subject)]
    verbs = [k for k in verbs if not _is_idle(clause, k)]
    if not verbs:
        return None
    # "Gone" outranks a "moved" that only describes the thing.
    verb = next((k for k in reversed(verbs) if clause[k].role in (Role.ADDED, Role.REMOVED)), verbs[-1])
    role, text = clause[verb].role, clause[verb].text
    is_denied = before(clause, verb, {Role.IS, Role.FILLER}).role == Role.NOT
    if text.startswith(("appear", "show", "presence")):
        if any(clause[k].text == "no longer" for k in verbs):
            return Event((DROP,), verbs[0])
        in_first_picture = frame_near(clause, verb) == Role.BEFORE and not any(p.text in TIME_ADVERBS for p in clause)
        if is_denied or in_first_picture or has(clause[:subject], {Role.NOT}):  # it only says where the thing is seen
            return by_presence(clause, subject)
    if role == Role.REMOVED and _is_missing_at_first(clause, verb):
        return Event((ADD,), verb)
    if role == Role.ADDED and text.startswith("been") and any(clause[k].role == Role.MOVED for k in verbs):
        return Event((MOVE,), verb)  # "has been placed in a new spot"
    return Event(KINDS[role], verb)


def _is_idle(clause: Phrases, verb: int) -> bool:
    """A word that is no event here: "no longer red", "shifted from red to green"."""
    phrase, following = clause[verb], at(clause, verb + 1)
    if phrase.text == "no longer":
        return following.role == Role.VALUE or (following.text in POSTURES and verb + 2 == len(clause))
    is_value_next = following.text in ("from", "to") and at(clause, verb + 2).role == Role.VALUE
    return phrase.text in SHIFTS and (is_value_next or has(clause, {Role.ASPECT}))


def _is_missing_at_first(clause: Phrases, verb: int) -> bool:
    following = at(clause, skip(clause, verb + 1, {Role.IS, Role.FILLER}))
    is_state = clause[verb].text in ("missing", "absent")
    if following.role == Role.BEFORE:
        return is_state or following.text.startswith("in ")
    was_missing = at(clause, verb - 1).text in ("previously", "initially")
    opens_in_first = clause[0].role == Role.BEFORE and frame_near(clause, verb) == Role.BEFORE
    return is_state and (was_missing or opens_in_first)


def _by_amount(clause: Phrases, subject: int) -> Event | None:
    """ "More people", "the trees have decreased", but not "next to more cars"."""
    amounts = [k for k, phrase in enumerate(clause) if phrase.role in AMOUNTS]
    amounts = [k for k in amounts if k < subject or noun_after(clause, k, MODIFIERS | {Role.ADDED}) is None]
    if not amounts:
        return None
    amount = amounts[0]
    is_more = clause[amount].role == Role.MORE
    if frame_near(clause, amount) == Role.BEFORE and clause[amount].text in COMPARED_AMOUNTS:
        is_more = not is_more  # "more people in the first picture"
    return Event((ADD,) if is_more else (DROP,), amount)


def _by_any_change(clause: Phrases) -> Event | None:
    verb = find(clause, {Role.CHANGED, Role.BECAME})
    if verb is None or has(clause, {Role.NOT}):
        return None
    return Event((OTHER, MOVE), verb)


def _by_quality(clause: Phrases, subject: int) -> Event | None:
    """A change of color, size, light, pose or state."""
    old, new = details.values_said(clause, subject)
    verb = find(clause, {Role.ALTERED})
    noun = next((k for k, phrase in enumerate(clause) if phrase.role == Role.ASPECT and phrase.meaning), None)
    change = find(clause, {Role.CHANGED, Role.BECAME, Role.REPLACES, Role.MOVED, *AMOUNTS})

    if verb is not None:
        aspect = clause[verb].meaning
        if clause[verb].value:
            new += (details.detail(clause[verb]),)
        is_state = at(clause, verb - 1).text in ("is", "are") or clause[verb].text in ("grow", "grows")
        is_state &= not has(clause, FRAMES)  # "her arm is raised", "trees grow by the river"
        strength = Strength.DESCRIBED if is_state else Strength.STATED
        kinds = _kinds_of(aspect, clause[subject].meaning, clause[verb].text)
        return Event(kinds, verb, strength, aspect, old, new)
    rebuilt = find(clause, {Role.REBUILT})
    if rebuilt is not None:
        if not clause[rebuilt].text.startswith(WIDENINGS):
            return None
        kinds = _kinds_of("size", clause[subject].meaning, clause[rebuilt].text)
        return Event(kinds, rebuilt, aspect="size", new=(Detail("size", UP, clause[rebuilt].span),))
    if new or old:
        return _by_values(clause, old, new, change, noun)
    if noun is not None and (change is not None or clause[0].role == Role.EXCEPT):
        aspect = clause[noun].meaning
        if change is not None and clause[change].role in AMOUNTS and aspect in GRADED:
            value = UP if clause[change].role == Role.MORE else DOWN
            new = (Detail(aspect, value, clause[change].span),)
        elif change is not None and clause[change].role in AMOUNTS and change < subject:
            return None  # "a new silver color car"
        return Event(_kinds_of(aspect), noun if change is None else change, aspect=aspect, new=new)
    return _by_posture(clause, subject)


def _by_values(
    clause: Phrases, old: tuple[Detail, ...], new: tuple[Detail, ...], change: int | None, noun: int | None
) -> Event | None:
    """ "The door is now open", "the van turned dark blue"."""
    said = [k for k, phrase in enumerate(clause) if any(phrase.span == value.span for value in (*old, *new))]
    was = {value[:2] for value in old}
    candidates = [value.name for value in new if value[:2] not in was] or [value.name for value in (*new, *old)]
    aspect = next((name for name in ("color", "material") if name in candidates), candidates[0])
    if noun is not None and clause[noun].meaning in candidates:
        aspect = clause[noun].meaning
    if change is not None and clause[change].text in ("new", "another", "more"):
        return None  # "the new car is red"
    is_comparative = any(clause[k].role == Role.COMPARATIVE for k in said)
    denial = at(clause, said[0] - 1)
    if denial.text == "no longer" or denial.role == Role.NOT:
        return Event(_kinds_of(aspect), said[0] - 1, Strength.STATED, aspect, old + new[:1], new[1:])
    is_dated = any(p.text == "now" for p in clause) or (has(clause, {Role.BEFORE}) and has(clause, {Role.AFTER}))
    if change is not None or is_comparative or is_dated or (old and new):
        strength = Strength.STATED
    elif has(clause, FRAMES):
        strength = Strength.SEEN_AFTER if new else Strength.SEEN_BEFORE
    elif has(clause[: said[0]], AUXILIARIES):
        return Event((OTHER, ADD, MOVE), said[0], Strength.DESCRIBED, aspect, old, new)
    else:
        return None
    return Event(_kinds_of(aspect), said[0] if change is None else change, strength, aspect, old, new)


def _by_posture(clause: Phrases, subject: int) -> Event | None:
    """ "The man is now sitting", "the dog faces left now"."""
    if not has(clause, FRAMES | {Role.REPLACES}) or not has(details.modifiers_of(clause, subject), {Role.THE}):
        return None
    for index in range(subject + 1, len(clause)):
        following = at(clause, index + 1)
        is_place = following.role == Role.PREPOSITION and following.text not in ("up", "down")
        is_pose = clause[index].text in HEADINGS or (clause[index].text in POSTURES and not is_place)
        is_verb = has(clause[subject:index], AUXILIARIES | FRAMES) and not has(clause, {Role.NOT})
        if is_pose and is_verb:
            return Event((OTHER, MOVE), index, aspect="pose")
    return None


def _kinds_of(aspect: str, thing: str = "", verb: str = "") -> Kinds:
    if aspect == "pose":
        return (OTHER, MOVE)
    # Seen from above, a road that is extended and trees that grow are also new.
    spreads = verb.startswith(WIDENINGS) and thing in (*things.BUILT, *things.LAND_COVER)
    if spreads or (verb in ("grow", "grows", "grown", "grew") and thing == "vegetation"):
        return (OTHER, ADD)
    return (OTHER,)
