"""Tables and folders as spreadsheets, labelling tools and dataset authors write them."""

import json
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cortex import CortexError
from cortex.data.dataset import Pair
from cortex.data.images.regions import changed_region, parse_boxes
from cortex.data.layouts.folders import open_dataset, open_references
from cortex.data.predictions.files import read_predictions
from cortex.data.readers import workbooks
from cortex.data.readers.fields import FieldRule

CASES = Path(__file__).parents[1] / "cases"
SIDES = {"before": "a.png", "after": "b.png"}
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}


def picture(path, size=(40, 20)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size).save(path)
    return str(path)


@pytest.fixture
def folder(tmp_path):
    for name in SIDES.values():
        picture(tmp_path / name)
    return tmp_path


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_is_read_as_it_shows(tmp_path):
    rows = [["My results"], [], [None, "ID", "Caption"], [None, 12, "NA"], [], [None, "007", "two\nlines, 건물"]]
    rows.append([None, 13, "#N/A"])
    path = workbook(tmp_path / "p.xlsx", about=[["Made on Monday"]], results=rows)
    assert read_predictions(path).entries == [("12", "NA"), ("007", "two\nlines, 건물"), ("13", "")]


def test_a_whole_number_that_a_workbook_stores_with_a_point_has_none(tmp_path, monkeypatch):
    monkeypatch.setattr("openpyxl.cell._writer.safe_string", str)
    path = workbook(tmp_path / "p.xlsx", results=[["id", "caption"], [12.0, "x"], [1.5, "y"]])
    assert b"12.0" in zipfile.ZipFile(path).read("xl/worksheets/sheet2.xml")
    assert read_predictions(path).entries == [("12", "x"), ("1.5", "y")]


def test_a_workbook_that_is_ambiguous_or_too_large_is_refused(tmp_path):
    rows = [["id", "caption"], [1, "x"]]
    with pytest.raises(CortexError, match=r"several sheets \(ours, theirs\)"):
        read_predictions(workbook(tmp_path / "p.xlsx", ours=rows, theirs=rows))
    with pytest.raises(CortexError, match="spans more than"):
        read_predictions(workbook(tmp_path / "p.xlsx", far=[*rows, *[[]] * 1000, {"XFD": 1}]))
    with zipfile.ZipFile(tmp_path / "p.xlsx", "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet9.xml", bytes(workbooks.MAX_UNPACKED))
    with pytest.raises(CortexError, match=r"unpacks to 64\.1 MB; the limit is 64 MB"):
        read_predictions(tmp_path / "p.xlsx")


@pytest.mark.parametrize("in_list", [False, True])
def test_a_small_parquet_file_that_repeats_a_long_text_is_refused(in_list, tmp_path):
    captions = pa.DictionaryArray.from_arrays([0] * 500, ["x" * 2**22])
    captions = pa.ListArray.from_arrays([0, 500], captions) if in_list else captions
    table = pa.table({"id": range(len(captions)), "caption": captions})
    pq.write_table(table, tmp_path / "p.parquet", compression="zstd", store_schema=False, write_statistics=False)
    assert (tmp_path / "p.parquet").stat().st_size < 60_000
    with pytest.raises(CortexError, match=r"unpacks to at least .* the limit is 256 MB"):
        read_predictions(tmp_path / "p.parquet")


def test_columns_can_be_named(folder):
    path = write(folder / "t.csv", "input,output,instruction,split\na.png,b.png,add a dog,Holdout\n")
    dataset = open_dataset(path, FieldRule("references", caption="instruction", before="input", after="output"))
    (pair,) = dataset.pairs
    assert (Path(pair.after).name, pair.references, dataset.splits) == ("b.png", ("add a dog",), ["holdout"])
    with pytest.raises(CortexError, match="no column 'source'"):
        open_dataset(path, FieldRule("references", caption="instruction", before="source", after="output"))


@pytest.mark.parametrize("name", ["conversations-dataset/train.jsonl", "label-studio-export/export.json"])
def test_the_exports_of_tools_have_images_and_captions(name):
    pairs = open_dataset(CASES / name).pairs
    assert len(pairs) == 4 and all(pair.has_images and pair.references for pair in pairs)
    assert pairs[0].references[0].startswith("a barn was built")


def typed(text, **more):
    return {"result": [{"from_name": "what", "type": "textarea", "value": {"text": [text]}}], **more}


def said(role, *parts):
    return {"role": role, "content": list(parts)}


@pytest.mark.parametrize(
    "row",
    [
        {"images": ["a.png", "b.png"], "instruction": "What changed?", "input": "", "output": "it moved"},
        {
            "image": ["a.png", "b.png"],
            "messages": [{"role": "assistant", "content": text} for text in ("it moved", "2")],
        },
        {
            "messages": [
                said("user", *({"type": "image", "image": name} for name in SIDES.values())),
                said("assistant", {"type": "text", "text": "it moved"}),
            ]
        },
        {"id": 1, "data": SIDES, "annotations": [typed("it moved"), typed("junk", was_cancelled=True)]},
        {
            "before": "http://localhost:8080/data/local-files/?d=%61.png",
            "after": "/data/upload/3/0a1b2c3d-b.png",
            "caption": {"text": ["it moved"]},
        },
    ],
)
def test_nested_rows_give_their_caption(row, folder):
    (pair,) = open_dataset(write(folder / "t.json", [row])).pairs
    assert pair.has_images and pair.references == ("it moved",)


def test_rejected_work_is_no_reference():
    dataset = open_references(CASES / "mturk-rejected/batch.csv")
    assert dataset.by_id["s1"].references == ("a barn was built beside the pond", "a new barn stands near the pond")
    assert any("rejected row" in note for note in dataset.notes)


def test_one_file_of_captions_for_each_split_as_dubai_cc_has(tmp_path):
    for n, split in enumerate(("Train", "Validation", "Test")):
        images = [{"filename": f"{n}_0.tif", "sentences": [{"raw": f"road {n}"}]}]
        write(tmp_path / f"captions/{split}_Dubai_CC.json", {"images": images})
        for place in ("PCA/500_2000", "PCA/500_2010", "RGB/500_2000", "RGB/500_2010"):
            picture(tmp_path / f"imgs_tiles/{place}/{n}_0.tif")
    (pair,) = open_dataset(tmp_path).in_split("test")
    assert pair.references == ("road 2",)
    assert [Path(path).parts[-3:-1] for path in (pair.before, pair.after)] == [("RGB", "500_2000"), ("RGB", "500_2010")]


@pytest.mark.parametrize(
    ("place", "columns"),
    [("{side}/{split}.png", "id"), ("{split}/{side}/1.png", "id"), ("x/{split}{side}.png", "before,after")],
)
def test_a_table_for_each_split_and_never_a_models_output(place, columns, tmp_path):
    for split in ("train", "test"):
        names = [place.format(split=split, side=side) for side in "AB"]
        for name in names:
            picture(tmp_path / name)
        cells = Path(names[0]).name if columns == "id" else ",".join(names)
        write(tmp_path / f"{split}.csv", f"{columns},caption\n{cells},true in {split}\n")
        write(tmp_path / f"pred_{split}.csv", f"{columns},caption\n{cells},guessed\n")
    pairs = open_dataset(tmp_path).pairs
    assert len(pairs) == 2 and all(pair.references == (f"true in {pair.split}",) for pair in pairs)
    assert all(pair.split in pair.after.removeprefix(str(tmp_path)) for pair in pairs)


def test_references_take_the_splits_beside_them_only_if_those_list_them(tmp_path):
    write(tmp_path / "splits.json", {"train": [1], "test": [2]})
    listed = open_references(write(tmp_path / "r.json", {"000001.png": ["a b"], "000002.png": ["c d"]}))
    assert [pair.split for pair in listed.pairs] == ["train", "test"]
    assert not open_references(write(tmp_path / "r.json", {"2": ["a b"], "x": ["c d"], "y": ["e f"]})).splits


def test_a_folder_of_masks_and_a_split_with_an_unusual_name(tmp_path):
    for split in ("train", "holdout"):
        for side in ("A", "B", "label"):
            picture(tmp_path / split / side / "1.png")
    dataset = open_dataset(tmp_path)
    assert dataset.splits == ["holdout", "train"]
    assert all(pair.mask == str(tmp_path / pair.split / "label/1.png") for pair in dataset.pairs)


@pytest.mark.parametrize("kind", WRITERS)
def test_boxes_and_masks_in_every_kind_of_table(kind, folder):
    mask = np.zeros((10, 20), np.uint8)
    mask[2, 3] = 1
    Image.fromarray(mask).save(folder / "m.png")
    cells = [([[1, 2, 11, 7], [30, 10, 32, 12]], None), ([], None), (None, "m.png"), (None, None)]
    rows = [{"id": n, **SIDES, "caption": "x", "box": box, "mask": mask} for n, (box, mask) in enumerate(cells)]
    WRITERS[kind](pd.DataFrame(rows), folder / f"t.{kind}")
    boxes, unchanged, masked, unknown = map(changed_region, open_dataset(folder / f"t.{kind}").pairs)
    assert boxes.shape == (20, 40) and boxes.sum() == 54 and boxes[2:7, 1:11].all()
    assert masked.sum() == 4 and masked[4:6, 6:8].all()
    assert not unchanged.any() and unknown is None


@given(st.lists(st.tuples(*[st.integers(-5, 5000)] * 4), min_size=1, max_size=3))
def test_boxes_are_read_however_they_are_printed(boxes):
    spellings = (
        json.dumps(boxes),
        str(boxes),
        str(np.array(boxes, float)),
        repr(np.array(boxes, np.int32)),
        str([list(np.float32(box)) for box in boxes]),
        "; ".join(" ".join(map(str, box)) for box in boxes),
        json.dumps([{"ymin": y0, "xmin": x0, "xmax": x1, "ymax": y1, "label": "car"} for x0, y0, x1, y1 in boxes]),
    )
    assert all(parse_boxes(spelling) == boxes for spelling in spellings)


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ("[1, 2, 3]", "not four numbers"),
        ("top left", "not numbers"),
        ("[20, 10, 5, 5]", "a width and a height"),
        ("[0.1, 0.1, 0.5, 0.5]", "fractions"),
        ("[50, 0, 60, 10]", "40 by 20"),
        ('{"x": 1, "y": 1, "w": 5, "h": 5}', "two corners"),
    ],
)
def test_a_bad_box_is_named(box, cause, folder):
    with pytest.raises(CortexError, match=f"Pair p7: .*{cause}"):
        changed_region(Pair("p7", after=str(folder / "b.png"), box=box))


def test_a_box_follows_an_image_that_is_shrunk(tmp_path):
    region = changed_region(Pair("1", after=picture(tmp_path / "b.png", (3072, 20)), box="[3000, 0, 3072, 20]"))
    assert region.shape == (10, 1536) and region[:, 1500:].all() and not region[:, :1500].any()


@pytest.mark.parametrize("kind", ["1.png", "RGB.png", "RGBA.png", "P.png", "I;16.png", "F.tif", "L.jpg", "layer.png"])
def test_a_mask_in_any_mode(kind, folder):
    truth = np.zeros((20, 40), bool)
    truth[3:11, 5:19] = True
    mask = Image.fromarray(truth).convert("L")
    if kind == "layer.png":
        mask = Image.merge("LA", (Image.new("L", mask.size), mask))
    else:
        mask = mask.convert(Path(kind).stem)
    mask.save(folder / f"m{kind[-4:]}")
    assert (changed_region(Pair("1", after=str(folder / "b.png"), mask=str(folder / f"m{kind[-4:]}"))) == truth).all()


def test_a_mask_of_another_shape_is_named(folder):
    with pytest.raises(CortexError, match=r"m\.png: this mask is 20 by 40"):
        changed_region(Pair("1", after=str(folder / "b.png"), mask=picture(folder / "m.png", (20, 40))))
