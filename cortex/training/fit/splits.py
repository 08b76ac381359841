"""Makes the splits that a dataset lacks, and keeps every image of a test pair out of training."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cortex.data.dataset import Pair
from cortex.data.ids import TWIN
from cortex.errors import CortexError
from cortex.plurals import some
from cortex.storage.digests import fingerprint

SPLITS = ("train", "val", "test")
OTHER_NAMES = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}
SHARES = {"test": 0.15, "val": 0.1}  # of the pairs
Pixels = Mapping[str, Sequence[str]]  # by pair id, a digest of each of its images


class Splits(NamedTuple):
    pairs: list[Pair]  # each in train, val or test
    made: list[str]  # the splits that were taken out of train
    left_out: list[str]  # ids of the pairs that share an image with a test pair


def make_splits(pairs: Sequence[Pair], pixels: Pixels, name: str) -> Splits:
    pairs = [pair._replace(split=OTHER_NAMES.get(pair.split or "training", pair.split)) for pair in pairs]
    if unknown := sorted({f'"{pair.split}"' for pair in pairs if pair.split not in SPLITS}):
        raise CortexError(f"{name}: has pairs in {some(unknown)}. Put each into the split train, val or test.")
    made = [split for split in SHARES if all(pair.split != split for pair in pairs)]
    moved = _taken_from_train(pairs, made, pixels, name)
    pairs = [pair._replace(split=moved.get(pair.id, pair.split)) for pair in pairs]

    tested = {image for pair in pairs if pair.split == "test" for image in pixels[pair.id]}
    left_out = {pair.id for pair in pairs if pair.split != "test" and not tested.isdisjoint(pixels[pair.id])}
    pairs = [pair for pair in pairs if pair.id not in left_out]
    if empty := [split for split in SPLITS if all(pair.split != split for pair in pairs)]:
        raise CortexError(f"{name}: every {empty[0]} pair shares an image with a test pair. Split it by scene.")
    return Splits(pairs, made, sorted(left_out))


def _taken_from_train(pairs: Sequence[Pair], made: list[str], pixels: Pixels, name: str) -> dict[str, str]:
    """The new split of some pairs, by id. The pairs of one scene stay together."""
    scenes = _scenes([pair for pair in pairs if pair.split == "train"], pixels)
    if len(scenes) <= len(made):
        raise CortexError(
            f"{name}: has too few scenes to train on ({len(scenes)}). Pairs that share an image are one scene."
        )
    moved: dict[str, str] = {}
    for remaining, split in zip(range(len(made), 0, -1), made, strict=True):
        count = 0
        while count < SHARES[split] * len(pairs) and len(scenes) > remaining:
            scene = scenes.pop()
            moved |= dict.fromkeys(scene, split)
            count += len(scene)
    return moved


def _scenes(pairs: Sequence[Pair], pixels: Pixels) -> list[list[str]]:
    """The ids of the pairs that share an image, under any file name. The largest come first, and else any order."""
    if not pairs:
        return []
    nodes: dict[str, int] = {}
    edges = []
    for pair in pairs:
        names = [f"pair {pair.id.removesuffix(TWIN)}", *pixels[pair.id]]
        own, before, after = (nodes.setdefault(name, len(nodes)) for name in names)
        edges += [(own, before), (own, after)]
    graph = coo_array((np.ones(len(edges)), np.transpose(edges)), shape=(len(nodes), len(nodes)))
    _, labels = connected_components(graph, directed=False)

    scenes = defaultdict(list)
    for pair, (own, _) in zip(pairs, edges[::2], strict=True):
        scenes[labels[own]].append(pair.id)
    too_large = SHARES["test"] * len(pairs)  # such a scene would fill a split alone, so it trains
    return sorted(scenes.values(), key=lambda ids: (len(ids) <= too_large, fingerprint(min(ids))))
