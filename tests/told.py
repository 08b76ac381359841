"""Prediction files whose errors, sentences and maps are known."""

import numpy as np
from conftest import write

from cortex.data.inputs import SIDES
from cortex.explanation import Explanation

WRONG = "there is no change"


def given(scene, sentences=None, look="at it"):
    """True sentences, and a change map that peaks on the changed object or as far from it as can be."""
    grids = {side: np.full((10, 15), 0.01) for side in SIDES}
    for side, (left, top, right, bottom) in scene.boxes_of_change().items():
        row, column = int(5 * (top + bottom)), int(7.5 * (left + right))
        if look != "nowhere":
            grids[side][(row, column) if look == "at it" else ((row + 5) % 10, (column + 7) % 15)] = 1
    true = {side: list(scene.sentences(side)) for side in SIDES}
    return Explanation(WRONG, true | (sentences or {}), {"change": grids})


def about_the_change(scene, side="before"):
    place = scene.place_of_change()[1]
    return next(text for text in scene.sentences(side) if place in scene.places_meant(text, side))


def told_files(examples, folder):
    """`told` misses six color changes: one by its sentences, two by its map, three by its words."""
    records = []
    missed = [pair.id for pair in examples.pairs if pair.change_type == "color"][:6]
    for pair in examples.pairs:
        scene = examples.scene(pair)
        said = given(scene, look="elsewhere" if pair.id in missed[1:3] else "at it")
        said.caption = WRONG if pair.id in missed else pair.references[0]
        if pair.id == missed[0]:
            said.sentences["before"].remove(about_the_change(scene))
        records.append({"image_id": pair.id, **said.to_dict(2)})
    constant = {pair.id: WRONG for pair in examples.pairs}
    return [str(write(folder / "told.json", records)), str(write(folder / "constant.json", constant))]
