"""Builds the training task of each part that learns from scene graphs."""

from __future__ import annotations

from pathlib import Path

from cortex.clevr.graph import Scene
from cortex.clevr.training.cells import CellTask, LabelledImage
from cortex.clevr.training.closeups import CloseupTask
from cortex.clevr.training.context import ContextTask
from cortex.clevr.training.text import TextTask
from cortex.clevr.truth import graph_of
from cortex.data.dataset import Dataset
from cortex.errors import CortexError
from cortex.training.config import TrainConfig
from cortex.training.loop import Task


def build_task(config: TrainConfig) -> Task:
    start = Path(config.start) if config.start else None
    if config.part == "text":
        return TextTask(Path(config.out))
    if config.part == "closeups":
        return CloseupTask(Path(config.cells), Path(config.dataset or config.out), config.closeups, start)
    dataset = config.open_dataset()
    images = _labelled(dataset, "train", config.train_pairs), _labelled(dataset, "val", config.validation_pairs)
    return CellTask(*images, start) if config.part == "cells" else ContextTask(Path(config.cells), *images, start)


def _labelled(dataset: Dataset, split: str, limit: int | None) -> list[LabelledImage]:
    images: dict[str, Scene] = {}
    for pair in dataset.in_split(split)[:limit]:
        if (graph := graph_of(dataset, pair)) is None:
            raise CortexError(f"{dataset.root}: has no scene graphs. Make scenes with `cortex generate`.")
        images |= {str(pair.before): graph.before, str(pair.after): graph.after}
    return list(images.items())
