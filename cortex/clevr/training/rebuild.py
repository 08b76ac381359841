"""Renders the scenes and trains the shipped configs in order, from nothing to the folders that ship."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cortex.clevr.scenes.generate import Recipe, generate
from cortex.data.text import read_json
from cortex.files import bundled, check_output_folder
from cortex.systems.checkpoints.assembly import OBJECT_FEATURES, SHIPPED
from cortex.systems.checkpoints.folder import copy_part
from cortex.systems.names import bundled_systems
from cortex.systems.options import RunOptions
from cortex.training.config import read_request
from cortex.training.recipe import PATHS
from cortex.training.run import train

PARTS = ("cells", "backbone", "closeups", "text", "imitator", "describer-cells", "describer", "describer-closeups")
TRAINING_RECIPE = Recipe(seed=1, width=240, samples=4, lookalikes_from=7000)
TRAINING_SCENES, VALIDATION_SCENES = 15_000, 300
TEST_RECIPE = Recipe(seed=2)
TEST_SCENES = 1000
TRIAL_SCENES = 5  # in each split
TRIAL = {"schedule.steps": 2, "closeups": 8}
CONFIGS_FOLDER = "runs"  # where the shipped configs put their folders


@dataclass
class WorkFolder:
    """Whatever is finished in it is not done again."""

    path: Path
    device: str | None = None
    trial: bool = False  # a few scenes and steps

    def rebuild(self, out: Path, workers: int) -> None:
        names = OBJECT_FEATURES, *SHIPPED.values(), *bundled_systems()
        check_output_folder(out, names, is_own=out.resolve() == bundled("checkpoints").resolve())
        self.render_training_scenes(workers)
        for name in PARTS:
            self.train(name)
        rebuilt_parts = {f"{part}.path": str(self.path / folder) for part, folder in SHIPPED.items()}
        on_objects = {"backbone.path": str(self.path / OBJECT_FEATURES)}
        for name in bundled_systems():
            self.train(name, on_objects if name == "dirl-objects" else rebuilt_parts)
        for name in names:
            copy_part(self.path / name, out / name)

    def render_training_scenes(self, workers: int) -> None:
        folder = self.path / "scenes"
        scenes, val = (3 * TRIAL_SCENES, TRIAL_SCENES) if self.trial else (TRAINING_SCENES, VALIDATION_SCENES)
        splits = read_json(folder / "splits.json") if (folder / "scene_graphs.json").is_file() else {}
        if sum(map(len, splits.values())) < scenes:
            generate(folder, scenes, TRAINING_RECIPE, val=val, workers=workers)

    def render_test_scenes(self, workers: int) -> Path:
        """Pairs that nothing was trained or tuned on, at CLEVR's own size."""
        folder = self.path / "test-scenes"
        scenes = TRIAL_SCENES if self.trial else TEST_SCENES
        if not (folder / "scene_graphs.json").is_file():
            generate(folder, scenes, TEST_RECIPE, test=scenes, workers=workers)
        return folder

    def train(self, name: str, overrides: Mapping[str, Any] | None = None) -> None:
        """A shipped config, with its folders moved into this one."""
        shipped = read_request(f"bundled/{name}").merged
        folders = {key: Path(shipped[key]).relative_to(CONFIGS_FOLDER) for key in PATHS if key in shipped}
        settings = {key: str(self.path / folder) for key, folder in folders.items()} | dict(overrides or {})
        if self.trial:
            settings |= TRIAL
        train(read_request(f"bundled/{name}", settings), RunOptions(self.device))
