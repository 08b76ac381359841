"""A run's stored recipe. A run resumes from it, whatever the shipped config of that name has become since."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cortex.data.dataset import Dataset
from cortex.data.readers.settings import checked
from cortex.data.text import read_json
from cortex.encoders.weights import CONFIG, WEIGHTS
from cortex.errors import CortexError
from cortex.files import check_output_folder, check_version, write_json
from cortex.models.config import ModelConfig
from cortex.storage.digests import fingerprint
from cortex.systems.checkpoints.assembly import stored_source
from cortex.systems.checkpoints.networks import AS_IN_THE_PAPERS
from cortex.systems.options import LEARNED_OPTIONS, RunOptions
from cortex.training.config import SHIPPED, TrainConfig, TrainRequest, dotted, nested
from cortex.training.state import read_progress

RECIPE = "recipe.json"
RECIPE_VERSION = 2  # version 1 does not name its shipped configs
PATHS = ("out", "dataset", "cells", "start")  # a run may be moved, so these come from the command each time
PARTS = ("backbone", "rte", "text")
SAME_KIND_OF_RUN = ("part", "model.detector", "model.rte")
RELEASE_0_1_RECIPES = SHIPPED / "release-0.1.json"  # that release stored none with its runs


def recipe_of(config: TrainConfig, options: RunOptions) -> dict[str, Any]:
    """By dotted key, as JSON would hold it, and without paths."""
    values = asdict(config) | {name: getattr(options, name) for name in LEARNED_OPTIONS}
    return {key: value for key, value in dotted(json.loads(json.dumps(values))).items() if not _is_path(key)}


def start_or_resume(request: TrainRequest, options: RunOptions, dataset: Dataset | None) -> TrainConfig:
    """The config to train: the request's in a new folder, and the stored one in a used folder."""
    config = request.config
    out = Path(config.out)
    asked = recipe_of(config, options)
    progress = read_progress(out)
    data = dataset and fingerprint([(pair.id, pair.split, pair.references) for pair in dataset.pairs])
    if progress is None:
        check_output_folder(out, [CONFIG, WEIGHTS] if _is_recipe(out / RECIPE) else [CONFIG, WEIGHTS, RECIPE])
        record = {"version": RECIPE_VERSION, "configs": request.shipped_names, "data": data, "recipe": asked}
        write_json(out / RECIPE, record, indent=1)
        return config

    if (out / RECIPE).exists():
        stored = read_json(out / RECIPE)
        if stored.get("version") != 1:
            check_version(out / RECIPE, stored.get("version"), RECIPE_VERSION)
    else:
        stored = {"recipe": _recipe_of_release_0_1(request, asked, out, progress["schedule"])}
    _refuse_another_recipe(out, request, asked, stored)
    if stored.get("data", data) != data:
        raise CortexError(f"{out}: was started with other pairs or captions. Name that dataset, or use another folder.")

    values = {key: value for key, value in stored["recipe"].items() if key not in LEARNED_OPTIONS}
    values |= {key: getattr(config, key) for key in PATHS}
    if config.part == "captioner":
        values |= _stored_parts(out)
    return checked(TrainConfig, nested(values), str(out / RECIPE))


def _is_recipe(path: Path) -> bool:
    record = read_json(path) if path.is_file() else None
    return isinstance(record, dict) and {"version", "recipe"} <= record.keys()


def _refuse_another_recipe(out: Path, request: TrainRequest, asked: dict[str, Any], stored: dict[str, Any]) -> None:
    started = stored["recipe"]
    defaults = dotted({"model": asdict(ModelConfig()) | AS_IN_THE_PAPERS})
    compared = [key for key in (*SAME_KIND_OF_RUN, *request.own, *LEARNED_OPTIONS) if not _is_path(key)]
    changed = [key for key in compared if asked.get(key, defaults.get(key)) != started.get(key, defaults.get(key))]
    if "configs" in stored and stored["configs"] != list(request.shipped_names):
        changed.append(f"config ({', '.join(stored['configs']) or 'a file of your own'})")
    if changed:
        names = ", ".join(dict.fromkeys(changed))
        raise CortexError(f"{out}: was started with another {names}. Restore it, or use another folder.")


def _recipe_of_release_0_1(
    request: TrainRequest, asked: dict[str, Any], out: Path, schedule: dict[str, Any]
) -> dict[str, Any]:
    """That release's config of the same name, with what the run's own files say over it."""
    recipe = dict(asked)
    for name in request.shipped_names:
        then = read_json(RELEASE_0_1_RECIPES).get(name)
        if then:
            recipe = then | {key: asked[key] for key in (*request.own, *LEARNED_OPTIONS) if key in asked}
    return recipe | dotted({"schedule": schedule, "model": read_json(out / CONFIG).get("model", {})})


def _stored_parts(out: Path) -> dict[str, Any]:
    """The small parts and the VLM that the run's checkpoint names. The shipped ones may be others by now."""
    checkpoint = read_json(out / CONFIG)
    parts = {
        f"{part}.path": str(out / checkpoint[part]["path"]) for part in PARTS if "path" in checkpoint.get(part, {})
    }
    has_vlm = checkpoint.get("rte", {}).get("kind") in ("vlm", "given")
    return parts | (dotted({"rte": stored_source(checkpoint["rte"])}) if has_vlm else {})


def _is_path(key: str) -> bool:
    return key in PATHS or key.endswith(".path")
