"""Batches a second of paper-size DIRL training on precomputed features, with the model left out."""

from __future__ import annotations

import argparse
import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import table
from cortex.systems.options import RunOptions
from cortex.training.config import load_config
from cortex.training.loop import batches
from cortex.training.run import build_task

FOLDERS = {"features": "default", "sc_features": "semantic", "nsc_features": "nonsemantic"}
WARM_UP, TIMED = 3, 20  # batches


def write_dataset(root: Path, scenes: int) -> None:
    """In CLEVR-Change's layout, with the authors' feature files and no images."""
    rng = np.random.default_rng(0)
    for folder, view in FOLDERS.items():
        (root / folder).mkdir()
        for n in range(scenes):
            np.save(root / folder / f"CLEVR_{view}_{n:06d}.png.npy", rng.random((1024, 14, 14), np.float32))
    for name, caption in (("change_captions", "the cube moved"), ("no_change_captions", "nothing has changed")):
        (root / f"{name}.json").write_text(json.dumps({f"{n:06d}.png": [caption] * 5 for n in range(scenes)}))
    (root / "splits.json").write_text(json.dumps({"val": [0], "train": list(range(1, scenes))}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=400)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CORTEX_HOME"] = folder
        write_dataset(Path(folder), arguments.scenes)
        config = load_config("paper/dirl-clevr-change", {"dataset": folder})
        task = build_task(config, RunOptions("cpu", features=folder))
        times = [time.perf_counter() for _ in batches(task, config.schedule, range(WARM_UP + TIMED + 1))]
    seconds = (times[-1] - times[WARM_UP]) / TIMED
    table(
        ["Pairs in a batch", "Time", "Batches a second"],
        [config.schedule.batch, f"{1000 * seconds:.0f} ms", f"{1 / seconds:.1f}"],
    )


if __name__ == "__main__":
    main()
