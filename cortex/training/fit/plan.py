"""Checks a user's dataset and choices, and works out what to train. Nothing here takes long."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from cortex.data.dataset import Dataset, Pair
from cortex.data.inputs import InputPair
from cortex.data.text import read_json
from cortex.encoders.backbones import PAPER_SIDE, RESNET_STRIDE
from cortex.encoders.hub import hub_errors
from cortex.encoders.weights import CONFIG
from cortex.errors import CortexError
from cortex.models.vocabulary import split_words
from cortex.plurals import counted
from cortex.rte.table import TABLE, TableSentences
from cortex.systems.checkpoints.assembly import build_source
from cortex.systems.options import RunOptions
from cortex.training.config import Request, read_request
from cortex.training.fit.splits import with_splits
from cortex.training.run import SENTENCE_SOURCES, unknown_images

MIN_PAIRS = 10
EPOCHS = 60
STEP_LIMITS = {"own/small": (500, 4000), "own/paper": (2000, 30_000)}
VALIDATIONS = 6  # in one run; the best of them is kept
CPU_SIDES = (128, 160)  # the backbone's input on a CPU: 8 to 10 cells a side
MAX_WORDS = 60  # of a caption; a longer one is cut
DIRL_ONLY = "Or train DIRL alone with --dirl-only."


@dataclass(frozen=True)
class Choices:
    """What the user said. None leaves the choice to the data and the device."""

    out: Path
    backbone: str | None = None
    text_encoder: str | None = None
    steps: int | None = None
    seeds: int = 1
    dirl_only: bool = False


@dataclass(frozen=True)
class Plan:
    dataset: Dataset  # its usable pairs, each in a split
    made_splits: list[str]
    choices: Choices
    options: RunOptions  # `rte` names the source of the sentences
    config: str  # a shipped one
    chosen: dict[str, Any]  # settings that the user gave
    derived: dict[str, Any]  # settings that follow from the data

    @property
    def systems(self) -> tuple[str, ...]:
        return ("dirl",) if self.choices.dirl_only else ("cortex", "dirl")

    def folder(self, system: str, seed: int) -> Path:
        return self.choices.out / system if seed == 0 else self.choices.out / "seeds" / f"{system}-{seed}"

    def request(self, system: str, seed: int) -> Request:
        own = self.chosen | {"out": str(self.folder(system, seed)), "schedule.seed": seed}
        if system == "dirl":
            own = {key: value for key, value in own.items() if not key.startswith("text.")}
            own |= {"model.rte": False, "model.itda": None}
        return replace(read_request(self.config, self.derived | own), own=own)


def make_plan(dataset: Dataset, choices: Choices, options: RunOptions, device: str) -> Plan:
    pairs = [pair for pair in dataset.pairs if pair.has_images and any(pair.references)]
    if len(pairs) < MIN_PAIRS:
        found = counted(len(pairs), "pair")
        raise CortexError(f"{dataset.name}: has {found} with both images and a caption. Training needs {MIN_PAIRS}.")
    dataset = replace(dataset, pairs=pairs)
    if not choices.dirl_only:
        options = replace(options, rte=_sentence_source(dataset, options))
    image_side = _check_images(pairs)
    pairs, made_splits = with_splits(pairs, dataset.name)
    dataset = replace(dataset, pairs=pairs)

    config = "own/paper" if device.startswith("cuda") else "own/small"
    batch = read_request(config).config.schedule.batch
    training = dataset.in_split("train")
    steps = choices.steps or int(np.clip(EPOCHS * len(training) // batch, *STEP_LIMITS[config]))
    longest = max(len(split_words(caption)) for pair in training for caption in pair.references)
    derived = {
        "schedule.steps": steps,
        "schedule.validate_every": -(-steps // VALIDATIONS),
        "model.max_length": min(longest, MAX_WORDS) + 2,  # START and END
        "backbone.side": PAPER_SIDE if config == "own/paper" else _cpu_side(image_side),
    }
    chosen: dict[str, Any] = {}
    if choices.steps:
        chosen["schedule.steps"] = choices.steps
    if choices.backbone:
        chosen |= {"backbone.kind": _backbone_kind(choices.backbone), "backbone.model": _absolute(choices.backbone)}
    if choices.text_encoder:
        chosen |= {"text.kind": "pooled", "text.model": _absolute(choices.text_encoder)}
    return Plan(dataset, made_splits, choices, options, config, chosen, derived)


def _sentence_source(dataset: Dataset, options: RunOptions) -> str:
    source = options.rte or (TABLE if dataset.has_sentences else "describer")
    if source == TABLE:
        for pair in dataset.pairs:
            TableSentences().describe(InputPair.of(pair).images)  # names the first cell that is empty or too long
    if source == "describer" and unknown_images(build_source({"kind": source}, options), dataset):
        cause = "the bundled describer does not know these images" if options.rte else "has no sentences for CORTEX"
        raise CortexError(f"{dataset.name}: {cause}. {SENTENCE_SOURCES} {DIRL_ONLY}")
    return source


def _check_images(pairs: list[Pair]) -> int:
    """Reads every image, so that a damaged one is named now. Gives their usual longer side."""
    sides = []
    for pair in tqdm(pairs, "Checking images", unit="pair"):
        sides += [max(image.checked().size) for image in InputPair.of(pair).images]
    return int(np.median(sides))


def _cpu_side(image_side: int) -> int:
    return int(np.clip(image_side // RESNET_STRIDE * RESNET_STRIDE, *CPU_SIDES))


def _backbone_kind(model: str) -> str:
    """A model of transformers has a `model_type` in its config. Other weights are read as a ResNet of timm's."""
    if os.path.exists(model):
        config = Path(model, CONFIG)
    else:
        from huggingface_hub import hf_hub_download

        with hub_errors(model, "found as a folder or on the Hugging Face Hub"):
            config = Path(hf_hub_download(model, CONFIG))
    return "transformers" if config.is_file() and "model_type" in read_json(config) else "resnet"


def _absolute(model: str) -> str:
    return os.path.abspath(model) if os.path.exists(model) else model
