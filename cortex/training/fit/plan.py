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
from cortex.data.layouts.folders import open_dataset
from cortex.data.readers.fields import FieldRule
from cortex.data.text import read_json
from cortex.encoders.backbones import PAPER_SIDE, RESNET_STRIDE
from cortex.encoders.devices import pick_device
from cortex.encoders.hub import hub_errors, model_file
from cortex.encoders.weights import CONFIG
from cortex.errors import CortexError
from cortex.evaluation.metrics.tokens import lacks_word_breaks
from cortex.files import check_output_folder
from cortex.models.vocabulary import Tokens, split_words
from cortex.plurals import counted
from cortex.rte.table import TABLE, TableSentences
from cortex.storage.digests import fingerprint
from cortex.systems.checkpoints.assembly import build_source
from cortex.systems.options import RunOptions
from cortex.training.config import TrainRequest, read_request
from cortex.training.fit.folder import WRITTEN, Choices, StoredPlan, read_plan
from cortex.training.fit.splits import Splits, make_splits
from cortex.training.run import SENTENCE_SOURCES, unknown_images

MIN_PAIRS = 10
EPOCHS = 60
STEP_LIMITS = {"own/small": (500, 4000), "own/paper": (2000, 30_000)}
VALIDATIONS = 6  # in one run; the best of them is kept
CPU_SIDES = (128, 160)  # the backbone's input on a CPU: 8 to 10 cells a side
MAX_WORDS = 500  # of a caption
DIRL_ONLY = "Or train DIRL alone with --dirl-only."


@dataclass(frozen=True)
class Plan:
    out: Path
    dataset: Dataset  # its usable pairs, each in a split
    splits: Splits
    stored: StoredPlan
    options: RunOptions  # `rte` names the source of the sentences
    remarks: list[str]  # on the dataset as it was read

    @property
    def systems(self) -> tuple[str, ...]:
        return ("dirl",) if self.stored.choices.dirl_only else ("cortex", "dirl")

    @property
    def seeds(self) -> int:
        return self.stored.choices.seeds or 1

    def name(self, system: str, seed: int = 0) -> str:
        """What every command and page calls it."""
        return f"{self.stored.name}-{system}" + (f"-{seed}" if seed else "")

    def folder(self, system: str, seed: int) -> Path:
        return self.out / system if seed == 0 else self.out / "seeds" / f"{system}-{seed}"

    def request(self, system: str, seed: int) -> TrainRequest:
        own: dict[str, Any] = {"out": str(self.folder(system, seed)), "schedule.seed": seed}
        if system == "dirl":
            own |= {"model.rte": False, "model.itda": None}
        config = self.stored.config
        return TrainRequest(config, (config,), own, self.stored.settings | own | {"name": self.name(system, seed)})


def make_plan(source: str, out: Path, choices: Choices, options: RunOptions) -> Plan:
    """A used folder keeps the plan that it was started with, whatever the machine or the release is by now."""
    stored = read_plan(out)
    choices = replace(choices, backbone=_absolute(choices.backbone), text_encoder=_absolute(choices.text_encoder))
    if stored:
        choices = stored.resumed_with(choices, out)
    columns = choices.id_field, choices.caption_field, choices.before_field, choices.after_field
    dataset = open_dataset(source, FieldRule("references", *columns))
    pairs = [pair for pair in dataset.pairs if pair.has_images and any(pair.references)]
    check_output_folder(out, WRITTEN, [dataset.file, dataset.root], is_own=stored is not None)
    if len(pairs) < MIN_PAIRS:
        found = counted(len(pairs), "pair")
        raise CortexError(f"{dataset.name}: has {found} with both images and a caption. Training needs {MIN_PAIRS}.")

    options = replace(options, rte=choices.rte, prompt=choices.prompt, detail=choices.detail)
    if not choices.dirl_only:
        options = replace(options, rte=_sentence_source(replace(dataset, pairs=pairs), options))
    remarks = dataset.report()
    pixels, image_side = _check_images(pairs)
    splits = make_splits(pairs, pixels, dataset.name)
    dataset = replace(dataset, pairs=splits.pairs)
    if stored is None:
        config = "own/paper" if pick_device(options.device).startswith("cuda") else "own/small"
        settings = _settings(config, dataset.in_split("train"), image_side, choices)
        stored = StoredPlan(out.absolute().name, config, settings, choices)
    return Plan(out, dataset, splits, replace(stored, choices=choices), options, remarks)


def _settings(config: str, training: list[Pair], image_side: int, choices: Choices) -> dict[str, Any]:
    """The shipped config, with what follows from the data and from the user's choices."""
    batch = read_request(config).config.schedule.batch
    steps = choices.steps or int(np.clip(EPOCHS * len(training) // batch, *STEP_LIMITS[config]))
    captions = [caption for pair in training for caption in pair.references]
    tokens: Tokens = "characters" if lacks_word_breaks(captions) else "words"
    longest, pair_id = max((len(split_words(text, tokens)), pair.id) for pair in training for text in pair.references)
    if longest > MAX_WORDS:
        raise CortexError(f"Pair {pair_id}: has a caption of {longest:,} {tokens}. The limit is {MAX_WORDS}.")
    settings: dict[str, Any] = {
        "schedule.steps": steps,
        "schedule.validate_every": -(-steps // VALIDATIONS),
        "tokens": tokens,
        "model.max_length": longest + 2,  # START and END
        "backbone.side": PAPER_SIDE if config == "own/paper" else _cpu_side(image_side),
    }
    if choices.plain:
        settings["sentence_grounding"] = 0.0
    if choices.backbone:
        settings |= {"backbone.kind": _backbone_kind(choices.backbone), "backbone.model": choices.backbone}
    if choices.text_encoder:
        settings |= {"text.kind": "pooled", "text.model": choices.text_encoder}
    return read_request(config, settings).merged


def _sentence_source(dataset: Dataset, options: RunOptions) -> str:
    source = options.rte or (TABLE if dataset.has_sentences else "describer")
    if source == TABLE:
        for pair in dataset.pairs:
            TableSentences().describe(InputPair.of(pair).images)  # names the first cell that is empty or too long
    if source == "describer" and unknown_images(build_source({"kind": source}, options), dataset):
        cause = "the bundled describer does not know these images" if options.rte else "has no sentences for CORTEX"
        raise CortexError(f"{dataset.name}: {cause}. {SENTENCE_SOURCES} {DIRL_ONLY}")
    return source


def _check_images(pairs: list[Pair]) -> tuple[dict[str, list[str]], int]:
    """Reads every image, so that a damaged one is named now.

    Gives the digests of each pair's pixels, by its id, and the usual longer side of an image.
    """
    pixels, sides = {}, []
    for pair in tqdm(pairs, "Checking images", unit="pair"):
        images = [image.checked() for image in InputPair.of(pair).images]
        pixels[pair.id] = [fingerprint(image.image.tobytes(), image.size) for image in images]
        sides += [max(image.size) for image in images]
    return pixels, int(np.median(sides))


def _cpu_side(image_side: int) -> int:
    return int(np.clip(image_side // RESNET_STRIDE * RESNET_STRIDE, *CPU_SIDES))


def _backbone_kind(model: str) -> str:
    """A model of transformers has a `model_type` in its config. Other weights are read as a ResNet of timm's."""
    if os.path.isfile(model):
        return "resnet"
    with hub_errors(model, "found as a folder or on the Hugging Face Hub"):
        config = model_file(model, CONFIG)
    return "transformers" if config.is_file() and "model_type" in read_json(config) else "resnet"


def _absolute(model: str | None) -> str | None:
    return os.path.abspath(model) if model and os.path.exists(model) else model
