"""A table's columns sentences_before and sentences_after."""

import json

import pandas as pd
import pytest

from cortex.data.inputs import InputImage, InputPair
from cortex.data.layouts.folders import open_dataset
from cortex.errors import CortexError
from cortex.rte.table import TableSentences

TWO = ["A house, by the road.", "A house, by the road."]


def table(folder, pair, *rows, suffix="csv"):
    frame = pd.DataFrame([{"before": pair.before, "after": pair.after, "caption": "a b", **row} for row in rows])
    path = folder / f"pairs.{suffix}"
    if suffix == "csv":
        frame.to_csv(path, index=False)
    elif suffix == "parquet":
        frame.to_parquet(path)
    else:
        frame.to_json(path, orient="records", lines=True)
    return open_dataset(path)


def read(row):
    return [description.sentences for description in TableSentences().describe(InputPair.of(row).images)]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("cell", [" ".join(TWO), "\n".join(TWO), "- " + "\n- ".join(TWO), TWO, json.dumps(TWO)])
def test_running_text_and_lists_give_the_same_sentences(tmp_path, pair, cell, suffix):
    dataset = table(tmp_path, pair, {"sentences_before": cell, "Sentences After": "[]"}, suffix=suffix)
    assert read(dataset.pairs[0]) == [TWO, []]
    assert (dataset.pairs[0].references, dataset.notes, dataset.has_sentences) == (("a b",), [], True)


def test_lines_without_full_stops_are_sentences(tmp_path, pair):
    dataset = table(tmp_path, pair, {"sentences_before": "a red barn\na pond", "sentences_after": "a pond"})
    assert read(dataset.pairs[0]) == [["a red barn", "a pond"], ["a pond"]]


def test_an_image_without_sentences_is_named(tmp_path, pair):
    dataset = table(tmp_path, pair, {"id": "p7", "sentences_before": "A pond.", "sentences_after": ""})
    with pytest.raises(CortexError, match="Pair p7: sentences_after is missing"):
        read(dataset.pairs[0])
    with pytest.raises(CortexError, match="this image is not in one"):
        TableSentences().describe([InputImage(pair.before)])


def test_the_rows_of_one_pair_must_agree(tmp_path, pair):
    assert table(tmp_path, pair, {}, {"sentences_before": "A pond."}).pairs[0].sentences_before == "A pond."
    with pytest.raises(CortexError, match="different sentences_before"):
        table(tmp_path, pair, {"sentences_before": "A barn."}, {"sentences_before": "A pond."})


def test_other_sentences_are_other_input(pair):
    first, second = (InputPair.of(pair._replace(sentences_after=text)) for text in ("A pond.", "A barn."))
    assert first.key != second.key
    assert first.after.state != second.after.state
