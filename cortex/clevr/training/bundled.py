"""The recipe of the bundled systems, from the first rendered scene to the folder that ships."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cortex.clevr.describer import closeups
from cortex.clevr.scenes.generate import Recipe, generate
from cortex.systems.assembly import RunOptions
from cortex.systems.checkpoint import copy_part
from cortex.training.config import TrainConfig, load_config
from cortex.training.corpus import Corpus
from cortex.training.loop import is_finished
from cortex.training.run import build_corpus, train

PARTS = ("cells", "backbone", "closeups", "text")
SYSTEMS = ("cortex", "dirl", "cortex-scorer", "scorer", "cortex-smart", "smart")
TRAINING_SCENES = Recipe(seed=1, width=240, samples=4)
TEST_SCENES = Recipe(seed=2)
TRIAL = {"schedule.steps": 2, "closeups": 8}


@dataclass
class Workshop:
    """A working folder. Whatever is finished in it is not done again."""

    work: Path
    device: str | None = None
    trial: bool = False
    _corpora: dict[str, Corpus] = field(default_factory=dict)

    def rebuild(self, out: Path, workers: int) -> None:
        self.render_training_scenes(workers)
        for name in (*PARTS, *SYSTEMS):
            self.train(self.config(name))
        for name in ("backbone", "text", *SYSTEMS):
            copy_part(self.work / name, out / name)

    def render_training_scenes(self, workers: int) -> None:
        if not (self.work / "scenes" / "scene_graphs.json").is_file():
            scenes, val = (15, 5) if self.trial else (18_000, 300)
            generate(self.work / "scenes", scenes, TRAINING_SCENES, val=val, workers=workers)

    def render_test_scenes(self, workers: int) -> Path:
        """2,000 pairs that nothing was trained or tuned on, at CLEVR's own size."""
        folder, scenes = self.work / "test-scenes", 5 if self.trial else 1000
        if not (folder / "scene_graphs.json").is_file():
            generate(folder, scenes, TEST_SCENES, test=scenes, workers=workers)
        return folder

    def config(self, name: str, overrides: Mapping[str, Any] | None = None) -> TrainConfig:
        paths = {"dataset": "scenes", "cells": "cells", "backbone.path": "backbone", "text.path": "text", "out": name}
        if name == "closeups":
            paths |= {"dataset": "closeup-crops", "out": f"backbone/{closeups.FOLDER}"}
        settings = {key: str(self.work / folder) for key, folder in paths.items()} | dict(overrides or {})
        return load_config(f"bundled/{name}", settings | (TRIAL if self.trial else {}))

    def train(self, config: TrainConfig) -> None:
        if not is_finished(Path(config.out), config.schedule):
            train(config, RunOptions(self.device), self._corpus(config) if config.part == "captioner" else None)

    def _corpus(self, config: TrainConfig) -> Corpus:
        """Systems that read the same sentences share one corpus, and the baselines use its features."""
        if self._corpora and not config.model.get("rte"):
            return next(iter(self._corpora.values())).without_text()
        if (key := repr(config.parts)) not in self._corpora:
            self._corpora = {key: build_corpus(config, RunOptions(self.device))}
        return self._corpora[key]
