from pathlib import Path

import pyarrow.parquet
import pytest
from conftest import write

from cortex import CortexError
from cortex.data.inputs import InputPair
from cortex.data.layouts.folders import open_dataset, open_references
from cortex.rte.released import ReleasedText


def build(root, files):
    for name, content in files.items():
        write(root / name, content)
    return open_dataset(root)


def summary(dataset):
    def name(path):
        return path and path.replace("\\", "/").rsplit("/", 1)[-1]

    return [(p.id, name(p.before), name(p.after), len(p.references), p.change_type, p.split) for p in dataset.pairs]


def test_a_partial_clevr_change_download_is_matched_by_number(tmp_path):
    dataset = build(
        tmp_path,
        {
            "data/images/CLEVR_default_000002.png": b"",
            "data/images/CLEVR_default_000012.png": b"",
            "data/images/._CLEVR_default_000013.png": b"",
            "data/sc_images/CLEVR_semantic_000012.png": b"",
            "data/nsc_images/CLEVR_nonsemantic_000002.png": b"",
            "data/splits.json": {"train": [2, 7], "test": [12]},
            "data/type_mapping.json": {"color": ["000002.png"], "move": ["000012.png"]},
            "data/change_captions.json": {"CLEVR_default_000012.png": ["the cube moved", "the block moved"]},
        },
    )
    assert summary(dataset) == [
        ("000002.png", "CLEVR_default_000002.png", None, 0, "color", "train"),
        ("000002.png_n", "CLEVR_default_000002.png", "CLEVR_nonsemantic_000002.png", 0, "no_change", "train"),
        ("000012.png", "CLEVR_default_000012.png", "CLEVR_semantic_000012.png", 2, "move", "test"),
        ("000012.png_n", "CLEVR_default_000012.png", None, 0, "no_change", "test"),
    ]
    assert "2 pairs lack the after image: 000002.png, 000012.png_n." in dataset.report()
    assert "000007.png" in dataset.report()[-1]


def test_clevr_dc_takes_its_types_from_the_references_under_either_naming(tmp_path):
    captions = ["the other cube the same color as the ball change to metal"], ["the scene remains the same"]
    files = {
        "bef/12.png": b"",
        "aft/12.png": b"",
        "split.json": {"val": [12, 3]},
        "captions.json": dict(zip(("12", "3"), captions, strict=True)),
    }
    assert summary(build(tmp_path / "a", files)) == [
        ("3", None, None, 1, "no_change", "val"),
        ("12", "12.png", "12.png", 1, "material", "val"),
    ]
    renamed = build(
        tmp_path / "b",
        {"images/000012.png": b"", "sc_images/000012.png": b"", "change_captions.json": {"000012.png": captions[0]}},
    )
    assert (renamed.layout, summary(renamed)) == (
        "CLEVR-DC",
        [("000012.png", "000012.png", "000012.png", 1, "material", None)],
    )


def test_spot_the_diff_merges_repeated_ids(tmp_path):
    records = [{"img_id": "12", "sentences": ["a van left"]}, {"img_id": "12", "sentences": ["there is no change", ""]}]
    images = {f"data/resized_images/{name}": b"" for name in ("12.png", "12_2.png", "12_diff.jpg", "2.png")}
    dataset = build(tmp_path, {"data/annotations/test.json": records, "code/x.py": "", **images})
    assert summary(dataset) == [("2", "2.png", None, 0, None, None), ("12", "12.png", "12_2.png", 3, None, "test")]


def test_levir_cc_keeps_its_splits_apart(tmp_path):
    records = [
        {
            "filename": f"{split}_000001.png",
            "split": split,
            "imgid": flag,
            "changeflag": flag,
            "sentences": [{"raw": "a road .", "tokens": []}],
        }
        for split, flag in (("test", 1), ("val", 0))
    ]
    images = {f"images/test/{side}/test_000001.png": b"" for side in "AB"}
    assert summary(build(tmp_path, {"LevirCCcaptions.json": {"images": records}, **images})) == [
        ("test_000001.png", "test_000001.png", "test_000001.png", 1, "change", "test"),
        ("val_000001.png", None, None, 1, "no_change", "val"),
    ]


def test_two_folders(tmp_path):
    dataset = build(tmp_path, {"After/x.JPG": b"", "Before/x.png": b"", "Before/y.png": b"", "Before/Thumbs.db": b""})
    assert summary(dataset) == [("x.png", "x.png", "x.JPG", 0, None, None), ("y.png", "y.png", None, 0, None, None)]
    assert summary(open_dataset(f"{tmp_path / 'After'},{tmp_path / 'Before'}"))[0][1:3] == ("x.JPG", "x.png")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", "Before;After;Caption 1;Caption 2\ni\\a.png;i\\b.png;one;two\n"),
        ("t.csv", "before,after,caption\ni/a.png,i/b.png,one\ni/a.png,i/b.png,two\n"),
        ("t.jsonl", '{"before": "i/a.png", "after": "i/b.png", "captions": ["one", "two"]}'),
    ],
)
def test_tables(name, content, tmp_path):
    for image in ("a.png", "b.png"):
        write(tmp_path / "i" / image, b"")
    assert summary(open_dataset(write(tmp_path / name, content))) == [("a.png", "a.png", "b.png", 2, None, None)]


def test_an_unknown_folder_says_what_was_expected_and_found(tmp_path):
    with pytest.raises(CortexError, match=r"Expected CLEVR-Change.*Found: notes\.txt"):
        build(tmp_path, {"notes.txt": "x"})


def test_no_change_references_belong_to_the_twins(examples):
    assert {pair.id[-6:] for pair in open_references(examples.root / "no_change_captions.json").pairs} == {".png_n"}
    assert open_references(examples.root / "total_change_captions_reformat.json").pairs[0].change_type == "color"


def test_the_real_files_have_their_published_counts(shared):
    spot, clevr = (open_dataset(shared / "captions" / name) for name in ("spot-the-diff", "clevr-change"))
    assert [len(spot.in_split(split)) for split in ("train", "val", "test")] == [8566, 1493, 1270]
    assert (len(clevr.in_split("test")), sum(pair.change_type == "add" for pair in clevr.pairs)) == (7970, 7966)
    assert len(open_dataset(shared / "captions/clevr-dc").in_split("test")) == 4800
    assert sum(pair.has_images for pair in open_dataset(shared / "clevr-change").pairs) == 120


@pytest.mark.parametrize("form", ["named", "same names", "no names", "one list", "bare bytes"])
def test_images_inside_parquet_are_read_as_the_hub_stores_them(form, examples, tmp_path, own_home):
    def row(n, pair):
        contents = [Path(path).read_bytes() for path in (pair.before, pair.after)]
        names = {"named": [f"../{n}.png", f"{n}.png"], "same names": ["a.png", "b.png"]}.get(form, [None, None])
        images = [{"bytes": content, "path": name} for content, name in zip(contents, names, strict=True)]
        images = contents if form == "bare bytes" else images
        columns = {"images": images} if form == "one list" else {"image_a": images[0], "image_b": images[1]}
        return {**columns, "caption": f"caption {n}"}

    pairs = examples.pairs[:12:2]
    (tmp_path / "data").mkdir()
    for k, shard in enumerate(("test-00000-of-00001", "train-00000-of-00002", "train-00001-of-00002")):
        rows = [row(n, pairs[n]) for n in (2 * k, 2 * k + 1)]
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / f"data/{shard}.parquet")
    assert len(open_references(tmp_path / f"data/{shard}.parquet").pairs) == 2 and not list(own_home.iterdir())
    dataset = open_dataset(tmp_path)
    assert len(dataset.by_id) == 6 and [pair.split for pair in dataset.pairs] == ["test"] * 2 + ["train"] * 4
    for found, pair in zip(dataset.pairs, pairs, strict=True):
        for unpacked, original in ((found.before, pair.before), (found.after, pair.after)):
            assert Path(unpacked).read_bytes() == Path(original).read_bytes()
            assert Path(unpacked).resolve().is_relative_to(own_home.resolve())


@pytest.mark.parametrize(
    ("names", "splits", "found", "note"),
    [
        (["t000", "t001"], {"train": ["t001"], "Test": ["t000.png"]}, ["test", "train"], ""),
        (["t000", "t001"], {"train": [1], "test": [0]}, ["test", "train"], "positions in the sorted file names"),
        (["t000", "t001"], {"train": [1], "test": [7]}, [None, None], "none is used"),
        (["000000", "000001"], {"train": [0], "test": ["one"]}, ["train", None], "are ignored: one"),
    ],
)
def test_a_split_is_read_or_its_fault_is_named(names, splits, found, note, tmp_path):
    images = {f"{folder}/{name}.png": b"" for folder in ("images", "sc_images") for name in names}
    text = [{"image_id": name, "caption": [f"about {name}"]} for name in names]
    dataset = build(tmp_path, {**images, "splits.json": splits, "text/bef.json": text, "text/aft.json": text})
    assert [pair.split for pair in dataset.pairs] == found and note in " ".join(dataset.notes)
    described = ReleasedText(tmp_path / "text").describe([InputPair.of(pair).before for pair in dataset.pairs])
    assert [description.sentences for description in described] == [[f"about {name}"] for name in names]


def test_the_table_beside_two_folders_gives_splits_and_sentences(tmp_path):
    table = "id,caption,split,sentences_before\nx,one,test,A barn.\nx,two,test,\n"
    (pair,) = build(tmp_path, {"before/x.png": b"", "after/x.png": b"", "captions.csv": table}).pairs
    assert (pair.references, pair.split, pair.sentences_before) == (("one", "two"), "test", "A barn.")


def test_a_table_of_captions_leaves_the_splits_that_count_named_files(tmp_path):
    images = {f"{side}/{name}.png": b"" for side in ("before", "after") for name in "xy"}
    files = {**images, "captions.csv": "id,caption\nx,one\n", "splits.json": {"train": [1], "test": [0]}}
    assert [pair.split for pair in build(tmp_path, files).pairs] == ["test", "train"]
