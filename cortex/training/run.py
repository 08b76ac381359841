"""Trains the part that a config describes."""

from __future__ import annotations

import gc
import os
from pathlib import Path
from typing import Any

import torch

from cortex.data.dataset import Dataset
from cortex.data.inputs import InputPair
from cortex.encoders.backbones import RESNET_101
from cortex.encoders.devices import pick_device
from cortex.errors import CortexError
from cortex.extensions import extension, extensions
from cortex.models.config import ModelConfig
from cortex.rte.source import SentenceSource
from cortex.systems.checkpoints.assembly import SMALL_KINDS, build_parts, source_record
from cortex.systems.options import RunOptions
from cortex.training.captioner.corpus import TrainingCorpus
from cortex.training.captioner.task import CaptionerTask
from cortex.training.config import TrainConfig, TrainRequest, nested
from cortex.training.imitator.task import ImitationTask
from cortex.training.loop import Task, run_loop
from cortex.training.recipe import recipe_of, start_or_resume
from cortex.training.state import read_progress

CHECKED_IMAGES = 12  # before training, so many are shown to the describer
UNKNOWN_SHARE = 0.25  # of those; the check has a few false alarms
NEEDS_SCENE_GRAPHS = ("grounding", "reverse", "no_pixels_share")
SENTENCE_SOURCES = (
    "Give each image's sentences in the table's columns sentences_before and sentences_after, or name a "
    "vision-language model with --rte: a Hub id such as HuggingFaceTB/SmolVLM-500M-Instruct, or a server as URL#MODEL."
)


def train(request: TrainRequest, options: RunOptions | None = None, dataset: Dataset | None = None) -> TrainConfig:
    """Resumes where the output folder holds an unfinished run. `dataset` replaces the config's."""
    options = options or RunOptions()
    if request.config.part == "captioner":
        dataset = dataset or request.config.open_dataset()
    config = start_or_resume(request, options, dataset)
    out = Path(config.out)
    progress = read_progress(out)
    if progress and progress["step"] == config.schedule.steps:
        return config
    device = training_device(options)
    task = build_task(config, options, device, dataset)
    gc.freeze()  # the data lives as long as the run; scanning it again and again is a tenth of a step
    try:
        run_loop(task, config.schedule, out, device)
    finally:
        gc.unfreeze()
    return config


def training_device(options: RunOptions) -> str:
    """Under `accelerate launch`, each process takes its own GPU before anything leaves a context on GPU 0."""
    if "LOCAL_RANK" in os.environ and options.device != "cpu" and torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    device = pick_device(options.device)
    if device.startswith("cuda:") and "LOCAL_RANK" not in os.environ:
        torch.cuda.set_device(device)
    return device


def build_task(config: TrainConfig, options: RunOptions, device: str = "cpu", dataset: Dataset | None = None) -> Task:
    if config.part == "captioner":
        corpus = build_corpus(config, options, device, dataset or config.open_dataset())
        torch.manual_seed(config.schedule.seed)
        return CaptionerTask(corpus, config, checkpoint_record(corpus, config, options))
    torch.manual_seed(config.schedule.seed)
    if config.part != "imitator":
        task: Task = extension("task", config.part)(config)
        return task
    dataset = dataset or config.open_dataset()
    train_images = [str(pair.after) for pair in dataset.in_split("train")[: config.train_pairs]]
    validation_images = [str(pair.after) for pair in dataset.in_split("val")[: config.validation_pairs]]
    return ImitationTask(config.teacher, train_images, validation_images)


def build_corpus(config: TrainConfig, options: RunOptions, device: str, dataset: Dataset) -> TrainingCorpus:
    parts = build_parts(config.parts, Path(), options)
    warning = parts.rte and unknown_images(parts.rte, dataset)
    if warning:
        raise CortexError(f"{dataset.root}: the RTE source does not know these images. {warning} {SENTENCE_SOURCES}")
    kind = next((kind for kind in extensions("corpus") if kind.suits(dataset, parts, config)), TrainingCorpus)
    unmet = [name for name in NEEDS_SCENE_GRAPHS if getattr(config, name) and not kind.has_scene_graphs]
    if unmet:
        raise CortexError(
            f"{dataset.root}: {' and '.join(unmet)} can only be used with a bundled backbone on scenes from "
            "`cortex generate`. For your own data, use `cortex fit`, or set each to 0."
        )
    corpus: TrainingCorpus = kind(dataset, parts, config, options.open_store(), device)
    return corpus


def unknown_images(source: SentenceSource, dataset: Dataset) -> str | None:
    """Why the source cannot describe these images, if it cannot. The bundled describer would call a house a cube."""
    pairs = [pair for pair in dataset.pairs if pair.has_images]
    if pairs and dataset.scene(pairs[0]):  # generated scenes are what it learns from
        return None
    sample = pairs[:: max(1, len(pairs) // CHECKED_IMAGES)]
    warnings = [warning for pair in sample for warning in source.warnings(InputPair.of(pair).before)]
    return warnings[0] if len(warnings) > UNKNOWN_SHARE * len(sample) else None


def checkpoint_record(corpus: TrainingCorpus, config: TrainConfig, options: RunOptions) -> dict[str, Any]:
    """What a checkpoint says about its data, parts and recipe."""
    about = {
        "name": config.name,
        "size": _size(corpus, config),
        "trained_on": corpus.name,
        "grounded": config.grounding > 0,
        "itda_supervised": config.grounding > 0 and config.supervise_itda,
        "sentence_grounding": config.grounds_sentences,
        "trained_with_leak": corpus.parts.authors_protocol,
    }
    data = {"layout": corpus.dataset.layout, "train_pairs": len(corpus.train), "val_pairs": len(corpus.validation)}
    record = {"about": about, "data": data, "backbone": _with_absolute_model(config.backbone)}
    if corpus.parts.rte:
        record |= {
            "rte": source_record(corpus.parts.rte, config.rte, options),
            "text": _with_absolute_model(config.text),
        }
    recipe = nested(recipe_of(config, options))
    stated_above = ("name", "tokens", "trained_on", "backbone", "rte", "text", "model", "teacher", "closeups")
    return record | {"recipe": {key: value for key, value in recipe.items() if key not in stated_above}}


def _size(corpus: TrainingCorpus, config: TrainConfig) -> str:
    if config.backbone["kind"] in SMALL_KINDS and corpus.has_scene_graphs:
        return "bundled"
    papers_backbone = config.backbone["kind"] == "resnet" and config.backbone.get("model", RESNET_101) == RESNET_101
    papers_width = config.model.get("width", ModelConfig.width) == ModelConfig.width
    return "paper" if papers_backbone and papers_width else "custom"


def _with_absolute_model(spec: dict[str, Any]) -> dict[str, Any]:
    """A model on the disk must be found from any working folder."""
    if "model" in spec and os.path.exists(spec["model"]):
        return spec | {"model": os.path.abspath(spec["model"])}
    return spec
