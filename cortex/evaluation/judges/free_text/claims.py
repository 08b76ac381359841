"""A claim is a thing and what happened to it."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from cortex.evaluation.judges.judging import Span

Kinds = tuple[str, ...]  # the likeliest first; the others would not contradict it


class Strength(IntEnum):
    """How plainly a text claims a change. A caption is held only to its strongest claims."""

    VAGUE = 0  # "the scene has changed"
    DESCRIBED = 1  # "a man is by the gate": a change, if the text says nothing else
    CONDITION = 2  # "the lighting differs"
    SEEN_BEFORE = 3  # "the first picture shows a man"
    SEEN_AFTER = 4
    IMPLIED = 5  # "the area was urbanized"
    STATED = 6


class Detail(NamedTuple):
    """A color, a material or another quality, and the word that names it."""

    name: str  # only details of one name can contradict each other
    value: str
    span: Span


class Place(NamedTuple):
    axis: str
    value: str  # "left", "on", "near"
    span: Span
    words: str  # as the text has it
    stage: str = ""  # of a move: its origin or its destination
    landmark: str = ""  # the thing that it is taken from; empty for the picture
    color: str = ""  # the landmark's


class Event(NamedTuple):
    """What a clause says has happened. With a thing, it becomes a claim."""

    kinds: Kinds
    phrase: int  # the one that says so
    strength: Strength = Strength.STATED
    aspect: str = ""
    old: tuple[Detail, ...] = ()
    new: tuple[Detail, ...] = ()


class Claim(NamedTuple):
    thing: str
    kinds: Kinds
    thing_span: Span
    change_span: Span
    strength: Strength = Strength.STATED
    aspect: str = ""  # what changed about the thing: its color, size, light, pose, ...
    old: tuple[Detail, ...] = ()  # what the thing is called by, or was like
    new: tuple[Detail, ...] = ()  # what it is like afterwards
    places: tuple[Place, ...] = ()
    quantity: int | None = None
