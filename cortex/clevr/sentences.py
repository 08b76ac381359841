"""Sentences about the objects of one image, each related to its nearest neighbour."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from cortex.clevr.graph import Scene


def write_sentences(
    looks: Sequence[Mapping[str, str]], places: Sequence[Sequence[float]], relations: bool = True
) -> list[str]:
    """`places` are ground positions: to the right, and away."""
    names = [" ".join(look.values()) for look in looks]
    if not relations or len(names) == 1:
        return [f"There is a {name}." for name in names]
    sentences = []
    for k, (x, y) in enumerate(places):
        others = [n for n in range(len(names)) if n != k]
        nearest = min(others, key=lambda n: math.dist(places[n], (x, y)))
        right, away = x - places[nearest][0], y - places[nearest][1]
        sideways, depth = "right of" if right > 0 else "left of", "behind" if away > 0 else "in front of"
        sentences.append(f"The {names[k]} is {sideways if abs(right) > abs(away) else depth} the {names[nearest]}.")
    return sentences


def true_sentences(scene: Scene) -> list[str]:
    """What a faultless describer would write. These come from labels, so only the marked diagnosis uses them."""
    objects = sorted((item for item in scene.objects if item.visible), key=scene.pixel)
    return write_sentences([item.attributes for item in objects], [scene.ground_position(item) for item in objects])
