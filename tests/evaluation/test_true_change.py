"""Boxes and masks give any system's change map its pointing, its outline and the cause of its errors."""

import numpy as np
import pytest
from conftest import write
from PIL import Image

from cortex.data.inputs import InputPair
from cortex.data.layouts.folders import open_dataset
from cortex.evaluation.compared import ComparedPair
from cortex.evaluation.judges.judging import Truth
from cortex.evaluation.true_change import TrueChange

BOXES = [(0, 0, 16, 16), (48, 16, 64, 32), (80, 48, 96, 64), (16, 32, 32, 48)]  # each fills one of 4 by 6 cells
MODELS = """
import numpy as np
def sharp(before, after):
    cells = np.asarray(after.convert("L").resize((6, 4)), float)
    return {"caption": "a tree is gone", "maps": {"change": {"before": cells[::-1], "after": cells}}}
def corner(before, after):
    return {"caption": "a tree is gone", "maps": {"change": {"after": np.eye(1, 24).reshape(4, 6)}}}
def even(before, after):
    return {"caption": "a tree is gone", "maps": {"change": {"after": np.ones((4, 6))}}}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheds")
    for name in ("A", "B", "label"):
        (folder / "levir" / name).mkdir(parents=True)
    rows = []
    for n, box in enumerate([*BOXES, None]):
        image = Image.new("L", (96, 64))
        image.save(folder / f"levir/A/{n}.png")
        image.paste(255, box or (0, 0, 0, 0))
        image.save(folder / f"levir/B/{n}.png")
        image.save(folder / f"levir/label/{n}.png")
        row = {"id": n, "before": f"levir/A/{n}.png", "after": f"levir/B/{n}.png", "caption": "a shed is built"}
        rows.append((row, {"box": box or []}, {"mask": f"levir/label/{n}.png"}))
    for k, name in enumerate(("bare", "boxes", "masks")):
        write(folder / f"{name}.json", [row[0] | row[k] for row in rows])
    write(folder / "models.py", MODELS)
    return folder


def systems(folder, *names):
    return [part for name in names for part in ("--system", f"{folder}/models.py:{name}")]


@pytest.mark.parametrize("dataset", ["boxes.json", "masks.json", "levir"])
def test_pointing_and_its_chance(dataset, folder, cli):
    found = cli("probe", folder / dataset, "--test", "maps", *systems(folder, "sharp", "corner", "even"), "--json")
    for name, right in {"sharp": 100, "corner": 25, "even": 100 / 24}.items():
        expected = {"pairs": 4, "trials": 4, "right": right, "chance": 100 / 24}
        assert found.json()[name]["maps"]["change"] == pytest.approx(expected)


def test_without_places_the_probe_says_what_it_needs(folder, cli):
    result = cli("probe", folder / "bare.json", "--test", "maps", *systems(folder, "sharp"))
    assert result.status == 2 and "a box or a mask" in result.err


def test_a_trained_system_without_text_is_measured_too(folder, cli):
    change = cli("probe", folder / "boxes.json", "--test", "maps", "--system", "dirl", "--json").json()["dirl"]["maps"]
    assert change["change"]["pairs"] == 4 and 2 < change["change"]["chance"] < 8


def test_an_error_is_laid_to_the_map_that_looked_elsewhere(folder, cli, tmp_path):
    cli("report", folder / "masks.json", *systems(folder, "sharp", "corner"), "--pair", 1, "--out", tmp_path / "r.html")
    sharp, corner = (tmp_path / "r.html").read_text().split('data-system="')[1:3]
    assert "Why: it looked right and said it wrong" in sharp and "Why: it looked elsewhere" in corner


@pytest.mark.parametrize("box", [(20, 20, 22, 22), (15, 15, 18, 18), (0, 30, 96, 31)])
def test_a_change_smaller_than_a_cell_can_be_pointed_at(box, folder):
    dataset = open_dataset(folder / "boxes.json")
    cells = TrueChange.of(Truth.of(dataset, dataset.pairs[0]._replace(box=str(box)))).targets["after"]((4, 6))
    assert cells[(box[1] + box[3]) // 32, (box[0] + box[2]) // 32] and cells.sum() <= 6


def test_the_outline_stays_on_its_image_and_a_bad_box_is_only_a_warning(folder):
    dataset = open_dataset(folder / "boxes.json")
    truth, inputs = Truth.of(dataset, dataset.pairs[1]), InputPair.of(dataset.pairs[1])
    swapped = ComparedPair.of(inputs.with_images(inputs.after, inputs.before), {}, truth.swapped())
    (line,) = swapped.true_change.outlines["before"]
    corners = np.multiply(line, (96, 64))
    assert [*corners.min(0), *corners.max(0)] == pytest.approx(BOXES[1], abs=1)
    broken = ComparedPair.of(inputs, {}, Truth.of(dataset, dataset.pairs[1]._replace(box="[50, 20, 9, 9]")))
    assert broken.true_change is None and "its box" in broken.warnings_on_show[0]
