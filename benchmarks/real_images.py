"""Accuracy on real CLEVR and CLEVR-Change images, by half: the first is for diagnosis, the second is held out.

DATA holds clevr/ (images/, scenes.json) and clevr-change/ (the dataset's own layout, and labels.csv).
"""

from __future__ import annotations

import argparse
import csv
import io
import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.common import share, table
from cortex.analysis.faithfulness import Trial, pointing
from cortex.clevr.graph import ATTRIBUTES
from cortex.clevr.judge import judge
from cortex.data.images import load_image
from cortex.data.inputs import InputImage, InputPair
from cortex.explanation import System
from cortex.systems.loading import RunOptions, load_systems
from cortex.systems.trained import TrainedSystem

Row = dict[str, str]


def as_jpeg(image: Image.Image) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=75)
    return Image.open(file)


DEGRADED: dict[str, Callable[[Image.Image], Image.Image]] = {
    "JPEG 75": as_jpeg,
    "320x214": lambda image: image.resize((320, 214)),
    "960x640": lambda image: image.resize((960, 640)),
}


def halves(items: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
    return items[: len(items) // 2], items[len(items) // 2 :]


def with_chance(trials: Sequence[Trial]) -> str:
    return f"{share([trial.value for trial in trials])}, chance {100 * np.mean([t.chance for t in trials]):.0f}%"


def single_images(root: Path, scenes: Sequence[dict[str, Any]], system: TrainedSystem) -> dict[str, str]:
    assert system.parts.rte
    right = found = wanted = warned = 0
    static = []
    for scene in scenes:
        view = InputImage(root / "images" / scene["image_filename"])
        objects = system.parts.rte.describe([view])[0].to_dict(view.size)["objects"]
        result, unclaimed = system.explain([InputPair(view, view)])[0], list(scene["objects"])
        for n, item in enumerate(objects):
            near = [t for t in unclaimed if math.dist(t["pixel_coords"][:2], (item["x"], item["y"])) <= 20]
            match = next((t for t in near if all(t[name] == item[name] for name in ATTRIBUTES)), None)
            if match:
                right += 1
                unclaimed.remove(match)
            # A sentence that describes no real object has nothing to point at, and counts as a miss.
            kept = result.kept["before"] if result.kept else None
            static.append(
                pointing(result.maps["static"]["before"][n], kept, [match["pixel_coords"][:2]] if match else [])
            )
        found, wanted, warned = found + len(objects), wanted + len(scene["objects"]), warned + bool(result.warnings)
    return {
        "Describer F1": f"{2 * right / (found + wanted):.3f} ({right} right of {found} found, {wanted} true)",
        "Static map peaks on its object": with_chance(static),
        "CLEVR images with a warning": f"{warned}/{len(scenes)}",
    }


def pairs(root: Path, rows: Sequence[Row], system: System, show_errors: bool) -> dict[str, str]:
    def run(
        other: str, swap: bool = False, degrade: Callable[[Image.Image], Image.Image] = lambda image: image
    ) -> list[Any]:
        folder = {"semantic": "sc_images", "nonsemantic": "nsc_images"}[other]
        outcomes = []
        for row in rows:
            number = int(row["id"])
            paths = [root / f"images/CLEVR_default_{number:06d}.png", root / f"{folder}/CLEVR_{other}_{number:06d}.png"]
            before, after = (InputImage(degrade(load_image(path)[0])) for path in paths[:: -1 if swap else 1])
            old, new = (row["color_before"], row["color_after"])[:: -1 if swap else 1]
            truth = f"the {row['size']} {old} {row['material']} {row['shape']} became {new}"
            result = system.explain([InputPair(before, after)])[0]
            judgement = judge(result.caption, [truth if other == "semantic" else "there is no change"])
            if show_errors and not judgement.is_right:
                print(f"{number} {other}{' swapped' * swap}: {result.caption} [{truth}]")
            outcomes.append((judgement, result))
        return outcomes

    def right(outcomes: list[Any]) -> str:
        return share([judgement.is_right for judgement, _ in outcomes])

    changed, unchanged, swapped = run("semantic"), run("nonsemantic"), run("semantic", swap=True)
    peaks = [
        pointing(
            result.maps["change"]["before"], result.kept["before"], [(float(row["x_before"]), float(row["y_before"]))]
        )
        for row, (_, result) in zip(rows, changed, strict=True)
    ]
    measures = {
        "changes right": right(changed),
        "changes right, swapped": right(swapped),
        "no-change right": right(unchanged),
    }
    show_errors = False
    for name, degrade in DEGRADED.items():
        counts = (sum(j.is_right for j, _ in run(other, degrade=degrade)) for other in ("semantic", "nonsemantic"))
        measures[f"{name}: changes, no-change right"] = ", ".join(map(str, counts))
    unchecked = sum(bool(j.is_right and j.claims.relations) for j, _ in changed + swapped)
    return measures | {
        "change map peaks on the object": with_chance(peaks),
        "right captions with a relation, which the labels cannot check": str(unchecked),
        "pairs with a warning": str(sum(bool(result.warnings) for _, result in changed + unchanged)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--system", action="append", help="default: cortex, dirl")
    parser.add_argument("--diagnose", action="store_true", help="the first half alone, with its errors listed")
    arguments = parser.parse_args()
    systems = load_systems(arguments.system or ["cortex", "dirl"], RunOptions())
    scenes = halves(json.loads((arguments.data / "clevr/scenes.json").read_text())["scenes"])
    with (arguments.data / "clevr-change/labels.csv").open() as file:
        labels = [[row for row in half if row["sure"] == "1"] for half in halves(list(csv.DictReader(file)))]

    columns = []
    for half in range(1 if arguments.diagnose else 2):
        first = next(iter(systems.values()))
        measures = (
            single_images(arguments.data / "clevr", scenes[half], first)
            if isinstance(first, TrainedSystem) and first.info.itda
            else {}
        )
        for name, system in systems.items():
            found = pairs(arguments.data / "clevr-change", labels[half], system, arguments.diagnose)
            measures |= {f"{name.upper()}, {measure}": value for measure, value in found.items()}
        columns.append(measures)
    header = ["Measure", "First half", "Second half (held out)"][: 1 + len(columns)]
    table(header, *([measure, *(column[measure] for column in columns)] for measure in columns[0]))


if __name__ == "__main__":
    main()
