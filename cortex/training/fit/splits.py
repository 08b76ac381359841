"""Makes the splits that a dataset lacks. The pairs of one scene stay together, so that a test pair is really unseen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cortex.data.dataset import Pair
from cortex.data.ids import TWIN
from cortex.errors import CortexError
from cortex.storage.digests import file_digest, fingerprint

SPLITS = ("train", "val", "test")
OTHER_NAMES = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}
SHARES = {"test": 0.15, "val": 0.1}  # of the pairs


def with_splits(pairs: Sequence[Pair], name: str) -> tuple[list[Pair], list[str]]:
    """The pairs, each in train, val or test, and the splits that were made. Those are taken out of train."""
    named = [OTHER_NAMES.get(pair.split or "", pair.split) for pair in pairs]
    splits = [split if split in SPLITS else "train" for split in named]
    made = [split for split in SHARES if split not in splits]
    scenes = _scenes([pair for pair, split in zip(pairs, splits, strict=True) if split == "train"])
    if len(scenes) <= len(made):
        raise CortexError(
            f"{name}: has too few scenes to train on ({len(scenes)}). Pairs that share an image are one scene. "
            "Add pairs, or put each into train, val or test in a column named split."
        )
    moved: dict[str, str] = {}
    for remaining, split in zip(range(len(made), 0, -1), made, strict=True):
        count = 0
        while count < SHARES[split] * len(pairs) and len(scenes) > remaining:
            scene = scenes.pop()
            moved |= dict.fromkeys(scene, split)
            count += len(scene)
    return [pair._replace(split=moved.get(pair.id, split)) for pair, split in zip(pairs, splits, strict=True)], made


def _scenes(pairs: Sequence[Pair]) -> list[list[str]]:
    """The ids of the pairs that share an image, under any file name. The largest come first, and else any order."""
    if not pairs:
        return []
    nodes: dict[str, int] = {}
    edges = []
    for pair in pairs:
        names = [f"pair {pair.id.removesuffix(TWIN)}", file_digest(str(pair.before)), file_digest(str(pair.after))]
        own, before, after = (nodes.setdefault(name, len(nodes)) for name in names)
        edges += [(own, before), (own, after)]
    graph = coo_array((np.ones(len(edges)), np.transpose(edges)), shape=(len(nodes), len(nodes)))
    _, labels = connected_components(graph, directed=False)

    scenes = defaultdict(list)
    for pair, (own, _) in zip(pairs, edges[::2], strict=True):
        scenes[labels[own]].append(pair.id)
    too_large = SHARES["test"] * len(pairs)  # such a scene would fill a split alone, so it trains
    return sorted(scenes.values(), key=lambda ids: (len(ids) <= too_large, fingerprint(min(ids))))
