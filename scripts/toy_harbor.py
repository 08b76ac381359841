"""Draws a toy dataset for `cortex fit`: a harbor from above, with boats of different colors.

Only the pixels show where a boat lies, and only the sentences say what kind of boat it is.
"""

from __future__ import annotations

import argparse
import csv
from pathlib import Path
from random import Random
from typing import NamedTuple

from PIL import Image, ImageDraw

SIDE = 128
BOATS = ("ferry", "tanker", "yacht", "trawler", "tug", "barge", "canoe", "submarine")
COLORS = ("white", "red", "yellow", "green", "black", "pink")
PLACES = {
    f"{row} {column}": (x, y)
    for row, y in (("top", 32), ("bottom", 96))
    for column, x in (("left", 22), ("middle", 64), ("right", 106))
}
WORDINGS = ("A {} lies in the harbor.", "There is a {}.", "On the water floats a {}.")


class Boat(NamedTuple):
    color: str
    kind: str


Harbor = dict[str, Boat]  # by place


def draw(harbor: Harbor, random: Random, path: Path) -> None:
    image = Image.new("RGB", (SIDE, SIDE), (random.randint(20, 50), random.randint(80, 120), random.randint(140, 180)))
    for place, boat in harbor.items():
        x, y = (axis + random.randint(-3, 3) for axis in PLACES[place])
        hull = [(x, y - 20), (x + 12, y - 5), (x + 10, y + 18), (x - 10, y + 18), (x - 12, y - 5)]
        ImageDraw.Draw(image).polygon(hull, boat.color, "black")
    image.save(path)


def describe(harbor: Harbor, random: Random) -> str:
    """Each image is described on its own, so equal scenes seldom get equal words."""
    boats = random.sample(list(harbor.values()), len(harbor))
    return " ".join(random.choice(WORDINGS).format(" ".join(boat)) for boat in boats)


def draw_change(random: Random) -> tuple[Harbor, Harbor, str]:
    count = random.randint(2, 3)
    boats = map(Boat, random.sample(COLORS, count), random.sample(BOATS, count))
    fuller = dict(zip(random.sample(list(PLACES), count), boats, strict=True))
    emptier = dict(fuller)
    place, boat = emptier.popitem()
    changes = [
        (emptier, fuller, f"a {boat.kind} arrived at the {place}"),
        (fuller, emptier, f"a {boat.kind} left from the {place}"),
        (fuller, fuller, "nothing changed"),
    ]
    return random.choices(changes, weights=(2, 2, 1))[0]


def write_dataset(out: Path, pairs: int, seed: int = 0) -> Path:
    (out / "images").mkdir(parents=True, exist_ok=True)
    random = Random(seed)
    with (out / "pairs.csv").open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["id", "before", "after", "caption", "sentences_before", "sentences_after"])
        for number in range(pairs):
            before, after, caption = draw_change(random)
            names = [f"images/{number:04d}-{side}.png" for side in ("before", "after")]
            draw(before, random, out / names[0])
            draw(after, random, out / names[1])
            table.writerow([f"harbor-{number:04d}", *names, caption, describe(before, random), describe(after, random)])
    return out / "pairs.csv"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, metavar="DIR")
    parser.add_argument("--pairs", type=int, default=500)
    arguments = parser.parse_args()
    print(write_dataset(arguments.out, arguments.pairs))
