"""Trains the part that a config describes."""

from __future__ import annotations

import gc
import os
from pathlib import Path
from typing import Any

import torch

from cortex.data.dataset import Dataset
from cortex.data.layouts import open_dataset
from cortex.data.store import Store
from cortex.errors import CortexError
from cortex.models.devices import pick_device
from cortex.models.parts import RunOptions, build_parts
from cortex.scenes.graph import Scene
from cortex.training.captioner import CaptionerTask
from cortex.training.cells import CellTask, LabelledImage
from cortex.training.closeups import CloseupTask
from cortex.training.config import TrainConfig
from cortex.training.context import ContextTask
from cortex.training.corpus import Corpus
from cortex.training.loop import Task, fit, is_finished
from cortex.training.text import TextTask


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
    task = CaptionerTask(corpus, config, _rte_spec(config, options)) if corpus else _small_task(config)
    gc.freeze()  # the data lives as long as the run; scanning it again and again is a tenth of a step
    try:
        fit(task, config.schedule, out, device)
    finally:
        gc.unfreeze()


def build_corpus(config: TrainConfig, options: RunOptions) -> Corpus:
    dataset = _dataset(config)
    return Corpus(dataset, build_parts(config.parts, Path(), options), config, Store(keep_large=True))


def _rte_spec(config: TrainConfig, options: RunOptions) -> dict[str, Any]:
    """What the checkpoint remembers of its RTE source. Addresses and folders are not kept."""
    if options.rte is None:
        return config.rte | ({"prompt": options.prompt} if options.prompt else {})
    if options.rte == "describer":
        return {"kind": "describer"}
    if "://" in options.rte or Path(options.rte).exists():
        return {"kind": "given"}
    return config.rte | {"kind": "vlm", "model": options.rte} | ({"prompt": options.prompt} if options.prompt else {})


def _dataset(config: TrainConfig) -> Dataset:
    if not config.dataset:
        raise CortexError("This config names no dataset. Give one with --dataset.")
    return open_dataset(config.dataset)


def _small_task(config: TrainConfig) -> Task:
    if config.part == "text":
        return TextTask()
    if config.part == "closeups":
        return CloseupTask(Path(config.cells), Path(config.dataset or config.out), config.closeups)
    dataset = _dataset(config)
    images = _labelled(dataset, "train", config.train_pairs), _labelled(dataset, "val", config.validation_pairs)
    return CellTask(*images) if config.part == "cells" else ContextTask(Path(config.cells), *images)


def _labelled(dataset: Dataset, split: str, limit: int | None) -> list[LabelledImage]:
    images: dict[str, Scene] = {}
    for pair in dataset.in_split(split)[:limit]:
        if (graph := dataset.graph(pair)) is None:
            raise CortexError(f"{dataset.root}: has no scene graphs. Make scenes with `cortex generate`.")
        images |= {str(pair.before): graph.before, str(pair.after): graph.after}
    return list(images.items())
