"""Writes generated scenes in CLEVR-Change's own layout. Scene n depends on the seed and n alone."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from tqdm import tqdm

from cortex.clevr.captions import reference_captions
from cortex.clevr.scenes.layout import draw_pairs
from cortex.clevr.scenes.render import render
from cortex.data.changes import CHANGE_TYPES
from cortex.data.text import read_json
from cortex.errors import CortexError
from cortex.files import atomic, write_json

FORMAT_VERSION = 1
VIEWS = {"default": "images", "semantic": "sc_images", "nonsemantic": "nsc_images"}


@dataclass(frozen=True)
class Recipe:
    seed: int = 0
    width: int = 480
    samples: int = 8
    # From this scene on, every third changes one of two equal objects. By chance, only one in thirty does.
    lookalikes_from: int | None = None

    def has_lookalike(self, number: int) -> bool:
        return self.lookalikes_from is not None and number >= self.lookalikes_from and number % 3 == 0


def generate(out: Path, scenes: int, recipe: Recipe, val: int = 0, test: int = 0, workers: int = 1) -> None:
    """Write `scenes` scenes, two pairs each. Images already in `out` are kept, so a rerun resumes or extends."""
    if val + test > scenes:
        raise CortexError(f"{out}: {val} validation and {test} test scenes do not fit into {scenes} scenes.")
    _claim(out, recipe)
    _check_splits_unedited(out / "splits.json")
    records = list(tqdm(_records(out, scenes, recipe, workers), total=scenes, desc="Rendering", unit="scene"))
    numbers = range(scenes)
    splits = {"train": numbers[val + test :], "val": numbers[:val], "test": numbers[val : val + test]}
    write_json(out / "splits.json", {name: list(part) for name, part in splits.items()})
    write_json(
        out / "type_mapping.json",
        {kind: [f"{n:06d}.png" for n in numbers if records[n]["graph"]["change"] == kind] for kind in CHANGE_TYPES},
    )
    for name in ("change_captions", "no_change_captions"):
        write_json(out / f"{name}.json", {f"CLEVR_default_{n:06d}.png": records[n][name] for n in numbers})
    write_json(out / "total_change_captions_reformat.json", _coco_references(records))
    graphs = {f"{n:06d}.png": records[n]["graph"] for n in numbers}
    write_json(out / "scene_graphs.json", {"version": FORMAT_VERSION, "scenes": graphs})


def _check_splits_unedited(path: Path) -> None:
    """As they are written here, the splits hold the scenes in their order."""
    splits = read_json(path) if path.is_file() else {}
    if isinstance(splits, dict):
        numbers = [number for name in ("val", "test", "train") for number in splits.get(name, [])]
        if numbers == list(range(sum(map(len, splits.values())))):
            return
    raise CortexError(f"{path}: was edited, and would be written over. Move it away, or name another folder.")


def _coco_references(records: list[dict[str, Any]]) -> dict[str, Any]:
    kinds = {"": "change_captions", "_n": "no_change_captions"}
    captions = {f"{n:06d}.png{twin}": record[kind] for n, record in enumerate(records) for twin, kind in kinds.items()}
    flat = [(pair_id, caption) for pair_id, group in captions.items() for caption in group]
    return {
        "images": [{"id": pair_id} for pair_id in captions],
        "annotations": [
            {"image_id": pair_id, "id": k, "caption": caption} for k, (pair_id, caption) in enumerate(flat)
        ],
    }


def _claim(out: Path, recipe: Recipe) -> None:
    """Refuse to mix with other data, or with scenes of another recipe."""
    settings = {name: value for name, value in asdict(recipe).items() if value is not None}
    marker, wanted = out / "generator.json", {"version": FORMAT_VERSION, **settings}
    if marker.is_file():
        if (found := read_json(marker)) != wanted:
            raise CortexError(f"{out}: was started with {found}. Use the same settings, or another folder.")
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise CortexError(f"{out}: already holds other files. Name a new or empty folder.")
    write_json(marker, wanted)


def _records(out: Path, scenes: int, recipe: Recipe, workers: int) -> Iterator[dict[str, Any]]:
    write = partial(_write_scene, out, recipe)
    if workers == 1:
        yield from map(write, range(scenes))
        return
    pool = ProcessPoolExecutor(workers, get_context("spawn"))
    try:
        yield from pool.map(write, range(scenes), chunksize=8)
    finally:
        pool.shutdown(cancel_futures=True)


def _write_scene(out: Path, recipe: Recipe, number: int) -> dict[str, Any]:
    rng = np.random.default_rng([recipe.seed, number])
    changed, unchanged = draw_pairs(rng, CHANGE_TYPES[number % 5], recipe.has_lookalike(number))
    scenes = dict(zip(VIEWS, (changed.before, changed.after, unchanged.after), strict=True))
    for k, (view, scene) in enumerate(scenes.items(), start=1):
        path = out / VIEWS[view] / f"CLEVR_{view}_{number:06d}.png"
        if not path.exists():
            image = render(scene, np.random.default_rng([recipe.seed, number, k]), recipe.width, recipe.samples)
            with atomic(path) as scratch:
                image.save(scratch, "PNG", compress_level=9 if recipe.samples > 8 else 1)
    random = Random(f"{recipe.seed}/{number}")
    views = {view: scene.to_dict() for view, scene in scenes.items()}
    return {
        "change_captions": reference_captions(changed, random),
        "no_change_captions": reference_captions(unchanged, random),
        "graph": {"change": changed.change, "index": changed.index, **views},
    }
