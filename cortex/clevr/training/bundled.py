"""The recipe of the bundled systems, from the first rendered scene to the folder that ships."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cortex.clevr.describer import closeups
from cortex.clevr.scenes.generate import Recipe, generate
from cortex.data.text import read_json
from cortex.files import DEFAULT_SYSTEMS
from cortex.systems.checkpoint import copy_part
from cortex.systems.loading import RunOptions
from cortex.training.config import TrainConfig, load_config
from cortex.training.corpus import Corpus
from cortex.training.loop import is_finished
from cortex.training.run import build_corpus, train

PARTS = ("cells", "backbone", "closeups", "text", "imitator", "describer-cells", "describer", "describer-closeups")
SYSTEMS = ("dirl-objects", "cortex", "dirl", "cortex-scorer", "scorer", "cortex-smart", "smart")
TRAINING_SCENES = Recipe(seed=1, width=240, samples=4)
LOOKALIKE_SCENES = Recipe(seed=1, width=240, samples=4, lookalikes_from=7000)
TEST_SCENES = Recipe(seed=2)
TRIAL = {"schedule.steps": 2, "closeups": 8}


@dataclass
class Workshop:
    """A working folder. Whatever is finished in it is not done again."""

    work: Path
    device: str | None = None
    trial: bool = False
    _corpora: dict[str, tuple[str, Corpus]] = field(default_factory=dict)

    def rebuild(self, out: Path, workers: int) -> None:
        self.render_training_scenes(workers)
        scenes = self.render("lookalike-scenes", LOOKALIKE_SCENES, 15_000, workers)
        # Validation comes at the end only, so that what ships has had every step.
        harder = {"dataset": str(scenes), "schedule.validate_every": 12_000}
        for name in (*PARTS, *SYSTEMS):
            self.train(self.config(name, harder if name in DEFAULT_SYSTEMS else None))
        for name in ("backbone", "text", "imitator", "describer", *SYSTEMS):
            copy_part(self.work / name, out / name)

    def render_training_scenes(self, workers: int, scenes: int = 18_000) -> None:
        self.render("scenes", TRAINING_SCENES, scenes, workers)

    def render(self, name: str, recipe: Recipe, scenes: int, workers: int) -> Path:
        folder, (scenes, val) = self.work / name, (15, 5) if self.trial else (scenes, 300)
        done = (folder / "scene_graphs.json").is_file() and read_json(folder / "splits.json")
        if not done or sum(map(len, done.values())) < scenes:
            generate(folder, scenes, recipe, val=val, workers=workers)
        return folder

    def render_test_scenes(self, workers: int) -> Path:
        """2,000 pairs that nothing was trained or tuned on, at CLEVR's own size."""
        folder, scenes = self.work / "test-scenes", 5 if self.trial else 1000
        if not (folder / "scene_graphs.json").is_file():
            generate(folder, scenes, TEST_SCENES, test=scenes, workers=workers)
        return folder

    def config(self, name: str, overrides: Mapping[str, Any] | None = None) -> TrainConfig:
        paths = {"dataset": "scenes", "cells": "cells", "out": name, "text.path": "text"}
        paths |= {"backbone.path": "backbone"} if name == "dirl-objects" else {"backbone.path": "imitator"}
        paths |= {"start": "backbone", "cells": "describer-cells"} if "describer" in name else {"rte.path": "describer"}
        if name.endswith("closeups"):
            paths |= {
                "dataset": "closeup-crops",
                "out": f"{'describer' if 'start' in paths else 'backbone'}/{closeups.FOLDER}",
            }
        settings = {key: str(self.work / folder) for key, folder in paths.items()} | dict(overrides or {})
        return load_config(f"bundled/{name}", settings | (TRIAL if self.trial else {}))

    def train(self, config: TrainConfig) -> None:
        if not is_finished(Path(config.out), config.schedule):
            train(config, RunOptions(self.device), self._corpus(config) if config.part == "captioner" else None)

    def _corpus(self, config: TrainConfig) -> Corpus:
        """Systems that read the same sentences share one corpus, and the baselines use its features."""
        key = repr((config.dataset, config.backbone, config.train_pairs))
        if key in self._corpora and not config.model.get("rte"):
            return self._corpora[key][1].without_text()
        if self._corpora.get(key, ("",))[0] != repr(config.parts):
            self._corpora = {key: (repr(config.parts), build_corpus(config, RunOptions(self.device)))}
        return self._corpora[key][1]
