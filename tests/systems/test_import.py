import hashlib
import json
import os

import h5py
import numpy as np
import pytest
import seeded
import torch
from conftest import stand_in_server, write

from cortex.data.inputs import InputImage, InputPair
from cortex.data.layouts.folders import open_dataset
from cortex.encoders.text_encoders import TextEncoder
from cortex.models.vocabulary import SPECIAL
from cortex.rte.released import ReleasedText
from cortex.systems.checkpoints import assembly as parts
from cortex.systems.checkpoints import published
from cortex.systems.loading import RunOptions, load_system

VOCABULARY = {word: k for k, word in enumerate([*SPECIAL, *(f"w{n:02d}" for n in range(72))])}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The authors' files in miniature: a checkpoint, features, sentences and their vectors, but no images."""
    root, rng = tmp_path_factory.mktemp("release"), np.random.default_rng(0)
    seeded.write_checkpoint("cortex", root / "run.pt")
    write(root / "transformer_vocab.json", VOCABULARY)
    write(root / "change_captions.json", {f"CLEVR_default_00000{n}.png": ["the cube moved"] for n in range(2)})
    write(root / "no_change_captions.json", {f"CLEVR_default_00000{n}.png": ["no change was made"] for n in range(2)})
    for folder, view in (("features", "default"), ("sc_features", "semantic"), ("nsc_features", "nonsemantic")):
        (root / folder).mkdir()
        for n in range(2):
            np.save(root / folder / f"CLEVR_{view}_00000{n}.png.npy", rng.random((1024, 14, 14), np.float32))
    for side in ("bef", "aft"):
        write(
            root / "text" / f"{side}.json",
            [{"image_id": str(n), "caption": [f"{side} {n}"] * (n + 1)} for n in range(2)],
        )
        with h5py.File(root / "text" / f"{side.title()}Cap_chg.h5", "w") as file:
            file["embeddings"], file["start_end_idx"] = rng.random((3, 768), np.float32), [[0, 1], [1, 3]]
    return root


@pytest.fixture
def no_bert(monkeypatch):
    """These files hold their own vectors, so BERT is never asked."""

    class Unused(TextEncoder):
        id, channels = "unused", 768

        def __init__(self, model, device, only_cls):
            pass

        def encode(self, sentences):
            assert not sentences
            return np.zeros((0, 768))

    monkeypatch.setattr(parts, "PooledEncoder", Unused)


def test_an_imported_folder_says_what_the_file_itself_says(cli, release, tmp_path, no_bert):
    result = cli("import", release / "run.pt", "--vocab", release / "transformer_vocab.json", "--out", tmp_path)
    assert "CORTEX (19,006,300 parameters" in result.out
    options = RunOptions(rte=str(release / "text"), features=str(release))
    case = InputPair.of(open_dataset(release).find(1))
    converted, direct = (load_system(path, options) for path in (tmp_path, release / "run.pt"))
    result = converted.explain([case])[0]
    assert result.caption and result.to_dict() == direct.explain([case])[0].to_dict()
    assert result.sentences == {"before": ["bef 1"] * 2, "after": ["aft 1"] * 2}
    assert result.maps["static"]["before"].shape == (2, 14, 14)
    assert (converted.info.itda, converted.info.trained_with_leak, converted.info.leak) == ("release", True, False)


def test_the_authors_protocol_is_explicit_and_marked_all_the_way(cli, release, tmp_path, no_bert):
    predict = ("predict", release, "--system", release / "run.pt", "--features", release, "--rte", release / "text")
    fair = cli(*predict, "--out", tmp_path / "fair.json")
    assert "does not describe the unchanged image" in fair.err and "leak" not in (tmp_path / "fair.json").read_text()
    assert len(json.loads((tmp_path / "fair.json").read_text())) == 2

    assert "leaks the label" in cli(*predict, "--authors-protocol", "--out", tmp_path / "theirs.json").err
    assert len(json.loads((tmp_path / "theirs.json").read_text())) == 4
    assert "(label leak)" in cli("score", tmp_path / "theirs.json", "--references", release, "--metrics", "bleu").out
    assert "leak" in cli("errors", tmp_path / "theirs.json", "--references", release, "--json").json()


def test_the_authors_vectors_are_found_by_name_wherever_their_readme_puts_them(tmp_path):
    def sentences(folder, pair_id):
        (found,) = ReleasedText(folder).describe([InputImage(None, (pair_id, "after"))])
        return found.sentences, found.vectors[:, 0].tolist()

    for side, ending in (("bef", ".png"), ("aft", "_2.png")):
        records = [{"image_id": f"{n}{ending}", "caption": [f"about {n}"]} for n in (1, 6019)]
        text = write(tmp_path / f"RTE_datasets/CLEVR-Change/{side}.json", records).parent
        with h5py.File(tmp_path / f"{side.title()}Cap_chg.h5", "w") as file:
            file["embeddings"], file["start_end_idx"] = [[6019.0], [1.0]], [[0, 1], [1, 2]]
            file["image_names"] = [f"6019{ending}", f"1{ending}"]
    assert sentences(tmp_path, "1") == sentences(text, "1") == (["about 1"], [1])
    for side in ("bef", "aft"):
        other = write(tmp_path / f"RTE_datasets/CLEVR-DC/{side}.json", [{"image_id": "1.png", "caption": ["other"]}])
    (found,) = ReleasedText(other.parent).describe([InputImage(None, ("1", "after"))])
    assert found.sentences == ["other"] and found.vectors is None
    with pytest.raises(ValueError, match="several files like bef"):
        ReleasedText(tmp_path)


def test_an_imported_system_takes_the_text_probe(cli, release, no_bert):
    flags = "--features", release, "--rte", release / "text", "--authors-protocol", "--test", "text", "--json"
    found = cli("probe", release, "--system", release / "run.pt", *flags).json()["run"]["text"]
    assert {key: row["pairs"] for key, row in found.items()} == {"as_is": 4, "removed": 4, "other_pair": 4}


def test_an_imported_system_takes_the_check_without_labels(cli, release, no_bert):
    flags = "--features", release, "--rte", release / "text", "--test", "maps", "--json"
    found = cli("probe", release, "--system", release / "run.pt", *flags).json()["run"]["maps"]["sentences"]
    assert (found["pairs"], found["trials"], found["chance"]) == (2, 6, 50)


def test_one_source_describes_each_view_unless_the_protocol_is_chosen(examples):
    unchanged = next(
        p
        for p in examples.pairs[1::2]
        if len(set(map(tuple, load_system("cortex").explain([InputPair.of(p)])[0].sentences.values()))) == 2
    )
    leaked = load_system("cortex+authors-protocol").explain([InputPair.of(unchanged)])[0]
    assert leaked.sentences["before"] == leaked.sentences["after"] and "leaks the label" in leaked.warnings[0]


class Payload:
    def __reduce__(self):
        return os.getcwd, ()


def test_bad_checkpoints_are_named_with_their_cause(cli, release, tmp_path):
    vocab = release / "transformer_vocab.json"
    torch.save({"weights": torch.ones(1)}, tmp_path / "other.pt")
    torch.save({"change_detector_state": {"x.weight": torch.ones(1)}, "speaker_state": {}}, tmp_path / "duda.pt")
    torch.save({"model_cfg": Payload()}, tmp_path / "pickle.pt")
    seeded.write_checkpoint("scorer", tmp_path / "odd.pt", lambda c: c["speaker_state"].pop("logit.bias"))
    cases = [
        (write(tmp_path / "cut.pt", (release / "run.pt").read_bytes()[:100_000]), vocab, "cut.pt: is truncated"),
        (write(tmp_path / "lfs.pt", "version https://git-lfs.github.com/spec/v1\n"), vocab, "Git LFS pointer"),
        (tmp_path / "other.pt", vocab, "unknown model"),
        (tmp_path / "duda.pt", vocab, "is not CORTEX, DIRL, SCORER or SMART"),
        (tmp_path / "pickle.pt", vocab, "not safe to load"),
        (tmp_path / "odd.pt", vocab, "decoder.logit.bias"),
        (
            release / "run.pt",
            write(tmp_path / "v.json", VOCABULARY | {"more": 76}),
            "77 words and the checkpoint has 76",
        ),
    ]
    for checkpoint, vocabulary, message in cases:
        result = cli("import", checkpoint, "--vocab", vocabulary, "--out", tmp_path / "out")
        assert result.status == 2 and message in result.err
    assert not (tmp_path / "out").exists()


def test_the_older_file_format_and_a_scorer_without_cbr_import(cli, release, tmp_path):
    seeded.write_checkpoint(
        "scorer", tmp_path / "s.pt", lambda c: c.pop("cbr_state"), _use_new_zipfile_serialization=False
    )
    assert (
        "SCORER (7,061,342"
        in cli(
            "import", tmp_path / "s.pt", "--vocab", release / "transformer_vocab.json", "--out", tmp_path / "out"
        ).out
    )


def test_the_published_checkpoint_is_verified(cli, release, tmp_path, monkeypatch):
    content = (release / "run.pt").read_bytes()
    answers = [
        (200, content[:999], {"Content-Length": len(content)}),
        (200, b"other bytes"),
        (404, b""),
        (200, content),
    ]
    monkeypatch.setenv("CORTEX_HOME", str(tmp_path))
    with stand_in_server(lambda request: (200, VOCABULARY) if request.path == "/vocab" else answers.pop(0)) as (url, _):
        monkeypatch.setattr(published, "CHECKPOINT_URL", f"{url}/weights")
        monkeypatch.setattr(published, "VOCABULARY_URL", f"{url}/vocab")
        monkeypatch.setattr(published, "CHECKPOINT_SHA256", hashlib.sha256(content).hexdigest())
        for message in ("wrong checksum", "wrong checksum", "HTTP Error 404"):
            assert message in cli("import", "--published", "--out", tmp_path / "out").err
            assert [path.name for path in (tmp_path / "cache/downloads").iterdir()] == ["transformer_vocab.json"]
        for _ in range(2):  # the second time needs no download, and no answer is left for one
            assert cli("import", "--published", "--out", tmp_path / "out").status == 0
