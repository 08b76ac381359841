"""What `cortex fit` keeps in its folder beside the systems: the plan, and the pairs with their images."""

from __future__ import annotations

import os
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cortex.data.dataset import Pair
from cortex.data.layouts.folders import NAMELESS_TABLES
from cortex.data.readers.settings import checked
from cortex.data.text import read_json
from cortex.errors import CortexError
from cortex.files import atomic, check_version, write_json
from cortex.storage.digests import file_digest
from cortex.systems.options import LEARNED_OPTIONS
from cortex.training.config import read_request
from cortex.training.recipe import RECIPE

PLAN, SPLIT_RECORD, PAIRS, IMAGES = "plan.json", "splits.json", "pairs.json", "pair-images"
WRITTEN = (PLAN, SPLIT_RECORD, PAIRS, IMAGES, "cortex", "dirl", "seeds", "predictions")
PLAN_FORMAT, PLAN_VERSION = "cortex-fit", 1
# These add runs, or find the same data and the same VLM in another way, which splits.json checks.
MAY_CHANGE = ("seeds", "dirl_only", "rte", "id_field", "caption_field", "before_field", "after_field")


@dataclass(frozen=True)
class Choices:
    """The user's flags. None leaves the choice to the stored plan, or else to the data and the device."""

    backbone: str | None = None
    text_encoder: str | None = None
    steps: int | None = None
    seeds: int | None = None
    dirl_only: bool | None = None
    plain: bool | None = None
    rte: str | None = None
    prompt: str | None = None
    detail: str | None = None
    id_field: str | None = None
    caption_field: str | None = None
    before_field: str | None = None
    after_field: str | None = None


@dataclass(frozen=True)
class StoredPlan:
    name: str  # of the run
    config: str  # the shipped one that it started from
    settings: dict[str, Any]  # the whole recipe, by dotted key
    choices: Choices

    def resumed_with(self, asked: Choices, out: Path) -> Choices:
        given = {name: value for name, value in asdict(asked).items() if value is not None}
        in_force = asdict(self.choices) | {
            "backbone": self.settings["backbone.model"],
            "text_encoder": self.settings["text.model"],
            "steps": self.settings["schedule.steps"],
            "plain": not self.settings.get("sentence_grounding"),
        }
        changed = [name for name, value in given.items() if name not in MAY_CHANGE and value != in_force[name]]
        if changed:
            flags = ", ".join(f"--{name.replace('_', '-')}" for name in changed)
            raise CortexError(f"{out}: was started with another {flags}. Leave it out, or use another folder.")
        if asked.rte:  # sentences for a run that had none
            given["dirl_only"] = asked.dirl_only
        return replace(self.choices, **given)

    def write(self, out: Path) -> None:
        write_json(out / PLAN, {"format": PLAN_FORMAT, "version": PLAN_VERSION, **asdict(self)}, indent=1)


def default_folder(dataset: str) -> Path:
    path = Path(dataset.split(",")[0]).absolute()
    return Path("runs", path.parent.name if path.stem.lower() in NAMELESS_TABLES else path.stem)


def read_plan(out: Path) -> StoredPlan | None:
    """None unless `cortex fit` started this folder."""
    if not (out / PLAN).is_file():
        return _plan_of_release_0_3(out)
    record = read_json(out / PLAN)
    if not isinstance(record, dict) or record.pop("format", None) != PLAN_FORMAT:
        return None
    check_version(out / PLAN, record.pop("version", None), PLAN_VERSION)
    return checked(StoredPlan, record, str(out / PLAN))


def _plan_of_release_0_3(out: Path) -> StoredPlan | None:
    """That release stored no plan. The recipe of its first system says the same."""
    first = next((path for name in ("cortex", "dirl") if (path := out / name / RECIPE).is_file()), None)
    splits = read_json(out / SPLIT_RECORD) if first and (out / SPLIT_RECORD).is_file() else None
    if first is None or not isinstance(splits, dict) or not {"data", "made"} <= splits.keys():
        return None
    stored = read_json(first)
    [config], recipe = stored["configs"], stored["recipe"]
    settings = {key: value for key, value in recipe.items() if key not in LEARNED_OPTIONS}
    settings |= {key: read_request(config).merged[key] for key in ("model.rte", "model.itda")}
    return StoredPlan(out.absolute().name, config, settings, Choices(prompt=recipe["prompt"]))


def write_pairs(out: Path, pairs: Sequence[Pair]) -> None:
    """With their own images, so that the folder can be moved."""
    write_json(out / PAIRS, [_row(out, pair) for pair in pairs], indent=1)


def _row(out: Path, pair: Pair) -> dict[str, object]:
    row = {
        "id": pair.id,
        "before": _kept(out, pair.before),
        "after": _kept(out, pair.after),
        "captions": pair.references,
        "type": pair.change_type,
        "split": pair.split,
        "sentences_before": pair.sentences_before,
        "sentences_after": pair.sentences_after,
        "box": pair.box,
        "mask": _kept(out, pair.mask),
    }
    return {column: value for column, value in row.items() if value is not None}


def _kept(out: Path, image: str | None) -> str | None:
    """The image's path within `out`. It is a second name for the same file, which takes no room, or else a copy."""
    if image is None:
        return None
    name = f"{IMAGES}/{file_digest(image)[:12]}-{Path(image).name}"
    if not (out / name).exists():
        (out / IMAGES).mkdir(exist_ok=True)
        try:
            os.link(os.path.realpath(image), out / name)
        except OSError:  # on another disk
            with atomic(out / name) as scratch:
                shutil.copyfile(image, scratch)
    return name
