"""Trains the part that a config describes."""

from __future__ import annotations

import gc
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from cortex.data.store import Store
from cortex.data.text import read_json
from cortex.errors import CortexError
from cortex.extensions import extension, extensions
from cortex.files import check_version, write_json
from cortex.models.config import ModelConfig
from cortex.parts.devices import pick_device
from cortex.parts.weights import CONFIG
from cortex.systems.assembly import build_parts
from cortex.systems.loading import RunOptions
from cortex.training.captioner import CaptionerTask
from cortex.training.config import TrainConfig
from cortex.training.corpus import Corpus
from cortex.training.imitation import ImitationTask
from cortex.training.loop import STATE, Task, fit, is_finished

RECIPE, RECIPE_VERSION = "recipe.json", 1
PATHS = ("out", "dataset", "cells", "start")


def train(config: TrainConfig, options: RunOptions | None = None, corpus: Corpus | None = None) -> None:
    """Resumes where `config.out` holds an unfinished run. `corpus` saves reading the data again."""
    options, out = options or RunOptions(), Path(config.out)
    finished = is_finished(out, config.schedule)
    claim(out, config, options)
    if finished:
        return
    device = pick_device(options.device)
    if device.startswith("cuda"):  # under `accelerate launch`, each process has a GPU of its own
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", device.partition(":")[2] or 0)))
    if config.part == "captioner":
        corpus = corpus or build_corpus(config, options)
    torch.manual_seed(config.schedule.seed)
    task = CaptionerTask(corpus, config, _rte_spec(config, options)) if corpus else _part_task(config)
    gc.freeze()  # the data lives as long as the run; scanning it again and again is a tenth of a step
    try:
        fit(task, config.schedule, out, device)
    finally:
        gc.unfreeze()


def claim(out: Path, config: TrainConfig, options: RunOptions) -> None:
    """Refuse to mix two recipes in one folder. Paths may change, since a run may be moved."""
    chosen = {name: getattr(options, name) for name in ("prompt", "authors_protocol")}
    recipe = _flat(json.loads(json.dumps(asdict(config) | chosen)))
    recipe = {key: value for key, value in recipe.items() if key not in PATHS and not key.endswith(".path")}
    if (out / STATE).exists():
        if (out / RECIPE).exists():
            stored = read_json(out / RECIPE)
            check_version(out / RECIPE, stored.get("version"), RECIPE_VERSION)
            started = dict.fromkeys(key for key in recipe if "." in key) | stored["recipe"]
        else:  # release 0.1 kept no recipe, but its checkpoint gives the model
            model = read_json(out / CONFIG).get("model", {}) if (out / CONFIG).exists() else {}
            wanted = asdict(ModelConfig()) | config.model
            started = _flat({"model": model and {"fusion": "pooled"} | model})
            recipe = recipe | _flat({"model": wanted})
            started = {
                key: value for key, value in started.items() if key[6:] in (*config.model, "detector", "rte", "itda")
            }
        if changed := [key for key, value in started.items() if recipe.get(key) != value]:
            raise CortexError(
                f"{out}: was started with another {', '.join(changed)}. Restore it, or use another folder."
            )
    else:
        write_json(out / RECIPE, {"version": RECIPE_VERSION, "recipe": recipe}, indent=1)


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    nested = (_flat(v, f"{prefix}{k}.") if isinstance(v, dict) else {prefix + k: v} for k, v in values.items())
    return {key: value for part in nested for key, value in part.items()}


def build_corpus(config: TrainConfig, options: RunOptions) -> Corpus:
    dataset, parts = config.open_dataset(), build_parts(config.parts, Path(), options)
    kind = next((kind for kind in extensions("corpus") if kind.suits(dataset, parts)), Corpus)
    return kind(dataset, parts, config, Store(keep_large=True))


def _rte_spec(config: TrainConfig, options: RunOptions) -> dict[str, Any]:
    """What the checkpoint remembers of its RTE source. Addresses and folders are not kept."""
    if options.rte is None:
        return config.rte | ({"prompt": options.prompt} if options.prompt else {})
    if options.rte == "describer":
        return {"kind": "describer"}
    if "://" in options.rte or Path(options.rte).exists():
        return {"kind": "given"}
    return config.rte | {"kind": "vlm", "model": options.rte} | ({"prompt": options.prompt} if options.prompt else {})


def _part_task(config: TrainConfig) -> Task:
    if config.part != "imitator":
        return extension("task", config.part)(config)
    dataset = config.open_dataset()
    splits = dataset.in_split("train")[: config.train_pairs], dataset.in_split("val")[: config.validation_pairs]
    return ImitationTask(config.teacher, *([str(pair.after) for pair in pairs] for pairs in splits))
