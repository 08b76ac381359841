"""Reads a sentence into claims: a thing, and what happened to it. A thing that only says where is left out."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from cortex.analysis.free_text.words import BUILT, Phrase, phrases_of
from cortex.analysis.judging import Span, words_of

MAX_WORDS = 120
ADD, DROP, MOVE, OTHER = "add", "drop", "move", "other"
Kinds = tuple[str, ...]  # the likeliest first; the others would not contradict it
EVENTS: dict[str, Kinds] = {"d": (DROP,), "a": (ADD,), "m": (MOVE,), "w": (OTHER, ADD), "R": (DROP, OTHER), "r": (ADD,)}
PREDICATES = "damwoRrEFvu"
_QUALIFIER = r"(?:\w+ ){0,3}?"
_NO_CHANGE = re.compile(
    rf"\b(?:(?:no|not|t|without) {_QUALIFIER}(?:changes?|diff\w*)\b(?! (?:in|to) the (?!two|pic|ima|pho|sce))"
    rf"|nothing {_QUALIFIER}(?:chang|diff|happen|new|mov)|identical|unchanged|^same$|^none$|^nothing$|no noticeable"
    rf"|(?:(?:image|picture|photo|pic|scene)s?|everything|both|they|it|all|area) {_QUALIFIER}(?:same|alike|not chang))"
)


class Claim(NamedTuple):
    thing: str
    kinds: Kinds
    thing_span: Span
    change_span: Span


class Reading(NamedTuple):
    claims: tuple[Claim, ...] = ()
    unchanged: bool = False  # it says that nothing changed
    mentioned: frozenset[str] = frozenset()  # every thing that it names, landmarks too

    @property
    def understood(self) -> bool:
        return bool(self.claims) or self.unchanged


@dataclass
class _Clause:
    phrases: list[Phrase] = field(default_factory=list)

    @property
    def roles(self) -> str:
        return "".join(phrase.role for phrase in self.phrases)

    @property
    def is_whole(self) -> bool:
        return bool(re.search(f"[{PREDICATES}+0-]|Tg|N.*T", self.roles))


@lru_cache(maxsize=100_000)
def read(text: str) -> Reading:
    words = [word[0].lower() for word in words_of(text[: 20 * MAX_WORDS])]
    if not 0 < len(words) <= MAX_WORDS:
        return Reading()
    phrases = phrases_of(text)
    things = frozenset(phrase.thing for phrase in phrases if phrase.role == "T")
    says_none = bool(_NO_CHANGE.search(" ".join(words)))
    if says_none and not any(phrase.role in "damRr+-" for phrase in phrases if things):
        return Reading(unchanged=True)
    claims = [claim for clause in _clauses(phrases) for claim in _claims(clause, says_none)]
    return Reading(tuple(claims), says_none and not claims, things)


def _clauses(phrases: list[Phrase]) -> list[_Clause]:
    """Cut at "and" and "but" where both sides can stand alone. A part without a subject goes on about the last one."""
    parts = [_Clause()]
    for phrase in phrases:
        if phrase.role in "&|!" or (phrase.role in "EF" and parts[-1].is_whole and _subjects(parts[-1].phrases)):
            parts.append(_Clause())
        parts[-1].phrases.append(phrase)
    clauses = [parts[0]]
    for k, part in enumerate(parts[1:], 1):
        last, own = clauses[-1], _subjects(part.phrases)
        ahead = any(later.is_whole for later in parts[k + 1 :]) and not re.search("[EFRrX][^damv]*$", last.roles)
        # "A man in the first picture, but no man in the second" is one claim.
        echoes = (
            {p.thing for p in own} <= {p.thing for p in _subjects(last.phrases)} and _frames(last) and _frames(part)
        )
        echoes = echoes and not re.search("[dam]", last.roles + part.roles)
        stands = own and not echoes and (part.is_whole or ahead or _frames(part))
        if (part.roles[0] == "!" and own) or (
            stands and (last.is_whole or (_frames(last) and _subjects(last.phrases)))
        ):
            clauses.append(part)
        else:
            last.phrases += part.phrases
    return clauses


def _frames(clause: _Clause) -> bool:
    return "A" in clause.roles or "B" in clause.roles


def _subjects(phrases: list[Phrase]) -> list[Phrase]:
    """The head of the first noun phrase that no preposition governs, and of those that are joined to it."""
    found: list[Phrase] = []
    open_, listing, between = True, False, False
    for k, phrase in enumerate(phrases):
        following = phrases[k + 1].role if k + 1 < len(phrases) else ""
        if phrase.role in "Tt0L":
            # In "the truck driver" the last noun counts; in "the car moves", an unknown word does not.
            described = phrase.role == "t" and re.match(r"\.+T", "".join(p.role for p in phrases[k + 1 : k + 4]))
            if following == "T" or described or (phrase.role in "tL" and following and following in "tL"):
                continue
            counts = open_ and phrase.role != "L" and (phrase.role != "t" or not found or listing)
            if counts:
                found.append(phrase._replace(thing="person") if phrase.role == "0" else phrase)
            open_, listing = not found and (open_ or following not in ("P", "g", "")), False
        elif phrase.role in "PX":
            roles = "".join(p.role for p in phrases[:k])
            # In "the position of the car" and "a change in the people", the thing is still to come.
            open_, between = not found and roles[-1:] in ("m", "o", "-", "+", "d"), phrase.role == "X"
        elif phrase.role == "W":
            open_ = bool(found) and found[-1].thing in BUILT
        elif phrase.role in "&|":
            seen = "".join(p.role for p in phrases[:k])
            after_landmark = re.search(f"[{PREDICATES}].*P[^WEF]*$", seen) and not re.search("[EF][^dam]*$", seen)
            open_, listing, between = not found or not (between or after_landmark), True, False
        elif phrase.role in "EF" or (phrase.role in "vuAB" and not found):
            open_ = open_ or not found
        elif phrase.role in "Rr" or (phrase.role == "I" and not found and open_):
            break
    known = [phrase for phrase in found if phrase.role != "t"]
    return known + [phrase for phrase in found[: not known] if phrase.role == "t"]


def _claims(clause: _Clause, only_events: bool) -> list[Claim]:
    phrases, roles = clause.phrases, clause.roles
    if not (subjects := _subjects(phrases)):
        return []
    start = next(k for k, phrase in enumerate(phrases) if phrase.span == subjects[0].span)
    if counted := _by_count(phrases, roles):
        return [Claim(subjects[0].thing, counted[0], subjects[0].span, phrases[counted[1]].span)]
    if (decided := _what_happened(roles, start)) is None or (only_events and roles[decided[1]] not in "damRr+-"):
        return []
    kinds, at = decided
    if subjects[0].role == "t" and at == start:
        return []  # a noun that we do not know, of which nothing is said
    claims = [Claim(subject.thing, kinds, subject.span, phrases[at].span) for subject in subjects]
    for found in re.finditer("[Rr]", roles):
        others = _subjects(phrases[found.end() :])
        claims += [
            Claim(p.thing, (ADD if found[0] == "R" else DROP,), p.span, phrases[found.start()].span) for p in others
        ]
    return claims


def _by_count(phrases: list[Phrase], roles: str) -> tuple[Kinds, int] | None:
    """From "six people in the first picture, and only two in the second", or "two people instead of six"."""
    counts = [(k, phrase.number) for k, phrase in enumerate(phrases) if phrase.number is not None]
    if len(counts) != 2 or counts[0][1] == counts[1][1] or re.search("[damN+-]", roles):
        return None
    (first, one), (second, other) = counts
    if len({phrase.thing for phrase in phrases[first : first + 3] + phrases[second : second + 3]} - {""}) > 1:
        return None
    frames = [_frame_near(roles, at) for at in (first, second)]
    if not re.search("[&|r]", roles[first:second]) or not (any(frames) or "&" not in roles[first:second]):
        return None
    first_is_before = frames[0] == "B" or (not frames[0] and frames[1] == "A")
    return (ADD,) if (one < other) == first_is_before else (DROP,), second


def _what_happened(roles: str, subject: int) -> tuple[Kinds, int] | None:
    """The kinds, and which phrase says so. None where it says that nothing happened, or cannot be told."""
    before_subject, main = roles[:subject], roles.split("R")[0].split("r")[0]
    if "R" in roles and not re.search("[dam]", main):
        return EVENTS["R"], roles.index("R")
    events = list(re.finditer("[damw]", main))
    # "Gone" outranks a "moved" that only describes the thing.
    if event := next((e for e in reversed(events) if e[0] in "da"), events[-1] if events else None):
        negated = re.search("N[v.]*$", roles[: event.start()])
        frame = _frame_near(roles, event.start())
        if event[0] == "a" and (negated or frame == "B"):  # "appears in the first picture" is only presence
            return _by_presence(roles, subject)
        if negated:
            return None
        if re.match("d[v.]*B", roles[event.start() :]):  # "missing in the first picture"
            return (ADD,), event.start()
        return EVENTS[event[0]], event.start()
    if amount := re.search("[+-]", before_subject) or re.search("[+-](?![^|]*T)", main):
        more = (amount[0] == "+") != bool(re.search("N[v.]*$", roles[: amount.start()]))
        return (ADD,) if more != (_frame_near(roles.split("|")[0], amount.start()) == "B") else (DROP,), amount.start()
    if "r" in roles:
        return EVENTS["r"], roles.index("r")
    if "o" in main and "N" not in main:
        return (OTHER, MOVE), main.index("o")
    return _by_presence(roles, subject)


def _frame_near(roles: str, at: int) -> str:
    """Which picture is spoken of around a place: the next that is named in the same part, or else the last."""
    start = max(roles.rfind(cut, 0, at) for cut in "&|H!") + 1
    part = re.split("[&|H!]", roles[at:])[0]
    if re.match("[AB][vuEF]", roles[start:]):  # "the first picture shows ..."
        return roles[start]
    return next(iter(re.findall("[AB]", part) or re.findall("[AB]", roles[start:at])[::-1]), "")


def _by_presence(roles: str, subject: int) -> tuple[Kinds, int] | None:
    """From which picture the thing is said to be in, or not to be in."""
    frames = re.findall("[AB]", roles)
    if denial := re.search("[N0]", roles):
        at = denial.start()
        # "In the first picture is not there": a frame that describes the subject is not the denied one.
        described = (
            subject < at
            and not re.search("[AB]", re.split("[&|H!]", roles[at:])[0])
            and "&" not in roles[:at]
            and "|" not in roles[:at]
        )
        frame = "" if described and re.search("[AB]", roles[subject:at]) else _frame_near(roles, at)
        frame = frame or {"A": "B", "B": "A"}.get(next(iter(frames), ""), "")
        past = not frame and re.search("H[^v]*u[^v]*N|^[^v]*F", roles[: at + 1])
        if not frame and re.search("v[^N]*[&|]", roles[:at]) and "D" in roles[:subject]:
            return (MOVE,), at  # "the man is by the car, and not in the middle"
        return (ADD,) if frame == "B" or past else (DROP,), at
    definite = bool(re.search("D[^PLTt]*$|D.*Q", roles[:subject]))
    at = next((k for k, role in enumerate(roles) if role in "AB"), subject)
    if len(set(frames)) == 2:
        return (MOVE, OTHER), at
    if (frames == ["B"] * len(frames) and frames) or "F" in roles:
        return (DROP,), at
    if "o" in roles or not (frames or len(roles) > 1):
        return None
    if at == subject and (verb := re.search("[Evg]", roles)):
        at = verb.start()
    moving = "g" in roles[subject:]
    if definite:
        return ((MOVE, ADD) if re.search("[vgA]", roles[subject:]) or frames else (ADD, MOVE)), at
    return (ADD, MOVE) if moving and "E" not in roles and not frames else (ADD,), at
