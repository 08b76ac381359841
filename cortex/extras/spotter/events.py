"""From changed regions to what happened: a thing came, went, moved, changed color or was replaced."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from cortex.extras.spotter.evidence import Evidence, color_name
from cortex.extras.spotter.finding import PhotoFinding
from cortex.extras.spotter.namer import Look
from cortex.extras.spotter.regions import PART_SHARE, Region, grown

MAX_REGIONS = {"pixels": 6, "features": 2}  # by method
MAX_LOOKS = {"pixels": 4, "features": 3}  # each is two passes of the namer, and they take most of the time

# Leads, as Evidence.lead measures them.
CLEAR_LEAD = 1.0
MIN_LEAD = {"pixels": 0.3, "features": CLEAR_LEAD}  # by method, to say that a thing came or went
SAME_PATTERN = 0.3  # correlation; a region with a larger lead needs more
SOME_FOREIGN, MOSTLY_FOREIGN = 0.12, 0.6  # shares of a region
SLIVER = 3  # pixels; half the width of a strip that is too thin to be part of a thing
SAME_LOOK = 0.86  # cosine
LOST_BY_HALVING, MAX_HALVINGS = 0.035, 2  # of that cosine: a blurred view of a thing looks less like a sharp one
SAME_COLOR = 25  # Lab units
LIGHTNESS_WEIGHT = 0.5  # a thing that moves is lit differently


class PhotoEvent(NamedTuple):
    """Each tuple holds the first photo's, then the second photo's."""

    kind: str  # add, drop, move, color, replace or other
    regions: tuple[Region, Region]
    names: tuple[str, str] = ("", "")  # empty where the evidence is weak
    colors: tuple[str, str] = ("", "")

    def mirrored(self) -> PhotoEvent:
        kind = {"add": "drop", "drop": "add"}.get(self.kind, self.kind)
        return PhotoEvent(kind, self.regions[::-1], self.names[::-1], self.colors[::-1])


@dataclass(eq=False)
class Thing:
    """What one photo shows in a region."""

    region: Region
    photo: int
    look: Look | None = None

    @property
    def name(self) -> str:
        return "" if self.look is None or self.look.background else self.look.name


@dataclass(eq=False)
class PhotoPlace:
    """A region, with what its own pixels say. Only other places can show that its thing moved."""

    region: Region
    kind: str
    things: list[Thing]  # the one that stands out most is first


def events_of(
    finding: PhotoFinding, look_at: Callable[[Region, int], Look] | None, halvings: float = 0
) -> list[PhotoEvent]:
    """The strongest is first. `halvings` is log2 of the first photo's size over the second's, along one side."""
    if not finding.regions:
        return []
    evidence = Evidence(finding.aligned)
    regions = finding.regions[: MAX_REGIONS[finding.method]]
    places = [place for region in regions for place in _places(region, finding, evidence)]
    things = [thing for place in places for thing in place.things]
    if look_at:
        for thing in things[: MAX_LOOKS[finding.method]]:
            thing.look = look_at(thing.region, thing.photo)
    for place in places:
        if finding.method == "features" and not place.things[0].name:  # such pixels alone often mislead
            place.kind = "other"

    movable = [thing for place in places if place.kind not in ("color", "move") for thing in place.things]
    events, moved = _moves(movable, evidence, halvings)
    for place in places:
        staying = [thing for thing in place.things if thing not in moved]
        if len(staying) == len(place.things):
            events.append(_event_in_place(place, evidence))
        elif staying and (staying[0].name or place.kind == "replace"):  # one thing moved, and another is in its place
            events.append(_came_or_went(staying[0]))
    return sorted(events, key=lambda event: -max(region.weight for region in event.regions))


def _places(region: Region, finding: PhotoFinding, evidence: Evidence) -> list[PhotoPlace]:
    """One place; or several, where a thing that went touches a thing that came."""
    whole = _place(region, finding, evidence)
    if whole.kind in ("color", "move"):
        return [whole]
    came = evidence.second_stands_out(region)
    masks = [grown(grown(mask, -SLIVER), SLIVER) for mask in (region.mask & ~came, came)]
    if min(mask.sum() for mask in masks) < PART_SHARE * region.mask.sum():
        return [whole]
    old, new = (Region.of(mask, finding.score) for mask in masks)
    if evidence.lead(old) < -CLEAR_LEAD and evidence.lead(new) > CLEAR_LEAD:
        return [_place(part, finding, evidence) for part in (old, new)]
    return [whole]


def _place(region: Region, finding: PhotoFinding, evidence: Evidence) -> PhotoPlace:
    lead = evidence.lead(region)
    strong, weak = (Thing(region, photo) for photo in ((1, 0) if lead > 0 else (0, 1)))
    if finding.method == "pixels":  # these two need pixels that lie on each other
        if evidence.pattern_agreement(region) > SAME_PATTERN * max(1, abs(lead)):
            return PhotoPlace(region, "color", [strong])
        if abs(lead) < CLEAR_LEAD / 2 and evidence.flow_explains(region):
            return PhotoPlace(region, "move", [strong])

    foreign = min(evidence.foreign_share(region, photo) for photo in (0, 1))
    things = [strong, weak] if foreign > SOME_FOREIGN else [strong]
    if foreign > MOSTLY_FOREIGN:
        return PhotoPlace(region, "replace", things)
    if abs(lead) < MIN_LEAD[finding.method]:
        return PhotoPlace(region, "other", things)
    return PhotoPlace(region, "add" if lead > 0 else "drop", things)


def _moves(things: list[Thing], evidence: Evidence, halvings: float) -> tuple[list[PhotoEvent], set[Thing]]:
    """Joins a thing that went to the same thing where it came. Also gives the things that this accounts for."""
    events: list[PhotoEvent] = []
    moved: set[Thing] = set()
    same_look = SAME_LOOK - LOST_BY_HALVING * min(abs(halvings), MAX_HALVINGS)

    def join(*ends: Thing) -> None:
        first, second = sorted(ends, key=lambda end: end.photo)
        name = (second.name or first.name) if halvings < 0 else (first.name or second.name)  # the sharper photo's
        events.append(PhotoEvent("move", (first.region, second.region), (name, name)))
        moved.update(ends)

    pairs = [(one, other) for one, other in product(things, things) if one.photo < other.photo]
    likeness = {(one, other): _likeness(one, other, evidence) for one, other in pairs}
    for pair in sorted(pairs, key=lambda pair: -likeness[pair]):
        if moved.isdisjoint(pair) and likeness[pair] > same_look:
            join(*pair)

    # A thing that kept its pose is found without the namer too.
    for thing in things:
        target = None if thing in moved else evidence.found_elsewhere(thing.region, thing.photo)
        if target is None or not _same_color(thing, Thing(target, 1 - thing.photo), evidence):
            continue
        ends = [other for other in things if other.photo != thing.photo and _covers(target, other.region)]
        if moved.isdisjoint(ends):
            join(thing, Thing(target, 1 - thing.photo))
            moved.update(ends)
    return events, moved


def _covers(region: Region, other: Region) -> bool:
    return bool((region.mask & other.mask).sum() > other.mask.sum() / 2)


def _likeness(one: Thing, other: Thing, evidence: Evidence) -> float:
    """The cosine of their looks, or 0 if they cannot be one thing in two places."""
    if one.region is other.region or one.look is None or other.look is None:
        return 0
    if one.look.background or other.look.background or not _same_color(one, other, evidence):
        return 0
    return float(one.look.vector @ other.look.vector)


def _same_color(one: Thing, other: Thing, evidence: Evidence) -> bool:
    gap = evidence.color(one.region, one.photo) - evidence.color(other.region, other.photo)
    return bool(np.linalg.norm(gap * (LIGHTNESS_WEIGHT, 1, 1)) < SAME_COLOR)


def _event_in_place(place: PhotoPlace, evidence: Evidence) -> PhotoEvent:
    regions, strong = (place.region, place.region), place.things[0]
    if place.kind == "color":
        old, new = (color_name(evidence.color(place.region, photo)) for photo in (0, 1))
        name = strong.look.name if strong.look else ""  # a background can change color too
        return PhotoEvent("color", regions, (name, name), (old, new) if old != new else ("", ""))

    names = {thing.photo: thing.name for thing in place.things}
    old, new = names.get(0, ""), names.get(1, "")
    weak = place.things[-1]
    uncovered = weak.look is not None and weak.look.scenery  # a person who leaves is not replaced by a table
    if place.kind == "replace" or (old and new and old != new and not uncovered):
        return PhotoEvent("replace", regions, (old, new))
    return PhotoEvent(place.kind, regions, (strong.name, strong.name))


def _came_or_went(thing: Thing) -> PhotoEvent:
    return PhotoEvent("add" if thing.photo else "drop", (thing.region, thing.region), (thing.name, thing.name))
