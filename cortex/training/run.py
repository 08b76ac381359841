"""Trains the part that a config describes."""

from __future__ import annotations

import gc
import os
from pathlib import Path
from typing import Any

import torch

from cortex.data.store import Store
from cortex.extensions import extension, extensions
from cortex.parts.devices import pick_device
from cortex.systems.assembly import RunOptions, build_parts
from cortex.training.captioner import CaptionerTask
from cortex.training.config import TrainConfig
from cortex.training.corpus import Corpus
from cortex.training.imitation import ImitationTask
from cortex.training.loop import Task, fit, is_finished


def train(config: TrainConfig, options: RunOptions | None = None, corpus: Corpus | None = None) -> None:
    """Resumes where `config.out` holds an unfinished run. `corpus` saves reading the data again."""
    options, out = options or RunOptions(), Path(config.out)
    if is_finished(out, config.schedule):
        return
    device = pick_device(options.device)
    if device == "cuda":  # under `accelerate launch`, each process has a GPU of its own
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)))
    if config.part == "captioner":
        corpus = corpus or build_corpus(config, options)
    torch.manual_seed(config.schedule.seed)
    task = CaptionerTask(corpus, config, _rte_spec(config, options)) if corpus else _part_task(config)
    gc.freeze()  # the data lives as long as the run; scanning it again and again is a tenth of a step
    try:
        fit(task, config.schedule, out, device)
    finally:
        gc.unfreeze()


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
