"""The docs' commands run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, write
from recipes import shrunk

from cortex.cli import build_parser, command_modules

DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(doc, language):
    return re.findall(rf"^```{language}\n(.*?)^```", doc.read_text(), re.DOTALL | re.MULTILINE)


def commands(doc, language):
    lines = "".join(blocks(doc, language)).replace("\\\n", " ").splitlines()
    return [shlex.split(line.partition(" #")[0])[1:] for line in lines if line.startswith("cortex ")]


@pytest.mark.parametrize("doc", DOCS, ids=lambda doc: doc.name)
def test_a_pages_commands_and_links(doc, cli, tmp_path, monkeypatch):
    """`bash` and `python` blocks run as they stand. `sh` blocks need downloads or a server, so they are only parsed."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    for code in blocks(doc, "py"):
        if named := re.match(r"# (\w+\.py)\n", code):
            (tmp_path / named[1]).write_text(code)
    for arguments in commands(doc, "bash"):
        result = cli(*arguments)
        assert result.status == 0, result.err
    for arguments in commands(doc, "sh"):
        build_parser().parse_args(arguments)
    for code in blocks(doc, "python"):
        exec(code, {})
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", doc.read_text()):
        assert (doc.parent / target).exists(), target


@pytest.mark.parametrize("command", list(command_modules()))
def test_each_command_has_help_with_an_example_that_parses(command, cli):
    example = cli(command, "--help").out.split("example:")[1].split(" > ")[0]
    assert shlex.split(example)[:2] == ["cortex", command]
    build_parser().parse_args(shlex.split(example)[1:])


def test_help_imports_nothing_heavy():
    code = (
        "import sys, cortex.cli as c; c.build_parser(); print({'torch', 'numpy', 'gradio', 'PIL'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT).strip() == "set()"


def test_doctor_reports_what_is_there(cli):
    report = cli("doctor").out
    assert all(
        word in report for word in ("Device", "Java", "Extra paper", str(Path(os.environ["CORTEX_HOME"]) / "cache"))
    )


def test_the_docs_fourth_detector_is_one_new_file(scenes, tmp_path, monkeypatch):
    from cortex.models import detectors
    from cortex.training.run import train

    source = blocks(ROOT / "docs/architecture.md", "py")[0]
    (tmp_path / "subtract.py").write_text(source)
    monkeypatch.setattr(detectors, "__path__", [*detectors.__path__, str(tmp_path)])
    train(shrunk("cortex", scenes, tmp_path / "out", model__detector="subtract", losses={"dirl": 0, "ccr": 0}))
    assert '"detector": "subtract"' in (tmp_path / "out/config.json").read_text()


def test_the_docs_layout_and_judge_are_a_file_and_a_line_each(cli, tmp_path, monkeypatch):
    from cortex.extensions import EXTENSIONS

    monkeypatch.syspath_prepend(tmp_path)
    _, layout, judge = blocks(ROOT / "docs/architecture.md", "py")
    for kind, source, target in (("layout", layout, "suffixed:suffixed"), ("judge", judge, "exact:ExactJudge")):
        (tmp_path / f"{target.split(':')[0]}.py").write_text(source)
        monkeypatch.setitem(EXTENSIONS, kind, {"new": target, **EXTENSIONS[kind]})
    for name, content in {"gate_old.png": "", "gate_new.png": "", "gate.txt": "Tor offen"}.items():
        write(tmp_path / "set" / name, content)
    for caption, verdict in (("Tor offen", "correct"), ("Tor zu", "unsupported")):
        found = cli("errors", write(tmp_path / "p.json", {"gate": caption}), "--references", tmp_path / "set", "--json")
        assert found.json()["pairs"]["gate"]["verdict"] == verdict
