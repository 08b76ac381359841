"""The owner's cortex.yaml."""

import pytest
from conftest import write

from cortex import CortexError
from cortex.data.app_config import AppConfig


def test_one_name_an_empty_key_and_a_number_are_understood(tmp_path):
    config = AppConfig.read(write(tmp_path / "c.yaml", "systems: dirl\ndatasets:\nopening_pair: 12\n"))
    assert (config.systems, config.datasets, config.opening_pair) == (["dirl"], [], "12")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("system: [dirl]", "system: is none of the settings datasets, systems, predictions"),
        ("groups: {a: [b]}", "groups: is none of the settings"),
        ("systems: [dirl, 7]", r"systems\.1: .*string"),
        ("systems: {a: b}", "systems: .*Sequence"),
        ("device: [cpu]", "device: .*string"),
        ("version: 2", "has format version 2"),
    ],
)
def test_a_wrong_setting_is_named(text, message, tmp_path):
    with pytest.raises(CortexError, match=rf"c\.yaml: {message}"):
        AppConfig.read(write(tmp_path / "c.yaml", text))


@pytest.mark.parametrize(
    ("key", "name", "expected"),
    [
        ("systems", "cortex", "{}/cortex"),  # as `cortex fit` names its folder
        ("systems", "cortex+authors-protocol", "{}/cortex+authors-protocol"),
        ("systems", "mine.py:say", "{}/mine.py:say"),
        ("systems", "dirl", "dirl"),  # that folder holds no system
        ("systems", "vlm:http://localhost/v1#m", "vlm:http://localhost/v1#m"),
        ("datasets", "examples", "examples"),
        ("datasets", "old, new", "{0}/old,{0}/new"),
        ("predictions", "all.csv#ours", "{}/all.csv#ours"),
    ],
)
def test_every_kind_of_path_is_relative_to_the_config(key, name, expected, tmp_path):
    for file in ("cortex/config.json", "dirl/notes.txt", "mine.py", "examples/x", "old/x", "new/x", "all.csv"):
        write(tmp_path / file, "")
    assert getattr(AppConfig.read(write(tmp_path / "c.yaml", {key: [name]})), key) == [expected.format(tmp_path)]
