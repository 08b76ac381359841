"""Accuracy on real CLEVR and CLEVR-Change images, by half: the first is for diagnosis, the second is held out.

DATA holds clevr/ (images/, scenes.json) and clevr-change/ (the dataset's own layout, and labels.csv).
"""

from __future__ import annotations

import argparse
import csv
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.common import share, table
from cortex.clevr.claims import parse_caption
from cortex.clevr.graph import ATTRIBUTES, FRAME
from cortex.clevr.judge import judge
from cortex.clevr.scenes.generate import VIEWS
from cortex.clevr.truth import GraphScene
from cortex.data.inputs import InputImage, InputPair
from cortex.evaluation.probes.distractors import as_jpeg, relit
from cortex.evaluation.probes.pointing import Trial, pointing
from cortex.explanation import Explanation, System
from cortex.systems.loading import RunOptions, load_systems
from cortex.systems.runner import NO_SENTENCES, Runner

Row = dict[str, str]
Labelled = tuple[InputPair, str]  # with a true caption
Degrade = Callable[[Image.Image], Image.Image]
RUNNER = Runner()


BOTH_DEGRADED: dict[str, Degrade] = {
    "JPEG 75": partial(as_jpeg, quality=75),
    "320x214": lambda image: image.resize((320, 214)),
}
AFTER_DEGRADED: dict[str, Degrade] = {
    "darker": partial(relit, gains=0.6),
    "warmer": partial(relit, gains=(1.15, 1, 0.8)),
    "JPEG 15": partial(as_jpeg, quality=15),
}


def halves(items: Sequence[Any]) -> tuple[Sequence[Any], Sequence[Any]]:
    return items[: len(items) // 2], items[len(items) // 2 :]


def with_chance(trials: Sequence[Trial]) -> str:
    return f"{share([trial.value for trial in trials])}, chance {100 * np.mean([t.chance for t in trials]):.0f}%"


def single_images(root: Path, scenes: Sequence[dict[str, Any]], system: System) -> dict[str, str]:
    right = found = wanted = warned = 0
    static = []
    for scene in scenes:
        image = InputImage(root / "images" / scene["image_filename"])
        objects = RUNNER.describe(system.parts.rte, image)["objects"]
        result, unclaimed = RUNNER.explain(system, [InputPair(image, image)])[0], list(scene["objects"])
        for n, item in enumerate(objects):
            near = [t for t in unclaimed if math.dist(t["pixel_coords"][:2], (item["x"], item["y"])) <= 20]
            match = next((t for t in near if all(t[name] == item[name] for name in ATTRIBUTES)), None)
            if match:
                right += 1
                unclaimed.remove(match)
            # A sentence that describes no real object has nothing to point at, and counts as a miss.
            centres = [in_frame(*match["pixel_coords"][:2])] if match else []
            static.append(points_at(result.maps["static"]["before"][n], None, centres))
        found, wanted, warned = found + len(objects), wanted + len(scene["objects"]), warned + bool(result.warnings)
    return {
        "Describer F1": f"{2 * right / (found + wanted):.3f} ({right} right of {found} found, {wanted} true)",
        "Static map peaks on its object": with_chance(static),
        "CLEVR images with a warning": f"{warned}/{len(scenes)}",
    }


def points_at(grid: np.ndarray, kept: np.ndarray | None, centres: Sequence[tuple[float, float]]) -> Trial:
    return pointing(grid, kept, GraphScene.cells_on(grid.shape, centres))


def in_frame(x: str | float, y: str | float) -> tuple[float, float]:
    return float(x) / FRAME[0], float(y) / FRAME[1]


def labelled(root: Path, rows: Sequence[Row]) -> tuple[list[Labelled], list[Labelled], list[Labelled]]:
    """The changed pairs, their no-change twins, and the changed pairs backwards."""
    changed, unchanged, swapped = [], [], []
    for row in rows:
        before, after, twin = (
            InputImage(root / folder / f"CLEVR_{view}_{int(row['id']):06d}.png") for view, folder in VIEWS.items()
        )
        colors = row["color_before"], row["color_after"]
        truth = f"the {row['size']} {{}} {row['material']} {row['shape']} became {{}}"
        changed.append((InputPair(before, after), truth.format(*colors)))
        unchanged.append((InputPair(before, twin), "there is no change"))
        swapped.append((InputPair(after, before), truth.format(*colors[::-1])))
    return changed, unchanged, swapped


def pairs(root: Path, rows: Sequence[Row], system: System, show_errors: bool) -> dict[str, str]:
    def right(cases: Sequence[Labelled], show: bool = False) -> str:
        said = [(RUNNER.caption(system, [case])[0], case, truth) for case, truth in cases]
        hits = [judge(caption, [truth]).is_right for caption, _, truth in said]
        for hit, (caption, case, truth) in zip(hits, said, strict=True):
            if show and not hit:
                print(f"{Path(str(case.after.source)).name}: {caption} [{truth}]")
        return share(hits)

    changed, unchanged, swapped = labelled(root, rows)
    everything, results = changed + unchanged, RUNNER.explain(system, [case for case, _ in changed + unchanged])
    peaks = [
        points_at(
            r.maps["change"]["before"], (r.kept or {}).get("before"), [in_frame(row["x_before"], row["y_before"])]
        )
        for row, r in zip(rows, results, strict=False)
    ]
    measures = {
        "changes right": right(changed, show_errors),
        "changes right, swapped": right(swapped, show_errors),
        "no-change right": right(unchanged, show_errors),
        "change map peaks on the object": with_chance(peaks),
        "pairs with a warning": str(sum(bool(result.warnings) for result in results)),
    }
    for name, degrade in (BOTH_DEGRADED | AFTER_DEGRADED).items():
        both = name in BOTH_DEGRADED
        measures[f"right, {'both images' if both else 'after image'} {name}"] = right(
            [
                (InputPair(c.before.altered(name, degrade) if both else c.before, c.after.altered(name, degrade)), t)
                for c, t in everything
            ]
        )
    if system.info.reads_sentences:
        others = everything[1:] + everything[:1]
        told = [
            (replace(case, described_on=other), t) for (case, t), (other, _) in zip(everything, others, strict=True)
        ]
        measures["right, with another pair's sentences"] = right(told)
        measures["right, with no sentences"] = right([(replace(c, sentences=NO_SENTENCES), t) for c, t in everything])
        edits = [
            follows_edit(system, c, result, row) for (c, _), result, row in zip(changed, results, rows, strict=False)
        ]
        measures["follows an edit of the new color"] = share(edits)
    return measures


def follows_edit(system: System, case: InputPair, result: Explanation, row: Row) -> bool:
    """The changed object gets a third color wherever the after sentences name it. Does the caption say that color?"""
    assert result.sentences
    third = [c for c in ATTRIBUTES["color"] if c not in (row["color_before"], row["color_after"])][int(row["id"]) % 6]
    old, new = (f"{row['size']} {color} {row['material']} {row['shape']}" for color in (row["color_after"], third))
    sentences = tuple(result.sentences["before"]), tuple(text.replace(old, new) for text in result.sentences["after"])
    claims = parse_caption(RUNNER.caption(system, [replace(case, sentences=sentences)])[0])
    return bool(claims and claims.new_value and claims.new_value.value == third)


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
        measures = single_images(arguments.data / "clevr", scenes[half], first) if first.info.itda else {}
        for name, system in systems.items():
            found = pairs(arguments.data / "clevr-change", labels[half], system, arguments.diagnose)
            measures |= {f"{name.upper()}, {measure}": value for measure, value in found.items()}
        columns.append(measures)
    header = ["Measure", "First half", "Second half (held out)"][: 1 + len(columns)]
    table(header, *([measure, *(column[measure] for column in columns)] for measure in columns[0]))


if __name__ == "__main__":
    main()
