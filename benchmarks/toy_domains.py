"""Small drawn domains for `cortex fit`, with the true place of each sentence's subject.

The sentences are written as models and people write them: two things in one, in any order, some that fit every
image, and some that are false.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

FALSE_SHARE = 0.15  # of the images get one false sentence
GAP = 1.25  # between the centres of two things, in their sides
COLORS = {"red": (215, 45, 40), "green": (50, 170, 70), "blue": (50, 90, 220), "yellow": (240, 215, 50)}
CORNERS = {"triangle": 3, "square": 4, "circle": 24}
DIGITS = dict(zip(("zero", "four", "five", "seven", "eight"), "04578", strict=True))
# A part of one of scikit-image's sample photos: its function, then left, top and side.
PATCHES = {
    "woman": ("astronaut", 150, 40, 150),
    "helmet": ("astronaut", 290, 340, 170),
    "flag": ("astronaut", 0, 0, 110),
    "cat": ("chelsea", 110, 30, 260),
    "cup": ("coffee", 160, 10, 270),
    "rocket": ("rocket", 230, 120, 190),
    "galaxy": ("hubble_deep_field", 300, 300, 200),
    "brick wall": ("brick", 0, 0, 200),
    "coin": ("coins", 305, 15, 60),
    "photographer": ("camera", 150, 60, 200),
}


class Thing(NamedTuple):
    name: str
    x: int
    y: int


@dataclass(frozen=True)
class Domain:
    size: tuple[int, int]
    side: int  # of a thing
    ground: tuple[int, int, int]
    names: tuple[str, ...]
    paint: Callable[[Image.Image, Thing, int], None]
    relations: tuple[str, str, str, str]  # left, right, above and below
    wordings: tuple[str, ...]
    general: tuple[str, ...]

    def scene(self, random: Random) -> list[Thing]:
        things: list[Thing] = []
        for name in random.sample(self.names, random.randint(3, 4)):
            for _ in range(100):
                x, y = (random.randint(self.side // 2, length - self.side // 2) for length in self.size)
                if all(max(abs(x - other.x), abs(y - other.y)) > GAP * self.side for other in things):
                    things.append(Thing(name, x, y))
                    break
        return things

    def image(self, things: list[Thing], random: Random) -> Image.Image:
        noise = np.random.default_rng(random.getrandbits(32)).normal(self.ground, 14, (12, 12, 3))
        image = Image.fromarray(noise.clip(0, 255).astype(np.uint8)).resize(self.size, Image.Resampling.BICUBIC)
        for thing in things:
            self.paint(image, thing, self.side)
        return image

    def sentences(self, things: list[Thing], random: Random) -> dict[str, Thing | None]:
        """Each with its subject, if the image shows one."""
        said: dict[str, Thing | None] = {self._sentence(thing, things, random): thing for thing in things}
        said[random.choice(self.general)] = None
        if random.random() < FALSE_SHARE:
            absent = random.choice([name for name in self.names if all(name != thing.name for thing in things)])
            said[self._sentence(Thing(absent, 0, 0), things, random)] = None
        return dict(random.sample(list(said.items()), len(said)))

    def _sentence(self, thing: Thing, things: list[Thing], random: Random) -> str:
        other = random.choice([other for other in things if other != thing])
        right, down = thing.x - other.x, thing.y - other.y
        relation = self.relations[right > 0] if abs(right) > abs(down) else self.relations[2 + (down > 0)]
        return random.choice(self.wordings).format(a=thing.name, relation=relation, b=other.name).capitalize()


def paint_shape(image: Image.Image, thing: Thing, side: int) -> None:
    color, shape = thing.name.split()
    ImageDraw.Draw(image).regular_polygon((thing.x, thing.y, side / 2), CORNERS[shape], fill=COLORS[color])


def paint_digit(image: Image.Image, thing: Thing, side: int) -> None:
    color, digit = thing.name.split()
    font = ImageFont.load_default(math.ceil(1.25 * side))
    ImageDraw.Draw(image).text((thing.x, thing.y), DIGITS[digit], COLORS[color], font, "mm", stroke_width=1)


def paint_patch(image: Image.Image, thing: Thing, side: int) -> None:
    image.paste(_patch(thing.name, side), (thing.x - side // 2, thing.y - side // 2))


@cache
def _patch(name: str, side: int) -> Image.Image:
    from skimage import data

    photo, left, top, length = PATCHES[name]
    return Image.fromarray(getattr(data, photo)()).crop((left, top, left + length, top + length)).resize((side, side))


DOMAINS = {
    "shapes": Domain(
        size=(160, 160),
        side=30,
        ground=(120, 115, 105),
        names=tuple(f"{color} {shape}" for color in COLORS for shape in CORNERS),
        paint=paint_shape,
        relations=("left of", "right of", "above", "below"),
        wordings=(
            "The {a} is {relation} the {b}.",
            "A {a} lies {relation} a {b}.",
            "{relation} the {b} is a {a}.",
            "There is a {a} near the {b}.",
            "There is a {a}.",
        ),
        general=("The ground is gray.", "The picture shows several shapes."),
    ),
    "photos": Domain(
        size=(320, 240),
        side=64,
        ground=(190, 160, 120),
        names=tuple(PATCHES),
        paint=paint_patch,
        relations=("to the left of", "to the right of", "over", "under"),
        wordings=(
            "A {a} can be seen {relation} the {b}.",
            "{relation} the {b}, you can see a {a}.",
            "The image shows a {a}, which is {relation} the {b}.",
            "Not far from the {b} hangs a {a}.",
            "The {a} is pinned to the board.",
        ),
        general=("The board is made of cork.", "The lighting is even."),
    ),
    "digits": Domain(
        size=(128, 128),
        side=24,
        ground=(35, 35, 45),
        names=tuple(f"{color} {digit}" for color in list(COLORS)[:3] for digit in DIGITS),
        paint=paint_digit,
        relations=("west of", "east of", "north of", "south of"),
        wordings=(
            "A {a} glows {relation} the {b}.",
            "Just {relation} the {b} stands a {a}.",
            "The {a} appears {relation} a {b}.",
            "I see a {a} next to the {b}.",
        ),
        general=("The screen is dark.", "Some numbers are displayed."),
    ),
}


def write_dataset(domain: Domain, out: Path, pairs: int, seed: int = 0) -> dict[str, dict[str, Thing | None]]:
    """Writes out/pairs.json. Gives each image's sentences with their subjects, by the name of its file."""
    random = Random(seed)
    out.mkdir(parents=True, exist_ok=True)
    rows, truth = [], {}
    for number in range(pairs):
        full = domain.scene(random)
        changes = [
            (full[:-1], full, f"a {full[-1].name} was added"),
            (full, full[:-1], f"the {full[-1].name} is gone"),
            (full, full, "nothing changed"),
        ]
        *scenes, caption = random.choices(changes, weights=(2, 2, 1))[0]
        row: dict[str, object] = {"id": f"pair-{number}", "caption": caption}
        for side, things in zip(("before", "after"), scenes, strict=True):
            name = f"{number}-{side}.png"
            domain.image(things, random).save(out / name)
            truth[name] = domain.sentences(things, random)
            row |= {side: name, f"sentences_{side}": list(truth[name])}
        rows.append(row)
    (out / "pairs.json").write_text(json.dumps(rows))
    return truth
