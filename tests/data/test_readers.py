import json

import pytest
from conftest import write
from hypothesis import given
from hypothesis import strategies as st

from cortex import CortexError
from cortex.data import text
from cortex.data.ids import IdIndex, canonical
from cortex.data.layouts.folders import open_references
from cortex.data.predictions.files import read_all_predictions, read_predictions
from cortex.data.readers import spreadsheets

ENTRIES = [("12", "the café, at last"), ("13", "no change")]
RECORDS = [{"image_id": int(i), "caption": caption} for i, caption in ENTRIES]
CSV = 'image_id,caption\n12,"the café, at last"\n13,no change\n'
LEGACY = {
    "cp1252": "la façade a été repeinte et un bâtiment a été détruit",
    "mac_roman": "das Gebäude wurde abgerissen und die Straße ist größer",
    "cp1250": "zbudowano nowy budynek przy głównej drodze",
    "cp1254": "yolun yanına yeni bir bina yapıldı ve ağaçlar kesilmiş",  # noqa: RUF001
    "cp949": "건물이 새로 지어졌고 나무가 사라졌다",
    "big5": "路邊新建了一棟房子而樹木被砍掉了",
}
FILES = {
    "coco.json": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"annotations": RECORDS}),
    "object.json": json.dumps(dict(ENTRIES)),
    "lists.json": json.dumps({i: [caption] for i, caption in ENTRIES}),
    "tokens.json": json.dumps({i: caption.split() for i, caption in ENTRIES}),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "marked.json": json.dumps(RECORDS, ensure_ascii=False).encode("utf-8-sig"),
    "powershell.json": json.dumps(RECORDS, ensure_ascii=False).encode("utf-16"),
    "plain.csv": CSV,
    "pasted.csv": f"```csv\n{CSV}```\n",
    "windows.csv": CSV.replace("\n", "\r\n").encode("cp1252"),
    "unmarked.csv": CSV.encode("utf-16-le"),
    "excel.csv": "sep=;\nMy results;;\n;;\n Image ID ;CAPTION;\n12;the café, at last;\n;;\n13;no change;\n",
    "unicode.txt": "id\tprediction\r\n12\tthe café, at last\r\n13\tno change".encode("utf-16"),
    "blocks.txt": "img_id: 12 \ncandidates: ['the', 'café,', 'at', 'last'] \nreferences: ['x'] \n\n"
    "img_id: 13 \ncandidates: ['no', 'change'] \nreferences: ['y'] \n",
}


@pytest.mark.parametrize("name", FILES)
def test_every_shape_of_prediction_file_reads_alike(name, tmp_path):
    assert read_predictions(write(tmp_path / name, FILES[name])).entries == ENTRIES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", "[]", "empty list"),
        ("a.json", " \n", "is empty"),
        ("a.json", "\n<!DOCTYPE html><html>", "web page"),
        ("a.json", '[{"image_id": 1,\n  "caption": "x"}§]', "line 2, column 18"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.json", "[" * 40 + "]" * 40, "nested"),
        ("a.json", '[{"image_id": 1, "caption": null}]', "record 1 has no caption"),
        ("a.json", '[{"image_id": 1, "caption": 7}]', "record 1 has a caption that is not text"),
        ("a.json", '["a", "b"]', "expected records"),
        ("a.csv", "12,a caption\n", "no header"),
        ("a.csv", "sample_id,model\n12,alpha\n", "no header"),
        ("a.csv", "id,caption\n12,red, blue\n", "line 2 has 3 cells"),
        ("a.csv", 'id,caption\n12,"open\n13,next\n', "line 2 is never closed"),
        ("a.csv", bytes(range(256)), "is not text"),
        ("a.xlsx", b"PK\x03\x04....", "workbook"),
        ("a.txt", "img_id: 1\ncandidates: __import__('os')", "line 2"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(name, content, message, tmp_path):
    with pytest.raises(CortexError, match=f"{name}: .*{message}"):
        read_predictions(write(tmp_path / name, content))


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "big.json").open("wb") as file:
        file.truncate(text.MAX_BYTES + 1)
    with pytest.raises(CortexError, match=r"is 256\.1 MB; the limit is 256 MB"):
        read_predictions(tmp_path / "big.json")


@given(
    st.binary(max_size=80) | st.text('[]{}":,;\n\t id caption12', max_size=60).map(str.encode),
    st.sampled_from(["json", "csv", "txt"]),
)
def test_any_bytes_give_captions_or_a_clear_error(tmp_path_factory, content, suffix):
    path = write(tmp_path_factory.getbasetemp() / f"fuzz.{suffix}", content)
    try:
        assert all(isinstance(part, str) for entry in read_predictions(path).entries for part in entry)
    except CortexError as error:
        assert path.name in str(error)


@given(st.lists(st.text("=+-@'\",;\n aé1", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_text_survives_a_spreadsheet_and_never_starts_a_formula(captions):
    written = spreadsheets.format_csv(
        [["id", "caption"], *([f"{n}.png", caption] for n, caption in enumerate(captions))]
    )
    rows = spreadsheets.parse_table("x", written, lambda cells, _: cells == ["id", "caption"])
    assert [row["caption"] for row in rows] == captions
    assert not any(spreadsheets.to_cell(caption).startswith(tuple("=+-@")) for caption in captions)


@given(st.integers(0, 99_999))
def test_spellings_meet_and_twins_stay_apart(n):
    index = IdIndex([f"{n:06d}.png", f"{n:06d}.png_n"])
    plain = (
        n,
        float(n),
        f"{n:06d}",
        f"{n}.PNG",
        f"CLEVR_default_{n:06d}.png",
        f"sc_images\\CLEVR_semantic_{n:06d}.png",
    )
    twins = (f"{n}_n", f"{n:06d}_n.png", f"CLEVR_nonsemantic_{n:06d}.png", f"CLEVR_default_{n:06d}.png_n")
    assert {index.find(spelling) for spelling in plain} == {f"{n:06d}.png"}
    assert {index.find(spelling) for spelling in twins} == {f"{n:06d}.png_n"}
    assert IdIndex([f"{n}.png"]).find(twins[0]) is None


def test_an_id_that_could_mean_two_pairs_means_neither():
    assert IdIndex(["a.png", "a.jpg"]).find("a") is None
    assert canonical("test_000012.png") != canonical("val_000012.png")


def test_coverage_and_unmatched_ids_are_reported(examples, tmp_path):
    path = write(tmp_path / "mine.json", '{"0": "first", "000000.png": "first", "1_n": "x", "999": "z"}')
    matched = read_predictions(path).match(examples)
    assert matched.captions == {"000000.png": "first", "000001.png_n": "x"}
    report = "\n".join(matched.report(examples))
    assert all(part in report for part in ("covers 2 of 120", "1 unmatched id is ignored: 999"))


def test_files_with_one_stem_keep_apart(tmp_path):
    paths = [write(tmp_path / folder / "results.json", RECORDS) for folder in "ab"]
    assert [file.name for file in read_all_predictions(paths)] == ["a/results", "b/results"]


def test_a_no_break_space_is_a_space(tmp_path):
    assert read_predictions(write(tmp_path / "a.csv", "id,caption\n1,it\xa0moved\n")).entries == [("1", "it moved")]


@pytest.mark.parametrize("caption", ["\x1b[32mno change\x1b[0m", "no change\x00"])
def test_what_a_terminal_leaves_is_no_part_of_a_caption(caption, tmp_path):
    assert read_predictions(write(tmp_path / "p.json", json.dumps({"13": caption}))).entries == [("13", "no change")]


def test_blank_lines_at_the_end_are_no_captions(tmp_path):
    assert len(read_predictions(write(tmp_path / "p.txt", "it moved\n\nno change\n  \n\n")).entries) == 3


def test_a_split_is_one_however_it_is_typed(tmp_path):
    rows = [{"id": "a", "caption": caption, "split": split} for caption, split in (("x y", "test"), ("y z", " Test. "))]
    (pair,) = open_references(write(tmp_path / "r.json", json.dumps(rows))).pairs
    assert (pair.split, pair.references) == ("test", ("x y", "y z"))


TWO = {"test_01.png": ["the shed is gone"], "test_02.png": ["a road was built"]}
SAID = {pair_id: captions[0] for pair_id, captions in TWO.items()}


def matched(tmp_path, files, references=TWO):
    """The first file is the one that is named, unless there are several: then it is their folder."""
    paths = [write(tmp_path / "run" / name, content) for name, content in files.items()]
    dataset = open_references(paths[0] if references is None else write(tmp_path / "references.json", references))
    return read_predictions(paths[0] if len(paths) == 1 else tmp_path / "run").match(dataset)


@pytest.mark.parametrize(
    ("content", "caption"),
    [
        ("id,caption\n1,café\n".encode("cp1252"), "café"),
        *((f"id,caption\r\n1,{caption}\r\n".encode(code), caption) for code, caption in LEGACY.items()),
        ("id,caption\n1,дом снесли, и дороги нет\n".replace(", и", " и").encode("cp1251"), "дом снесли и дороги нет"),
        ("id,caption\n1,\x1b[1;32mcafé\x1b[0m\x1b[K\n".encode(), "café"),
        (b"id,caption\n1,\x1b[32mok\x1b[0m\n", "ok"),
        ("id,caption\n1,дом\n".encode("utf-16-le"), "дом"),
        ("id,caption\n1,дом\n".encode("utf-16"), "дом"),
    ],
)
def test_a_short_file_keeps_its_letters_and_a_guessed_encoding_is_named(content, caption, tmp_path):
    file = read_predictions(write(tmp_path / "p.csv", content))
    assert file.entries == [("1", caption)]
    assert any("was read as" in note for note in file.notes) == (b"\x1b" not in content and b"\0" not in content)


@pytest.mark.parametrize(
    "files",
    [
        {"test_01.txt": "the shed\nis gone\n", "test_02.txt": "a road was built", "log.json": "{}"},
        {"out_test_01.png.txt": "the shed is gone", "out_test_02.png.txt": "a road was built"},
        {f"test_0{n}_pred.txt": f"GT: x y\nPrediction: {text}" for n, text in enumerate(SAID.values(), 1)},
        {f"test_0{n}.json": {"response": text} for n, text in enumerate(SAID.values(), 1)},
        {"p.json": {"levir:test_01": "the shed is gone", "levir:test_02": "a road was built"}},
        {"p.json": {"test_01_beam5": "the shed is gone", "test_02_beam5": "a road was built"}},
        {"p.json": {"01": "the shed is gone", "02": "a road was built"}},
        {
            "p.json": [
                {"idx": n, "images": [f"A/{i}", f"B/{i}"], "output": SAID[i]} for n, i in enumerate(list(SAID)[::-1])
            ]
        },
    ],
)
def test_pairs_are_found_by_file_names_images_and_ids_with_an_affix(files, tmp_path):
    assert matched(tmp_path, files).captions == SAID


def test_a_systems_name_is_one_however_it_is_typed(tmp_path):
    path = write(tmp_path / "p.csv", "id,model,caption\n1,ours,a b\n1,base,c d\n2,Ours.,e f\n2,BASE,g h\n")
    assert read_all_predictions([path])[0].entries == [("1", "a b"), ("2", "e f")]
    assert read_predictions(f"{path}#Base").entries == [("1", "c d"), ("2", "g h")]


def test_an_affix_never_makes_one_pair_into_another(tmp_path):
    assert not matched(tmp_path, {"p.json": {"val_01": "x", "val_02": "y"}}).captions
    for ids in (("1_n", "2_n"), ("CLEVR_nonsemantic_000001.png", "CLEVR_nonsemantic_000002.png")):
        assert not matched(tmp_path, {"p.json": dict.fromkeys(ids, "x")}, {"1": ["a b"], "2": ["c d"]}).captions


@pytest.mark.parametrize("path", ["{n}/{side}.png", "{side}/{n}.png", None])
def test_the_rows_that_ms_swift_writes_are_pairs(path, tmp_path):
    def row(n, text):
        images = [{"bytes": None, "path": path and path.format(n=n, side=side)} for side in "AB"]
        return {"response": text, "labels": text, "messages": [{"role": "user", "content": "?"}], "images": images}

    lines = "\n".join(json.dumps(row(n, f"caption {n}")) for n in range(3))
    captions = matched(tmp_path, {"p.jsonl": lines}, references=None).captions
    references = {pair.id: pair.references[0] for pair in open_references(tmp_path / "run/p.jsonl").pairs}
    assert captions == references and len(captions) == 3


def test_one_message_names_every_flag_that_is_needed(tmp_path):
    names = "sample_id", "scene_id", "greedy_output", "beam_output", "gt_short", "gt_long"
    path = write(tmp_path / "p.json", [dict.fromkeys(names, "x")] * 2)
    for read in (read_predictions, open_references):
        with pytest.raises(CortexError) as error:
            read(path)
        assert all(word in str(error.value) for word in (*names, "--id-field", "--caption-field", "--reference-field"))


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("p.csv", "id,caption\n1,{}\n2,fine\n"),
        ("p.txt", "img_id: 1\ncandidates: ['{}']\nimg_id: 2\ncandidates: ['fine']"),
        ("p.json", '{{"1": "{}", "2": "fine", "3": null, "4": NaN}}'),
    ],
)
def test_a_runaway_or_missing_answer_does_not_stop_a_file(name, form, tmp_path):
    entries = dict(read_predictions(write(tmp_path / name, form.format("and so " * 40_000 + "on"))).entries)
    assert entries["1"].endswith("so on") and entries["2"] == "fine" and not entries.get("3") and not entries.get("4")


def test_a_guessed_encoding_is_named_in_a_folder_of_files_too(tmp_path):
    files = {f"test_0{n}.txt": LEGACY["cp949"].encode("cp949") for n in (1, 2)}
    found = matched(tmp_path, files)
    assert set(found.captions.values()) == {LEGACY["cp949"]} and sum("was read as" in note for note in found.notes) == 1
