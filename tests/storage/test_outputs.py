"""No command writes over a file that it did not make."""

import pytest
from conftest import write
from safetensors import SafetensorError

from cortex import CortexError
from cortex.files import Output, atomic, check_output_folder


def test_a_command_replaces_only_what_it_wrote(tmp_path):
    path = write(tmp_path / "out.json", "")
    Output(path, "predict").write("first")
    moved = path.rename(tmp_path / "moved.json")
    Output(moved, "predict").write("second")
    with pytest.raises(CortexError, match="not as `cortex report` wrote it"):
        Output(moved, "report")
    assert moved.read_text() == "second"
    with pytest.raises(CortexError, match="not as `cortex predict` wrote it"):
        Output(write(moved, "second, edited"), "predict")


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    output = Output(tmp_path / "out.json", "predict")
    write(output.path, "another's")
    with pytest.raises(CortexError, match="already exists"):
        output.write("ours")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["another's"]


def test_an_input_is_never_written_over_under_any_name(tmp_path):
    Output(tmp_path / "own/notes.csv", "notes").write("ours")
    (tmp_path / "link").symlink_to(tmp_path / "own")
    with pytest.raises(CortexError, match="this command reads"):
        Output(tmp_path / "link/notes.csv", "notes", [None, "examples", tmp_path / "own/notes.csv"])
    with pytest.raises(CortexError, match="this command reads"):
        check_output_folder(tmp_path, ["own"], [tmp_path / "own/notes.csv"], is_own=True)


def test_import_keeps_a_system_that_was_trained(cli, tmp_path):
    config = write(tmp_path / "config.json", {"format": "cortex-system", "about": {"size": "paper"}, "recipe": {}})
    result = cli("import", "run.pt", "--out", tmp_path)
    assert result.status == 2 and f"{config}: already exists" in result.err


@pytest.mark.parametrize("error", [OSError(28, "No space left"), SafetensorError("I/O error: No space left")])
def test_a_full_disk_is_named_and_the_old_file_is_whole(error, tmp_path):
    path = write(tmp_path / "weights", "old")
    with pytest.raises(CortexError, match=r"weights: cannot be written .*No space left"), atomic(path) as scratch:
        scratch.write_text("half")
        raise error
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
