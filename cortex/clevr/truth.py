"""What scene graphs and CLEVR-Change's own files know about a pair, in the terms that general code asks in."""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np

from cortex.clevr.captions import can_describe, reference_captions
from cortex.clevr.claims import describing, objects_meant, parse_sentence
from cortex.clevr.graph import FOCAL_LENGTH, FRAME, PairGraph, Scene, SceneObject
from cortex.clevr.sentences import true_sentences
from cortex.data.changes import NO_CHANGE
from cortex.data.dataset import Box, Dataset, Pair, Point
from cortex.data.ids import TWIN, canonical
from cortex.data.text import read_json
from cortex.files import check_version

if TYPE_CHECKING:
    from PIL import Image

FACETS = {
    "objects": ("objects in the scene", ("3-4", "5-6", "7-8", "9-10")),
    "size": ("size of the changed object", ("small", "large")),
    "hidden": ("how hidden the changed object is", ("clear", "partly", "mostly")),
    "shift": ("camera shift", ("slight", "medium", "large")),
}
SHIFT_EDGES = (1.73, 2.19)  # scene units: about the thirds of generated pairs
OVERLAP_EDGES = (0.44, 0.57)  # about the thirds of CLEVR-Change's own measure, where low means a large shift
SHOWN_EDGES = (0.85, 0.5)  # of the area that the object would have with nothing in front of it
OUTLINES = {"cube": 6.0, "sphere": math.pi, "cylinder": 4.9}  # that area from CLEVR's camera, in squared radii
POINTING_RADIUS = 40  # pixels in FRAME: about the radius of a large object
BOX_RADII = 1.6  # from an object's centre to the edge of its box: clear of a cube's corners


@dataclass(frozen=True)
class GraphScene:
    """A `KnownScene`."""

    graph: PairGraph

    @property
    def change(self) -> str:
        return self.graph.change

    @property
    def can_orbit(self) -> bool:
        return find_spec("numba") is not None

    def swapped(self) -> GraphScene:
        return GraphScene(self.graph.swapped())

    def references(self) -> tuple[str, ...]:
        return tuple(reference_captions(self.graph, Random(0))) if can_describe(self.graph) else ()

    def sentences(self, side: str) -> tuple[str, ...]:
        return tuple(true_sentences(self.graph.view(side)))

    def holds(self, sentence: str, side: str) -> bool | None:
        claims = parse_sentence(sentence)
        return None if claims is None else bool(objects_meant(claims, self.graph.view(side)))

    def places_meant(self, sentence: str, side: str) -> list[Point] | None:
        if (claims := parse_sentence(sentence)) is None:
            return None
        scene = self.graph.view(side)
        return [
            _point(scene, item) for item in objects_meant(claims, scene) or scene.matching(describing(claims.subject))
        ]

    @staticmethod
    def cells_on(shape: Sequence[int], centres: Sequence[Point]) -> np.ndarray:
        rows, columns = np.indices(shape) + 0.5
        near = np.zeros(shape, bool)
        for x, y in centres:
            near |= np.hypot((columns / shape[1] - x) * FRAME[0], (rows / shape[0] - y) * FRAME[1]) <= POINTING_RADIUS
        return near

    def place_of_change(self) -> tuple[str, Point] | None:
        side = self.graph.subject_side
        return (side, _point(self.graph.view(side), self.graph.subject)) if self.graph.subject else None

    def boxes_of_change(self) -> dict[str, Box]:
        changed = {side: self.graph.changed(side) for side in ("before", "after")}
        return {side: _box(self.graph.view(side), item) for side, item in changed.items() if item}

    def orbited(self, degrees: float) -> tuple[GraphScene, Callable[[Image.Image], Image.Image]]:
        from cortex.clevr.scenes.render import render, with_visibility

        x, y, z = self.graph.after.camera
        turned = complex(x, y) * cmath.rect(1, math.radians(degrees))
        after = with_visibility(replace(self.graph.after, camera=(turned.real, turned.imag, z)))
        scene = GraphScene(replace(self.graph, after=after))
        return scene, lambda old: render(after, np.random.default_rng(0), min(old.width, FRAME[0]))


@dataclass(eq=False)
class GraphFiles:
    """A dataset's `Annotations`: the scene graphs of `cortex generate`, and CLEVR-Change's camera shifts."""

    root: Path

    def scene(self, pair: Pair) -> GraphScene | None:
        if (scene := self._graphs.get(pair.id.removesuffix(TWIN))) is None:
            return None
        before = Scene.from_dict(scene["default"])
        if pair.id.endswith(TWIN):
            return GraphScene(PairGraph(before, Scene.from_dict(scene["nonsemantic"]), NO_CHANGE))
        return GraphScene(PairGraph(before, Scene.from_dict(scene["semantic"]), scene["change"], scene["index"]))

    def facets(self, pair: Pair, scene: Any) -> dict[str, str]:
        if scene is None:
            overlap = self._overlaps.get(canonical(pair.id).removesuffix(TWIN)) if self._overlaps else None
            if overlap is None or pair.change_type == NO_CHANGE:
                return {}
            return _named(shift=sum(overlap < edge for edge in OVERLAP_EDGES))
        graph: PairGraph = scene.graph
        shown = [_shown(graph.view(side), item) for side in ("before", "after") if (item := graph.changed(side))]
        return _named(
            objects=min(max(len(graph.before.objects) - 3, 0) // 2, 3),
            shift=sum(graph.camera_shift > edge for edge in SHIFT_EDGES),
            **({"hidden": sum(min(shown) < edge for edge in SHOWN_EDGES)} if shown else {}),
        )

    @cached_property
    def _graphs(self) -> dict[str, Any]:
        if not (path := self.root / "scene_graphs.json").is_file():
            return {}
        content = read_json(path)
        check_version(path, content.get("version") if isinstance(content, dict) else None, 1)
        return dict(content["scenes"])

    @cached_property
    def _overlaps(self) -> dict[str, float]:
        path = self.root / "change_captions_by_IOU.json"
        return dict(read_json(path)) if path.is_file() else {}


def graph_of(dataset: Dataset, pair: Pair) -> PairGraph | None:
    scene = dataset.scene(pair)
    return scene.graph if isinstance(scene, GraphScene) else None


def _named(**ranks: int) -> dict[str, str]:
    return {facet: FACETS[facet][1][rank] for facet, rank in ranks.items()}


def _point(scene: Scene, item: SceneObject) -> Point:
    x, y = scene.pixel(item)
    return x / FRAME[0], y / FRAME[1]


def _box(scene: Scene, item: SceneObject) -> Box:
    x, y = _point(scene, item)
    reach = BOX_RADII * _radius_in_pixels(scene, item)
    across, down = reach / FRAME[0], reach / FRAME[1]
    return max(0, x - across), max(0, y - down), min(1, x + across), min(1, y + down)


def _shown(scene: Scene, item: SceneObject) -> float:
    return item.pixels / (OUTLINES[item.shape] * _radius_in_pixels(scene, item) ** 2)


def _radius_in_pixels(scene: Scene, item: SceneObject) -> float:
    return item.radius * FOCAL_LENGTH / math.dist(scene.camera, (item.x, item.y, item.radius))
