"""Sentences about the objects of one image, each related to its nearest neighbour."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cortex.clevr.graph import ATTRIBUTES, Scene

RELATION_WORDS = {"left": "left of", "right": "right of", "front": "in front of", "behind": "behind"}


class Fact(NamedTuple):
    """What one sentence says. Attributes that it does not name are absent."""

    subject: Mapping[str, str]
    relation: str | None = None
    landmark: Mapping[str, str] = {}


def write_sentences(
    objects: Sequence[Mapping[str, str]], places: Sequence[Sequence[float]], relations: bool = True
) -> list[str]:
    """`objects` hold attributes. `places` are ground positions: to the right, and away."""
    if not relations or len(objects) == 1:
        return [plain_sentence(Fact(attributes)) for attributes in objects]
    sentences = []
    for subject, (x, y) in enumerate(places):
        others = [n for n in range(len(objects)) if n != subject]
        nearest = min(others, key=lambda n: math.dist(places[n], (x, y)))
        relation = _relation(x - places[nearest][0], y - places[nearest][1])
        sentences.append(plain_sentence(Fact(objects[subject], relation, objects[nearest])))
    return sentences


def plain_sentence(fact: Fact) -> str:
    """The describer's one wording."""
    subject = " ".join(fact.subject.values())
    if not fact.relation:
        return f"There is a {subject}."
    return f"The {subject} is {RELATION_WORDS[fact.relation]} the {' '.join(fact.landmark.values())}."


def fact_of(sentence: str) -> Fact:
    """The inverse of `plain_sentence`."""
    words = sentence.removesuffix(".").split()
    count = len(ATTRIBUTES)
    last = dict(zip(ATTRIBUTES, words[-count:], strict=True))
    relation = next((relation for relation in RELATION_WORDS if relation in words), None)
    if not relation:
        return Fact(last)
    return Fact(dict(zip(ATTRIBUTES, words[1 : 1 + count], strict=True)), relation, last)


def true_sentences(scene: Scene) -> list[str]:
    """What a faultless describer would write. These come from labels, so only the marked diagnosis uses them."""
    objects = sorted((item for item in scene.objects if item.visible), key=scene.pixel)
    return write_sentences([item.attributes for item in objects], [scene.ground_position(item) for item in objects])


def _relation(right: float, away: float) -> str:
    if abs(right) > abs(away):
        return "right" if right > 0 else "left"
    return "behind" if away > 0 else "front"
