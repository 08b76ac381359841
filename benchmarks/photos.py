"""The spotter on photo pairs whose after image is retaken, beside VLMs that are simply shown both images.

DATA holds photos/ (before/, after/, and a model-labelled labels.csv) and clevr-change/. A box is on the change when
half of the smaller of the two lies in the other, and it is less than ten times the true one.
"""

from __future__ import annotations

import argparse
import csv
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from PIL import Image

from benchmarks.common import share, table
from benchmarks.peak_memory import peak_megabytes
from benchmarks.second_shot import careless_shot, second_shot
from cortex.data.changes import NO_CHANGE
from cortex.data.inputs import SIDES, InputImage, InputPair
from cortex.data.layouts import open_dataset
from cortex.explanation import Explanation
from cortex.rte.vlm import LocalVlm
from cortex.systems.spotter.namer import Namer
from cortex.systems.spotter.system import Spotter

Row = dict[str, str]
SHOTS: dict[str, Callable[[Image.Image, int], Image.Image]] = {"second": second_shot, "careless": careless_shot}
VLM = "HuggingFaceTB/SmolVLM-500M-Instruct"
QUESTION = "What is the difference between these two images?"  # to `--system vlm`'s prompt it only says "After."
REVERSED = {"add": "drop", "drop": "add"}


def is_on(box: Sequence[float], row: Row) -> bool:
    true = [float(row[key]) for key in ("x0", "y0", "x1", "y1")]
    common = [*map(max, box[:2], true[:2]), *map(min, box[2:], true[2:])]
    both, ours, theirs = (max(0, right - left) * max(0, low - top) for left, top, right, low in (common, box, true))
    return both > min(ours, theirs) / 2 and ours < 10 * theirs


def names_it(text: str, row: Row) -> bool:
    return any(re.search(rf"\b{name}(e?s)?\b", text.lower()) for name in row["names"].split())


def ask(spotter: Spotter, before: Image.Image, after: Image.Image, times: list[float]) -> Explanation:
    start = time.perf_counter()
    result = spotter.explain([InputPair(InputImage(before), InputImage(after))])[0]
    times.append(time.perf_counter() - start)
    return result


def writing_vlm() -> LocalVlm:
    vlm = LocalVlm(VLM, "cpu")
    vlm.processor.image_processor.do_image_splitting = False  # in tiles, a pair takes minutes
    return vlm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--shot", choices=SHOTS, default="second")
    parser.add_argument("--measure", nargs="+", default=["changed", "unchanged", "swapped", "parallax", "names", "vlm"])
    parser.add_argument("--every", type=int, default=1, help="take only each so-manieth pair")
    arguments = parser.parse_args()
    wanted, shot, root = set(arguments.measure), SHOTS[arguments.shot], arguments.data / "photos"
    namer = Namer("cpu") if "names" in wanted else None
    vlm = writing_vlm() if "vlm" in wanted else None
    finder, spotter = Spotter(), Spotter(namer)
    hits: dict[str, list[bool]] = defaultdict(list)
    times: dict[str, list[float]] = defaultdict(list)
    with (root / "labels.csv").open() as file:
        rows = list(enumerate(csv.DictReader(file)))[:: arguments.every]

    for seed, row in rows:
        before, edited = (Image.open(root / side / f"{row['id']}.jpg").convert("RGB") for side in SIDES)
        # Frames of a fixed camera are two real shots already.
        retouched, kind = row["id"].startswith("edit"), row["change"]
        after = shot(edited, seed) if retouched else edited
        if "unchanged" in wanted and (retouched or kind == NO_CHANGE):
            said = ask(finder, before, shot(before, 100 + seed) if retouched else after, times["map"])
            hits["Unchanged pairs get no change"].append(said.caption == "there is no change")
        if kind == NO_CHANGE:
            continue
        if wanted & {"changed", "names"}:
            first = next(iter(ask(finder, before, after, times["map"]).changes or ()), None)
            hits["The first box is on the change"].append(found := bool(first and is_on(first.box, row)))
            hits["Found, and the kind is right"].append(bool(found and first and first.change == kind))
        if "swapped" in wanted:  # the boxes are in the retouched frame, so the other image is the one retaken
            changes = ask(finder, edited, shot(before, seed) if retouched else before, times["map"]).changes
            right = changes and is_on(changes[0].box, row) and changes[0].change == REVERSED.get(kind, kind)
            hits["The same, swapped"].append(bool(right))
        if "names" in wanted and row["names"]:
            said = ask(spotter, before, after, times["names, after the map"])
            named = bool(found and said.changes and names_it(said.changes[0].thing, row))
            hits["Found, and named acceptably"].append(named)
            print(row["id"], named, said.caption, flush=True)
        if namer and "names" in wanted and row["names"]:
            both = [before, after][:: -1 if kind == "add" else 1]  # it is even told which image holds the thing
            whole = namer.name(both[:1], both[1:] * (kind in REVERSED))
            hits["The same model, shown both whole images, names the thing"].append(names_it(whole, row))
        if vlm and row["names"]:
            (answer,) = vlm.ask([[before, after]], QUESTION, 40)
            hits["A VLM that writes, shown both images, names the thing"].append(names_it(answer, row))
            print(row["id"], "VLM:", answer, flush=True)
    for pair in open_dataset(arguments.data / "clevr-change").pairs if "parallax" in wanted else ():
        if pair.change_type == NO_CHANGE and pair.has_images:
            said = finder.explain([InputPair.of(pair)])[0]
            hits["CLEVR-Change's no-change pairs get no false change"].append(not said.changes)
    table(
        ["Measure", "Result"],
        *([name, share(values)] for name, values in hits.items()),
        *([f"Median time: {name}", f"{statistics.median(values):.1f} s"] for name, values in times.items()),
        ["Peak memory", f"{peak_megabytes()} MB"],
    )


if __name__ == "__main__":
    main()
