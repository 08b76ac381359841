"""Peak memory of paper-size DIRL training on 800 and on 80,000 pairs of precomputed features. Linux only."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import table

FOLDERS = {"features": "default", "sc_features": "semantic", "nsc_features": "nonsemantic"}
TRAIN = """
import sys
from benchmarks.peak_memory import peak_megabytes
from cortex.cli import main
assert main(sys.argv[1:]) == 0
print(peak_megabytes())
"""


def write_dataset(root: Path, scenes: int) -> None:
    """Feature files are links to one for each folder, so that 96 GB of them fit on any disk."""
    for folder, view in FOLDERS.items():
        (root / folder).mkdir()
        np.save(root / f"{folder}.npy", np.random.default_rng(0).random((1024, 14, 14), np.float32))
        for n in range(scenes):
            (root / folder / f"CLEVR_{view}_{n:06d}.png.npy").symlink_to(root / f"{folder}.npy")
    for name, caption in (("change_captions", "the cube moved"), ("no_change_captions", "nothing has changed")):
        (root / f"{name}.json").write_text(json.dumps({f"{n:06d}.png": [caption] * 5 for n in range(scenes)}))
    (root / "splits.json").write_text(json.dumps({"val": [0], "train": list(range(1, scenes))}))


def peak_memory(scenes: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        write_dataset(Path(folder), scenes)
        arguments = ["train", "paper/dirl-clevr-change", "--dataset", folder, "--features", folder]
        arguments += ["--out", f"{folder}/out", "--set", "schedule.steps=3", "--set", "schedule.batch=8"]
        env = {**os.environ, "CORTEX_HOME": folder}
        return subprocess.check_output([sys.executable, "-c", TRAIN, *arguments], text=True, env=env).split()[-1]


if __name__ == "__main__":
    table(["Pairs", "Peak memory"], *([f"{2 * scenes:,}", f"{peak_memory(scenes)} MB"] for scenes in (400, 40_000)))
