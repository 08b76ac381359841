"""Training configs: YAML files. Each shipped recipe is whole in one file; a user's may build on others with `base`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from cortex.data.dataset import Dataset
from cortex.data.layouts.folders import open_dataset
from cortex.data.readers.settings import checked, parse_yaml, read_yaml
from cortex.errors import CortexError
from cortex.models.vocabulary import Tokens
from cortex.training.loop import Schedule

SHIPPED = Path(__file__).parent / "configs"


@dataclass(frozen=True)
class TrainConfig:
    part: Literal["imitator", "cells", "backbone", "closeups", "text", "captioner"]
    out: str
    schedule: Schedule
    dataset: str = ""
    train_pairs: int | None = None  # use only the first of the split
    validation_pairs: int | None = None
    cells: str = ""  # for the describer's transformer and its close-up reader: the folder of its trained CNN
    start: str = ""  # for those three: a finished describer, whose weights they start from
    teacher: str = ""  # for an imitator: a ResNet's Hub id or file
    closeups: int = 60_000  # for a close-up reader: how many to render

    # The rest is for captioners.
    name: str = ""  # what commands and pages call the system; its folder's name if not set
    trained_on: str = ""  # what the checkpoint calls its data; the dataset's name if not set
    backbone: dict[str, Any] = field(default_factory=dict)
    rte: dict[str, Any] = field(default_factory=dict)
    text: dict[str, Any] = field(default_factory=dict)
    model: dict[str, Any] = field(default_factory=dict)
    tokens: Tokens = "release"  # how captions are cut
    standardise: bool = False  # train on centred features and vectors of unit size
    input_noise: float = 0.0  # its standard deviation; it keeps a model from learning a few pairs by heart
    difference_gain: float = 0.0  # if set, CORTEX starts by reading the difference of the two images' text
    select_by: Literal["CIDEr", "right"] = "CIDEr"

    # The objective; objective.py has the formula.
    losses: dict[str, float] = field(default_factory=dict)
    align_weight: float = 1e-4
    align_terms: tuple[Literal["static", "dynamic"], ...] = ("static", "dynamic")
    sentence_grounding: float = 0.0
    subject_offset: float = 0.0  # in cells, for a backbone whose features lie up and to the left of a thing
    subject_prior: float = 10.0  # in logits, between a novel cell and one that other images have too
    sentence_contrast: bool = True
    sentence_layer_share: float = 1.0  # of that grounding's gradient, that reaches the layer which captions read too
    grounding: float = 0.0  # needs scene graphs
    supervise_itda: bool = True  # false keeps `grounding` to the change map

    # Ways to make a step cheaper.
    cells_per_step: int = 0  # all but the last steps read only so many cells of each pair
    all_cells_from: float = 0.96  # this share of the steps; the rest read whole images, as the finished model will
    loss_pairs: int | None = None  # the detector's losses and L_align use only so many pairs of a batch
    grounding_pairs: int = 32  # and grounding from sentences so many; its cost grows with the square of this

    # How pairs are drawn. Each is a share of the pairs.
    no_change_share: float | None = None  # the dataset's own if not set
    swap_twin: float = 0.0  # the scene's no-change view stands in for its before view
    no_sentences_share: float = 0.0  # read without sentences
    # These need scene graphs.
    reverse: float = 0.0  # run backwards
    lookalike_share: float = 0.0  # of changed pairs: only a relation tells the object from another
    hidden_share: float = 0.0  # of no-change pairs: the second view almost hides an object
    reworded_share: float = 0.0  # the sentences are in other words, and may leave out attributes
    wrong_sentence_share: float = 0.0  # one sentence is false, missing or about no object
    no_pixels_share: float = 0.0  # the pixels are withheld, and one edited sentence shows the change

    @property
    def parts(self) -> dict[str, Any]:
        """The frozen parts that this captioner reads."""
        if not self.model.get("rte"):
            return {"backbone": self.backbone}
        if not self.text:
            raise CortexError("model.rte is set, so the config needs `rte` and `text` sections.")
        return {"backbone": self.backbone, "rte": self.rte, "text": self.text}

    @property
    def grounds_sentences(self) -> bool:
        return bool(self.sentence_grounding and self.model.get("itda"))

    def open_dataset(self) -> Dataset:
        if not self.dataset:
            raise CortexError("This config names no dataset. Give one with --dataset.")
        return open_dataset(self.dataset)


@dataclass(frozen=True)
class TrainRequest:
    """What a command asks to train. What the user said is kept apart from what a release ships, which may change."""

    name: str
    shipped_names: tuple[str, ...]  # the shipped configs that it is, or builds on
    own: dict[str, Any]  # from the user's files and flags, by dotted key
    merged: dict[str, Any]  # everything, by dotted key

    @property
    def config(self) -> TrainConfig:
        return checked(TrainConfig, nested(self.merged), self.name)


def shipped_configs() -> list[str]:
    return sorted(_shipped_name(path) for path in SHIPPED.glob("*/*.yaml"))


def read_request(name: str | Path, overrides: Mapping[str, Any] | None = None) -> TrainRequest:
    """A file, or the name of a shipped config. `overrides` has dotted keys, like "schedule.steps"."""
    shipped_names = []
    own: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for path, values in _files(_locate(str(name), Path()), []):
        merged |= values
        if path.is_relative_to(SHIPPED):
            shipped_names.append(_shipped_name(path))
        else:
            own |= values
    given = dotted(overrides or {})
    return TrainRequest(str(name), tuple(shipped_names), own | given, merged | given)


def load_config(name: str | Path, overrides: Mapping[str, Any] | None = None) -> TrainConfig:
    return read_request(name, overrides).config


def parse_overrides(settings: Sequence[str]) -> dict[str, Any]:
    overrides = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise CortexError(f"--set {setting}: expected KEY=VALUE, as in schedule.steps=500.")
        overrides[key] = parse_yaml(f"--set {key}", value)
    return overrides


def dotted(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"a": {"b": 1}} -> {"a.b": 1}"""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            flat |= dotted(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `dotted`."""
    tree: dict[str, Any] = {}
    for key, value in values.items():
        *sections, last = key.split(".")
        branch = tree
        for section in sections:
            if not isinstance(branch.get(section), dict):
                branch[section] = {}
            branch = branch[section]
        branch[last] = value
    return tree


def _shipped_name(path: Path) -> str:
    return path.relative_to(SHIPPED).with_suffix("").as_posix()


def _locate(name: str, near: Path) -> Path:
    for path in (near / name, near / f"{name}.yaml", SHIPPED / f"{name}.yaml"):
        if path.is_file():
            return path
    raise CortexError(f"{name}: no such config. Name a YAML file, or one of: {', '.join(shipped_configs())}.")


def _files(path: Path, chain: list[Path]) -> list[tuple[Path, dict[str, Any]]]:
    """The file's bases and then the file itself, each with its values by dotted key."""
    if path.resolve() in chain:
        raise CortexError(f"{path}: builds on itself through `base`.")
    values = read_yaml(path)
    bases = values.pop("base", [])
    files = []
    for base in bases if isinstance(bases, list) else [bases]:
        files += _files(_locate(str(base), path.parent), [*chain, path.resolve()])
    return [*files, (path, dotted(values))]
