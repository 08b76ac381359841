"""Training configs: YAML files, each of which may build on another through `base`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

import pydantic

from cortex.data.dataset import Dataset
from cortex.data.layouts import open_dataset
from cortex.data.settings import parse_yaml, read_yaml
from cortex.errors import CortexError
from cortex.training.loop import Schedule

SHIPPED = Path(__file__).parent / "configs"
Settings = TypeVar("Settings")


@dataclass(frozen=True)
class TrainConfig:
    part: Literal["imitator", "cells", "backbone", "closeups", "text", "captioner"]
    out: str
    schedule: Schedule
    dataset: str = ""
    train_pairs: int | None = None  # use only the first of the split
    validation_pairs: int | None = None
    cells: str = ""  # for a backbone and its second look: the folder of the trained CNN
    start: str = ""  # for those three: a finished backbone to go on from, now in any light and with coarse JPEG
    teacher: str = ""  # for an imitator: a ResNet's Hub id or file
    closeups: int = 60_000  # for a second look: how many to render

    # The rest is for captioners.
    trained_on: str = ""
    backbone: dict[str, Any] = field(default_factory=dict)
    rte: dict[str, Any] = field(default_factory=dict)
    text: dict[str, Any] = field(default_factory=dict)
    model: dict[str, Any] = field(default_factory=dict)
    losses: dict[str, float] = field(default_factory=dict)  # weights, over the detector's own
    align_weight: float = 1e-4  # the paper's lambda
    align_terms: tuple[Literal["static", "dynamic"], ...] = ("static", "dynamic")
    grounding: float = 0.0  # the weight of our grounding losses, which need scene graphs
    cells_per_step: int = 0  # a saving: all but the last steps read only so many cells of each pair
    loss_pairs: int | None = None  # a saving: the detector's losses and L_align use only so many pairs of a batch
    no_change_share: float | None = None  # of each batch; the dataset's own if not set
    lookalike_share: float = 0.0  # of changed pairs, drawn from those whose object only a relation can pick out
    hidden_share: float = 0.0  # of no-change pairs, drawn from those whose second view all but hides an object
    swap_twin: float = 0.0  # how often a scene's unchanged view stands in for its before view
    reverse: float = 0.0  # how often a pair runs backwards; needs scene graphs
    select_by: Literal["CIDEr", "right"] = "CIDEr"

    @property
    def parts(self) -> dict[str, Any]:
        """The frozen parts that this captioner reads."""
        if self.model.get("rte") and not self.text:
            raise CortexError("model.rte is set, so the config needs `rte` and `text` sections.")
        return {"backbone": self.backbone} | ({"rte": self.rte, "text": self.text} if self.model.get("rte") else {})

    def open_dataset(self) -> Dataset:
        if not self.dataset:
            raise CortexError("This config names no dataset. Give one with --dataset.")
        return open_dataset(self.dataset)


def shipped_configs() -> list[str]:
    return sorted(path.relative_to(SHIPPED).with_suffix("").as_posix() for path in SHIPPED.glob("*/[!_]*.yaml"))


def load_config(name: str | Path, overrides: Mapping[str, Any] | None = None) -> TrainConfig:
    """A file, or the name of a shipped config. `overrides` has dotted keys, like "schedule.steps"."""
    values = _read(_locate(str(name), Path()), [])
    for key, value in (overrides or {}).items():
        for part in reversed(key.split(".")):
            value = {part: value}
        values = _merge(values, value)
    return checked(TrainConfig, values, str(name))


def checked(kind: type[Settings], values: Mapping[str, Any], name: str) -> Settings:
    try:
        return pydantic.TypeAdapter(kind).validate_python(values, extra="forbid")
    except pydantic.ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise CortexError(f"{name}: {faults}.") from error


def parse_overrides(settings: Sequence[str]) -> dict[str, Any]:
    if odd := [setting for setting in settings if "=" not in setting]:
        raise CortexError(f"--set {odd[0]}: expected KEY=VALUE, as in schedule.steps=500.")
    return {key: parse_yaml(f"--set {key}", value) for key, value in (setting.split("=", 1) for setting in settings)}


def _locate(name: str, near: Path) -> Path:
    for path in (near / name, near / f"{name}.yaml", SHIPPED / f"{name}.yaml"):
        if path.is_file():
            return path
    raise CortexError(f"{name}: no such config. Name a YAML file, or one of: {', '.join(shipped_configs())}.")


def _read(path: Path, chain: list[Path]) -> dict[str, Any]:
    if path.resolve() in chain:
        raise CortexError(f"{path}: builds on itself through `base`.")
    values = read_yaml(path)
    bases = values.pop("base", [])
    merged: dict[str, Any] = {}
    for base in bases if isinstance(bases, list) else [bases]:
        merged = _merge(merged, _read(_locate(str(base), path.parent), [*chain, path.resolve()]))
    return _merge(merged, values)


def _merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merge(base[key], value) if both else value
    return merged
