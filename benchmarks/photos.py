"""The spotter on model-labelled photo pairs.

DATA holds photos-wild/, photos/, whatsup/ and clevr-change/. The odd-numbered pairs of photos-wild/ chose the
method and its thresholds, and the even-numbered ones were held out. A box is on a change when half of the smaller of
the two boxes lies in the other, and it is less than ten times the true one.
"""

from __future__ import annotations

import argparse
import csv
import json
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from PIL import Image

from benchmarks.common import share, table
from benchmarks.peak_memory import peak_megabytes
from benchmarks.second_shot import as_jpeg, careless_shot, second_shot
from cortex.data.changes import NO_CHANGE
from cortex.data.inputs import SIDES, InputImage, InputPair
from cortex.explanation import Change, Explanation
from cortex.extras.spotter.system import Spotter

Label = dict[str, Any]
Results = Iterator[tuple[str, bool]]  # a measure's name, and whether one case passed
SHOTS = {"second": second_shot, "careless": careless_shot}
UNNAMED = "something"
# A name is right if it shares a word with the label. The words of one group count as the same.
SYNONYMS = [
    "person people man woman pedestrian rider",
    "pillow cushion",
    "pot pan saucepan",
    "motorcycle motorbike scooter",
    "house building",
    "box carton matchbox",
    "cup mug",
    "sofa couch",
    "book notebook",
]


def is_on(box: Sequence[float], true: Sequence[float]) -> bool:
    def area(left: float, top: float, right: float, bottom: float) -> float:
        return max(0, right - left) * max(0, bottom - top)

    common = area(*map(max, box[:2], true[:2]), *map(min, box[2:], true[2:]))
    return common > min(area(*box), area(*true)) / 2 and area(*box) < 10 * area(*true)


def words_of(text: str) -> set[str]:
    words = {word.removesuffix("s") for word in re.findall(r"[a-z]{3,}", text.lower())}
    groups = [set(group.split()) for group in SYNONYMS]
    return words.union(*(group for group in groups if group & words))


def labels_under(change: Change, labels: list[Label]) -> list[Label]:
    def is_under(label: Label) -> bool:
        at_its_end = "box_after" in label and is_on(change.areas["after"], label["box_after"])
        return at_its_end or is_on(change.areas[label["box_in"]], label["box"])

    return list(filter(is_under, labels))


def kind_of(change: Change) -> str:
    return "replace" if change.replaced_by else change.change


def is_unchanged(said: Explanation) -> bool:
    return said.method != "none" and not said.changes


class Benchmark:
    """Each public method is one set of pairs."""

    def __init__(self, data: Path, spotter: Spotter, shot: str, every: int) -> None:
        self.data, self.spotter, self.shot, self.every = data, spotter, SHOTS[shot], every
        self.seconds: list[float] = []
        self.cpu_seconds: list[float] = []

    def held_out(self) -> Results:
        return self._wild(parity=0)

    def tuning(self) -> Results:
        return self._wild(parity=1)

    def changed(self) -> Results:
        for seed, row in self._rows():
            if row["change"] == NO_CHANGE:
                continue
            before, after = self._photos("photos", row["id"])
            if row["id"].startswith("edit"):  # frames of a fixed camera are two real shots already
                after = self.shot(after, seed)
            changes = self._ask(row["id"], before, after).changes or []
            true = [float(row[key]) for key in ("x0", "y0", "x1", "y1")]
            first = changes[0] if changes and is_on(changes[0].box, true) else None
            yield "The first box is on the change", first is not None
            yield "Found, and the kind is right", first is not None and first.change == row["change"]
            if row["names"]:
                right = first is not None and bool(words_of(first.thing) & words_of(row["names"]))
                yield "Found, and the name is right", right
                if first and first.thing != UNNAMED:
                    yield "Names that are right, of those given", right

    def unchanged(self) -> Results:
        for seed, row in self._rows():
            before, after = self._photos("photos", row["id"])
            if row["id"].startswith("edit"):
                after = self.shot(before, 100 + seed)
            elif row["change"] != NO_CHANGE:
                continue
            yield "No change", is_unchanged(self._ask(row["id"], before, after))

    def copies(self) -> Results:
        for _, row in self._rows()[::3]:
            photo, _ = self._photos("photos", row["id"])
            copy = as_jpeg(photo.resize((160, 120)))
            yield "A 160x120 JPEG copy is no change", is_unchanged(self._ask(row["id"], photo, copy))

    def smaller(self) -> Results:
        """What'sUp's pairs, again with the after photo at half its size."""
        with (self.data / "whatsup" / "pairs.csv").open() as file:
            rows = list(csv.DictReader(file))[:: self.every]
        for row in rows:
            before, after = (Image.open(self.data / "whatsup" / row[side]).convert("RGB") for side in SIDES)
            answers = (self._ask(row["id"], before, photo) for photo in (after, after.reduce(2)))
            whole, halved = (sorted(map(kind_of, said.changes or ())) for said in answers)
            yield "A photo at half its size gives the same kinds of change", whole == halved

    def fixed_camera(self) -> Results:
        """Frames of one camera, paired in every way."""
        for scene in ("bottle", "car"):
            files = sorted((self.data / "photos").glob(f"*/{scene}-*.jpg"))
            frames = {file.read_bytes(): file for file in files}.values()
            for first, second in list(combinations(frames, 2))[:: self.every]:
                name = " and ".join(f"{file.parent.name}/{file.stem}" for file in (first, second))
                said = self._ask(name, Image.open(first), Image.open(second))
                yield "Compared, and not refused", said.method != "none"

    def unrelated(self) -> Results:
        names = [row["id"] for _, row in self._rows() if row["id"].startswith("edit")]
        for first, second in zip(names[::2], names[1::2], strict=False):
            photos = (self._photos("photos", name)[0] for name in (first, second))
            yield "Refused", self._ask(f"{first} and {second}", *photos).method == "none"

    def parallax(self) -> Results:
        """CLEVR-Change's unchanged scenes, seen from two places."""
        folders = (sorted((self.data / "clevr-change" / name).glob("*.*")) for name in ("images", "nsc_images"))
        for before, after in list(zip(*folders, strict=True))[:: self.every]:
            yield "No false change", not self._ask(before.stem, Image.open(before), Image.open(after)).changes

    def _wild(self, parity: int) -> Results:
        pairs = json.loads((self.data / "photos-wild" / "labels.json").read_text(encoding="utf-8"))
        for pair in pairs:
            if int(pair["id"].removeprefix("w")) % 2 != parity:
                continue
            labels = pair["changes"]
            said = self._ask(pair["id"], *self._photos("photos-wild", pair["id"]))
            told = [(change, labels_under(change, labels)) for change in said.changes or ()]
            first_is_on = bool(told and told[0][1])
            yield "The first box is on a change", first_is_on
            yield f"The first box is on a change: {pair['group']}", first_is_on
            yield "Refused", said.method == "none"
            if any(label["kind"] == "move" for label in labels):
                moves = [label for change, under in told if change.change == "move" for label in under]
                yield "Pairs whose move is told as a move", any(label["kind"] == "move" for label in moves)
            for change, under in told:
                print("   ", change.phrase, "| labelled:", [(label["kind"], label["what"]) for label in under])
                yield "Boxes that are on a change", bool(under)
                if under:
                    yield "Found changes of the right kind", any(label["kind"] == kind_of(change) for label in under)
                    yield "Found changes that get a name", change.thing != UNNAMED
                if change.thing != UNNAMED:
                    right = any(words_of(change.thing) & words_of(label["what"]) for label in under)
                    yield "Names that are right, of those given", right

    def _rows(self) -> list[tuple[int, dict[str, str]]]:
        """Each with its seed."""
        with (self.data / "photos" / "labels.csv").open() as file:
            return list(enumerate(csv.DictReader(file)))[:: self.every]

    def _photos(self, folder: str, name: str) -> list[Image.Image]:
        return [Image.open(self.data / folder / side / f"{name}.jpg").convert("RGB") for side in SIDES]

    def _ask(self, name: str, before: Image.Image, after: Image.Image) -> Explanation:
        start, cpu_start = time.perf_counter(), time.process_time()
        (said,) = self.spotter.explain([InputPair(InputImage(before), InputImage(after))])
        self.seconds.append(time.perf_counter() - start)
        self.cpu_seconds.append(time.process_time() - cpu_start)
        print(f"{name} ({said.method}): {said.caption}", flush=True)
        return said


SETS = [name for name in vars(Benchmark) if not name.startswith("_")]


def report(benchmark: Benchmark, sets: Sequence[str]) -> None:
    results: dict[tuple[str, str], list[bool]] = defaultdict(list)
    for name in sets:
        for measure, passed in getattr(benchmark, name)():
            results[name, measure].append(passed)
    times = {"Seconds": benchmark.seconds, "CPU seconds": benchmark.cpu_seconds}
    table(
        ["Set", "Measure", "Result"],
        *([*key, share(passed)] for key, passed in results.items()),
        *(["", f"{unit}: median, most", f"{statistics.median(t):.1f}, {max(t):.1f}"] for unit, t in times.items()),
        ["", "Peak memory", f"{peak_megabytes()} MB"],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--shot", choices=SHOTS, default="second", help="how a retouched photo is taken again")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth pair, but all of photos-wild")
    parser.add_argument("--without-models", action="store_true", help="as it runs without the Hub")
    arguments = parser.parse_args()
    spotter = Spotter() if arguments.without_models else Spotter.load("cpu")
    if spotter.lacking:
        parser.error(spotter.lacking)
    report(Benchmark(arguments.data, spotter, arguments.shot, arguments.every), arguments.sets)


if __name__ == "__main__":
    main()
