"""True reference captions for a pair, each of which picks out exactly one object."""

from __future__ import annotations

from collections.abc import Mapping
from random import Random

from cortex.clevr import grammar
from cortex.clevr.graph import RELATIONS, PairGraph, Scene, SceneObject
from cortex.data.changes import NO_CHANGE

KEEP_ATTRIBUTE = 0.8
ADD_RELATION = 0.3  # where the attributes alone would do
SHORT_DESCRIPTION = 0.35
CLEAR_MARGIN = 0.4  # a relation is only stated when it is plain to see

Landmark = tuple[str, SceneObject]


def reference_captions(pair: PairGraph, random: Random, count: int = 5) -> list[str]:
    if pair.change == NO_CHANGE:
        return random.sample(grammar.NO_CHANGE_CAPTIONS, count)
    captions: dict[str, None] = {}
    while len(captions) < count:
        captions[write_caption(pair, random)] = None
    return list(captions)


def can_describe(pair: PairGraph) -> bool:
    """Whether some phrase fits the changed object alone."""
    scene, subject = pair.view(pair.subject_side), pair.subject
    if subject is None:
        return True
    return not has_lookalike(pair) or bool(_landmarks(scene, subject, scene.matching(subject.attributes)))


def has_lookalike(pair: PairGraph) -> bool:
    """Whether another object has all four of the changed object's attributes."""
    return pair.subject is not None and len(pair.view(pair.subject_side).matching(pair.subject.attributes)) > 1


def write_caption(pair: PairGraph, random: Random) -> str:
    """One caption for a pair that `can_describe` accepts."""
    scene, subject = pair.view(pair.subject_side), pair.subject
    if subject is None:
        return random.choice(grammar.NO_CHANGE_CAPTIONS)
    while True:
        description = _some_attributes(subject, random)
        fitting = scene.matching(description)
        words = [noun_phrase(description, random)]
        if len(fitting) > 1 or random.random() < ADD_RELATION:
            landmarks = _landmarks(scene, subject, fitting)
            if not landmarks:
                continue
            relation, other = min(landmarks, key=lambda mark: _distance(subject, mark[1]) + random.random())
            reference = _some_attributes(other, random)
            if len(scene.matching(reference)) > 1:
                continue
            words += [random.choice(("that is", "that is", "that was" if pair.change != "add" else "", ""))]
            words += [random.choice(grammar.RELATION_PHRASES[relation]), noun_phrase(reference, random)]
        words.append(random.choice(grammar.CHANGE_PHRASES[pair.change]))
        if pair.new_value:
            words.append(random.choice(grammar.synonyms(pair.new_value)))
        caption = " ".join(words).split()
        if len(caption) <= grammar.MAX_WORDS:
            return " ".join(caption)


def plain_caption(pair: PairGraph, random: Random) -> str:
    """A true caption in one fixed wording. A small model learns faster when synonyms are not also to be guessed."""
    scene, subject = pair.view(pair.subject_side), pair.subject
    if subject is None:
        return "there is no change"
    # A relation is stated exactly when it is needed. Lookalikes are rare, so shorter descriptions supply the practice.
    short = _some_attributes(subject, random, keep=0.5) if random.random() < SHORT_DESCRIPTION else subject.attributes
    for description in (short, subject.attributes):
        fitting = scene.matching(description)
        if (landmarks := _landmarks(scene, subject, fitting) if len(fitting) > 1 else []) or len(fitting) == 1:
            break
    words = ["the", *description.values(), *([] if "shape" in description else ["thing"])]
    if landmarks:
        relation, other = min(landmarks, key=lambda mark: (_distance(subject, mark[1]), -scene.margin(subject, *mark)))
        words += [grammar.RELATION_PHRASES[relation][0], "the", *other.attributes.values()]
    return " ".join([*words, grammar.CHANGE_PHRASES[pair.change][0], *filter(None, [pair.new_value])])


def noun_phrase(description: Mapping[str, str], random: Random) -> str:
    words = [random.choice(grammar.synonyms(value)) for value in description.values()]
    return " ".join(["the", *words, *([] if "shape" in description else [random.choice(grammar.ANY_SHAPE)])])


def _some_attributes(item: SceneObject, random: Random, keep: float = KEEP_ATTRIBUTE) -> dict[str, str]:
    while True:
        kept = {name: value for name, value in item.attributes.items() if random.random() < keep}
        if len(kept) >= 2:
            return kept


def _distance(a: SceneObject, b: SceneObject) -> float:
    return abs(complex(a.x - b.x, a.y - b.y))


def _landmarks(scene: Scene, subject: SceneObject, fitting: list[SceneObject]) -> list[Landmark]:
    """Relations to a visible, unique object that hold for `subject` and for no other of `fitting`."""
    return [
        (relation, other)
        for other in scene.objects
        if other not in fitting and other.pixels >= 200 and len(scene.matching(other.attributes)) == 1
        for relation in RELATIONS
        if scene.margin(subject, relation, other) > CLEAR_MARGIN
        and all(scene.margin(rival, relation, other) < 0 for rival in fitting if rival is not subject)
    ]
